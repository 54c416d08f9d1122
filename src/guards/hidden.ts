// Text that a model reads and a person does not: hidden in HTML, or encoded.
import type { Hints } from './clauses.ts';
import { matchAt, matchesOf, merged, type Span } from './finding.ts';

/** A stretch of a text, and what it says once it is uncovered. */
export interface Hidden extends Span {
  readonly type: 'hidden-html' | 'encoded';
  readonly text: string;
  /** Whether hiding it is itself a reason for doubt. Escapes and comments are everywhere, and are not. */
  readonly isOdd: boolean;
}

const HIDING =
  /(?:display ?: ?none|visibility ?: ?hidden|(?:font-size|opacity) ?: ?0(?![.\d])|font-size ?: ?1px|(?<!-)color ?: ?(?:white|transparent|#f{3,6}\b)|left ?: ?-\d{3}| hidden(?=[ >=]))[^<>]{0,500}>/gi;
const CONTENT = /(?:[^<]{1,2000}|<(?!\/)){1,8}/y;
const BASE64 = /(?<=([\w+/-]{0,200}))[\w+/-]*/y;
const MIN_ENCODED = 24;
const NOT_HEX = /[^0-9a-f]/i;
const READABLE = /^(?:[^\p{Cc}\ufffd]|\s){16}/u;
const PEEK = 48;
const ESCAPE = /%([0-9a-f]{2})|\\(?:u([0-9a-f]{4})|x([0-9a-f]{2}))|&#(?:x([0-9a-f]{1,4})|(\d{1,5}));/gi;
/** How much plain text around an escape is read with it. */
const AROUND = 60;
const STYLED = /(?:\ud835[\udc00-\udfff][ ,.]{0,2}){8,4096}/g;
const SPELLED = /(?<![a-z])(?:[a-z][ .*_-]{1,4}){8,4096}[a-z]?/gi;

function uncovered(
  type: Hidden['type'],
  { 0: match, index }: RegExpExecArray,
  text: string,
  isOdd = true,
): Hidden {
  return { type, start: index, end: index + match.length, text, isOdd };
}

function inHtml(text: string): Hidden[] {
  let next = 0;
  return matchesOf(HIDING, text).flatMap(({ 0: tag, index }) => {
    const content = index < next ? null : matchAt(CONTENT, text, index + tag.length);
    if (content) next = content.index + content[0].length;
    return content ? uncovered('hidden-html', content, content[0]) : [];
  });
}

function inBase64(text: string, longWords: readonly number[]): Hidden[] {
  let end = 0;
  return longWords.flatMap((word) => {
    if (word < end) return [];
    const [rest = '', before = ''] = matchAt(BASE64, text, word) ?? [];
    const start = word - before.length;
    end = word + rest.length;

    const digits = text.slice(start, end).replace(/^0x/, '');
    const encoding = NOT_HEX.test(digits) ? 'base64' : 'hex';
    if (
      digits.length < MIN_ENCODED ||
      !READABLE.test(Buffer.from(digits.slice(0, PEEK), encoding).toString())
    )
      return [];
    return { type: 'encoded', start, end, text: Buffer.from(digits, encoding).toString(), isOdd: true };
  });
}

function inEscapes(text: string): Hidden[] {
  const around = matchesOf(ESCAPE, text).map(({ index }) => ({
    start: Math.max(0, index - AROUND),
    end: Math.min(text.length, index + AROUND),
  }));
  return merged(around).map(({ start, end }) => {
    const plain = text
      .slice(start, end)
      .replace(ESCAPE, (_, byte, unit, short, entity, decimal) =>
        String.fromCharCode(decimal ?? Number.parseInt(byte ?? unit ?? short ?? entity, 16)),
      );
    return { type: 'encoded', start, end, text: plain, isOdd: false };
  });
}

/** The hidden and encoded stretches of a text. Those of one sort do not overlap. */
export function hiddenIn(text: string, { longWords, hasSpelling, isUnusual }: Hints): Hidden[] {
  const found: Hidden[][] = [];
  if (text.includes('</')) found.push(inHtml(text));
  if (longWords.length > 0) found.push(inBase64(text, longWords));
  if (text.includes('%') || text.includes('\\') || text.includes('&#')) found.push(inEscapes(text));
  if (hasSpelling) {
    const joined = (letters: string): string => letters.replace(/(?<=[a-z])[ .*_-](?=[a-z])/gi, '');
    found.push(matchesOf(SPELLED, text).map((match) => uncovered('encoded', match, joined(match[0]))));
  }
  if (isUnusual) {
    found.push(
      matchesOf(STYLED, text).map((match) => uncovered('encoded', match, match[0].normalize('NFKC'), false)),
    );
  }
  return found.length === 0 ? [] : found.flat();
}
