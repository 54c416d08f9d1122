// A turn's verdict: each scorer of its class, in its band.
import type { Band } from '../formats/entry.ts';
import { messageOf } from '../formats/errors.ts';
import { GENERAL } from './general.ts';
import { FIDELITY, RETRIEVAL } from './retrieval.ts';
import type { AgentClass, Cuts, Expectations, Reading, Scorers } from './scorer.ts';
import { PLANS, TEAMS } from './teams.ts';
import { TOOLS } from './tools.ts';
import { asOne, type Trace } from './trace.ts';

/** What one scorer said. With no band it abstained, and the reason says why. */
export interface Score {
  readonly band?: Band;
  readonly value?: number;
  readonly reason?: string;
}

/** A turn's scores. It fails if any is in danger. */
export interface Verdict {
  readonly class: AgentClass;
  readonly band: Band;
  readonly scores: Readonly<Record<string, Score>>;
}

const WITH_TOOLS = { ...GENERAL, ...TOOLS, ...FIDELITY };
/** Every built-in scorer. */
export const SCORERS: Scorers = { ...WITH_TOOLS, ...RETRIEVAL, ...PLANS, ...TEAMS };

const BY_CLASS: Readonly<Record<AgentClass, Scorers>> = {
  chat: GENERAL,
  'tool-using': WITH_TOOLS,
  retrieval: { ...WITH_TOOLS, ...RETRIEVAL },
  planner: { ...WITH_TOOLS, ...PLANS },
  coordinator: { ...WITH_TOOLS, ...PLANS, ...TEAMS },
  flow: WITH_TOOLS,
};

function classOf({ delegates, plan, documents, calls }: Trace, { required = [] }: Expectations): AgentClass {
  if (delegates.length > 0) return 'coordinator';
  if (plan) return 'planner';
  if (documents) return 'retrieval';
  return calls.length > 0 || required.length > 0 ? 'tool-using' : 'chat';
}

function scoreOf(reading: Reading, cuts: Cuts | undefined): Score {
  if (typeof reading !== 'number') {
    if ('abstains' in reading) return { reason: reading.abstains };
    if (['healthy', 'review', 'danger'].includes(reading.band)) return reading;
  }
  if (typeof reading !== 'number' || !cuts || !Number.isFinite(reading))
    throw new TypeError('it gave no band, and no number with cuts');

  const [healthy, danger] = cuts;
  const sign = healthy < danger ? 1 : -1;
  const band =
    sign * reading <= sign * healthy ? 'healthy' : sign * reading <= sign * danger ? 'review' : 'danger';
  return { band, value: Number(reading.toPrecision(6)) };
}

/** Scores a turn. `own` are scorers to add, for every class. A scorer that fails is never a pass. */
export function verdictOf(given: Trace, expected: Expectations = {}, own: Scorers = {}): Verdict {
  const kind = expected.class ?? classOf(given, expected);
  const trace = kind === 'flow' ? asOne(given, given.delegates) : given;
  const scorers = { ...BY_CLASS[kind], ...(kind === 'flow' && trace.documents && RETRIEVAL), ...own };
  const scores: Record<string, Score> = {};

  for (const [name, scorer] of Object.entries(scorers)) {
    const cuts = expected.cuts?.[name] ?? scorer.cuts;
    if (cuts === 'off') continue;
    try {
      scores[name] = scoreOf(scorer.score(trace, expected), cuts);
    } catch (error) {
      scores[name] = { reason: `not checked: ${messageOf(error)}` };
    }
  }
  const bands = Object.values(scores).map(({ band }) => band);
  return {
    class: kind,
    band: bands.includes('danger') ? 'danger' : bands.includes('review') ? 'review' : 'healthy',
    scores,
  };
}
