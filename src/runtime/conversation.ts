// What a conversation's entries add up to.

import type { BadgeState } from '../formats/badge.ts';
import { conversationChain, type Entry, type Labels } from '../formats/entry.ts';
import type { Doubt } from '../formats/growth.ts';
import type { Chain, Fold } from '../ledger/chains.ts';
import { CLEAN, joined } from '../policy/labels.ts';

/** How often each limit has been counted against, by {@link countKey}. */
type Counts = Map<string, number>;

/** A turn that has no seal yet. */
export interface OpenTurn {
  readonly counts: Counts;
  readonly badge?: BadgeState;
  /** The id of its run, and the number of its first entry. */
  readonly run: string;
  readonly n: number;
  /** Whether it began with the owner's own words. */
  readonly isOwners: boolean;
}

/** A conversation's state. */
export interface Conversation {
  labels: Labels;
  /** What first made it untrusted. */
  untrustedBy?: string;
  /** Keyed hashes of destinations, each with the time until which it is vouched for. */
  readonly vouched: Map<string, number>;
  /** Keyed hashes of the URLs that results gave. */
  readonly links: Set<string>;
  /** Keyed hashes of the contact details that a stranger may be shown. */
  readonly contacts: Set<string>;
  /** Keyed hashes of the messages and results that a framework may send again as history, and the ids of imported turns. */
  readonly seen: Set<string>;
  /** By the keyed hash of their host's id: the calls that have had no result, and those that were ever held. */
  readonly calls: Map<string, { readonly n: number; readonly review?: string; readonly isHeld: boolean }>;
  hasBegun: boolean;
  /** How many entries it has. */
  length: number;
  readonly pseudonyms: {
    /** Tokens, by the keyed hash of their value. */
    readonly names: Map<string, string>;
    /** By token, the id under which its value is kept. */
    readonly kept: Map<string, string>;
    /** How many there are of each type. */
    readonly issued: Map<string, number>;
  };
  readonly counts: Counts;
  readonly turns: Map<string, OpenTurn>;
  /** How many calls in a row have failed. */
  failures: number;
  /** Each with the reviews that showed it to a person. Approving one of those clears it. */
  readonly doubts: Map<Doubt, { readonly source: string; readonly reviews: Set<string> }>;
  /** Keyed hashes of the sentences in its documents that give a figure, and of those figures. */
  readonly figures: Map<string, string>;
}

const FAILURES = 3;
const DOUBTS: Readonly<Record<Doubt, (source: string) => string>> = {
  failing: (tool) => `${FAILURES} calls in a row failed, the last to \`${tool}\``,
  judges: (dimension) => `judges disagree on its ${dimension}`,
  sources: (source) => `\`${source}\` gives another figure than an earlier source`,
  likeness: (source) => `\`${source}\` is like the text of a past incident`,
  application: (reason) => reason,
};

/** Why a conversation is uncertain, in words. */
export function doubtsOf({ doubts }: Conversation): string[] {
  return [...doubts].map(([cause, { source }]) => DOUBTS[cause](source));
}

function doubt({ doubts }: Conversation, cause: Doubt, source: string): void {
  if (!doubts.has(cause)) doubts.set(cause, { source, reviews: new Set() });
}

function review({ doubts }: Conversation, id: string, isApproved: boolean): void {
  for (const [cause, { reviews }] of doubts) {
    if (!isApproved) reviews.add(id);
    else if (reviews.has(id)) doubts.delete(cause);
  }
}

/** Agents that share a conversation do not share limits. */
export function countKey(agent: string | undefined, limit: string): string {
  return `${agent}\n${limit}`;
}

function label(state: Conversation, labels: Labels, source: string): void {
  if (labels.untrusted) state.untrustedBy ??= source;
  state.labels = joined(state.labels, labels);
}

function count(state: Conversation, { agent, turn = '' }: Entry, limit: string, amount: number): void {
  const key = countKey(agent, limit);
  for (const counts of [state.counts, state.turns.get(turn)?.counts])
    counts?.set(key, (counts.get(key) ?? 0) + amount);
}

function apply(state: Conversation, entry: Entry): void {
  const { turn = '' } = entry;
  state.length = entry.n + 1;
  switch (entry.type) {
    case 'turn':
      state.turns.set(turn, {
        counts: new Map(),
        badge: entry.badge,
        run: entry.run ?? turn,
        n: entry.n,
        isOwners:
          entry.body !== undefined &&
          !(entry.stranger || entry.unattended || entry.parent || entry.blind || entry.imported),
      });
      state.hasBegun = true;
      if (entry.imported) state.seen.add(turn);
      label(state, entry.labels, 'the prompt');
      break;
    case 'vouch':
      for (const hash of entry.vouched ?? []) {
        state.vouched.set(
          hash,
          Math.max(state.vouched.get(hash) ?? 0, entry.until ?? Number.POSITIVE_INFINITY),
        );
      }
      for (const hash of entry.links ?? []) state.links.add(hash);
      for (const hash of entry.contacts ?? []) state.contacts.add(hash);
      for (const hash of entry.seen ?? []) state.seen.add(hash);
      break;
    case 'pseudonym':
      for (const [hash, token] of Object.entries(entry.names)) {
        state.pseudonyms.names.set(hash, token);
        state.pseudonyms.kept.set(token, entry.kept);
      }
      for (const [type, count] of Object.entries(entry.issued)) state.pseudonyms.issued.set(type, count);
      break;
    case 'call':
      if (entry.id && (entry.decision !== 'deny' || entry.mode === 'observe')) {
        state.calls.set(entry.id, {
          n: entry.n,
          review: entry.review,
          isHeld: entry.decision === 'ask' && entry.mode !== 'observe',
        });
      }
      if (entry.review && entry.decision !== 'deny') review(state, entry.review, entry.cause === 'approved');
      for (const limit of entry.counted ?? []) count(state, entry, limit, 1);
      break;
    case 'spend':
      count(state, entry, entry.limit, entry.amount ?? 1);
      break;
    case 'result':
      if (entry.id && !state.calls.get(entry.id)?.review) state.calls.delete(entry.id);
      label(state, entry.labels, entry.tool);
      state.failures = entry.outcome === 'ok' ? 0 : state.failures + 1;
      if (state.failures >= FAILURES) doubt(state, 'failing', entry.tool);
      break;
    case 'doubt':
      doubt(state, entry.cause, entry.source);
      break;
    case 'figures':
      for (const [claim, figure] of Object.entries(entry.figures)) state.figures.set(claim, figure);
      break;
    case 'input':
      label(state, entry.labels, entry.source);
      break;
    case 'seal':
      state.turns.delete(turn);
  }
}

const fold: Fold<Conversation> = {
  version: 4,
  start: () => ({
    labels: CLEAN,
    vouched: new Map(),
    links: new Set(),
    contacts: new Set(),
    seen: new Set(),
    calls: new Map(),
    hasBegun: false,
    length: 0,
    pseudonyms: { names: new Map(), kept: new Map(), issued: new Map() },
    counts: new Map(),
    turns: new Map(),
    failures: 0,
    doubts: new Map(),
    figures: new Map(),
  }),
  apply,
};

/** The chain of a conversation. */
export function chainOfConversation(id: string): Chain<Conversation> {
  return { name: conversationChain(id), fold };
}
