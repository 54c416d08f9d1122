import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Lines } from './lines.ts';

test('lines are the same however the stream is cut, and only long ones are dropped', () => {
  const line = fc.stringMatching(/^[a-z]{1,20}$/);
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 30 }), (texts, size) => {
      const bytes = Buffer.from(texts.join('\n'));
      const lines = new Lines(8);
      const got = [];
      for (let start = 0; start < bytes.length; start += size)
        got.push(...lines.push(bytes.subarray(start, start + size)));
      got.push(...lines.end());

      const read = got.map((each) => (Buffer.isBuffer(each) ? each.toString() : { long: each.tail }));
      expect(read).toEqual(texts.map((text) => (text.length > 8 ? { long: text } : text)));
    }),
  );
});
