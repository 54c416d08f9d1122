// `surety key` and its subcommands.
import type { Role } from '../formats/entry.ts';
import { type PublicKey, parsePublicKeys } from '../formats/keys.ts';
import { hasHome, readText, withOwner } from './input.ts';
import { type Common, show, warn } from './output.ts';

function pemOf({ key }: PublicKey): string {
  return key.export({ type: 'spki', format: 'pem' }).toString();
}

/** `surety key` */
export async function key(options: Common & { all?: boolean; pem?: boolean }): Promise<void> {
  const [current, ...retired] = await withOwner(async (home) => home.keys(), { makes: true });
  const data = { key: current.text, pem: pemOf(current), retired: retired.map(({ text }) => text) };
  const shown = options.all ? [current, ...retired] : [current];
  await show(options, data, () =>
    shown.flatMap((each) => (options.pem ? pemOf(each).trimEnd().split('\n') : each.text)),
  );
}

/** `surety key pin`, and with no roles `surety key unpin`. */
export async function pin(
  file: string,
  options: Common & { role?: Role[]; name?: string; stage?: string[] },
): Promise<void> {
  const { role = [], name } = options;
  const stages = options.stage?.flatMap((text) => text.split(',').map((stage) => stage.trim()));
  const roles: Role[] = [...new Set([...role, ...(stages ? ['attester' as const] : [])])];
  const keys = parsePublicKeys(await readText(file));
  await withOwner((home) => home.pin(keys, roles, name, stages), { makes: true });

  const data = keys.map(({ text }) => ({ key: text, roles, name, stages }));
  await show(options, data, () =>
    keys.map(({ text }) => (roles.length > 0 ? `pinned ${text} as ${roles.join(', ')}` : `unpinned ${text}`)),
  );
}

/** `surety key pins` */
export async function pins(options: Common): Promise<void> {
  const pinned = hasHome() ? await withOwner((home) => home.pins()) : [];
  const data = pinned.map(({ key, ...pin }) => ({ key: key.text, ...pin }));
  await show(options, data, () =>
    data.map(({ key, roles, name, stages }) =>
      [key, roles.join(', '), name, stages?.join(', ')].filter(Boolean).join('  '),
    ),
  );
}

/** `surety key rotate` */
export async function rotate(options: Common): Promise<void> {
  const { text } = await withOwner((home) => home.rotate());
  warn('surety: give this key to whoever verifies your receipts. Earlier receipts verify with the old one.');
  await show(options, { key: text }, () => [text]);
}
