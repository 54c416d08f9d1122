// State is a fold over one chain's entries. This file keeps those folds current.
import { type Entry, entryHash } from '../formats/entry.ts';
import type { Item } from './store.ts';
import { PAGE_ROWS, type Vault } from './vault.ts';

/** How a chain's entries add up to its state. */
export interface Fold<State> {
  /** Raised whenever the state's shape or meaning changes, which discards its snapshots. */
  readonly version: number;
  /** Whether the chain's length is also noted outside the database. See `Witness.anchorOf`. */
  readonly anchored?: boolean;
  start(): State;
  apply(state: State, entry: Entry, hash: string): void;
}

/** A hash-linked sequence of entries: a conversation's, an agent's, a file's or the home's. */
export interface Chain<State = unknown> {
  readonly name: string;
  readonly fold: Fold<State>;
}

/** A chain as far as this process has read it. */
export interface Head {
  readonly chain: Chain;
  state: unknown;
  length: number;
  hash: string | undefined;
  /** The length at which the next snapshot is worth its cost. */
  snapshotDue: number;
}

const MAX_HEADS = 4096;
const SNAPSHOT_EVERY = 256;
/** A larger state waits for more entries, so that snapshots cost a constant share of the writing. */
const SNAPSHOT_BYTES_PER_ENTRY = 64;

function labelOf({ name, fold }: Chain): string {
  return `snapshot ${fold.version} ${name}`;
}

function snapshotInterval(bytes: number): number {
  return Math.max(SNAPSHOT_EVERY, bytes / SNAPSHOT_BYTES_PER_ENTRY);
}

/** Moves a head past its next entry. */
export function advance(head: Head, entry: Entry, hash: string): void {
  head.chain.fold.apply(head.state, entry, hash);
  head.length += 1;
  head.hash = hash;
}

/** The heads of the chains in use. */
export class Heads {
  readonly #vault: Vault;
  readonly #heads = new Map<string, Head>();
  /** The heads that are current for as long as the ledger has {@link #size} entries, which this process's own raise. */
  readonly #still = new Set<Head>();
  #size = -1;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  /** A chain's head, with whatever other processes have appended. */
  async current(chain: Chain): Promise<Head> {
    const { store, witness } = this.#vault;
    // Read first: an anchor that is noted after the rows were read would be ahead of them for a good reason.
    const anchor = chain.fold.anchored ? witness.anchorOf(chain.name) : 0;
    const head = this.#heads.get(chain.name) ?? (await this.#restore(chain));

    for (;;) {
      const rows = await store.readChain(chain.name, head.length, PAGE_ROWS);
      if (rows.length === 0) break;
      for (const row of rows) {
        const { entry } = this.#vault.read(row);
        if (entry.n !== head.length || entry.prev !== head.hash) {
          throw witness.stop(`entry ${row.position} does not follow the one before it in \`${chain.name}\``);
        }
        advance(head, entry, entryHash(row.text));
      }
    }

    if (head.length < anchor) throw witness.stop(cutShort(chain.name, head.length, anchor));
    this.#still.add(head);
    return head;
  }

  /** Finds out whether any other writer has appended, which one query tells for all chains. */
  async look(): Promise<void> {
    const size = await this.#vault.store.size();
    if (size !== this.#size) this.#still.clear();
    this.#size = size;
  }

  /** A chain's head, if it was current at the last {@link look}. */
  still(chain: Chain): Head | undefined {
    const head = this.#heads.get(chain.name);
    const isStill =
      head &&
      this.#still.has(head) &&
      !(chain.fold.anchored && head.length < this.#vault.witness.anchorOf(chain.name));
    return isStill ? head : undefined;
  }

  /** Notes that this process has appended some entries. */
  wrote(count: number): void {
    this.#size += count;
  }

  /** The heads of several chains. One query finds those that have not moved, which is most. */
  async currents(chains: readonly Chain[]): Promise<Promise<Head>[]> {
    const { store, witness } = this.#vault;
    const known = chains.flatMap((chain) => {
      const head = this.#heads.get(chain.name);
      return head && head.length >= (chain.fold.anchored ? witness.anchorOf(chain.name) : 0) ? head : [];
    });
    const grown = new Set(await store.grown(new Map(known.map(({ chain, length }) => [chain.name, length]))));
    const still = new Map(
      known.flatMap((head) => (grown.has(head.chain.name) ? [] : [[head.chain.name, head]])),
    );
    return chains.map(async (chain) => still.get(chain.name) ?? this.current(chain));
  }

  /** A chain's head as this process last saw it, if it has. */
  cached({ name }: Chain): Head | undefined {
    return this.#heads.get(name);
  }

  /** Forgets a head that ran ahead of the store. */
  forget({ chain }: Head): void {
    this.#heads.delete(chain.name);
  }

  /** A head's state for the shelf, when one is due. */
  snapshotOf(head: Head): Item | undefined {
    if (head.length < head.snapshotDue) return undefined;
    const { keyring, sources } = this.#vault;
    const bytes = process
      .getBuiltinModule('node:v8')
      .serialize({ state: head.state, length: head.length, hash: head.hash });
    head.snapshotDue = head.length + snapshotInterval(bytes.length);
    return {
      shelf: 'snapshot',
      id: head.chain.name,
      value: keyring.encrypt(labelOf(head.chain), bytes, sources),
    };
  }

  async #restore(chain: Chain): Promise<Head> {
    const head: Head = {
      chain,
      state: chain.fold.start(),
      length: 0,
      hash: undefined,
      snapshotDue: SNAPSHOT_EVERY,
    };
    const sealed = await this.#vault.store.readItem('snapshot', chain.name);
    const { keyring } = this.#vault;
    const bytes = sealed && keyring.decrypt(labelOf(chain), sealed, keyring.generation);
    if (bytes) {
      try {
        Object.assign(head, process.getBuiltinModule('node:v8').deserialize(bytes));
        head.snapshotDue = head.length + snapshotInterval(bytes.length);
      } catch {
        // A later Node wrote it. It is only a cache.
      }
    }

    if (this.#heads.size >= MAX_HEADS || this.#still.size >= MAX_HEADS)
      for (const all of [this.#heads, this.#still]) all.clear();
    this.#heads.set(chain.name, head);
    return head;
  }
}

/** Describes a chain that is shorter than its anchor. */
export function cutShort(chain: string, length: number, anchor: number): string {
  return `\`${chain}\` was cut short: it had ${anchor} entries, and has ${length}`;
}
