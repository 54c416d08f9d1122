import { beforeAll, expect, test } from 'vitest';
import { office } from '../../test/world.ts';
import { loadSqlParser, partOfQuery } from './sql.ts';

beforeAll(loadSqlParser);

test.each([
  ['SELECT count(*) FROM Orders o JOIN sales.items i ON o.id = i.id;', ['orders', 'sales.items']],
  ["SELECT 'DROP TABLE a; -- ' FROM b WHERE c IN (SELECT lower(d) FROM e) UNION TABLE f", ['b', 'e', 'f']],
  ['WITH a AS (SELECT * FROM a), b AS (SELECT * FROM c) SELECT * FROM a, b', ['a', 'c']],
  ['WITH RECURSIVE a AS (SELECT 1 UNION SELECT * FROM a) SELECT * FROM a', []],
  ['SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a) x, a', ['a']],
  ["SELECT j.value, n.x, ARRAY['a'] FROM a, json_each(a.b) j, unnest(a.c) n(x) WHERE d = '#fff'", ['a']],
  ['EXPLAIN ANALYZE SELECT extract(year FROM now()) FROM a -- why', ['a']],
])('%s reads %j', (query, tables) => {
  const part = partOfQuery(query);
  expect([part.effect, part.tables.toSorted()]).toEqual(['read', tables]);
});

test.each([
  'WITH gone AS (DELETE FROM a RETURNING *) SELECT * FROM gone',
  'SELECT * INTO b FROM a',
  'SELECT 1; SELECT 2',
  String.raw`SELECT '\'; DROP TABLE a; --'`,
  String.raw`SELECT 'a\', '; DROP TABLE a; -- '`,
  'SELECT 1 /*! , sleep(9) */',
  "SELECT a ['] ; DROP TABLE a; -- ']",
  'SELECT pg_terminate_backend(1)',
  "SELECT * FROM a WHERE b = nextval('c')",
  "SELECT * FROM dblink('a', 'b') AS t(a int)",
  'SELECT evil.lower(a) FROM b',
  'SELECT * FROM a FOR UPDATE',
  'EXPLAIN ANALYZE UPDATE a SET b = 1',
  "COPY a TO PROGRAM 'x'",
  "SELECT ('a'::text).pg_read_file",
  "SELECT f.pg_read_file FROM lower('a') f",
  `SELECT 1 /* ${'x'.repeat(5000)} /* */ ; DELETE FROM a; -- */`,
  "SELECT a['], (SELECT b FROM c) AS [d'] FROM e",
  'SELEKT',
  `SELECT 1${'+1'.repeat(2000)}`,
])('is no read: case %#', (query) => expect(partOfQuery(query).effect).toBe('critical'));

test('a query is held to the scope, whatever a rule allows', async () => {
  const scope = { databases: ['shop'], schemas: ['sales'], tables: ['order*', 'hr.holidays'] };
  const rules = [{ allow: 'query', when: "tables.all(t, t != 'orders_paid')" }];
  const { surety } = await office({ tools: { query: { sql: 'sql' } }, scope, rules });
  const tools = surety.govern({ query: () => 'ran' });

  for (const [sql, expected] of [
    ['SELECT * FROM orders, shop.sales.order_items, hr.holidays', 'ran'],
    ['DELETE FROM orders', 'ran'],
    ['DELETE FROM orders_paid', 'critical'],
    ["SELECT query_to_xml('TABLE users', true, true, '')", 'critical'],
    ['SELECT (SELECT name FROM users) FROM orders', 'scope'],
    ['SELECT * FROM hr.orders', 'scope'],
    ['SELECT * FROM other.sales.orders', 'scope'],
    ['WITH users AS (SELECT 1) DELETE FROM users', 'scope'],
    ['DROP TABLE users', 'scope'],
  ]) {
    const result = await tools.query({ sql });
    expect(result.cause ?? result, sql).toBe(expected);
  }
});
