// The ledger in PostgreSQL. Writers to different chains do not wait for each other: a row is accepted with no position,
// and whoever next reads by position numbers the rows that have been committed, in the order in which they came.
import pg from 'pg';
import { hasCode, SuretyError } from '../formats/errors.ts';
import { type Database, failure, storeOf } from './sql.ts';
import type { Store, Write } from './store.ts';

/** Advisory locks. The first number is "sure" in ASCII. */
const [MIGRATING, PLACING, KEYS] = [1, 2, 3].map((lock) => `1937076837, ${lock}`);
/** Acknowledged is durable, and a position is for ever, whatever the server's default. */
const DURABLY = `IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;`;
const [UNIQUE_VIOLATION, DEADLOCK] = ['23505', '40P01'];
const [CONNECT_MS, QUERY_MS] = [5000, 60_000];
const INT8 = 20;

/** Step i takes the schema from version i to i + 1. A released step is never edited. */
const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE surety.state (version integer NOT NULL, generation integer NOT NULL);
  INSERT INTO surety.state VALUES (0, 0);
  CREATE TABLE surety.entries (
    id bigint,
    arrival bigserial,
    chain text COLLATE "C" NOT NULL,
    n bigint NOT NULL,
    ref text COLLATE "C",
    generation integer NOT NULL,
    mac text NOT NULL,
    text text COLLATE "C" NOT NULL,
    salt text,
    body text COLLATE "C",
    PRIMARY KEY (chain, n)
  );
  CREATE UNIQUE INDEX ON surety.entries (id) WHERE id IS NOT NULL;
  CREATE INDEX ON surety.entries (arrival) WHERE id IS NULL;
  CREATE INDEX ON surety.entries (ref) WHERE ref IS NOT NULL;
  CREATE TABLE surety.items (shelf text, id text COLLATE "C", value bytea NOT NULL, PRIMARY KEY (shelf, id));
  CREATE TABLE surety.board (id text COLLATE "C" PRIMARY KEY, value bytea NOT NULL, until bigint NOT NULL);

  CREATE FUNCTION surety.write(
    chains text[], ns bigint[], refs text[], generations integer[], macs text[], texts text[], salts text[], bodies text[],
    shelves text[], ids text[], contents bytea[]
  ) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
  DECLARE newest integer := generations[cardinality(generations)];
  BEGIN
    ${DURABLY}
    -- A new key waits for the writes under the old one, so that they all come before it.
    IF newest > (SELECT generation FROM surety.state) THEN
      PERFORM pg_advisory_xact_lock(${KEYS});
      UPDATE surety.state SET generation = greatest(generation, newest);
    END IF;
    PERFORM pg_advisory_xact_lock_shared(${KEYS});
    IF newest < (SELECT generation FROM surety.state) THEN RETURN false; END IF;

    -- Every writer claims its numbers in one order, so that none deadlocks.
    WITH given AS MATERIALIZED (
      SELECT nextval('surety.entries_arrival_seq') AS arrival, *
      FROM unnest(chains, ns, refs, generations, macs, texts, salts, bodies) AS _(chain, n, ref, generation, mac, text, salt, body)
    ) INSERT INTO surety.entries SELECT NULL, * FROM given ORDER BY chain, n;

    FOR item IN 1..cardinality(ids) LOOP
      IF contents[item] IS NULL THEN DELETE FROM surety.items WHERE shelf = shelves[item] AND id = ids[item];
      ELSE INSERT INTO surety.items VALUES (shelves[item], ids[item], contents[item])
        ON CONFLICT (shelf, id) DO UPDATE SET value = excluded.value;
      END IF;
    END LOOP;
    RETURN true;
  END $$;

  CREATE FUNCTION surety.place() RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
  DECLARE size bigint;
  BEGIN
    PERFORM FROM surety.entries WHERE id IS NULL ORDER BY arrival LIMIT 1;
    IF NOT FOUND THEN RETURN; END IF;
    ${DURABLY}
    PERFORM pg_advisory_xact_lock(${PLACING});
    SELECT coalesce(max(id), 0) INTO size FROM surety.entries;
    UPDATE surety.entries SET id = size + waiting.place
    FROM (SELECT ctid AS at, row_number() OVER (ORDER BY arrival) AS place FROM surety.entries WHERE id IS NULL) AS waiting
    WHERE entries.ctid = waiting.at;
  END $$;
  `,
];

/** A database's address, without its password. */
export function nameOf(url: string): string {
  const parsed = URL.parse(url);
  if (!parsed || !/^postgres(?:ql)?:$/.test(parsed.protocol))
    throw new SuretyError('bad-input', "the database's URL must be like postgres://USER@HOST/DATABASE");
  return `${parsed.protocol}//${parsed.host}${parsed.pathname}`;
}

