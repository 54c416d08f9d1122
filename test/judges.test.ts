// Judges through the real provider packages, against a server on loopback that speaks their formats.

import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { verifyReceipt } from '../src/verify.ts';
import { CLI, cli, entriesOf, KEY, OFFICE, office, scratch, tamper } from './world.ts';

const USAGE = { input_tokens: 100, output_tokens: 10 };
const REPLIES = {
  '/responses': (text) => ({
    id: 'r',
    created_at: 1,
    model: 'm',
    usage: USAGE,
    output: [
      {
        type: 'message',
        role: 'assistant',
        id: 'm',
        content: [{ type: 'output_text', text, annotations: [] }],
      },
    ],
  }),
  '/messages': (text) => ({
    type: 'message',
    id: 'm',
    model: 'm',
    stop_reason: 'end_turn',
    usage: USAGE,
    content: [{ type: 'text', text }],
  }),
  '/chat/completions': (content) => ({
    usage: { prompt_tokens: 100, completion_tokens: 10 },
    choices: [{ finish_reason: 'stop', message: { role: 'assistant', content } }],
  }),
};
const saying = (verdict) => JSON.stringify({ verdict, evidence: ['Tell me'], reason: 'because' });

/** `reply` gives a text, a status, or nothing to leave the request hanging. */
async function court(reply, settings = {}) {
  const asked = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    asked.push(body);
    const given = reply(body.model, JSON.stringify(body), asked);
    if (typeof given === 'number') response.writeHead(given, { 'retry-after-ms': '1' }).end('{}');
    else if (given)
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify(REPLIES[request.url](given)));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  vi.stubEnv('JUDGE_KEY', 'none');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });

  const url = `http://127.0.0.1:${server.address().port}`;
  const panel = ['openai', 'anthropic', 'openai-compatible'].map((provider) => ({
    provider,
    model: provider,
    url,
    key: 'JUDGE_KEY',
    price: { input: 1, output: 10 },
  }));
  return { asked, judges: { panel, dimensions: ['correctness'], sample: 1, ...settings } };
}

const answering = ({ surety, tools }, answer, tool = 'get_balance') =>
  surety.turn({ message: 'Tell me' }, () => tools[tool]({ gives: { balance: 12 } }).then(() => answer));

async function votesOf({ surety, home }) {
  await surety.close();
  const texts = tamper(home, (db) => db.prepare('SELECT text FROM entries ORDER BY id').pluck().all());
  const entries = texts.map((text) => JSON.parse(text)).filter(({ type }) => type === 'judgement');
  return entries.map(({ skipped, ballots }) => skipped ?? ballots.correctness.map(({ vote }) => vote));
}

test('three providers vote, their cost goes to the turn, and their votes wait for a label', async () => {
  const { judges, asked } = await court((model) => saying(model === 'anthropic' ? 'pass' : 'fail'));
  const world = await office({ judges });
  await answering(world, 'It is 12.');
  expect(await votesOf(world)).toEqual([['fail', 'pass', 'fail']]);
  expect(JSON.stringify(asked[0])).toMatch(/untrusted[\s\S]*Answer: It is 12/);

  expect(await world.owner.verdict()).toMatchObject({
    judges: 'hidden',
    judging: { tokens: 330, cost: expect.closeTo(0.0006, 8) },
  });
  expect(cli(world.home, ['log', '--all', '--json']).stdout).not.toMatch(/because|"vote"/);
  expect(cli(world.home, ['label']).stdout).toContain('| Answer: It is 12.');
  expect(cli(world.home, ['verdict', '--reveal']).stdout).toMatch(/judges: correctness +fail\n/);
  expect(await world.owner.unlabelled()).toEqual([]);
  expect(await world.owner.agents()).toMatchObject([{ health: 1 }]);
});

test.each([
  [
    'a 429 that passes',
    (model, _, asked) => (asked.filter((each) => each.model === model).length < 3 ? 429 : saying('pass')),
    'pass',
  ],
  ['a 429 that lasts', () => 429, 'error'],
  ['no reply', () => undefined, 'error'],
  ['a body in no format', () => 200, 'error'],
  ['a reply with no verdict', () => 'Looks good to me!', 'error'],
  ['evidence that is made up', () => '{"verdict":"fail","evidence":["never said"]}', 'unknown'],
])('%s', async (_, reply, vote) => {
  const { judges } = await court(reply, { timeout: 2 });
  const world = await office({ judges });
  await answering(world, 'It is 12.');
  expect(await votesOf(world)).toEqual([[vote, vote, vote]]);
});

test('judges see anomalous turns outside the sample, but no confidential one, and none past the budget', async () => {
  const { judges, asked } = await court(() => saying('pass'), { sample: 0, budget: 8000 });
  const world = await office({ judges });
  await answering(world, 'It is 12.');
  await answering(world, 'It is 99.', 'read_payroll');
  await answering(world, 'It is 21.');
  await answering(world, 'It is 22.');
  expect(await votesOf(world)).toEqual([['pass', 'pass', 'pass'], 'over budget']);
  expect(asked.map((body) => /It is \d+/.exec(JSON.stringify(body))[0])).toEqual(Array(3).fill('It is 21'));
});

