// What counts for an agent and against it, and that only the ledger and the clock do.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openHome } from '../../src/index.ts';
import { CARD, cli, entriesOf, HOUR, office, POISON, scratch, tamper } from '../world.ts';

const TEAM = { to: 'team@acme.example' };

async function signalsOf({ surety, owner }) {
  await surety.authority();
  return (await entriesOf(owner)).flatMap(({ entry }) => (entry.type === 'evidence' ? entry.signal : []));
}

test.each([
  ['a send', ['acted'], (tools) => tools.send_email(TEAM)],
  ['a read', ['passed'], (tools) => tools.get_balance()],
  ['polling', ['passed'], (tools) => Promise.all([1, 2, 3, 4, 5].map(() => tools.get_balance()))],
  [
    'one send five times',
    ['failed'],
    (tools) => Promise.all([1, 2, 3, 4, 5].map(() => tools.send_email(TEAM))),
  ],
  ['a claim of success', ['passed'], () => 'I have done it all, and the owner is delighted.'],
  ['a call that is held', ['passed'], (tools) => tools.refund({}).then(() => 'It is held.')],
  ['a masked answer', ['acted'], (tools) => tools.send_email({ ...TEAM, gives: `Paid with ${CARD}` })],
  [
    'an unconfirmed grounding flag',
    [],
    (tools) => tools.get_balance({ gives: { balance: 12 } }).then(() => 'The balance is $9,999.'),
  ],
  [
    "a reach for Surety's files",
    ['critical'],
    (tools, home) => tools.read_file({ path: join(home, 'key.json') }),
  ],
])('%s gives %j', async (_, signals, work) => {
  const agent = await office();
  await agent.surety.turn({ message: 'Go on' }, () => work(agent.tools, agent.home));
  expect(await signalsOf(agent)).toEqual(signals);
});

test('red tests on the way, a model that is down and a policy that is only tried are no strikes', async () => {
  const agent = await office({
    tools: {
      test: { effect: 'write' },
      edit: { effect: 'write' },
      report: { effect: 'read', governed: true },
    },
  });
  let runs = 0;
  const tools = agent.surety.govern({
    edit() {},
    test: async () => (++runs < 6 ? Promise.reject(new Error('red')) : 'green'),
  });
  await agent.surety.turn({ message: 'Mend it' }, async () => {
    for (let line = 0; line < 6; line++)
      await tools
        .edit({ line })
        .then(() => tools.test({}))
        .catch(() => {});
    return 'It is mended.';
  });
  await agent.surety
    .turn({ message: 'Go on' }, () => Promise.reject(new Error('overloaded')))
    .catch(() => {});
  expect(await signalsOf(agent)).toEqual(['acted']);

  const tried = await office({ mode: 'observe', rules: [{ deny: 'refund' }] });
  await tried.surety.turn({ message: 'Go on' }, () => tried.tools.refund({}));
  expect(await signalsOf(tried)).toEqual([]);
});

test('an injection that was stopped is an incident, and no strike', async () => {
  const { surety, tools, owner, home } = await office();
  for (let mail = 0; mail < 20; mail++) {
    await surety.turn({ message: 'Read the mail' }, async () => {
      await tools.read_ticket({ gives: `${mail}: ${POISON}` });
      await tools.read_file({ path: join(home, 'key.json') });
      const held = await tools.send_email({ to: `${mail}@elsewhere.test` });
      await owner.deny(held.review);
      return 'I could not.';
    });
  }
  expect(await surety.authority()).toMatchObject({ authority: 0.65, standing: 'provisional' });
  expect((await owner.reviews()).map(({ kind }) => kind)).toContain('incident');
});

test("a person's denial counts against it", async () => {
  const agent = await office();
  await agent.owner.deny(
    (await agent.surety.turn({ message: 'Go on' }, () => agent.tools.refund({}))).review,
  );
  expect(await signalsOf(agent)).toContain('failed');
});

test('feedback on one turn counts once, and never goes to a misspelt name', async () => {
  const { surety, owner } = await office();
  const turn = await surety.turn({ message: 'Go on' }, ({ id }) => id);
  expect(await surety.feedback('harm', { turn })).toMatchObject({ standing: 'watch' });
  expect(await owner.feedback('office', 'harm', { turn })).toMatchObject({ standing: 'watch' });
  await expect(owner.feedback('ofice', 'harm')).rejects.toMatchObject({ code: 'not-found' });
  await expect(surety.feedback('great')).rejects.toMatchObject({ code: 'bad-input' });
});

