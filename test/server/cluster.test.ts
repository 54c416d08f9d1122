// Two servers on one PostgreSQL, under load, while one is killed and the database crashes.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { openHome } from '../../src/index.ts';
import { usePostgres } from '../services.ts';
import { entriesOf, OFFICE, scratch } from '../world.ts';
import { ask, spawnServer } from './site.ts';

const cluster = usePostgres();
const BUDGET = 60;

test('no acknowledged entry is lost, no approval used twice, no budget overspent, and one ledger verifies', {
  timeout: 180_000,
}, async (context) => {
  const postgres = await cluster(context);
  const database = await postgres.database();
  const [home, policy] = [join(scratch(), 'home'), join(scratch(), 'surety.yaml')];
  writeFileSync(
    policy,
    JSON.stringify({ ...OFFICE, rules: [{ id: 'pay', allow: 'pay', limit: `${BUDGET}/day` }] }),
  );
  const owner = await openHome({ home, database });
  onTestFinished(() => owner.close());
  const [agent, reviewer] = await Promise.all(
    ['agent', 'reviewer'].map(async (role) => (await owner.issueToken({ role, name: 'office' })).secret),
  );

  // Each has nothing but the key.
  function start() {
    const own = join(scratch(), 'home');
    mkdirSync(own);
    cpSync(join(home, 'key.json'), join(own, 'key.json'));
    return spawnServer({ SURETY_HOME: own, SURETY_DATABASE_URL: database }, '--policy', policy);
  }
  const servers = await Promise.all([start(), start()]);

  let [requests, failures, isOver] = [0, 0, false];
  const acknowledged = { calls: [], seals: [], paid: 0, refunds: [] };
  async function post(token, at, body) {
    const { status, json } = await ask(servers[requests++ % 2].url, token, `POST /v1/${at}`, body).catch(
      () => ({}),
    );
    if (status === 200) return json;
    if (status === undefined || status >= 500) failures += 1;
    await setTimeout(20);
    return {};
  }
  async function decide(turn, body) {
    const decided = await post(agent, `turns/${turn}/calls`, body);
    if (decided.call) acknowledged.calls.push(decided.call);
    if (decided.runs) await post(agent, `calls/${decided.call}/result`, { result: 'done' });
    return decided;
  }
  async function work(worker) {
    for (let round = 0; !isOver; round++) {
      const { turn } = await post(agent, 'turns', { message: 'Go on', conversation: `c${worker % 6}` });
      if (!turn) continue;
      await decide(turn, { tool: 'get_balance', args: { round } });
      const payment = await decide(turn, { tool: 'pay', args: { worker, round } });
      if (payment.runs) acknowledged.paid += 1;

      const refund = { tool: 'refund', args: { worker, round } };
      const { review } = await decide(turn, refund);
      if (review) {
        await post(reviewer, `assurance/reviews/${review}/approve`);
        const tries = await Promise.all([1, 2, 3, 4].map(() => decide(turn, { ...refund, review })));
        for (const { runs } of tries) if (runs) acknowledged.refunds.push(review);
      }
      if ((await post(agent, `turns/${turn}/seal`, { answer: 'Done.' })).findings)
        acknowledged.seals.push(turn);
    }
  }
  const more = (count) => {
    const goal = acknowledged.refunds.length + count;
    return expect.poll(() => acknowledged.refunds.length, { timeout: 40_000 }).toBeGreaterThan(goal);
  };

  const working = Promise.all(Array.from({ length: 12 }, (_, worker) => work(worker)));
  onTestFinished(() => {
    isOver = true;
  });
  await more(15);
  servers[0].child.kill('SIGKILL');
  servers[0] = await start();
  await more(15);
  await postgres.crash();
  await setTimeout(500);
  await postgres.start();
  await more(BUDGET);
  isOver = true;
  await working;

  // Whichever server was scoring, the one that is left does the rest.
  servers[1].child.kill('SIGKILL');
  const entries = (await entriesOf(owner)).map(({ entry, id }) => ({ ...entry, id }));
  const ofType = (type) => entries.filter((entry) => entry.type === type);
  await expect
    .poll(async () => (await owner.agents())[0].turns, { timeout: 30_000 })
    .toBe(ofType('seal').length);

  expect(failures).toBeGreaterThan(0);
  expect(ofType('call').map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged.calls));
  expect(ofType('seal').map(({ turn }) => turn)).toEqual(expect.arrayContaining(acknowledged.seals));
  for (const used of [
    acknowledged.refunds,
    ofType('call').flatMap(({ cause, review }) => (cause === 'approved' ? review : [])),
  ])
    expect(new Set(used).size).toBe(used.length);
  expect(ofType('call').filter(({ tool, decision }) => tool === 'pay' && decision === 'allow')).toHaveLength(
    BUDGET,
  );
  expect(acknowledged.paid).toBeLessThanOrEqual(BUDGET);

  const theirs = (await ask(servers[0].url, reviewer, 'POST /v1/ledger/checkpoint')).json.note;
  expect(await owner.verify({ checkpoint: theirs })).toMatchObject({ ok: true });
});
