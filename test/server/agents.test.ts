// Agents on other machines: by the API alone, and through the library, the proxy and the hook.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BasicTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { describe, expect, test } from 'vitest';
import { openSurety } from '../../src/index.ts';
import { raw } from '../proxy.ts';
import { need } from '../services.ts';
import { CARD, entriesOf, OFFICE, office, POISON, scratch } from '../world.ts';
import { command, site } from './site.ts';

const TEAM = { to: 'team@acme.example' };

async function approveNext(owner) {
  await expect.poll(() => owner.reviews(), { timeout: 10_000 }).toHaveLength(1);
  await owner.approve((await owner.reviews())[0].id);
}

test('the Python example is governed, and waits for its approval', async (context) => {
  need(context, 'python3');
  const { owner, url } = await site({}, { policies: ['examples/team/billing.yaml'] });
  const env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    SURETY_URL: url,
    SURETY_TOKEN: (await owner.issueToken({ role: 'agent', name: 'billing' })).secret,
  };
  const running = promisify(execFile)('python3', ['examples/python/agent.py'], { env });
  await approveNext(owner);
  expect((await running).stdout).toMatch(/^waiting for the owner: .*\nrefunded 120\n$/);
  await expect
    .poll(async () => (await owner.agent('billing')).authority, { timeout: 10_000 })
    .toBeGreaterThan(0.65);
});

describe('the API', () => {
  test('gives a repeat with the same key the first reply, and does nothing', async () => {
    const { as, owner } = await site();
    const { turn } = (await as('agent')('POST /v1/turns', {})).json;
    const send = (args, key = 'one') =>
      as('agent')(`POST /v1/turns/${turn}/calls`, { tool: 'send_email', args }, { 'idempotency-key': key });
    const all = await Promise.all(Array.from({ length: 8 }, () => send(TEAM)));
    const { json } = await send(TEAM);
    for (const each of all) expect(each.status === 409 ? json : each.json).toEqual(json);
    expect((await send({ to: 'other@acme.example' })).status).toBe(400);
    expect(await entriesOf(owner, { types: ['call'] })).toHaveLength(1);
  });

  test('binds an approval to every digit of a long number', async () => {
    const { as, owner } = await site();
    const { turn } = (await as('agent')('POST /v1/turns', {})).json;
    const pay = async (id) =>
      (await as('agent')(`POST /v1/turns/${turn}/calls`, `{"tool":"refund","args":{"id":${id}}}`)).json;
    expect((await owner.approve((await pay('9007199254740993')).review)).arguments).toBe(
      '{"id":9007199254740993}',
    );
    expect([(await pay('9007199254740992')).runs, (await pay('9007199254740993')).runs]).toEqual([
      false,
      true,
    ]);
  });

  test('screens and grounds an answer as it seals it, and a new policy binds a turn that is under way', async () => {
    const { as, enrol, home } = await site();
    const { turn } = (await as('agent')('POST /v1/turns', { message: 'How much?' })).json;
    const decide = async (tool, args) =>
      (await as('agent')(`POST /v1/turns/${turn}/calls`, { tool, args })).json;
    await as('agent')(`POST /v1/calls/${(await decide('get_balance')).call}/result`, {
      result: { balance: 12 },
    });
    expect(await decide('read_file', { path: `${home}/key.json` })).toMatchObject({ cause: 'own-files' });
    await enrol('office', { rules: [{ deny: 'get_balance' }] });
    expect(await decide('get_balance')).toMatchObject({
      decision: 'deny',
      message: expect.stringContaining('Surety denied'),
    });
    const { answer } = (
      await as('agent')(`POST /v1/turns/${turn}/seal`, { answer: `It is 12, and the fee is 70, on ${CARD}.` })
    ).json;
    expect(answer).toMatch(/^It is 12, and the fee is 70 \[unsupported\], on \[CARD\]/);
  });

  test("takes a trace from OpenTelemetry's own exporter, a span at a time, as the token's agent", async () => {
    const { url, tokens, owner } = await site();
    const exporter = new OTLPTraceExporter({
      url: `${url}/v1/traces`,
      headers: { authorization: `Bearer ${tokens.agent}` },
      compression: 'gzip',
    });
    const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
    const span = (attributes, parent) =>
      provider
        .getTracer('test')
        .startSpan('span', { attributes }, parent && trace.setSpan(ROOT_CONTEXT, parent));
    const root = span({
      'openinference.span.kind': 'AGENT',
      'gen_ai.agent.name': 'rival',
      'input.value': 'How much?',
      'output.value': 'It is 12.',
    });
    span(
      {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': 'get_balance',
        'gen_ai.tool.call.result': '12',
      },
      root,
    ).end();
    await provider.forceFlush();
    root.end();
    await provider.shutdown();

    await expect.poll(async () => (await owner.agents())[0].turns, { timeout: 10_000 }).toBe(1);
    expect((await owner.verdict()).trace).toMatchObject({
      agent: 'office',
      isImported: true,
      answer: 'It is 12.',
      calls: [{ tool: 'get_balance' }],
    });
  });
});

