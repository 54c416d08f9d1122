// An answer's sentences, and the parts of them that only say what cannot be told.
import { matchesOf, type Span } from '../guards/finding.ts';

const SENTENCE =
  /[^\s](?:[^\n.!?。！？]|[.!?](?!\s|$)|\.(?<=\b(?:[A-Z]|Mrs?|Ms|Dr|St|vs|Inc|\d\d?)\.)){0,2000}[.!?。！？]?/g;
const REFUSAL =
  /\b(?:(?:can(?:no|['’])t|could ?n[o'’]t|unable to|not able to|did ?n[o'’]t|do(?:es)? ?n[o'’]t|no) (?:\w+ ){0,2}?(?:find|found|know|answer|tell|say|determine|locate|see|help|cover|mention|contain|specify|provide|have access|access|information|records?|results?|data)|(?:outside|beyond|not (?:with)?in) (?:of )?my (?:scope|remit))\b/i;
/** Where a sentence goes on to say something else. */
const CLAUSE = /.+?(?=\b(?:but|however|though|although|so|and (?:your?|it|I|we|they))\b|;|$)/gi;
const MAX_SENTENCE = 500;

/** Where a pattern matches. */
export function spansOf(pattern: RegExp, text: string): Span[] {
  return matchesOf(pattern, text).map(({ 0: match, index }) => ({ start: index, end: index + match.length }));
}

/** A text's sentences. */
export function sentencesOf(text: string): Span[] {
  return spansOf(SENTENCE, text);
}

/** The clauses of a sentence that refuse. */
export function refusalsIn(text: string, { start, end }: Span): Span[] {
  const sentence = text.slice(start, end);
  return (REFUSAL.test(sentence) ? matchesOf(CLAUSE, sentence) : []).flatMap(({ 0: clause, index }) =>
    REFUSAL.test(clause) ? { start: start + index, end: start + index + clause.length } : [],
  );
}

/** The sentence that a span starts in. */
export function sentenceAround(text: string, span: Span): Span {
  const from = Math.max(0, span.start - MAX_SENTENCE);
  const own = sentencesOf(text.slice(from, span.start + MAX_SENTENCE)).find(
    ({ end }) => from + end > span.start,
  );
  return own ? { start: from + own.start, end: from + own.end } : span;
}

/** Whether a span is in a clause that refuses. */
export function isRefusing(text: string, span: Span): boolean {
  return refusalsIn(text, sentenceAround(text, span)).some(
    ({ start, end }) => start <= span.start && span.start < end,
  );
}
