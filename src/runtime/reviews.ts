// The owner's side of a review.

import type { CastVote } from '../authority/quorum.ts';
import type { Voting } from '../formats/codes.ts';
import { type Closing, type Entry, type Erasure, erases } from '../formats/entry.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { Json } from '../formats/json.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { AGENT_CHAINS, chainOfAgent, type OpenReview } from './agent.ts';
import { booksOf } from './books.ts';
import { chainOfConversation } from './conversation.ts';
import { expire, type HeldCall, HOUR, REVIEW_LIFETIME, settle, stampOf } from './holding.ts';
import { findById } from './ids.ts';
import { dismissals } from './incidents.ts';
import { noteSign, presence } from './presence.ts';
import { pauseOf, type ShownProposal } from './proposed.ts';
import { vouch } from './scope.ts';
import { weigh } from './weighing.ts';

/** Where a review stands. */
export type ReviewStatus = 'pending' | 'approved' | 'denied' | Closing | 'applied' | 'failed' | 'rolled-back';

/** Something that waits, or waited, for a person. */
export interface Review {
  readonly id: string;
  /** A held call, a text that a guard parked, an incident, or an agent's proposal. */
  readonly kind: 'call' | 'text' | 'incident' | 'proposal';
  readonly status: ReviewStatus;
  /** For a text or an incident, where it came from. */
  readonly tool: string;
  readonly channel?: string;
  /** How many findings of each `kind/type`. */
  readonly found?: Readonly<Record<string, number>>;
  readonly class: 'B' | 'C';
  readonly agent: string;
  readonly conversation: string;
  readonly turn: string;
  /** ISO 8601. */
  readonly opened: string;
  readonly expires: string;
  /** The exact arguments, as JSON text. Like the fields below, they are kept only while the call can still run. */
  readonly arguments?: string;
  readonly reasons?: readonly string[];
  /** The destinations that `forConversation` would vouch for. */
  readonly unvouched?: readonly string[];
  /** The id by which a framework knows the call. */
  readonly toolCallId?: string;
  /** The tool's changed definition, which approving accepts. */
  readonly definition?: Json;
  /** Who has a say in a call, and how they have voted. */
  readonly voting?: Voting;
  readonly votes?: readonly Omit<CastVote, 'key'>[];
  /** A parked text's original, until it is upheld or taken. */
  readonly text?: string;
  /** A proposal, while it waits or can be rolled back. */
  readonly proposal?: ShownProposal;
}

/** A person's answer. */
export interface Answer {
  readonly outcome: 'approved' | 'denied';
  /** Whether it is one of many that are given at once. That covers class B alone. */
  readonly batch?: boolean;
  /** Also vouches for the call's destinations, in its conversation, for an hour. */
  readonly forConversation?: boolean;
  /** The name of the token that it came with. */
  readonly who?: string;
}

const KINDS: readonly Review['kind'][] = ['call', 'text', 'proposal', 'incident'];

async function describe(
  ledger: Ledger,
  { opened, until, votes }: OpenReview,
  status: ReviewStatus,
): Promise<Review> {
  const { review: id, kind, tool, channel, found, agent = '', conversation = '', turn = '' } = opened;
  const text = ['pending', 'approved', 'applied'].includes(status) ? await ledger.held(id) : undefined;
  const { change: _, ...held }: Partial<HeldCall> & { change?: unknown } = JSON.parse(text ?? '{}');
  const times = { opened: new Date(opened.time).toISOString(), expires: new Date(until).toISOString() };
  return {
    id,
    kind,
    status,
    tool,
    channel,
    found,
    class: opened.class,
    agent,
    conversation,
    turn,
    voting: opened.voting,
    votes: opened.voting && votes.map(({ approver, outcome }) => ({ approver, outcome })),
    ...times,
    ...held,
  };
}

async function agentChains(ledger: Ledger): Promise<ReturnType<typeof chainOfAgent>[]> {
  const names = await ledger.vault.store.listChains(AGENT_CHAINS);
  return names.map((name) => chainOfAgent(name.slice(AGENT_CHAINS.length)));
}

