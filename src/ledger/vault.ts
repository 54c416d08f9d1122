import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { chainOf, commitmentTo, type Entry, parseEntry, SALT } from '../formats/entry.ts';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { drillHome } from './drill.ts';
import { Keyring } from './keyring.ts';
import { DATABASE_FILE, ELSEWHERE_FILE, openStore } from './opening.ts';
import { type Sources, systemSources } from './sources.ts';
import type { Body, PlacedRow, Store } from './store.ts';
import { Witness } from './witness.ts';

/** Where state lives, and what it runs on. */
export interface HomeOptions {
  /** The folder. The default is `SURETY_HOME`, or `surety` in the user's XDG state folder. */
  readonly home?: string;
  readonly sources?: Partial<Sources>;
  /** The URL of a PostgreSQL database for the ledger. The default is `SURETY_DATABASE_URL`. */
  readonly database?: string;
  /** A store to use in place of the home's SQLite file. */
  readonly store?: Store;
}

/** An entry that has been authenticated, with its place in the ledger. */
export interface Placed<E extends Entry = Entry> {
  readonly position: number;
  readonly text: string;
  readonly entry: E;
  /** Its body, if that came with its row. It has not been checked. */
  readonly stored?: Body;
}

/** How many rows are read at a time. */
export const PAGE_ROWS = 1024;

const FIRST_ROWS = 16;
const SEARCH_ROWS = 2048;
const KEY_FILE = 'key.json';

/** The absolute path of the home that these options name. */
export function homeFolder({ home }: HomeOptions = {}): string {
  const { SURETY_HOME, XDG_STATE_HOME = '' } = process.env;
  const state = isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), '.local', 'state');
  // MCP clients start servers without a shell, so nothing else would expand a `~` in their settings.
  return resolve(
    (drillHome() || home || SURETY_HOME || join(state, 'surety')).replace(/^~(?=$|[\\/])/, homedir),
  );
}

/** Whether a home has been made in this folder. */
export function homeExists(folder: string): boolean {
  return [KEY_FILE, DATABASE_FILE, ELSEWHERE_FILE].some((name) => existsSync(join(folder, name)));
}

/** A home's keys. It makes the home on first use. */
export function keyringIn(folder: string, sources = systemSources): Keyring {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // The key is made before the database, so a database without a key has lost it: a new one would hide that.
    if (!homeExists(folder)) Keyring.create(join(folder, KEY_FILE), sources);
  } catch (cause) {
    throw new SuretyError('store-failed', `the home \`${folder}\` cannot be made: ${messageOf(cause)}`, {
      help: 'Set SURETY_HOME to a folder that you can write.',
      cause,
    });
  }
  return new Keyring(join(folder, KEY_FILE));
}

/** The id by which an entry can be looked up, if it has one. */
export function refOf(entry: Entry): string | null {
  if (entry.type === 'turn' || entry.type === 'verdict' || entry.type === 'judgement')
    return entry.turn ?? null;
  if (entry.type === 'proposal') return entry.review ?? null;
  const isOfReview =
    entry.type === 'review' || entry.type === 'answer' || entry.type === 'settle' || entry.type === 'vote';
  return isOfReview ? entry.review : null;
}

/** A store with the keys that tell its true rows from forged ones. Everything is read through here. */
export class Vault {
  readonly folder: string;
  readonly store: Store;
  readonly witness: Witness;
  readonly sources: Sources;
  keyring: Keyring;

  /** Opens a home, and makes it on first use. */
  static async open(options: HomeOptions = {}): Promise<Vault> {
    const folder = homeFolder(options);
    const sources = { ...systemSources, ...options.sources };
    const keyring = keyringIn(folder, sources);
    const store =
      options.store ??
      (await openStore(
        folder,
        keyring.signer.publicKey.name,
        drillHome() ? undefined : (options.database ?? process.env.SURETY_DATABASE_URL),
      ));
    return new Vault(folder, store, keyring, sources);
  }

  private constructor(folder: string, store: Store, keyring: Keyring, sources: Sources) {
    this.folder = folder;
    this.store = store;
    this.witness = new Witness(folder);
    this.keyring = keyring;
    this.sources = sources;
  }

  /** Picks up a key that another process has rotated. */
  reloadKeys(): void {
    this.keyring = this.keyring.reloaded();
  }

