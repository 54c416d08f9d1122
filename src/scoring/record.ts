// An agent's track record: what its verdicts, its judges' votes and people's labels add up to.
import type { Ballot, Entry } from '../formats/entry.ts';
import { ADVISORY, type Agreement, calibrationOf, consensusOf } from './judging.ts';
import { DAY } from './trace.ts';

/** A turn that has its verdict. */
export interface Graded {
  readonly turn: string;
  readonly time: number;
  /** The scorers and the calibrated dimensions that failed it. */
  failed: string[];
}

/** The state of an agent's chain of verdicts. */
export interface TrackRecord {
  /** The position in the ledger from which its seals have no verdict. Absent for an agent that has had no turn. */
  next?: number;
  turns: number;
  /** The latest, the oldest first. */
  readonly recent: Graded[];
  /** By day since 1970, how many turns passed their scorers, and how many there were. */
  readonly days: Map<number, readonly [passed: number, turns: number]>;
  /** The turns that judges are still to see, each with the time until which some process has claimed it. */
  readonly unjudged: Map<string, number>;
  /** By turn and dimension, the votes that no person has labelled or seen. */
  readonly unlabelled: Map<string, Record<string, readonly Ballot[]>>;
  /** By {@link agreementKey}. */
  readonly agreement: Map<string, Agreement>;
  /** The tokens that judges were granted on the latest day. */
  spent: { day: number; tokens: number };
}

/** How an agent is doing. */
export interface Health {
  readonly status: 'healthy' | 'review' | 'danger' | 'inactive' | 'unevaluated';
  /** The share of its latest turns that passed. */
  readonly health?: number;
  /** How far that is from the share in the turns before them. */
  readonly trend?: number;
  readonly turns: number;
  /** ISO 8601. */
  readonly last?: string;
  /** How many of the latest turns each scorer failed. */
  readonly failing: Readonly<Record<string, number>>;
}

const WINDOW = 50;
const MIN_FOR_TREND = 5;
const MAX_KEPT = 1000;
const INACTIVE_AFTER = 14 * DAY;
const [HEALTHY, REVIEW] = [0.8, 0.5];

/** The record of an agent that has done nothing. */
export function emptyRecord(): TrackRecord {
  return {
    turns: 0,
    recent: [],
    days: new Map(),
    unjudged: new Map(),
    unlabelled: new Map(),
    agreement: new Map(),
    spent: { day: 0, tokens: 0 },
  };
}

/** A judge is calibrated for each dimension apart. */
function agreementKey(dimension: string, judge: string): string {
  return `${dimension} ${judge}`;
}

/** By dimension, the votes of those judges who are calibrated for it. */
export function calibratedIn(
  { agreement }: TrackRecord,
  ballots: Readonly<Record<string, readonly Ballot[]>>,
): Record<string, Ballot[]> {
  const counted = Object.entries(ballots).map(([dimension, all]) => [
    dimension,
    all.filter(
      ({ judge }) =>
        calibrationOf(agreement.get(agreementKey(dimension, judge)) ?? [0, 0, 0, 0]).isCalibrated,
    ),
  ]);
  return Object.fromEntries(counted);
}

/** The dimensions that calibrated judges fail. */
export function gatedBy(
  record: TrackRecord,
  ballots: Readonly<Record<string, readonly Ballot[]>>,
  isHighStakes: boolean,
): string[] {
  return Object.entries(calibratedIn(record, ballots)).flatMap(([dimension, all]) =>
    dimension !== ADVISORY && consensusOf(all, isHighStakes) === 'fail' ? dimension : [],
  );
}

function keep<Key, Value>(latest: Map<Key, Value>, key: Key, value: Value): void {
  latest.set(key, value);
  if (latest.size > MAX_KEPT) latest.delete(latest.keys().next().value as Key);
}

function count({ days }: TrackRecord, { at, danger }: Entry & { type: 'verdict' }): void {
  const day = Math.floor(at / DAY);
  const [passed, turns] = days.get(day) ?? [0, 0];
  keep(days, day, [passed + (danger ? 0 : 1), turns + 1]);
}

function label(
  { unlabelled, agreement }: TrackRecord,
  { turn = '', dimension, outcome }: Entry & { type: 'label' },
): void {
  const { [dimension ?? '']: ballots = [], ...others } = unlabelled.get(turn) ?? {};
  for (const { judge, vote } of ballots) {
    if (vote !== 'pass' && vote !== 'fail') continue;
    const key = agreementKey(dimension ?? '', judge);
    const counts = agreement.get(key) ?? [0, 0, 0, 0];
    counts[(vote === 'pass' ? (outcome === 'pass' ? 0 : 1) : outcome === 'pass' ? 2 : 3) as 0] += 1;
    agreement.set(key, counts);
  }
  if (dimension === undefined || Object.keys(others).length === 0) unlabelled.delete(turn);
  else unlabelled.set(turn, others);
}

/** Moves a record past an entry. */
export function applyToRecord(record: TrackRecord, entry: Entry): void {
  const { turn = '' } = entry;
  switch (entry.type) {
    case 'enrol':
      record.next = entry.from;
      break;
    case 'verdict':
      record.next = entry.position + 1;
      record.turns += 1;
      count(record, entry);
      // Imported turns can come in any order.
      record.recent.splice(record.recent.findLastIndex(({ time }) => time <= entry.at) + 1, 0, {
        turn,
        time: entry.at,
        failed: entry.danger ?? [],
      });
      if (record.recent.length > 2 * WINDOW) record.recent.shift();
      if (entry.judged) keep(record.unjudged, turn, 0);
      break;
    case 'claim': {
      const day = Math.floor(entry.time / DAY);
      record.spent = { day, tokens: entry.tokens + (day === record.spent.day ? record.spent.tokens : 0) };
      if (record.unjudged.has(turn)) record.unjudged.set(turn, entry.until);
      break;
    }
    case 'judgement': {
      record.unjudged.delete(turn);
      const voted = Object.entries(entry.ballots).filter(([, all]) =>
        all.some(({ vote }) => vote === 'pass' || vote === 'fail'),
      );
      if (voted.length > 0) keep(record.unlabelled, turn, Object.fromEntries(voted));
      const graded = record.recent.find((each) => each.turn === turn);
      if (graded) graded.failed = [...graded.failed, ...entry.gated];
      break;
    }
    case 'label':
      label(record, entry);
  }
}

/** An agent's health, now. */
export function healthOf({ recent, turns }: TrackRecord, now: number): Health {
  const last = recent.at(-1);
  if (!last) return { status: 'unevaluated', turns, failing: {} };
  const rate = (graded: readonly Graded[]): number =>
    graded.filter(({ failed }) => failed.length === 0).length / graded.length;

  const latest = recent.slice(-WINDOW);
  const health = rate(latest);
  const half = recent.length >> 1;
  const failing: Record<string, number> = {};
  for (const name of latest.flatMap(({ failed }) => failed)) failing[name] = (failing[name] ?? 0) + 1;

  return {
    status:
      now - last.time > INACTIVE_AFTER
        ? 'inactive'
        : health >= HEALTHY
          ? 'healthy'
          : health >= REVIEW
            ? 'review'
            : 'danger',
    health,
    trend: half < MIN_FOR_TREND ? undefined : rate(recent.slice(-half)) - rate(recent.slice(0, -half)),
    turns,
    last: new Date(last.time).toISOString(),
    failing,
  };
}
