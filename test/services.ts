// Programs and servers that some tests need.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { afterAll, onTestFinished } from 'vitest';
import { freePort, programOf, startPostgres } from '../scripts/postgres.ts';
import { scratch } from './world.ts';

/** Skips a test whose program is missing, and says so. In CI that is a failure. */
export function need(context, program) {
  if (spawnSync(program, ['--version']).error === undefined) return;
  if (process.env.CI) throw new Error(`${program} is not installed`);
  context.skip(`${program} is not installed`);
}

export { freePort };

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

/** A PostgreSQL server of the calling file's own, which starts when a test first wants it. */
export function usePostgres() {
  let started = null;
  afterAll(async () => (await started)?.remove());
  return (context) => {
    need(context, programOf('initdb'));
    started ??= startPostgres();
    return started;
  };
}
