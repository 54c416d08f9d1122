import { distance } from 'fastest-levenshtein';

const MAX_LISTED = 20;

/** Says what was probably meant by a word that is not one of `known`, or else lists them. */
export function suggest(word: string, known: readonly string[]): string {
  const [nearest] = known
    .map((candidate) => ({ candidate, cost: distance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ candidate, cost }) => cost <= Math.max(2, candidate.length / 3) && cost < candidate.length)
    .sort((a, b) => a.cost - b.cost);
  if (nearest) return `Did you mean \`${nearest.candidate}\`?`;
  if (known.length === 0) return 'There are none to choose from.';
  return `Use one of: ${known.slice(0, MAX_LISTED).join(', ')}${known.length > MAX_LISTED ? ', …' : '.'}`;
}
