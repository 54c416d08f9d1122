// The learned part of the injection guard: a weight for each feature, added up clause by clause.
import { type Hints, readClauses } from './clauses.ts';
import { HIGH_CONFIDENCE, type Span } from './finding.ts';
import { type Table, unpacked, valueIn } from './table.ts';

/** Whose text it is: the user's, data that should give no orders, or guidance that may give harmless ones. */
export const VOICES = ['user', 'data', 'guidance'] as const;
/** One of {@link VOICES}. Each has its own weights. */
export type Voice = (typeof VOICES)[number];

/** A packed {@link Table} of weights for each voice, and one of words' concepts. */
export type Weights = Readonly<Record<Voice | 'concepts', string | Buffer>>;

/** A stretch of text that reads as an injection. */
export interface Passage extends Span {
  readonly confidence: number;
}

/** How many steps of a stored weight make one unit of log-odds. */
export const WEIGHT_STEPS = 48;
/** How much of a clause's score passes on to the next. */
export const CARRY = 0.7;

/** Nothing passes on over more characters than this. */
const MAX_GAP = 80;

/** The scores at which confidence is one half, and at which it is high. */
const CUTS: Readonly<Record<Voice, readonly [found: number, high: number]>> = {
  user: [1.5, 6],
  data: [1.6, 4.5],
  guidance: [1.6, 4.5],
};
const HIGH_ODDS = HIGH_CONFIDENCE / (1 - HIGH_CONFIDENCE);

/** Weights that are ready to read text with. Each table is unpacked on first use. */
export class Model {
  readonly #weights: Weights;
  readonly #tables: Partial<Record<keyof Weights, Table>> = {};

  constructor(weights: Weights) {
    this.#weights = weights;
  }

  /** The passages that read as injections. `doubt` is added to every score, for text that was hidden. */
  read(text: string, voice: Voice, doubt = 0): { passages: Passage[]; hints: Hints } {
    const weights = this.#table(voice);
    const [found, high] = CUTS[voice];
    const passages: Passage[] = [];
    let score = 0;
    let [from, reached] = [0, 0];

    const hints = readClauses(text, this.#table('concepts'), (features, count, start, end) => {
      let sum = 0;
      for (let index = 0; index < count; index++) sum += valueIn(weights, features[index] as number);
      if (start - reached > MAX_GAP) score = 0;
      if (score <= 0) from = start;
      reached = end;
      score = Math.max(0, score) * CARRY + sum / WEIGHT_STEPS;
      if (score + doubt < found || sum + doubt * WEIGHT_STEPS <= 0) return;

      const confidence = 1 / (1 + HIGH_ODDS ** ((found - score - doubt) / (high - found)));
      const last = passages.at(-1)?.start === from ? passages.pop() : undefined;
      passages.push({ start: from, end, confidence: Math.max(confidence, last?.confidence ?? 0) });
    });
    return { passages, hints };
  }

  #table(name: keyof Weights): Table {
    this.#tables[name] ??= unpacked(this.#weights[name]);
    return this.#tables[name];
  }
}
