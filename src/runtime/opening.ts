// The first entries of a turn: its prompt, what that was screened as, and what it vouches for.

import type { BadgeState } from '../formats/badge.ts';
import type { Integrity } from '../formats/codes.ts';
import type { Labels } from '../formats/entry.ts';
import { canonicalJson, isObject } from '../formats/json.ts';
import { KINDS } from '../guards/finding.ts';
import { FAILED } from '../guards/scan.ts';
import type { Page } from '../ledger/batch.ts';
import { joined } from '../policy/labels.ts';
import { keysInMessage, keysOf, MAX_VOUCHED_WORDS } from '../policy/vouched.ts';
import { contactsIn } from './audience.ts';
import { noteReading } from './doubts.ts';
import type { Gate } from './gate.ts';
import { noteSign, presence, SIGN_EVERY } from './presence.ts';
import { Refusal } from './refusal.ts';
import { inherit, type Scope, vouch } from './scope.ts';
import { recordIn, type Screened, type Screening } from './screening.ts';
import type { Turn } from './turn.ts';
import { noteGoal } from './upkeep.ts';

/** What starts a turn. */
export interface Prompt {
  /** The user's own words. An owner's vouch for the destinations that they name. */
  readonly message?: string;
  /** Who wrote the message. The default is the policy's `user`. */
  readonly user?: 'owner' | 'stranger';
  /** Destinations that the application's code vouches for, for the rest of the conversation. */
  readonly vouch?: readonly string[];
  /** The system prompt, so that what an answer takes from it counts as supported. It is not recorded. */
  readonly instructions?: string;
}

/** A prompt that is ready to be recorded. */
export interface Opening extends Prompt {
  readonly body: string | undefined;
  readonly screening: Screening | undefined;
  readonly integrity: Integrity;
  /** For a sub-agent: its parent's labels and turn. */
  readonly parent: { readonly labels: Labels; readonly turn: string | undefined } | undefined;
  /** The turn whose rights it is under, where that is over. */
  readonly under?: string;
}

/** The source that history is recorded under. */
export const HISTORY = 'earlier messages';

/** Puts on record what an agent runs under, and that its owner has spoken, unless this process has done so lately. */
export async function recordTerms(
  { books, agent, policy, noted }: Gate,
  { stamp }: Scope,
  badge: BadgeState,
  hasOwnerSpoken: boolean,
): Promise<void> {
  const isSign = hasOwnerSpoken && books.now() - noted.sign >= SIGN_EVERY;
  if (noted.badge === badge && !isSign) return;
  const terms = { badge, ...policy.terms };
  const seen = await books.step([agent, presence], (page) => {
    if (canonicalJson(page.state(agent).career.terms ?? null) !== canonicalJson(terms))
      page.append(agent, { agent: stamp.agent, mode: stamp.mode }, { type: 'terms', ...terms });
    if (isSign) noteSign(page, SIGN_EVERY);
    return page.state(presence).seen;
  });
  Object.assign(noted, { badge, sign: seen });
}

function unusualModes({ guards, grounding }: Scope['policy']): Record<string, string> | undefined {
  const modes: string[][] = KINDS.flatMap((kind) =>
    guards.modes[kind] === 'enforce' ? [] : [[kind, guards.modes[kind]]],
  );
  if (grounding !== 'annotate') modes.push(['grounding', grounding]);
  return modes.length > 0 ? Object.fromEntries(modes) : undefined;
}

/** Records the start of a turn. */
export function recordOpening(page: Page, scope: Scope, opening: Opening): Screened {
  const { message = '', user, vouch: vouched = [], body, screening, integrity, parent } = opening;
  const { run } = scope;
  const own = { untrusted: scope.blind === true || user !== 'owner', data: scope.policy.prompt };
  const labels = parent ? joined(own, parent.labels) : own;
  page.append(
    scope.conversation,
    scope.stamp,
    {
      type: 'turn',
      labels,
      parent: parent?.turn ?? opening.under,
      run: run.id === scope.stamp.turn ? undefined : run.id,
      unattended: run.isUnattended || undefined,
      rights: run.given?.written,
      requester: run.requester,
      goal: run.goal,
      stranger: user !== 'owner' || undefined,
      blind: scope.blind || undefined,
      modes: unusualModes(scope.policy),
      scoped: scope.policy.scope && true,
      ...integrity,
    },
    body,
  );

  const recorded = recordIn(page, scope, screening);
  inherit(page, scope, 'the prompt', recorded.labels);
  if (body)
    noteReading(page, scope, { source: 'the prompt', stored: body, isUntrusted: labels.untrusted }, recorded);
  if (run.goal !== undefined && page.state(scope.conversation).turns.get(scope.stamp.turn ?? '')?.isOwners)
    noteGoal(page, scope, run.goal, 'interest');

  // A sub-agent's message was written by a model, and one that is flagged may have been pasted from an attacker.
  const words = parent ? '' : message;
  const named = user === 'owner' && !recorded.review ? keysInMessage(words) : [];
  vouch(page, scope, 'vouched', vouched.flatMap(keysOf).concat(named));
  if (user !== 'owner')
    vouch(page, scope, 'contacts', contactsIn(words, vouched).slice(0, MAX_VOUCHED_WORDS));
  return recorded;
}

/** The refusal of a prompt that was stopped. */
export function refusalOf(screening: Screening | undefined, screened: Screened): Refusal | undefined {
  if (screened.action !== 'refused' && screened.action !== 'withheld') return undefined;
  const reason = screening?.found[`injection/${FAILED}`]
    ? 'it could not be checked'
    : 'it reads as a prompt injection';
  const decision = screening?.parked === undefined ? 'deny' : 'ask';
  return new Refusal(undefined, { decision, cause: 'injection', reasons: [reason] }, screened);
}

/** Records and screens earlier messages that Surety did not see. Only a tool's are held to be free of orders. */
export async function recordHistory(turn: Turn, messages: readonly unknown[]): Promise<void> {
  await turn.input(HISTORY, turn.gate.policy.unseen, messages, null);
  for (const message of messages) {
    const role = isObject(message) ? message.role : undefined;
    const isSetting = role === 'system' || role === 'developer';
    await turn.screen(
      HISTORY,
      message,
      role === 'tool' || role === 'function' ? 'tool_result' : isSetting ? 'description' : 'user',
    );
  }
}
