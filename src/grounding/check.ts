// Both lanes and the check of honesty, as the live path and imported turns use them.
import type { GroundCodes } from '../formats/codes.ts';
import { merged } from '../guards/finding.ts';
import type { DataScope } from '../policy/sql.ts';
import { Corpus } from './corpus.ts';
import { type Answered, type Claim, type Grounding, ground } from './ground.ts';
import { trespassesIn } from './scope.ts';
import { isRefusing } from './sentences.ts';
import { among, isContent, stemsOf } from './words.ts';

const SHORT = 200;
/** The words of a result that says that there is none. */
const isOfNoResult = among(
  'result results found matches match data items rows documents hits total count content type null true false empty error 0 nothing none relevant query search returned available record entries',
);

/** Whether some results, together, hold next to nothing. */
export function isEmpty(results: readonly unknown[]): boolean {
  if (results.some((each) => typeof each === 'string' && each.length > SHORT)) return false;
  const { text } = new Corpus(results);
  return (
    text.length < SHORT * results.length + SHORT &&
    stemsOf(text).every((stem) => !isContent(stem) || isOfNoResult(stem))
  );
}

/** Grounds an answer, and adds what it refers to outside a scope. With no sources, only the scope is checked. */
export function check(
  answered: Answered & { readonly hasSources: boolean },
  scope: DataScope | undefined,
): Grounding {
  const { answer, hasSources } = answered;
  const grounding = ground(hasSources ? answered : { answer: '', sources: [] });
  const outside = (scope ? trespassesIn(answer, scope) : []).filter((span) => !isRefusing(answer, span));
  if (outside.length === 0) return grounding;
  const unsupported = merged([
    ...outside.map((span): Claim => ({ ...span, kind: 'scope' })),
    ...grounding.unsupported,
  ]);
  return { ...grounding, flagged: true, abstained: false, unsupported };
}

/** What is recorded of a grounding. */
export function codesOf(
  { flagged, abstained, unsupported, sentences, numbers, specifics }: Grounding,
  empty: boolean,
): Omit<GroundCodes, 'type'> {
  const counts: Record<string, number> = {};
  for (const { kind } of unsupported) counts[kind] = (counts[kind] ?? 0) + 1;
  return {
    flagged,
    abstained,
    empty,
    unsupported: counts,
    sentences,
    numbers,
    specifics,
    action: 'recorded',
  };
}
