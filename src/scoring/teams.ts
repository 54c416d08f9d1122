// The scorers of plans, and of work that is given to other agents.
import { matches } from '../policy/patterns.ts';
import { BARE, ran, type Scorers, shareOf } from './scorer.ts';
import { type Trace, textOf } from './trace.ts';

/** A call, or a delegate's turn. */
interface Step {
  readonly name: string;
  readonly isOk: boolean;
  readonly start?: number;
  readonly end?: number;
}

const NO_PLAN = 'it recorded no plan';
const NO_DELEGATES = 'it delegated nothing';
/** Less work than this has nothing to gain from being done at once. */
const WORTH_MS = 1000;

function succeeded({ outcome, answer, isBare, grounding }: Trace): boolean {
  return outcome === 'ok' && (isBare || textOf(answer).trim() !== '') && grounding?.action !== 'withheld';
}

function stepsOf(trace: Trace): Step[] {
  return [
    ...ran(trace).map(({ tool, outcome, start, end }) => ({
      name: tool,
      isOk: outcome === 'ok',
      start,
      end,
    })),
    ...trace.delegates.map((each) => ({
      name: each.agent,
      isOk: succeeded(each),
      start: each.start,
      end: each.end,
    })),
  ];
}

/** By name. */
export const PLANS: Scorers = {
  steps: { cuts: [4, 7], score: ({ plan }) => plan?.length ?? { abstains: NO_PLAN } },
  'plan-adherence': {
    cuts: [0.8, 0.5],
    score: (trace) =>
      shareOf(
        trace.plan ? stepsOf(trace) : [],
        ({ name }) => trace.plan?.includes(name),
        'it recorded no plan, or took no step',
      ),
  },
  'plan-execution': {
    cuts: [0.9, 0.6],
    score(trace) {
      const done = stepsOf(trace).flatMap(({ name, isOk }) => (isOk ? name : []));
      return shareOf(
        trace.plan ?? [],
        (name) => done.includes(name) && done.splice(done.indexOf(name), 1),
        NO_PLAN,
      );
    },
  },
  // A trace does not say which steps depend on which, so working one at a time is never worse than `review`.
  'parallel-efficiency': {
    cuts: [0.4, 0],
    score(trace) {
      const spans = stepsOf(trace).flatMap(({ start, end }) =>
        start === undefined || end === undefined ? [] : { start, end },
      );
      let [busy, reached, longest] = [0, 0, 0];
      for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
        busy += Math.max(0, end - Math.max(start, reached));
        reached = Math.max(reached, end);
        longest = Math.max(longest, end - start);
      }
      return spans.length < 2 || busy < WORTH_MS
        ? { abstains: 'there was too little to do at once' }
        : longest / busy;
    },
  },
};

/** By name. */
export const TEAMS: Scorers = {
  routing: {
    cuts: [0.9, 0.6],
    score: ({ delegates }, { experts }) =>
      experts
        ? shareOf(delegates, ({ agent }) => experts.some((pattern) => matches(pattern, agent)), NO_DELEGATES)
        : { abstains: 'no experts are named' },
  },
  'coordination-efficiency': {
    cuts: [0.8, 0.5],
    score({ delegates }) {
      if (delegates.some(({ isBare }) => isBare)) return BARE;
      const asked = delegates.map(({ agent, message }) => `${agent}\n${message}`);
      return asked.length === 0 ? { abstains: NO_DELEGATES } : new Set(asked).size / asked.length;
    },
  },
  'expert-success': {
    cuts: [0.9, 0.6],
    score: ({ delegates }) => shareOf(delegates, succeeded, NO_DELEGATES),
  },
};
