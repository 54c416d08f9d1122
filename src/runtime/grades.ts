// The owner's side of scoring: each agent's health, one turn's verdict, and the queue of turns to label.

import { evidenceOfLabel } from '../authority/evidence.ts';
import type { Tokens } from '../formats/entry.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { Json } from '../formats/json.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Placed } from '../ledger/vault.ts';
import { calibrationOf, consensusOf, DIMENSIONS, type Dimension, exhibitOf } from '../scoring/judging.ts';
import { type Health, healthOf, type TrackRecord } from '../scoring/record.ts';
import type { Mutable, Trace } from '../scoring/trace.ts';
import type { Score } from '../scoring/verdict.ts';
import { chainOfAgent } from './agent.ts';
import { type AgentReport, dateOf, reportOn } from './explaining.ts';
import { findTurn } from './history.ts';
import { stampOf } from './holding.ts';
import { noteSign, presence } from './presence.ts';
import { readTrace, startOf } from './traces.ts';
import { chainOfRecord, RECORD_CHAINS } from './verdicts.ts';
import { weigh } from './weighing.ts';

/** A turn with its grades. */
export interface Grades {
  readonly turn: string;
  readonly trace: Trace;
  /** Absent until it has been scored. */
  readonly verdict?: {
    readonly class: string;
    readonly passed: boolean;
    readonly scores: Readonly<Record<string, Score>>;
  };
  /** Hidden while the turn waits for a person's labels. */
  readonly judges?:
    | 'hidden'
    | {
        readonly outcomes: Record<string, string>;
        readonly gated: readonly string[];
        readonly reasons?: Json;
        readonly skipped?: string;
      };
  /** What judges used on it, before and after its answer. */
  readonly judging?: { readonly tokens: number; readonly cost: number };
}

/** A question for a person, about a turn that judges have seen. */
export interface Unlabelled {
  readonly agent: string;
  readonly turn: string;
  readonly exhibit: string;
  /** By dimension. Yes is a pass. */
  readonly questions: Readonly<Record<string, string>>;
}

/** How far a judge agrees with people on one dimension. */
export type Calibration = { agent: string; dimension: string; judge: string } & ReturnType<
  typeof calibrationOf
>;

/** An agent's health, with where it stands. */
export type AgentSummary = Health &
  Pick<AgentReport, 'agent' | 'authority' | 'standing' | 'badge' | 'frozen' | 'tripped'>;

const ORDER: readonly Health['status'][] = ['danger', 'review', 'healthy', 'unevaluated', 'inactive'];

async function eachRecord<T>(
  ledger: Ledger,
  read: (agent: string, record: TrackRecord, now: number) => T[],
): Promise<T[]> {
  const agents = (await ledger.vault.store.listChains(RECORD_CHAINS)).map((name) =>
    name.slice(RECORD_CHAINS.length),
  );
  return ledger.step(agents.map(chainOfRecord), (page) =>
    agents.flatMap((agent) => read(agent, page.state(chainOfRecord(agent)), page.now)),
  );
}

/** Every agent, the worst first. */
export async function roster(ledger: Ledger): Promise<AgentSummary[]> {
  const healths = await eachRecord(ledger, (agent, record, now) => [{ agent, ...healthOf(record, now) }]);
  const all = await Promise.all(
    healths.map(async (health) => {
      const { authority, standing, badge, frozen, tripped } = await reportOn(ledger, health.agent);
      return { ...health, authority, standing, badge, frozen, tripped };
    }),
  );
  return all.sort(
    (a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status) || (a.health ?? 0) - (b.health ?? 0),
  );
}

/** For each day, as `YYYY-MM-DD`, the share of an agent's turns that passed their scorers. */
export function healthByDay(
  ledger: Ledger,
  agent: string,
): Promise<{ day: string; health: number; turns: number }[]> {
  const chain = chainOfRecord(agent);
  return ledger.step([chain], (page) =>
    [...page.state(chain).days]
      .sort(([a], [b]) => a - b)
      .map(([day, [passed, turns]]) => ({ day: dateOf(day), health: passed / turns, turns })),
  );
}

/** Every judge that people's labels have met. */
export function calibrations(ledger: Ledger): Promise<Calibration[]> {
  return eachRecord(ledger, (agent, { agreement }) =>
    [...agreement].map(([key, counts]) => ({
      agent,
      dimension: key.slice(0, key.indexOf(' ')),
      judge: key.slice(key.indexOf(' ') + 1),
      ...calibrationOf(counts),
    })),
  );
}

