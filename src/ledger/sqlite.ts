import { closeSync, openSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import Sqlite, { type Database } from 'better-sqlite3';
import { hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import { migrate } from './migrations.ts';
import type { Body, PlacedRow, Store, Write } from './store.ts';

const BUSY_TIMEOUT_MS = 10_000;
const BUSY_PAUSE_MS = 5;
/** A commit rewrites a whole page of the table and one of its index, so small pages are cheaper. */
const PAGE_BYTES = 2048;
const WAL_PAGES = 8000;
const ROW = 'SELECT id - 1 AS position, chain, n, ref, generation, mac, text FROM entries';
/** With a bare `?`, SQLite would compile the statement again each time that it is bound. */
const LIMIT = 'LIMIT +?';
/** Sorts after every character, to make a range of a prefix. */
const LAST_CHARACTER = '\u{10ffff}';

/** Opens, and if need be creates, a ledger's SQLite file. Any number of processes can have it open. */
export async function openSqlite(file: string): Promise<Store> {
  try {
    return sqliteStore(await openDatabase(file, migrate));
  } catch (error) {
    throw failure(file, error);
  }
}

/** Opens, and if need be creates, a private SQLite file in WAL mode, and lets `prepare` set up its tables. */
export async function openDatabase(file: string, prepare: (db: Database) => void): Promise<Database> {
  const deadline = performance.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    let db: Database | undefined;
    try {
      createPrivately(file);
      db = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
      db.exec(`
        PRAGMA page_size = ${PAGE_BYTES};
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA wal_autocheckpoint = ${WAL_PAGES};
        PRAGMA secure_delete = ON;
      `);
      prepare(db);
      return db;
    } catch (error) {
      db?.close();
      // SQLite does not wait for the lock when two processes switch a new file to WAL at once.
      if (!hasCode(error, 'SQLITE_BUSY') || performance.now() > deadline) throw error;
      await setTimeout(BUSY_PAUSE_MS);
    }
  }
}

// An existing file is left unopened: closing any descriptor of it would drop this process's SQLite locks.
function createPrivately(file: string): void {
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}

function failure(file: string, cause: unknown): SuretyError {
  if (cause instanceof SuretyError) return cause;
  return new SuretyError('store-failed', `the ledger \`${file}\` cannot be used: ${messageOf(cause)}`, {
    help: 'Check the free space and the permissions of that folder.',
    cause,
  });
}

function sqliteStore(db: Database): Store {
  const chainRows = db.prepare<unknown[], PlacedRow>(`${ROW} WHERE chain = ? AND n >= ? ORDER BY n ${LIMIT}`);
  const rows = db.prepare<unknown[], PlacedRow>(`${ROW} WHERE id > ? ORDER BY id ${LIMIT}`);
  const refRows = db.prepare<unknown[], PlacedRow>(`${ROW} WHERE ref >= ? AND ref < ? ${LIMIT}`);
  const nextChain = db
    .prepare<[string], string | null>('SELECT min(chain) FROM entries WHERE chain > ?')
    .pluck();
  const size = db.prepare<[], number | null>('SELECT max(id) FROM entries').pluck();
  const body = db.prepare<[number], Body>(
    'SELECT salt, body FROM entries WHERE id = ? + 1 AND coalesce(salt, body) NOT NULL',
  );
  const item = db
    .prepare<[string, string], Buffer>('SELECT value FROM items WHERE shelf = ? AND id = ?')
    .pluck();
  const deleteBodies = db.prepare<[string]>(
    'UPDATE entries SET salt = NULL, body = NULL WHERE salt NOT NULL AND id IN (SELECT value + 1 FROM json_each(?))',
  );
  const write = writer(db);

  async function attempt<T>(work: () => T): Promise<T> {
    try {
      return work();
    } catch (error) {
      throw failure(db.name, error);
    }
  }

  function listChains(prefix: string): string[] {
    const chains: string[] = [];
    for (let chain = nextChain.get(prefix); chain?.startsWith(prefix); chain = nextChain.get(chain)) {
      chains.push(chain);
    }
    return chains;
  }

  function scrub(): void {
    if (db.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) !== 0) {
      throw new SuretyError(
        'store-failed',
        'erased text is still in the write-ahead log, which is being read',
        {
          help: 'Close whatever else has the database open, and erase again.',
        },
      );
    }
  }

  return {
    write: (change) => attempt(() => write(change)),
    readChain: (chain, from, limit) => attempt(() => chainRows.all(chain, from, limit)),
    readRows: (from, limit) => attempt(() => rows.all(from, limit)),
    findRows: (prefix, limit) => attempt(() => refRows.all(prefix, prefix + LAST_CHARACTER, limit)),
    listChains: (prefix) => attempt(() => listChains(prefix)),
    size: () => attempt(() => size.get() ?? 0),
    readBody: (position) => attempt(() => body.get(position)),
    readItem: (shelf, id) => attempt(() => item.get(shelf, id)),
    deleteBodies: (positions) => attempt(() => deleteBodies.run(JSON.stringify(positions)).changes),
    scrub: () => attempt(scrub),
    close: () => attempt(() => void db.close()),
  };
}

function writer(db: Database): (write: Write) => boolean {
  const insertRow = db.prepare('INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)');
  const putItem = db.prepare('INSERT OR REPLACE INTO items VALUES (?, ?, ?)');
  const deleteItem = db.prepare('DELETE FROM items WHERE shelf = ? AND id = ?');

  function statements({ rows, items }: Write): void {
    for (const row of rows) {
      insertRow.run(row.chain, row.n, row.ref, row.generation, row.mac, row.text, row.salt, row.body);
    }
    for (const { shelf, id, value } of items) {
      if (value) putItem.run(shelf, id, value);
      else deleteItem.run(shelf, id);
    }
  }
  const transaction = db.transaction(statements).immediate;

  let brokenSync: unknown;
  return (write) => {
    // After a failed sync the kernel may have dropped pages that a later sync would not report.
    if (brokenSync) throw brokenSync;
    if (write.durable) db.exec('PRAGMA synchronous = FULL');
    try {
      // One statement is a transaction by itself.
      (write.rows.length + write.items.length === 1 ? statements : transaction)(write);
      return true;
    } catch (error) {
      if (hasCode(error, 'SQLITE_CONSTRAINT_UNIQUE') || hasCode(error, 'SQLITE_CONSTRAINT_TRIGGER'))
        return false;
      if (hasCode(error, 'SQLITE_IOERR_FSYNC')) brokenSync = error;
      throw error;
    } finally {
      if (write.durable) db.exec('PRAGMA synchronous = NORMAL');
    }
  };
}
