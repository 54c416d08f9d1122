// A decision meets the agent's reviews: it uses an approval, runs into a denial, or is held.
import { shortfalls } from '../authority/quorum.ts';
import type { ReviewCodes, Voting } from '../formats/codes.ts';
import type { Closing, Stamp } from '../formats/entry.ts';
import { canonicalJson, type Json } from '../formats/json.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import { type Call, type Decision, denial } from '../policy/decision.ts';
import type { Agent, OpenReview } from './agent.ts';
import { codeOf } from './body.ts';
import type { View } from './calls.ts';
import type { Desk } from './scope.ts';

/** An hour, in milliseconds. */
export const HOUR = 3_600_000;
/** How long a review waits for an answer, and an approval for its use. */
export const REVIEW_LIFETIME = 7 * 24 * HOUR;
/** The most reviews of each kind that one agent can have open. */
export const MAX_REVIEWS = 1000;
/** The length of a review's id. */
export const REVIEW_ID_BYTES = 6;

/** What is kept, encrypted, until a held call is settled. */
export interface HeldCall {
  readonly tool: string;
  /** The exact arguments, as JSON text. */
  readonly arguments: string;
  readonly reasons: readonly string[];
  readonly unvouched: readonly string[];
  readonly toolCallId?: string;
  /** The tool's new definition, if it has changed. */
  readonly definition?: Json;
}

/** What the caller knows of a call beyond its arguments. */
export interface Particulars {
  /** The review that this call is the second attempt of. It then runs on that review's approval or not at all. */
  readonly review?: string;
  /** What a framework or a hook knows the call by. Once that has been held, it runs on its own review or not at all. */
  readonly id?: string;
  /** The framework's own id, for whoever answers the review. */
  readonly hostId?: string;
  /** The sub-agent that makes it. */
  readonly by?: string;
  /** The arguments as they were written, where they hold numbers that do not survive parsing. */
  readonly exact?: string;
  /** The definition that the server last gave for the tool. */
  readonly definition?: { readonly digest: string; readonly value?: Json };
  /** The agent's machine, where that is not this one. */
  readonly view?: View;
  readonly voting?: Voting;
  readonly rut?: Rut;
}

/** What a call is held on, and how many such holds, with nothing done between, mean that its agent is stuck. */
export interface Rut {
  readonly subject: string;
  readonly most: number;
}

/** A decision, with the review that bears on it and the hash of that review's answer. */
export interface Reviewed {
  readonly decision: Decision;
  readonly review?: string;
  readonly answer?: string;
}

/** Whose a review's later entries are. */
export function stampOf({ agent, conversation, turn, mode, record }: Stamp): Stamp {
  return { agent, conversation, turn, mode, record };
}

/** Closes a review, and deletes the arguments that were kept for it. */
export function settle(page: Page, agent: Chain<Agent>, { opened }: OpenReview, outcome: Closing): void {
  page.append(agent, stampOf(opened), { type: 'settle', review: opened.review, outcome });
  page.release(opened.review);
}

/** Closes the reviews whose time is up. */
export function expire(page: Page, agent: Chain<Agent>): void {
  for (const review of page.state(agent).reviews.values()) {
    if (review.until <= page.now) settle(page, agent, review, 'expired');
  }
}

/** What binds a review to its agent, its tool and its exact arguments. */
export function fingerprintOf({ books, stamp }: Desk, { tool, args }: Call, { exact }: Particulars): string {
  return books.hash(
    `call\n${canonicalJson([stamp.agent, tool.toWellFormed()])}${exact ?? canonicalJson(args)}`,
  );
}

/** Whether a call that needs an answer would have to wait for it. */
export function isUnanswered(page: Page, desk: Desk, call: Call, given: Particulars): boolean {
  const open = reviewOf(page, desk, fingerprintOf(desk, call, given), given.review);
  return open ? !open.answer : !given.review;
}

/** Takes a decision that is not a denial through the agent's reviews. */
export function consult(
  page: Page,
  desk: Desk,
  call: Call,
  decision: Decision,
  given: Particulars,
): Reviewed {
  const { reviews } = page.state(desk.agent);
  if (decision.decision === 'allow' && reviews.size === 0 && !given.review) return { decision };

  const fingerprint = fingerprintOf(desk, call, given);
  const open = reviewOf(page, desk, fingerprint, given.review);
  if (given.review && !open) {
    const reason = 'its review is closed: the approval has been used, or it expired or was replaced';
    return { decision: denial(decision.effect, 'review-closed', reason), review: given.review };
  }

  const isOurs = given.review !== undefined || open?.opened.conversation === desk.stamp.conversation;
  const answered = open && byAnswer(page, desk, open, call, decision, given.voting);
  if (answered) return answered;

  if (decision.decision === 'allow') {
    // It runs now, so a later approval must not run it again.
    if (open && isOurs) settle(page, desk.agent, open, 'replaced');
    return { decision };
  }

  const definition = call.changed ? given.definition : undefined;
  const isSame =
    (open?.opened.class === decision.class || open?.opened.stuck !== undefined) &&
    open?.opened.definition === definition?.digest &&
    canonicalJson(open?.opened.voting ?? null) === canonicalJson(given.voting ?? null);
  if (open && !open.answer && isSame) {
    if (!isOurs) takeOver(page, desk, open);
    return { decision, review: open.opened.review };
  }

  if (open) settle(page, desk.agent, open, 'replaced');
  const alike = given.rut ? heldOn(page, desk, given.rut, fingerprint) : [];
  if (alike.some(({ opened }) => opened.stuck)) {
    const reason =
      'the agent is stuck: it was held again and again on this, and the owner has been asked once';
    return { decision: denial(decision.effect, 'stuck', reason) };
  }
  const stuck = given.rut && alike.length + 1 >= given.rut.most ? alike.length + 1 : undefined;
  for (const each of stuck ? alike : []) settle(page, desk.agent, each, 'replaced');

  const { unvouched } = decision;
  const reasons = [
    ...(stuck
      ? [
          `the agent is stuck: it was held ${stuck} times on this with nothing done, and this review replaces the others`,
        ]
      : []),
    ...decision.reasons,
  ];
  const held = {
    tool: call.tool,
    arguments: given.exact ?? JSON.stringify(call.args),
    reasons,
    unvouched,
    toolCallId: given.hostId,
    definition: definition?.value,
  };
  return hold(page, desk, { ...decision, reasons, class: stuck ? 'C' : decision.class }, held, {
    fingerprint,
    subject: given.rut?.subject,
    stuck,
    definition: definition?.digest,
    voting: given.voting,
  });
}

