// What a reader works out from a table at a glance.
import { isObject } from '../formats/json.ts';

/** Fields are tried against each other only in this few objects, of this few numbers. With more, any figure would fit. */
const [MAX_OBJECTS, MAX_FIELDS] = [20, 4];

/** The rows of comma-separated values in a text, with their cells set apart. */
export function cellsIn(text: string): string {
  const lines = text.split('\n');
  const widths = lines.map((line) => (line.includes(', ') ? 1 : line.split(',').length));
  const isRow = (_: string, index: number): boolean =>
    widths[index] !== 1 && (widths[index] === widths[index - 1] || widths[index] === widths[index + 1]);
  return lines.filter(isRow).join('\n').replaceAll(',', '; ');
}

function pairsOf(row: unknown): [key: string, a: number, b: number][] {
  const numbers = Object.entries(isObject(row) ? row : {}).filter(
    (field): field is [string, number] => typeof field[1] === 'number',
  );
  return numbers.length > MAX_FIELDS
    ? []
    : numbers.flatMap(([one, a], index) =>
        numbers.slice(index + 1).map(([other, b]): [string, number, number] => [`${one}\n${other}`, a, b]),
      );
}

/** A list's length, each column's sum and mean, the sum of two columns' products, and how often each short text comes. */
function totalsOf(rows: readonly unknown[]): number[] {
  const [sums, others] = [new Map<string, number>(), new Map<string, number>()];
  const add = (to: Map<string, number>, key: string, value: number): unknown =>
    to.set(key, (to.get(key) ?? 0) + value);
  for (const row of rows.length > 1 ? rows : []) {
    for (const [key, value] of isObject(row) ? Object.entries(row) : [['', row] as const]) {
      if (typeof value === 'number') add(sums, key, value);
      else if (typeof value === 'string' || typeof value === 'boolean') add(others, `${key}=${value}`, 1);
    }
    for (const [key, a, b] of pairsOf(row)) add(others, key, a * b);
  }
  return [rows.length, ...[...sums.values()].flatMap((sum) => [sum, sum / rows.length]), ...others.values()];
}

/** The figures that some lists and objects imply. */
export function figuresOf(tables: readonly object[]): number[] {
  const pairs = tables.length > MAX_OBJECTS ? [] : tables.flatMap(pairsOf);
  const totals = tables.flatMap((table) => (Array.isArray(table) ? totalsOf(table) : []));
  return [...new Set([...totals, ...pairs.flatMap(([, a, b]) => [a + b, a - b, a * b])].map(Math.abs))];
}
