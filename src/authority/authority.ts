// Authority: a fold over an agent's evidence, and the clock. Only evidence raises it. The clock alone can only lower it.
import type { Evidence, Terms } from '../formats/codes.ts';
import type { Entry } from '../formats/entry.ts';
import type { Standing } from '../formats/standing.ts';
import { DAY } from '../scoring/trace.ts';
import { BANDS, fallen, lower, type Place, risen, stepped } from './standings.ts';

/** How much evidence there is for an agent, and against it. */
type Tally = readonly [good: number, bad: number];

/** An agent's evidence, added up to some time. */
export interface Authority {
  readonly time: number;
  readonly value: number;
  readonly place: Place;
  /** Of its latest turns, reads too. It tells a rate of failure from noise, and can only hold authority down. */
  readonly conduct: Tally;
  /** Of what it did, and of what others said. All authority above the start rests on this. */
  readonly earned: Tally;
  /** The harms that were reported, less what has faded. */
  readonly harm: number;
  /** How many turns in a row have failed whole. */
  readonly streak: number;
  /** The rises of the last day. */
  readonly rises: readonly (readonly [time: number, amount: number])[];
  /** When it last had evidence other than a read. */
  readonly heard: number | undefined;
  readonly isTripped: boolean;
}

/** Where an agent starts. */
const START = 0.65;
/** The least that authority can be. */
const FLOOR = 0.1;
/** The most that it rises in any 24 hours. */
export const DAILY_RISE = 0.02;
/** With no evidence for this long, an agent is at most `proven`. */
export const STALE_AFTER = 30 * DAY;

const HALF_LIFE = 14 * DAY;
/** Until there is this much evidence, the start makes up the rest. So three failures cannot demote a new agent. */
const ENOUGH = 40;
/** Conduct remembers no more, so that a long record of reads cannot hide a turn for the worse. */
const MEMORY = 200;
/** How much of the way to 1 each fresh harm closes off. */
const HARM_BARS = 0.25;
const BREACH_HARMS = 3;
const MAX_DOUBLINGS = 4;
/** Rises this close are kept as one, at the later time. */
const ONE_RISE = DAY / 24;

/** What each signal adds. A turn that fails in part keeps some credit, so errors alone lead no lower than `watch`. */
const WEIGHTS: Readonly<Record<Evidence['signal'], Tally>> = {
  passed: [1, 0],
  acted: [1, 0],
  confirmed: [2, 0],
  failed: [0.4, 0.6],
  bad: [0, 2],
  critical: [0, 2],
  harm: [0, 2],
  breach: [0, 2],
};

/** An agent with no record. */
export const NEW: Authority = {
  time: 0,
  value: START,
  place: { standing: 'provisional', dwelt: 0 },
  conduct: [0, 0],
  earned: [0, 0],
  harm: 0,
  streak: 0,
  rises: [],
  heard: undefined,
  isTripped: false,
};

function scaled([good, bad]: Tally, by: number): Tally {
  return [good * by, bad * by];
}

function added([good, bad]: Tally, [more, worse]: Tally, most = Number.POSITIVE_INFINITY): Tally {
  // As if it came a little at a time, so that many turns in one entry count as they would apart.
  const kept = Math.exp(-Math.max(0, good + bad + more + worse - most) / most);
  const sum: Tally = [good * kept + more, bad * kept + worse];
  return scaled(sum, Math.min(1, most / (sum[0] + sum[1] || 1)));
}

function shareOf([good, bad]: Tally): number {
  return (good + START * Math.max(0, ENOUGH - good - bad)) / Math.max(ENOUGH, good + bad);
}

/** Sums of hundredths must meet the thresholds that they are meant to. */
function rounded(value: number): number {
  return Math.round(value * 1e9) / 1e9;
}

/** An authority that is no more than `most`, or than its evidence supports. */
function held(state: Authority, most = 1): Authority {
  const supported = Math.min(shareOf(state.conduct), Math.max(START, shareOf(state.earned)));
  const value = rounded(Math.max(FLOOR, Math.min(state.value, most, supported)));
  return { ...state, value, place: fallen(state.place, value) };
}

