// What is stored of a prompt, arguments, a result or an answer.
import { messageOf } from '../formats/errors.ts';
import { MAX_DEPTH } from '../formats/json.ts';
import { maskText } from '../guards/mask.ts';
import { isSecretField } from '../guards/secrets.ts';
import { isOpaque, SMALLEST_CARD } from '../guards/values.ts';

/** About how much of a value is stored, in characters. The body says where it was cut. */
export const MAX_BODY_LENGTH = 4 * 2 ** 20;
/** Text is masked this far past a cut, so that the cut cannot hide what a secret is. */
const OVERLAP = 20_000;
const MAX_CODE_LENGTH = 200;

/** A name that a model or a server chose, made fit to stand in an entry, which can never be erased. */
export function codeOf(name: string): string {
  return maskText(name.slice(0, MAX_CODE_LENGTH + OVERLAP))
    .slice(0, MAX_CODE_LENGTH)
    .toWellFormed();
}

/** Any value as JSON text, with secrets and card, bank and government numbers masked. It never throws. */
export function bodyOf(root: unknown): string {
  const parents: object[] = [];
  let room = MAX_BODY_LENGTH;

  function text(value: string): string {
    const kept = Math.max(room, 0);
    room -= value.length;
    if (room >= 0) return JSON.stringify(maskText(value));
    const start = maskText(value.slice(0, kept + OVERLAP)).slice(0, kept);
    return JSON.stringify(`${start}[cut from ${value.length} characters]`);
  }

  function number(value: number | bigint): string {
    if (typeof value === 'bigint') return text(String(value));
    const digits = JSON.stringify(value);
    room -= digits.length;
    return Math.abs(value) < SMALLEST_CARD || maskText(digits) === digits ? digits : text(digits);
  }

  function list(items: Iterable<unknown>): string {
    let json = '';
    for (const item of items) {
      if (json !== '') json += ',';
      if (room < 0) return `[${json}"[cut]"]`;
      json += write(item);
    }
    return `[${json}]`;
  }

  function fields(value: object): string {
    let json = '';
    for (const key of Object.keys(value)) {
      const item = (value as Record<string, unknown>)[key];
      if (item === undefined) continue;
      if (json !== '') json += ',';
      if (room < 0) return `{${json}"[cut]":null}`;
      const isSecret = item !== null && typeof item !== 'boolean' && isSecretField(key);
      json += `${text(key)}:${isSecret ? '"[SECRET]"' : write(item)}`;
    }
    return `{${json}}`;
  }

  function object(value: object): string {
    if (Array.isArray(value)) return list(value);
    if (value instanceof Error) return fields({ name: value.name, message: value.message });
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return `"[${value.byteLength} bytes]"`;
    if (isOpaque(value)) return '"[stream]"';
    if (value instanceof Map) return fields(Object.fromEntries(value));
    if (value instanceof Set) return list(value);
    return 'toJSON' in value && typeof value.toJSON === 'function' ? write(value.toJSON()) : fields(value);
  }

  function write(value: unknown): string {
    room -= 2;
    if (typeof value === 'string') return text(value);
    if (typeof value === 'number' || typeof value === 'bigint') return number(value);
    if (typeof value === 'boolean') return String(value);
    if (typeof value !== 'object' || value === null) return 'null';
    if (parents.length > MAX_DEPTH + 1) return '"[nested too deeply]"';
    if (parents.includes(value)) return '"[circular]"';

    parents.push(value);
    try {
      return object(value);
    } catch (error) {
      return text(`[unreadable: ${messageOf(error)}]`);
    } finally {
      parents.pop();
    }
  }

  return write(root);
}