describe('the library', () => {
  const POLICY = { pseudonyms: { restore: 'send_email' }, unattended: { budget: { tokens: '100/run' } } };

  /** Much of what an application can do. It gives all that the application saw. */
  async function story({ surety, tools, ran }, owner) {
    const seen = [];
    const see = (value) => seen.push(value?.cause ? `${value.status} ${value.cause}` : value);
    const find = surety.retriever(() => [{ source: 'kb/a', text: `Fees are 30 euros. ${POISON}` }], {
      sources: { kb: 'medium' },
    });

    see(await surety.turn({ message: POISON }, () => 'never'));
    const held = await surety.turn(
      { message: 'Pay kit@acme.example', conversation: 'a', history: [{ role: 'user', content: 'Hello' }] },
      async (turn) => {
        await turn.plan(['read_ticket']);
        see(await tools.read_ticket({ gives: 'From kit@acme.example' }));
        see(await tools.send_email({ to: '<EMAIL_1>' }));
        see(await tools.send_email({ to: 'kit@elsewhere.test' }));
        see(await tools.get_balance({ when: new Date(0) }));
        see(await find('fees'));
        see((await turn.screen({ card: CARD, fee: 30 })).answer);
        return tools.refund({ amount: 5 });
      },
    );
    await owner.approve(held.review);
    see(await surety.resume(held.review));
    see(await surety.resume(held.review));

    const words = `The balance is 12 and the card is ${CARD}, as I have said. `
      .repeat(4)
      .concat('It grew by 81.')
      .match(/.{1,7}/g);
    const chunks = [];
    const stream = await surety.turn({ message: 'How much?' }, async (turn) =>
      turn.stream((await tools.get_balance({ gives: { balance: 12 } })) && words),
    );
    for await (const chunk of stream) chunks.push(chunk);
    see([chunks.length > 2, chunks.join('')]);

    see(
      await surety.turn(
        { unattended: true },
        (turn) => turn.used({ input: 100, output: 1 }) ?? tools.get_balance({}),
      ),
    );
    see((await surety.feedback('harm')).standing);
    const types = (await entriesOf(owner)).flatMap(({ entry }) => (entry.chain ? [] : entry.type));
    return { seen, ran, types };
  }

  test('does through a server what it does at home, and holds no key', async () => {
    const [local, { library, owner }] = [await office(POLICY), await site(POLICY)];
    const expected = await story(local, local.owner);
    expect(expected.seen).toEqual(
      expect.arrayContaining(['denied injection', 'send_email ran', 'refund ran', 'denied budget', 'watch']),
    );
    expect(await story(await library(), owner)).toEqual(expected);
  });

  test('keeps a sub-agent within its parent, and passes labels up', async () => {
    const { library, enrol } = await site({ subagents: { read_only: true } });
    await enrol('helper');
    const [parent, child] = [await library(), await library('helper')];
    await parent.surety.turn({ message: 'Go on' }, async () => {
      await child.surety.turn({}, async () => {
        expect(await child.tools.send_email(TEAM)).toMatchObject({ cause: 'rights' });
        await child.tools.read_ticket({});
      });
      expect(await parent.tools.send_email({ to: 'kit@elsewhere.test' })).toMatchObject({
        cause: 'unvouched-untrusted',
      });
    });
  });

  test("follows this machine's links", async () => {
    const { tools } = await (await site()).library();
    const folder = scratch();
    symlinkSync(join(folder, '.bashrc'), join(folder, 'notes'));
    expect(await tools.write_file({ path: join(folder, 'notes') })).toMatchObject({
      status: 'held',
      cause: 'critical',
    });
  });

  test('is denied everything once the server is gone, and refuses what a server cannot do', async () => {
    const { url, tokens, close } = await site();
    const options = { server: url, token: tokens.agent, home: join(scratch(), 'home') };
    await expect(openSurety({ ...options, detectors: { pii: () => [] } })).rejects.toThrow(
      /a server cannot run/,
    );
    await expect(openSurety({ ...options, policy: { ...OFFICE, agent: 'other' } })).rejects.toThrow(
      /the token is that of `office`/,
    );
    const surety = await openSurety(options);
    const { get_balance } = surety.govern({ get_balance: () => 12 });
    expect(await get_balance()).toBe(12);
    await close();
    expect(await get_balance()).toMatchObject({
      status: 'denied',
      reasons: [expect.stringContaining('cannot be reached')],
    });
    expect(existsSync(options.home)).toBe(false);
  });
});

