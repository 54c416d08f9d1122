// Numbers that can bear a claim out: in any unit, and as far as the claim was rounded.
import { firstWhere } from '../formats/sorted.ts';
import type { Amount, Unit } from './amounts.ts';

/** What a number with no unit may stand for: a share as a fraction, money in cents, and a size in bytes. */
const BARE: Readonly<Record<string, readonly number[]>> = {
  share: [1, 100],
  money: [1, 0.01],
  data: [1, 1e-3, 1e-6, 1e-9, 2 ** -10, 2 ** -20, 2 ** -30],
};
/** `9,999` can also be read with a decimal comma, and is then this exact. */
const COMMA_SLACK = 0.0005;

function hasBetween(sorted: Float64Array, least: number, most: number): boolean {
  return (sorted[firstWhere(sorted, (value) => value >= least)] ?? Number.NaN) <= most;
}

/** Some numbers, sorted for each unit. */
export class Figures {
  readonly #byUnit: readonly (readonly [Unit | undefined, Float64Array])[];

  constructor(amounts: readonly Pick<Amount, 'values' | 'unit'>[]) {
    const lists = new Map<Unit | undefined, number[]>();
    for (const { values, unit } of amounts) {
      const list = lists.get(unit) ?? [];
      lists.set(unit, list);
      for (const value of values) list.push(value);
    }
    this.#byUnit = [...lists].map(([unit, list]) => [unit, new Float64Array(list).sort()]);
  }

  bearOut({ values, slack, unit }: Amount): boolean {
    return this.#byUnit.some(([own, sorted]) => {
      const factors =
        unit && own?.[0] === unit[0] ? [own[1] / unit[1]] : (!own && unit && BARE[unit[0]]) || [1];
      return values.some((value, index) => {
        const margin = (index > 0 && value % 1 ? COMMA_SLACK : slack) * 1.000001;
        return factors.some((factor) =>
          hasBetween(sorted, (value - margin) / factor, (value + margin) / factor),
        );
      });
    });
  }
}
