// Pinned integrity. A pin is the digest that a name should have: a document's, a memory's, or a part of a context's.
import { hash } from 'node:crypto';
import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';

/** For each name, the digests that it may have. A name that is not there may have none. */
export type Pins = ReadonlyMap<string, readonly (string | undefined)[]>;

/** SHA-256, in hex, of a text, or else of a value's JSON with its keys in order. */
export function digestOf(value: unknown): string {
  const ordered = (_: string, item: unknown): unknown => {
    const plain = item instanceof Map ? Object.fromEntries(item) : item instanceof Set ? [...item] : item;
    if (typeof plain === 'bigint' || typeof plain === 'function') return String(plain);
    return isObject(plain)
      ? Object.fromEntries(Object.entries(plain).sort(([a], [b]) => (a < b ? -1 : 1)))
      : plain;
  };
  return hash('sha256', typeof value === 'string' ? value : (JSON.stringify(value, ordered) ?? ''), 'hex');
}

/** Whether a name's digest, or its having none, is as it was pinned. */
export function fits(pins: Pins, name: string, digest: string | undefined): boolean {
  return pins.get(name)?.includes(digest) ?? digest === undefined;
}

/** The names that were added, changed or removed. */
export function changedIn(pins: Pins, digests: ReadonlyMap<string, string>): string[] {
  return [...new Set([...pins.keys(), ...digests.keys()])].filter(
    (name) => !fits(pins, name, digests.get(name)),
  );
}

/** A context as it stood: for each key its digest, and for a list its length. It is plain JSON, and holds no text. */
export type ContextSnapshot = Readonly<Record<string, { readonly digest: string; readonly length?: number }>>;

function keysOf(context: object): [string, unknown][] {
  demand(isObject(context), 'a context must be an object, such as `{ system, messages }`');
  return Object.entries(context).filter(([, value]) => value !== undefined);
}

/** Pins a context, such as `{ system, tools, messages }`. */
export function snapshotContext(context: object): ContextSnapshot {
  return Object.fromEntries(
    keysOf(context).map(([key, value]) => [
      key,
      { digest: digestOf([value]), length: Array.isArray(value) ? value.length : undefined },
    ]),
  );
}

/** The keys that were added, changed or removed since a snapshot. Appending messages to a list is no change. */
export function verifyContext(snapshot: ContextSnapshot, context: object): string[] {
  const pins = new Map(Object.entries(snapshot).map(([key, { digest }]) => [key, [digest]]));
  const digests = keysOf(context).map(([key, value]): [string, string] => {
    const length = snapshot[key]?.length;
    const isAppended =
      Array.isArray(value) &&
      value
        .slice(length)
        .every(
          (item) =>
            isObject(item) &&
            ('role' in item || 'content' in item || 'call_id' in item || item.type === 'reasoning'),
        );
    return [key, digestOf([isAppended ? value.slice(0, length) : value])];
  });
  return changedIn(pins, new Map(digests));
}