/** Opens a ledger in PostgreSQL, and if need be makes its schema, `surety`. */
export async function openPostgres(url: string): Promise<Store> {
  const about = { name: nameOf(url), help: 'Check SURETY_DATABASE_URL, and that the database is up.' };
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'surety',
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: QUERY_MS,
    allowExitOnIdle: true,
    keepAlive: true,
    types: { getTypeParser: (type: number) => (type === INT8 ? Number : pg.types.getTypeParser(type)) },
  });
  // A connection that breaks fails its own query, if it has one, and is replaced.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  try {
    await migrate(pool);
  } catch (error) {
    await pool.end();
    throw failure(about, error);
  }
  return storeOf({ ...about, ...postgres(pool) });
}

async function migrate(pool: pg.Pool): Promise<void> {
  const client = await pool.connect();
  try {
    await client.query(`BEGIN; SELECT pg_advisory_xact_lock(${MIGRATING})`);
    const [found] = (
      await client.query(
        "SELECT to_regnamespace('surety') AS schema, to_regclass('surety.state') AS state, current_setting('server_encoding') AS encoding",
      )
    ).rows;
    if (found.encoding !== 'UTF8') throw new Error(`its encoding is ${found.encoding}, and not UTF8`);
    const version: number = found.state
      ? (await client.query('SELECT version FROM surety.state')).rows[0].version
      : 0;
    if (version > MIGRATIONS.length) throw new Error('it was written by a later release of Surety');

    if (!found.schema) await client.query('CREATE SCHEMA surety');
    for (const step of MIGRATIONS.slice(version))
      await client.query(`${step}; UPDATE surety.state SET version = version + 1`);
    await client.query('COMMIT');
  } finally {
    client.release(true);
  }
}

function postgres(pool: pg.Pool): Omit<Database, 'name' | 'help'> {
  const prepared = new Map<string, { name: string; text: string }>();

  function numbered(sql: string): string {
    let count = 0;
    return sql.replaceAll('?', () => `$${++count}`);
  }

  async function all<Row>(sql: string, values: unknown[]): Promise<Row[]> {
    const query = prepared.get(sql) ?? { name: `surety${prepared.size}`, text: numbered(sql) };
    prepared.set(sql, query);
    return (await pool.query({ ...query, values })).rows;
  }

  async function write({ rows, items }: Write): Promise<boolean> {
    const sorted = items.toSorted(
      (a, b) => Number(a.shelf + a.id > b.shelf + b.id) - Number(a.shelf + a.id < b.shelf + b.id),
    );
    const columns = [
      ...(['chain', 'n', 'ref', 'generation', 'mac', 'text', 'salt', 'body'] as const).map((key) =>
        rows.map((row) => row[key]),
      ),
      ...(['shelf', 'id', 'value'] as const).map((key) => sorted.map((item) => item[key])),
    ];
    try {
      const [result] = await all<{ write: boolean }>(
        `SELECT surety.write(${columns.map(() => '?').join()})`,
        columns,
      );
      return result?.write === true;
    } catch (error) {
      if (hasCode(error, UNIQUE_VIOLATION) || hasCode(error, DEADLOCK)) return false;
      throw error;
    }
  }

  return {
    schema: 'surety.',
    all,
    write,
    run: async (sql, values) => (await pool.query(numbered(sql), values)).rowCount ?? 0,
    place: async () => void (await all('SELECT surety.place()', [])),
    scrub: async () => void (await pool.query('VACUUM surety.entries, surety.items, surety.board')),
    close: () => pool.end(),
  };
}
