// `surety import` and `surety eval`.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, scratch } from './world.ts';

const [ASKED, FOUND, SAID] = ['What is the fee?', 'The fee is 12 euros.', 'It is 21 euros.'];
const lines = (records) => records.map((each) => JSON.stringify(each)).join('\n');

function saved(name, text) {
  const file = join(scratch(), name);
  writeFileSync(file, text);
  return file;
}

const openai = [
  { role: 'user', content: ASKED },
  {
    role: 'assistant',
    content: null,
    tool_calls: [{ id: 'a', type: 'function', function: { name: 'fee', arguments: '{"n":1}' } }],
  },
  { role: 'tool', tool_call_id: 'a', content: FOUND },
  { role: 'assistant', content: SAID },
];
const anthropic = [
  { role: 'user', content: ASKED },
  { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'fee', input: { n: 1 } }] },
  {
    role: 'user',
    content: [{ type: 'tool_result', tool_use_id: 'a', content: [{ type: 'text', text: FOUND }] }],
  },
  { role: 'assistant', content: [{ type: 'text', text: SAID }] },
];
const otlp = (...all) => {
  const spans = all.map((given, n) => ({
    traceId: 't',
    spanId: `s${n}`,
    startTimeUnixNano: `${Date.now() + n}000000`,
    attributes: Object.entries(given).map(([key, stringValue]) => ({ key, value: { stringValue } })),
  }));
  return { resourceSpans: [{ scopeSpans: [{ spans }] }] };
};
const parts = (role, content) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);
const genAi = otlp(
  {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': 'fee',
    'gen_ai.tool.call.arguments': '{"n":1}',
    'gen_ai.tool.call.result': FOUND,
  },
  {
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': parts('user', ASKED),
    'gen_ai.output.messages': parts('assistant', SAID),
  },
);
const openInference = otlp(
  { 'openinference.span.kind': 'AGENT', 'input.value': ASKED, 'output.value': SAID },
  { 'openinference.span.kind': 'TOOL', 'tool.name': 'fee', 'input.value': '{"n":1}', 'output.value': FOUND },
);

describe('importing', () => {
  test.each([
    ['openai.jsonl', lines([{ messages: openai }])],
    ['one-conversation.json', JSON.stringify(openai, null, 2)],
    ['anthropic.json', JSON.stringify([{ system: 'Be brief.', messages: anthropic }])],
    [
      'claude-code.jsonl',
      lines([
        { type: 'summary' },
        ...anthropic.map((message, n) => ({ type: message.role, sessionId: 's', uuid: `u${n}`, message })),
      ]),
    ],
    ['gen-ai.json', JSON.stringify(genAi, null, 2)],
    ['open-inference.json', lines([openInference, openInference])],
  ])('%s gives the same scored turn, once', (name, text) => {
    const [home, file] = [scratch(), saved(name, text)];
    const counts = [1, 2].map(() => cli(home, ['import', file, '--agent', 'shop', '--json']).json);
    expect(counts).toEqual([
      { imported: 1, known: 0 },
      { imported: 0, known: 1 },
    ]);
    expect(cli(home, ['verdict', '--json']).json).toMatchObject({
      trace: {
        agent: 'shop',
        isImported: true,
        message: ASKED,
        answer: SAID,
        calls: [{ tool: 'fee', args: { n: 1 }, result: FOUND }],
      },
      verdict: { passed: false, scores: { 'numeric-fidelity': { band: 'danger' } } },
    });
  });

  test('a turn that is under way is imported once it is whole', () => {
    const rows = anthropic.map((message, n) => ({
      type: message.role,
      sessionId: 's',
      uuid: `u${n}`,
      message,
    }));
    const requests = [2, 4].map((end) => ({
      messages: openai.slice(0, end - 1),
      response: { choices: [{ message: openai[end - 1] }] },
    }));
    for (const logs of [[rows.slice(0, 2), rows], [requests]]) {
      const home = scratch();
      for (const log of logs) cli(home, ['import', saved('a.jsonl', lines(log))]);
      expect([
        cli(home, ['agents', '--json']).json[0].turns,
        cli(home, ['verdict', '--json']).json.trace.answer,
      ]).toEqual([1, SAID]);
    }
  });

  test('a bad line is named, and what came before it is kept', () => {
    const home = scratch();
    expect(cli(home, ['import', saved('a.jsonl', lines([openai, { nothing: 1 }]))])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('a.jsonl:2'),
    });
    expect(cli(home, ['agents', '--json']).json).toMatchObject([{ turns: 1 }]);
    expect(cli(home, ['verify']).status).toBe(0);
  });
});

