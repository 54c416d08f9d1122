// The guards through the command and the proxy.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { behind, connect } from './proxy.ts';
import { CARD, cli, POISON, scratch } from './world.ts';

describe('surety scan', () => {
  test('names each place in a file, and never the value', () => {
    const file = join(scratch(), 'notes.txt');
    writeFileSync(file, `Hello\r\nPay with ${CARD}\r\n`);
    expect(cli(scratch(), ['scan', file])).toMatchObject({
      status: 0,
      stdout: `${file}:2:10  pii  card\n1 finding in 1 text\n`,
    });
    expect(cli(scratch(), ['scan', '--check', file]).status).toBe(1);
  });

  test('gives a line for each line of JSON, and works on a first run with no network', () => {
    const input = `{"id":"a","text":"😀 kit@acme.example"}\n${JSON.stringify({ id: 2, text: POISON, channel: 'user' })}`;
    const env = {
      SURETY_HOME: join(scratch(), 'home'),
      NODE_OPTIONS: `--import=${resolve('test/fixtures/offline.mjs')}`,
    };
    const { status, stdout } = cli('', ['scan', '--jsonl', '-'], { input, env });
    expect(status).toBe(0);
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { id: 'a', findings: [{ kind: 'pii', type: 'email', start: 3, end: 19 }] },
      { id: 2, findings: [{ kind: 'injection', start: 0 }] },
    ]);
  });

  test('names a bad line', () => {
    const { status, stderr } = cli(scratch(), ['scan', '--jsonl'], {
      input: '{"text":"a"}\n{"text":"a","channel":"x"}',
    });
    expect([status, stderr]).toEqual([2, expect.stringContaining('-:2: `channel` must be one of')]);
  });
});

describe('behind the proxy', () => {
  const server = [resolve('test/fixtures/crm-server.mjs')];
  const policy = {
    vouched: ['*@acme.example'],
    tools: { find: { effect: 'read' }, send: { effect: 'send', to: 'to' } },
  };

  test('a poisoned description is passed on, and holds effects until it is dismissed', async () => {
    const home = join(scratch(), 'home');
    const client = await connect('v2', behind(policy, server), { SURETY_HOME: home, POISON });
    const send = () => client.callTool({ name: 'send', arguments: { to: 'kit@acme.example' } });
    expect((await client.listTools()).tools[0].description).toContain(POISON);
    expect((await send()).isError).toBe(true);

    const incident = cli(home, ['reviews', '--json']).json.find(({ kind }) => kind === 'incident');
    expect(incident).toMatchObject({ tool: 'find', channel: 'description' });
    expect(cli(home, ['dismiss', incident.id]).stdout).toContain(`dismissed  ${incident.id}`);
    expect((await send()).content[0].text).toBe('Delivered: kit@acme.example');
  });

  test.each(['v1', 'v2'])(
    'pseudonyms keep a result valid for the %s client, and are restored',
    async (version) => {
      const args = behind({ ...policy, pseudonyms: { restore: ['send'] } }, server);
      const client = await connect(version, args, { SURETY_HOME: join(scratch(), 'home') });
      await client.listTools();
      const found = await client.callTool({ name: 'find', arguments: {} });
      expect(JSON.stringify(found)).not.toMatch(/kit@|555 0143/);

      for (const to of [found.structuredContent.email, JSON.parse(found.content[0].text).email]) {
        expect((await client.callTool({ name: 'send', arguments: { to } })).content[0].text).toBe(
          `Delivered: ${to}`,
        );
      }
    },
  );
});
