// What a scanner or a validator finds in one file.
import { firstWhere } from '../formats/sorted.ts';

/** One thing that is wrong, or worth knowing. Its message never quotes a secret or an injection. */
export interface Flaw {
  /** From 1. In a PDF, the page. */
  readonly line: number;
  /** The offset, which tells apart two on one line. */
  readonly at?: number;
  readonly type: string;
  readonly message: string;
  /** A `caveat` signs. What `blocks` can be acknowledged, and what is `fatal` can only be mended. */
  readonly level: 'caveat' | 'blocks' | 'fatal';
}

/** The flaw of something that is not what its kind must be. */
export function malformed(line: number, message: string): Flaw {
  return { line, type: 'malformed', message, level: 'fatal' };
}

/** A flaw that signs. */
export function caveat(line: number, type: string, message: string): Flaw {
  return { line, type, message, level: 'caveat' };
}

/** Gives the line of an offset in a text. */
export function linesOf(text: string): (offset: number) => number {
  let ends: number[] | undefined;
  return (offset) => {
    ends ??= Array.from(text.matchAll(/\n/g), ({ index }) => index);
    return 1 + firstWhere(ends, (end) => end >= offset);
  };
}

/** The flaws of a first reading, and those that a second reading of the same lines adds. */
export function together(first: readonly Flaw[], second: readonly Flaw[]): Flaw[] {
  const keyOf = ({ line, type, level }: Flaw): string => `${line} ${type} ${level}`;
  const known = new Set(first.map(keyOf));
  return [...first, ...second.filter((flaw) => !known.has(keyOf(flaw)))];
}
