// One agent in one turn of one conversation, and the small things that are written there.

import { aged, standingOf } from '../authority/authority.ts';
import type { BadgeState } from '../formats/badge.ts';
import type { Labels, Stamp } from '../formats/entry.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { RunState, State } from '../policy/decision.ts';
import { raises } from '../policy/labels.ts';
import type { Limit, Policy, Rights } from '../policy/policy.ts';
import { type Agent, spentOf } from './agent.ts';
import { codeOf } from './body.ts';
import type { Books } from './books.ts';
import { type Conversation, chainOfConversation, countKey, doubtsOf } from './conversation.ts';
import { healthOf } from './growth.ts';
import { dismissals, isSuspect } from './incidents.ts';
import { absenceOf, presence } from './presence.ts';

/** Where entries go, and whose they are. */
export interface Desk {
  readonly books: Books;
  readonly stamp: Stamp;
  readonly conversation: Chain<Conversation>;
  readonly agent: Chain<Agent>;
  /** Whether the conversation is only a connection, behind which a model also reads what Surety cannot see. */
  readonly blind?: boolean;
}

/** The run that a turn is part of. */
export interface RunScope extends RunState {
  /** The id of its first turn. */
  readonly id: string;
  /** The person that it works for, whose vote on its calls does not count. */
  readonly requester?: string;
  /** The key of the goal that it works for. */
  readonly goal?: string;
  /** Those that the application gave it. */
  readonly given?: Rights;
}

/** A {@link Desk} with the policy that governs it. */
export interface Scope extends Desk {
  readonly policy: Policy;
  readonly run: RunScope;
}

/** As many as fit in an entry. */
const HASHES_PER_ENTRY = 3000;

/** The scope of one turn. */
export function scopeOf(
  { policy, books, agent }: Pick<Scope, 'policy' | 'books' | 'agent'>,
  conversation: string,
  turn: string,
  blind?: boolean,
  run: RunScope = { id: turn, isUnattended: false, rights: [] },
): Scope {
  const stamp = {
    agent: policy.agent,
    conversation,
    turn,
    mode: policy.mode === 'observe' ? 'observe' : 'enforce',
    record: policy.record === 'digests' ? 'digests' : undefined,
  } as const;
  return { policy, books, agent, stamp, blind, run, conversation: chainOfConversation(conversation) };
}

/** The same destination has another hash for each agent and conversation, so entries cannot be matched up. */
export function hashOf({ books, stamp }: Desk, key: string): string {
  return books.hash(`destination\n${stamp.agent}\n${stamp.conversation}\n${key}`);
}

/** Vouches for destinations, or notes the links that a result gave, the contact details that a stranger may see, or history. */
export function vouch(
  page: Page,
  desk: Desk,
  as: 'vouched' | 'links' | 'contacts' | 'seen',
  keys: readonly string[],
  until?: number,
): void {
  const state = page.state(desk.conversation);
  const isKnown = (hash: string): boolean =>
    as === 'vouched' ? state.vouched.get(hash) === Number.POSITIVE_INFINITY : state[as].has(hash);
  // Sorted, so that their order does not give away that of the words.
  const hashes = [...new Set(keys.map((key) => hashOf(desk, key)))].filter((hash) => !isKnown(hash)).sort();

  for (let start = 0; start < hashes.length; start += HASHES_PER_ENTRY) {
    const part = hashes.slice(start, start + HASHES_PER_ENTRY);
    page.append(desk.conversation, desk.stamp, { type: 'vouch', [as]: part, until });
  }
}

/** Raises the conversation's labels to cover something that reached the model from elsewhere. */
export function inherit(page: Page, { conversation, stamp }: Desk, source: string, labels: Labels): void {
  if (raises(page.state(conversation).labels, labels))
    page.append(conversation, stamp, { type: 'input', source, labels });
}

/** Evens out the labels between a proxy's conversation and those of the agent's other live proxies. */
export function share(page: Page, desk: Desk): void {
  const peer = page.state(desk.agent).peers.get(desk.stamp.conversation ?? '');
  if (!peer) return;
  inherit(page, desk, 'another proxy', peer.labels);
  const { labels } = page.state(desk.conversation);
  if (raises(peer.labels, labels)) page.append(desk.agent, desk.stamp, { type: 'share', labels });
}

/** What a limit that has no window is counted under in its conversation. */
export function counterOf({ run }: Scope, { key, per }: Limit): string {
  return per === 'run' ? `${key}/${run.id}` : key;
}

/** What an agent's own chain and the owner's presence say, now. */
function standingIn(
  page: Page,
  { agent, policy }: Scope,
  badge: BadgeState = 'unsigned',
): Pick<State, 'standing' | 'isFrozen' | 'isTripped' | 'absence'> {
  const { authority, isFrozen } = page.state(agent).career;
  return {
    standing: standingOf(aged(authority, page.now), { badge, cap: policy.terms.cap }),
    isFrozen,
    isTripped: authority.isTripped && policy.terms.breaker === 'freeze',
    absence: absenceOf(page, agent),
  };
}

/** What comes of an agent's running for long. */
function growthIn(
  page: Page,
  { agent, conversation, policy, run }: Scope,
): Pick<State, 'lifeOf' | 'doubts' | 'dormant'> {
  const { lives, goals } = page.state(agent).growth;
  const isDormant =
    run.isUnattended && run.goal !== undefined && healthOf(goals.get(run.goal), page.now).dormant;
  return {
    lifeOf: policy.growth && ((tool) => lives.get(codeOf(tool))),
    doubts: policy.growth?.uncertainty ? doubtsOf(page.state(conversation)) : undefined,
    dormant: isDormant ? run.goal : undefined,
  };
}

/** The state that `decide` reads. A call that `isAlone` is the same in every standing, and only its conversation is read. */
export function stateOf(page: Page, scope: Scope, isAlone = false): State {
  const { labels, untrustedBy, vouched, links, counts, turns } = page.state(scope.conversation);
  const { agent, turn = '' } = scope.stamp;
  const { badge, counts: ofTurn } = turns.get(turn) ?? {};
  const state: State = {
    labels,
    untrustedBy,
    badge,
    run: scope.run,
    standing: 'at-risk',
    isSuspect: !isAlone && isSuspect(page, labels),
    isVouched: (key, now) => vouched.size > 0 && (vouched.get(hashOf(scope, key)) ?? 0) > now,
    isLink: (key) => links.has(hashOf(scope, key)),
    spent(limit, now) {
      if (typeof limit.per === 'number') return spentOf(page.state(scope.agent), limit.key, now);
      return (limit.per === 'turn' ? ofTurn : counts)?.get(countKey(agent, counterOf(scope, limit))) ?? 0;
    },
  };
  if (isAlone) return state;
  const grows = scope.policy.growth || scope.run.goal !== undefined;
  return Object.assign(state, standingIn(page, scope, badge), grows && growthIn(page, scope));
}

/** The chains that a step must name for {@link stateOf}, beside the conversation's. */
export function chainsOf({ agent }: Pick<Scope, 'agent'>): Chain[] {
  return [agent, dismissals, presence];
}
