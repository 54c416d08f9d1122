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
import { Figures } from './figures.ts';
import { cellsIn, figuresOf } from './tables.ts';
import { eachWord, pairOf } from './words.ts';

const MAX_NESTING = 64;
const MAX_HANDLE = 64;
const MAX_FIELDS = 1000;
const fields = new Map<string, { words: string; unit: string }>();
const DATED = /^(\d{4})(-.*)/;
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

/** Some sources, as one. */
export class Corpus {
  readonly text: string;
  #numbers: Figures | undefined;
  readonly #parts: Parts = { lines: new Set(), numbers: new Set(), tables: [] };
  #implied: Figures | undefined;
  #loose: Set<string> | undefined;
  #codes: string[] | undefined;
  #moments: Set<string> | undefined;
  #years: Set<string> | undefined;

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
    this.#numbers ??= new Figures(numbersIn(this.text));
    if (this.#numbers.bearOut(claim)) return true;
    this.#implied ??= new Figures([
      ...spelledIn(this.text),
      ...numbersIn(cellsIn(this.text)),
      { values: figuresOf(this.#parts.tables) },
    ]);
    return this.#implied.bearOut(claim);
  }

  /** Whether a date or a time is in them. */
  hasMoment(claim: Moment): boolean {
    this.#moments ??= keysOf(momentsIn(this.text));
    if (this.#isAmong(claim, this.#moments)) return true;
    this.#loose ??= keysOf(looseMomentsIn(this.text));
    return this.#isAmong(claim, this.#loose);
  }

  /** A date that has no year of its own can take any in the sources, since they often give it once. */
  #isAmong({ keys }: Moment, known: ReadonlySet<string>): boolean {
    return keys.some((key) => {
      if (known.has(key)) return true;
      const [, year = '', rest = ''] = DATED.exec(key) ?? [];
      this.#years ??= new Set(this.text.match(/\d{4}/g));
      return this.#years.has(year) && (known.has(rest) || rest.endsWith('-')) && !known.has(`dated${rest}`);
    });
  }
}

function keysOf(moments: readonly Moment[]): Set<string> {
  const keys = new Set(moments.flatMap(({ keys, implies }) => [...keys, ...implies]));
  return new Set([...keys, ...[...keys].map((key) => key.replace(DATED, 'dated$2'))]);
}
