// What a conversation's entries add up to.
import type { BadgeState } from '../formats/badge.ts';
import { conversationChain, type Entry, type Labels } from '../formats/entry.ts';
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
      state.turns.set(turn, { counts: new Map(), badge: entry.badge, run: entry.run ?? turn, n: entry.n });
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
      for (const limit of entry.counted ?? []) count(state, entry, limit, 1);
      break;
    case 'spend':
      count(state, entry, entry.limit, entry.amount ?? 1);
      break;
    case 'result':
      if (entry.id && !state.calls.get(entry.id)?.review) state.calls.delete(entry.id);
      label(state, entry.labels, entry.tool);
      break;
    case 'input':
      label(state, entry.labels, entry.source);
      break;
    case 'seal':
      state.turns.delete(turn);
  }
}

const fold: Fold<Conversation> = {
  version: 3,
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
  }),
  apply,
};

/** The chain of a conversation. */
export function chainOfConversation(id: string): Chain<Conversation> {
  return { name: conversationChain(id), fold };
}
