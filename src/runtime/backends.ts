// Where memories are stored. Nothing that comes out of one is believed.
import { resolve } from 'node:path';
import { messageOf, SuretyError } from '../formats/errors.ts';

/** A map from keys to texts. */
export interface Backend {
  /** Where it is, with no password. Absent for one that ends with the process. */
  readonly place?: string;
  get(key: string): Promise<string | undefined>;
  all(): Promise<Map<string, string>>;
  /** With no text, deletes the key. */
  set(key: string, text: string | undefined): Promise<unknown>;
  close(): Promise<unknown>;
}

const SQLITE = 'sqlite://';
const MAX_RECONNECT_MS = 2000;

function inProcess(): Backend {
  const texts = new Map<string, string>();
  return {
    get: async (key) => texts.get(key),
    all: async () => new Map(texts),
    set: async (key, text) => (text === undefined ? texts.delete(key) : texts.set(key, text)),
    close: async () => {},
  };
}

async function inSqlite(file: string, space: string): Promise<Backend> {
  const db = await (await import('../ledger/sqlite.ts')).openDatabase(file, (opened) =>
    opened.exec(`
      PRAGMA synchronous = FULL;
      CREATE TABLE IF NOT EXISTS surety_memory (space TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (space, key));
    `),
  );
  const get = db
    .prepare<[string, string], string>(
      'SELECT CAST(value AS TEXT) FROM surety_memory WHERE space = ? AND key = ?',
    )
    .pluck();
  const all = db
    .prepare<[string], [string, string]>(
      'SELECT CAST(key AS TEXT), CAST(value AS TEXT) FROM surety_memory WHERE space = ?',
    )
    .raw();
  const put = db.prepare('INSERT OR REPLACE INTO surety_memory VALUES (?, ?, ?)');
  const remove = db.prepare('DELETE FROM surety_memory WHERE space = ? AND key = ?');

  return {
    place: file,
    get: async (key) => get.get(space, key),
    all: async () => new Map(all.all(space)),
    set: async (key, text) => (text === undefined ? remove.run(space, key) : put.run(space, key, text)),
    close: async () => db.close(),
  };
}

async function inRedis(url: URL, space: string): Promise<Backend> {
  const { createClient } = await import('redis').catch((cause: unknown) => {
    throw new SuretyError('bad-input', 'a `redis://` memory needs the `redis` package', {
      help: 'Run `npm install redis`.',
      cause,
    });
  });

  // A server that is down fails each operation at once, and is tried again in the background if it was ever up.
  let wasUp = false;
  const reconnectStrategy = (tries: number): number | false =>
    wasUp && Math.min(tries * 100, MAX_RECONNECT_MS);
  const client = createClient({ url: url.href, disableOfflineQueue: true, socket: { reconnectStrategy } });
  await client.on('error', () => {}).connect();
  wasUp = true;

  const hash = `surety:memory:${space}`;
  return {
    place: `${url.hostname}:${url.port || 6379}/${url.pathname.slice(1) || 0}`,
    get: async (key) => (await client.hGet(hash, key)) ?? undefined,
    all: async () => new Map(Object.entries(await client.hGetAll(hash))),
    set: (key, text) => (text === undefined ? client.hDel(hash, key) : client.hSet(hash, key, text)),
    close: async () => client.isOpen && client.destroy(),
  };
}

function failed(cause: unknown): never {
  if (cause instanceof SuretyError) throw cause;
  throw new SuretyError('store-failed', `the memory cannot be used: ${messageOf(cause)}`, { cause });
}

async function open(url: string, space: string): Promise<Backend> {
  if (url === 'memory://') return inProcess();
  if (url.startsWith(`${SQLITE}/`)) return inSqlite(resolve(url.slice(SQLITE.length)), space);
  const parsed = URL.parse(url);
  if (parsed?.protocol === 'redis:' || parsed?.protocol === 'rediss:') return inRedis(parsed, space);
  throw new SuretyError(
    'bad-input',
    "a memory's URL must be `memory://`, `sqlite:///ABSOLUTE/PATH` or `redis://HOST`",
  );
}

/** Opens the part of a store that is called `space`. */
export async function openBackend(url: string, space: string): Promise<Backend> {
  const { place, get, all, set, close } = await open(String(url), space).catch(failed);
  return {
    place,
    get: (key) => get(key).catch(failed),
    all: () => all().catch(failed),
    set: (key, text) => set(key, text).catch(failed),
    close,
  };
}
