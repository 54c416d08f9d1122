import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { MIGRATIONS, migrate } from './migrations.ts';

function withOneRow() {
  const db = new Sqlite(':memory:');
  migrate(db);
  db.exec("INSERT INTO entries (chain, n, generation, mac, text) VALUES ('c', 0, 0, 'm', 'kept')");
  return db;
}

test('a later step runs once, and keeps the rows', () => {
  const db = withOneRow();
  const steps = [...MIGRATIONS, 'ALTER TABLE entries ADD COLUMN extra TEXT'];
  migrate(db, steps);
  migrate(db, steps);
  expect(db.prepare('SELECT text, extra FROM entries').all()).toEqual([{ text: 'kept', extra: null }]);
  expect(() => migrate(db)).toThrow(/written by a later release/);
});

test('a step that fails changes nothing', () => {
  const db = withOneRow();
  expect(() => migrate(db, [...MIGRATIONS, 'DELETE FROM entries; nonsense'])).toThrow(/syntax/);
  expect(db.prepare('SELECT count(*) FROM entries').pluck().get()).toBe(1);
  expect(db.pragma('user_version', { simple: true })).toBe(MIGRATIONS.length);
});
