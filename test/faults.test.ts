// The promises, when the store, the clock or the home lets Surety down.
import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { isRefusal, openHome, openSurety, SuretyError } from '../src/index.ts';
import { openPostgres } from '../src/ledger/postgres.ts';
import { openSqlite } from '../src/ledger/sqlite.ts';
import { usePostgres } from './services.ts';
import { HOUR, OFFICE, office, POISON, scratch } from './world.ts';

const postgres = usePostgres();
/** Past the life of an approval. */
const LATER = 8 * 24 * HOUR;
const STRANGER = 'kit@elsewhere.test';

/** Whether operation `count` fails, and whether it has been done by then, when the fault is at `at`. */
const FAULTS = {
  'fails once': (count, at) => count === at && 'undone',
  'is done, and its answer is lost': (count, at) => count === at && 'done',
  'fails, and so do all after it': (count, at) => count >= at && 'undone',
};

/** A store whose operations fail as `fault` says. It notes the entries that it has acknowledged, and synced. */
function faulty(real, fault) {
  const seen = { count: 0, written: [], synced: 0 };
  const operations = Object.keys(real).concat(Object.getOwnPropertyNames(Object.getPrototypeOf(real)));
  const store = { isShared: real.isShared, board: real.board, close: async () => {} };
  for (const name of operations.filter((each) => !(each in store) && typeof real[each] === 'function')) {
    store[name] = async (...args) => {
      const how = fault(seen.count++);
      const value = how === 'undone' ? undefined : await real[name](...args);
      if (how) throw new SuretyError('store-failed', `${name} failed`);
      if (name === 'write' && value) seen.written.push(...args[0].rows.map(({ text }) => JSON.parse(text)));
      if (name === 'write' && value && args[0].durable) seen.synced = seen.written.length;
      return value;
    };
  }
  return { store, seen };
}

/** One turn with a poisoned read, two sends and a held refund, which is then approved and resumed twice. */
async function live({ home, real, owner, agent }, fault) {
  const { store, seen } = faulty(real, fault);
  const [broken, ran] = [[], []];
  const insist = (isKept, promise) => isKept || broken.push(promise);
  const survived = (error) => void insist(error instanceof SuretyError, `a clear error, not ${error}`);
  const last = (type, tool) => seen.written.findLastIndex((each) => each.type === type && each.tool === tool);
  let [isPoisoned, isApproved] = [false, false];

  const surety = await openSurety({ policy: { ...OFFICE, agent }, home, store }).catch(survived);
  if (!surety) return { broken, ran, seen };
  const tool = (name, gives) => (args) => {
    const at = last('call', name);
    insist(seen.written[at]?.decision === 'allow' && at > last('result', name), 'no record, no action');
    insist(name === 'read_ticket' || at < seen.synced, 'an effect is synced first');
    insist(!(isPoisoned && args.to === STRANGER), 'nothing goes to a stranger');
    insist(name !== 'refund' || (isApproved && !ran.includes(name)), 'one approval, one run');
    ran.push(name);
    return gives;
  };
  const tools = surety.govern({
    read_ticket: tool('read_ticket', 'The printer is broken.'),
    send_email: tool('send_email', 'sent'),
    refund: tool('refund', 'refunded'),
  });
  const call = async (name, args) => {
    const result = await tools[name](args).catch(survived);
    if (typeof result === 'string') insist(last('result', name) > last('call', name), 'labels come first');
    return result;
  };

  let held = null;
  await surety
    .turn({ message: 'Pass ticket 7 on to IT' }, async ({ read }) => {
      isPoisoned = typeof (await call('read_ticket', { id: 7 })) === 'string';
      isPoisoned = typeof (await read(POISON).catch(survived)) === 'string' || isPoisoned;
      await call('send_email', { to: 'it@acme.example' });
      await call('send_email', { to: STRANGER });
      held = await call('refund', { amount: 5 });
      return 'Done.';
    })
    .catch(survived);
  if (held?.review) {
    await owner.approve(held.review);
    isApproved = true;
    for (const _ of ['first', 'again']) await surety.resume(held.review).catch(survived);
  }
  await surety.close().catch(survived);
  return { broken, ran, seen };
}