/** The reviews that wait for an answer: calls, texts, proposals and then incidents, the oldest first. Those whose time is up are closed as `expired`. Only those that are `chosen` are decrypted. */
export async function pendingReviews(
  ledger: Ledger,
  chosen: (opened: OpenReview['opened'][]) => OpenReview['opened'][] = (all) => all,
): Promise<Review[]> {
  const chains = await agentChains(ledger);
  const open = await ledger.step(chains, (page) =>
    chains.flatMap((chain) => {
      expire(page, chain);
      return [...page.state(chain).reviews.values()].filter(({ answer }) => !answer);
    }),
  );
  open.sort(
    (a, b) => KINDS.indexOf(a.opened.kind) - KINDS.indexOf(b.opened.kind) || a.opened.time - b.opened.time,
  );
  const wanted = new Set(chosen(open.map(({ opened }) => opened)));
  return Promise.all(
    open.flatMap((review) => (wanted.has(review.opened) ? describe(ledger, review, 'pending') : [])),
  );
}

/** A review in any state, by its id or the start of it. */
export async function findReview(ledger: Ledger, id: string): Promise<Review> {
  const entries = (await findById(ledger.vault, id, ['review'])).map(({ entry }) => entry);
  const [first, ...later] = entries.slice(entries.findLastIndex(({ type }) => type === 'review'));
  if (first?.type !== 'review')
    throw ledger.vault.witness.stop(`the entry that opened review ${id} is missing`);

  let { until } = first;
  let status: ReviewStatus = 'pending';
  for (const entry of later) {
    if (entry.type === 'answer') until = entry.until;
    if (entry.type === 'proposal' && entry.outcome !== 'proposed' && entry.outcome !== 'tested')
      status = entry.outcome as ReviewStatus;
    if (entry.type !== 'answer' && entry.type !== 'settle') continue;
    if (status !== 'denied' || entry.outcome === 'dismissed') status = entry.outcome;
  }
  const hasLapsed = (status === 'pending' || status === 'approved') && until <= ledger.vault.sources.now();
  return describe(
    ledger,
    { opened: first, until, votes: entries.filter((entry) => entry.type === 'vote') },
    hasLapsed ? 'expired' : status,
  );
}

/** Answers a pending review. */
export async function answerReview(ledger: Ledger, id: string, answer: Answer): Promise<Review> {
  const { outcome, batch = false, forConversation = false } = answer;
  const review = await findReview(ledger, id);
  if (review.status !== 'pending') throw closed(review);
  if (outcome === 'approved') checkApproval(review, answer);

  const agent = chainOfAgent(review.agent);
  const conversation = chainOfConversation(review.conversation);
  const isAnswered = await ledger.step([agent, conversation, dismissals, presence], (page) => {
    const open = page.state(agent).reviews.get(review.id);
    if (!open || open.answer || open.until <= page.now) return false;
    if (open.opened.conversation !== review.conversation) return undefined;

    const pause =
      outcome === 'approved' && review.kind === 'proposal' ? pauseOf(page, agent, true) : undefined;
    if (pause)
      throw new SuretyError('refused', `the proposals of \`${review.agent}\` are paused: ${pause}`, {
        help: `\`surety agent ${review.agent}\` says what would end that.`,
      });

    const stamp = stampOf(open.opened);
    const until = page.now + (outcome === 'approved' || review.kind !== 'call' ? REVIEW_LIFETIME : HOUR);
    page.append(agent, stamp, {
      type: 'answer',
      review: review.id,
      outcome,
      batch: batch || undefined,
      who: answer.who,
      until,
    });
    noteSign(page);
    if (outcome === 'denied') page.release(review.id);
    // Where an attacker may have written the call, stopping it is no strike.
    if (outcome === 'denied' && review.kind === 'call' && !open.opened.untrusted)
      weigh(
        page,
        { books: booksOf(ledger), stamp, agent },
        { signal: 'failed', by: 'person', checks: ['denied'] },
      );
    // Released, a text that was on its way in passes when it comes again.
    if (outcome === 'approved' && review.kind === 'text')
      page.append(dismissals, stamp, { type: 'dismiss', review: review.id });
    if (outcome === 'approved' && forConversation) {
      const desk = { books: booksOf(ledger), stamp, agent, conversation };
      vouch(page, desk, 'vouched', review.unvouched ?? [], page.now + HOUR);
    }
    page.sync();
    return true;
  });

  if (isAnswered === undefined) return answerReview(ledger, id, answer); // Another connection has just taken it over.
  if (!isAnswered) throw closed(await findReview(ledger, review.id));
  return { ...review, status: outcome };
}

