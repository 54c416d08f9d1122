/** The guards. Each finds one kind of thing. */
export const KINDS = ['injection', 'pii', 'secret', 'toxicity', 'exfil'] as const;
/** One of {@link KINDS}. */
export type Kind = (typeof KINDS)[number];

/** The ways by which text reaches a model, and last the way by which it leaves. */
export const CHANNELS = [
  'user',
  'tool_result',
  'document',
  'description',
  'memory',
  'arguments',
  'answer',
] as const;
/** One of {@link CHANNELS}. */
export type Channel = (typeof CHANNELS)[number];

/** UTF-16 offsets into a text, the end exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** What a guard found. It carries a category and a place, and never the value. */
export interface Finding extends Span {
  readonly kind: Kind;
  readonly type: string;
  /** For an injection: from 0.5 to 1. */
  readonly confidence?: number;
}

/** The confidence from which an injection is refused, or makes a conversation suspect. */
export const HIGH_CONFIDENCE = 0.9;

/** Not inside a word. An escape such as `\n` or `%20` ends in a word character, yet separates. */
export const WORD_START = String.raw`(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-F]{2}))`;

/** Orders spans by position, the longer first. */
export function byPosition(a: Span, b: Span): number {
  return a.start - b.start || b.end - a.end;
}

/** Spans in order of position. One that starts inside an earlier one is merged into it. */
export function merged<Each extends Span>(spans: Each[]): Each[] {
  if (spans.length < 2) return spans;
  const result: Each[] = [];
  for (const span of spans.sort(byPosition)) {
    const last = result.at(-1);
    if (!last || span.start >= last.end) result.push(span);
    else if (span.end > last.end) result[result.length - 1] = { ...last, end: span.end };
  }
  return result;
}

/** A text from `from` on, with some spans replaced. They must be in order, and must not overlap. */
export function replaced<Each extends Span>(
  text: string,
  spans: readonly Each[],
  replacement: (span: Each) => string,
  from = 0,
): string {
  let result = '';
  let next = from;
  for (const span of spans) {
    result += text.slice(next, span.start) + replacement(span);
    next = span.end;
  }
  return result + text.slice(next);
}

/** Every match of a global pattern that cannot match nothing. Unlike `matchAll`, it does not copy the pattern. */
export function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) matches.push(match);
  return matches;
}

/** The match of a sticky pattern at one position. With a look-behind, that asks what stands before it. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}
