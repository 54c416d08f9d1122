// Whether the owner is there to answer.
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { State } from '../policy/decision.ts';
import type { Agent } from './agent.ts';

/** An owner's messages are a sign of them. One in this long is recorded. */
export const SIGN_EVERY = 3_600_000;

/** The chain of the owner's comings and goings. All of a home's agents share it. */
export const presence: Chain<{ isAway: boolean; seen: number }> = {
  name: 'presence',
  fold: {
    version: 1,
    anchored: true,
    start: () => ({ isAway: false, seen: 0 }),
    apply(state, entry) {
      if (entry.type !== 'presence') return;
      if (entry.outcome !== 'seen') state.isAway = entry.outcome === 'away';
      state.seen = entry.time;
    },
  },
};

/** Records a sign of the owner, unless there was one within `ms`. Only their coming back ends an `away`. */
export function noteSign(page: Page, ms = 0): void {
  if (page.now - page.state(presence).seen >= ms)
    page.append(presence, {}, { type: 'presence', outcome: 'seen' });
}

/** Whether the owner is away, or has given no sign for the whole life of one of an agent's reviews. */
export function absenceOf(page: Page, agent: Chain<Agent>): State['absence'] {
  const { isAway, seen } = page.state(presence);
  if (isAway) return 'away';
  const { ignored, reviews } = page.state(agent);
  // A review that the owner's own message led to comes after that sign, or in the same millisecond.
  if (ignored > 0 && ignored >= seen) return 'inferred';
  for (const { opened, answer, until } of reviews.values()) {
    if (!answer && opened.kind !== 'incident' && until <= page.now && opened.time >= seen) return 'inferred';
  }
  return undefined;
}
