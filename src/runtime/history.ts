// Reading the ledger back: the log, one decision, and the turn that a receipt is for.
import { setTimeout } from 'node:timers/promises';
import { conversationChain, type Entry } from '../formats/entry.ts';
import { SuretyError } from '../formats/errors.ts';
import type { Json } from '../formats/json.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { PAGE_ROWS, type Placed, type Vault } from '../ledger/vault.ts';
import { chainOfConversation } from './conversation.ts';
import { stampOf } from './holding.ts';
import { findById } from './ids.ts';

/** An authenticated entry, with its body if that is still kept. */
export interface Logged {
  readonly position: number;
  /** The id of the call or the turn that it records, if it records one. */
  readonly id?: string;
  readonly entry: Entry;
  readonly body?: Json;
}

/** Which entries to read. Every field that is given must match. */
export interface LogFilter {
  readonly agent?: string;
  readonly conversation?: string;
  /** A turn's id, or the start of it. */
  readonly turn?: string;
  readonly tool?: string;
  readonly decision?: 'allow' | 'ask' | 'deny';
  readonly types?: readonly Entry['type'][];
  /** Milliseconds since 1970. */
  readonly since?: number;
  /** Starts this many matches from the end. */
  readonly last?: number;
  /** Goes on with new entries until this is aborted. */
  readonly follow?: AbortSignal;
}

/** One decision, and what became of it. */
export interface Explanation {
  readonly call: Logged;
  /** The entries of its review, if it has one. */
  readonly review: readonly Logged[];
  /** For a call that was to run. It is `unknown` while it runs, and after a crash. */
  readonly outcome?: 'ok' | 'error' | 'unknown';
}

const FOLLOW_MS = 100;

/** An entry with its body. */
export async function logged(vault: Vault, placed: Placed): Promise<Logged> {
  const { position, entry } = placed;
  // Labels must come before the judges' votes, so only a verdict shows those.
  if (entry.type === 'judgement') return { position, entry: { ...entry, ballots: {}, gated: [] } };
  const stored = await vault.bodyOf(placed);
  const id =
    entry.type === 'call' ? `${entry.turn}.${entry.n}` : entry.type === 'turn' ? entry.turn : undefined;
  return { position, id, entry, body: stored && JSON.parse(stored.body) };
}

/** Whether an entry matches a filter. */
export function fits(
  entry: Entry,
  { agent, conversation, turn, tool, decision, types, since = 0 }: LogFilter,
): boolean {
  return (
    entry.time >= since &&
    (agent === undefined || entry.agent === agent) &&
    (conversation === undefined || entry.conversation === conversation) &&
    (turn === undefined || entry.turn?.startsWith(turn) === true) &&
    (tool === undefined || ('tool' in entry ? entry.tool : 'source' in entry && entry.source) === tool) &&
    (decision === undefined || (entry.type === 'call' && entry.decision === decision)) &&
    (types === undefined || types.includes(entry.type))
  );
}

/** The last `count` matching entries before a position, oldest first. */
async function lastMatches(vault: Vault, filter: LogFilter, count: number, size: number): Promise<Placed[]> {
  const found: Placed[] = [];
  for (let end = size; end > 0 && found.length < count; end -= PAGE_ROWS) {
    const start = Math.max(0, end - PAGE_ROWS);
    for (const row of (await vault.store.readRows(start, end - start)).reverse()) {
      if (found.length === count) break;
      const placed = vault.read(row);
      if (row.position < end && fits(placed.entry, filter)) found.push(placed);
    }
  }
  return found.reverse();
}

/** The entries that match a filter, oldest first. */
export async function* readLog(vault: Vault, filter: LogFilter = {}): AsyncGenerator<Logged> {
  let next = 0;
  if (filter.last !== undefined) {
    next = await vault.store.size();
    for (const placed of await lastMatches(vault, filter, filter.last, next)) yield logged(vault, placed);
    if (!filter.follow) return;
  }

  for (;;) {
    for await (const rows of vault.pages(next)) {
      for (const row of rows) {
        const placed = vault.read(row);
        if (fits(placed.entry, filter)) yield logged(vault, placed);
        next = row.position + 1;
      }
    }
    if (!filter.follow || filter.follow.aborted) return;
    await setTimeout(FOLLOW_MS);
  }
}

/** The entry that starts a turn, by the id of the turn, of one of its calls or of its review. The default is that of the latest call, or seal. */
export async function findTurn(vault: Vault, id?: string, type: 'call' | 'seal' = 'call'): Promise<Placed> {
  if (id === undefined) {
    const size = await vault.store.size();
    const [latest] = await lastMatches(vault, { types: [type] }, 1, size);
    if (!latest)
      throw new SuretyError(
        'not-found',
        `no ${type === 'call' ? type : 'whole turn'} has been recorded in \`${vault.folder}\``,
      );
    return findTurn(vault, latest.entry.turn);
  }
  const [first] = await findById(vault, id.replace(/\.\d+$/, ''), ['turn', 'review']);
  return first.entry.type === 'turn' ? first : findTurn(vault, first.entry.turn);
}

/** Finds a turn, and seals it as `cut` if it is still open. Whatever it does next goes into a new turn. */
export async function sealedTurn(ledger: Ledger, id?: string): Promise<Placed> {
  const start = await findTurn(ledger.vault, id);
  const { conversation = '', turn = '' } = start.entry;
  const chain = chainOfConversation(conversation);
  await ledger.step([chain], (page) => {
    if (page.state(chain).turns.has(turn))
      page.append(chain, stampOf(start.entry), { type: 'seal', outcome: 'cut' });
  });
  return start;
}

async function findCall(vault: Vault, id?: string): Promise<Placed> {
  const { entry: start } = await findTurn(vault, id);
  const [, name = id?.toLowerCase(), n] = /^(.*)\.(\d+)$/.exec(id ?? '') ?? [];
  const isReview = name !== undefined && n === undefined && !start.turn?.startsWith(name);

  let last: Placed | undefined;
  for await (const placed of vault.chain(conversationChain(start.conversation), Number(n ?? start.n))) {
    const { entry } = placed;
    const isCall = entry.type === 'call' && entry.turn === start.turn;
    if (isCall && (n !== undefined || !isReview || entry.review?.startsWith(name))) last = placed;
    if (n !== undefined || (entry.type === 'seal' && entry.turn === start.turn)) break;
  }
  if (!last)
    throw new SuretyError('not-found', `there is no call \`${id}\``, { help: '`surety log` shows the ids.' });
  return last;
}

/** Explains a call by its id, or the last call of a review or a turn. The default is the latest call. */
export async function explain(vault: Vault, id?: string): Promise<Explanation> {
  const call = await findCall(vault, id);
  const { entry } = call;
  const entries = entry.type === 'call' && entry.review ? await vault.find(entry.review) : [];
  const review = await Promise.all(entries.map((placed) => logged(vault, placed)));
  const explanation = { call: await logged(vault, call), review };
  if (entry.type !== 'call' || (entry.decision !== 'allow' && entry.mode !== 'observe')) return explanation;

  for await (const { entry: later } of vault.chain(conversationChain(entry.conversation), entry.n)) {
    if (later.type === 'result' && later.call === entry.n) return { ...explanation, outcome: later.outcome };
  }
  return { ...explanation, outcome: 'unknown' };
}
