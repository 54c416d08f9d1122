// What the duplicates of a value in memory share.
import type { Json } from '../formats/json.ts';

/** Shorter values, such as a city or a flag, are the same under keys that mean different things. */
const MIN_WORDS = 4;
/** A word of a key that only tells it from others. */
const SERIAL = /^(?:note|fact|episode|memory|mem|entry|event|log|[a-z]|(?=.*\d)[\da-f]+|[a-f]{4})$/;

/** A sentence, less its case, its spacing and its last stop; with what its key adds, such as whom it is about. */
export function wordingOf(key: string, value: Json | undefined): string | undefined {
  const text = typeof value === 'string' ? value.normalize().toLowerCase().trim().replace(/[.!]$/, '') : '';
  const words = text.split(/\s+/);
  const named =
    key
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  const added = named.every((word) => SERIAL.test(word)) ? [] : named.filter((word) => !words.includes(word));
  return words.length >= MIN_WORDS ? JSON.stringify([added, words]) : undefined;
}
