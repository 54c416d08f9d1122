// The layers' errors, and what else can be done about a violation.
import { demand, SuretyError } from '../formats/errors.ts';

/** A record is missing, out of order, changed or not signed. */
export class AttestationError extends SuretyError {
  override readonly name = 'AttestationError';

  constructor(problem: string) {
    super('bad-evidence', problem);
  }
}

/** A context is not as its snapshot has it. */
export class ContextMutationError extends SuretyError {
  override readonly name = 'ContextMutationError';
  /** The keys that differ. Their values may be sensitive, and are not kept. */
  readonly diff: Readonly<Record<string, 'added' | 'changed' | 'removed'>>;

  constructor(diff: ContextMutationError['diff']) {
    super('tampered', `the context has changed, in ${Object.keys(diff).join(', ')}`);
    this.diff = diff;
  }
}

/** A retrieved document is from no registered source, or does not have its registered hash. */
export class RAGPoisoningError extends SuretyError {
  override readonly name = 'RAGPoisoningError';

  constructor(problem: string, cause?: unknown) {
    super('tampered', problem, { cause });
  }
}

/** A memory differs from its snapshot or from the ledger, or holds an injection. */
export class MemoryPoisoningError extends SuretyError {
  override readonly name = 'MemoryPoisoningError';
  readonly keys: readonly string[];

  constructor(problem: string, keys: readonly string[]) {
    super('tampered', `${problem}: ${keys.join(', ')}`);
    this.keys = keys;
  }
}

/** An agent was instructed by one that is not its supervisor, or its call was vetoed. */
export class HierarchyViolationError extends SuretyError {
  override readonly name = 'HierarchyViolationError';

  constructor(problem: string) {
    super('refused', problem);
  }
}

/** An action has too few votes. */
export class QuorumNotMetError extends SuretyError {
  override readonly name = 'QuorumNotMetError';
  /** The review whose ballot its approvers vote on. */
  readonly review: string;

  constructor(problem: string, review: string) {
    super('refused', problem);
    this.review = review;
  }
}

/** A bundle is malformed, changed, or from an issuer that is not pinned. */
export class TrustInteropError extends SuretyError {
  override readonly name = 'TrustInteropError';

  constructor(problem: string, cause?: unknown) {
    super('bad-evidence', problem, { cause });
  }
}

const VIOLATIONS = ['raise', 'log', 'alert'] as const;
/** What to do about a violation. `log` warns on standard error, and `alert` also calls `onAlert`. */
export type Violation = (typeof VIOLATIONS)[number];

/** The options of a layer that can go on after a violation. */
export interface Alerting {
  readonly onAlert?: (error: SuretyError) => void;
}

/** Checks the name of what to do about a violation. */
export function violationOf(given: unknown, option: string): Violation {
  const violation = VIOLATIONS.find((each) => each === given);
  demand(violation !== undefined, `\`${option}\` must be one of ${VIOLATIONS.join(', ')}`);
  return violation;
}

/** Throws a violation, or reports it and goes on. */
export function violated(error: SuretyError, action: Violation, { onAlert }: Alerting): false {
  if (action === 'raise') throw error;
  process.emitWarning(error);
  if (action === 'alert') onAlert?.(error);
  return false;
}
