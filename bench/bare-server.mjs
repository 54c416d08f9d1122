// The floor for a decision over HTTP: a Hono route that parses its body, and commits one row.
import { serve } from '@hono/node-server';
import Sqlite from 'better-sqlite3';
import { Hono } from 'hono';
import pg from 'pg';

const [where] = process.argv.slice(2);
const PADDING = 'x'.repeat(350);

async function inserter() {
  if (where.startsWith('postgres:')) {
    const pool = new pg.Pool({ connectionString: where });
    await pool.query('CREATE TABLE rows (id bigserial PRIMARY KEY, text text)');
    return (text) =>
      pool.query({ name: 'insert', text: 'INSERT INTO rows (text) VALUES ($1)', values: [text] });
  }
  const db = new Sqlite(where);
  db.exec(
    `PRAGMA journal_mode = WAL; PRAGMA synchronous = ${process.env.SYNCHRONOUS}; CREATE TABLE rows (id INTEGER PRIMARY KEY, text TEXT)`,
  );
  const insert = db.prepare('INSERT INTO rows (text) VALUES (?)');
  return (text) => insert.run(text);
}

const insert = await inserter();
const app = new Hono().post('*', async (context) => {
  await insert(JSON.stringify(await context.req.json()) + PADDING);
  return context.json({ runs: true });
});
serve({ fetch: app.fetch, port: 0, hostname: '127.0.0.1' }, ({ port }) =>
  console.log(JSON.stringify({ url: `http://127.0.0.1:${port}` })),
);
