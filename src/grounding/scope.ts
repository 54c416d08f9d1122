// The data that an answer or a call refers to, outside the agent's scope.
import { isObject } from '../formats/json.ts';
import { matchAt, matchesOf, type Span } from '../guards/finding.ts';
import { type DataScope, isInScope, partOfQuery } from '../policy/sql.ts';

const MAX_QUERIES = 50;
/** A query in a block of code, between backticks, or on lines of its own. */
const QUERY =
  /```\w*\s*((?:select|with)\b[\s\S]{1,20000}?)```|`((?:select|with)\b[^`]{1,2000})`|^((?:SELECT|WITH)\b(?:[^\n;]|\n(?!\n)){1,2000})/dgim;
const NAME = String.raw`[\x60"']?([A-Za-z_][\w.]{0,127}\w)[\x60"']?`;
const MENTION = new RegExp(
  String.raw`\b(?:the ${NAME} (table|database|schema)\b|(table|database|schema) (?=[\x60"']|\w{1,64}[_.]\w)${NAME})`,
  'dgi',
);
/** Words that stand before "table" and are not its name. */
const NO_NAME =
  /^(?:following|above|below|same|first|second|last|next|other|whole|entire|full|main|relevant|resulting|result|requested|given|current|summary|comparison|pivot|lookup|source|target|production|database|sql|right|left|new|old)$/i;
/** A table with a plain name may be one on a page, unless its sentence draws data from it. */
const DRAWS_ON =
  /(?<=\b(?:from|quer(?:y|ied)|join(?:ed)?|read|checked|searched|looked|access(?:ed)?|according to|rows?|records?|columns?)\b[^.\n]{0,200})/iy;
const FIELD = /^(table|database|db|schema)(?:_?name)?s?$/i;

function isOutside(kind: string, name: string, scope: DataScope): boolean {
  if (/^t/i.test(kind)) return !isInScope(name.split('.'), scope);
  const names = /^s/i.test(kind) ? scope.schemas : scope.databases;
  return (
    names !== undefined &&
    !isInScope([name, ''], { schemas: [...(scope.schemas ?? []), ...(scope.databases ?? [])] })
  );
}

/** Where a text holds a query on, or names, what is out of scope. The SQL parser must be loaded. */
export function trespassesIn(text: string, scope: DataScope): Span[] {
  const spanOf = ({ indices }: RegExpExecArray, group: number): Span => ({
    start: indices?.[group]?.[0] ?? 0,
    end: indices?.[group]?.[1] ?? 0,
  });
  const queries = matchesOf(QUERY, text)
    .slice(0, MAX_QUERIES)
    .flatMap((match) => {
      const query = match[1] ?? match[2] ?? match[3] ?? '';
      return partOfQuery(query, scope).trespasses?.length
        ? { start: match.index, end: match.index + match[0].length }
        : [];
    });
  const mentions = matchesOf(MENTION, text).flatMap((match) => {
    const [name = '', kind = ''] = match[1] ? [match[1], match[2]] : [match[4], match[3]];
    const isData =
      kind.toLowerCase() !== 'table' || /[_.`"']/.test(match[0]) || matchAt(DRAWS_ON, text, match.index);
    return isData && !NO_NAME.test(name) && isOutside(kind, name, scope)
      ? spanOf(match, match[1] ? 1 : 4)
      : [];
  });
  return [...queries, ...mentions];
}

/** Whether a call's arguments hold a query on, or name, what is out of scope. */
export function callTrespasses(args: unknown, scope: DataScope): boolean {
  return Object.entries(isObject(args) ? args : {}).some(([key, value]) =>
    [value].flat().some((text) => {
      if (typeof text !== 'string') return false;
      const kind = FIELD.exec(key)?.[1];
      if (kind) return isOutside(kind, text, scope);
      return (
        /^\s*(?:select|with|insert|update|delete)\s/i.test(text) &&
        Boolean(partOfQuery(text, scope).trespasses?.length)
      );
    }),
  );
}