  /** Whether a row's text is as one of this home's keys wrote it. */
  wrote(row: PlacedRow): boolean {
    if (row.generation > this.keyring.generation) this.reloadKeys();
    return this.keyring.wrote(row);
  }

  /** A row's entry, or undefined if its text or its indexes were tampered with. */
  authenticate(row: PlacedRow): Entry | undefined {
    if (!this.wrote(row)) return undefined;
    const entry = parseEntry(row.text);
    return chainOf(entry) === row.chain && entry.n === row.n && refOf(entry) === row.ref ? entry : undefined;
  }

  /** A row's entry. A forged row stops all effects. */
  read(row: PlacedRow): Placed {
    const entry = this.authenticate(row);
    if (!entry) throw this.witness.stop(`entry ${row.position} was edited or forged`);
    return { position: row.position, text: row.text, entry, stored: bodyIn(row) };
  }

  /** The rows from a position on, a page at a time. They have not been authenticated. */
  async *pages(from: number, withBodies = false): AsyncGenerator<PlacedRow[]> {
    for (let next = from; ; ) {
      const rows = await this.store.readRows(next, PAGE_ROWS, withBodies);
      const last = rows.at(-1);
      if (!last) return;
      yield rows;
      next = last.position + 1;
      if (rows.length === PAGE_ROWS) await new Promise(setImmediate); // Calls come first.
    }
  }

  /** The entries from a position up to a size whose text holds all of some texts, a page at a time. */
  async *search(texts: readonly string[], from: number, to: number): AsyncGenerator<Placed[]> {
    for (let next = from; next < to; next += SEARCH_ROWS) {
      const rows = await this.store.searchRows({
        texts,
        from: next,
        to: Math.min(to, next + SEARCH_ROWS),
        limit: SEARCH_ROWS,
      });
      yield rows.map((row) => this.read(row));
    }
  }

  /** A chain's entries from a number on, a page at a time. Pages grow, since many readers stop early. */
  async *stretches(
    name: string,
    from: number,
    { withBodies = false, first = FIRST_ROWS } = {},
  ): AsyncGenerator<Placed[]> {
    for (let [next, limit] = [from, Math.min(first, PAGE_ROWS)]; ; limit = Math.min(4 * limit, PAGE_ROWS)) {
      const rows = await this.store.readChain(name, next, limit, withBodies);
      yield rows.map((row) => this.read(row));
      const last = rows.at(-1);
      if (!last || rows.length < limit) return;
      next = last.n + 1;
    }
  }

  /** The same, one at a time. */
  async *chain(name: string, from = 0, withBodies = false): AsyncGenerator<Placed> {
    for await (const stretch of this.stretches(name, from, { withBodies })) yield* stretch;
  }

  /** The entries of the turns and reviews whose id starts with `prefix`, oldest first. */
  async find(prefix: string): Promise<Placed[]> {
    const rows = await this.store.findRows(prefix, PAGE_ROWS);
    return rows.map((row) => this.read(row)).sort((a, b) => a.position - b.position);
  }

  /** An entry's body with its salt, unless it is erased or was never kept. */
  async bodyOf(placed: Placed): Promise<{ salt: string; body: string } | undefined> {
    if (placed.entry.body === undefined) return undefined;
    return this.opened(placed, placed.stored ?? (await this.store.readBody(placed.position)));
  }

  /** The same, of what the store gave. */
  opened({ position, entry }: Placed, stored: Body | undefined): { salt: string; body: string } | undefined {
    if (!stored || stored.salt === null || stored.body === null) return undefined;
    if (!opens(entry, stored)) throw this.witness.stop(`the body of entry ${position} was edited`);
    return { salt: stored.salt, body: stored.body };
  }

  async close(): Promise<void> {
    this.witness.close();
    await this.store.close();
  }
}

/** The body that came with a row, if one did. */
export function bodyIn({ salt = null, body }: PlacedRow): Body | undefined {
  return typeof body === 'string' ? { salt, body } : undefined;
}

/** Whether a stored body is the one that an entry commits to. */
export function opens(entry: Entry, { salt, body }: Body): boolean {
  return salt !== null && body !== null && SALT.test(salt) && commitmentTo(salt, body) === entry.body;
}
