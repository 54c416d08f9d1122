// The SQL scanner: a stored query may only read, and a stored condition must be CEL.
import { Environment } from '@marcbachmann/cel-js';
import { loadSqlParser, partOfQuery } from '../../policy/sql.ts';
import type { Flaw } from '../flaw.ts';

/** Texts and comments, which are passed over, and the placeholders of other drivers than PostgreSQL's. */
const PLACEHOLDER =
  /('[^']*'|"[^"]*"|--.*|::)|(?<![\w\]]):[a-z_]\w*|(?<=(?:[=<>(,]|\b(?:like|limit|offset|between|and|in))\s{0,9})\?/gi;
const TEMPLATE = /\{\{|\$\{/;

const conditions = new Environment({
  unlistedVariablesAreDyn: true,
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
});

/** What is unsafe about a query that stands on some line. */
export async function scanSql(query: string, line: number): Promise<Flaw[]> {
  await loadSqlParser();
  const plain = query.replace(PLACEHOLDER, (_, kept?: string) => kept ?? '$1');
  const why = TEMPLATE.test(query)
    ? 'has values pasted into its text: use parameters, as in `:name`'
    : partOfQuery(plain, undefined).why;
  return why ? [{ line, type: 'sql', message: `has a query that ${why}`, level: 'blocks' }] : [];
}

/** What is unsafe about a condition. CEL can neither loop without end nor reach outside its values. */
export function scanCondition(source: string, line: number): Flaw[] {
  const { valid, type, error } = conditions.check(source);
  if (valid && (type === 'bool' || type === 'dyn')) return [];
  const why = valid ? `it gives ${type}` : (error?.summary ?? 'it cannot be read');
  return [
    { line, type: 'condition', message: `has a condition that is no test in CEL: ${why}`, level: 'blocks' },
  ];
}
