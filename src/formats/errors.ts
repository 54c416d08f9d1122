/** The stable codes of {@link SuretyError}. */
export type ErrorCode =
  /** An option, an argument or a file's content cannot be used. */
  | 'bad-input'
  | 'bad-policy'
  /** A receipt, proof or checkpoint is malformed, or does not add up. */
  | 'bad-evidence'
  /** The evidence may be sound, but none of the verifier's keys signed it. */
  | 'unknown-signer'
  | 'not-found'
  | 'bad-key'
  | 'store-failed'
  | 'ledger-damaged'
  /** A server wants a token, or one with another role. */
  | 'unauthorized'
  | 'forbidden'
  /** A server is past a limit of size or rate, or is still at work on the same request. */
  | 'too-large'
  | 'busy'
  | 'conflict'
  | 'unreachable'
  /** A guard could not check something, so it was not passed on. */
  | 'withheld'
  /** A memory or a retrieved document is not as it was pinned. */
  | 'tampered'
  /** A call was held or denied, and the application asked for an exception. */
  | 'refused';

/** What to do next, where an error has nothing more exact to say. */
const HELP: Readonly<Record<ErrorCode, string>> = {
  'bad-input': "Correct that, and try again. A command's `--help` has an example.",
  'bad-policy': 'Correct the policy. `surety policy check` tests it.',
  'bad-evidence': 'Do not rely on it. Ask for the file again, exactly as it was written.',
  'unknown-signer': 'Get the public key from whoever should have signed it, and give it with `--key`.',
  'not-found': 'Check the name or the id, and that SURETY_HOME or SURETY_URL is the one that the agent uses.',
  'bad-key': 'Give the key exactly as `surety key` printed it.',
  'store-failed': 'Check that the database is up, can be written and has room. Calls are denied until then.',
  'ledger-damaged': 'Run `surety verify`. Calls with effects are denied until it passes.',
  unauthorized: 'Give a token that is in force. `surety token create` makes one.',
  forbidden: 'Use a token whose role allows this.',
  'too-large': 'Send less at a time.',
  busy: 'Wait a moment, and try again.',
  conflict: 'Look at how it stands now, and try again.',
  unreachable: 'Check that the server runs, and its address.',
  withheld: '`surety reviews` lists what waits for the owner.',
  tampered: 'Restore it, or check the new content and pin that.',
  refused: '`surety why` explains the decision.',
};

/** Misuse or failed I/O. Decisions and findings are values, and are not thrown. */
export class SuretyError extends Error {
  override readonly name: string = 'SuretyError';
  readonly code: ErrorCode;
  /** What to do next. */
  readonly help: string;

  constructor(code: ErrorCode, message: string, options: { help?: string; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.help = options.help ?? HELP[code];
  }
}

/** Refuses an option that the types rule out, and that JavaScript can still pass. */
export function demand(isMet: boolean, problem: string, help?: string): asserts isMet {
  if (!isMet) throw new SuretyError('bad-input', problem, { help });
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system or SQLite error carries this code. */
export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && 'code' in error && error.code === code;
}