/** An authority at a later time. A clock that steps back changes nothing. */
export function aged(state: Authority, now: number): Authority {
  if (now <= state.time) return state;
  const left = 0.5 ** ((now - state.time) / HALF_LIFE);
  return held({
    ...state,
    time: now,
    conduct: scaled(state.conduct, left),
    earned: scaled(state.earned, left),
    harm: state.harm * left,
    rises: state.rises.filter(([time]) => now - time < DAY),
  });
}

/** What keeps an authority from rising further, each as the most that it allows. */
export function ceilingsOf(
  state: Authority,
): Record<'conduct' | 'earned' | 'harm' | 'breaker' | 'pace', number> {
  return {
    conduct: shareOf(state.conduct),
    earned: shareOf(state.earned),
    harm: 1 - HARM_BARS * state.harm,
    breaker: state.isTripped ? START : 1,
    pace: state.rises.reduce((most, [, amount]) => most - amount, state.value + DAILY_RISE),
  };
}

function raised(state: Authority, turns: number): Authority {
  const value = Math.max(state.value, rounded(Math.min(...Object.values(ceilingsOf(state)))));
  const rises = [...state.rises];
  if (value > state.value) {
    const earlier =
      state.time - (rises.at(-1)?.[0] ?? 0) < ONE_RISE && rises.length > 1 ? rises.pop() : undefined;
    rises.push([state.time, value - state.value + (earlier?.[1] ?? 0)]);
  }
  return { ...state, value, rises, place: risen(state.place, value, turns) };
}

/** The standing that counts: the earned one, under the caps for an agent that is not signed or has no fresh evidence. */
export function standingOf(state: Authority, { badge, cap }: Pick<Terms, 'badge' | 'cap'>): Standing {
  const isStale = state.time - (state.heard ?? state.time) >= STALE_AFTER;
  return lower(
    lower(state.place.standing, isStale ? 'proven' : 'trusted'),
    badge === 'signed' ? 'trusted' : cap,
  );
}

function harmed(state: Authority, isBreach: boolean, terms: Terms): Authority {
  const below = stepped(standingOf(state, terms), -1);
  // `at-risk` has no threshold of its own to be put back to.
  const most = isBreach || !below ? FLOOR : BANDS[below].enter || (FLOOR + BANDS.watch.leave) / 2;
  return held({ ...state, harm: state.harm + (isBreach ? BREACH_HARMS : 1) }, most);
}

/** An authority after some evidence. `isNewTurn` says that no earlier good evidence was about the same turn. */
export function weighed(
  before: Authority,
  evidence: Evidence & Pick<Entry, 'time'>,
  terms: Terms,
  isNewTurn: boolean,
): Authority {
  const { signal, by, weight = 1, idle } = evidence;
  const then = aged(before, evidence.time);
  const streak = signal === 'critical' ? then.streak + 1 : by === 'scorers' ? 0 : then.streak;
  // From the third whole failure in a row, each counts twice the last.
  const doublings = signal === 'critical' ? Math.min(MAX_DOUBLINGS, Math.max(0, streak - 2)) : 0;
  const tally = scaled(WEIGHTS[signal], weight * 2 ** doublings);
  const isIdle = signal === 'passed' || idle;

  let state = held({
    ...then,
    streak,
    conduct: added(then.conduct, tally, MEMORY),
    earned: isIdle ? then.earned : added(then.earned, tally),
    heard: isIdle ? then.heard : then.time,
  });
  if (signal === 'acted' || signal === 'confirmed') state = raised(state, isNewTurn ? 1 : 0);
  if (signal === 'harm' || signal === 'breach') state = harmed(state, signal === 'breach', terms);

  const hasFallen = state.place.standing === 'at-risk' && then.place.standing !== 'at-risk';
  return hasFallen && terms.breaker === 'freeze' ? { ...state, isTripped: true } : state;
}

/** An authority once a person has reset it. Its harms are not forgotten. */
export function reset(before: Authority, now: number): Authority {
  const { time, harm, rises, heard } = aged(before, now);
  return { ...NEW, time, harm, rises, heard, value: BANDS.provisional.enter };
}
