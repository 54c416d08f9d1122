// One contract, for both databases.
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { verifyReceipt } from '../src/formats/receipt.ts';
import { openHome } from '../src/index.ts';
import { openPostgres } from '../src/ledger/postgres.ts';
import { openSqlite } from '../src/ledger/sqlite.ts';
import { Vault } from '../src/ledger/vault.ts';
import { command } from './server/site.ts';
import { usePostgres } from './services.ts';
import { entriesOf, office, scratch, tamper } from './world.ts';

const postgres = usePostgres();
const newDatabase = async (context) => (await postgres(context)).database();
const row = (chain, n, more) => ({
  chain,
  n,
  ref: null,
  generation: 0,
  mac: 'm',
  text: `${chain} ${n}`,
  salt: null,
  body: null,
  ...more,
});
const write = (store, rows, items = []) => store.write({ rows, items, durable: true });
const texts = (rows) => rows.map(({ text }) => text);

/** Another machine's home, with the same key. */
function twinOf(home) {
  const twin = join(scratch(), 'home');
  mkdirSync(twin);
  cpSync(join(home, 'key.json'), join(twin, 'key.json'));
  return twin;
}

describe.each(['SQLite', 'PostgreSQL'])('%s', (kind) => {
  const databaseFor = (context) => (kind === 'SQLite' ? '' : newDatabase(context));

  async function stores(context, count = 1) {
    const [url, file] = [await databaseFor(context), join(scratch(), 'ledger.db')];
    const all = await Promise.all(
      Array.from({ length: count }, () => (url ? openPostgres(url) : openSqlite(file))),
    );
    onTestFinished(() => Promise.all(all.map((store) => store.close())));
    return all;
  }

  test('gives rows back by position, chain, ref and text', async (context) => {
    const [store] = await stores(context);
    const odd = `"\\'{,}% 😀 \\u0000`;
    await write(store, [
      row('b/x', 0, { ref: 'ab12' }),
      row('a/é', 0, { salt: 's', body: `Some 100% ${odd}` }),
      row('b/x', 1),
      row('b/X', 0),
    ]);
    expect(await store.readChain('b/x', 1, 9)).toEqual([
      { position: 2, chain: 'b/x', n: 1, ref: null, generation: 0, mac: 'm', text: 'b/x 1' },
    ]);
    expect([await store.size(), texts(await store.readRows(1, 2))]).toEqual([4, ['a/é 0', 'b/x 1']]);
    expect([texts(await store.findRows('ab', 9)), await store.listChains('b/')]).toEqual([
      ['b/x 0'],
      ['b/X', 'b/x'],
    ]);
    expect([await store.readBody(0), await store.readBody(1)]).toEqual([
      undefined,
      { salt: 's', body: `Some 100% ${odd}` },
    ]);

    expect(
      await store.grown(
        new Map([
          ['b/x', 1],
          ['b/X', 1],
          ['c', 0],
        ]),
      ),
    ).toEqual(['b/x']);

    const search = async (more) =>
      texts(await store.searchRows({ from: 0, to: 4, texts: [], limit: 9, ...more }));
    expect(await search({ texts: [' 0'], isBackwards: true, limit: 2 })).toEqual(['b/X 0', 'a/é 0']);
    expect([await search({ body: 'SOME 100%' }), await search({ body: 'S_me' })]).toEqual([['a/é 0'], []]);
    expect([await store.deleteBodies([0, 1]), await store.readBody(1)]).toEqual([1, undefined]);
  });

  test('writes all or nothing, and takes no row under a retired key', async (context) => {
    const [store] = await stores(context);
    const item = (value) => ({ shelf: 'held', id: 'a', value: value && Buffer.from(value) });
    expect(await write(store, [row('a', 0)], [item('first'), item(null), item('\0last')])).toBe(true);
    expect(await write(store, [row('b', 0), row('a', 0)], [item(null)])).toBe(false);
    expect([await store.size(), String(await store.readItem('held', 'a'))]).toEqual([1, '\0last']);
    expect([await write(store, [row('a', 1, { generation: 1 })]), await write(store, [row('b', 0)])]).toEqual(
      [true, false],
    );
  });

  test('lets one of several writers have each number, with no gap in the positions, which never change', async (context) => {
    const all = await stores(context, 4);
    const seen = new Map();
    await Promise.all(
      all.map(async (store, writer) => {
        for (let round = 0; round < 40; round++) {
          const rows = await Promise.all(
            ['x', 'y'].map(async (chain) => row(chain, (await store.readChain(chain, 0, 999)).length)),
          );
          await write(store, writer % 2 ? rows : rows.reverse());
          await write(store, [row(`own ${writer}`, round)]);
          for (const { position, text } of await store.readRows(Math.max(0, seen.size - 20), 999)) {
            expect(seen.get(position) ?? text).toBe(text);
            seen.set(position, text);
          }
        }
      }),
    );
    const rows = await all[0].readRows(0, 9999);
    expect(rows.map(({ position }) => position)).toEqual([...rows.keys()]);
    for (const chain of ['x', 'y', 'own 3']) {
      const numbers = rows.filter((each) => each.chain === chain).map(({ n }) => n);
      expect(numbers).toEqual([...numbers.keys()]);
    }
  });

  test('gives a claim to one of those who want it, until it lapses', async (context) => {
    const all = await stores(context, 4);
    const claim = (who, now) => all[who].board.claim('work', Buffer.from([who]), now, now + 10);
    const won = await Promise.all(all.map((_, who) => claim(who, 0)));
    const [holder, other] = [won.indexOf(true), won.indexOf(false)];
    expect(won.filter(Boolean)).toHaveLength(1);
    expect([await claim(holder, 5), await claim(other, 14), await claim(other, 15)]).toEqual([
      true,
      false,
      true,
    ]);
    expect(await all[0].board.read('wo', 20, 9)).toEqual([
      { id: 'work', value: Buffer.from([other]), until: 25 },
    ]);
    await all[0].board.sweep(25);
    expect(await all[0].board.read('', 0, 9)).toEqual([]);
  });

  test('holds a whole ledger, through approval, rotation and erasure', async (context) => {
    const { surety, tools, owner } = await office({}, { database: await databaseFor(context) });
    const held = await surety.turn({ message: 'Refund it', conversation: 'a' }, () =>
      tools.refund({ amount: 5 }),
    );
    await owner.approve(held.review);
    await owner.rotate();
    expect([await surety.resume(held.review), (await surety.resume(held.review)).cause]).toEqual([
      'refund ran',
      'review-closed',
    ]);
    expect((await surety.authority()).authority).toBeGreaterThan(0.65);
    expect((await owner.erase({ conversation: 'a' })).bodies).toBeGreaterThan(2);
    expect(verifyReceipt(await owner.receipt(), owner.keys()).ok).toBe(true);
    expect(await owner.verify()).toMatchObject({ ok: true });
  });
});

