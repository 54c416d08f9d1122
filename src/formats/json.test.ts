import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, copyJson, keysWritten, MAX_DEPTH } from './json.ts';

test('the canonical form is that of the reference implementation', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'grapheme' }), (value) => {
      expect(canonicalJson(value)).toBe(canonicalize(value));
    }),
    { numRuns: 500 },
  );
});

test('a copy keeps every value and the order of keys', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      expect(JSON.stringify(copyJson(value))).toBe(JSON.stringify(value));
    }),
  );
  expect(JSON.stringify(copyJson(JSON.parse('{"__proto__":{"to":"x"}}')))).toBe('{"__proto__":{"to":"x"}}');
});

const circular = {};
circular.self = circular;

test.each([
  ['NaN', Number.NaN],
  ['a date', new Date()],
  ['a map', new Map()],
  ['a big integer', 1n],
  ['a function', () => {}],
  ['a hole', [undefined]],
  ['a lone surrogate', '\ud800'],
  ['a cycle', circular],
])('%s is refused', (_, value) => {
  expect(() => canonicalJson({ value })).toThrow(/no JSON form|nested/);
  expect(() => copyJson({ value })).toThrow(/no JSON form|nested/);
});

test('a small value that unfolds into a vast one is refused', () => {
  let value = 'x'.repeat(1000);
  for (let level = 0; level < 60; level++) value = [value, value];
  expect(() => copyJson(value)).toThrow(/over \d+ characters/);
});

test('keys are counted as they are written, whatever a string escapes', () => {
  expect(keysWritten(String.raw`{"a":"\"","a":{"b":"\\","c":":"}}`)).toBe(4);
});

test.each([canonicalJson, copyJson])(
  '%o leaves out what is undefined, and stops at the limit of nesting',
  (read) => {
    const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
    expect(read({ a: undefined })).toStrictEqual(read({}));
    expect(() => read(nested(MAX_DEPTH))).not.toThrow();
    expect(() => read(nested(MAX_DEPTH + 1))).toThrow('levels deep');
  },
);
