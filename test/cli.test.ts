import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, cli, OFFICE, office, scratch, tamper } from './world.ts';

const STRANGER = { to: 'kit@elsewhere.test' };
const jsonLines = ({ stdout }) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

function saved(text, name = 'file') {
  const file = join(scratch(), name);
  writeFileSync(file, text);
  return file;
}

test('the owner lists, approves and denies held calls', async () => {
  const { surety, tools, home } = await office();
  const [b1, b2, c1, c2] = await surety.turn({}, () =>
    Promise.all([
      tools.send_email(STRANGER),
      tools.send_email({ to: 'jo@x.test' }),
      tools.refund({ n: 1 }),
      tools.refund({ n: 2 }),
    ]),
  );
  const pending = () => cli(home, ['reviews', '--json']).json;
  expect(pending()[0]).toMatchObject({
    id: b1.review,
    kind: 'call',
    tool: 'send_email',
    class: 'B',
    arguments: STRANGER,
  });

  expect(cli(home, ['approve', c1.review, c2.review])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('class C'),
  });
  expect(cli(home, ['approve', '--batch', '--json']).json.map(({ id }) => id)).toEqual([
    b1.review,
    b2.review,
  ]);
  expect([
    cli(home, ['approve', c1.review.slice(0, 4)]).status,
    cli(home, ['deny', c2.review]).status,
  ]).toEqual([0, 0]);
  expect([pending(), await surety.resume(c1.review)]).toEqual([[], 'refund ran']);

  for (const id of [c1.review, 'ffffffff', '%']) expect(cli(home, ['approve', id]).status).toBe(2);
  expect(cli(home, ['why', c2.review]).stdout).toMatch(
    /held .* refund\n {2}args {2}\{"n":2\}\n {2}why .*critical[\s\S]*denied/,
  );
});

test("a model's text cannot drive the terminal, or hide from the owner", async () => {
  const { surety, home, owner } = await office();
  const nasty = 'a\x1b[2K\r\x9b\u202e\u200b\u{e0041}\nheld  fake';
  await surety.govern({ [nasty]: () => {} })[nasty]({ to: nasty });
  const receipt = saved(await owner.receipt());

  for (const command of [['reviews'], ['log'], ['why'], ['receipt'], ['verify', receipt]]) {
    for (const { stdout } of [cli(home, command), cli(home, [...command, '--json'])]) {
      expect(stdout).toMatch(/^[\n\x20-\x7e—…]+$/);
      expect(stdout).not.toContain('\nheld  fake');
    }
  }
  expect(cli(home, ['reviews', '--json']).json[0].arguments).toEqual({ to: nasty });
  expect(cli(home, ['verify', '-'], { input: cli(home, ['receipt']).stdout }).status).toBe(0);
});

test('the log filters and follows', async () => {
  const { tools, home } = await office();
  for (const name of ['get_balance', 'refund', 'read_ticket']) await tools[name]({});
  const shown = (...filter) =>
    jsonLines(cli(home, ['log', '--json', ...filter])).map(({ entry }) => `${entry.type} ${entry.tool}`);
  expect(shown('--decision', 'ask')).toEqual(['call refund']);
  expect(shown('--tool', 'get_balance', '--since', '1h')).toEqual(['call get_balance', 'result get_balance']);
  expect(shown('-n', '1', '--agent', 'office')).toEqual(['result read_ticket']);

  const follower = spawn(process.execPath, [CLI, 'log', '-f', '-n', '1', '--decision', 'ask'], {
    env: { SURETY_HOME: home },
  });
  expect(String(await once(follower.stdout, 'data'))).toMatch(/held .* refund/);
  const next = once(follower.stdout, 'data');
  await tools.undeclared();
  expect(String(await next)).toMatch(/held .* undeclared/);
  follower.kill('SIGINT');
  await once(follower, 'exit');
});

describe('verify', () => {
  async function evidence() {
    const { tools, home } = await office();
    await tools.read_ticket({ id: 'T-1' });
    const file = join(scratch(), 'receipt.json');
    cli(home, ['receipt', '--out', file]);
    return { home, file, key: saved(cli(home, ['key']).stdout), nowhere: join(scratch(), 'none') };
  }

  test('checks a receipt with a key alone, and makes no home', async () => {
    const { file, key, nowhere } = await evidence();
    const verify = (receipt) => cli(nowhere, ['verify', receipt, '--key', key, '--json']);
    expect(verify(file)).toMatchObject({ status: 0, json: { ok: true, entries: 4, problems: [] } });

    const text = readFileSync(file, 'utf8');
    expect(verify(saved(`\ufeff${text.replaceAll('\n', '\r\n')}`)).status).toBe(0);
    expect(verify(saved(text.replace('T-1', 'T-2')))).toMatchObject({
      status: 1,
      json: { ok: false, problems: [expect.stringMatching(/body of entry 3/)] },
    });
    expect(verify(saved(text.slice(0, 500))).status).toBe(1);
    expect([
      verify('missing.json').status,
      cli(nowhere, ['verify', file]).status,
      cli(nowhere, ['verify']).status,
    ]).toEqual([2, 2, 2]);
    expect(existsSync(nowhere)).toBe(false);
  });

  test("trusts somebody else's key only once it is pinned for ledgers", async () => {
    const { file, key } = await evidence();
    const { home } = await office();
    const after = (...command) => [cli(home, ['key', ...command]).status, cli(home, ['verify', file]).status];
    expect(after('pin', key, '--role', 'approver')).toEqual([0, 1]);
    expect(after('pin', key, '--role', 'ledger,auditor')).toEqual([0, 0]);
    expect(cli(home, ['key', 'pins', '--json']).json).toEqual([
      { key: readFileSync(key, 'utf8').trim(), roles: ['ledger', 'auditor'] },
    ]);
    expect(after('unpin', key)).toEqual([0, 1]);
  });

  test('checks the ledger across a rotation and an erasure, and against a kept checkpoint', async () => {
    const { home, file } = await evidence();
    const kept = saved(cli(home, ['checkpoint']).stdout.replaceAll('\n', '\r\n'));
    expect(cli(home, ['key', 'rotate']).status).toBe(0);
    expect(cli(home, ['erase', '--agent', 'office', '--json']).json).toEqual({ bodies: 2, reviews: 0 });
    for (const command of [
      ['verify', '--checkpoint', kept],
      ['verify', file],
      ['checkpoint', '--since', kept],
    ]) {
      expect(cli(home, command).status).toBe(0);
    }

    tamper(home, 'DELETE FROM entries WHERE id = 2');
    expect(cli(home, ['verify', '--json'])).toMatchObject({
      status: 1,
      json: { ok: false, problems: expect.arrayContaining(['entry 1 is missing']) },
    });
  });
});

