// A PostgreSQL server in a scratch folder, for tests and benchmarks.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Debian keeps the server's programs here, off the path. */
const DEBIAN = '/usr/lib/postgresql';
const NOBODY = 65_534;
/** It refuses to run as root. */
const USER = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

/** A port on loopback that nothing listens on. */
export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Where one of PostgreSQL's programs is. */
export function programOf(name: string): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  return (
    versions.map((version) => join(DEBIAN, version, 'bin', name)).find((path) => existsSync(path)) ?? name
  );
}

/** Makes a server with the default settings, and starts it. */
export async function startPostgres() {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'surety-postgres-')), await freePort()];
  const run = (name: string, ...args: string[]) =>
    promisify(execFile)(programOf(name), args, { ...USER, cwd: folder, env: { PATH: process.env.PATH } });
  const control = (...args: string[]) => run('pg_ctl', '-D', 'data', '-l', 'log', '-w', ...args);
  const start = () => control('start', '-o', `-p ${port} -h 127.0.0.1 -k ''`);
  const crash = () => control('stop', '-m', 'immediate');
  let count = 0;

  if (USER) chownSync(folder, NOBODY, NOBODY);
  await run('initdb', '-D', 'data', '-U', 'test', '-A', 'trust', '-E', 'UTF8', '--no-sync');
  await start();
  return {
    start,
    crash,
    /** The URL of a new database. */
    async database(): Promise<string> {
      const name = `test${++count}`;
      await run('createdb', '-h', '127.0.0.1', '-p', String(port), '-U', 'test', name);
      return `postgres://test@127.0.0.1:${port}/${name}`;
    },
    async remove(): Promise<void> {
      await crash().catch(() => {});
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
