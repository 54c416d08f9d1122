// What an agent's entries add up to: the state that all of its conversations share.

import { applyToCareer, type Career, newCareer } from '../authority/career.ts';
import type { CastVote } from '../authority/quorum.ts';
import type { ReviewCodes } from '../formats/codes.ts';
import type { Entry, Labels, Stamp } from '../formats/entry.ts';
import { firstWhere } from '../formats/sorted.ts';
import type { Chain, Fold } from '../ledger/chains.ts';
import { joined } from '../policy/labels.ts';
import { applyToGrowth, type Growth, newGrowth, noteRefusal } from './growth.ts';

/** A review that is unanswered, approved and not yet used, or recently denied. */
export interface OpenReview {
  readonly opened: ReviewCodes & Stamp & { time: number; n: number };
  answer?: { readonly outcome: 'approved' | 'denied'; readonly hash: string; readonly batch: boolean };
  readonly votes: CastVote[];
  /** When it lapses. An answer moves this. */
  until: number;
}

/** The definitions that a tool has been seen with. */
export interface Pins {
  readonly accepted: Set<string>;
  latest: string;
}

/** A proxy that has joined and not left. */
export interface Peer {
  readonly host: string;
  readonly pid: number;
  labels: Labels;
}

/** When a use stops counting, and how much had been used before it and with it. */
type Use = readonly [until: number, before: number, after: number];

/** An agent's state. */
export interface Agent {
  readonly reviews: Map<string, OpenReview>;
  /** For each limit with a window, its uses in order. */
  readonly spends: Map<string, Use[]>;
  readonly career: Career;
  readonly growth: Growth;
  /** When the latest review was opened that then went unanswered for its whole life, and the latest notice of absence. */
  ignored: number;
  noticed: number;
  readonly tools: Map<string, Pins>;
  /** By conversation. */
  readonly peers: Map<string, Peer>;
}

/** What the names of agents' chains start with. */
export const AGENT_CHAINS = 'agent/';
/** What the incidents are counted as that tell the owner of the breaker, and of their own absence. */
export const [BREAKER, ABSENCE] = ['authority/breaker', 'authority/absence'];

/** How much of a limit with a window is in use. */
export function spentOf({ spends }: Agent, limit: string, now: number): number {
  const uses = spends.get(limit) ?? [];
  const first = uses[firstWhere(uses, ([until]) => until > now)];
  return first ? (uses.at(-1) ?? first)[2] - first[1] : 0;
}

function spend({ spends }: Agent, { limit, until = 0, amount = 1, time }: Entry & { type: 'spend' }): void {
  const uses = spends.get(limit) ?? [];
  const lapsed = firstWhere(uses, ([end]) => end > time);
  if (lapsed * 2 > uses.length) uses.splice(0, lapsed);
  const [latest = 0, , total = 0] = uses.at(-1) ?? [];
  // A clock that steps back must not unsort the list. The use then counts a little longer.
  uses.push([Math.max(until, latest), total, total + amount]);
  spends.set(limit, uses);
}

function applyReview(state: Agent, entry: Entry & { review: string }, hash: string): void {
  if (entry.type === 'review') {
    // One that another connection takes over keeps its votes.
    const votes = state.reviews.get(entry.review)?.votes ?? [];
    state.reviews.set(entry.review, { opened: entry, until: entry.until, votes });
    if (entry.found?.[ABSENCE]) state.noticed = entry.time;
    return;
  }

  const review = state.reviews.get(entry.review);
  if (!review) return;
  const { tool, definition, kind } = review.opened;
  if (kind === 'proposal' && !review.answer && (entry.type === 'answer' || entry.type === 'settle'))
    noteRefusal(state.growth, entry);
  if (entry.type === 'answer') {
    review.answer = { outcome: entry.outcome, hash, batch: entry.batch === true };
    review.until = entry.until;
    if (definition && entry.outcome === 'approved') state.tools.get(tool)?.accepted.add(definition);
  } else if (entry.type === 'vote') {
    review.votes.push({ approver: entry.approver, key: entry.key, outcome: entry.outcome });
  } else {
    if (!review.answer && review.opened.kind !== 'incident' && entry.time >= review.until)
      state.ignored = Math.max(state.ignored, review.opened.time);
    state.reviews.delete(entry.review);
  }
}

function apply(state: Agent, entry: Entry, hash: string): void {
  switch (entry.type) {
    case 'review':
    case 'answer':
    case 'vote':
    case 'settle':
      applyReview(state, entry, hash);
      break;
    case 'spend':
      spend(state, entry);
      break;
    case 'evidence':
    case 'terms':
    case 'control':
      applyToCareer(state.career, entry);
      break;
    case 'tool': {
      const accepted = state.tools.get(entry.tool)?.accepted ?? new Set([entry.definition]);
      state.tools.set(entry.tool, { accepted, latest: entry.definition });
      break;
    }
    case 'join':
    case 'share':
      for (const peer of state.peers.values()) peer.labels = joined(peer.labels, entry.labels);
      if (entry.type === 'join') {
        state.peers.set(entry.conversation ?? '', { host: entry.host, pid: entry.pid, labels: entry.labels });
      }
      break;
    case 'leave':
      state.peers.delete(entry.conversation ?? '');
      break;
    default:
      applyToGrowth(state.growth, entry);
  }
}

const fold: Fold<Agent> = {
  version: 3,
  anchored: true,
  start: () => ({
    reviews: new Map(),
    spends: new Map(),
    career: newCareer(),
    growth: newGrowth(),
    ignored: 0,
    noticed: 0,
    tools: new Map(),
    peers: new Map(),
  }),
  apply,
};

/** The chain of an agent. */
export function chainOfAgent(name: string): Chain<Agent> {
  return { name: AGENT_CHAINS + name, fold };
}
