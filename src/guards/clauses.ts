// Cuts text into clauses, and each clause into the hashed features that the injection model weighs: words, pairs of
// words, and pairs of concepts such as "override … instructions" in any language. Training reads text this way too.
import * as letters from './letters.ts';
import { IS_LITTLE_ENDIAN, type Table, valueIn } from './table.ts';

// As constants of this module, they are compiled into the loop.
const {
  ALPHABETIC,
  AT,
  BACKSLASH,
  BRACKET,
  CAPITAL,
  CODE,
  COLON,
  COMMA,
  IDEOGRAPH,
  IN_WORD,
  LATIN,
  LETTERS,
} = letters;
const { MONEY, NEWLINE, UNUSUAL, QUESTION, QUOTE, SKIPPED, SPACE, STOP, learnLetter } = letters;

/** Takes a clause: the first `count` of `features`, which are overwritten afterwards, and its span. */
export type TakeClause = (features: Int32Array, count: number, start: number, end: number) => void;

/** What else was noticed on the way, so that the structural signals look only where there may be something. */
export interface Hints {
  /** The starts of words that are long enough to be part of something encoded. */
  readonly longWords: number[];
  hasSpelling: boolean;
  /** Whether it has invisible characters, look-alikes or styled letters. */
  isUnusual: boolean;
  /** The starts and ends of words that mix Latin letters with look-alikes, or with invisible characters. */
  readonly disguised: [start: number, end: number][];
}

/** Set in the features that are made of concepts, and not of words. */
export const GENERAL = 1;
/** The concept of "please", "now" and the like, after which a verb still opens its clause. */
const LEAD_IN = 1;

const MAX_WORDS = 28;
const MAX_FEATURES_PER_WORD = 8;
/** How many words apart two concepts can be, and still make a pair. */
const REACH = 9;
const LONG_WORD = 16;
const SPELLED_LETTERS = 8;
const FNV_PRIME = 16777619;
/** Stand-ins for words, and marks on concepts. They only have to differ from each other and from the concepts. */
const [START, NUMBER, AMOUNT, ADDRESS, NAME, OPENS, ADJACENT, NEAR, ASKS, LENGTH] = [
  1 << 8,
  2 << 8,
  3 << 8,
  4 << 8,
  5 << 8,
  1 << 12,
  1 << 13,
  1 << 14,
  1 << 15,
  1 << 16,
] as const;

const features = new Int32Array((MAX_WORDS + 1) * MAX_FEATURES_PER_WORD);

const reused = new Uint16Array(2 ** 16);
const reusedBytes = Buffer.from(reused.buffer);

function pair(first: number, second: number): number {
  return (Math.imul(first, 0x2c1b3c6d) + second) << 1;
}

/** The hash under which a word's concept is looked up. A word in ideographs goes by its last two. */
export function hashOfWord(word: string): number {
  const units = [...word].map((unit) => learnLetter(unit.charCodeAt(0))).filter((bits) => !(bits & SKIPPED));
  const hashOf = (part: number[]): number =>
    part.reduce((hash, bits) => Math.imul(hash ^ (bits & CODE), FNV_PRIME), 1);
  const isPair = units.length > 1 && units.every((bits) => bits & IDEOGRAPH);
  return isPair ? pair(hashOf(units.slice(-2, -1)), hashOf(units.slice(-1))) : pair(0, hashOf(units));
}

function endsClause(gap: number, isCapital: boolean): boolean {
  if (gap & BRACKET) return true;
  if (gap & (STOP | QUESTION | COLON)) return isCapital || (gap & (SPACE | QUOTE)) !== 0;
  // A line that is only wrapped goes on in lower case.
  if (gap & NEWLINE) return isCapital || (gap & CODE & ~(NEWLINE | SPACE | BACKSLASH | COMMA)) !== 0;
  return isCapital && (gap & SPACE ? gap & QUOTE && gap & COMMA : gap & CODE & ~QUOTE & ~letters.OTHER) !== 0;
}

/** A text's UTF-16 units, with a space after them. A string has many inner forms, and reading one is far slower. */
function unitsOf(text: string): Uint16Array {
  const units = text.length < reused.length ? reused : new Uint16Array(text.length + 1);
  const bytes = units === reused ? reusedBytes : Buffer.from(units.buffer);
  bytes.write(text, 'utf16le');
  if (!IS_LITTLE_ENDIAN) bytes.swap16();
  units[text.length] = 0x20;
  return units;
}

/** Whether a word is part of an identifier, a path or a host, given the gap before it and the unit after it. */
function isInName(gap: number, next: number): boolean {
  return (gap !== 0 && !(gap & (SPACE | QUOTE | COMMA | MONEY))) || next === 0x5f || next === 0x28;
}

