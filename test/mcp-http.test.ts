// The proxy with Streamable HTTP on either side, between the official clients and servers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { Client as ClientV2, StreamableHTTPClientTransport as HttpV2 } from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as HttpV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, reference } from './proxy.ts';
import { CLI, cli, scratch } from './world.ts';

const TOKEN = { authorization: 'Bearer open' };
const read = { effect: 'read' };
const POLICY = {
  agent: 'remote',
  vouched: ['*@acme.example'],
  tools: { echo: read, slow: read, release: read, crash: read, send: { effect: 'send', to: 'to' } },
  pseudonyms: { restore: 'send' },
};

async function firstLine(args, stream, env = {}) {
  const child = spawn(process.execPath, args, { env });
  const exited = once(child, 'exit');
  onTestFinished(() => child.kill() && exited);
  return (await once(createInterface({ input: child[stream] }), 'line'))[0];
}

const remote = async (version, path = '/mcp') =>
  `http://127.0.0.1:${await firstLine([resolve('test/fixtures/http-server.mjs'), version], 'stdout')}${path}`;

function proxy(policy = POLICY) {
  const folder = scratch();
  writeFileSync(join(folder, 'surety.yaml'), JSON.stringify(policy));
  const env = { SURETY_HOME: join(folder, 'home'), TOKEN: TOKEN.authorization };
  const args = [CLI, 'mcp', '--policy', join(folder, 'surety.yaml'), '--wait', '0'];
  const listen = async (...more) =>
    (await firstLine([...args, '--listen', '0', ...more], 'stderr', env)).split(' ').at(-1);
  return { home: env.SURETY_HOME, env, args, listen };
}

async function overHttp(version, url, options = {}, setUp = () => {}) {
  const [Client, Transport] = version === 'v1' ? [ClientV1, HttpV1] : [ClientV2, HttpV2];
  const client = new Client(
    { name: 'test', version: '1' },
    { versionNegotiation: { mode: 'auto' }, ...options },
  );
  setUp(client);
  await client.connect(new Transport(new URL(url), { requestInit: { headers: TOKEN } }));
  onTestFinished(() => client.close());
  return client;
}

const textOf = async (client, name, args = {}) =>
  (await client.callTool({ name, arguments: args })).content[0].text;

describe.each([
  ['stdio', 'v1', 'v1'],
  ['stdio', 'v2', 'v2'],
  ['HTTP', 'v1', 'v1'],
  ['HTTP', 'v2', 'v1'],
  ['HTTP', 'v2', 'v2'],
])('on %s, a %s client of a remote %s server', (side, version, server) => {
  test('is governed, gets streams as they are written, and hears of a crash', async () => {
    const { home, env, args, listen } = proxy();
    const url = await remote(server);
    const client =
      side === 'stdio'
        ? await connect(version, [...args, '--url', url, '--header', 'Authorization=TOKEN'], env)
        : await overHttp(version, await listen('--url', url));

    expect((await client.listTools()).tools).toHaveLength(6);
    expect(await textOf(client, 'echo', { text: 'Grüße\nto kit@acme.example' })).toBe('Grüße\nto <EMAIL_1>');
    // The server checks that the header which mirrors `to` is the restored one.
    expect(await textOf(client, 'send', { to: '<EMAIL_1>' })).toBe('sent to 16');

    expect(await textOf(client, 'drop')).toContain('Surety held');
    cli(home, ['approve', cli(home, ['reviews', '--json']).json[0].id]);
    expect(await textOf(client, 'drop')).toBe('dropped 1');

    const options = { onprogress: () => textOf(client, 'release') };
    const slow = await client.callTool(
      { name: 'slow', arguments: {} },
      ...(version === 'v1' ? [undefined, options] : [options]),
    );
    expect(slow.content[0].text).toBe('done');

    await expect(textOf(client, 'crash')).rejects.toThrow('may have had its effect');
    expect(cli(home, ['why', '--json']).json.outcome).toBe('unknown');
  });
});

test('a client on stdio gets a new session when the server has forgotten its own', async () => {
  const { env, args } = proxy();
  const url = await remote('v1');
  const client = await connect('v1', [...args, '--url', url, '--header', 'Authorization=TOKEN'], env);
  expect(await textOf(client, 'echo', { text: 'a' })).toBe('a');
  await fetch(url.replace('/mcp', '/forget'));
  await expect(textOf(client, 'echo', { text: 'b' })).rejects.toThrow('404');
  expect(await textOf(client, 'echo', { text: 'c' })).toBe('c');
});

describe('the listening side', () => {
  const post = async (url, headers, body = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}') => {
    const all = {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...headers,
    };
    const [response] = await once(request(url, { method: 'POST', headers: all }).end(body), 'response');
    return {
      status: response.statusCode,
      headers: response.headers,
      text: (await response.toArray()).join(''),
    };
  };

  test("passes the server's challenge on, and refuses other sites and bad bodies", async () => {
    const url = await proxy().listen('--url', await remote('v2'));
    expect(await post(url, {})).toMatchObject({
      status: 401,
      text: 'sign in',
      headers: { 'www-authenticate': 'Bearer realm="remote"' },
    });
    for (const [status, headers, body] of [
      [200, { origin: 'http://localhost:5173' }],
      [403, { origin: 'https://evil.test' }],
      [403, { origin: 'null' }],
      [403, { host: 'evil.test' }],
      [415, { 'content-type': 'text/plain' }],
      [400, {}, '[]'],
      [413, {}, ' '.repeat(2 ** 24 + 1)],
    ]) {
      expect((await post(url, { ...TOKEN, ...headers }, body)).status).toBe(status);
    }
  });

  test('decides from the body, and lets no client follow a redirect around it', async () => {
    const url = await proxy().listen('--url', await remote('v2', '/moved'));
    const call = (name) => JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } });
    expect(
      (await post(url, { 'mcp-method': 'tools/call', 'mcp-name': 'echo' }, call('drop'))).text,
    ).toContain('Surety held');
    const { status, headers } = await post(url, TOKEN, call('echo'));
    expect([status, headers.location]).toEqual([502, undefined]);
  });

  test.each([
    ['v1', reference('everything'), (message) => ({ message })],
    ['v2', reference('everything'), (message) => ({ message })],
    ['v2', resolve('test/fixtures/modern-server.mjs'), (text) => ({ text })],
  ])('serves a server on stdio to two %s clients at once: %#', async (version, server, argsOf) => {
    const url = await proxy({ agent: 'local', tools: { echo: read } }).listen('--', process.execPath, server);
    const clients = await Promise.all([overHttp(version, url), overHttp(version, url)]);
    const texts = await Promise.all(
      clients.map((client, index) => textOf(client, 'echo', argsOf(`client ${index}`))),
    );
    expect(texts).toEqual([expect.stringContaining('client 0'), expect.stringContaining('client 1')]);
    expect(await textOf(clients[0], 'drop_table')).toContain('Surety held');
  });

  test("passes a stdio server's own requests to its client", async () => {
    const url = await proxy({ extends: 'everything', agent: 'local' }).listen(
      '--',
      process.execPath,
      reference('everything'),
    );
    const answer = { role: 'assistant', model: 'mock', content: { type: 'text', text: 'Sampled!' } };
    const client = await overHttp('v2', url, { capabilities: { sampling: {} } }, (each) =>
      each.setRequestHandler('sampling/createMessage', () => answer),
    );
    expect(await textOf(client, 'trigger-sampling-request', { prompt: 'Hi' })).toContain('Sampled!');
  });
});
