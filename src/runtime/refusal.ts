import { SuretyError } from '../formats/errors.ts';
import type { Cause, Decision } from '../policy/decision.ts';

/** Where a call was recorded. */
export interface Recorded {
  /** The call's id, for `surety why`. */
  readonly id?: string;
  readonly review?: string;
}

/**
 * What a governed tool gives in place of its result when it did not run, and a turn when its message was refused. As text or JSON it is safe to show to the
 * model: it says what was refused and why, and nothing that would help to approve it.
 */
export class Refusal {
  readonly status: 'held' | 'denied';
  /** Absent for a message. */
  readonly tool: string | undefined;
  readonly cause: Cause;
  readonly reasons: readonly string[];
  readonly #recorded: Recorded;

  constructor(
    tool: string | undefined,
    { decision, cause, reasons }: Pick<Decision, 'decision' | 'cause' | 'reasons'>,
    { id, review }: Recorded = {},
  ) {
    this.status = decision === 'ask' ? 'held' : 'denied';
    this.tool = tool;
    this.cause = cause;
    this.reasons = reasons;
    this.#recorded = { id, review };
  }

  /** The call's id. Absent when it could not be recorded. */
  get call(): string | undefined {
    return this.#recorded.id;
  }

  /** The review's id, for the application alone. */
  get review(): string | undefined {
    return this.#recorded.review;
  }

  /** What to tell the model, or for a message its writer. */
  get message(): string {
    if (this.tool === undefined)
      return `Surety ${this.status} this message, and the assistant did not read it: ${this.reasons.join('; ')}.`;
    const next =
      this.status === 'held'
        ? 'The owner has been asked. Tell the user, and once it is approved, repeat exactly the same call.'
        : 'Do not try to reach the same end in another way. Tell the user.';
    return `Surety ${this.status} this call to ${this.tool}, and it did not run: ${this.reasons.join('; ')}. ${next}`;
  }

  /** The same refusal, with its reasons as they may be shown. */
  saying(reasons: readonly string[]): Refusal {
    const decision = this.status === 'held' ? 'ask' : 'deny';
    return new Refusal(this.tool, { decision, cause: this.cause, reasons }, this.#recorded);
  }

  toString(): string {
    return this.message;
  }

  toJSON(): { status: 'held' | 'denied'; message: string } {
    return { status: this.status, message: this.message };
  }
}

/** Whether a governed tool was held or denied. */
export function isRefusal(value: unknown): value is Refusal {
  return value instanceof Refusal;
}

/** A {@link Refusal} as an exception, for tools that are governed with `throws`. */
export class RefusalError extends SuretyError {
  readonly refusal: Refusal;

  constructor(refusal: Refusal) {
    super('refused', refusal.message);
    this.refusal = refusal;
  }
}
