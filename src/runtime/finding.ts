// Finding turns, the latest first. There is no index of words, which erasure would have to reach, so each request
// searches for a short while and says where it stopped.
import { conversationChain } from '../formats/entry.ts';
import { canonicalJson, parsedJson } from '../formats/json.ts';
import type { Search } from '../ledger/store.ts';
import type { Placed, Vault } from '../ledger/vault.ts';

/** A turn in a list. */
export interface TurnSummary {
  readonly turn: string;
  readonly agent: string;
  readonly conversation: string;
  readonly parent?: string;
  /** ISO 8601. */
  readonly time: string;
  /** The start of it. */
  readonly message?: string;
  readonly verdict?: 'passed' | 'failed';
}

/** Some things, with the position that the next page is to be before. */
export interface Paged<Item> {
  readonly items: Item[];
  readonly next?: string;
}

const WINDOW_ROWS = 5000;
const SEARCH_MS = 80;
const MAX_MESSAGE = 200;

/** The text that an entry holds if it has these codes. */
export function textsOf(codes: Readonly<Record<string, string | undefined>>): string[] {
  return Object.entries(codes).flatMap(([key, value]) =>
    value === undefined ? [] : `"${key}":${canonicalJson(value)}`,
  );
}

/** The latest entries before a position that fit a search. A page may be short, or empty, and still have a next. */
export async function searchBack(
  vault: Vault,
  search: Pick<Search, 'texts' | 'body' | 'limit'>,
  before?: number,
): Promise<Paged<Placed>> {
  const deadline = performance.now() + SEARCH_MS;
  const items: Placed[] = [];
  let to = Math.min(before ?? Number.POSITIVE_INFINITY, await vault.store.size());
  do {
    const from = Math.max(0, to - WINDOW_ROWS);
    const rows = await vault.store.searchRows({
      ...search,
      from,
      to,
      limit: search.limit - items.length,
      isBackwards: true,
    });
    items.push(...rows.map((row) => vault.read(row)));
    to = items.length === search.limit ? (items.at(-1)?.position ?? 0) : from;
  } while (to > 0 && items.length < search.limit && performance.now() < deadline);
  return { items, next: to > 0 ? String(to) : undefined };
}

async function summaryOf(vault: Vault, turn: string): Promise<TurnSummary[]> {
  const found = await vault.find(turn);
  const start = found.find(({ entry }) => entry.type === 'turn');
  if (start?.entry.type !== 'turn') return [];
  const { agent = '', conversation = '', parent, at, time } = start.entry;
  const { message } = (parsedJson((await vault.bodyOf(start))?.body ?? '') ?? {}) as { message?: string };
  const verdict = found.map(({ entry }) => entry).find((entry) => entry.type === 'verdict');
  return [
    {
      turn,
      agent,
      conversation,
      parent,
      time: new Date(at ?? time).toISOString(),
      message: message?.slice(0, MAX_MESSAGE),
      verdict: verdict && (verdict.danger ? 'failed' : 'passed'),
    },
  ];
}

/** The turns that `words` is the id of, or the conversation's, or else that have those words in any of their bodies. */
export async function findTurns(
  vault: Vault,
  { agent, words, before, limit }: { agent?: string; words?: string; before?: number; limit: number },
): Promise<Paged<TurnSummary>> {
  const named = words && /^[0-9a-f]{8,16}$/.test(words) ? (await vault.find(words)).slice(0, limit) : [];
  const [first] = words ? await vault.store.readChain(conversationChain(words), 0, 1) : [];
  const search =
    words && !first
      ? { texts: textsOf({ agent }), body: JSON.stringify(words).slice(1, -1) }
      : { texts: textsOf({ type: 'turn', agent, conversation: words || undefined }) };
  const { items, next } =
    named.length > 0
      ? { items: named, next: undefined }
      : await searchBack(vault, { ...search, limit }, before);

  const turns = new Set(items.flatMap(({ entry }) => entry.turn ?? []));
  const summaries = await Promise.all([...turns].map((turn) => summaryOf(vault, turn)));
  return { items: summaries.flat(), next: Number(next) > (first?.position ?? 0) ? next : undefined };
}
