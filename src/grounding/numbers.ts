// An answer's numbers, against its sources' and against each other.
import { matchAt, type Span } from '../guards/finding.ts';
import { type Amount, numbersIn, spelledIn } from './amounts.ts';
import type { Corpus } from './corpus.ts';
import { Figures } from './figures.ts';

/** Numbers that only count off the answer's own parts, or its sources. */
const COUNTS_OFF =
  /(?<=(?:^|\n)[\s*#>(]{0,8}(?=\d\d?[.):])|\n\| ?(?=\d\d? {0,8}\|)|\b(?:passages?|steps?|sources?|options?|methods?|documents?|parts?|tips?|questions?) ?(?:\d,? (?:and |& |or )?){0,4}#?|\[(?:\d+, ?){0,8}|[a-z])|(?=\d+[- ]words?\b)/iy;
const ROUGHLY = /(?<=(?:about|around|approximately|roughly|nearly|almost|over|under|than|some|~|≈) ?)/iy;
/** The most numbers that are tried against each other for sums. */
const MAX_TERMS = 24;
/** How many numbers are checked, and for how many of those that are missing a derivation is sought. */
const [MAX_CLAIMS, MAX_DERIVED] = [2000, 200];
/** The end of a longer number, such as a card's. */
const ENDING = /(?<=\bend(?:ing|s) (?:in|with) [*#]{0,4}|[*•x]{3} ?)/iy;

/** Whether a number follows from supported ones by one step of arithmetic, or is the sum of several in a row. */
function isDerived(claim: Amount, supported: readonly Amount[]): boolean {
  const terms = supported
    .toSorted((a, b) => Math.abs(a.start - claim.start) - Math.abs(b.start - claim.start))
    .slice(0, MAX_TERMS);
  const values = terms.sort((a, b) => a.start - b.start).map(({ values: [value = 0] }) => value);
  const results = values.flatMap((a, index) => {
    let sum = a;
    return values.slice(index + 1).flatMap((b) => {
      sum += b;
      const shares =
        claim.unit?.[0] === 'share'
          ? [(100 * a) / b, (100 * b) / a, (100 * Math.abs(a - b)) / a, (100 * Math.abs(a - b)) / b]
          : [];
      return [a + b, Math.abs(a - b), a * b, (a * b) / 100, a / b, b / a, sum, ...shares];
    });
  });
  if (claim.unit?.[0] === 'heat')
    results.push(...values.flatMap((each) => [each * 1.8 + 32, (each - 32) / 1.8]));
  return new Figures([{ values: results }]).bearOut({ ...claim, unit: undefined });
}

/** The numbers that an answer claims. */
export function checkNumbers(
  answer: string,
  corpus: Corpus,
  isSkipped: (span: Span) => boolean,
): { supported: Amount[]; missing: Amount[] } {
  // A small number in words mostly counts what the answer itself lists.
  const spelled = spelledIn(answer).filter(
    ({ values: [value = 0], unit }) => value > 12 || (unit && value > 2),
  );
  const claims = [...numbersIn(answer), ...spelled]
    .filter((amount) => !isSkipped(amount) && !matchAt(COUNTS_OFF, answer, amount.start))
    .slice(0, MAX_CLAIMS)
    .map((amount) => {
      const [value = 0] = amount.values;
      const roundTo = 10 ** (/0*$/.exec(String(value))?.[0].length ?? 0);
      const isRough = matchAt(ROUGHLY, answer, amount.start) !== null;
      return isRough ? { ...amount, slack: Math.max(amount.slack, Math.min(roundTo, value / 10)) } : amount;
    });

  const isEnding = ({ start, end }: Span): boolean =>
    matchAt(ENDING, answer, start) !== null && corpus.text.includes(answer.slice(start, end));
  const missing = new Set(claims.filter((claim) => !corpus.hasAmount(claim) && !isEnding(claim)));
  const supported = claims.filter((claim) => !missing.has(claim));
  for (const claim of [...missing].slice(0, MAX_DERIVED))
    if (isDerived(claim, supported) && missing.delete(claim)) supported.push(claim);
  return { supported, missing: [...missing] };
}