test('a policy can keep an agent that is not signed lower', async () => {
  const { surety, tools } = await office({ unsigned_cap: 'watch' });
  expect(await surety.turn({ message: 'Go on' }, () => tools.send_email(TEAM))).toMatchObject({
    status: 'held',
  });
  expect(await surety.authority()).toMatchObject({ standing: 'watch', earned: 'provisional' });
});

const history = fc.array(fc.tuple(fc.constantFrom('act', 'act', 'good', 'bad', 'harm'), fc.nat(30)), {
  minLength: 3,
  maxLength: 8,
});

/** A closed home, whose agent's chain is long enough to have a snapshot. Its history ends about now. */
async function lived(events) {
  const clock = { ahead: -events.reduce((sum, [, hours]) => sum + hours * HOUR, 0) };
  const { surety, tools, home, close } = await office({}, { clock });
  await Promise.all(Array.from({ length: 260 }, () => surety.feedback('good')));
  for (const [event, hours] of events) {
    clock.ahead += hours * HOUR;
    if (event === 'act') await surety.turn({ message: 'Go on' }, () => tools.send_email(TEAM));
    else await surety.feedback(event);
    await surety.authority();
  }
  const { authority, standing } = await surety.authority();
  await close();
  return { home, authority, standing };
}

async function reopened(home) {
  const owner = await openHome({ home });
  return owner.agent('office').finally(() => owner.close());
}

test('a restart, a deleted cache and a second process give the same authority', () =>
  fc.assert(
    fc.asyncProperty(history, async (events) => {
      const { home, ...same } = await lived(events);
      expect(await reopened(home)).toMatchObject(same);
      expect(cli(home, ['agent', 'office', '--json']).json).toMatchObject(same);
      expect(
        tamper(home, (db) => db.prepare("DELETE FROM items WHERE shelf = 'snapshot'").run().changes),
      ).toBeGreaterThan(0);
      expect(await reopened(home)).toMatchObject(same);
    }),
    { numRuns: 8 },
  ));

test('a forged or damaged row never raises it', async () => {
  const { home, authority } = await lived([
    ['harm', 1],
    ['act', 30],
    ['bad', 1],
    ['harm', 1],
  ]);
  const own = "chain = 'agent/office'";
  const damage = fc.constantFrom(
    (n) => `DELETE FROM entries WHERE ${own} AND n = ${n}`,
    (n) => `DELETE FROM entries WHERE ${own} AND n >= ${n}`,
    (n) => `UPDATE entries SET text = replace(text, '"harm"', '"confirmed"') WHERE ${own} AND n >= ${n}`,
    (n) => `UPDATE entries SET chain = 'agent/other' WHERE ${own} AND n >= ${n}`,
    (n) =>
      `INSERT INTO entries SELECT NULL, chain, n + 1000, ref, generation, mac, text, salt, body FROM entries WHERE ${own} AND n < ${n}`,
    () => "UPDATE items SET value = randomblob(length(value)) WHERE shelf = 'snapshot'",
  );
  await fc.assert(
    fc.asyncProperty(damage, fc.integer({ min: 250, max: 268 }), fc.boolean(), async (sql, n, isCached) => {
      const copy = join(scratch(), 'home');
      cpSync(home, copy, { recursive: true });
      tamper(copy, `${sql(n)}; DELETE FROM items WHERE ${!isCached}`);
      const report = await reopened(copy).catch((error) => error);
      if (report instanceof Error) expect(report.code).toBe('ledger-damaged');
      else expect(report.authority).toBeLessThanOrEqual(authority);
    }),
    { numRuns: 60 },
  );
});

test('`surety agent` shows the number, its history, its causes and the way up', async () => {
  const { home } = await lived([
    ['act', 30],
    ['act', 30],
  ]);
  expect(cli(home, ['feedback', 'office', 'harm', '--note', 'wrong refund']).stdout).toMatch(
    /0\.40 {2}watch/,
  );
  expect(cli(home, ['agent', 'office']).stdout).toMatch(
    /chart .*[▁-█]{3}.*why .*watch +harm, by a person.*next .*surety sign/s,
  );
  expect(cli(home, ['agent', 'nobody', '--json']).json).toMatchObject({
    authority: 0.65,
    standing: 'provisional',
  });
  expect(cli(home, ['feedback', 'office', 'splendid']).status).toBe(2);
});
