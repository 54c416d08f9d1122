// Programs and servers that some tests need.
import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { afterAll, onTestFinished } from 'vitest';
import { scratch } from './world.ts';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const NOBODY = 65_534;

/** Skips a test whose program is missing, and says so. In CI that is a failure. */
export function need(context, program) {
  if (spawnSync(program, ['--version']).error === undefined) return;
  if (process.env.CI) throw new Error(`${program} is not installed`);
  context.skip(`${program} is not installed`);
}

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

export async function startRedis(context) {
  need(context, 'redis-server');
  const port = await freePort();
  const server = spawn('redis-server', [
    '--port',
    port,
    '--bind',
    '127.0.0.1',
    '--save',
    '',
    '--dir',
    scratch(),
  ]);
  const exited = once(server, 'exit');
  const stop = () => server.kill('SIGKILL') && exited;
  onTestFinished(stop);

  for await (const line of createInterface({ input: server.stdout })) {
    if (/ready to accept/i.test(line)) return { url: `redis://127.0.0.1:${port}`, stop };
  }
  throw new Error('redis-server did not start');
}

/** Debian keeps PostgreSQL's server programs off the path. */
function postgresProgram(name) {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a) : [];
  return versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin', name)).find(existsSync) ?? name;
}

/** A PostgreSQL server of the calling file's own, which starts when a test first wants a database. */
export function usePostgres() {
  let [folder, port, count] = [undefined, 0, 0];
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const run = (name, ...args) =>
    promisify(execFile)(postgresProgram(name), args, {
      ...user,
      cwd: folder,
      env: { PATH: process.env.PATH },
    });
  const control = (...args) => run('pg_ctl', '-D', 'data', '-l', 'log', '-w', ...args);
  afterAll(async () => {
    if (!folder) return;
    await control('stop', '-m', 'immediate').catch(() => {});
    rmSync(folder, { recursive: true, force: true });
  });

  const start = () => control('start', '-o', `-p ${port} -h 127.0.0.1 -k ''`);
  return {
    start,
    /** As a crash does. */
    stop: () => control('stop', '-m', 'immediate'),
    async database(context) {
      need(context, postgresProgram('initdb'));
      if (!folder) {
        [folder, port] = [mkdtempSync(join(tmpdir(), 'surety-test-')), await freePort()];
        if (user.uid) chownSync(folder, NOBODY, NOBODY);
        await run('initdb', '-D', 'data', '-U', 'test', '-A', 'trust', '-E', 'UTF8', '--no-sync');
        await start();
      }
      await run('createdb', '-h', '127.0.0.1', '-p', String(port), '-U', 'test', `test${++count}`);
      return `postgres://test@127.0.0.1:${port}/test${count}`;
    },
  };
}
