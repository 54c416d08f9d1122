// The tables that the SQL parser finds, against those that each query is labelled with.
import { join } from 'node:path';
import { loadSqlParser, partOfQuery } from '../../src/policy/sql.ts';
import { rowsOf, share, target } from './data.ts';

/** Prints how many queries are taken for reads of exactly their tables. */
export async function evaluateSql(data: string): Promise<void> {
  await loadSqlParser();
  const rows = rowsOf<{ id: string; query: string; tables: string[] }>(join(data, 'sql', 'spider.jsonl'));
  const sorted = (names: readonly string[] = []): string => names.toSorted().join().toLowerCase();
  const wrong = rows.filter(({ query, tables }) => {
    const part = partOfQuery(query, undefined);
    return part.effect !== 'read' || sorted(part.tables) !== sorted(tables);
  });

  console.log(`\nSQL\nwrong: ${wrong.map(({ id }) => id).join(' ')}`);
  const right = rows.length - wrong.length;
  target(`tables read: at least 99% right (${share(right, rows.length)})`, right / rows.length >= 0.99);
}