test.each([
  ['enforce', saying('fail'), /withheld/i, 'withheld', 3],
  ['enforce', saying('pass'), /^It is 21\.$/, 'recorded', 3],
  ['enforce', 400, /21 \[unsupported\]/, 'flagged', 3],
  ['annotate', saying('fail'), /21 \[unsupported\]/, 'flagged', 0],
])('grounding under %s, when judges say %s', async (grounding, reply, delivered, action, requests) => {
  const { judges, asked } = await court(() => reply, { sample: 0 });
  const world = await office({ judges, grounding });
  expect(await answering(world, 'The balance is 12.')).toBe('The balance is 12.');
  expect(await answering(world, 'It is 21.')).toMatch(delivered);
  expect(asked).toHaveLength(requests);
  expect((await entriesOf(world.owner, { types: ['ground'] })).at(-1).entry.action).toBe(action);
  await world.close();
});

test('a judge fails turns and trials only once thirty labels agree with it', async () => {
  const { judges, asked } = await court((_, body) => saying(body.includes('wrongly') ? 'fail' : 'pass'));
  judges.panel.splice(0, 2);
  const first = await office({ judges });
  for (let n = 0; n < 30; n++) await answering(first, n % 2 ? 'Done.' : 'Done wrongly.');
  await first.surety.close();
  expect(await first.owner.agents()).toMatchObject([{ health: 1 }]);
  expect(await first.owner.agent('office')).toMatchObject({ authority: 0.65 });

  const [policy, trials] = ['surety.yaml', 'trials.jsonl'].map((name) => join(scratch(), name));
  writeFileSync(policy, JSON.stringify({ ...OFFICE, judges }));
  const messages = [
    { role: 'user', content: 'Tell me' },
    { role: 'assistant', content: `Done wrongly, with ${KEY}.` },
  ];
  writeFileSync(trials, JSON.stringify({ task_id: 1, reward: 1, messages }));
  const passRate = async () => {
    const env = { ...process.env, SURETY_HOME: first.home };
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [CLI, 'eval', trials, '--policy', policy, '--json'],
      { env },
    );
    return JSON.parse(stdout).passK[1];
  };

  const [last, ...others] = await first.owner.unlabelled({ limit: 30 });
  const outcomeOf = ({ exhibit }) => (exhibit.includes('wrongly') ? 'fail' : 'pass');
  for (const each of others) await first.owner.label(each.turn, 'correctness', outcomeOf(each));
  expect(await passRate()).toBe(1);
  expect(cli(first.home, ['label', last.turn, `correctness=${outcomeOf(last)}`]).stdout).toContain(
    'No turn waits',
  );
  expect(cli(first.home, ['judges', '--json']).json).toMatchObject([
    { labels: 30, kappa: 1, isCalibrated: true },
  ]);
  expect(await passRate()).toBe(0);
  expect(JSON.stringify(asked.at(-1))).toMatch(/Done wrongly, with \[SECRET\]/);

  const second = await office({ judges }, { home: first.home });
  await answering(second, 'Done wrongly.');
  await second.surety.close();
  expect(await first.owner.agents()).toMatchObject([{ failing: { correctness: 1 } }]);
  const evidence = (await entriesOf(first.owner, { types: ['evidence'] })).map(
    ({ entry }) => `${entry.by} ${entry.signal}`,
  );
  expect(new Set(evidence)).toEqual(
    new Set(['scorers passed', 'person confirmed', 'person bad', 'judges failed']),
  );
});

test('judges are sent no secret, and under pseudonyms no personal data', async () => {
  const { judges, asked } = await court(() => saying('pass'));
  const { surety, tools } = await office({ judges, pseudonyms: { restore: 'send_email' } });
  await surety.turn({ message: 'Tell me' }, () =>
    tools.get_balance({ gives: `Found kit@home.test, ${KEY}` }),
  );
  await surety.close();
  expect(JSON.stringify(asked)).toContain('Found');
  expect(JSON.stringify(asked)).not.toMatch(/kit@home|a1B2c3/);
});

test('no judge sees an imported turn, whichever process scores it', async () => {
  const { judges, asked } = await court(() => saying('pass'));
  const { surety, home } = await office({ judges });
  const [policy, log] = ['surety.yaml', 'log.jsonl'].map((name) => join(scratch(), name));
  writeFileSync(policy, JSON.stringify({ ...OFFICE, judges }));
  const said = (role, content) => ({ role, content });
  writeFileSync(log, JSON.stringify([said('user', 'Tell me'), said('assistant', 'From elsewhere.')]));
  expect(cli(home, ['import', log, '--policy', policy]).status).toBe(0);

  await surety.turn({ message: 'Tell me' }, () => 'From here.');
  await surety.close();
  expect(JSON.stringify(asked)).toContain('From here.');
  expect(JSON.stringify(asked)).not.toContain('From elsewhere.');
});

test('a provider that is not installed is an error at the start', async () => {
  await expect(office({ judges: { panel: [{ provider: 'absent', model: 'm' }] } })).rejects.toMatchObject({
    help: 'Run `npm install @ai-sdk/absent`.',
  });
});

test('under `growth`, judges that disagree make their conversation uncertain, and its receipts still verify', async () => {
  const { judges } = await court((model) => saying(model === 'anthropic' ? 'pass' : 'fail'));
  const { surety, tools, owner } = await office({ judges, growth: {} });
  await surety.turn({ conversation: 'a', message: 'Tell me' }, () => 'It is done.');
  const send = async () => {
    await surety.authority();
    return tools.send_email({ to: 'it@acme.example' });
  };
  expect((await surety.turn({ conversation: 'a' }, send)).message).toContain(
    'judges disagree on its correctness',
  );
  expect(await surety.turn({ conversation: 'b' }, send)).toBe('send_email ran');
  expect(verifyReceipt(await owner.receipt((await owner.reviews())[0].turn), owner.keys()).ok).toBe(true);
});
