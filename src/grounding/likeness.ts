// What two texts can be compared by: the figures that each gives, and its pairs of words.
import { matchesOf } from '../guards/finding.ts';
import { sentencesOf } from './sentences.ts';
import { isContent, pairOf, stemsOf } from './words.ts';

/** A number that says how much, as against one that says which. */
const QUANTITY =
  /(?<=\b(?:is|are|was|were|be|of|to|at|within|costs?|takes?|lasts?|gets?|has|have) |[$€£])\d[\d,]{0,20}(?:\.\d{1,9})?|\b\d{1,3}(?:\.\d{1,9})?(?= ?%)/gi;
const MIN_WORDS = 2;

/** By the words of each sentence that gives one quantity, that quantity. Words that the text gives several for are left out. */
export function figuresIn(text: string): Map<string, number> {
  const figures = new Map<string, number>();
  for (const { start, end } of sentencesOf(text)) {
    const sentence = text.slice(start, end);
    const [only, another] = matchesOf(QUANTITY, sentence);
    if (!only || another) continue;
    const words = stemsOf(sentence.replace(QUANTITY, ' ')).filter(isContent);
    const [claim, figure] = [words.sort().join(), Number(only[0].replaceAll(',', ''))];
    if (words.length >= MIN_WORDS)
      figures.set(claim, (figures.get(claim) ?? figure) === figure ? figure : Number.NaN);
  }
  return new Map([...figures].filter(([, figure]) => !Number.isNaN(figure)));
}

/** A text's pairs of neighbouring words, less its grammar. */
export function pairsIn(text: string): Set<number> {
  const words = stemsOf(text).filter(isContent);
  return new Set(words.slice(1).map((word, index) => pairOf(words[index] ?? 0, word)));
}
