// What an agent's entries add up to: the state that all of its conversations share.
import type { ReviewCodes } from '../formats/codes.ts';
import type { Entry, Labels, Stamp } from '../formats/entry.ts';
import { firstWhere } from '../formats/sorted.ts';
import type { Chain, Fold } from '../ledger/chains.ts';
import { joined } from '../policy/labels.ts';

/** A review that is unanswered, approved and not yet used, or recently denied. */
export interface OpenReview {
  readonly opened: ReviewCodes & Stamp & { time: number };
  answer?: { readonly outcome: 'approved' | 'denied'; readonly hash: string; readonly batch: boolean };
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

/** An agent's state. */
export interface Agent {
  readonly reviews: Map<string, OpenReview>;
  /** For each limit with a window, the times at which its uses stop counting, in order. */
  readonly spends: Map<string, number[]>;
  readonly tools: Map<string, Pins>;
  /** By conversation. */
  readonly peers: Map<string, Peer>;
}

/** What the names of agents' chains start with. */
export const AGENT_CHAINS = 'agent/';

/** How many of these ordered times are after `now`. */
export function countAfter(times: readonly number[], now: number): number {
  return times.length - firstWhere(times, (time) => time > now);
}

function spend({ spends }: Agent, limit: string, until: number, now: number): void {
  const times = spends.get(limit) ?? [];
  const live = countAfter(times, now);
  if (live * 2 < times.length) times.splice(0, times.length - live);
  // A clock that steps back must not unsort the list. The use then counts a little longer.
  times.push(Math.max(until, times.at(-1) ?? 0));
  spends.set(limit, times);
}

function applyReview(state: Agent, entry: Entry & { review: string }, hash: string): void {
  if (entry.type === 'review') {
    state.reviews.set(entry.review, { opened: entry, until: entry.until });
    return;
  }

  const review = state.reviews.get(entry.review);
  if (!review) return;
  const { tool, definition } = review.opened;
  if (entry.type === 'answer') {
    review.answer = { outcome: entry.outcome, hash, batch: entry.batch === true };
    review.until = entry.until;
    if (definition && entry.outcome === 'approved') state.tools.get(tool)?.accepted.add(definition);
  } else {
    state.reviews.delete(entry.review);
  }
}

function apply(state: Agent, entry: Entry, hash: string): void {
  switch (entry.type) {
    case 'review':
    case 'answer':
    case 'settle':
      applyReview(state, entry, hash);
      break;
    case 'spend':
      spend(state, entry.limit, entry.until, entry.time);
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
  }
}

const fold: Fold<Agent> = {
  version: 1,
  anchored: true,
  start: () => ({
    reviews: new Map(),
    spends: new Map(),
    tools: new Map(),
    peers: new Map(),
  }),
  apply,
};

/** The chain of an agent. */
export function chainOfAgent(name: string): Chain<Agent> {
  return { name: AGENT_CHAINS + name, fold };
}
