// What the ledger needs from a database. A store holds no key and checks nothing, and nothing in it is believed.

/** An entry as it is stored. Every field but `text` and `mac` is an index, and can be worked out from the text. */
export interface Row {
  readonly chain: string;
  readonly n: number;
  /** The id of the turn that the entry starts or grades, or of the review that it opens or moves. */
  readonly ref: string | null;
  /** The generation of the key that made `mac`. */
  readonly generation: number;
  readonly mac: string;
  readonly text: string;
}

/** An entry's body, which is no part of the leaf, so that it can be erased. `record: digests` keeps the salt alone. */
export interface Body {
  readonly salt: string | null;
  readonly body: string | null;
}

/** A row with its place among the tree's leaves, from 0. Where bodies were asked for, it may have its own, unless that is large. */
export interface PlacedRow extends Row, Partial<Body> {
  readonly position: number;
}

/** The shelves beside the entries: encrypted held calls and archives, and two caches. */
export type Shelf = 'held' | 'archive' | 'snapshot' | 'node';

/** Rows between two positions, below a size that was read, whose text holds all of some texts, and whose body holds another in any case. */
export interface Search {
  readonly from: number;
  readonly to: number;
  readonly texts: readonly string[];
  readonly body?: string;
  readonly limit: number;
  readonly isBackwards?: boolean;
}

/** What servers tell each other for a while: who does which work, and what was answered. None of it is evidence. */
export interface Board {
  /** Posts a value until some time, unless another is there. */
  claim(id: string, value: Buffer, now: number, until: number): Promise<boolean>;
  post(id: string, value: Buffer, until: number): Promise<void>;
  /** What is still posted under the ids that start with `prefix`, in their order. */
  read(prefix: string, now: number, limit: number): Promise<Posted[]>;
  /** Deletes what has lapsed. */
  sweep(now: number): Promise<void>;
}

/** Something on the board. */
export interface Posted {
  readonly id: string;
  readonly value: Buffer;
  readonly until: number;
}

/** Something to put on a shelf, or with `null` to take off it. */
export interface Item {
  readonly shelf: Shelf;
  readonly id: string;
  readonly value: Buffer | null;
}

/** What is written in one transaction. */
export interface Write {
  readonly rows: readonly (Row & Body)[];
  readonly items: readonly Item[];
  /** Whether this write, and every write before it, must be on disk before the promise resolves. */
  readonly durable: boolean;
}

/**
 * A database of rows. Writers take no lock of the ledger's: each claims the next number on its chains, and the
 * store lets one claim win. A store may give rows their positions later than it accepts them, provided that each
 * chain keeps its order, positions have no gaps, and it has done so by the time that a row is read.
 */
export interface Store {
  /** Whether it is a server, so that each read takes a while and other machines write to it. */
  readonly isShared: boolean;
  readonly board: Board;
  /** Writes all or nothing. False when a row's number is taken, or its key's generation has been retired. */
  write(write: Write): Promise<boolean>;
  /** Up to `limit` rows of a chain, in order, from number `from`. */
  readChain(chain: string, from: number, limit: number, withBodies?: boolean): Promise<PlacedRow[]>;
  /** Which of some chains have grown past a length. */
  grown(lengths: ReadonlyMap<string, number>): Promise<string[]>;
  /** Up to `limit` rows in order of position, from `from`. */
  readRows(from: number, limit: number, withBodies?: boolean): Promise<PlacedRow[]>;
  /** Up to `limit` rows whose `ref` starts with `prefix`. */
  findRows(prefix: string, limit: number): Promise<PlacedRow[]>;
  searchRows(search: Search): Promise<PlacedRow[]>;
  /** The names of the chains that start with `prefix`. */
  listChains(prefix: string): Promise<string[]>;
  /** One more than the last row's position. */
  size(): Promise<number>;
  readBody(position: number): Promise<Body | undefined>;
  readItem(shelf: Shelf, id: string): Promise<Buffer | undefined>;
  /** Deletes bodies, and says how many there were. */
  deleteBodies(positions: readonly number[]): Promise<number>;
  /** Removes what was deleted from the database's own logs. */
  scrub(): Promise<void>;
  close(): Promise<void>;
}