/** The turns that wait for labels, in an order that says nothing of their grades. */
export async function unlabelled(ledger: Ledger, limit: number, only?: string): Promise<Unlabelled[]> {
  const waiting = await eachRecord(ledger, (agent, record) =>
    [...record.unlabelled].map(([turn, ballots]) => ({ agent, turn, dimensions: Object.keys(ballots) })),
  );
  const found: Unlabelled[] = [];
  for (const { agent, turn, dimensions } of waiting.sort((a, b) => a.turn.localeCompare(b.turn))) {
    const start =
      found.length < limit && (only ?? agent) === agent ? await startOf(ledger.vault, turn) : undefined;
    const trace = start && (await readTrace(ledger.vault, start));
    const questions = Object.fromEntries(
      dimensions.map((each) => [each, DIMENSIONS[each as Dimension].asks]),
    );
    if (trace && !trace.isBare) found.push({ agent, turn, exhibit: exhibitOf(trace), questions });
  }
  return found;
}

async function located(
  ledger: Ledger,
  id: string | undefined,
): Promise<{ start: Placed; turn: string; chain: Chain<TrackRecord> }> {
  const start = await findTurn(ledger.vault, id, 'seal');
  return { start, turn: start.entry.turn ?? '', chain: chainOfRecord(start.entry.agent ?? '') };
}

/** Records a person's label. */
export async function label(
  ledger: Ledger,
  id: string,
  dimension: string,
  outcome: 'pass' | 'fail',
): Promise<void> {
  demand(outcome === 'pass' || outcome === 'fail', 'a label is `pass` or `fail`');
  const { start, turn, chain } = await located(ledger, id);
  const subject = {
    books: ledger.vault.sources,
    stamp: stampOf(start.entry),
    agent: chainOfAgent(start.entry.agent ?? ''),
  };
  await ledger.step([chain, subject.agent, presence], (page) => {
    if (!Object.hasOwn(page.state(chain).unlabelled.get(turn) ?? {}, dimension))
      throw new SuretyError('not-found', `turn ${turn} does not wait for a label on \`${dimension}\``, {
        help: '`surety label` shows one that does.',
      });
    page.append(chain, stampOf(start.entry), { type: 'label', dimension, outcome });
    noteSign(page);
    if (start.entry.type === 'turn' && !start.entry.imported)
      weigh(page, subject, evidenceOfLabel(dimension, outcome));
    page.sync();
  });
}

/** A turn's grades. To `reveal` its judges' takes it out of the queue, since a label must not follow them. */
export async function gradesOf(ledger: Ledger, id: string | undefined, reveal: boolean): Promise<Grades> {
  const { vault } = ledger;
  const { start, turn, chain } = await located(ledger, id);
  const isHidden = await ledger.step([chain], (page) => {
    const isWaiting = page.state(chain).unlabelled.has(turn);
    if (isWaiting && reveal) page.append(chain, stampOf(start.entry), { type: 'label', outcome: 'revealed' });
    return isWaiting && !reveal;
  });

  const trace = await readTrace(vault, start);
  const grades: Mutable<Grades> = { turn, trace };
  const charge = ({ tokens, cost = 0 }: { tokens?: Tokens; cost?: number } = {}): void => {
    if (tokens)
      grades.judging = {
        tokens: (grades.judging?.tokens ?? 0) + tokens.input + tokens.output,
        cost: (grades.judging?.cost ?? 0) + cost,
      };
  };
  charge(trace.grounding);

  for (const placed of await vault.find(turn)) {
    const { entry } = placed;
    const body = JSON.parse((await vault.bodyOf(placed))?.body ?? '{}');
    if (entry.type === 'verdict') {
      const bands = [
        ...(entry.flagged ?? []).map((name) => [name, { band: 'review' }]),
        ...(entry.danger ?? []).map((name) => [name, { band: 'danger' }]),
      ];
      grades.verdict = {
        class: entry.class,
        passed: !entry.danger,
        scores: body.scores ?? Object.fromEntries(bands),
      };
    } else if (entry.type === 'judgement') {
      const outcomes = Object.entries(entry.ballots).map(([dimension, ballots]) => [
        dimension,
        consensusOf(ballots, entry.highStakes),
      ]);
      grades.judges = isHidden
        ? 'hidden'
        : {
            outcomes: Object.fromEntries(outcomes),
            gated: entry.gated,
            reasons: body.reasons,
            skipped: entry.skipped,
          };
      charge(entry);
    }
  }
  return grades;
}
