// An audit: find the package, examine it, sign a report, and file that and the debts. It approves nothing.
import { withParcel } from '../catalog/parcel.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import type { Signer } from '../formats/keys.ts';
import type { Subject, Transition } from '../formats/release.ts';
import { REPORT_LIFETIME, type ReportHeader, writeReport } from '../formats/report.ts';
import { type Checklist, parseChecklist } from './checklist.ts';
import { type Examination, examine, findingsIn } from './examine.ts';
import type { Platform } from './platform.ts';
import { sectionsOf } from './sections.ts';

/** What to audit: a folder or an archive, or something that has been deployed. With nothing, what dev serves. */
export interface Target extends Partial<Subject> {
  readonly path?: string;
}

/** What an auditor has. */
export interface Auditor {
  readonly platform: Platform;
  readonly prod?: Pick<Platform, 'deployments'>;
  /** Without one, the report is unsigned and is not filed. */
  readonly signer?: Signer;
  /** Without the ledger's key, findings are listed and not filed. */
  readonly filesDebts: boolean;
  /** The default is the pinned one. */
  readonly checklist?: Checklist;
  readonly maker?: string;
  readonly now?: number;
}

/** What an audit wrote where. `failed` is what it could not. */
export interface Filed {
  readonly report: { readonly filed: boolean; readonly current_pass?: boolean; readonly reason?: string };
  readonly debts: {
    readonly n: number;
    readonly check: string;
    readonly stage: string;
    readonly created: boolean;
  }[];
  readonly closed: ({ readonly n: number; readonly check: string } & Transition)[];
  readonly failed: string[];
}

/** An audit's result. */
export interface Audit extends Pick<Examination, 'results'> {
  readonly header: Omit<ReportHeader, 'signed_by'>;
  readonly report: string;
  readonly filed: Filed;
}

async function packageOf(platform: Platform, { agent, version, package_digest }: Target): Promise<Buffer> {
  const fitting = (await platform.deployments()).filter(
    (each) =>
      each.agent === (agent ?? each.agent) &&
      each.version === (version ?? each.version) &&
      each.package_digest === (package_digest ?? each.package_digest) &&
      (version !== undefined || package_digest !== undefined || each.env === 'dev'),
  );
  const [latest, agents] = [fitting.at(-1), new Set(fitting.map((each) => each.agent))];
  demand(agents.size <= 1, `say which agent to audit: ${[...agents].join(', ')}`);
  if (latest) return platform.archive(latest.package_digest);
  const asked = [agent, version, package_digest].filter(Boolean).join(' ');
  throw new SuretyError(
    'not-found',
    asked
      ? `\`${asked}\` has not been deployed${(version ?? package_digest) ? '' : ' to dev'}`
      : 'dev serves nothing',
    {
      help: "Give the package's folder, or run `surety deploy --env dev` on it.",
    },
  );
}

/** Closes what this package no longer owes and, if dev serves it, what the packages that it replaced there did. */
async function closeDebts(
  platform: Platform,
  { subject, results }: Examination,
  { closed }: Filed,
): Promise<void> {
  const { agent, package_digest: successor } = subject;
  const served = (await platform.deployments()).flatMap((each) =>
    each.env === 'dev' && each.agent === agent ? each.package_digest : [],
  );
  const replaced = served.at(-1) === successor ? served : [];

  for (const { n, check, ...debt } of await platform.debts()) {
    if (debt.state !== 'owed' || debt.agent !== agent) continue;
    const { outcome } = results.find((each) => each.check === check) ?? {};
    // A check that could not be run says nothing, and its debt would be lost.
    const isOver =
      debt.package_digest === successor
        ? outcome === 'passed'
        : replaced.includes(debt.package_digest) && outcome !== 'not checked';
    if (!isOver) continue;
    const transition: Transition =
      outcome === 'passed'
        ? { state: 'resolved', successor }
        : { state: 'dropped', reason: 'superseded', successor };
    await platform.transition(n, transition);
    closed.push({ n, check, ...transition });
  }
}

async function file(
  { platform, signer, filesDebts }: Auditor,
  examination: Examination,
  report: string,
): Promise<Filed> {
  const failed: string[] = [];
  const note = (what: string) => (error: unknown) => void failed.push(`${what} failed: ${messageOf(error)}`);
  const passage = signer && (await platform.fileReport(report).catch(note('filing the report')));
  const reason = signer ? passage?.reason : 'it is unsigned, since AUDIT_SIGNING_SEED is not set';
  const filed: Filed = {
    report: { filed: Boolean(passage), current_pass: passage?.current_pass, reason },
    debts: [],
    closed: [],
    failed,
  };
  if (!filesDebts) return filed;

  try {
    for (const item of findingsIn(examination)) {
      const { n, check, stage, created } = await platform.fileDebt(item);
      filed.debts.push({ n, check, stage, created });
    }
    await closeDebts(platform, examination, filed);
  } catch (error) {
    note('filing debts')(error);
  }
  return filed;
}

/** Audits a package. */
export async function audit(target: Target, auditor: Auditor): Promise<Audit> {
  const { platform, prod = platform, signer, maker, now = Date.now() } = auditor;
  const { holders, checklist: pinned } = await platform.terms();
  const checklist = auditor.checklist ?? parseChecklist(pinned);
  const examination = await withParcel(target.path ?? (await packageOf(platform, target)), (parcel) =>
    examine(parcel, checklist, { platform, prod, maker, holders }),
  );
  const { subject, verdict, results } = examination;
  for (const key of ['agent', 'version', 'package_digest'] as const)
    demand(
      (target[key] ?? subject[key]) === subject[key],
      `the package's ${key} is ${subject[key]}, and not ${target[key]}`,
    );

  const header = {
    ...subject,
    checklist: checklist.name,
    checklist_digest: checklist.digest,
    verdict,
    audited_at: new Date(now).toISOString(),
    expires_at: new Date(now + REPORT_LIFETIME).toISOString(),
  };
  const report = writeReport(header, sectionsOf(examination), signer);
  return { header, results, report, filed: await file(auditor, examination, report) };
}