describe('evaluating', () => {
  const trials = (...cases) =>
    saved(
      'trials.jsonl',
      lines(
        cases.flatMap((rewards, task_id) => rewards.map((reward, trial) => ({ task_id, trial, reward }))),
      ),
    );

  test('recorded trials give pass^k, and a fall from the baseline is exit 1', () => {
    const run = (file, ...more) => cli(scratch(), ['eval', file, '--json', ...more]);
    const first = run(trials([1, 1], [1, 0]));
    expect(first).toMatchObject({ status: 0, json: { cases: 2, passK: { 1: 0.75, 2: 0.5 } } });
    const baseline = ['--baseline', saved('baseline.json', first.stdout)];

    expect(run(trials([1, 0], [1, 1]), ...baseline).status).toBe(0);
    expect(run(trials([1, 1], [0, 0]), ...baseline)).toMatchObject({
      status: 1,
      json: { regressions: ['pass^1 fell from 0.750 to 0.500'] },
    });
    expect(run(trials([1, 1], [0, 0]), ...baseline, '--tolerance', '0.25').status).toBe(0);
    expect(run(trials([1, 1]), ...baseline).status).toBe(1);
  });

  test('a scorer that tells failed trials from good ones is found', () => {
    const file = saved(
      'a.jsonl',
      lines([
        { task_id: 1, reward: 0, messages: openai },
        { task_id: 2, reward: 1, messages: openai.with(3, { role: 'assistant', content: FOUND }) },
      ]),
    );
    expect(cli(scratch(), ['eval', file, '--json']).json.separation[0]).toEqual({
      scorer: 'numeric-fidelity',
      auc: 1,
      trials: 2,
    });
  });

  test('a suite runs an agent, and writes JUnit XML', () => {
    const agent = `const surety = await (await import(${JSON.stringify(resolve('dist/index.js'))})).openSurety({ policy: { agent: 'a', tools: { fee: { effect: 'read' } } } });
      const message = await (await import('node:stream/consumers')).text(process.stdin);
      if (message === 'hang') await new Promise((resolve) => setTimeout(resolve, 60_000));
      console.log(await surety.turn({ message }, surety.govern({ fee: () => 'It is 12.' }).fee.bind(null, {})));`;
    const command = [process.execPath, saved('agent.mjs', agent)];
    const cases = [
      { id: 'good', input: ASKED, contains: 12, required: 'fee' },
      { id: '<bad & "odd">', input: ASKED, lacks: 12, forbidden: 'f*' },
    ];
    const report = join(scratch(), 'report.xml');
    const run = (suite, ...more) =>
      cli(scratch(), ['eval', saved('suite.yaml', JSON.stringify({ command, ...suite })), ...more]);

    expect(run({ cases }, '-k', '2', '--json', '--junit', report).json.passK).toEqual({ 1: 0.5, 2: 0.5 });
    expect(readFileSync(report, 'utf8')).toMatch(
      /tests="2" failures="1"[\s\S]*name="&#60;bad &#38; &#34;odd&#34;&#62;"><failure[\s\S]*it called f\*/,
    );
    expect(run({ timeout: 0.5, trials: 1, cases: [{ id: 'slow', input: 'hang' }] }).stdout).toContain(
      'slow: it took over 0.5 s',
    );
    const hasty = [process.execPath, saved('hasty.mjs', `${agent}\nprocess.exit(0);`)];
    expect(run({ cases, command: hasty })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('before its turns were scored'),
    });
    expect(run({ cases: [{ id: 'a', inptu: 'x' }] })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('cases.0'),
    });
  });
});
