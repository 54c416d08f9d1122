// Signed votes on held calls.
import { type CastVote, objectionTo, shortfalls } from '../authority/quorum.ts';
import { BALLOT_FORMAT, type CallBallot, digestOfBallot, VOTE_TYPE } from '../formats/ballot.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { PublicKey } from '../formats/keys.ts';
import { openStatement } from '../formats/statement.ts';
import { homeChain, pinsIn } from '../ledger/keys.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { chainOfAgent } from './agent.ts';
import { HOUR, REVIEW_LIFETIME, stampOf } from './holding.ts';
import { findReview, type Review } from './reviews.ts';

/** A review, after a vote on it. */
export interface Tally extends Pick<Review, 'id' | 'tool' | 'status'> {
  readonly approver: string;
  readonly vote: CastVote['outcome'];
  /** The quorums that it has yet to reach. */
  readonly needs: ReturnType<typeof shortfalls>;
}

function ballotFor(
  { vault }: Ledger,
  { id, kind, status, agent, tool, arguments: exact }: Review,
): CallBallot {
  demand(
    kind === 'call' && exact !== undefined,
    `review ${id} is no held call that can still run: its status is \`${status}\``,
  );
  return {
    format: BALLOT_FORMAT,
    ledger: vault.keyring.signer.publicKey.name,
    review: id,
    agent,
    tool,
    arguments: exact,
  };
}

/** The ballot of a held call, for its approvers to sign. */
export async function ballotOf(ledger: Ledger, id: string): Promise<CallBallot> {
  return ballotFor(ledger, await findReview(ledger, id));
}

/** One key can be written under any number of names. */
function bytesOf({ key }: PublicKey): string {
  return key.export({ format: 'jwk' }).x ?? '';
}

/** Counts a vote. The one that completes the quorums approves the call, and a veto denies it, until it has run. */
export async function tally(ledger: Ledger, text: string): Promise<Tally> {
  const approvers = (await ledger.step([homeChain], pinsIn)).filter(({ roles }) =>
    roles.includes('approver'),
  );
  const { signer, name, digest, type, predicate } = openStatement(
    text,
    approvers.map(({ key }) => key),
  );
  const { vote: outcome } = predicate;
  if (type !== VOTE_TYPE || (outcome !== 'for' && outcome !== 'against')) throw refused('it is not a vote');
  // Every agent of this home can sign with the home's key.
  if (ledger.vault.keyring.publicKeys.some(({ key }) => key.equals(signer.key)))
    throw refused("it is signed with the requester's own key");

  const review = await findReview(ledger, name);
  if (digest !== digestOfBallot(ballotFor(ledger, review))) throw refused('it is for another call');
  const vote = {
    approver: approvers.find(({ key }) => key === signer)?.name ?? signer.text,
    key: bytesOf(signer),
    outcome,
  } as const;
  const pinned = new Set(approvers.map(({ key }) => bytesOf(key)));
  const chain = chainOfAgent(review.agent);

  return ledger.step([chain], (page) => {
    const open = page.state(chain).reviews.get(review.id);
    const voting = open?.opened.voting;
    if (!open || !voting || open.until <= page.now || open.answer?.outcome === 'denied')
      throw refused(`review ${review.id} takes no votes`);
    const counting = (): CastVote[] => open.votes.filter(({ key }) => pinned.has(key));
    const objection = objectionTo(vote, voting, counting());
    if (objection) throw refused(objection);

    const stamp = stampOf(open.opened);
    page.append(
      chain,
      { ...stamp, record: undefined },
      { type: 'vote', review: review.id, ...vote },
      text.trim(),
    );
    const needs = shortfalls(voting, counting());
    if (outcome === 'against' && voting.vetoes.includes(vote.approver)) {
      page.append(chain, stamp, {
        type: 'answer',
        review: review.id,
        outcome: 'denied',
        by: 'veto',
        until: page.now + HOUR,
      });
      page.release(review.id);
    } else if (needs.length === 0 && !open.answer) {
      page.append(chain, stamp, {
        type: 'answer',
        review: review.id,
        outcome: 'approved',
        by: 'quorum',
        until: page.now + REVIEW_LIFETIME,
      });
    }
    page.sync();
    return {
      id: review.id,
      tool: review.tool,
      status: open.answer?.outcome ?? 'pending',
      approver: vote.approver,
      vote: outcome,
      needs,
    };
  });
}

function refused(why: string): SuretyError {
  return new SuretyError('bad-evidence', `the vote does not count: ${why}`);
}
