// A ballot is a held call, as its approvers are shown it. A vote is a signed statement about exactly that.
import { hash } from 'node:crypto';
import { SuretyError } from './errors.ts';
import { canonicalJson, isObject, parsedJson } from './json.ts';
import type { Signer } from './keys.ts';
import { signStatement } from './statement.ts';

/** One held call, of one review, in one ledger. */
export interface CallBallot {
  readonly format: typeof BALLOT_FORMAT;
  readonly ledger: string;
  readonly review: string;
  readonly agent: string;
  readonly tool: string;
  /** As JSON text. */
  readonly arguments: string;
}

/** The `format` of a ballot. */
export const BALLOT_FORMAT = 'surety-ballot/1';
/** The in-toto type of a vote. */
export const VOTE_TYPE = 'urn:surety:vote:1';

const FIELDS = 'agent,arguments,format,ledger,review,tool';

/** What a vote on a ballot has as its subject. */
export function digestOfBallot(ballot: CallBallot): string {
  return hash('sha256', canonicalJson(ballot), 'hex');
}

/** Reads a ballot. It has no field that its voter is not shown. */
export function parseBallot(text: string): CallBallot {
  const ballot = parsedJson(text);
  const isWhole =
    isObject(ballot) &&
    Object.keys(ballot).sort().join() === FIELDS &&
    Object.values(ballot).every((each) => typeof each === 'string');
  if (isWhole && ballot.format === BALLOT_FORMAT) return ballot as unknown as CallBallot;
  throw new SuretyError('bad-input', `this is not in the \`${BALLOT_FORMAT}\` format`, {
    help: '`surety ballot ID` prints one.',
  });
}

/** Signs a vote. */
export function signVote(ballot: CallBallot, vote: 'for' | 'against', signer: Signer): string {
  return signStatement(
    { name: ballot.review, digest: digestOfBallot(ballot), type: VOTE_TYPE, predicate: { vote } },
    signer,
  );
}