test("in PostgreSQL, a forged row approves nothing, and another home's key is refused", async (context) => {
  const database = await newDatabase(context);
  const { tools, owner, home } = await office({}, { database });
  await expect(openHome({ home: join(scratch(), 'home'), database })).rejects.toMatchObject({
    code: 'bad-key',
  });
  await expect(openHome({ home })).rejects.toMatchObject({ help: 'Set SURETY_DATABASE_URL.' });

  await owner.deny((await tools.refund({})).review);
  const client = new pg.Client(database);
  await client.connect();
  await client
    .query(`UPDATE surety.entries SET text = replace(text, '"denied"', '"approved"')`)
    .finally(() => client.end());
  expect(await (await office({}, { database, home: twinOf(home) })).tools.refund({})).toMatchObject({
    cause: 'ledger-error',
  });
  expect((await owner.verify()).ok).toBe(false);
});

test('`surety migrate` moves a home with every proof, its held calls and its erasures', async (context) => {
  const database = await newDatabase(context);
  const { surety, tools, owner, home } = await office();
  for (let turn = 0; turn < 250; turn++)
    await surety.turn({ message: 'Look', conversation: `c${turn % 9}` }, () => tools.get_balance({ turn }));
  await owner.erase({ conversation: 'c1' });
  await owner.rotate();
  const { review } = await surety.turn({}, () => tools.refund({ amount: 5 }));
  await surety.authority();
  const [receipt, { note }, before] = [
    await owner.receipt(),
    await owner.checkpoint(),
    await entriesOf(owner),
  ];

  const [posted, until] = [Buffer.from('a reply'), Date.now() + 3_600_000];
  tamper(home, (db) => db.prepare('INSERT INTO board VALUES (?, ?, ?)').run('replies/a', posted, until));

  const env = { SURETY_HOME: home, SURETY_DATABASE_URL: database };
  expect((await command(env, ['reviews'])).stderr).toContain('surety migrate');
  expect(
    (await command({ ...env, SURETY_DATABASE_URL: 'postgres://test:hunter2@127.0.0.1:1/none' }, ['migrate']))
      .stderr,
  ).toMatch(/^(?!.*hunter2).*cannot be used/);
  expect((await command(env, ['migrate', '--json'])).json).toEqual({ entries: before.length });
  expect(await tools.write_file({})).toMatchObject({ cause: 'ledger-error' });

  const moved = await office({}, { home, database });
  expect(await entriesOf(moved.owner)).toEqual(before);
  expect(await moved.owner.receipt()).toBe(receipt);
  const vault = await Vault.open({ home, database });
  expect(await vault.store.board.read('replies/', Date.now(), 5)).toEqual([
    { id: 'replies/a', value: posted, until },
  ]);
  await vault.close();
  await moved.owner.approve(review);
  expect(await moved.surety.resume(review)).toBe('refund ran');
  expect(await moved.owner.verify({ checkpoint: note })).toMatchObject({ ok: true });
});
