// What many trials of many cases say of an agent.
import type { Expectations } from './scorer.ts';
import { sum } from './trace.ts';
import { SCORERS, type Verdict } from './verdict.ts';

/** By case: how many of its trials passed, and how many there were. */
export type Tally = ReadonlyMap<string, readonly [passed: number, trials: number]>;

const Z = 1.959964;
/** The largest k that is reported. */
const MAX_K = 16;

/** For each k that every case has enough trials for, the chance that all of k trials of a case pass (Yao and others, 2024). */
export function passK(tally: Tally): Record<string, number> {
  const cases = [...tally.values()];
  const most = cases.reduce((least, [, trials]) => Math.min(least, trials), cases.length > 0 ? MAX_K : 0);
  const chances = cases.map(() => 1);
  const rates: Record<string, number> = {};
  for (let k = 1; k <= most; k++) {
    for (const [index, [passed, trials]] of cases.entries())
      chances[index] = ((chances[index] ?? 0) * Math.max(0, passed - k + 1)) / (trials - k + 1);
    rates[k] = Number((sum(chances) / cases.length).toFixed(12));
  }
  return rates;
}

/** Wilson's 95% interval. Trials of one case are alike, so it is the cases that are counted. */
export function intervalOf(rate: number, cases: number): [low: number, high: number] {
  const middle = rate + Z ** 2 / (2 * cases);
  const spread = Z * Math.sqrt((rate * (1 - rate)) / cases + Z ** 2 / (4 * cases ** 2));
  const scale = 1 + Z ** 2 / cases;
  return [Math.max(0, (middle - spread) / scale), Math.min(1, (middle + spread) / scale)];
}

/** How a run is worse than its baseline, by more than a tolerance. Leaving out a case must not be a way to pass. */
export function regressionsOf(tally: Tally, baseline: Tally, tolerance: number): string[] {
  const missing = [...baseline.keys()].filter((id) => !tally.has(id));
  const [now = {}, before = {}] = [tally, baseline].map((each) =>
    passK(new Map([...each].filter(([id]) => tally.has(id) && baseline.has(id)))),
  );
  const fallen = Object.entries(now).filter(
    ([k, rate]) => rate < (before[k] ?? 0) - tolerance - Number.EPSILON,
  );
  return [
    ...fallen.map(([k, rate]) => `pass^${k} fell from ${before[k]?.toFixed(3)} to ${rate.toFixed(3)}`),
    ...(missing.length > 0
      ? [`${missing.length} of the baseline's cases did not run, such as \`${missing[0]}\``]
      : []),
  ];
}

/** The chance that a failed trial looks worse than a good one, from how often each had each value. 0.5 is no use. */
function separationOf(
  counts: ReadonlyMap<number, readonly [good: number, failed: number]>,
): number | undefined {
  let [good, failed, worse] = [0, 0, 0];
  for (const [, [goods, faileds]] of [...counts].sort(([a], [b]) => a - b)) {
    worse += faileds * (good + goods / 2);
    good += goods;
    failed += faileds;
  }
  return good > 0 && failed > 0 ? worse / (good * failed) : undefined;
}

/** How well each scorer tells failed trials from good ones. */
export class Separation {
  readonly #counts = new Map<string, Map<number, [good: number, failed: number]>>();

  add({ scores }: Verdict, passed: boolean, expected: Expectations = {}): void {
    for (const [name, { band, value }] of Object.entries(scores)) {
      if (!band) continue;
      const cuts = expected.cuts?.[name] ?? SCORERS[name]?.cuts;
      const rank = ['healthy', 'review', 'danger'].indexOf(band);
      // Within a band, a measure is the worse the nearer it is to danger.
      const worse =
        value === undefined || typeof cuts !== 'object'
          ? 0
          : Math.atan(Math.sign(cuts[1] - cuts[0]) * value) / Math.PI;
      const counts = this.#counts.get(name) ?? new Map<number, [number, number]>();
      const pair = counts.get(rank + worse) ?? [0, 0];
      pair[passed ? 0 : 1] += 1;
      this.#counts.set(name, counts.set(rank + worse, pair));
    }
  }

  /** The best first. `auc` is the area under the ROC curve, over the trials on which the scorer did not abstain. */
  results(): { scorer: string; auc: number; trials: number }[] {
    const all = [...this.#counts].flatMap(([scorer, counts]) => {
      const auc = separationOf(counts);
      return auc === undefined ? [] : { scorer, auc, trials: sum([...counts.values()].flat()) };
    });
    return all.sort((a, b) => b.auc - a.auc);
  }
}
