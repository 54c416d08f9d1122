import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { createClient } from 'redis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../../test/services.ts';
import { office, POISON, scratch } from '../../test/world.ts';

/** Each store's URL, and a way to write to it behind Surety's back. */
const STORES = {
  memory: () => ({ url: 'memory://' }),
  sqlite() {
    const file = join(scratch(), 'memory.db');
    const write = (key, text) => {
      const db = new Sqlite(file);
      db.prepare('DELETE FROM surety_memory WHERE key = ?').run(key);
      if (text) db.prepare("INSERT INTO surety_memory VALUES ('office:default', ?, ?)").run(key, text);
      db.close();
    };
    return { url: `sqlite://${file}`, write };
  },
  async redis(context) {
    const { url } = await startRedis(context);
    const client = await createClient({ url }).connect();
    onTestFinished(() => client.destroy());
    const hash = 'surety:memory:office:default';
    return { url, write: (key, text) => (text ? client.hSet(hash, key, text) : client.hDel(hash, key)) };
  },
};

async function remembering(name, context) {
  const store = await STORES[name](context);
  const world = await office();
  return { ...world, ...store, memory: await world.surety.memory(store.url) };
}

describe.each(Object.keys(STORES))('a memory in %s', (name) => {
  test('stores, logs, and names what has changed since a snapshot', async (context) => {
    const { memory } = await remembering(name, context);
    await memory.write('tone', { formal: true });
    await memory.write('city', 'Oslo');
    const snapshot = await memory.snapshot();
    await memory.delete('city');

    expect(await memory.recall()).toEqual(new Map([['tone', { formal: true }]]));
    expect(await memory.verify(snapshot)).toEqual({ ok: false, tampered: [], changed: ['city'] });
    expect((await memory.verify()).ok).toBe(true);
    const log = [];
    for await (const { operation, key } of memory.log()) log.push(key ? `${operation} ${key}` : operation);
    expect(log).toEqual([
      'write tone',
      'write city',
      'snapshot',
      'delete city',
      'read tone',
      'verify',
      'verify',
    ]);
  });

  test('keeps a poisoned write from recall until it is dismissed', async (context) => {
    const { memory, owner } = await remembering(name, context);
    const { quarantined, review } = await memory.write('note', POISON);
    expect([quarantined, await memory.read('note')]).toEqual([true, undefined]);
    await owner.dismiss(review);
    expect(await memory.read('note')).toBe(POISON);
  });

  test("passes its writer's labels on", async (context) => {
    const { memory, surety, tools } = await remembering(name, context);
    await surety.turn({}, async () => memory.write('pay', await tools.read_payroll()));
    const sent = await surety.turn({}, async () =>
      tools.send_email({ to: 'a@b.test', body: await memory.read('pay') }),
    );
    expect(sent.cause).toBe('confidential');
  });
});

describe.each(['sqlite', 'redis'])('a memory in %s', (name) => {
  test('notices a change, a rollback, an addition and a deletion behind its back', async (context) => {
    const { memory, write, owner } = await remembering(name, context);
    for (const key of ['changed', 'rolled', 'deleted', 'kept']) await memory.write(key, 1);
    await memory.write('rolled', 2);
    for (const [key, text] of [['changed', '9'], ['rolled', '1'], ['added', '1'], ['deleted']]) {
      await write(key, text);
      await expect(memory.read(key)).rejects.toMatchObject({ code: 'tampered' });
    }
    expect((await memory.verify()).tampered).toEqual(['added', 'changed', 'deleted', 'rolled']);
    expect(await owner.reviews()).toHaveLength(4);
    expect(await memory.read('kept')).toBe(1);
  });

  test('does not recall with a key missing', async (context) => {
    const { memory, write } = await remembering(name, context);
    await memory.write('allergy', 'nuts');
    await write('allergy');
    await expect(memory.recall()).rejects.toMatchObject({ code: 'tampered' });
  });

  test('is shared by two processes that write at once', async (context) => {
    const { memory, url, home } = await remembering(name, context);
    const other = await (await office({}, { home })).surety.memory(url);
    await Promise.all(
      Array.from({ length: 20 }, (_, value) => (value % 2 ? memory : other).write('count', value)),
    );
    expect(await other.read('count')).toBe(await memory.read('count'));
    expect((await other.verify()).ok).toBe(true);
  });
});

test('a Redis that has gone is an error, and not an empty memory', async (context) => {
  const { url, stop } = await startRedis(context);
  const { surety } = await office();
  const memory = await surety.memory(url);
  await stop();
  await expect(memory.read('tone')).rejects.toMatchObject({ code: 'store-failed' });
  await expect(surety.memory(url)).rejects.toMatchObject({ code: 'store-failed' });
});
