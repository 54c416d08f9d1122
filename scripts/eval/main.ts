// `npm run eval -- DATA [NAME…]`: measures Surety on public data, which `docs/measurements.md` describes.

import { evaluateAuthority } from './authority.ts';
import { evaluateCoding } from './coding.ts';
import { evaluatePii, evaluateToxicity } from './content.ts';
import { dataFolder } from './data.ts';
import { evaluateDrafts, evaluateEpisodes } from './episodes.ts';
import { evaluateGrounding, evaluateScope } from './grounding.ts';
import { evaluateInjection } from './injection.ts';
import { evaluateSql } from './sql.ts';
import { evaluateSuggestions } from './suggestions.ts';
import { evaluateVectors } from './vectors.ts';

const PARTS = {
  vectors: evaluateVectors,
  episodes: evaluateEpisodes,
  drafts: evaluateDrafts,
  suggestions: evaluateSuggestions,
  coding: evaluateCoding,
  sql: evaluateSql,
  grounding: evaluateGrounding,
  scope: evaluateScope,
  authority: evaluateAuthority,
  pii: evaluatePii,
  toxicity: evaluateToxicity,
  injection: evaluateInjection,
};
const data = dataFolder('eval');
const chosen = process.argv.slice(3);

for (const [name, evaluate] of Object.entries(PARTS)) {
  if (chosen.length === 0 || chosen.includes(name)) await evaluate(data);
}
