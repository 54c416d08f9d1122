// What an auditor, a gate and a deployment need from a home or a server.
import type { DebtItem, Deployment, Transition } from '../formats/release.ts';
import type { ReportHeader } from '../formats/report.ts';
import type { Holder } from './stages.ts';

/** A debt, as it stands. */
export type Debt = DebtItem &
  Omit<Transition, 'state'> & {
    readonly n: number;
    readonly state: 'owed' | Transition['state'];
    readonly filed_at: string;
  };

/** A deployment, with its time. */
export type Deployed = Deployment & { readonly deployed_at: string };

/** Whether the gates are open for a package. */
export interface Passage {
  readonly package_digest: string;
  readonly current_pass: boolean;
  /** Why they are closed. */
  readonly reason?: string;
  /** The report that decides, or else the latest. */
  readonly report?: ReportHeader;
}

/** A home's releases, here or through a server. Lists come the oldest first. */
export interface Platform {
  /** The text of the pinned checklist, and who holds each stage. */
  terms(): Promise<{ checklist: string; holders: Holder[] }>;
  /** Who may vouch for an artefact's digest. */
  publishers(digest: string): Promise<{ keys: string[]; revoked: boolean }>;
  records(agent: string): Promise<string[]>;
  deployments(): Promise<Deployed[]>;
  /** A package that has been deployed. */
  archive(digest: string): Promise<Buffer>;
  passage(digest: string): Promise<Passage>;
  debts(): Promise<Debt[]>;

  pinChecklist(text: string): Promise<{ name: string; digest: string }>;
  fileRecord(record: string): Promise<unknown>;
  fileReport(report: string): Promise<Passage>;
  /** Files a finding, unless it has been filed. */
  fileDebt(item: DebtItem): Promise<Debt & { created: boolean }>;
  transition(n: number, transition: Transition): Promise<Debt>;
  deploy(env: Deployment['env'], archive: Uint8Array): Promise<Deployed>;
}
