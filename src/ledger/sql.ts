// The store, in SQL that SQLite and PostgreSQL both speak. A row's `id` is one more than its position.
import { hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import type { Board, Body, PlacedRow, Search, Store, Write } from './store.ts';

type Eventually<T> = T | Promise<T>;

/** What differs between databases. */
export interface Database {
  /** For messages. */
  readonly name: string;
  readonly help: string;
  /** What the names of its tables start with. */
  readonly schema: string;
  /** Runs a query that is one of few, and gives its rows. */
  all<Row>(sql: string, values: unknown[]): Eventually<Row[]>;
  /** Runs a statement, and says how many rows it changed. */
  run(sql: string, values: unknown[]): Eventually<number>;
  write(write: Write): Eventually<boolean>;
  /** Gives positions to the rows that have none, in a database that accepts them without. */
  place?(): Promise<void>;
  scrub(): Eventually<void>;
  close(): Eventually<void>;
}

/** With a bare `?`, SQLite would compile the statement again each time that it is bound. */
const LIMIT = 'LIMIT CAST(? AS BIGINT)';
/** Sorts after every character, to make a range of a prefix. */
const LAST_CHARACTER = '\u{10ffff}';
const CHAINS_AT_ONCE = 16;
/** A page of rows with bodies up to this long still fits in little memory. */
const SMALL_BODY_BYTES = 8192;
const LIKE = "LIKE ? ESCAPE '!'";

/** The error for a database that cannot be used. */
export function failure({ name, help }: Pick<Database, 'name' | 'help'>, cause: unknown): SuretyError {
  if (cause instanceof SuretyError) return cause;
  const isCorrupt = hasCode(cause, 'SQLITE_CORRUPT') || hasCode(cause, 'SQLITE_NOTADB');
  return new SuretyError('store-failed', `the ledger \`${name}\` cannot be used: ${messageOf(cause)}`, {
    help: isCorrupt ? 'Restore it from a backup into an empty home, as in docs/operating.md.' : help,
    cause,
  });
}

function holding(text: string): string {
  return `%${text.replace(/[!%_]/g, '!$&')}%`;
}

/** The store that a database makes. */
export function storeOf(db: Database): Store {
  const [entries, items] = [`${db.schema}entries`, `${db.schema}items`];
  const ROW = `SELECT id - 1 AS position, chain, n, ref, generation, mac, text FROM ${entries}`;
  const WHOLE = ROW.replace(
    ' FROM',
    `, salt, CASE WHEN octet_length(body) <= ${SMALL_BODY_BYTES} THEN body END AS body FROM`,
  );
  const [CHAIN = '', WHOLE_CHAIN = ''] = [ROW, WHOLE].map(
    (row) => `${row} WHERE chain = ? AND n >= ? ORDER BY n ${LIMIT}`,
  );
  const [ROWS = '', WHOLE_ROWS = ''] = [ROW, WHOLE].map((row) => `${row} WHERE id > ? ORDER BY id ${LIMIT}`);
  const SIZE = `SELECT max(id) AS size FROM ${entries}`;
  const BODY = `SELECT salt, body FROM ${entries} WHERE id = ? AND coalesce(salt, body) IS NOT NULL`;
  const GROWN = `SELECT chain FROM ${entries} WHERE chain = ? AND n = ?`;
  const REFS = `${ROW} WHERE ref >= ? AND ref < ? ${LIMIT}`;

  function fail(error: unknown): Promise<never> {
    return Promise.reject(failure(db, error));
  }

  /** Each promise costs a call through the library about a microsecond, so this makes one. */
  function attempt<T>(work: () => Eventually<T>): Promise<T> {
    try {
      const result = work();
      return result instanceof Promise ? result.catch(fail) : Promise.resolve(result);
    } catch (error) {
      return fail(error);
    }
  }
  const all = <Row>(sql: string, ...values: unknown[]): Promise<Row[]> =>
    attempt(() => db.all<Row>(sql, values));
  const run = (sql: string, ...values: unknown[]): Promise<number> => attempt(() => db.run(sql, values));

  /** For a query by position, which has to see every row. */
  function placed<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return db.place ? attempt(() => db.place?.()).then(() => all(sql, ...values)) : all(sql, ...values);
  }

  /** For any other. It places rows only if it meets one that has no position. */
  async function found(sql: string, ...values: unknown[]): Promise<PlacedRow[]> {
    const rows = await all<PlacedRow>(sql, ...values);
    if (rows.every(({ position }) => position !== null)) return rows;
    return (await placed<PlacedRow>(sql, ...values)).filter(({ position }) => position !== null);
  }

  function searchRows({ from, to, texts, body, limit, isBackwards }: Search): Promise<PlacedRow[]> {
    const tests = [
      ...texts.map(() => ` AND text ${LIKE}`),
      body === undefined ? '' : ` AND lower(body) ${LIKE}`,
    ];
    const lowered = body === undefined ? [] : [body.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())];
    const sql = `${ROW} WHERE id > ? AND id <= ?${tests.join('')} ORDER BY id ${isBackwards ? 'DESC' : ''} ${LIMIT}`;
    return all(sql, from, to, ...[...texts, ...lowered].map(holding), limit);
  }

  async function grown(lengths: ReadonlyMap<string, number>): Promise<string[]> {
    const pairs = [...lengths];
    const parts = Array.from({ length: Math.ceil(pairs.length / CHAINS_AT_ONCE) }, (_, part) =>
      pairs.slice(part * CHAINS_AT_ONCE, (part + 1) * CHAINS_AT_ONCE),
    );
    const rows = await Promise.all(
      parts.map((part) => all<{ chain: string }>(part.map(() => GROWN).join(' UNION ALL '), ...part.flat())),
    );
    return rows.flat().map(({ chain }) => chain);
  }

  async function listChains(prefix: string): Promise<string[]> {
    const chains: string[] = [];
    for (;;) {
      const [next] = await all<{ chain: string | null }>(
        `SELECT min(chain) AS chain FROM ${entries} WHERE chain > ?`,
        chains.at(-1) ?? prefix,
      );
      if (!next?.chain?.startsWith(prefix)) return chains;
      chains.push(next.chain);
    }
  }

  const POST = `INSERT INTO ${db.schema}board AS old VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET value = excluded.value, until = excluded.until`;
  const board: Board = {
    claim: async (id, value, now, until) =>
      (await run(`${POST} WHERE old.until <= ? OR old.value = excluded.value`, id, value, until, now)) > 0,
    post: async (id, value, until) => void (await run(POST, id, value, until)),
    read: (prefix, now, limit) =>
      all(
        `SELECT id, value, until FROM ${db.schema}board WHERE id >= ? AND id < ? AND until > ? ORDER BY id ${LIMIT}`,
        prefix,
        prefix + LAST_CHARACTER,
        now,
        limit,
      ),
    sweep: async (now) => void (await run(`DELETE FROM ${db.schema}board WHERE until <= ?`, now)),
  };

  return {
    isShared: db.place !== undefined,
    board,
    write: (change) => attempt(() => db.write(change)),
    readChain: (chain, from, limit, withBodies) =>
      found(withBodies ? WHOLE_CHAIN : CHAIN, chain, from, limit),
    readRows: (from, limit, withBodies) => placed(withBodies ? WHOLE_ROWS : ROWS, from, limit),
    findRows: (prefix, limit) => found(REFS, prefix, prefix + LAST_CHARACTER, limit),
    grown,
    searchRows,
    listChains,
    size: async () => (await placed<{ size: number | null }>(SIZE))[0]?.size ?? 0,
    readBody: async (position) => (await all<Body>(BODY, position + 1))[0],
    readItem: async (shelf, id) =>
      (await all<{ value: Buffer }>(`SELECT value FROM ${items} WHERE shelf = ? AND id = ?`, shelf, id))[0]
        ?.value,
    deleteBodies: (positions) =>
      run(
        `UPDATE ${entries} SET salt = NULL, body = NULL WHERE salt IS NOT NULL AND id IN (${positions.map(() => '?').join()})`,
        ...positions.map((each) => each + 1),
      ),
    scrub: () => attempt(() => db.scrub()),
    close: () => attempt(() => db.close()),
  };
}
