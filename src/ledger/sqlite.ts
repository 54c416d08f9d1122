import { closeSync, openSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import Sqlite, { type Database, type Statement } from 'better-sqlite3';
import { hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import { migrate } from './migrations.ts';
import { type Database as Dialect, failure, storeOf } from './sql.ts';
import type { Store, Write } from './store.ts';

const BUSY_TIMEOUT_MS = 10_000;
const BUSY_PAUSE_MS = 5;
/** A commit rewrites a whole page of the table and one of its index, so small pages are cheaper. */
const PAGE_BYTES = 2048;
const WAL_PAGES = 8000;
/** Each commit walks the cache, and the system has the pages anyway. */
const CACHE_KB = 2000;
const HELP = 'Check the free space and the permissions of that folder.';

/** Opens, and if need be creates, a ledger's SQLite file. Any number of processes can have it open. */
export async function openSqlite(file: string): Promise<Store> {
  try {
    return storeOf(sqlite(await openDatabase(file, migrate)));
  } catch (error) {
    throw failure({ name: file, help: HELP }, error);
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
        PRAGMA cache_size = -${CACHE_KB};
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

function sqlite(db: Database): Dialect {
  const queries = new Map<string, { statement: Statement; names: string[] }>();

  function prepared(sql: string): { statement: Statement; names: string[] } {
    const statement = db.prepare(sql).raw();
    const query = { statement, names: statement.columns().map(({ name }) => name) };
    queries.set(sql, query);
    return query;
  }

  /** The driver's own objects take nearly twice as long to make. */
  function all<Row>(sql: string, values: unknown[]): Row[] {
    const { statement, names } = queries.get(sql) ?? prepared(sql);
    return (statement.all(values) as unknown[][]).map((cells) => {
      const row: Record<string, unknown> = {};
      for (let index = 0; index < cells.length; index++) row[names[index] as string] = cells[index];
      return row as Row;
    });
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
    name: db.name,
    help: HELP,
    schema: '',
    all,
    run: (sql, values) => db.prepare(sql).run(values).changes,
    write: writer(db),
    scrub,
    close: () => void db.close(),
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
      const isRetired = hasCode(error, 'SQLITE_CONSTRAINT_TRIGGER') && messageOf(error).includes('retired');
      if (isRetired || hasCode(error, 'SQLITE_CONSTRAINT_UNIQUE')) return false;
      if (hasCode(error, 'SQLITE_IOERR_FSYNC')) brokenSync = error;
      throw error;
    } finally {
      if (write.durable) db.exec('PRAGMA synchronous = NORMAL');
    }
  };
}
