// The real Claude Code, against a mock of the Messages API. To run it, install `@anthropic-ai/claude-agent-sdk` in a
// folder of its own, and set CLAUDE_SDK to the folder of that package.
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { claudeHooks } from '../src/adapters/claude-code.ts';
import { cli, scratch } from './world.ts';

const { CLAUDE_SDK } = process.env;

/** Each request that offers tools gets the next call, and after the last an answer. */
async function mockApi(calls) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (!request.url.startsWith('/v1/messages')) return response.writeHead(404).end();
    requests.push(body);
    const [name, input] = (JSON.parse(body).tools?.length > 0 && calls.shift()) || [];
    const usage = { input_tokens: 1, output_tokens: 1 };
    const events = [
      {
        type: 'message_start',
        message: { id: `msg_${requests.length}`, role: 'assistant', model: 'mock', content: [], usage },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: name
          ? { type: 'tool_use', id: `toolu_${requests.length}`, name, input: {} }
          : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: name
          ? { type: 'input_json_delta', partial_json: JSON.stringify(input) }
          : { type: 'text_delta', text: 'Done.' },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: name ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

test.for(['installed hooks', "the SDK's callbacks"])(
  'Claude Code is governed by %s',
  async (way, context) => {
    if (!CLAUDE_SDK) context.skip('CLAUDE_SDK is not set');
    const folder = scratch();
    const [home, cwd, policy] = ['home', 'work', 'surety.yaml'].map((name) => join(folder, name));
    mkdirSync(cwd);
    for (const name of ['approved', 'refused']) writeFileSync(join(cwd, name), '');
    writeFileSync(policy, 'extends: claude-code\nrules: [{ deny: Bash, command: "touch denied" }]');

    const commands = ['touch allowed', 'cd . && touch denied', 'rm approved', 'rm refused'];
    const { url, requests } = await mockApi(commands.map((command) => ['Bash', { command }]));
    if (way === 'installed hooks') cli(home, ['install', 'claude-code', '--policy', policy], { cwd });

    const asked = [];
    const options = {
      cwd,
      env: {
        HOME: folder,
        PATH: '/usr/bin:/bin',
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: 'none',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      },
      settingSources: ['local'],
      permissionMode: 'acceptEdits',
      hooks: way === 'installed hooks' ? undefined : await claudeHooks({ policy, home, workspace: cwd }),
      async canUseTool(_, updatedInput) {
        asked.push(updatedInput.command);
        return updatedInput.command === 'rm approved'
          ? { behavior: 'allow', updatedInput }
          : { behavior: 'deny', message: 'No' };
      },
    };
    const { query } = await import(join(CLAUDE_SDK, 'sdk.mjs'));
    for await (const { type, result } of query({ prompt: 'Tidy up', options }))
      if (type === 'result') expect(result).toBe('Done.');

    expect(
      ['allowed', 'denied', 'approved', 'refused'].filter((name) => existsSync(join(cwd, name))),
    ).toEqual(['allowed', 'refused']);
    expect([asked, requests.at(-1)]).toEqual([
      ['rm approved', 'rm refused'],
      expect.stringContaining('Surety denied this call'),
    ]);
    const log = cli(home, ['log', '--json'])
      .stdout.trim()
      .split('\n')
      .map((line) => JSON.parse(line).entry);
    expect(log.map(({ type, decision }) => decision ?? type).join(' ')).toBe(
      'turn allow result deny ask answer allow result ask seal',
    );
  },
);
