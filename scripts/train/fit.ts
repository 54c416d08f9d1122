// Logistic regression on clauses. An attack teaches through its best-scoring passage, and harmless text through all of it.
import { GENERAL, hashOfWord, readClauses } from '../../src/guards/clauses.ts';
import { CARRY, VOICES, type Voice, WEIGHT_STEPS, type Weights } from '../../src/guards/model.ts';
import { packed, type Table, tableOf } from '../../src/guards/table.ts';
import { type Example, linesOf } from './examples.ts';
import { mixed } from './patterns.ts';

const EPOCHS = 12;
/** Concepts learn faster than words, since they carry over to wordings and languages that were never seen. */
const RATE = { word: 0.06, general: 0.08 };
/** The share of features that each step hides, so that no attack is known by one word alone. */
const DROPOUT = 0.4;
const SMOOTHING = 0.5;
const MIN_GRADIENT = 1e-3;
/** Smaller weights, in steps, are not kept. */
const MIN_WEIGHT = 4;
const MAX_WEIGHT = 127;
/** Each feature has a weight for each voice, and one that they share. */
const SHARED = VOICES.length;
const WIDTH = SHARED + 1;

/** An example, as the places of its features' weights, clause by clause. */
interface Lesson extends Example {
  readonly clauses: readonly Int32Array[];
  order: number;
}

/** What has been learned so far, with {@link WIDTH} places for each feature. */
interface Learned {
  readonly weights: Float32Array;
  readonly squares: Float32Array;
  readonly rates: Float32Array;
}

function conceptTable(): Table {
  const lines = linesOf('training/concepts.txt').filter((line) => !line.startsWith('#'));
  const entries = lines.flatMap((line, index) =>
    line
      .split(' ')
      .slice(1)
      .flatMap((written) => {
        const [stem = '', endings = ''] = written.split(/[()]/);
        return endings.split('|').map((ending) => [hashOfWord(stem + ending), index + 1] as const);
      }),
  );
  return tableOf(entries);
}

function learn(
  { isAttack, voice, weight, clauses, order }: Lesson,
  { weights, squares, rates }: Learned,
): void {
  const own = VOICES.indexOf(voice);
  const isKept = (place: number): boolean => mixed(place + order) >= DROPOUT * 2 ** 32;
  const scores: number[] = [];
  for (const places of clauses) {
    let sum = 0;
    for (const place of places)
      if (isKept(place)) sum += (weights[place + own] ?? 0) + (weights[place + SHARED] ?? 0);
    scores.push(Math.max(0, scores.at(-1) ?? 0) * CARRY + sum / (1 - DROPOUT));
  }

  const best = scores.indexOf(Math.max(...scores));
  let gradient = 0;
  for (let index = scores.length - 1; index >= 0; index--) {
    const score = scores[index] ?? 0;
    const chance = 1 / (1 + Math.exp(-score));
    const error = !isAttack ? chance : index === best ? chance - 1 : 0;
    gradient = (score > 0 ? gradient * CARRY : 0) + weight * error;
    if (Math.abs(gradient) < MIN_GRADIENT) continue;

    for (const place of clauses[index] ?? []) {
      if (!isKept(place)) continue;
      for (const at of [place + own, place + SHARED]) {
        const square = (squares[at] ?? 0) + gradient ** 2; // AdaGrad
        squares[at] = square;
        weights[at] = (weights[at] ?? 0) - ((rates[place] ?? 0) * gradient) / Math.sqrt(square + SMOOTHING);
      }
    }
  }
}

/** Reads examples once. The result learns weights from those that `chooses` accepts. */
export function trainer(examples: readonly Example[]): (chooses?: (example: Example) => boolean) => Weights {
  const table = conceptTable();
  const places = new Map<number, number>();
  const placeOf = (key: number): number => {
    if (!places.has(key)) places.set(key, places.size * WIDTH);
    return places.get(key) ?? 0;
  };

  const read = new Map<string, Int32Array[]>();
  const all = examples.map((example): Lesson => {
    const clauses = read.get(example.text) ?? [];
    if (!read.has(example.text))
      readClauses(example.text, table, (hashes, count) => clauses.push(hashes.slice(0, count).map(placeOf)));
    read.set(example.text, clauses);
    return { ...example, clauses, order: 0 };
  });
  const rates = new Float32Array(places.size * WIDTH);
  for (const [key, place] of places) rates[place] = key & GENERAL ? RATE.general : RATE.word;

  return (chooses = () => true) => {
    const learned = {
      rates,
      weights: new Float32Array(rates.length),
      squares: new Float32Array(rates.length),
    };
    const lessons = all.filter(chooses);
    for (let epoch = 0; epoch < EPOCHS; epoch++) {
      for (const [index, lesson] of lessons.entries()) lesson.order = mixed(epoch * lessons.length + index);
      for (const lesson of lessons.toSorted((a, b) => a.order - b.order)) learn(lesson, learned);
    }

    const weightsOf = (voice: Voice): string => {
      const entries: [number, number][] = [];
      for (const [key, place] of places) {
        const weight =
          (learned.weights[place + VOICES.indexOf(voice)] ?? 0) + (learned.weights[place + SHARED] ?? 0);
        const steps = Math.max(-MAX_WEIGHT, Math.min(MAX_WEIGHT, Math.round(weight * WEIGHT_STEPS)));
        if (Math.abs(steps) >= MIN_WEIGHT) entries.push([key, steps]);
      }
      return packed(tableOf(entries.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))));
    };
    return {
      concepts: packed(table),
      user: weightsOf('user'),
      data: weightsOf('data'),
      guidance: weightsOf('guidance'),
    };
  };
}
