// An agent's authority, for a person: the number, its history, what put it there, and what would raise it.

import { type Authority, ceilingsOf, DAILY_RISE, STALE_AFTER, standingOf } from '../authority/authority.ts';
import { ageCareer, DEFAULT_TERMS, type Move } from '../authority/career.ts';
import { BANDS, stepped } from '../authority/standings.ts';
import type { BadgeState } from '../formats/badge.ts';
import type { Terms } from '../formats/codes.ts';
import type { StageCodes } from '../formats/growth.ts';
import type { Standing } from '../formats/standing.ts';
import type { Page } from '../ledger/batch.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Vault } from '../ledger/vault.ts';
import type { State } from '../policy/decision.ts';
import { DAY } from '../scoring/trace.ts';
import { type Agent, chainOfAgent } from './agent.ts';
import type { GrowthEvent } from './growth.ts';
import { absenceOf, presence } from './presence.ts';

/** Where an agent stands, and why. */
export interface AgentReport {
  readonly agent: string;
  readonly authority: number;
  readonly standing: Standing;
  /** The standing that it has earned, which a cap may keep it under. */
  readonly earned: Standing;
  /** As its latest turn began. */
  readonly badge: BadgeState;
  readonly frozen: boolean;
  readonly tripped: boolean;
  readonly absence?: State['absence'];
  /** Whether it has never had a turn. */
  readonly isNew: boolean;
  /** For each day that had an entry, as `YYYY-MM-DD`, the authority after the last. */
  readonly history: readonly { readonly day: string; readonly authority: number }[];
  /** The latest changes, the oldest first. `n` is an entry's number on the agent's chain. */
  readonly changes: readonly (Omit<Move, 'time'> & { readonly time: string })[];
  /** Its latest proposals, and its tools' changes of stage, the oldest first. */
  readonly growth: readonly GrowthEvent[];
  /** Under `growth`, where each tool is in its life. */
  readonly tools: readonly (Pick<StageCodes, 'tool' | 'stage' | 'cause'> & { readonly failures: number })[];
  /** What would raise it. */
  readonly next: readonly string[];
}

const PLACES = 4;

function shown(value: number): number {
  return Number(value.toFixed(PLACES));
}

/** A day since 1970, as `YYYY-MM-DD`. */
export function dateOf(day: number): string {
  return new Date(day * DAY).toISOString().slice(0, 10);
}

function waysUp(agent: string, state: Authority, terms: Terms, absence: State['absence']): string[] {
  const { value, place, heard = state.time } = state;
  const above = stepped(place.standing, 1);
  const goal = BANDS[above ?? 'trusted'];
  const ceilings = ceilingsOf(state);
  const turns = goal.turns - place.dwelt;
  const ways: [unknown, string][] = [
    [absence, "the owner's return, with `surety back`: nothing rises until then"],
    [state.isTripped, `a person's reset of its breaker, with \`surety reset ${agent}\``],
    [
      terms.badge !== 'signed',
      `a signature on its policy, with \`surety sign\`: while it is ${terms.badge}, it stays at \`${terms.cap}\` or lower`,
    ],
    [
      state.time - heard >= STALE_AFTER,
      'fresh evidence: with none for 30 days, it stays at `proven` or lower',
    ],
    [
      above && ceilings.harm < goal.enter,
      `time without harm: what was reported holds its rise to ${Math.max(value, ceilings.harm).toFixed(2)}, and fades by half in 14 days`,
    ],
    [
      above && value < goal.enter,
      `two or more turns a day that act and pass, or that somebody confirms: \`${above}\` starts at ${goal.enter.toFixed(2)}, ${Math.ceil(shown((goal.enter - value) / DAILY_RISE))} or more days away`,
    ],
    [above && turns > 0, `${turns} more such turns at ${goal.enter.toFixed(2)} or above, for \`${above}\``],
  ];
  return ways.flatMap(([applies, way]) => (applies ? way : []));
}

function toolsOf({ growth, reviews }: Agent, now: number): AgentReport['tools'] {
  const tools = new Map(growth.lives);
  for (const { review = '', outcome, tools: names = [] } of growth.events) {
    const { answer, until = 0 } = reviews.get(review) ?? {};
    if (answer || until <= now) continue;
    for (const name of names)
      tools.set(name, { stage: outcome === 'tested' ? outcome : 'proposed', cause: 'proposal', failures: 0 });
  }
  return [...tools].map(([tool, life]) => ({ tool, ...life }));
}

/** The report on an agent, in a step that names its chain and {@link presence}. */
export function reportIn(page: Page, agent: string): AgentReport {
  const chain = chainOfAgent(agent);
  const career = structuredClone(page.state(chain).career);
  ageCareer(career, career.moves.at(-1)?.n ?? 0, page.now);
  const { authority, terms = DEFAULT_TERMS, isFrozen, days, moves } = career;
  const absence = absenceOf(page, chain);
  const isTripped = authority.isTripped && terms.breaker === 'freeze';
  return {
    agent,
    authority: shown(authority.value),
    standing: standingOf(authority, terms),
    earned: authority.place.standing,
    badge: terms.badge,
    frozen: isFrozen,
    tripped: isTripped,
    absence,
    isNew: career.terms === undefined,
    history: [...days].map(([day, value]) => ({
      day: dateOf(day),
      authority: shown(value),
    })),
    changes: moves.map((move) => ({
      ...move,
      time: new Date(move.time).toISOString(),
      from: shown(move.from),
      to: shown(move.to),
    })),
    growth: [...page.state(chain).growth.events],
    tools: toolsOf(page.state(chain), page.now),
    next: waysUp(agent, authority, terms, absence),
  };
}

/** Where an agent stands now. One that has no record is new. */
export function reportOn(ledger: Ledger, agent: string): Promise<AgentReport> {
  return ledger.step([chainOfAgent(agent), presence], (page) => reportIn(page, agent));
}

/** A report's changes, each with what a person or the application wrote of it. */
export function withNotes(
  vault: Vault,
  { agent, changes }: AgentReport,
): Promise<(AgentReport['changes'][number] & { note?: string })[]> {
  return Promise.all(
    changes.map(async (change) => {
      const [row] =
        change.by === 'person' || change.by === 'application'
          ? await vault.store.readChain(chainOfAgent(agent).name, change.n, 1)
          : [];
      return { ...change, ...JSON.parse((row && (await vault.bodyOf(vault.read(row)))?.body) ?? '{}') };
    }),
  );
}
