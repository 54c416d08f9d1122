// The official clients and the reference servers, with the proxy between them.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CreateMessageRequestSchema, ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, test, vi } from 'vitest';
import { behind, connect, reference } from './proxy.ts';
import { entriesOf, office, scratch } from './world.ts';

const OPEN = { tools: { '*': { effect: 'write' } } };
const MODERN = [resolve('test/fixtures/modern-server.mjs')];
const call =
  (name, args = {}) =>
  (client) =>
    client.callTool({ name, arguments: args });

const SCRIPTS = {
  filesystem: (folder) => [
    call('write_file', { path: join(folder, 'a.txt'), content: 'naïve 🙂\r\n"text"\u2028' }),
    call('read_text_file', { path: join(folder, 'a.txt') }),
    call('edit_file', { path: join(folder, 'a.txt'), edits: [{ oldText: 'text', newText: 'words' }] }),
    call('create_directory', { path: join(folder, 'sub') }),
    call('move_file', { source: join(folder, 'a.txt'), destination: join(folder, 'sub/b.txt') }),
    call('write_file', { path: join(folder, 'big.txt'), content: 'line\n'.repeat(300_000) }),
    call('read_multiple_files', { paths: [join(folder, 'big.txt'), join(folder, 'missing')] }),
    call('directory_tree', { path: folder }),
    call('search_files', { path: folder, pattern: '**/*.txt' }),
    call('read_text_file', { path: '/outside' }),
    call('read_text_file', { wrong: 1 }),
    call('no_such_tool'),
    (client) => client.listPrompts(),
  ],
  memory: () => [
    call('create_entities', { entities: [{ name: 'Kettle', entityType: 'thing', observations: ['boils'] }] }),
    call('add_observations', { observations: [{ entityName: 'Nothing', contents: ['x'] }] }),
    call('search_nodes', { query: 'boils' }),
    call('read_graph'),
    call('delete_entities', { entityNames: ['Kettle'] }),
  ],
  everything: () => [
    call('echo', { message: 'hello' }),
    call('get-sum', { a: 0.1, b: 1e21 }),
    call('get-tiny-image'),
    call('get-annotated-message', { messageType: 'error', includeImage: true }),
    call('get-structured-content', { location: 'Chicago' }),
    call('get-resource-links', { count: 2 }),
    call('trigger-sampling-request', { prompt: 'Say hello' }),
    call('get-roots-list'),
    (client) => client.listResources(),
    (client) => client.listResourceTemplates(),
    async (client) => client.readResource({ uri: (await client.listResources()).resources[0].uri }),
    (client) => client.readResource({ uri: 'demo://nothing' }),
    (client) => client.listPrompts(),
    (client) => client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
    (client) =>
      client.complete({
        ref: { type: 'ref/prompt', name: 'completable-prompt' },
        argument: { name: 'department', value: 'E' },
      }),
    (client) => client.ping(),
  ],
};

function answering(version, folder) {
  const [sampling, roots] =
    version === 'v1'
      ? [CreateMessageRequestSchema, ListRootsRequestSchema]
      : ['sampling/createMessage', 'roots/list'];
  return {
    capabilities: { sampling: {}, roots: {} },
    setUp(client) {
      client.setRequestHandler(sampling, () => ({
        model: 'm',
        role: 'assistant',
        content: { type: 'text', text: 'hello' },
      }));
      client.setRequestHandler(roots, () => ({ roots: [{ uri: pathToFileURL(folder).href }] }));
    },
  };
}

