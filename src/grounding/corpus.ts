// What a turn's sources say: their words, their numbers and their dates. Each is read only once an answer asks for it.
import { parsedJson } from '../formats/json.ts';
import type { Span } from '../guards/finding.ts';
import {
  type Amount,
  looseMomentsIn,
  type Moment,
  momentsIn,
  numbersIn,
  spelledIn,
  unitOfField,
} from './amounts.ts';
import { cellsIn, figuresOf } from './tables.ts';
import { eachWord, pairOf } from './words.ts';

const MAX_NESTING = 64;
/** `9,999` can also be read with a decimal comma, and is then this exact. */
const COMMA_SLACK = 0.0005;
const MAX_HANDLE = 64;
const MAX_FIELDS = 1000;
const fields = new Map<string, { words: string; unit: string }>();
const CAMEL = /(?<=[a-z])(?=[A-Z])/g;

/** What sources are made of. Rows repeat much, which is kept once. */
interface Parts {
  readonly lines: Set<string>;
  /** Those that JSON gave, with no unit. */
  readonly numbers: Set<number>;
  readonly tables: object[];
}

/** A value with the JSON in its texts read. */
function opened(value: unknown): unknown {
  return (typeof value === 'string' && /^\s*[[{]/.test(value) && parsedJson(value)) || value;
}

/** Writes a value as lines of text, and gathers its lists and objects. */
function write(given: unknown, parts: Parts, depth = 0, unit = ''): void {
  const value = opened(given);
  const { lines } = parts;
  if (typeof value === 'number' && unit === '') parts.numbers.add(value);
  if (typeof value === 'string')
    lines.add(
      value.length < MAX_HANDLE && /^[a-z]+[A-Z]\w+$/.test(value)
        ? `${value} ${value.replace(CAMEL, ' ')}`
        : value,
    );
  else if (typeof value === 'number')
    lines.add(`${Math.abs(value) < 1e-6 && value !== 0 ? value.toFixed(20) : value} ${unit}`);
  else if (typeof value !== 'object' || value === null || value instanceof Date)
    lines.add(JSON.stringify(value) ?? '');
  else if (depth < MAX_NESTING) {
    parts.tables.push(value);
    if (Array.isArray(value)) for (const item of value) write(item, parts, depth + 1);
    else
      for (const [key, item] of Object.entries(value)) {
        const { words, unit } = fieldOf(key);
        lines.add(words);
        write(item, parts, depth + 1, unit);
      }
  }
}

/** Rows repeat their fields. */
function fieldOf(key: string): { words: string; unit: string } {
  let field = fields.get(key);
  if (!field) {
    const words = key.replace(CAMEL, ' ');
    field = { words, unit: unitOfField(words) };
    if (fields.size >= MAX_FIELDS) fields.clear();
    if (key.length < MAX_HANDLE) fields.set(key, field);
  }
  return field;
}

/** What a number with no unit may stand for: a share as a fraction, money in cents, and a size in bytes. */
const BARE: Readonly<Record<string, readonly number[]>> = {
  share: [1, 100],
  money: [1, 0.01],
  data: [1, 1e-3, 1e-6, 1e-9, 2 ** -10, 2 ** -20, 2 ** -30],
};

/** Whether a source's number is the one that is claimed, in any unit, and as far as the claim was rounded. */
export function bearsOut(source: Pick<Amount, 'values' | 'unit'>, { values, slack, unit }: Amount): boolean {
  const isSame = unit && source.unit && unit[0] === source.unit[0];
  const factors = isSame
    ? [(source.unit?.[1] ?? 1) / unit[1]]
    : (!source.unit && unit && BARE[unit[0]]) || [1];
  return source.values.some((given) =>
    factors.some((factor) =>
      values.some(
        (value, index) =>
          Math.abs(given * factor - value) <= (index > 0 && value % 1 ? COMMA_SLACK : slack) * 1.000001,
      ),
    ),
  );
}

/** Some sources, as one. */
export class Corpus {
  readonly text: string;
  #numbers: Amount[] | undefined;
  readonly #parts: Parts = { lines: new Set(), numbers: new Set(), tables: [] };
  #implied: Pick<Amount, 'values' | 'unit'>[] | undefined;
  #loose: Set<string> | undefined;
  #codes: string[] | undefined;
  #moments: Set<string> | undefined;
  #exact: Map<number, Amount[]> | undefined;

  /** A source is text, or any value that a tool gave. */
  constructor(sources: readonly unknown[]) {
    for (const source of sources) write(source, this.#parts);
    this.text = [...this.#parts.lines].join('\n');
  }

  /** Takes from a set of stems and pairs those that the sources have, which leaves the ones that they lack. */
  strike(wanted: Set<number>): void {
    // Most words are not wanted, and a byte tells that faster than the set can.
    const filter = new Uint8Array(0x10000);
    for (const key of wanted) filter[key >>> 16] = 1;
    let before = 0;
    eachWord(this.text, (stem) => {
      if (filter[stem >>> 16] === 1) {
        const pair = pairOf(before, stem);
        if (filter[pair >>> 16] === 1) wanted.delete(pair);
        wanted.delete(stem);
      }
      before = stem;
    });
  }

  /** Whether they give a name by its initials, by a code that the answer adds to it, or by a field such as `TX`. */
  abbreviates(answer: string, { start, end }: Span): boolean {
    const name = answer.slice(start, end);
    const initials = name.match(/\p{Lu}/gu) ?? [];
    const [, added] = /^ \(([A-Z]{2,5})\)/.exec(answer.slice(end, end + 8)) ?? [];
    const forms = [
      ...(initials.length > 1 ? [initials.join(''), initials.join('.')] : []),
      ...(added ? [added] : []),
    ];
    this.#codes ??= [...new Set(this.text.match(/^[A-Z]{2}$/gm))];
    return (
      forms.some((form) => this.text.includes(form)) ||
      this.#codes.some(([first, second = '']) => name[0] === first && name.toUpperCase().includes(second, 1))
    );
  }

  /** Whether some number bears a claim out. */
  hasAmount(claim: Amount): boolean {
    if (claim.values.some((value) => this.#parts.numbers.has(value))) return true;
    this.#numbers ??= numbersIn(this.text);
    this.#exact ??= byValue(this.#numbers);
    const fits = (source: Pick<Amount, 'values' | 'unit'>): boolean => bearsOut(source, claim);
    if (claim.values.some((value) => this.#exact?.get(value)?.some(fits)) || this.#numbers.some(fits))
      return true;
    this.#implied ??= [
      ...spelledIn(this.text),
      ...numbersIn(cellsIn(this.text)),
      { values: figuresOf(this.#parts.tables) },
    ];
    return this.#implied.some(fits);
  }

  /** Whether a date or a time is in them. A year can stand anywhere, since sources often give it once. */
  hasMoment(claim: Moment): boolean {
    const keysOf = (moments: readonly Moment[]): Set<string> =>
      new Set(moments.flatMap(({ keys, implies }) => [...keys, ...implies]));
    this.#moments ??= keysOf(momentsIn(this.text));
    if (this.#isAmong(claim, this.#moments)) return true;
    this.#loose ??= keysOf(looseMomentsIn(this.text));
    return this.#isAmong(claim, this.#loose);
  }

  #isAmong({ keys }: Moment, known: ReadonlySet<string>): boolean {
    return keys.some((key) => {
      const [, year = '', rest = ''] = /^(\d{4})(-.*)/.exec(key) ?? [];
      const hasOwnYear = (): boolean =>
        [...known].some((each) => each.length > rest.length && each.endsWith(rest));
      return (
        known.has(key) ||
        (year !== '' && this.text.includes(year) && (known.has(rest) || rest.endsWith('-')) && !hasOwnYear())
      );
    });
  }
}

function byValue(amounts: readonly Amount[]): Map<number, Amount[]> {
  const found = new Map<number, Amount[]>();
  for (const amount of amounts) {
    for (const value of amount.values) found.get(value)?.push(amount) ?? found.set(value, [amount]);
  }
  return found;
}
