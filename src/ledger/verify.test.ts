import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { entriesOf, office, scratch, tamper } from '../../test/world.ts';
import { openHome } from '../index.ts';

/** A closed home with 56 entries: the agent's enrolment, five conversations of ten, and their verdicts. */
async function filled() {
  const world = await office();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] }); // No verdict comes between the turns.
  for (let turn = 0; turn < 5; turn++) {
    await world.surety.turn({}, async () => {
      for (let call = 0; call < 4; call++) await world.tools.get_balance({ call });
    });
  }
  await world.surety.close();
  vi.useRealTimers();
  const { note } = await world.owner.checkpoint();
  await world.close();
  return { home: world.home, note };
}

async function verified(home, trust) {
  const owner = await openHome({ home });
  return owner.verify(trust).finally(() => owner.close());
}

const swap = (a, b) =>
  `UPDATE entries SET id = 999 WHERE id = ${a + 1}; UPDATE entries SET id = ${a + 1} WHERE id = ${b + 1};
   UPDATE entries SET id = ${b + 1} WHERE id = 999`;

test('an untouched ledger verifies, also with its caches deleted or spoilt', async () => {
  const { home, note } = await filled();
  expect(await verified(home, { checkpoint: note })).toEqual({ ok: true, entries: 58, problems: [] });

  for (const change of ['UPDATE items SET value = randomblob(32)', 'DELETE FROM items']) {
    tamper(home, change);
    expect((await verified(home)).ok).toBe(true);
  }
});

describe('verification names', () => {
  test.each([
    [
      'an edited entry',
      "UPDATE entries SET text = replace(text, 'allow', 'deny') WHERE id = 14",
      /entry 13 was edited/,
    ],
    ['an edited index', "UPDATE entries SET chain = 'elsewhere' WHERE id = 14", /entry 13 was edited/],
    ['an edited body', "UPDATE entries SET body = '{}' WHERE id = 14", /body of entry 13 was edited/],
    [
      'a removed body',
      'UPDATE entries SET body = NULL, salt = NULL WHERE id = 14',
      /body of entry 13 was removed/,
    ],
    ['removed entries', 'DELETE FROM entries WHERE id IN (1, 2, 3)', /entries 0 to 2 are missing/],
    ['a cut end', 'DELETE FROM entries WHERE id > 47', /entries 47 to 57 are missing/],
    ['reordered entries', swap(13, 14), /entries 13 and 14 were reordered/],
    ['entries reordered across conversations', swap(11, 12), /entries 0 to 15 are not as the checkpoint/],
    [
      'a forged entry',
      `INSERT INTO entries SELECT 59, chain, 10, ref, generation, mac, replace(text, '"n":9', '"n":10'), salt, body
       FROM entries WHERE id = 52`,
      /entry 58 was edited or forged/,
    ],
  ])('%s', async (_, change, problem) => {
    const { home } = await filled();
    tamper(home, change);
    const { ok, problems } = await verified(home);
    expect(ok).toBe(false);
    expect(problems.join('\n')).toMatch(problem);
  });

  test('whichever entry is edited or removed', async () => {
    const { home } = await filled();
    for (let position = 0; position < 58; position++) {
      for (const change of ["UPDATE entries SET text = text || ' '", 'DELETE FROM entries']) {
        const copy = scratch();
        cpSync(home, copy, { recursive: true });
        tamper(copy, `${change} WHERE id = ${position + 1}`);
        expect((await verified(copy)).problems[0]).toMatch(
          new RegExp(`^entry ${position} (was edited|is missing)`),
        );
      }
    }
  });
});

