// Which database a home's ledger is in.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SuretyError } from '../formats/errors.ts';
import { readIfPresent, replaceFile } from './files.ts';
import type { Store } from './store.ts';

/** A home's own database. */
export const DATABASE_FILE = 'ledger.db';
/** Names the database of a home whose ledger is in PostgreSQL. */
export const ELSEWHERE_FILE = 'database';

/** Opens a database that is empty, or holds the ledger of this name. A second key would forge every row that it wrote. */
export async function openShared(url: string, origin: string): Promise<Store> {
  const store = await (await import('./postgres.ts')).openPostgres(url);
  try {
    if (await store.board.claim('origin', Buffer.from(origin), 0, Number.MAX_SAFE_INTEGER)) return store;
    throw new SuretyError('bad-key', "the database holds a ledger that this home's key did not write", {
      help: 'Give every server the same `key.json`, in its home.',
    });
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Opens a home's store. It never starts an empty ledger in place of one that is elsewhere. */
export async function openStore(folder: string, origin: string, url: string | undefined): Promise<Store> {
  const [file, marker] = [join(folder, DATABASE_FILE), join(folder, ELSEWHERE_FILE)];
  const elsewhere = readIfPresent(marker);
  if (url && elsewhere === undefined && existsSync(file))
    throw new SuretyError('bad-input', `\`${folder}\` has a ledger in SQLite`, {
      help: 'Move it with `surety migrate`, or use another home.',
    });
  if (!url && elsewhere !== undefined)
    throw new SuretyError('bad-input', `the ledger of \`${folder}\` is in ${elsewhere}`, {
      help: 'Set SURETY_DATABASE_URL.',
    });
  if (!url) return (await import('./sqlite.ts')).openSqlite(file);

  const store = await openShared(url, origin);
  if (elsewhere === undefined) replaceFile(marker, (await import('./postgres.ts')).nameOf(url));
  return store;
}
