// Reading a call's arguments. The model, and so perhaps an attacker, wrote all of them.
import { isObject, type Json } from '../formats/json.ts';

/** A name as servers that ignore case compare it. Upper case comes first, to fold `ſ` into `s`. */
export function folded(name: string): string {
  return name.toUpperCase().toLowerCase();
}

/** The values at a dotted name such as `message.to`. Lists are looked through at every level. */
export function valuesAt(value: Json, path: readonly string[]): Json[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, path));
  const [name, ...rest] = path;
  if (name === undefined) return value === null ? [] : [value];
  // A plain value where the policy expects an object may be the server's short form of the same thing.
  if (!isObject(value)) return value === null ? [] : [value];
  return Object.keys(value).flatMap((key) =>
    folded(key) === folded(name) ? valuesAt(value[key] ?? null, rest) : [],
  );
}

/** Calls `visit` with every string in a value, keys too, and the name of the field that it stands in. */
export function eachString(value: Json, visit: (text: string, field: string) => void, field = ''): void {
  if (typeof value === 'string') {
    visit(value, field);
  } else if (Array.isArray(value)) {
    for (const item of value) eachString(item, visit, field);
  } else if (isObject(value)) {
    for (const key of Object.keys(value)) {
      if (field !== '') visit(key, field); // Below the top level, keys can be data: a map of paths to contents.
      eachString(value[key] ?? null, visit, key);
    }
  }
}
