// Adding to a policy's text and taking from it, with its comments and its layout kept.
import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { type Document, isCollection, isMap, isSeq, parseDocument } from 'yaml';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';

/** Lists in `add` are appended to, and its other values are set. `remove` lists items, rules' ids, or the keys of a map. */
export interface Amendment {
  readonly add?: JsonObject;
  readonly remove?: Readonly<Record<string, readonly Json[]>>;
}

function nodeOf(document: Document, value: Json): unknown {
  const node = document.createNode(value);
  if (isCollection(node)) node.flow = true;
  return node;
}

function add(document: Document, key: string, value: Json): void {
  demand(
    typeof value === 'boolean' || (typeof value === 'object' && value !== null),
    `what is added to \`${key}\` must be a list or a map`,
  );
  if (typeof value === 'boolean') {
    document.set(key, value);
    return;
  }
  const isList = Array.isArray(value);
  if (document.get(key) == null) document.set(key, document.createNode(isList ? [] : {}));
  const own = document.get(key, true);
  demand(
    isList ? isSeq(own) : isMap(own),
    `\`${key}\` is not ${isList ? 'a list' : 'a map'} that can be added to`,
  );
  for (const [name, item] of Object.entries(value)) {
    if (isSeq(own)) own.add(nodeOf(document, item));
    else document.setIn([key, name], nodeOf(document, item));
  }
}

function remove(document: Document, key: string, item: Json): void {
  const own: unknown = document.toJS()[key];
  const at = Array.isArray(own)
    ? own.findIndex((each) => isDeepStrictEqual(each, item) || (isObject(each) && each.id === item))
    : String(item);
  demand(
    isCollection(document.get(key, true)) && at !== -1 && document.deleteIn([key, at]),
    `\`${key}\` has no ${JSON.stringify(item)} to remove`,
  );
}

/** A printer spaces lines in its own way. Those that differ in nothing else stay as they were written. */
function respaced(before: string, after: string): string {
  const lines = before.split('\n');
  const bare = (line: string): string => line.replace(/(?<=\S)\s+/g, '');
  const fresh = after.split('\n');
  const runs = diffArrays(lines.map(bare), fresh.map(bare));
  const merged = runs.flatMap(({ added, removed, count }) => {
    const [old, made] = [added ? [] : lines.splice(0, count), removed ? [] : fresh.splice(0, count)];
    return added ? made : removed ? [] : old;
  });
  return merged.join('\n');
}

function printed(text: string, document: Document): string {
  const indent = /^ +(?=[^\s#])/m.exec(text)?.[0].length ?? 2;
  if (/^\s*\{\s*"/.test(text))
    return `${JSON.stringify(document.toJS(), null, /^\t/m.test(text) ? '\t' : indent)}\n`;

  const plain = document.toString({
    lineWidth: 0,
    indent,
    doubleQuotedAsJSON: true,
    indentSeq: !/^- /m.test(text),
  });
  const kept = respaced(text, plain);
  const again = parseDocument(kept, { merge: true });
  return again.errors.length === 0 && isDeepStrictEqual(again.toJS(), document.toJS()) ? kept : plain;
}

/** A policy's text, amended. Its lines must end in LF. */
export function amendedText(text: string, amendment: Amendment): string {
  const document: Document = parseDocument(text, { merge: true });
  try {
    for (const [key, items] of Object.entries(amendment.remove ?? {}))
      for (const item of items) remove(document, key, item);
    for (const [key, value] of Object.entries(amendment.add ?? {})) add(document, key, value);
    return printed(text, document);
  } catch (cause) {
    // As when what an alias stands for is taken out.
    throw new SuretyError('bad-input', `the policy cannot be changed so: ${messageOf(cause)}`, { cause });
  }
}
