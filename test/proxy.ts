// Starting servers with and without the proxy.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { Client as ClientV2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as TransportV2 } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { CLI, scratch } from './world.ts';

export const reference = (name) => resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

/** Node's arguments for a server behind the proxy. */
export function behind(policy, server, wait = 0) {
  const file = join(scratch(), 'surety.yaml');
  writeFileSync(file, JSON.stringify({ agent: 'proxy', ...policy }));
  return [CLI, 'mcp', '--policy', file, '--wait', String(wait), '--', process.execPath, ...server];
}

/** Connects an official client: `v1`, or `v2`, which speaks the newest revision that its server does. */
export async function connect(version, args, env, { capabilities = {}, setUp = () => {} } = {}) {
  const [Client, Transport] = version === 'v1' ? [ClientV1, TransportV1] : [ClientV2, TransportV2];
  const client = new Client(
    { name: 'test', version: '1' },
    { capabilities, versionNegotiation: { mode: 'auto' } },
  );
  setUp(client);
  await client.connect(new Transport({ command: process.execPath, args, env, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  return client;
}

/** A client that writes lines by hand, to the server that notes what it gets. */
export function raw(policy, { home = join(scratch(), 'home'), wait = 0, env = {} } = {}) {
  const notes = join(scratch(), 'notes');
  const args = behind(policy, [resolve('test/fixtures/raw-server.mjs')], wait);
  const child = spawn(process.execPath, args, {
    env: { ...process.env, SURETY_HOME: home, NOTES: notes, ...env },
  });
  const exited = once(child, 'close');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  child.stdin.on('error', () => {});

  let id = 100;
  const end = async () => {
    child.stdin.end();
    return (await exited)[0];
  };
  onTestFinished(end);
  const write = (message) =>
    child.stdin.write(`${typeof message === 'string' ? message : JSON.stringify(message)}\n`);
  const next = async () => (await lines.next()).value;
  const ask = async (method, params) => {
    write({ jsonrpc: '2.0', id: id++, method, params });
    return JSON.parse(await next());
  };
  const call = async (name, args = {}) => (await ask('tools/call', { name, arguments: args })).result;
  const got = () => (existsSync(notes) ? readFileSync(notes, 'utf8').trim().split('\n') : []);
  return { home, child, write, next, ask, call, got, end, stderr: () => stderr };
}
