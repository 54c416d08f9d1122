import type { Database } from 'better-sqlite3';
import { SuretyError } from '../formats/errors.ts';

/** Step i takes the schema from version i to i + 1. A released step is never edited. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    chain TEXT NOT NULL,
    n INTEGER NOT NULL,
    ref TEXT,
    generation INTEGER NOT NULL,
    mac TEXT NOT NULL,
    text TEXT NOT NULL,
    salt TEXT,
    body TEXT
  ) STRICT;
  CREATE UNIQUE INDEX entries_by_chain ON entries (chain, n);
  CREATE INDEX entries_by_ref ON entries (ref) WHERE ref IS NOT NULL;
  CREATE TRIGGER refuse_retired_keys BEFORE INSERT ON entries
    WHEN NEW.generation < (SELECT generation FROM entries ORDER BY id DESC LIMIT 1)
    BEGIN SELECT RAISE(FAIL, 'the key has been retired'); END;

  CREATE TABLE items (shelf TEXT NOT NULL, id TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (shelf, id)) STRICT;
  `,
  'CREATE TABLE board (id TEXT PRIMARY KEY, value BLOB NOT NULL, until INTEGER NOT NULL) STRICT',
];

/** Brings a database up to date in one transaction, so that racing processes migrate it once. */
export function migrate(db: Database, steps: readonly string[] = MIGRATIONS): void {
  const version = (): number => db.pragma('user_version', { simple: true }) as number;
  if (version() === steps.length) return;

  db.transaction(() => {
    if (version() > steps.length) {
      throw new SuretyError('store-failed', `\`${db.name}\` was written by a later release of Surety`, {
        help: 'Upgrade Surety.',
      });
    }
    for (const step of steps.slice(version())) db.exec(step);
    db.pragma(`user_version = ${steps.length}`);
  }).immediate();
}