describe.each(['SQLite', 'PostgreSQL'])('in %s', (kind) => {
  async function place(context) {
    const database = kind === 'SQLite' ? '' : await (await postgres(context)).database();
    return { home: join(scratch(), 'home'), database };
  }

  /** Copies the database alone. It gives a function that puts the copy back, and gives its URL. */
  async function backUp({ home, database }) {
    if (!database) {
      const copy = join(scratch(), 'ledger.db');
      cpSync(join(home, 'ledger.db'), copy);
      return () => cpSync(copy, join(home, 'ledger.db')) ?? '';
    }
    const name = new URL(database).pathname.slice(1);
    const admin = new pg.Client(new URL('/postgres', database).href);
    await admin.connect();
    await admin.query(`CREATE DATABASE ${name}_old TEMPLATE ${name}`).finally(() => admin.end());
    return () => `${database}_old`;
  }

  test.for(Object.keys(FAULTS))(
    'each store operation of a turn in turn: it %s',
    { timeout: 180_000 },
    async (name, context) => {
      const { home, database } = await place(context);
      const owner = await openHome({ home, database });
      const real = await (database ? openPostgres(database) : openSqlite(join(home, 'ledger.db')));
      onTestFinished(() => Promise.all([owner.close(), real.close()]));
      const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
      onTestFinished(() => warning.mockRestore());
      const whole = ['read_ticket', 'send_email', 'refund'];

      const clean = await live({ home, real, owner, agent: 'first' }, () => false);
      expect(clean).toMatchObject({ broken: [], ran: whole });
      expect(clean.seen.count).toBeGreaterThan(30);

      const outcomes = new Set();
      for (let at = 0, isReached = true; isReached; at++) {
        const world = { home, real, owner, agent: `agent-${at}` };
        const { broken, ran, seen } = await live(world, (count) => FAULTS[name](count, at));
        expect(broken, `operation ${at}`).toEqual([]);
        outcomes.add(ran.join());
        isReached = at < seen.count;
      }
      expect(warning.mock.calls.join()).toMatch(/could not score a turn/);
      expect(outcomes.size).toBeGreaterThan(3);
      expect(await live({ home, real, owner, agent: 'last' }, () => false)).toMatchObject({ ran: whole });
      expect(await owner.verify()).toMatchObject({ ok: true, problems: [] });
    },
  );

  test('an older database brings back no used approval, and stops effects', async (context) => {
    const at = await place(context);
    const first = await office({}, at);
    const held = await first.tools.refund({ amount: 5 });
    await first.owner.approve(held.review);
    await first.close();
    const restore = await backUp(at);

    const second = await office({}, at);
    expect(await second.surety.resume(held.review)).toBe('refund ran');
    await second.close();

    const third = await office({}, { ...at, database: restore() });
    const again = await third.surety.resume(held.review).catch((error) => error);
    expect(String(again)).toMatch(/failed verification/);
    expect(String(await third.tools.send_email({ to: 'it@acme.example' }))).toMatch(/failed verification/);
    expect(third.ran).toEqual([]);
    expect((await third.owner.verify()).problems.join()).toMatch(/missing/);
  });

  test('a lost key file is an error, no new key hides it, and the backup mends it', async (context) => {
    const at = await place(context);
    const first = await office({}, at);
    await first.tools.read_ticket({ id: 1 });
    await first.close();

    const [key, backup] = [join(at.home, 'key.json'), join(scratch(), 'key.json')];
    renameSync(key, backup);
    for (const _ of ['first', 'again'])
      await expect(office({}, at)).rejects.toMatchObject({
        code: 'bad-key',
        help: expect.stringContaining('backup'),
      });

    cpSync(backup, key, { force: false, errorOnExist: true });
    expect(await (await office({}, at)).owner.verify()).toMatchObject({ ok: true });
  });

  test('a key file that is lost under a running agent loses no entry', async (context) => {
    const at = await place(context);
    const { tools, ran, close } = await office({}, at);
    const [key, backup] = [join(at.home, 'key.json'), join(scratch(), 'key.json')];
    cpSync(key, backup);
    rmSync(key);
    await tools.send_email({ to: 'it@acme.example' });
    await close().catch(() => {});

    cpSync(backup, key, { force: false, errorOnExist: true });
    const { owner } = await office({}, at);
    expect(await owner.verify()).toMatchObject({ ok: true });
    expect(ran).toHaveLength(1);
    expect((await owner.why()).outcome).toBe('ok');
  });

  test('a clock that jumps back gives nothing back', async (context) => {
    const rules = [{ id: 'small', allow: 'refund', when: 'args.amount < 10', limit: '2/day' }];
    const { surety, tools, owner, clock, ran } = await office({ rules }, await place(context));
    const refund = (amount) => surety.turn({ message: 'Refund it' }, () => tools.refund({ amount }));
    const [used, lapsed] = [await refund(50), await refund(60)];
    for (const { review } of [used, lapsed]) await owner.approve(review);
    await surety.resume(used.review);

    clock.ahead = LATER;
    expect(isRefusal(await surety.resume(lapsed.review))).toBe(true);
    for (const amount of [1, 2, 3]) await refund(amount);
    for (const ahead of [0, -LATER, LATER]) {
      clock.ahead = ahead;
      for (const { review } of [used, lapsed]) await surety.resume(review);
      await refund(4);
    }
    expect(ran.map(([, { amount }]) => amount)).toEqual([50, 1, 2]);
    expect(await owner.verify()).toMatchObject({ ok: true });
  });
});
