// What the entries about releases add up to.
import type { DebtItem } from '../formats/release.ts';
import type { ReportHeader } from '../formats/report.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Debt, Deployed, Passage } from './platform.ts';

/** A home's releases. */
export interface History {
  /** The pinned checklist's file. */
  checklist?: string;
  readonly records: Set<string>;
  /** By their files. */
  readonly reports: Map<string, ReportHeader>;
  /** Debt `n` is at `n - 1`. */
  readonly debts: Debt[];
  readonly deployments: Deployed[];
  /** The files of packages, by their digests. */
  readonly archives: Map<string, string>;
}

/** The chain of all releases. */
export const releases: Chain<History> = {
  name: 'releases',
  fold: {
    version: 1,
    anchored: true,
    start: () => ({
      records: new Set(),
      reports: new Map(),
      debts: [],
      deployments: [],
      archives: new Map(),
    }),
    apply(state, entry) {
      const time = new Date(entry.time).toISOString();
      switch (entry.type) {
        case 'checklist':
          state.checklist = entry.file;
          break;
        case 'attest':
          state.records.add(entry.statement);
          break;
        case 'audit':
          state.reports.set(entry.file, entry.report);
          break;
        case 'debt':
          state.debts.push({ n: state.debts.length + 1, ...entry.item, state: 'owed', filed_at: time });
          break;
        case 'transition': {
          const debt = state.debts[entry.debt - 1];
          if (debt) state.debts[entry.debt - 1] = { ...debt, ...entry.transition };
          break;
        }
        case 'deploy':
          state.deployments.push({ ...entry.deployment, deployed_at: time });
          state.archives.set(entry.deployment.package_digest, entry.file);
      }
    },
  },
};

/** The debt that stands for a finding. One that an audit closed can come back, and one that a person closed cannot. */
export function debtFor({ debts }: History, { agent, package_digest, check }: DebtItem): Debt | undefined {
  return debts.find(
    (each) =>
      each.agent === agent &&
      each.package_digest === package_digest &&
      each.check === check &&
      !each.successor,
  );
}

/** The one rule of every gate. The latest audit that counts decides, so an earlier pass cannot be filed again over a fail. */
export function passageOf(
  { reports }: History,
  package_digest: string,
  { auditors, checklist, now }: { auditors: readonly string[]; checklist: string; now: number },
): Passage {
  const all = [...reports.values()]
    .filter((each) => each.package_digest === package_digest)
    .sort((a, b) => Date.parse(a.audited_at) - Date.parse(b.audited_at));
  const pinned = all.filter(({ signed_by }) => auditors.includes(signed_by));
  const report = pinned.findLast(({ checklist_digest }) => checklist_digest === checklist);
  const closed = (reason: string): Passage => ({
    package_digest,
    current_pass: false,
    reason,
    report: report ?? pinned.at(-1) ?? all.at(-1),
  });

  if (all.length === 0) return closed('no report has been filed for this package');
  if (pinned.length === 0) return closed('its report is not from a pinned auditor');
  if (!report) return closed('its report is not under the pinned checklist');
  if (report.verdict === 'fail') return closed('its latest audit failed');
  if (Date.parse(report.expires_at) <= now) return closed(`its report expired at ${report.expires_at}`);
  return { package_digest, current_pass: true, report };
}
