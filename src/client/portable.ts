import { isOpaque } from '../guards/values.ts';

/** Any value as JSON that has all of its texts, whole, for a server to screen. */
export function portable(root: unknown): unknown {
  const parents: object[] = [];
  function replacer(this: object, _: string, value: unknown): unknown {
    if (typeof value === 'bigint') return String(value);
    if (typeof value !== 'object' || value === null) return value;
    parents.length = parents.lastIndexOf(this) + 1;
    if (parents.includes(value)) return '[circular]';
    if (isOpaque(value)) return '[bytes]';
    const plain =
      value instanceof Error
        ? { ...value, name: value.name, message: value.message }
        : value instanceof Map
          ? Object.fromEntries(value)
          : value instanceof Set
            ? [...value]
            : value;
    parents.push(value, plain);
    return plain;
  }
  return typeof root === 'object' || typeof root === 'bigint'
    ? JSON.parse(JSON.stringify(isOpaque(Object(root)) ? '[bytes]' : root, replacer))
    : root;
}
