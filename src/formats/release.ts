// The entries that a release leaves: stages' records, reports, debts and deployments.
import type { ReportHeader } from './report.ts';

/** Where an agent can be deployed. */
export const ENVIRONMENTS = ['dev', 'prod'] as const;

/** The name of a stage, or the id of a check. */
export const STAGE = /^[a-z][a-z0-9-]{0,63}$/;

/** One package of one agent. */
export interface Subject {
  readonly agent: string;
  readonly version: string;
  readonly package_digest: string;
}

/** What an agent serves in one environment, from some time on. */
export interface Deployment extends Subject {
  readonly env: (typeof ENVIRONMENTS)[number];
}

/** A finding that somebody owes a fix for. */
export interface DebtItem extends Subject {
  /** A check's id. For a stage's record, that stage follows it, after a slash. */
  readonly check: string;
  readonly level: 'refuse' | 'warn';
  /** The stage that fixes it. */
  readonly stage: string;
  readonly summary: string;
}

/** How a debt is closed. `successor` is the package whose audit closed it. */
export interface Transition {
  readonly state: 'resolved' | 'dropped';
  readonly reason?: string;
  readonly successor?: string;
}

/** The codes on the chain of releases. `file` is the SHA-256 of a text or an archive that is kept beside the entries. */
export type ReleaseCodes =
  | { type: 'attest'; statement: string }
  | { type: 'audit'; report: ReportHeader; file: string }
  | { type: 'checklist'; file: string }
  | { type: 'debt'; item: DebtItem }
  | { type: 'transition'; debt: number; transition: Transition; who?: string }
  | { type: 'deploy'; deployment: Deployment; file: string; who?: string };
