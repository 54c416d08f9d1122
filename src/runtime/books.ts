// What a turn is written in: the ledger, or for a replay a page that is thrown away.
import type { Codes } from '../formats/codes.ts';
import type { Entry, Stamp } from '../formats/entry.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { systemSources } from '../ledger/sources.ts';
import type { Vault } from '../ledger/vault.ts';
import { bodyOf } from './body.ts';

/** All that deciding and recording need from the world. */
export interface Books {
  /** For reading back. A replay has none. */
  readonly vault?: Vault;
  /** See `Ledger.step`. */
  step<T>(chains: readonly Chain[], plan: (page: Page) => T, sure?: Chain): Promise<T>;
  now(): number;
  /** A keyed hash. */
  hash(text: string): string;
  /** Random bytes, in hex. */
  random(bytes: number): string;
  /** What is stored of a value. */
  body(value: unknown): string;
  /** What a page kept encrypted under an id. */
  held(id: string): Promise<string | undefined>;
  /** Why effects are stopped, if they are. */
  halt(): string | undefined;
}

/** Books that are a ledger. */
export function booksOf(ledger: Ledger): Books {
  const { vault } = ledger;
  return {
    vault,
    step: (chains, plan, sure) => ledger.step(chains, plan, sure),
    now: () => vault.sources.now(),
    hash: vault.keyring.hash,
    random: (bytes) => vault.sources.random(bytes),
    body: bodyOf,
    held: (id) => ledger.held(id),
    halt: () => vault.witness.halt?.problem,
  };
}

/** Books that keep state in memory, and record nothing. Their clock stands still. */
export function scratchBooks(now = systemSources.now()): Books {
  const heads = new Map<string, { state: unknown; length: number }>();
  const headOf = ({ name, fold }: Chain): { state: unknown; length: number } => {
    const head = heads.get(name) ?? { state: fold.start(), length: 0 };
    heads.set(name, head);
    return head;
  };

  const page: Page = {
    now,
    state: <State>(chain: Chain<State>) => headOf(chain).state as State,
    append(chain: Chain, stamp: Stamp, codes: Codes): number {
      const head = headOf(chain);
      const entry: Entry = { v: 0, time: now, n: head.length, ...stamp, ...codes };
      chain.fold.apply(head.state, entry, '');
      return head.length++;
    },
    hold() {},
    release() {},
    sync() {},
    after() {},
  };

  return {
    step: async (_, plan) => plan(page),
    now: () => now,
    hash: (text) => text,
    random: systemSources.random,
    body: () => '',
    held: async () => undefined,
    halt: () => undefined,
  };
}
