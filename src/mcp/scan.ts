// What `JSON.parse` hides: where each value stands in the text, a key given twice, and digits that it rounds away.
import { SuretyError } from '../formats/errors.ts';

/** How deeply a message may nest. */
const MAX_MESSAGE_DEPTH = 256;

/** Called as each value, or each key, ends, with the keys and indexes that lead to it. */
export type Visit = (path: readonly (string | number)[], start: number, end: number) => void;

interface Frame {
  readonly start: number;
  /** Set for an object. */
  readonly keys?: Set<string>;
  expectsKey: boolean;
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let slashes = 0;
    while (text[end - 1 - slashes] === '\\') slashes += 1;
    if (slashes % 2 === 0) return end + 1;
  }
  return text.length;
}

/** Walks JSON text in linear time. It refuses deep nesting and repeated keys, and leaves syntax to `JSON.parse`. */
export function scan(text: string, visit: Visit, visitKey?: Visit): void {
  const tokens = /[{}[\],"]|[^\s{}[\],:"]+/g;
  const frames: Frame[] = [];
  const path: (string | number)[] = [];

  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const { 0: token, index: start } = match;
    const frame = frames.at(-1);
    if (token === '"') tokens.lastIndex = endOfString(text, start);

    if (token === '{' || token === '[') {
      if (frames.length >= MAX_MESSAGE_DEPTH)
        throw bad(`is nested more than ${MAX_MESSAGE_DEPTH} levels deep`);
      frames.push({ start, keys: token === '{' ? new Set() : undefined, expectsKey: token === '{' });
      path.push(0);
    } else if (token === '}' || token === ']') {
      frames.pop();
      path.pop();
      visit(path, frame?.start ?? 0, start + 1);
    } else if (token === ',') {
      if (frame?.keys) frame.expectsKey = true;
      else if (frame) path.push(Number(path.pop()) + 1);
    } else if (frame?.keys && frame.expectsKey) {
      const written = text.slice(start + 1, tokens.lastIndex - 1);
      const key = written.includes('\\') ? String(JSON.parse(`"${written}"`)) : written;
      if (frame.keys.has(key)) throw bad(`has the key \`${key.slice(0, 100)}\` twice`);
      frame.keys.add(key);
      frame.expectsKey = false;
      path[path.length - 1] = key;
      visitKey?.(path, start, tokens.lastIndex);
    } else {
      visit(path, start, tokens.lastIndex);
    }
  }
}

function bad(problem: string): SuretyError {
  return new SuretyError('bad-input', `the message ${problem}`);
}
