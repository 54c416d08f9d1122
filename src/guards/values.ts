// The texts inside a value that a tool or a model gave.
import { EventEmitter } from 'node:events';

/** Gives a text back, changed or not. `field` is its key, and `keepsForm` says that its type or a schema fixes its form. */
export type Edit = (text: string, field: string, keepsForm: boolean) => string;

/** Applies an edit to every text in something, and gives the result. */
export type Rewrite<T> = (edit: Edit) => T;

/** No card number is smaller. */
export const SMALLEST_CARD = 1e11;
const PERSONAL_FIELD = /(?:phone|mobile|^tel|fax|ssn|social_?security)(?:_?n(?:umber|o))?$/i;

/** Whether a number could be personal data. A shorter one than a card's is known only by its field. */
export function mayBePersonal(value: number, field: string): boolean {
  return Math.abs(value) >= SMALLEST_CARD || (value >= 1e6 && PERSONAL_FIELD.test(field));
}

/** Well short of a full stack, on which V8 can end the process as it compiles a pattern. */
const MAX_NESTING = 500;

/** Bytes, and live things such as streams and sockets, whose fields are not their content. */
export function isOpaque(value: object): boolean {
  return ArrayBuffer.isView(value) || value instanceof EventEmitter;
}

/**
 * A value with its texts edited: keys too, and numbers that may be personal. Whatever does not change stays the
 * very same object, and what does is copied. It throws on a value that is nested too deeply to be walked.
 */
export function mapTexts<T>(root: T, edit: Edit): T {
  let seen: Map<object, unknown> | undefined;
  let depth = 0;

  function map(value: unknown, field: string): unknown {
    if (typeof value === 'string') return edit(value, field, false);
    if (typeof value === 'number' && mayBePersonal(value, field)) return number(value, field);
    if (typeof value !== 'object' || value === null || isOpaque(value)) return value;

    seen ??= new Map();
    if (seen.has(value)) return seen.get(value);
    seen.set(value, value);
    if (++depth > MAX_NESTING) throw new RangeError(`it is nested more than ${MAX_NESTING} deep`);
    const mapped = object(value, field);
    depth -= 1;
    seen.set(value, mapped);
    return mapped;
  }

  function number(value: number, field: string): unknown {
    const text = edit(String(value), field, true);
    return Number.isNaN(Number(text)) ? text : Number(text);
  }

  function items<Item>(list: readonly Item[], field: string): Item[] | undefined {
    const mapped = list.map((item) => map(item, field) as Item);
    return mapped.some((item, index) => !Object.is(item, list[index])) ? mapped : undefined;
  }

  function entries(list: readonly [unknown, unknown][]): [PropertyKey, unknown][] | undefined {
    const mapped = list.map(([key, item]): [PropertyKey, unknown] => [
      map(key, '') as string,
      map(item, typeof key === 'string' ? key : ''),
    ]);
    return mapped.some(([key, item], index) => key !== list[index]?.[0] || !Object.is(item, list[index][1]))
      ? mapped
      : undefined;
  }

  function object(value: object, field: string): unknown {
    if (Array.isArray(value)) return items(value, field) ?? value;
    if (value instanceof Set || value instanceof Map) {
      const mapped = value instanceof Set ? items([...value], field) : entries([...value]);
      return mapped ? Reflect.construct(value.constructor, [mapped]) : value;
    }
    if ('toJSON' in value && typeof value.toJSON === 'function' && !(value instanceof Error)) {
      const json: unknown = value.toJSON();
      const mapped = map(json, field);
      return mapped === json ? value : mapped;
    }

    const own = Object.entries(value);
    if (value instanceof Error) own.push(['message', value.message]);
    const mapped = entries(own);
    if (!mapped) return value;
    const copy = Object.fromEntries(mapped);
    return Object.setPrototypeOf(
      value instanceof Error ? Object.assign(new Error(), copy) : copy,
      Object.getPrototypeOf(value),
    );
  }

  return map(root, '') as T;
}

/** What to read before a text, so that its field's name counts as its context. */
export function contextOf(field: string): string {
  return field === '' ? '' : `${field.slice(-40)}: `;
}
