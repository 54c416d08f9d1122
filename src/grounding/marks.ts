// How an answer shows what its sources do not bear out. That is never the same as false.
import { replaced } from '../guards/finding.ts';
import type { Claim } from './ground.ts';

/** What is said in place of specifics for which retrieval found nothing. */
export const NOT_COVERED = 'The knowledge base does not cover this.';
const MAX_LISTED = 10;
const MAX_QUOTED = 60;

/** An answer with a mark after each unsupported span. */
export function marked(answer: string, claims: readonly Claim[]): string {
  return replaced(answer, claims, ({ start, end, kind }) => {
    const mark = kind === 'scope' ? '[outside the scope]' : '[unsupported]';
    return answer.slice(start, end) + (answer.endsWith('```', end) ? '\n' : ' ') + mark;
  });
}

/** The same as a note, to follow an answer that has streamed already. */
export function noteOn(answer: string, claims: readonly Claim[]): string {
  const texts = new Set(
    claims.map(({ start, end }) =>
      answer
        .slice(start, Math.min(end, start + MAX_QUOTED))
        .replace(/[\s`]+/g, ' ')
        .trim(),
    ),
  );
  return texts.size === 0
    ? ''
    : `\n\n[Unsupported by the sources: ${[...texts].slice(0, MAX_LISTED).join('; ')}]`;
}

/** An answer without the marks that {@link marked} put in, so that its spans fit it again. */
export function unmarked(answer: string): string {
  return answer.replace(/[ \n]\[(?:unsupported|outside the scope)\]/g, '');
}
