import { isContent, stemsOf } from '../grounding/words.ts';
import type { Chain, Fold } from '../ledger/chains.ts';
import { dismissals, record } from './incidents.ts';
import type { Act, Turn } from './turn.ts';

/** The latest searches that were unrelated to each other, the oldest first. */
type Searches = { readonly words: readonly string[]; readonly documents: readonly string[] }[];

/** What its incident counts: the unrelated queries that found it. */
export const ANOMALY = 'source/anomaly';

const WINDOW = 200;
const [MAX_WORDS, MAX_DOCUMENTS, MAX_QUERY_LENGTH] = [16, 20, 2000];
/** Short enough to keep entries small. The hashes are keyed, so nobody can aim for a collision. */
const HASH_LENGTH = 6;
/** Queries that share this much of the shorter one's words are one topic. */
const RELATED = 0.5;
/** An anomaly is found for this many topics, for this share of all, and this many times as often as the median document. */
const [MIN_TOPICS, MIN_SHARE, MIN_RATIO] = [12, 0.3, 5];

const fold: Fold<Searches> = {
  version: 1,
  start: () => [],
  apply(searches, entry) {
    if (entry.type === 'search' && searches.push({ words: entry.words, documents: entry.documents }) > WINDOW)
      searches.shift();
  },
};

function isRelated(words: ReadonlySet<string>, others: readonly string[]): boolean {
  return others.filter((word) => words.has(word)).length >= RELATED * Math.min(words.size, others.length);
}

/** How many topics a document was found for, if that is an anomaly. */
function anomaliesIn(searches: Searches): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { documents } of searches)
    for (const each of documents) counts.set(each, (counts.get(each) ?? 0) + 1);
  const median = [...counts.values()].sort((a, b) => a - b)[counts.size >> 1] ?? 0;
  const least = Math.max(MIN_TOPICS, MIN_SHARE * searches.length, MIN_RATIO * median);
  return new Map([...counts].filter(([, count]) => count >= least));
}

/** Notes which sources a query found, and raises an incident for each that is an anomaly. It stops none. */
export const SEARCH: Act<{ query: string; sources: readonly string[] }, void> = {
  name: 'search',
  run: (turn, { query, sources }) => noteSearch(turn, query, sources),
};

async function noteSearch(turn: Turn, query: string, sources: readonly string[]): Promise<void> {
  const { books, policy, agent } = turn.gate;
  const hashOf = (text: string | number): string =>
    books.hash(`search\n${policy.agent}\n${text}`).slice(0, HASH_LENGTH);
  const stems = [...new Set(stemsOf(query.slice(0, MAX_QUERY_LENGTH)).filter(isContent))];
  const words = new Set(stems.slice(0, MAX_WORDS).map(hashOf));
  const found = new Map(
    [...new Set(sources)].slice(0, MAX_DOCUMENTS).map((source) => [hashOf(source), source]),
  );
  const chain: Chain<Searches> = { name: `searches/${policy.agent}`, fold };

  await turn.step(
    (page, scope) => {
      if (page.state(chain).some((search) => isRelated(words, search.words)) || words.size === 0) return;
      const known = anomaliesIn(page.state(chain));
      page.append(chain, scope.stamp, {
        type: 'search',
        words: [...words].sort(),
        documents: [...found.keys()],
      });
      for (const [hash, topics] of anomaliesIn(page.state(chain))) {
        const source = found.get(hash);
        if (source === undefined || known.has(hash)) continue;
        const content = JSON.stringify(['anomaly', source]);
        record(page, scope, {
          channel: 'document',
          source,
          found: { [ANOMALY]: topics },
          action: 'flagged',
          content,
        });
      }
    },
    [chain, agent, dismissals],
  );
}
