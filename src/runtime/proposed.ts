// A proposal, as its review shows it; and when an agent's proposals pause.
import type { BadgeState } from '../formats/badge.ts';
import type { Labels } from '../formats/entry.ts';
import type { ProposalKind } from '../formats/growth.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Agent } from './agent.ts';
import { absenceOf, presence } from './presence.ts';

/** One test, in the cage. */
export interface TestRun {
  readonly test: string;
  readonly outcome: 'pass' | 'fail' | 'not checked';
  readonly output: string;
}

/** What a person decides on. */
export interface ShownProposal {
  readonly kind: ProposalKind;
  readonly name: string;
  /** The agent's own words. */
  readonly reason: string;
  /** Every change, as a unified diff. */
  readonly diff: string;
  /** The agents, packs and skill that it changes. Those that are signed are signed again. */
  readonly affects: readonly { readonly name: string; readonly path?: string; readonly badge: BadgeState }[];
  /** Absent where it changes no rule. */
  readonly backtest?: {
    readonly calls: number;
    readonly same: number;
    readonly differences: readonly {
      readonly change: string;
      readonly subject: string;
      readonly cause: string;
      readonly count: number;
    }[];
  };
  /** Those of the conversation that it came from. */
  readonly labels: Labels;
  readonly untrustedBy?: string;
  readonly tests: readonly TestRun[];
  readonly notes: readonly string[];
}

/** Why an agent's proposals are paused, if they are. A person who `answers` one is there, unless they have said otherwise. */
export function pauseOf(page: Page, agent: Chain<Agent>, answers = false): string | undefined {
  const { isFrozen, authority, terms } = page.state(agent).career;
  if (answers ? page.state(presence).isAway : absenceOf(page, agent)) return 'the owner is absent';
  if (authority.place.standing === 'at-risk' || (authority.isTripped && terms?.breaker !== 'notify'))
    return "the agent's breaker has tripped";
  return isFrozen ? 'a person has frozen the agent' : undefined;
}
