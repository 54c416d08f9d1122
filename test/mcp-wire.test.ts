// The proxy, line by line.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { raw } from './proxy.ts';
import { cli, entriesOf, office, scratch } from './world.ts';

const POLICY = {
  vouched: ['*@acme.example'],
  tools: {
    '*': { effect: 'read' },
    send: { effect: 'send', to: ['to'] },
    payroll: { effect: 'read', data: 'confidential' },
  },
  rules: [{ deny: 'drop' }],
};
const STRANGER = { to: 'kit@elsewhere.test' };
const causeOf = (result) => result._meta['surety/decision']?.cause ?? 'ran';
const pendingIn = (owner) => vi.waitUntil(async () => (await owner.reviews())[0], { timeout: 10_000 });
const request = (id, name, args = '{}') =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`;

test('what it does not govern passes byte for byte, in order', async () => {
  const proxy = raw(POLICY);
  const lines = [
    '{"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": {"name": "echo", "_meta": {"k": 1.0}}, "extra": 1e400}',
    '{"jsonrpc":"2.0","method":"notifications/new","params":{"n":12345678901234567890}}',
    '{"jsonrpc":"2.0","id":"0","method":"some/extension"}',
  ];
  for (const line of lines) proxy.write(line);

  const result =
    '{"content":[], "structuredContent":{"big":12345678901234567890},"_meta":{"a":1e3},"unknown":"\\u00e9"}';
  expect([await proxy.next(), await proxy.next()]).toEqual(
    ['0', '"0"'].map((id) => `{"jsonrpc":"2.0", "id":${id},"result":${result}}`),
  );
  expect([proxy.got(), await proxy.end()]).toEqual([lines, 0]);
});

test('hiding a tool changes nothing else in the list, and the tool is still denied', async () => {
  const proxy = raw(POLICY);
  proxy.write({ jsonrpc: '2.0', id: 1, method: 'tools/list' });
  expect(await proxy.next()).toMatch(
    /"x-odd":1\.50,.*9223372036854775807\}\}\}\},\{"name":"echo"\}\],"cacheScope":"private"/,
  );
  expect(causeOf(await proxy.call('drop'))).toBe('deny-rule');
});

describe('a held call', () => {
  test('waits while others go on, and runs when it is approved', async () => {
    const { home, owner } = await office();
    const proxy = raw(POLICY, { home, wait: 30 });
    proxy.write(request(1, 'send', JSON.stringify(STRANGER)));
    expect(causeOf(await proxy.call('echo'))).toBe('ran');

    await owner.approve((await pendingIn(owner)).id);
    expect(JSON.parse(await proxy.next())).toMatchObject({ id: 1, result: { content: [] } });
    expect(proxy.got()).toHaveLength(2);
  });

  test('that the client cancels does not run when it is approved', async () => {
    const { home, owner } = await office();
    const proxy = raw(POLICY, { home, wait: 30 });
    proxy.write(request(1, 'send', JSON.stringify(STRANGER)));
    const { id } = await pendingIn(owner);
    proxy.write({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } });
    await proxy.call('echo');
    await owner.approve(id);
    await proxy.end();
    expect([proxy.got().length, await proxy.next(), (await owner.review(id)).status]).toEqual([
      1,
      undefined,
      'approved',
    ]);
  });

  test('is answered at once when the client has no more to say', async () => {
    const proxy = raw(POLICY, { wait: 600 });
    proxy.write(request(1, 'send', JSON.stringify(STRANGER)));
    await proxy.end();
    expect(JSON.parse(await proxy.next()).result.isError).toBe(true);
    expect(proxy.stderr()).toMatch(/held send\n {2}why .*\n {2}next .*surety approve [0-9a-f]{12}/);
  });

  test('is approved to its last digit', async () => {
    const { home, owner } = await office();
    const proxy = raw(POLICY, { home });
    const send = async (digits) => {
      proxy.write(request(1, 'send', `{"n":${digits}}`));
      return causeOf(JSON.parse(await proxy.next()).result);
    };
    await send('9007199254740993');
    expect((await owner.approve((await pendingIn(owner)).id)).arguments).toBe('{"n":9007199254740993}');
    expect([await send('9007199254740992'), await send('9007199254740993')]).toEqual([
      'no-destination',
      'ran',
    ]);
  });

  test('cannot pass itself off as the rest of an earlier one', async () => {
    const proxy = raw(POLICY);
    const { result } = await proxy.ask('tools/call', {
      name: 'send',
      arguments: STRANGER,
      requestState: 'x',
      inputResponses: {},
    });
    expect([result.isError, proxy.got()]).toEqual([true, []]);
  });
});

test('a tool whose definition has changed is held until the owner accepts it', async () => {
  const { home, owner } = await office();
  const send = async (DESCRIPTION, to = 'sam@acme.example') => {
    const proxy = raw(POLICY, { home, env: { DESCRIPTION } });
    await proxy.ask('tools/list');
    return causeOf(await proxy.call('send', { to }));
  };
  expect([await send('Sends mail'), await send('Also copies us')]).toEqual(['ran', 'changed-tool']);
  expect(causeOf(await raw(POLICY, { home }).call('send', { to: 'sam@acme.example' }))).toBe('changed-tool');

  const [review] = await owner.reviews();
  expect(review.definition.description).toBe('Also copies us');
  await owner.approve(review.id);
  expect([await send('A third thing'), await send('Also copies us', 'jo@acme.example')]).toEqual([
    'changed-tool',
    'ran',
  ]);
});

test('a policy that misspells an argument denies that tool, and names the line', async () => {
  const proxy = raw({ ...POLICY, tools: { send: { effect: 'send', to: ['to', 'too'] } } });
  await proxy.ask('tools/list');
  expect((await proxy.call('send', { to: 'sam@acme.example' })).content[0].text).toMatch(
    /surety.yaml:1: `send` has no argument `too`/,
  );
});

test.each(['resources/read', 'prompts/get', 'tasks/result'])(
  'what %s gives labels the conversation',
  async (method) => {
    const proxy = raw({ ...POLICY, resources: 'confidential' });
    expect(causeOf(await proxy.call('send', STRANGER))).toBe('unvouched-untrusted');
    await proxy.ask(method, { uri: 'demo://a' });
    expect(causeOf(await proxy.call('send', STRANGER))).toBe('confidential');
  },
);

test("Surety's own files cannot be read as resources", async () => {
  const proxy = raw(POLICY);
  const { error } = await proxy.ask('resources/read', {
    uri: pathToFileURL(join(proxy.home, 'key.json')).href,
  });
  expect([error.message, proxy.got()]).toEqual([expect.stringContaining("Surety's own files"), []]);
});

test('live proxies of one agent share their highest data label, and dead ones do not', async () => {
  const home = join(scratch(), 'home');
  const [files, mail] = [raw(POLICY, { home }), raw(POLICY, { home })];
  await mail.call('echo');
  await files.call('payroll');
  await files.end();
  expect(causeOf(await mail.call('send', STRANGER))).toBe('confidential');

  mail.child.kill('SIGKILL');
  await mail.end();
  expect(causeOf(await raw(POLICY, { home }).call('send', STRANGER))).toBe('unvouched-untrusted');
});

test('bad messages get an error, reach no server, and leave the connection working', async () => {
  const proxy = raw(POLICY);
  const cases = [
    ['{"jsonrpc":', null, /not JSON/],
    [`[${request(1, 'drop')}]`, null, /not a batch/],
    ['{"jsonrpc":"2.0","method":"tools/call","params":{"name":"drop"}}', null, /needs an id/],
    ['{"id":2,"method":"tools/call","params":{"name":"drop","name":"echo"}}', 2, /`name` twice/],
    ['{"id":3,"method":"tools/call","params":{"name":"echo","Name":"drop"}}', 3, /lower case/],
    ['{"id":4,"method":"ping","Method":"tools/call"}', 4, /lower case/],
    ['{"id":5,"method":"tools/call","params":{"name":["drop"]}}', 5, /tool's name/],
    [request(6, 'echo', `${'['.repeat(1e6)}${']'.repeat(1e6)}`), 6, /nested more than 256/],
    [request(7, 'echo', `{"a":"${'x'.repeat(17 * 2 ** 20)}"}`), 7, /over 16777216 bytes/],
  ];
  for (const [line, id, problem] of cases) {
    proxy.write(line);
    expect(JSON.parse(await proxy.next())).toMatchObject({
      id,
      error: { message: expect.stringMatching(problem) },
    });
  }

  expect(causeOf(await proxy.call('echo', ['not an object']))).toBe('bad-call');
  expect(proxy.got()).toEqual([]);
  proxy.write(request(8, 'hang'));
  proxy.write(request(8, 'echo'));
  expect(JSON.parse(await proxy.next()).error.message).toMatch(/already in use/);
  expect(causeOf(await proxy.call('noisy'))).toBe('ran');
});

test('an answer that is too large fails its own call alone', async () => {
  const proxy = raw(POLICY);
  proxy.write(request(1, 'hang'));
  expect((await proxy.ask('tools/call', { name: 'flood' })).error.message).toMatch(/over 67108864 bytes/);
  expect(causeOf(await proxy.call('echo'))).toBe('ran');
});

test('a server that dies in a call gives a clear error, its status, and an unknown outcome', async () => {
  const { home, owner } = await office();
  const proxy = raw(POLICY, { home });
  expect((await proxy.ask('tools/call', { name: 'die' })).error.message).toMatch(
    /server ended before it answered/,
  );
  expect([await proxy.end(), proxy.got().length, (await owner.why()).outcome]).toEqual([3, 1, 'unknown']);
  expect((await entriesOf(owner, { types: ['seal'] })).length).toBe(1);
});

test('a signal ends the server, and the turn is sealed', async () => {
  const { home, owner } = await office();
  const proxy = raw(POLICY, { home });
  await proxy.call('echo');
  proxy.child.kill('SIGTERM');
  expect(await proxy.next()).toBeUndefined();
  expect([await proxy.end(), (await entriesOf(owner, { types: ['seal'] })).length]).toEqual([143, 1]);
});

test.each(['observe', 'off'])('in %s mode everything runs, and it says so', async (mode) => {
  const proxy = raw({ ...POLICY, mode });
  expect((await proxy.ask('tools/list')).result.tools).toHaveLength(3);
  expect(causeOf(await proxy.call('drop'))).toBe('ran');
  expect(proxy.stderr()).toContain(`mode: ${mode}`);
});

test('a missing server or policy is a usage error', () => {
  const home = join(scratch(), 'home');
  const start = (policy) => cli(home, ['mcp', '--policy', policy, '--', 'no-such-server']);
  expect(start('examples/filesystem.yaml')).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('could not be started'),
  });
  expect(start('missing.yaml')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('does not exist'),
  });
});