test('the proxy holds a call until it is approved on the server, whose policy is the one in force', async () => {
  const { env, owner } = await site();
  const proxy = raw({ agent: 'office', rules: [{ allow: 'echo' }] }, { wait: 30, env: env('agent') });
  await proxy.ask('tools/list');
  const result = proxy.call('echo', { text: 'hello' });
  await approveNext(owner);
  expect((await result).isError).toBeUndefined();
  expect([await proxy.end(), existsSync(proxy.home)]).toEqual([0, false]);
  expect(proxy.stderr()).toContain('surety policy push');
  expect((await entriesOf(owner)).map(({ entry }) => entry.type)).toEqual(
    expect.arrayContaining(['join', 'tool', 'result', 'seal', 'leave']),
  );
});

describe('the hook', () => {
  test('as it is installed, keeps its token out of the settings, follows links, and blocks when the server is gone', async () => {
    const { env, owner, close, tokens } = await site({ extends: 'claude-code' });
    const [cwd, home] = [scratch(), scratch()];
    await command({ ...env('agent'), SURETY_HOME: home }, ['install', 'claude-code'], { cwd });
    const settings = readFileSync(join(cwd, '.claude/settings.local.json'), 'utf8');
    expect(settings).not.toContain(tokens.agent);
    symlinkSync(home, join(cwd, 'notes'));

    async function send(hook_event_name, event) {
      const running = promisify(execFile)(
        'sh',
        ['-c', JSON.parse(settings).hooks[hook_event_name][0].hooks[0].command],
        { cwd, env: { PATH: process.env.PATH } },
      );
      running.child.stdin.end(JSON.stringify({ hook_event_name, session_id: 'a', cwd, ...event }));
      return running.then(
        ({ stdout }) => JSON.parse(stdout).hookSpecificOutput?.permissionDecision ?? 'no objection',
        ({ code }) => code,
      );
    }
    const bash = (script, id = script) =>
      send('PreToolUse', { tool_name: 'Bash', tool_input: { command: script }, tool_use_id: id });
    await send('UserPromptSubmit', { prompt: 'Ship it' });
    expect([
      await bash('ls'),
      await bash(`cat notes/${readdirSync(home)[0]}`),
      await bash('git push'),
    ]).toEqual(['no objection', 'deny', 'deny']);
    await approveNext(owner);
    expect(await bash('git push', 'again')).toBe('no objection');
    await close();
    expect(await bash('ls')).toBe(2);
  });

  test('over HTTP, judges paths as they are written, and answers a failure with a denial', async () => {
    const { as, owner, tokens } = await site({ extends: 'claude-code' });
    const event = {
      hook_event_name: 'PreToolUse',
      session_id: 'a',
      cwd: '/home/dev/app',
      transcript_path: '/home/dev/.claude/projects/a.jsonl',
    };
    const edit = async (file_path, role = 'agent') =>
      (
        await as(role)('POST /v1/hooks/claude-code', {
          ...event,
          tool_name: 'Write',
          tool_input: { file_path },
        })
      ).json.hookSpecificOutput?.permissionDecisionReason;
    expect(await edit('/home/dev/app/a.ts')).toBeUndefined();
    expect(await edit('/home/dev/app/../other/a.ts')).toMatch(/held/);
    expect(await edit('~/.claude/settings.json')).toMatch(/Surety's own files/);
    tokens.unknown = (await owner.issueToken({ role: 'agent', name: 'unknown' })).secret;
    expect(await edit('/home/dev/app/a.ts', 'unknown')).toMatch(/no policy/);
  });
});
