// `surety serve` and `surety migrate`.
import { serverOf } from '../client/where.ts';
import { demand } from '../formats/errors.ts';
import { homeFolder, keyringIn } from '../ledger/vault.ts';
import { type Common, counted, field, print, progress, show, warn } from './output.ts';

interface Options extends Common {
  readonly port: number;
  readonly host?: string;
  readonly url?: string;
  readonly rate?: number;
  readonly policy?: string[];
  readonly link: boolean;
}

function log(event: string, fields: object): void {
  warn(JSON.stringify({ time: new Date().toISOString(), event, ...fields }));
}

/** `surety serve` */
export async function serve(options: Options): Promise<void> {
  const webhooks = process.env.SURETY_WEBHOOK_URL?.split(/\s+/).filter(Boolean);
  process.removeAllListeners('warning').on('warning', ({ message }) => log('warning', { message }));
  const { url, home, close } = await (await import('../server/serve.ts')).serve({
    ...options,
    policies: options.policy,
    webhooks,
    log,
  });
  const stopped = new Promise<string>((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  try {
    const link = options.link
      ? `${url}/#/sign-in/${(await home.issueToken({ role: 'admin', name: 'owner', link: true })).secret}`
      : undefined;
    await show(options, { url, link }, () => [
      `Surety is at ${url}`,
      ...(link ? ['Sign in with this link. It works once, within 15 minutes.', `  ${link}`] : []),
    ]);
    log('stopping', { signal: await stopped });
  } finally {
    await close();
  }
}

/** `surety key webhook` */
export async function webhookKey(options: Common): Promise<void> {
  demand(!serverOf(), "only the server's own home has this secret: run this there, without SURETY_URL");
  const secret = (await import('../server/webhooks.ts')).webhookSecret(keyringIn(homeFolder()));
  await (options.json ? show(options, { secret }, () => []) : print([secret]));
}

/** `surety migrate` */
export async function migrate(options: Common): Promise<void> {
  const [home, url] = [homeFolder(), process.env.SURETY_DATABASE_URL];
  demand(Boolean(url), 'set SURETY_DATABASE_URL to the PostgreSQL database that the ledger is to move to');
  const { moveLedger } = await import('../ledger/move.ts');
  const entries = await moveLedger(home, url ?? '', progress).finally(() => progress());
  await show(options, { entries }, () => [
    `moved and verified ${counted(entries, 'entry', 'entries')}`,
    ...field(
      'next',
      'keep SURETY_DATABASE_URL set, and start your agents and servers again',
      `delete ${home}/ledger.db, which erasure no longer reaches`,
    ),
  ]);
}