/** The reviews on one thing that wait, since the agent last got something done or for this very call. A stuck agent's counts once it is denied too. */
function heldOn(page: Page, { agent }: Desk, { subject }: Rut, fingerprint: string): OpenReview[] {
  const { reviews, growth } = page.state(agent);
  return [...reviews.values()].filter(
    ({ opened, answer, until }) =>
      opened.subject === subject &&
      (opened.n > growth.progressed || opened.fingerprint === fingerprint) &&
      until > page.now &&
      (!answer || (opened.stuck && answer.outcome === 'denied')),
  );
}

/**
 * The review that bears on a call. An approval serves any conversation, so that it survives a reconnection. All else
 * belongs to the conversation that asked, since the call's result, a widening and a denial go there.
 */
function reviewOf(page: Page, desk: Desk, fingerprint: string, id?: string): OpenReview | undefined {
  const same = [...page.state(desk.agent).reviews.values()].filter(
    ({ opened, until }) => opened.fingerprint === fingerprint && until > page.now,
  );
  if (id) return same.find(({ opened }) => opened.review === id);
  return (
    same.find(({ opened }) => opened.conversation === desk.stamp.conversation) ??
    same.find(({ answer }) => answer?.outcome === 'approved') ??
    same.find(({ opened, answer }) => desk.blind && opened.blind && !answer)
  );
}

/** Opens a pending review again, under its own id, for the connection that now asks. */
function takeOver(page: Page, { agent, stamp }: Desk, { opened }: OpenReview): void {
  const { type, review, kind, tool, fingerprint, blind, definition, untrusted, voting, until } = opened;
  page.append(agent, stamp, {
    type,
    review,
    kind,
    tool,
    class: opened.class,
    fingerprint,
    subject: opened.subject,
    stuck: opened.stuck,
    blind,
    definition,
    untrusted,
    voting,
    until,
  });
}

function byAnswer(
  page: Page,
  desk: Desk,
  open: OpenReview,
  call: Call,
  decision: Decision,
  voting: Voting | undefined,
): Reviewed | undefined {
  if (!open.answer) return undefined;
  const cited = { review: open.opened.review, answer: open.answer.hash };
  if (open.answer.outcome === 'denied') {
    return { decision: denial(decision.effect, 'owner-denied', 'the owner denied it'), ...cited };
  }

  // Nobody looked at this call on its own, or at the tool as it now is.
  if (call.changed || (open.answer.batch && decision.class === 'C')) return undefined;
  // The policy may have come to need more votes since.
  if (voting && shortfalls(voting, open.votes).length > 0) return undefined;
  settle(page, desk.agent, open, 'used');
  page.sync();
  return {
    decision: {
      ...decision,
      decision: 'allow',
      cause: 'approved',
      reasons: [voting?.quorums.length ? 'its quorum approved it' : 'the owner approved it'],
    },
    ...cited,
  };
}

function hold(
  page: Page,
  desk: Desk,
  decision: Decision,
  held: HeldCall,
  codes: Pick<ReviewCodes, 'fingerprint' | 'definition' | 'voting' | 'subject' | 'stuck'>,
): Reviewed {
  expire(page, desk.agent);
  if (!makeRoom(page, desk.agent)) {
    return {
      decision: denial(decision.effect, 'limit', `${MAX_REVIEWS} calls are already waiting for the owner`),
    };
  }

  const review = desk.books.random(REVIEW_ID_BYTES);
  page.append(desk.agent, desk.stamp, {
    type: 'review',
    review,
    kind: 'call',
    tool: codeOf(held.tool),
    class: decision.class === 'B' ? 'B' : 'C',
    ...codes,
    blind: desk.blind || undefined,
    untrusted: page.state(desk.conversation).labels.untrusted || undefined,
    until: page.now + REVIEW_LIFETIME,
  });
  page.hold(review, JSON.stringify(held));
  page.sync();
  return { decision, review };
}

/** A denial is remembered only to spare the owner a repeat, so it gives way to a new review. */
function makeRoom(page: Page, agent: Chain<Agent>): boolean {
  const calls = [...page.state(agent).reviews.values()].filter(({ opened }) => opened.kind === 'call');
  if (calls.length < MAX_REVIEWS) return true;
  const denied = calls.find(({ answer }) => answer?.outcome === 'denied');
  if (denied) settle(page, agent, denied, 'expired');
  return denied !== undefined;
}
