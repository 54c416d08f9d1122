import { expect, test } from 'vitest';
import { erases } from './entry.ts';

test.each([
  [{ conversation: 'c' }, true],
  [{ conversation: 'other' }, false],
  [{ agent: 'a' }, true],
  [{ agent: 'other' }, false],
  [{ before: 11 }, true],
  [{ before: 10 }, false],
  [{ conversation: 'c', agent: 'other', before: 11 }, false],
])('the erasure %j covers an entry only if all of it matches', (erasure, covers) => {
  expect(erases(erasure, { conversation: 'c', agent: 'a', time: 10 })).toBe(covers);
});
