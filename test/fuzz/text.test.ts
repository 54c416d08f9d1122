// Canonical JSON and the reading of lines, each against a slow and plain way to get the same result.
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, copyJson, MAX_DEPTH, parsedJson } from '../../src/formats/json.ts';
import { Lines } from '../../src/formats/lines.ts';
import { damagedJson, runs, unlessRefused } from './damage.ts';

const SAMPLE = '{"to":["kit@acme.example"],"10":1e21,"9":0.1,"é":{"😀":"a\\n\\"b","\\ufb33":[null,true,{}]}}';

function hasForm(value, depth = 0) {
  if (typeof value === 'string') return value.isWellFormed();
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  return (
    depth < MAX_DEPTH && Object.entries(value).every((pair) => pair.every((each) => hasForm(each, depth + 1)))
  );
}

test('a value has the canonical form of the reference and an exact copy, unless it has neither', () => {
  fc.assert(
    fc.property(damagedJson(SAMPLE), (text) => {
      const value = parsedJson(text) ?? null;
      const got = [() => canonicalJson(value), () => JSON.stringify(copyJson(value))].map(unlessRefused);
      expect(got).toEqual(
        hasForm(value) ? [canonicalize(value), JSON.stringify(value)] : [undefined, undefined],
      );
    }),
    runs(1500),
  );
});

test('any bytes, cut anywhere, give the lines that splitting them whole does', () => {
  const chunk = fc.array(fc.constantFrom(0x0a, 0x0a, 0x0d, 0x00, 0x61, 0xc3, 0xa9, 0xff)).map(Buffer.from);
  fc.assert(
    fc.property(fc.array(chunk), fc.nat(12), (chunks, limit) => {
      const lines = new Lines(limit);
      const got = [...chunks.flatMap((each) => lines.push(each)), ...lines.end()];
      const whole = Buffer.concat(chunks).toString('latin1').split('\n');
      if (whole.at(-1) === '') whole.pop();
      expect(got.map((line) => (Buffer.isBuffer(line) ? line.toString('latin1') : 'long'))).toEqual(
        whole.map((line) => (line.length > limit ? 'long' : line)),
      );
    }),
    runs(1500),
  );
});
