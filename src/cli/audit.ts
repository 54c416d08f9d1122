// `surety audit`.
import { randomBytes } from 'node:crypto';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { type Audit, type Auditor, audit as runAudit, type Target } from '../audit/audit.ts';
import { parseChecklist, RECORDS } from '../audit/checklist.ts';
import { isArchive } from '../catalog/pack.ts';
import { parseShaped } from '../catalog/shaped.ts';
import { nkeySigner } from '../formats/keys.ts';
import { DIGEST } from '../formats/report.ts';
import { grouped } from '../formats/sorted.ts';
import { readText } from './input.ts';
import { BAD_USAGE, type Common, counted, FAILED, field, show, warn } from './output.ts';
import { meshOf, setting, withPlatform } from './release.ts';

interface Options extends Common {
  readonly agent?: string;
  readonly version?: string;
  readonly digest?: string;
  readonly checklist?: string;
}

const REPORT = join('out', 'audit-report.md');
const message = z.strictObject({
  agent: z.string(),
  version: z.string().optional(),
  package_digest: z.string().regex(DIGEST, 'must be `sha256:` and 64 hex digits').optional(),
});

/** In YAML, `1.10` would be a number, and another version. */
function parseMessage(text: string, name: string): Target {
  return parseShaped(text.replace(/^([ \t]*version:[ \t]*)([\d.]+)[ \t]*\r?$/m, '$1"$2"'), name, message);
}

/** What is given is known by what it holds. */
async function targetOf(given: string | undefined): Promise<Target> {
  if (given === undefined) return {};
  if (/^\s*(?:agent|version|package_digest): /.test(given)) return parseMessage(given, 'the message');
  if (DIGEST.test(given)) return { package_digest: given };
  const stats = statSync(given, { throwIfNoEntry: false });
  if (stats?.isDirectory() || (stats && isArchive(given))) return { path: given };
  return stats || given === '-'
    ? parseMessage(await readText(given), given)
    : /^[./~]/.test(given)
      ? { path: given }
      : { agent: given };
}

function save(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

function linesOf(
  { header, results, filed }: Audit,
  { filesDebts, signer }: Pick<Auditor, 'filesDebts' | 'signer'>,
): string[] {
  const open = results.filter(({ level, outcome }) => level !== 'info' && outcome !== 'passed');
  const stages = grouped(
    open.filter(({ check }) => check.startsWith(`${RECORDS}/`)),
    ({ detail }) => detail,
  );
  const { filed: isFiled, current_pass: isOpen, reason } = filed.report;
  const created = filed.debts.filter((debt) => debt.created).length;
  return [
    `${header.verdict}  ${header.agent} ${header.version}  ${header.package_digest}`,
    ...[...stages].map(
      ([detail, same]) => `  refuse  ${same.map(({ stage }) => stage).join(', ')}: ${detail}`,
    ),
    ...open
      .filter(({ check }) => !check.startsWith(`${RECORDS}/`))
      .map(
        ({ level, check, outcome, detail }) =>
          `  ${level.padEnd('refuse'.length)}  ${check}: ${outcome === 'finding' ? '' : 'not checked: '}${detail}`,
      ),
    ...field(
      'file',
      `${REPORT}, ${isFiled ? 'filed' : 'not filed'}${reason && !isFiled ? `: ${reason}` : ''}`,
    ),
    ...(isFiled ? field('gates', isOpen ? `open until ${header.expires_at}` : `closed: ${reason}`) : []),
    ...field(
      'debts',
      filesDebts
        ? `${counted(created, 'new one')}, ${filed.closed.length} closed`
        : 'not filed, since LEDGER_TOKEN is not set',
    ),
    ...field(
      'next',
      ...(signer
        ? []
        : ['`surety key auditor --new` makes a seed, and docs/audit.md shows how to pin its key']),
      ...(stages.size > 0 ? ['whoever holds a stage signs it with `surety attest STAGE`'] : []),
    ),
  ];
}

/** `surety audit` */
export async function audit(
  given: string | undefined,
  version: string | undefined,
  options: Options,
): Promise<void> {
  const found = await targetOf(given);
  const target = {
    path: found.path,
    agent: options.agent ?? found.agent,
    version: options.version ?? version ?? found.version,
    package_digest: options.digest ?? found.package_digest,
  };
  const [seed, ledgerToken, prodAt] = ['AUDIT_SIGNING_SEED', 'LEDGER_TOKEN', 'PROD_API_BASE'].map(setting);
  const token = setting('AUDIT_TOKEN') ?? setting('SURETY_TOKEN');
  const auditor = {
    signer: seed === undefined ? seed : nkeySigner(seed),
    // A home's own key is its ledger's.
    filesDebts: !meshOf() || ledgerToken !== undefined,
    checklist:
      options.checklist === undefined
        ? undefined
        : parseChecklist(await readText(options.checklist), options.checklist),
    maker: setting('PACKAGE_MAKER'),
    prod:
      prodAt === undefined
        ? prodAt
        : { deployments: () => withPlatform((prod) => prod.deployments(), { server: prodAt, token }) },
  };
  const done = await withPlatform((platform) => runAudit(target, { ...auditor, platform }), {
    token,
    ledgerToken,
  });

  const { header, report, results, filed } = done;
  const job = `${header.audited_at.replace(/\W/g, '')}-${randomBytes(2).toString('hex')}`;
  const record = {
    job,
    ...header,
    ...filed,
    report: { file: REPORT, to: meshOf() ?? 'the home', ...filed.report },
  };
  save(REPORT, report);
  save(join('records', job, 'filed.json'), `${JSON.stringify(record, null, 2)}\n`);
  warn(...filed.failed.map((problem) => `surety: ${problem}`));
  process.exitCode = header.verdict === 'fail' ? FAILED : filed.failed.length > 0 ? BAD_USAGE : 0;
  await show(options, { ...record, results }, () => linesOf(done, auditor));
}
