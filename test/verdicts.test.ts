import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { trace } from '@opentelemetry/api';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { expect, onTestFinished, test, vi } from 'vitest';
import { verifyReceipt } from '../src/verify.ts';
import { cli, entriesOf, HOUR, office, scratch, tamper } from './world.ts';

const chat = (surety, answer = 'Hello.') => surety.turn({ message: 'Hi' }, () => answer);

test('a verdict follows the answer, and has what the turn recorded', async () => {
  const scorers = { short: { cuts: [1, 100], score: ({ answer }) => answer.length } };
  const { surety, tools, owner } = await office({ scoring: { price: { input: 1, output: 2 } } }, { scorers });
  await surety.turn({ message: 'Hi' }, async (turn) => {
    await turn.plan(['get_balance', 'read_ticket']);
    turn.used({ input: 1000, output: 500 });
    return tools.get_balance({});
  });
  expect(await owner.agents()).toMatchObject([{ agent: 'office', status: 'unevaluated' }]);

  await vi.waitFor(async () => expect((await owner.verdict()).verdict).toBeDefined(), 5000);
  expect((await owner.verdict()).verdict).toMatchObject({
    class: 'planner',
    passed: false,
    scores: {
      'plan-execution': { band: 'danger', value: 0.5 },
      cost: { value: 0.002 },
      short: { band: 'review' },
    },
  });
});

test("a coordinator's trace holds its delegates' turns, and a retriever's documents", async () => {
  const lead = await office({ agent: 'lead' });
  const expert = await office({ agent: 'expert' }, { home: lead.home });
  const search = expert.surety.retriever(
    () => [{ source: 'kb/a', text: 'Hi', score: 0.9, date: '2020-01-01' }],
    { sources: { 'kb/': 'high' } },
  );
  await lead.surety.turn({ message: 'Hi' }, () =>
    expert.surety.turn({ message: 'Hi' }, () => search().then(() => 'Hi')),
  );
  await lead.surety.close();
  expect(await lead.owner.verdict()).toMatchObject({
    verdict: { class: 'coordinator', scores: { 'expert-success': { value: 1 } } },
    trace: { delegates: [{ agent: 'expert', documents: [{ score: 0.9, date: Date.UTC(2020, 0) }] }] },
  });
});

test('agents are listed worst first, with their trend, until they go quiet', async () => {
  const good = await office({ agent: 'good' });
  const sinking = await office({ agent: 'sinking' }, { home: good.home });
  await chat(good.surety);
  for (let n = 0; n < 10; n++) await chat(sinking.surety, n < 4 ? 'Hello.' : '');
  await Promise.all([good.surety.close(), sinking.surety.close()]);

  expect(cli(good.home, ['agents', '--json']).json).toMatchObject([
    { agent: 'sinking', status: 'danger', health: 0.4, trend: -0.8, failing: { 'answer-present': 6 } },
    { agent: 'good', status: 'healthy', health: 1 },
  ]);
  expect(cli(good.home, ['agents']).stdout).toMatch(/sinking +danger +0.40 +down 0.80/);
  good.clock.ahead = 15 * 24 * HOUR;
  expect((await good.owner.agents()).map(({ status }) => status)).toEqual(['inactive', 'inactive']);
});

test('a turn that a crash left unscored is scored once', () => {
  const [home, policy] = [scratch(), join(scratch(), 'surety.yaml')];
  writeFileSync(policy, 'agent: a');
  const code = `const surety = await (await import(${JSON.stringify(resolve('dist/index.js'))})).openSurety({ policy: { agent: 'a' } });
    await surety.turn({ message: 'Hi' }, () => 'Hello.');
    process.kill(process.pid, 'SIGKILL');`;
  spawnSync(process.execPath, ['--input-type=module', '-e', code], {
    env: { ...process.env, SURETY_HOME: home },
  });

  expect(cli(home, ['verdict']).stdout).toContain('unevaluated');
  expect([1, 2].map(() => cli(home, ['score', '--policy', policy, '--json']).json.scored)).toEqual([1, 0]);
  expect(cli(home, ['verdict']).stdout).toContain('chat  passed');
});

test('two writers of one agent give each turn one verdict', async () => {
  const one = await office();
  const two = await office({}, { home: one.home });
  await Promise.all([one, two, one, two, one].map(({ surety }) => chat(surety)));
  await Promise.all([one.surety.close(), two.surety.close()]);
  const turns = (await entriesOf(one.owner, { types: ['verdict'] })).map(({ entry }) => entry.turn);
  expect([turns.length, new Set(turns).size]).toEqual([5, 5]);
});

test.each([
  ['the trace', `UPDATE entries SET body = '{"answer":"Fine."}' WHERE text LIKE '%"type":"seal"%'`],
  ['the verdict', `UPDATE entries SET text = replace(text, '"danger"', '"flagged"')`],
  ['its scores', "UPDATE entries SET body = replace(body, 'danger', 'healthy')"],
])('editing %s fails `surety verify`', async (_, change) => {
  const { surety, home, close } = await office();
  await chat(surety, '');
  await close();
  expect(cli(home, ['verify']).status).toBe(0);
  tamper(home, change);
  expect(cli(home, ['verify']).status).toBe(1);
});

test("a receipt proves its own turn's verdict, and no other's", async () => {
  const { surety, owner } = await office();
  const ids = [await surety.turn({}, ({ id }) => id), await surety.turn({}, ({ id }) => id)];
  await surety.close();
  const [own, other] = [JSON.parse(await owner.receipt(ids[0])), JSON.parse(await owner.receipt(ids[1]))];
  const check = () => verifyReceipt(JSON.stringify(own), owner.keys());
  expect(check().entries.at(-1)).toMatchObject({ entry: { type: 'verdict' }, body: { scores: {} } });
  own.entries.splice(-1, 1, other.entries.at(-1));
  expect(check().problems).toEqual([expect.stringContaining('verdict of another turn')]);
});

test('a turn is sent to OpenTelemetry, with no content', async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
  );
  onTestFinished(() => trace.disable());
  const { surety, tools } = await office();
  await surety.turn({ message: 'walrus' }, () => tools.get_balance({ gives: 'walrus' }));
  await surety.close();

  const [call, turn] = exporter.getFinishedSpans();
  expect([call.name, turn.name, call.parentSpanContext.spanId]).toEqual([
    'execute_tool get_balance',
    'invoke_agent office',
    turn.spanContext().spanId,
  ]);
  expect(turn.attributes['surety.verdict']).toBe('healthy');
  expect(JSON.stringify([call.attributes, turn.attributes, turn.events])).not.toContain('walrus');
});