describe('verification also finds', () => {
  const problemsOf = async (home, trust) => (await verified(home, trust)).problems;
  const strip = (id) => `UPDATE entries SET body = NULL, salt = NULL WHERE id = ${id}`;

  /** Runs a call in a conversation, and gives the row of its decision. */
  async function called(home, conversation, changes = {}) {
    const { surety, tools, owner, close } = await office(changes, { home });
    await surety.turn({ conversation }, () => tools.get_balance({}));
    const { position } = (await entriesOf(owner, { types: ['call'] })).at(-1);
    await close();
    return position + 1;
  }

  test("that the key which was given is another ledger's", async () => {
    const [{ home, owner }, other] = [await office(), await office()];
    expect(await problemsOf(home, { keys: other.owner.keys() })).toEqual([
      expect.stringContaining('current key'),
    ]);
    expect(await problemsOf(home, { keys: [...other.owner.keys(), ...owner.keys()] })).toEqual([]);
  });

  test('an edited checkpoint beside the key', async () => {
    const { home, note } = await filled();
    writeFileSync(join(home, 'checkpoint'), note.replace('\n58\n', '\n47\n'));
    expect(await problemsOf(home)).toEqual([expect.stringMatching(/beside the key.*signature/)]);
  });

  test('a removed body that an erasure did not cover, or that came after it', async () => {
    const home = join(scratch(), 'home');
    const [other] = [await called(home, 'kept'), await called(home, 'gone')];
    const owner = await openHome({ home });
    await owner.erase({ conversation: 'gone' }).finally(() => owner.close());
    const later = await called(home, 'gone');
    expect(await problemsOf(home)).toEqual([]);

    for (const id of [other, later]) tamper(home, strip(id));
    expect(await problemsOf(home)).toEqual(
      [other, later].map((id) => `the body of entry ${id - 1} was removed`),
    );
  });

  test('a body that was planted where only digests are kept', async () => {
    const home = join(scratch(), 'home');
    const id = await called(home, 'c', { record: 'digests' });
    tamper(home, `UPDATE entries SET body = '{}' WHERE id = ${id}`);
    expect(await problemsOf(home)).toEqual([`the body of entry ${id - 1} was edited`]);
  });

  test('a genuine entry that was taken from a copy of the ledger', async () => {
    const [home, copy] = [join(scratch(), 'home'), scratch()];
    await called(home, 'c');
    cpSync(home, copy, { recursive: true });
    const [id] = [await called(home, 'c'), await called(copy, 'c')];
    tamper(
      home,
      `ATTACH '${copy}/ledger.db' AS copy; DELETE FROM entries WHERE id = ${id}; INSERT INTO entries SELECT * FROM copy.entries WHERE id = ${id}`,
    );
    expect((await problemsOf(home))[0]).toMatch(`entry ${id - 1} does not follow the one before it`);
  });

  test('a reordering among the last few entries', async () => {
    const home = join(scratch(), 'home');
    await called(home, 'c');
    tamper(home, swap(0, 1));
    expect(await problemsOf(home)).toEqual([
      expect.stringMatching(/^entries 0 to \d+ are not as the checkpoint/),
    ]);
  });

  test("an agent's record that was cut short, with the checkpoint gone too", async () => {
    const { tools, owner, home, close } = await office();
    await owner.approve((await tools.refund({ amount: 1 })).review);
    const size = tamper(home, (db) => db.prepare('SELECT max(id) FROM entries').pluck().get());
    await tools.refund({ amount: 1 });
    await close();
    tamper(home, `DELETE FROM entries WHERE id > ${size}`);
    rmSync(join(home, 'checkpoint'));
    expect(await problemsOf(home)).toEqual([expect.stringContaining('cut short')]);
  });

  test('damage at the end of a long ledger, and names the first hundred problems', async () => {
    const { surety, tools, home, close } = await office();
    await surety.turn({}, async () => {
      for (let call = 0; call < 1100; call++) await tools.get_balance({ call });
    });
    await close();
    tamper(home, "UPDATE entries SET text = text || ' ' WHERE id > 2050");
    const problems = await problemsOf(home);
    expect([problems.length, problems[0], problems.at(-1)]).toEqual([
      101,
      'entry 2050 was edited or forged',
      'and more',
    ]);
  });
});

