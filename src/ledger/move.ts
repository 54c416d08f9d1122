// Moves a home's ledger from SQLite to PostgreSQL. Every row keeps its position, and so every proof holds.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { demand, SuretyError } from '../formats/errors.ts';
import { replaceFile } from './files.ts';
import { migrate } from './migrations.ts';
import { DATABASE_FILE, ELSEWHERE_FILE, openShared } from './opening.ts';
import { nameOf } from './postgres.ts';
import { openDatabase } from './sqlite.ts';
import type { Item, Posted, Store } from './store.ts';
import { bodyIn, Vault } from './vault.ts';
import { verifyLedger } from './verify.ts';

/** About the most that is sent at once, in characters. */
const BATCH_LENGTH = 8 * 2 ** 20;
const ITEMS_AT_ONCE = 1024;

async function verified(vault: Vault, where: string): Promise<number> {
  const { ok, entries, problems } = await verifyLedger(vault);
  if (!ok)
    throw new SuretyError('ledger-damaged', `the ledger in ${where} failed verification: ${problems[0]}`);
  return entries;
}

/** It goes on from where an earlier attempt stopped. */
async function copyRows(from: Vault, to: Store, onProgress: (share: number) => void): Promise<void> {
  const [size, done] = [await from.store.size(), await to.size()];
  const [[ours], [theirs]] = [await from.store.readRows(done - 1, 1), await to.readRows(done - 1, 1)];
  demand(done === 0 || ours?.text === theirs?.text, 'that database holds other entries: give an empty one');

  let [rows, length] = [[] as Parameters<Store['write']>[0]['rows'][number][], 0];
  const flush = async (): Promise<void> => {
    demand(await to.write({ rows, items: [], durable: true }), 'something else is writing to that database');
    [rows, length] = [[], 0];
  };
  for await (const page of from.pages(done, true)) {
    for (const row of page) {
      const { salt = null, body = null } = bodyIn(row) ?? (await from.store.readBody(row.position)) ?? {};
      rows.push({ ...row, salt, body });
      length += row.text.length + (body?.length ?? 0);
      if (length > BATCH_LENGTH) await flush();
    }
    await flush();
    onProgress((page.at(-1)?.position ?? 0) / size);
  }
}

/** Copies a ledger, verifies the copy, and only then points the home at it. It says how many entries there are. */
export async function moveLedger(
  home: string,
  url: string,
  onProgress: (share: number) => void = () => {},
): Promise<number> {
  const file = join(home, DATABASE_FILE);
  demand(
    existsSync(file) && !existsSync(join(home, ELSEWHERE_FILE)),
    `\`${home}\` has no ledger in SQLite to move`,
    'If it was moved before, nothing is left to do. Otherwise check SURETY_HOME.',
  );
  const db = await openDatabase(file, migrate);
  const opened: Vault[] = [];
  try {
    const source = await Vault.open({ home, database: '' });
    opened.push(source);
    const target = await Vault.open({
      home,
      store: await openShared(url, source.keyring.signer.publicKey.name),
    });
    opened.push(target);

    // What an agent that is still running wrote from here on would be left behind.
    db.exec(
      `CREATE TRIGGER IF NOT EXISTS moved BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'it is being moved to PostgreSQL'); END`,
    );
    await verified(source, 'SQLite');
    await copyRows(source, target.store, onProgress);
    const items: Item[] = [];
    for (const item of db.prepare<[], Item>('SELECT shelf, id, value FROM items').iterate()) {
      if (items.push(item) >= ITEMS_AT_ONCE || item.shelf !== 'node')
        await target.store.write({ rows: [], items: items.splice(0), durable: true });
    }
    await target.store.write({ rows: [], items, durable: true });
    for (const { id, value, until } of db.prepare<[], Posted>('SELECT id, value, until FROM board').iterate())
      await target.store.board.post(id, value, until);

    const entries = await verified(target, 'PostgreSQL');
    replaceFile(join(home, ELSEWHERE_FILE), nameOf(url));
    return entries;
  } catch (error) {
    db.exec('DROP TRIGGER IF EXISTS moved');
    throw error;
  } finally {
    db.close();
    await Promise.all(opened.map((vault) => vault.close()));
  }
}
