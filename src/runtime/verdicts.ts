// Gives each sealed turn its verdict, after its answer is out. Seals are taken in the ledger's order, from where the
// agent's record ends, so that each is scored once by whichever process comes first, after a crash too.

import { setImmediate } from 'node:timers/promises';
import { evidenceOfBallots, evidenceOfTurn } from '../authority/evidence.ts';
import type { Evidence, VerdictCodes } from '../formats/codes.ts';
import { type Entry, entryHash, type Stamp } from '../formats/entry.ts';
import { demand, messageOf } from '../formats/errors.ts';
import { canonicalJson } from '../formats/json.ts';
import { merged, replaced } from '../guards/finding.ts';
import { maskText } from '../guards/mask.ts';
import { findPii } from '../guards/pii.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import { offExit, onExit } from '../ledger/exit.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Placed } from '../ledger/vault.ts';
import type { Policy } from '../policy/policy.ts';
import { calibrationOf, DIMENSIONS, type Dimension, exhibitOf } from '../scoring/judging.ts';
import { applyToRecord, calibratedIn, emptyRecord, gatedBy, type TrackRecord } from '../scoring/record.ts';
import type { Scorers } from '../scoring/scorer.ts';
import { DAY, type Trace } from '../scoring/trace.ts';
import { type Verdict, verdictOf } from '../scoring/verdict.ts';
import { type Agent, chainOfAgent } from './agent.ts';
import { bodyOf } from './body.ts';
import { chainOfConversation } from './conversation.ts';
import { noteBallots } from './doubts.ts';
import { groundAnswer } from './grounded.ts';
import { stampOf } from './holding.ts';
import type { Hearing, Panel } from './judges.ts';
import { presence } from './presence.ts';
import { Telemetry } from './telemetry.ts';
import { readTrace, startOf } from './traces.ts';
import { weigh } from './weighing.ts';

/** What the names of the chains of agents' verdicts start with. */
export const RECORD_CHAINS = 'verdicts/';
const DELAY_MS = 250;
/** How long a turn that is being judged is left to the process that claimed it, beyond the judges' own time. */
const CLAIM_MS = 60_000;
const SEAL = '"type":"seal"';

const fold = { version: 2, start: emptyRecord, apply: applyToRecord };

/** The chain of an agent's verdicts. */
export function chainOfRecord(agent: string): Chain<TrackRecord> {
  return { name: RECORD_CHAINS + agent, fold };
}

/** Notes an agent's first turn. Its seals lie at or after the position `from`. */
export function enrol(page: Page, { agent, mode: given }: Policy, from: number): void {
  const mode = given === 'observe' ? given : 'enforce';
  const chain = chainOfRecord(agent);
  if (page.state(chain).next === undefined) page.append(chain, { agent, mode }, { type: 'enrol', from });
}

/** A verdict that is ready to be recorded. */
interface Graded {
  readonly stamp: Stamp;
  readonly codes: VerdictCodes;
  readonly body: string;
  readonly evidence: Evidence | undefined;
}

function scorersIn({ scores }: Verdict, band: string): string[] | undefined {
  const names = Object.keys(scores).filter((name) => scores[name]?.band === band);
  return names.length > 0 ? names : undefined;
}

/** Whether a wrong judgement of a turn would cost much. */
function isHighStakes({ calls }: Trace): boolean {
  return calls.some(({ effect, outcome }) => effect === 'critical' && outcome !== undefined);
}

/** The dimensions that a policy's judges can be asked about a turn. A confidential one is shown to none, unless the policy says so. */
function dimensionsFor({ judges, expectations }: Policy, trace: Trace): Dimension[] {
  if (
    !judges ||
    trace.isBare ||
    trace.grounding?.action === 'withheld' ||
    (trace.isConfidential && !judges.confidential)
  )
    return [];
  return judges.dimensions.filter(
    (each) => DIMENSIONS[each].fits(trace) && (each !== 'scope-faithfulness' || expectations.scope),
  );
}

/** One agent's grounding, scoring and judging. */
export class Verdicts {
  readonly telemetry = new Telemetry();
  readonly ground = groundAnswer;
  readonly panel: Panel | undefined;
  readonly #ledger: Ledger;
  #policy: Policy;
  readonly #scorers: Scorers | undefined;
  readonly #chain: Chain<TrackRecord>;
  readonly #agent: Chain<Agent>;
  /** Up to where this process has looked for seals. */
  #scanned = 0;
  #isEnrolled = false;
  #timer: NodeJS.Timeout | undefined;
  #scoring: Promise<unknown> = Promise.resolve();
  #judging: Promise<unknown> = Promise.resolve();

