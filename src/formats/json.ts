import { SuretyError } from './errors.ts';

/** A value that JSON can hold. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

/** A JSON object. */
export interface JsonObject {
  [key: string]: Json;
}

/** How deeply a call's arguments, and anything else that is hashed as JSON, may nest. */
export const MAX_DEPTH = 64;

/** Whether a value is an object with keys, rather than a list or null. */
export function isObject(value: Json | undefined): value is JsonObject;
export function isObject(value: unknown): value is Record<string, unknown>;
export function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads a file's bytes as UTF-8, without its byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

/**
 * The RFC 8785 form of a value. A property that is `undefined` is left out. Anything else that JSON cannot
 * hold exactly is refused, since two values with one form would share an approval.
 */
export function canonicalJson(value: unknown, depth = 0): string {
  switch (typeof value) {
    case 'string':
      return quote(value);
    case 'boolean':
      return String(value);
    case 'number':
      return Number.isFinite(value) ? String(value) : refuse(String(value));
    case 'object':
      if (value === null) return 'null';
      if (depth >= MAX_DEPTH) throw new SuretyError('bad-input', `nested more than ${MAX_DEPTH} levels deep`);
      return Array.isArray(value) ? list(value, depth + 1) : object(value, depth + 1);
    default:
      return refuse(value === undefined ? 'undefined' : `a ${typeof value}`);
  }
}

const NEEDS_CARE = /[^\x20\x21\x23-\x5b\x5d-\ud7ff]/;

function quote(text: string): string {
  if (!NEEDS_CARE.test(text)) return `"${text}"`;
  return text.isWellFormed() ? JSON.stringify(text) : refuse('a lone surrogate');
}

function list(items: unknown[], depth: number): string {
  return `[${Array.from(items, (item) => canonicalJson(item, depth)).join(',')}]`;
}

function keysOf(value: object): string[] {
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = prototype === null || prototype === Object.prototype || !Object.getPrototypeOf(prototype);
  return isPlain ? Object.keys(value) : refuse(`an instance of ${value.constructor?.name}`);
}

// Text is emitted directly: a rebuilt object would reorder integer-like keys, and `toJSON` is only data here.
function object(value: object, depth: number): string {
  let text = '';
  for (const key of keysOf(value).sort()) {
    const item = (value as Record<string, unknown>)[key];
    if (item !== undefined) text += `${text === '' ? '' : ','}${quote(key)}:${canonicalJson(item, depth)}`;
  }
  return `{${text}}`;
}

function refuse(what: string): never {
  throw new SuretyError('bad-input', `${what} has no JSON form`);
}

/** The most that a call's arguments may hold, in characters. Every value counts as at least one. */
export const MAX_ARGUMENTS_LENGTH = 16 * 2 ** 20;

/** A deep copy that shares nothing with the original. It refuses what {@link canonicalJson} refuses. */
export function copyJson(original: unknown): Json {
  let room = MAX_ARGUMENTS_LENGTH;

  function copy(value: unknown, depth: number): Json {
    room -= typeof value === 'string' ? value.length + 1 : 1;
    if (room < 0) throw new SuretyError('bad-input', `over ${MAX_ARGUMENTS_LENGTH} characters`);
    if (typeof value === 'string' && value.isWellFormed()) return value;
    if (typeof value !== 'object' || value === null || depth >= MAX_DEPTH) {
      canonicalJson(value, depth);
      return value as Json;
    }
    if (Array.isArray(value)) return Array.from(value, (item) => copy(item, depth + 1));

    const result: JsonObject = {};
    for (const key of keysOf(value)) {
      const item = (value as Record<string, unknown>)[key];
      if (item === undefined) continue;
      const copied = copy(item, depth + 1);
      copy(key, depth);
      if (key !== '__proto__') result[key] = copied;
      else Object.defineProperty(result, key, { value: copied, enumerable: true, writable: true });
    }
    return result;
  }

  return copy(original, 0);
}

/** The value of some text, or undefined if it is not JSON. */
export function parsedJson(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** How many keys some valid JSON has as it is written. `JSON.parse` shows only the last of a key that is repeated. */
export function keysWritten(text: string): number {
  let count = 0;
  let isQuoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at += 1;
    else if (character === '"') isQuoted = !isQuoted;
    else if (character === ':' && !isQuoted) count += 1;
  }
  return count;
}
