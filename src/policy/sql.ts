// What a query does, by PostgreSQL's own parser: whether it only reads, and which tables it touches.
import { messageOf } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { PURE_FUNCTIONS } from './functions.ts';
import type { Part } from './parts.ts';
import { matches } from './patterns.ts';

/** The data that an agent may touch. A list that is left out does not narrow it. */
export interface DataScope {
  readonly databases?: readonly string[];
  readonly schemas?: readonly string[];
  readonly tables?: readonly string[];
}

/** A table's name, after its schema's and its database's where they are written. */
type Name = readonly string[];

/** The longest query, in characters. */
const MAX_QUERY_LENGTH = 2 ** 20;
const MAX_NESTING = 1000;
/** To PostgreSQL, `(value).name` is also `name(value)`. */
const MAY_CALL = 'has a field that may be a function';
const DEFAULT_SCHEMAS = ['public', 'main'];
const READS = /^(?:Select|Explain|VariableShow)Stmt$/;
/** Statements that touch no tables but those that they name. */
const NAMES_ITS_TABLES =
  /^(?:Insert|Update|Delete|Merge|Truncate|Create|CreateTableAs|Index|View|Transaction)Stmt$/;
/** Where MySQL or SQLite would end a string or a comment in another place, and so run what PostgreSQL takes for text. */
const AMBIGUOUS = /\\['"]|\/\*(?:M?!|\/)|(?<![\w'])\$[a-z_]*\$|--[^\s-]|\r(?!\n)/i;
const TEXT = /'[^']*(?:'|$)|"[^"]*(?:"|$)|--.*|\/\*[\s\S]*?(?:\*\/|$)/g;
/** To those, these begin a name or a comment, and the second of each pair ends it. */
const OTHER_QUOTES = ['[]', '``', '#\n'];

let parse: ((query: string) => unknown) | undefined;

/** Loads the parser, which is 2 MB of WebAssembly. */
export async function loadSqlParser(): Promise<void> {
  const { loadModule, parseSync } = await import('libpg-query');
  await loadModule();
  parse = parseSync;
}

/** A query, as a part of its call. It throws on one that is past a limit. */
export function partOfQuery(text: string, scope: DataScope | undefined): Part<never> {
  if (text.length > MAX_QUERY_LENGTH)
    throw new RangeError(`the query is over ${MAX_QUERY_LENGTH} characters`);
  const { names, changes, unknown } = survey(text);
  const why = changes ?? unknown;
  return {
    text,
    effect: why ? 'critical' : 'read',
    why,
    touched: [],
    isOpaque: unknown !== undefined,
    tables: [...new Set(names.map((name) => name.join('.')))],
    trespasses: scope && names.filter((name) => !isInScope(name, scope)).map((name) => name.join('.')),
  };
}

interface Survey {
  readonly names: Name[];
  /** The aliases of functions that stand for tables, each with its columns, and every `alias.field`. */
  readonly functions: Map<string, string[]>;
  readonly fields: Name[];
  /** How it changes something. */
  changes?: string;
  /** Why it may touch more than `names`. */
  unknown?: string;
}

function isAmbiguous(query: string): boolean {
  const texts = query.match(TEXT) ?? [];
  const code = query.replace(TEXT, '');
  return (
    AMBIGUOUS.test(query) ||
    texts.some((text) => text.startsWith('/*') && text.includes('/*', 2)) ||
    OTHER_QUOTES.some(
      ([open = '', close = '']) => code.includes(open) && texts.some((text) => text.includes(close)),
    )
  );
}

function survey(text: string): Survey {
  const found: Survey = { names: [], functions: new Map(), fields: [] };
  if (isAmbiguous(text)) found.unknown = 'could be read differently by another database';
  try {
    const { stmts } = (parse as (query: string) => { stmts: Json[] })(text);
    if (stmts.length > 1) found.changes = 'is several statements';
    walk(stmts, new Set(), found, 0);
    if (
      found.fields.some(([alias = '', field = '']) => found.functions.get(alias)?.includes(field) === false)
    )
      found.unknown ??= MAY_CALL;
  } catch (error) {
    found.unknown = `cannot be understood: ${messageOf(error)}`;
  }
  return found;
}

function namesIn(list: Json | undefined): string[] {
  return (Array.isArray(list) ? list : []).map((item) =>
    String(isObject(item) && isObject(item.String) && item.String.sval),
  );
}

/** `named` holds the common table expressions that can be seen from here. Any other name is a table. */
function walk(node: Json | undefined, named: ReadonlySet<string>, found: Survey, depth: number): void {
  if (depth > MAX_NESTING) throw new RangeError('it is nested too deeply');
  if (Array.isArray(node)) for (const item of node) walk(item, named, found, depth + 1);
  if (!isObject(node)) return;

  const visible = isObject(node.withClause) ? walkWith(node.withClause, named, found, depth) : named;
  for (const [key, value] of Object.entries(node)) {
    if (key === 'withClause' || typeof value !== 'object') continue;
    if (isObject(value)) note(key, value, visible, found);
    if (key === 'lockingClause') found.changes ??= 'locks rows';
    else walk(value, visible, found, depth + 1);
  }
}

function walkWith(
  { ctes, recursive }: JsonObject,
  named: ReadonlySet<string>,
  found: Survey,
  depth: number,
): Set<string> {
  const all = (Array.isArray(ctes) ? ctes : []).flatMap((cte) =>
    isObject(cte) && isObject(cte.CommonTableExpr) ? [cte.CommonTableExpr] : [],
  );
  const visible = new Set([...named, ...(recursive ? all.map(({ ctename }) => String(ctename)) : [])]);
  for (const { ctename, ctequery } of all) {
    walk(ctequery, visible, found, depth + 1);
    visible.add(String(ctename));
  }
  return visible;
}

function note(key: string, node: JsonObject, named: ReadonlySet<string>, found: Survey): void {
  if (typeof node.relname === 'string') {
    const name = [node.catalogname, node.schemaname, node.relname].filter((part) => typeof part === 'string');
    // The target of a write is a table whatever it is called, and stands under another key.
    if (key !== 'RangeVar' || name.length > 1 || !named.has(node.relname)) found.names.push(name);
  } else if (key === 'intoClause') {
    found.changes ??= 'creates a table';
  } else if (key === 'A_Indirection' && Array.isArray(node.indirection)) {
    if (node.indirection.some((step) => isObject(step) && step.String)) found.unknown ??= MAY_CALL;
  } else if (key === 'ColumnRef' && Array.isArray(node.fields)) {
    if (node.fields.length > 1 && !JSON.stringify(node.fields.at(-1)).includes('A_Star'))
      found.fields.push(namesIn(node.fields).slice(-2));
  } else if (key === 'RangeFunction') {
    const alias = isObject(node.alias) ? node.alias : {};
    const names = alias.aliasname ? [String(alias.aliasname)] : PURE_FUNCTIONS;
    for (const name of names)
      found.functions.set(name, [
        ...(found.functions.has(name) ? [] : namesIn(alias.colnames)),
        'key',
        'value',
        'ordinality',
        name,
      ]);
  } else if (key === 'FuncCall') {
    const name = namesIn(node.funcname).join('.');
    if (!PURE_FUNCTIONS.has(name.replace(/^pg_catalog\./, '').toLowerCase()))
      found.unknown ??= `calls \`${name}\`, which is not known to only read`;
  } else if (key.endsWith('Stmt') && !READS.test(key)) {
    found.changes ??= 'does more than read';
    if (key === 'DropStmt' && /TABLE|VIEW/.test(String(node.removeType)) && Array.isArray(node.objects)) {
      for (const each of node.objects)
        found.names.push(namesIn(isObject(each) && isObject(each.List) ? each.List.items : []));
    } else if (!NAMES_ITS_TABLES.test(key)) {
      found.unknown ??= 'may touch tables that it does not name';
    }
  }
}

/** Whether a table, named with up to its schema and its database, is in a scope. */
export function isInScope(name: Name, { databases, schemas, tables }: DataScope): boolean {
  const fits = (patterns: readonly string[], text: string): boolean =>
    patterns.some((pattern) => matches(pattern.toLowerCase(), text.toLowerCase()));
  const [table = '', written, database] = name.toReversed();
  // PostgreSQL looks in its own catalogue first.
  const schema = written ?? (table.startsWith('pg_') ? 'pg_catalog' : undefined);
  if (database !== undefined && !fits(databases ?? [], database)) return false;

  const qualified = tables?.filter((each) => each.includes('.')) ?? [];
  if ((schema ? [schema] : DEFAULT_SCHEMAS).some((each) => fits(qualified, `${each}.${table}`))) return true;

  // In MySQL and SQLite, what stands before a table is a database.
  const own = [...(schemas ?? DEFAULT_SCHEMAS), ...(databases ?? [])];
  return (schema === undefined || fits(own, schema)) && (!tables || fits(tables, table));
}