  constructor(ledger: Ledger, policy: Policy, panel?: Panel, scorers?: Scorers) {
    this.panel = panel;
    this.#ledger = ledger;
    this.#policy = policy;
    this.#scorers = scorers;
    this.#chain = chainOfRecord(policy.agent);
    this.#agent = chainOfAgent(policy.agent);
  }

  /** Scores under a policy that a proposal has changed. */
  adopt(policy: Policy): void {
    this.#policy = policy;
  }

  /** Makes sure that the agent has a record, which its seals come after. */
  async enrol(): Promise<void> {
    if (this.#isEnrolled) return;
    const from = await this.#ledger.vault.store.size();
    await this.#step((page) => enrol(page, this.#policy, from));
    this.#isEnrolled = true;
  }

  /** Catches up soon, or when the process has nothing else to do. */
  schedule(): void {
    this.#timer ??= setTimeout(this.settle, DELAY_MS).unref();
    onExit(this.settle);
  }

  /** Does now what was scheduled. A failure loses nothing, since the next process takes up the same seals. */
  readonly settle = async (): Promise<void> => {
    const isDue = this.#timer !== undefined;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    offExit(this.settle);
    await (isDue ? this.catchUp() : this.#scoring.then(() => this.#judging)).catch((error: unknown) =>
      process.emitWarning(`Surety could not score a turn: ${messageOf(error)}`),
    );
  };

  /** Scores the turns that have no verdict, and has the judges see those that are due. `onScored` is told how many at a time. */
  async catchUp(onScored: (count: number) => void = () => {}): Promise<void> {
    const scoring = this.#scoring.then(() => this.#score(onScored));
    this.#scoring = scoring.catch(() => {});
    await scoring;
    const judging = this.#judging.then(() => this.#judge());
    this.#judging = judging.catch(() => {});
    await judging;
  }

  /** Asks the panel, if the day's budget allows. With `isQueued`, only if no other process is asking about that turn. */
  async hear(
    stamp: Stamp,
    dimensions: readonly Dimension[],
    exhibit: string,
    isQueued = false,
  ): Promise<Hearing | 'over budget' | 'taken'> {
    const { panel } = this;
    if (!panel) return 'taken';
    const tokens = panel.estimate(dimensions, exhibit);
    const refusal = await this.#step((page, { spent, unjudged }) => {
      if (isQueued && (unjudged.get(stamp.turn ?? '') ?? Number.POSITIVE_INFINITY) > page.now) return 'taken';
      if (tokens + (spent.day === Math.floor(page.now / DAY) ? spent.tokens : 0) > panel.settings.budget)
        return 'over budget';
      page.append(this.#chain, stamp, {
        type: 'claim',
        tokens,
        until: page.now + Math.ceil(panel.settings.timeout * 1000) + CLAIM_MS,
      });
      return undefined;
    });
    if (refusal) return refusal;
    const masked = maskText(exhibit);
    // An owner who keeps personal data from the agent's model would not have it sent to another.
    const shown = this.#policy.pseudonyms
      ? replaced(masked, merged(findPii(masked)), ({ type }) => `[${type}]`)
      : masked;
    return panel.hear(dimensions, shown);
  }

  /** The dimensions on which calibrated judges fail a trial. None is asked where no judge is calibrated. */
  async gate(trace: Trace): Promise<string[]> {
    const { agent, scope } = this.#policy;
    const calibrated = await this.#step((_, { agreement }) =>
      [...agreement].flatMap(([key, counts]) =>
        calibrationOf(counts).isCalibrated ? key.split(' ', 1) : [],
      ),
    );
    const dimensions = dimensionsFor(this.#policy, trace).filter((each) => calibrated.includes(each));
    if (dimensions.length === 0) return [];
    const hearing = await this.hear({ agent }, dimensions, exhibitOf(trace, scope));
    demand(typeof hearing !== 'string', "the judges' budget for today is spent");
    return this.#step((_, record) => gatedBy(record, hearing.ballots, isHighStakes(trace)));
  }

  #step<T>(plan: (page: Page, record: TrackRecord) => T, weighs = false, ...others: Chain[]): Promise<T> {
    const chains = weighs ? [this.#chain, this.#agent, presence, ...others] : [this.#chain];
    return this.#ledger.step(chains, (page) => plan(page, page.state(this.#chain)));
  }

  /** Records verdicts, with their evidence. A row of turns that only read is one entry. */
  #record(page: Page, graded: readonly Graded[]): void {
    let passed = 0;
    const flush = (): void => {
      if (passed > 0)
        this.#weigh(
          page,
          { agent: this.#policy.agent, mode: graded[0]?.stamp.mode },
          { signal: 'passed', by: 'scorers', weight: passed },
        );
      passed = 0;
    };
    for (const { stamp, codes, body, evidence } of graded) {
      if (codes.position < (page.state(this.#chain).next ?? 0)) continue;
      page.append(this.#chain, stamp, codes, body);
      if (evidence?.signal === 'passed') passed += 1;
      else if (evidence) {
        flush();
        this.#weigh(page, stamp, evidence);
      }
    }
    flush();
  }

  #weigh(page: Page, stamp: Stamp, evidence: Evidence): void {
    weigh(page, { books: this.#ledger.vault.sources, stamp, agent: this.#agent }, evidence);
  }

  async #score(onScored: (count: number) => void): Promise<void> {
    const { vault } = this.#ledger;
    const next = await this.#step((_, record) => record.next);
    if (next === undefined) return;

    const size = await vault.store.size();
    const texts = [SEAL, `"agent":${canonicalJson(this.#policy.agent)}`];
    for await (const seals of vault.search(texts, Math.max(next, this.#scanned), size)) {
      const writes: Graded[] = [];
      for (const seal of seals) {
        if (seal.entry.type !== 'seal' || seal.entry.agent !== this.#policy.agent) continue;
        writes.push(await this.#verdictOn(seal));
        if (writes.length % 16 === 0) await setImmediate(); // Calls come first.
      }
      if (writes.length > 0) await this.#step((page) => this.#record(page, writes), true);
      onScored(writes.length);
    }
    this.#scanned = size;
  }

  async #verdictOn({ entry, position, text }: Placed): Promise<Graded> {
    const { vault } = this.#ledger;
    const { turn = '' } = entry;
    const start = await startOf(vault, turn);
    if (!start) throw vault.witness.stop(`the entry that starts turn ${turn} is missing`);
    const trace = await readTrace(vault, start, entry.n);
    const score = (each: Trace): Verdict => verdictOf(each, this.#policy.expectations, this.#scorers);
    const verdict = score(trace);
    await this.telemetry.emit(entry, trace, verdict);

    // A turn's id is random, so it draws the sample, and every process draws the same.
    const isSampled = Number.parseInt(turn.slice(0, 8), 16) / 2 ** 32 < (this.#policy.judges?.sample ?? 0);
    const isAnomalous =
      verdict.band === 'danger' || Object.keys(trace.grounding?.unsupported ?? {}).length > 0;
    const isDue = (isSampled || isAnomalous) && !trace.isImported;
    const codes = {
      type: 'verdict',
      seal: entryHash(text),
      position,
      at: trace.end ?? entry.time,
      class: verdict.class,
      danger: scorersIn(verdict, 'danger'),
      flagged: scorersIn(verdict, 'review'),
      imported: trace.isImported || undefined,
      judged: (isDue && dimensionsFor(this.#policy, trace).length > 0) || undefined,
    } as const;
    // A policy that is only being tried must not cost an agent its standing.
    const evidence =
      entry.mode === 'observe'
        ? undefined
        : evidenceOfTurn(trace, codes.danger ?? [], (each) => scorersIn(score(each), 'danger') ?? []);
    return { stamp: stampOf(entry), codes, body: bodyOf({ scores: verdict.scores }), evidence };
  }

  async #judge(): Promise<void> {
    const { vault } = this.#ledger;
    for (const turn of this.panel ? await this.#step((_, { unjudged }) => [...unjudged.keys()]) : []) {
      const start = await startOf(vault, turn);
      if (start) await this.#judgeTurn(start.entry, await readTrace(vault, start));
    }
  }

  async #judgeTurn(start: Entry, trace: Trace): Promise<void> {
    const stamp = stampOf(start);
    const hearing = await this.hear(
      stamp,
      dimensionsFor(this.#policy, trace),
      exhibitOf(trace, this.#policy.scope),
      true,
    );
    if (hearing === 'taken') return;

    const conversation = chainOfConversation(start.conversation ?? '');
    await this.#step(
      (page, record) => {
        if (!record.unjudged.has(start.turn ?? '')) return;
        if (hearing === 'over budget')
          return page.append(this.#chain, stamp, {
            type: 'judgement',
            ballots: {},
            gated: [],
            skipped: hearing,
          });
        const { ballots, reasons, tokens, cost } = hearing;
        const highStakes = isHighStakes(trace);
        const codes = {
          type: 'judgement',
          ballots,
          gated: gatedBy(record, ballots, highStakes),
          highStakes,
          tokens,
          cost,
        } as const;
        const evidence =
          start.mode === 'observe' ? undefined : evidenceOfBallots(calibratedIn(record, ballots), highStakes);
        if (evidence) this.#weigh(page, stamp, evidence);
        // The turn is sealed, so this is the conversation's alone.
        noteBallots(
          page,
          { policy: this.#policy, conversation, stamp: { ...stamp, turn: undefined } },
          ballots,
        );
        return page.append(this.#chain, stamp, codes, bodyOf({ reasons }));
      },
      true,
      conversation,
    );
  }
}