test('a checkpoint that was kept elsewhere catches a rollback of the whole home', async () => {
  const { home, note } = await filled();
  tamper(home, 'DELETE FROM entries WHERE id > 47');
  rmSync(join(home, 'checkpoint'));
  expect((await verified(home)).ok).toBe(true);
  expect((await verified(home, { checkpoint: note })).problems).toEqual([
    expect.stringMatching(/47 to 57 are missing/),
  ]);
  expect((await verified(home)).ok).toBe(false);
});

test("a stranger's checkpoint fails the check, and stops nothing", async () => {
  const [{ home }, { note }] = [await filled(), await filled()];
  expect((await verified(home, { checkpoint: note })).problems[0]).toMatch(
    /not signed by a key that you trust/,
  );
  expect(await (await office({}, { home })).tools.send_email({ to: 'a@acme.example' })).toBe(
    'send_email ran',
  );
});

test('a damaged ledger stops effects until it verifies again, and reads go on', async () => {
  const { home } = await filled();
  tamper(home, "UPDATE entries SET text = text || ' ' WHERE id = 4");
  const { tools, owner } = await office({}, { home });
  await owner.verify();
  expect(await tools.send_email({ to: 'a@acme.example' })).toMatchObject({
    status: 'denied',
    cause: 'ledger-error',
  });
  expect(await tools.get_balance()).toBe('get_balance ran');

  tamper(home, 'UPDATE entries SET text = rtrim(text) WHERE id = 4');
  expect((await owner.verify()).ok).toBe(true);
  expect(await tools.send_email({ to: 'a@acme.example' })).toBe('send_email ran');
});

describe('somebody who can write the database', () => {
  test('cannot forge an approval', async () => {
    const { tools, owner, home, ran, surety } = await office();
    await owner.approve((await tools.refund({ amount: 1 })).review);
    const { review } = await tools.refund({ amount: 9000 });
    const [answer] = await entriesOf(owner, { types: ['answer'] });
    const forged = JSON.stringify({ ...answer.entry, review, n: 4 });
    tamper(home, (db) =>
      db
        .prepare(
          'INSERT INTO entries SELECT NULL, chain, 4, ?, generation, mac, ?, NULL, NULL FROM entries WHERE id = ?',
        )
        .run(review, forged, answer.position + 1),
    );

    expect(await tools.refund({ amount: 9000 })).toMatchObject({ status: 'denied', cause: 'ledger-error' });
    await expect(surety.resume(review)).rejects.toMatchObject({ code: 'ledger-damaged' });
    await expect(owner.checkpoint()).rejects.toMatchObject({ code: 'ledger-damaged' });
    expect(ran).toEqual([]);
  });

  test('cannot bring a used approval back by cutting the end off', async () => {
    const { tools, owner, home, ran } = await office();
    await owner.approve((await tools.refund({ amount: 1 })).review);
    const size = tamper(home, (db) => db.prepare('SELECT max(id) FROM entries').pluck().get());
    await tools.refund({ amount: 1 });
    expect(ran).toHaveLength(1);

    tamper(home, `DELETE FROM entries WHERE id > ${size}`);
    const later = await office({}, { home });
    expect(await later.tools.refund({ amount: 1 })).toMatchObject({
      status: 'denied',
      cause: 'ledger-error',
    });
    expect(later.ran).toEqual([]);
  });

  test('cannot swap the arguments that the owner is shown', async () => {
    const { tools, owner, home } = await office();
    const [small, large] = [await tools.refund({ amount: 1 }), await tools.refund({ amount: 9000 })];
    tamper(
      home,
      `UPDATE items SET value = (SELECT value FROM items WHERE id = '${small.review}') WHERE id = '${large.review}'`,
    );
    await expect(owner.approve(large.review)).rejects.toThrow(/content .* is missing/);
  });
});
