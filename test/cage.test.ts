import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { connect, reference } from './proxy.ts';
import { need } from './services.ts';
import { CLI, cli, scratch } from './world.ts';

beforeEach((context) => need(context, 'bwrap'));

function world(cageOf) {
  const root = scratch();
  const at = (path) => join(root, path);
  for (const folder of ['work/.git/hooks', 'work/conf', 'work-private', 'docs'])
    mkdirSync(at(folder), { recursive: true });
  for (const file of ['work-private/secret', 'docs/page']) writeFileSync(at(file), file);
  symlinkSync('../work-private', at('work/link'));
  const [home, policy] = [at('work/state/home'), at('work/conf/surety.yaml')];
  writeFileSync(policy, JSON.stringify({ agent: 'a', extends: 'filesystem', cage: cageOf(at) }));
  cli(home, ['key']);

  const env = { PATH: process.env.PATH, SURETY_HOME: home, TOKEN: 'open', OTHER: 'hidden' };
  const run = (script, options = []) =>
    cli(home, ['cage', '--policy', policy, ...options, '--', 'sh', '-c', script], { cwd: at('work'), env });
  return { at, home, policy, env, run };
}

test('a caged process has its mounts, and nothing else', () => {
  const { at, run } = world((path) => ({ read: [path('docs')], write: [path('work')] }));
  expect(run(`cat ${at('docs/page')} > copy; exit 7`).status).toBe(7);
  expect(run('getent hosts localhost && whoami').status).toBe(0);
  expect(readFileSync(at('work/copy'), 'utf8')).toBe('docs/page');

  for (const script of [
    ...[
      `cat ${at('work-private/secret')}`,
      'cat link/secret',
      'grep root /etc/passwd',
      `ls /proc/${process.pid}/`,
      `: > ${at('docs/new')}`,
    ],
    ...['cat state/home/key.json', 'umount state/home', 'mv state elsewhere', ': > state/home/halted'],
    ...[': > conf/surety.yaml', 'mv conf elsewhere', ': > .git/hooks/pre-commit', 'mv .git elsewhere'],
  ]) {
    expect(run(script).status, script).not.toBe(0);
  }
});

test("it reaches a server on the host's loopback only if the policy gives it the network", async () => {
  const server = createServer((_, response) => response.end('reached')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const script = `fetch('http://127.0.0.1:${server.address().port}').then((each) => each.text(), (error) => error.cause.code).then(console.log)`;

  for (const [network, expected] of [
    [false, 'ECONNREFUSED\n'],
    [true, 'reached\n'],
  ]) {
    const { policy, env } = world(() => ({ network }));
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [CLI, 'cage', '--policy', policy, '--', process.execPath, '-e', script],
      { env },
    );
    expect(stdout).toBe(expected);
  }
});

test('a secret is passed only to the run that names it, and only if the policy lists it', () => {
  const { run } = world(() => ({ secrets: ['TOKEN'] }));
  const script = 'echo "$TOKEN,$OTHER,$SURETY_HOME"';
  expect([run(script).stdout, run(script, ['--secret', 'TOKEN']).stdout]).toEqual([',,\n', 'open,,\n']);
  expect(run(script, ['--secret', 'OTHER'])).toMatchObject({ status: 2, stdout: '' });
});

test.each([
  ['is not an absolute path', () => 'docs'],
  ['does not exist', (at) => at('missing')],
  ["is in Surety's home", (at) => at('work/state/home/key.json')],
  ["holds the kernel's own files", () => '/'],
])('a mount that %s aborts the run', (problem, mountOf) => {
  const { at, run } = world((path) => ({ read: [mountOf(path)], write: [path('work')] }));
  expect(run(': > ran')).toMatchObject({ status: 2, stderr: expect.stringContaining(problem) });
  expect(existsSync(at('work/ran'))).toBe(false);
});

test('without bubblewrap it refuses', () => {
  const { home, policy } = world(() => ({}));
  const { status, stderr } = cli(home, ['cage', '--policy', policy, '--', '/bin/true'], {
    env: { PATH: '/nowhere' },
  });
  expect([status, stderr]).toEqual([2, expect.stringContaining('needs bubblewrap')]);
});

test('a caged MCP server cannot give what it is not mounted', async () => {
  const { at, policy, env } = world((path) => ({ read: [resolve('node_modules'), path('docs')] }));
  const client = await connect(
    'v1',
    [CLI, 'mcp', '--policy', policy, '--cage', '--', process.execPath, reference('filesystem'), at('.')],
    env,
  );
  const read = (path) => client.callTool({ name: 'read_text_file', arguments: { path: at(path) } });
  expect((await read('docs/page')).content[0].text).toBe('docs/page');
  expect((await read('work-private/secret')).content[0].text).toContain('ENOENT');
});