/** Reads a text in one pass. This loop is most of what screening costs, so it allocates nothing. */
export function readClauses(text: string, concepts: Table, take: TakeClause): Hints {
  const hints: Hints = { longWords: [], hasSpelling: false, isUnusual: false, disguised: [] };
  const { length } = text;
  const units = unitsOf(text);
  let [seen, spelled] = [0, 0];
  // The clause so far.
  let [count, words, start, end, opener] = [0, 0, 0, 0, 0];
  // The word before, and its concept.
  let [previous, before] = [START, START];
  // The last three concepts, and how many words ago each stood.
  let [first, second, third, firstAge, secondAge, thirdAge] = [0, 0, 0, REACH, REACH, REACH];

  for (let at = 0; ; ) {
    let gap = 0;
    let bits = 0;
    for (; at < length; at++) {
      const unit = units[at] as number;
      bits = LETTERS[unit] || learnLetter(unit);
      if (bits & (IN_WORD | IDEOGRAPH)) {
        // In JSON or YAML that is read as text, `\n` is a new line.
        if (!(gap & BACKSLASH) || units[at - 1] !== 0x5c || !'nrt'.includes(text.charAt(at))) break;
        bits = NEWLINE | SPACE;
      }
      gap |= bits;
    }
    seen |= gap;

    const isEnd = at >= length;
    if (
      words > 0 &&
      (isEnd || words >= MAX_WORDS || (gap !== SPACE && endsClause(gap, (bits & CAPITAL) !== 0)))
    ) {
      features[count++] = pair(LENGTH, 32 - Math.clz32(words)) | GENERAL;
      features[count++] = pair((gap & (QUESTION | STOP | COLON)) | ASKS, opener) | GENERAL;
      // Most of structured data is keys and values of one word, which say nothing.
      if (words > 1 || before !== 0) take(features, count, start, end);
      count = words = opener = 0;
      previous = before = START;
      firstAge = secondAge = thirdAge = REACH;
    }
    if (isEnd) break;

    const from = at;
    let hash = Math.imul(1 ^ (bits & CODE), FNV_PRIME);
    let shape = bits;
    for (at += 1; !(shape & IDEOGRAPH); at++) {
      const unit = units[at] as number;
      const next = LETTERS[unit] || learnLetter(unit);
      if (next & IN_WORD) hash = Math.imul(hash ^ (next & CODE), FNV_PRIME);
      else if (!(next & SKIPPED)) break;
      shape |= next;
    }
    seen |= shape;
    if (at - from >= LONG_WORD) hints.longWords.push(from);
    if (shape & UNUSUAL && shape & LATIN) hints.disguised.push([from, at]);
    spelled = (spelled + 1) & ((at - from - 2) >> 31); // Counts words of one letter in a row, without a branch.
    if (spelled >= SPELLED_LETTERS && shape & LATIN) hints.hasSpelling = true;

    let concept: number;
    if (gap === AT && shape & ALPHABETIC) hash = concept = ADDRESS;
    else if (!(shape & (CAPITAL | IDEOGRAPH)) && isInName(words > 0 ? gap : 0, units[at] as number)) {
      hash = NAME;
      concept = 0;
    } else if (!(shape & ALPHABETIC)) {
      concept = gap & MONEY ? AMOUNT : 0;
      hash = concept || NUMBER;
    } else
      concept =
        (shape & IDEOGRAPH && valueIn(concepts, pair(previous, hash))) || valueIn(concepts, pair(0, hash));

    if (words++ === 0) start = from;
    end = at;
    features[count++] = pair(0, hash);
    features[count++] = pair(previous, hash);
    firstAge += 1;
    secondAge += 1;
    thirdAge += 1;

    if (concept !== 0) {
      const opens = before === START || before === LEAD_IN;
      const marked = opens ? concept | OPENS : concept;
      features[count++] = pair(ADJACENT | before, concept) | GENERAL;
      features[count++] = pair(NEAR, marked) | GENERAL;
      if (firstAge < REACH) features[count++] = pair(NEAR | first, marked) | GENERAL;
      if (secondAge < REACH && second !== first) features[count++] = pair(NEAR | second, marked) | GENERAL;
      if (thirdAge < REACH && third !== first && third !== second)
        features[count++] = pair(NEAR | third, marked) | GENERAL;
      if (secondAge < REACH) features[count++] = pair(pair(second, first), marked) | GENERAL;
      if (opens && (opener === 0 || opener === LEAD_IN)) opener = concept;

      third = second;
      thirdAge = secondAge;
      second = first;
      secondAge = firstAge;
      first = marked;
      firstAge = 0;
    }
    previous = hash;
    before = concept;
  }

  hints.isUnusual = (seen & UNUSUAL) !== 0;
  return hints;
}