describe.each(['v1', 'v2'])('the %s client', (version) => {
  test.each(Object.keys(SCRIPTS))('gets the same answers from the %s server', async (name) => {
    const { home, owner } = await office();
    const folder = join(scratch(), 'work');
    const server = [reference(name), ...(name === 'filesystem' ? [folder] : [])];

    async function transcript(args) {
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(folder);
      const env = { SURETY_HOME: home, MEMORY_FILE_PATH: join(folder, 'memory.jsonl') };
      const client = await connect(version, args, env, answering(version, folder));
      const answers = [
        client.getServerVersion(),
        client.getServerCapabilities(),
        client.getInstructions(),
        await client.listTools(),
      ];
      for (const step of SCRIPTS[name](folder)) {
        answers.push(
          await step(client).catch(({ code, message, data }) => ({ isError: true, code, message, data })),
        );
      }
      await client.close();
      return answers;
    }

    const direct = await transcript(server);
    expect(await transcript(behind(OPEN, server))).toEqual(direct);
    expect(direct.filter((answer) => answer?.isError).length).toBeLessThan(5);
    expect((await entriesOf(owner, { types: ['result'] })).length).toBeGreaterThan(4);
    expect((await owner.verify()).problems).toEqual([]);
  });

  test('takes a held call as a tool error, and runs it once when it is retried after approval', async () => {
    const { home, owner } = await office();
    const folder = scratch();
    const args = behind({}, [reference('filesystem'), folder]);
    const write = call('write_file', { path: join(folder, 'a.txt'), content: 'once' });

    const first = await connect(version, args, { SURETY_HOME: home });
    await first.listTools();
    const held = await write(first);
    const [{ id }] = await owner.reviews();
    expect(held).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('held') }] });
    expect(JSON.stringify(held)).not.toContain(id);
    await first.close();
    await owner.approve(id);

    const second = await connect(version, args, { SURETY_HOME: home });
    expect([(await write(second)).isError, (await write(second)).isError]).toEqual([undefined, true]);
    expect(readFileSync(join(folder, 'a.txt'), 'utf8')).toBe('once');
  });

  test("resolves relative paths against the client's roots", async () => {
    const folder = scratch();
    const { home } = await office({}, { home: join(folder, 'state') });
    writeFileSync(join(folder, 'a.txt'), 'fine');
    const client = await connect(
      version,
      behind(OPEN, [reference('filesystem')]),
      { SURETY_HOME: home },
      answering(version, folder),
    );

    await vi.waitUntil(async () => !(await call('read_text_file', { path: 'a.txt' })(client)).isError, {
      timeout: 5000,
    });
    expect((await call('read_text_file', { path: 'state/key.json' })(client)).content[0].text).toMatch(
      /Surety's own files/,
    );
  });
});

describe('in the revision without sessions', () => {
  const options = {
    capabilities: { elicitation: { form: {} } },
    setUp: (client) =>
      client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { tag: 'v7' } })),
  };

  test('answers are the same, and a tool that is always denied is hidden', async () => {
    const { home } = await office();
    const direct = await connect('v2', MODERN, {}, options);
    const proxied = await connect(
      'v2',
      behind({ ...OPEN, rules: [{ deny: 'drop_*' }] }, MODERN),
      { SURETY_HOME: home },
      options,
    );
    expect(proxied.getNegotiatedProtocolVersion()).toBe('2026-07-28');

    for (const step of [call('echo', { text: 'hi' }), call('deploy', { to: 'test' })]) {
      expect(await step(proxied)).toEqual(await step(direct));
    }
    expect((await proxied.listTools()).tools.map(({ name }) => name)).toEqual(['echo', 'deploy']);
    expect((await call('drop_table')(proxied)).isError).toBe(true);
  });

  test('a call that pauses for input is one call, on one approval', async () => {
    const { home, owner } = await office();
    const client = await connect('v2', behind({}, MODERN, 30), { SURETY_HOME: home }, options);
    const result = call('deploy', { to: 'live' })(client);
    await owner.approve((await vi.waitUntil(async () => (await owner.reviews())[0], { timeout: 10_000 })).id);

    expect((await result).content[0].text).toBe('deployed to live with v7');
    expect(await entriesOf(owner, { decision: 'allow' })).toHaveLength(1);
  });
});
