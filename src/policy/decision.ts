// What a decision is made from, and what it is.

import type { BadgeState } from '../formats/badge.ts';
import type { Quorum } from '../formats/codes.ts';
import type { DataLabel, Effect, GateClass, Labels } from '../formats/entry.ts';
import type { StageCodes } from '../formats/growth.ts';
import type { JsonObject } from '../formats/json.ts';
import type { Standing } from '../formats/standing.ts';
import type { Part } from './parts.ts';
import type { Own, Touched } from './paths.ts';
import type { Limit, Rights } from './policy.ts';
import type { Row } from './table.ts';

/** What a run is, and what it may do at most. */
export interface RunState {
  readonly isUnattended: boolean;
  readonly rights: readonly Rights[];
  /** The agent that instructs it. */
  readonly parent?: string;
}

/** What the ledger knows when a call is decided. */
export interface State {
  readonly labels: Labels;
  /** What first made the conversation untrusted. */
  readonly untrustedBy?: string;
  readonly standing: Standing;
  /** The agent's badge as the turn began. */
  readonly badge?: BadgeState;
  /** Whether the conversation holds an injection that nobody has dismissed. */
  readonly isSuspect: boolean;
  /** Whether a person has frozen the agent, and whether its breaker has tripped. */
  readonly isFrozen?: boolean;
  readonly isTripped?: boolean;
  /** Whether the owner has said that they are away, or has only left a review unanswered. */
  readonly absence?: 'away' | 'inferred';
  readonly run?: RunState;
  /** Why the conversation is uncertain. */
  readonly doubts?: readonly string[];
  /** The goal that an unattended run works for, if that is dormant. */
  readonly dormant?: string;
  /** Where a tool is in its life, and why. */
  lifeOf?(tool: string): Pick<StageCodes, 'stage' | 'cause'> | undefined;
  /** Whether the owner's message, the application or an approval has vouched for a destination's key. */
  isVouched(key: string, now: number): boolean;
  /** Whether a result gave this very URL. */
  isLink(key: string): boolean;
  /** How much of a limit has been used. */
  spent(limit: Limit, now: number): number;
}

/** One use of a tool, with what the file system says of its arguments. */
export interface Call {
  readonly tool: string;
  readonly args: JsonObject;
  readonly touched: readonly Touched[];
  /** What its script or its query does, if it has one. Their paths are among `touched`. */
  readonly parts?: readonly Part[];
  readonly own: Own;
  readonly runsSurety: boolean;
  /** Whether the tool's definition differs from the one that was pinned. */
  readonly changed?: boolean;
  /** Whether a guard that enforces found a secret in its arguments. */
  readonly hasSecret?: boolean;
  /** The most sensitive knowledge folder that its paths reach, and a path that reaches a quarantined document. */
  readonly sensitivity?: DataLabel;
  readonly quarantined?: string;
}

/** The step that decided. */
export type Cause =
  | Row
  | 'own-files'
  | 'unsigned'
  | 'ceiling'
  | 'quarantined'
  | 'deny-rule'
  | 'limit'
  | 'frozen'
  | 'breaker'
  | 'rights'
  | 'budget'
  | 'hierarchy'
  | 'absent'
  | 'quorum'
  | 'scope'
  | 'confidential'
  | 'ask-rule'
  | 'changed-tool'
  | 'quarantined-tool'
  | 'retired-tool'
  | 'uncertain'
  | 'dormant-goal'
  | 'secret'
  | 'suspect'
  | 'bad-call'
  | 'policy-error'
  // The runtime's, around the decision.
  | 'injection'
  | 'changed-context'
  | 'approved'
  | 'owner-denied'
  | 'review-closed'
  | 'stuck'
  | 'drill'
  | 'ledger-error';

/** What is to happen to a call, and why. */
export interface Decision {
  readonly decision: 'allow' | 'ask' | 'deny';
  readonly effect: Effect;
  /** Absent when the call is denied. */
  readonly class?: GateClass;
  readonly cause: Cause;
  readonly reasons: readonly string[];
  readonly rule?: string;
  /** The limits that the call counts against if it runs. */
  readonly limits: readonly Limit[];
  /** What it costs against those of money, in millionths. */
  readonly cost?: number;
  /** The votes that it needs. */
  readonly quorums?: readonly Quorum[];
  /** The keys of its destinations that nobody vouched for. */
  readonly unvouched: readonly string[];
}

/** A call that must not run. */
export function denial(effect: Effect, cause: Cause, reason: string, rule?: string): Decision {
  return { decision: 'deny', effect, cause, reasons: [reason], rule, limits: [], unvouched: [] };
}

/** The class of a decision, with a denial above them all. */
export function strictnessOf(decision: Decision): number {
  return 'ABCD'.indexOf(decision.class ?? 'D');
}
