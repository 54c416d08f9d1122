// `surety attest`, `gate`, `deploy`, `debts`, `checklist` and `key auditor`.
import { randomBytes } from 'node:crypto';
import { parseChecklist } from '../audit/checklist.ts';
import type { Debt, Platform } from '../audit/platform.ts';
import { Releases } from '../audit/releases.ts';
import { patiently, platformAt } from '../audit/remote.ts';
import { evaluationIn, attest as signRecord, stagesOf } from '../audit/stages.ts';
import { archiveOf, subjectOf, withParcel } from '../catalog/parcel.ts';
import { Line } from '../client/line.ts';
import { serverOf } from '../client/where.ts';
import { demand } from '../formats/errors.ts';
import { nkeySigner } from '../formats/keys.ts';
import { seedOf } from '../formats/nkeys.ts';
import type { Deployment } from '../formats/release.ts';
import { DIGEST } from '../formats/report.ts';
import { homeFolder, keyringIn } from '../ledger/vault.ts';
import { parseJson, readText, withLedger } from './input.ts';
import { type Common, FAILED, field, print, show, table, warn } from './output.ts';

const SEED_BYTES = 32;

/** A variable's value, unless it is blank. */
export function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

/** The server that releases are on, if there is one. */
export function meshOf(): string | undefined {
  return setting('MESH_API_BASE') ?? serverOf();
}

/** Runs `work` on a server's releases, or else the home's. Debts are written with `ledgerToken`. */
export async function withPlatform<T>(
  work: (platform: Platform) => Promise<T>,
  {
    server = meshOf(),
    token = setting('SURETY_TOKEN') ?? setting('AUDIT_TOKEN'),
    ledgerToken = token,
  }: { server?: string; token?: string; ledgerToken?: string } = {},
): Promise<T> {
  if (!server) return withLedger((ledger) => work(new Releases(ledger)), { makes: true });
  const [line, ledger] = [
    new Line(server, { token }, patiently),
    new Line(server, { token: ledgerToken }, patiently),
  ];
  return work(platformAt(line, ledger)).finally(() => [line, ledger].map((each) => each.close()));
}

/** `surety attest`. It signs with the key in this machine's home. */
export async function attest(
  stage: string,
  path = '.',
  options: Common & { note?: string; evaluation?: string } = {},
): Promise<void> {
  const { note, evaluation: file } = options;
  const evaluation = file === undefined ? file : evaluationIn(parseJson(await readText(file), file), file);
  const subject = await withParcel(path, async (parcel) => subjectOf(parcel));
  const { signer } = keyringIn(homeFolder());

  const counts = await withPlatform(async (platform) => {
    const { checklist, holders } = await platform.terms();
    const { stages } = parseChecklist(checklist);
    demand(stages.includes(stage), `\`${stage}\` is not a stage. They are: ${stages.join(', ')}`);
    const record = signRecord(subject, { stage, time: new Date().toISOString(), note, evaluation }, signer);
    await platform.fileRecord(record);
    return stagesOf([stage], subject, [record], holders)[0]?.status === 'present';
  });
  if (!counts)
    warn(
      `surety: this key does not hold \`${stage}\`, so the record does not count yet`,
      ...field('next', `the owner pins it: surety key pin FILE --stage ${stage}`),
    );
  await show(options, { stage, ...subject, counts }, () => [
    `attested  ${stage}  ${subject.agent} ${subject.version}  ${subject.package_digest}`,
  ]);
}

/** `surety gate` */
export async function gate(given = '.', options: Common = {}): Promise<void> {
  const digest = DIGEST.test(given) ? given : await withParcel(given, async (parcel) => parcel.digest);
  const passage = await withPlatform((platform) => platform.passage(digest));
  const { current_pass: isOpen, reason = '', report } = passage;
  if (!isOpen) process.exitCode = FAILED;
  await show(options, passage, () =>
    isOpen
      ? [`open  ${digest}  ${report?.verdict}, until ${report?.expires_at}`]
      : [`closed  ${digest}`, ...field('why', reason), ...field('next', `surety audit ${given}`)],
  );
}

/** `surety deploy` */
export async function deploy(path: string, options: Common & Pick<Deployment, 'env'>): Promise<void> {
  const archive = await withParcel(path, archiveOf);
  const deployed = await withPlatform((platform) => platform.deploy(options.env, archive));
  await show(options, deployed, () => [
    `${deployed.env} serves ${deployed.agent} ${deployed.version}  ${deployed.package_digest}`,
  ]);
}

/** `surety debts` */
export async function debts(options: Common & { agent?: string; all?: boolean }): Promise<void> {
  const all = (await withPlatform((platform) => platform.debts())).filter(
    ({ agent, state }) => agent === (options.agent ?? agent) && (options.all || state === 'owed'),
  );
  const rows = all.map(({ n, state, agent, version, stage, check, summary }) => [
    `${n}`,
    state,
    agent,
    version,
    stage,
    check,
    summary,
  ]);
  await show(options, all, () =>
    all.length > 0
      ? table([['n', 'state', 'agent', 'version', 'stage', 'check', 'finding'], ...rows])
      : ['Nothing is owed.'],
  );
}

/** `surety debts drop` */
export async function drop(numbers: string[], options: Common & { reason: string }): Promise<void> {
  demand(
    numbers.every((n) => /^\d{1,9}$/.test(n)),
    'a debt is named by its number',
  );
  const dropped = await withPlatform(async (platform) => {
    const all: Debt[] = [];
    for (const n of numbers)
      all.push(await platform.transition(Number(n), { state: 'dropped', reason: options.reason }));
    return all;
  });
  await show(options, dropped, () => dropped.map(({ n, check }) => `dropped  ${n}  ${check}`));
}

/** `surety checklist` */
export async function checklist(options: Common): Promise<void> {
  const { checklist: text } = await withPlatform((platform) => platform.terms());
  await show(options, parseChecklist(text), () => text.trimEnd().split('\n'));
}

/** `surety checklist pin` */
export async function pinChecklist(file: string, options: Common): Promise<void> {
  const text = await readText(file);
  parseChecklist(text, file);
  const pinned = await withPlatform((platform) => platform.pinChecklist(text));
  await show(options, pinned, () => [`pinned ${pinned.name}  ${pinned.digest}`]);
}

/** `surety key auditor` */
export async function auditorKey(options: Common & { new?: boolean }): Promise<void> {
  const seed = options.new ? seedOf(randomBytes(SEED_BYTES)) : setting('AUDIT_SIGNING_SEED');
  demand(seed !== undefined, 'AUDIT_SIGNING_SEED is not set: `--new` prints a seed for it');
  const key = nkeySigner(seed).publicKey.text;
  await (options.json
    ? show(options, { key, seed: options.new ? seed : undefined }, () => [])
    : print([options.new ? seed : key]));
}