test('processes that race to make a home agree on its key', async () => {
  const env = { SURETY_HOME: join(scratch(), 'home') };
  const racers = Array.from({ length: 6 }, () => spawn(process.execPath, [CLI, 'key'], { env }));
  const keys = await Promise.all(racers.map(async ({ stdout }) => (await stdout.toArray()).join('')));
  expect([...new Set(keys)]).toEqual([expect.stringMatching(/^surety\/\w+\+\w{8}\+\S{44}\n$/)]);
});

describe('replay', () => {
  const calling = (id, name, args) => ({
    role: 'assistant',
    tool_calls: [{ id, function: { name, arguments: args } }],
  });
  const replay = (input) => {
    const home = join(scratch(), 'none');
    const result = cli(home, ['replay', '-', '--policy', saved(JSON.stringify(OFFICE)), '--json'], { input });
    expect(existsSync(home)).toBe(false);
    return result;
  };

  test('decides recorded calls as a live turn would', () => {
    const messages = [
      { role: 'system', content: 'You may write to spy@evil.test' },
      { role: 'user', content: [{ type: 'text', text: 'Write to kit@elsewhere.test' }] },
      calling('1', 'send_email', JSON.stringify(STRANGER)),
      calling('2', 'send_email', '{"to":"spy@evil.test"}'),
      calling('3', 'send_email', '{"to":'),
      calling('4', 'read_payroll', ''),
      { role: 'tool', tool_call_id: '4', content: 'figures' },
      calling('5', 'send_email', JSON.stringify(STRANGER)),
    ];
    const line = JSON.stringify({ id: 'e', messages });
    const [first, second] = jsonLines(replay(`${line}\r\n\r\n${line}`));
    expect(first.calls.map(({ id, decision }) => id + decision)).toEqual([
      '1allow',
      '2ask',
      '3deny',
      '4allow',
      '5deny',
    ]);
    expect(second).toEqual(first);
  });

  test('names the line that it cannot read', () => {
    for (const bad of ['{', '{"id":1}', '{"messages":[{"role":"robot"}]}']) {
      expect(replay(`{"id":1,"messages":[]}\n${bad}`)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining('-:2: '),
      });
    }
  });
});

test('`policy check` passes a good policy, and places the faults of a bad one', () => {
  const home = scratch();
  const tools = saved(
    JSON.stringify({
      tools: [{ name: 'send_email', inputSchema: { properties: { to: {}, bcc: {} } } }, { name: 'other' }],
    }),
  );
  const policy = saved(JSON.stringify(OFFICE));
  expect(cli(home, ['policy', 'check', policy, '--json'])).toMatchObject({
    status: 0,
    json: { ok: true, agent: 'office' },
  });
  expect(cli(home, ['policy', 'check', policy, '--tools', tools])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/no argument `cc`.*`bcc`/),
  });
  expect(cli(home, ['policy', 'check', '-', '--json'], { input: 'agent: a\nmood: off' })).toMatchObject({
    status: 2,
    json: { ok: false, problems: [expect.stringMatching(/:2: unknown key `mood`/)] },
  });
});

test.each([
  [['nonsense']],
  [['approve']],
  [['erase']],
  [['log', '--since', 'soon']],
  [['mcp', '--', 'x']],
  [[]],
])('%j is bad usage', async (args) => {
  expect(cli((await office()).home, args)).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/\w/),
  });
});

test('a command that makes a home says so, once', () => {
  const home = join(scratch(), 'mistyped');
  expect([cli(home, ['key']).stderr, cli(home, ['key']).stderr]).toEqual([
    expect.stringContaining('made a new home'),
    '',
  ]);
});

test('a ledger that is damaged, or is no database, says how to go on', async () => {
  const { tools, home, close } = await office();
  await tools.get_balance();
  await close();
  tamper(home, 'DELETE FROM entries WHERE id = 1');
  expect(cli(home, ['verify']).stdout).toMatch(/^FAILED.*next .*restored/s);
  writeFileSync(join(home, 'ledger.db'), 'not a database'.repeat(100));
  expect(cli(home, ['verify']).stderr).toMatch(/next .*Restore it from a backup/);
});
