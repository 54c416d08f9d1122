// The ways in that are processes of their own: the proxy, and the hook.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { awaited, race, ratio, repeated, table, type Work } from './timing.ts';

const CLI = 'dist/cli/main.cjs';
const SERVER = [process.execPath, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js'];

/** Times an `echo` call of the official client to the reference server. */
export async function benchProxy(folder: string): Promise<void> {
  const policy = join(folder, 'proxy.yaml');
  writeFileSync(policy, '{ agent: bench, extends: everything }');
  const clients: Client[] = [];

  async function through(...args: string[]): Promise<(message: string) => Work> {
    const client = new Client({ name: 'bench', version: '1' });
    const env = { SURETY_HOME: join(folder, 'proxy') };
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, env, stderr: 'ignore' }),
    );
    clients.push(client);
    return (message) =>
      awaited(async () => assert(!(await client.callTool({ name: 'echo', arguments: { message } })).isError));
  }

  const bare = await through('bench/bare-relay.mjs', join(folder, 'relay.db'), ...SERVER);
  const surety = await through(CLI, 'mcp', '--policy', policy, '--', ...SERVER);
  for (const message of ['hello', 'The printer on the third floor is out of paper. '.repeat(85)]) {
    const times = await race({ 'a bare relay': bare(message), Surety: surety(message) }, 1000);
    table(`An echo of ${message.length} characters`, times);
    ratio('the proxy against a bare relay with two commits', times.Surety / times['a bare relay'], {
      max: 2,
    });
  }
  await Promise.all(clients.map((client) => client.close()));
}

/** Times whole processes of `surety hook`, in a conversation that grows. */
export async function benchHook(folder: string): Promise<void> {
  const [cwd, policy] = [join(folder, 'workspace'), join(folder, 'hook.yaml')];
  mkdirSync(cwd);
  writeFileSync(policy, 'extends: claude-code');
  const env = { SURETY_HOME: join(folder, 'hook') };

  function hook(name: string, event: object): Work {
    return repeated((id) => {
      const input = JSON.stringify({
        hook_event_name: name,
        session_id: 'a',
        cwd,
        tool_use_id: `${id}`,
        ...event,
      });
      assert.equal(
        execFileSync(process.execPath, [CLI, 'hook', '--policy', policy], { env, input, encoding: 'utf8' }),
        '{}\n',
      );
    });
  }

  const read = { tool_name: 'Read', tool_input: { file_path: join(cwd, 'a.ts') } };
  const content = 'export function total(items) { return items.reduce(add, 0); }\n'.repeat(200);
  hook('UserPromptSubmit', { prompt: 'Fix the build' })(1);
  const { node, ...times } = await race(
    {
      node: repeated(() => execFileSync(process.execPath, ['-e', ''], { env })),
      'before a read': hook('PreToolUse', read),
      'before a script': hook('PreToolUse', {
        tool_name: 'Bash',
        tool_input: { command: 'cd . && npm test 2>&1 | tail' },
      }),
      'after a read of 12 KB': hook('PostToolUse', { ...read, tool_response: { file: { content } } }),
    },
    600,
  );
  table('A process', { 'node -e ""': node, ...times });
  ratio('the slowest hook against Node alone', Math.max(...Object.values(times)) / node, { max: 2.5 });
}

/** Times importing the library, in a new process each time, and `surety --help`. */
export async function benchStart(): Promise<void> {
  const node = (...args: string[]): Work =>
    repeated(() => execFileSync(process.execPath, args, { env: {}, cwd: 'bench' }));
  const importing = (name: string): Work => node('--input-type=module', '-e', name && `import '${name}'`);
  const times = await race({
    'node -e ""': node('-e', ''),
    'surety --help': node(`../${CLI}`, '--help'),
    'an empty module': importing(''),
    'importing Surety': importing('../dist/index.js'),
    'importing AGT': importing('@microsoft/agent-governance-sdk'),
  });
  table('A process', times);
  const [ours = 0, theirs = 1] = [times['importing Surety'], times['importing AGT']].map(
    (each) => each - times['an empty module'],
  );
  ratio("an import against AGT's", ours / theirs, { max: 0.5 });
  ratio('`surety --help` against Node alone', times['surety --help'] / times['node -e ""'], { max: 2 });
}