function checkApproval(review: Review, { batch, forConversation }: Answer): void {
  if (review.kind === 'incident') {
    throw new SuretyError('bad-input', `review ${review.id} is an incident, which has nothing to approve`, {
      help: `If it is a false alarm, run \`surety dismiss ${review.id}\`.`,
    });
  }
  if (review.voting?.quorums.length) {
    throw new SuretyError('bad-input', `review ${review.id} needs a quorum of signed votes`, {
      help: `Send its approvers the output of \`surety ballot ${review.id}\`.`,
    });
  }
  if ((review.arguments ?? review.text ?? review.proposal) === undefined) {
    throw new SuretyError(
      'not-found',
      `the content of review ${review.id} is missing, so it cannot be approved`,
    );
  }
  if (batch && review.class === 'C') {
    throw new SuretyError('bad-input', `review ${review.id} is class C, which is approved on its own`, {
      help: `Read it with \`surety reviews\`, then run \`surety approve ${review.id}\`.`,
    });
  }
  if (forConversation && !review.unvouched?.length) {
    throw new SuretyError('bad-input', `review ${review.id} names no destination to vouch for`, {
      help: 'Approve it without `--for-conversation`.',
    });
  }
}

/** Clears an incident, in any state: no conversation is suspect on its account, and its content is not flagged again. */
export async function dismissReview(ledger: Ledger, id: string, who?: string): Promise<Review> {
  const review = await findReview(ledger, id);
  demand(review.kind === 'incident', `review ${review.id} is not an incident: approve or deny it`);
  const agent = chainOfAgent(review.agent);
  const stamp = { agent: review.agent, conversation: review.conversation, turn: review.turn };

  await ledger.step([agent, dismissals, presence], (page) => {
    noteSign(page);
    if (page.state(dismissals).has(review.id)) return;
    page.append(dismissals, stamp, { type: 'dismiss', review: review.id, who });
    page.append(agent, stamp, { type: 'settle', review: review.id, outcome: 'dismissed' });
    page.sync();
  });
  return { ...review, status: 'dismissed' };
}

/** Closes the review of a text that the owner released. False if they have not, or it has been taken already. */
export function takeReleased(ledger: Ledger, review: Review): Promise<boolean> {
  const agent = chainOfAgent(review.agent);
  return ledger.step([agent], (page) => {
    const open = page.state(agent).reviews.get(review.id);
    if (open?.answer?.outcome !== 'approved' || review.text === undefined) return false;
    settle(page, agent, open, 'used');
    page.sync();
    return true;
  });
}

function closed({ id, status }: Review): SuretyError {
  return new SuretyError('bad-input', `review ${id} is not pending: its status is \`${status}\``, {
    help: '`surety reviews` lists those that wait.',
  });
}

/** Closes the open reviews that an erasure covers, which deletes their arguments, and forgets what would roll its proposals back. It says how many. */
export async function eraseReviews(ledger: Ledger, erasure: Erasure): Promise<number> {
  const chains = await agentChains(ledger);
  return ledger.step(chains, (page) => {
    let count = 0;
    for (const chain of chains) {
      for (const review of page.state(chain).reviews.values()) {
        if (
          review.answer?.outcome === 'denied' ||
          review.opened.kind === 'incident' ||
          !erases(erasure, review.opened as Entry)
        )
          continue;
        settle(page, chain, review, 'erased');
        count += 1;
      }
      for (const [review, applied] of page.state(chain).growth.applied) {
        if (!erases(erasure, applied as Entry)) continue;
        page.append(chain, stampOf(applied), {
          type: 'proposal',
          review,
          of: applied.of,
          name: applied.name,
          outcome: 'erased',
        });
        page.release(review);
        count += 1;
      }
    }
    return count;
  });
}
