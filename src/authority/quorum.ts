// Counting the votes on a held call.
import type { Quorum, Voting } from '../formats/codes.ts';

/** A vote whose signature has been checked. */
export interface CastVote {
  readonly approver: string;
  readonly key: string;
  readonly outcome: 'for' | 'against';
}

/** The quorums that some votes do not reach, each with those who have agreed. */
export function shortfalls(
  { quorums, requesters }: Voting,
  votes: readonly CastVote[],
): (Quorum & { agreed: string[] })[] {
  const agreeing = new Set(
    votes.flatMap(({ approver, outcome }) =>
      outcome === 'for' && !requesters.includes(approver) ? approver : [],
    ),
  );
  return quorums
    .map((quorum) => ({ ...quorum, agreed: [...agreeing].filter((name) => quorum.approvers.includes(name)) }))
    .filter(({ agreed, threshold }) => agreed.length < threshold);
}

/** Why a vote does not count, if it does not. */
export function objectionTo(
  { approver, key, outcome }: CastVote,
  voting: Voting,
  earlier: readonly CastVote[],
): string | undefined {
  const hasVeto = outcome === 'against' && voting.vetoes.includes(approver);
  if (hasVeto) return undefined;
  if (!voting.quorums.some(({ approvers }) => approvers.includes(approver)))
    return `\`${approver}\` has no say in this call`;
  if (voting.requesters.includes(approver)) return `\`${approver}\` asked for this call`;
  return earlier.some((vote) => vote.approver === approver || vote.key === key)
    ? `\`${approver}\` has voted already`
    : undefined;
}
