// An agent's authority with its past: what it was each day, and the entries that moved it.
import type { Evidence, Terms } from '../formats/codes.ts';
import type { Entry } from '../formats/entry.ts';
import type { Standing } from '../formats/standing.ts';
import { DAY } from '../scoring/trace.ts';
import { type Authority, aged, DAILY_RISE, NEW, reset, standingOf, weighed } from './authority.ts';

/** One change of authority or standing. A run of routine steps is one move. */
export interface Move {
  /** The number of its latest entry on the agent's chain. */
  readonly n: number;
  readonly time: number;
  readonly cause: Evidence['signal'] | 'reset' | 'time' | 'terms';
  readonly by?: Evidence['by'];
  readonly checks?: readonly string[];
  readonly turn?: string;
  readonly from: number;
  readonly to: number;
  /** The standing that it led to, if that changed. */
  readonly standing?: Standing;
}

/** The part of an agent's state that its authority comes from. */
export interface Career {
  authority: Authority;
  terms: Terms | undefined;
  isFrozen: boolean;
  /** By day since 1970, the authority after that day's last entry. */
  readonly days: Map<number, number>;
  readonly moves: Move[];
  /** The signals that the latest turns have had, so that none counts twice. */
  readonly signals: Map<string, Evidence['signal'][]>;
}

/** The terms of an agent that has not run. */
export const DEFAULT_TERMS: Terms = { badge: 'unsigned', breaker: 'freeze', cap: 'proven' };

const [MAX_DAYS, MAX_MOVES, MAX_TURNS] = [366, 100, 200];

const ROUTINE: readonly Move['cause'][] = ['acted', 'confirmed', 'time'];

/** The career of an agent that has done nothing. */
export function newCareer(): Career {
  return {
    authority: NEW,
    terms: undefined,
    isFrozen: false,
    days: new Map(),
    moves: [],
    signals: new Map(),
  };
}

function keep<Key, Value>(map: Map<Key, Value>, key: Key, value: Value, most: number): void {
  map.set(key, value);
  if (map.size > most) map.delete(map.keys().next().value as Key);
}

/** Whether a rise has given way to days of ageing, or those to a rise. A night's ageing is part of the rise. */
function isTurning(last: Move, step: Move): boolean {
  if (last.cause === 'time') return step.cause !== 'time' && last.from - last.to > DAILY_RISE;
  return step.cause === 'time' && step.time - last.time > 2 * DAY;
}

function move(
  career: Career,
  next: Pick<Career, 'authority' | 'terms'>,
  why: Omit<Move, 'from' | 'to' | 'standing'>,
): void {
  const [was, is] = [career, next].map(({ authority, terms }) =>
    standingOf(authority, terms ?? DEFAULT_TERMS),
  );
  const { moves, authority: before } = career;
  Object.assign(career, next);
  keep(career.days, Math.floor(next.authority.time / DAY), next.authority.value, MAX_DAYS);

  const step = {
    ...why,
    from: before.value,
    to: next.authority.value,
    standing: was === is ? undefined : is,
  };
  const isNoted = why.cause === 'harm' || why.cause === 'breach' || why.cause === 'reset';
  if (step.from === step.to && !step.standing && !isNoted) return;

  const last = moves.at(-1);
  const isMore =
    last &&
    !last.standing &&
    [last, step].every(({ cause }) => ROUTINE.includes(cause)) &&
    !isTurning(last, step);
  if (isMore && !step.standing)
    moves[moves.length - 1] = {
      ...(step.cause === 'time' && step.to > last.from ? last : step),
      from: last.from,
      to: step.to,
    };
  else moves.push(step);
  // The changes of standing are the last to be forgotten.
  if (moves.length > MAX_MOVES)
    moves.splice(
      Math.max(
        0,
        moves.findIndex(({ standing }) => !standing),
      ),
      1,
    );
}

/** Whether a turn has had this signal already. */
export function hasSignal(
  { signals, moves }: Career,
  turn: string | undefined,
  signal: Evidence['signal'],
): boolean {
  if (turn === undefined) return false;
  return (
    signals.get(turn)?.includes(signal) || moves.some((each) => each.turn === turn && each.cause === signal)
  );
}

/** Moves a career to a later time. */
export function ageCareer(career: Career, n: number, time: number): void {
  move(career, { authority: aged(career.authority, time), terms: career.terms }, { n, time, cause: 'time' });
}

/** Moves a career past an entry. */
export function applyToCareer(
  career: Career,
  entry: Entry & { type: 'evidence' | 'terms' | 'control' },
): void {
  const { n, time, turn } = entry;
  ageCareer(career, n, time);
  const { authority, terms, signals } = career;

  if (entry.type === 'terms') {
    const { badge, breaker, cap, grows } = entry;
    move(career, { authority, terms: { badge, breaker, cap, grows } }, { n, time, cause: 'terms' });
  } else if (entry.type === 'control') {
    if (entry.outcome === 'reset')
      move(career, { authority: reset(authority, time), terms }, { n, time, cause: 'reset', by: 'person' });
    else career.isFrozen = entry.outcome === 'frozen';
  } else {
    const { signal, by, checks } = entry;
    const isNewTurn =
      turn !== undefined && !hasSignal(career, turn, 'acted') && !hasSignal(career, turn, 'confirmed');
    const next = weighed(authority, entry, terms ?? DEFAULT_TERMS, isNewTurn);
    move(career, { authority: next, terms }, { n, time, cause: signal, by, checks, turn });
    if (turn !== undefined) keep(signals, turn, [...(signals.get(turn) ?? []), signal], MAX_TURNS);
  }
}
