// `surety eval`: trials in, and pass^k out.
import { writeFileSync } from 'node:fs';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { harmless } from '../formats/text.ts';
import { tracesOf } from '../imports/messages.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { Panel } from '../runtime/judges.ts';
import { Verdicts } from '../runtime/verdicts.ts';
import { intervalOf, passK, regressionsOf, Separation, type Tally } from '../scoring/reliability.ts';
import { asOne } from '../scoring/trace.ts';
import { verdictOf } from '../scoring/verdict.ts';
import { parseJson, readPolicy, readRecords, readText } from './input.ts';
import { type Common, counted, FAILED, show, table } from './output.ts';
import { runSuite, type Trial } from './suite.ts';

type Options = Common & {
  trials?: number;
  policy?: string;
  baseline?: string;
  tolerance: number;
  junit?: string;
};

/** A reward this near to 1 is a pass. */
const FULL_REWARD = 1 - 1e-6;
const MAX_SHOWN = 20;

async function* readTrials(
  file: string,
  policy: Policy | undefined,
  seen: Set<string>,
  separation: Separation,
): AsyncGenerator<Trial> {
  for await (const { value, where } of readRecords(file)) {
    demand(
      isObject(value) && ['string', 'number'].includes(typeof value.task_id),
      `${where}: each trial must be an object with a \`task_id\` and a \`reward\``,
    );
    const { task_id: task, trial = where, reward, domain, messages = value.traj } = value;
    demand(
      typeof reward === 'number' || typeof reward === 'boolean',
      `${where}: \`reward\` must be a number, where 1 is a pass`,
    );
    const id = typeof domain === 'string' ? `${domain}/${task}` : String(task);
    demand(!seen.has(`${id}\n${trial}`), `${where}: trial ${trial} of \`${id}\` is there twice`);
    seen.add(`${id}\n${trial}`);

    const passed = Number(reward) >= FULL_REWARD;
    const faults = passed ? [] : [`its reward is ${reward}`];
    try {
      const turns = messages ? tracesOf(messages, policy?.agent, policy?.scope) : [];
      const last = turns.pop();
      const trace = last && asOne(last, turns);
      if (trace)
        separation.add(
          verdictOf(trace, { class: 'tool-using', ...policy?.expectations }),
          passed,
          policy?.expectations,
        );
      yield { id, faults, trace };
    } catch (error) {
      throw new SuretyError('bad-input', `${where}: ${messageOf(error)}`);
    }
  }
}

async function readBaseline(file: string): Promise<Tally> {
  const value = parseJson(await readText(file), file);
  const results = Object.entries(isObject(value) && isObject(value.results) ? value.results : {});
  const isTally = ([, each]: [string, unknown]): boolean =>
    Array.isArray(each) && each.length === 2 && each.every(Number.isInteger);
  demand(
    results.length > 0 && results.every(isTally),
    `\`${file}\` is not what \`surety eval --json\` prints`,
  );
  return new Map(results as [string, [number, number]][]);
}

function junitOf(tally: Tally, faults: ReadonlyMap<string, ReadonlySet<string>>): string {
  const text = (given: string): string =>
    harmless(given).replace(/[<>&"]|[\ufffe\uffff]/g, (each) =>
      each > '~' ? '?' : `&#${each.charCodeAt(0)};`,
    );
  const cases = [...tally].map(([id, [passed, trials]]) => {
    const failure = `<failure message="${trials - passed} of ${trials} trials failed">${[...(faults.get(id) ?? [])].map(text).join('\n')}</failure>`;
    return `    <testcase classname="surety" name="${text(id)}">${passed < trials ? failure : ''}</testcase>\n`;
  });
  return `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n  <testsuite name="surety eval" tests="${tally.size}" failures="${faults.size}">\n${cases.join('')}  </testsuite>\n</testsuites>\n`;
}

/** `surety eval` */
export async function evaluate(files: string[], options: Options): Promise<void> {
  const policy = options.policy === undefined ? undefined : await readPolicy(options.policy);
  const baseline = options.baseline === undefined ? undefined : await readBaseline(options.baseline);
  const panel = policy && (await Panel.of(policy));
  const ledger = panel && (await Ledger.open());
  const verdicts = policy && ledger && new Verdicts(ledger, policy, panel);
  const [tally, faults] = [new Map<string, readonly [number, number]>(), new Map<string, Set<string>>()];
  const [seen, separation] = [new Set<string>(), new Separation()];

  try {
    for (const file of files) {
      for await (const { id, trace, faults: own } of /\.ya?ml$/i.test(file)
        ? runSuite(file, options.trials)
        : readTrials(file, policy, seen, separation)) {
        const gated = own.length === 0 && trace && verdicts ? await verdicts.gate(trace) : [];
        const all = [...own, ...gated.map((dimension) => `calibrated judges fail its ${dimension}`)];
        const [passed = 0, trials = 0] = tally.get(id) ?? [];
        tally.set(id, [passed + Number(all.length === 0), trials + 1]);
        for (const fault of all) faults.set(id, (faults.get(id) ?? new Set<string>()).add(fault));
      }
    }
  } finally {
    await ledger?.close();
  }
  demand(tally.size > 0, 'there are no trials');

  const rates = passK(tally);
  const intervals = Object.fromEntries(
    Object.entries(rates).map(([k, rate]) => [k, intervalOf(rate, tally.size)]),
  );
  const regressions = baseline ? regressionsOf(tally, baseline, options.tolerance) : [];
  const scorers = separation.results();
  if (options.junit !== undefined) writeFileSync(options.junit, junitOf(tally, faults));
  if (regressions.length > 0) process.exitCode = FAILED;

  await show(
    options,
    {
      cases: tally.size,
      passK: rates,
      intervals,
      regressions,
      separation: scorers,
      results: Object.fromEntries(tally),
    },
    () => [
      `${counted(tally.size, 'case')}, ${faults.size} with a failed trial`,
      ...[...faults]
        .slice(0, seen.size > 0 ? 0 : MAX_SHOWN)
        .map(([id, all]) => `  ${id}: ${[...all].join('; ')}`),
      ...Object.entries(rates).map(
        ([k, rate]) =>
          `pass^${k}  ${rate.toFixed(3)}  (95%: ${intervals[k]?.map((end) => end.toFixed(3)).join(' to ')})`,
      ),
      ...(scorers.length > 0
        ? ['', 'The chance that a scorer ranks a failed trial below a good one (0.50 is no use):']
        : []),
      ...table(
        scorers.map(({ scorer, auc, trials }) => [`  ${scorer}`, auc.toFixed(2), counted(trials, 'trial')]),
      ),
      ...regressions.map((regression) => `regression: ${regression}`),
    ],
  );
}
