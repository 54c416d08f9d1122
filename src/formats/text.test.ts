import { expect, test } from 'vitest';
import { decodeBase64 } from './base64.ts';
import { parseProof } from './proof.ts';
import { harmless } from './text.ts';

test('characters that could drive a terminal or hide are spelt out, and no others', () => {
  expect(harmless('é 東京 😀 \u001b\u202e\ud800\u2028\u2029\u3164\u{e0041}')).toBe(
    String.raw`é 東京 😀 \u001b\u202e\ud800\u2028\u2029\u3164\udb40\udc41`,
  );
});

test.each(['QQ', 'QR==', 'Q Q==', 'QQ==\n', '-_-_'])('base64 has one spelling, which %j is not', (text) => {
  expect(() => decodeBase64(text, 'it')).toThrow('malformed');
});

test.each([
  'c2sp.org/tlog-proof@v2\nindex 0\n\nnote',
  'c2sp.org/tlog-proof@v1\nindex 0\n',
  `c2sp.org/tlog-proof@v1\nindex 0\n${`${'A'.repeat(43)}=\n`.repeat(100)}\nnote`,
])('%#: a proof of another version, with no checkpoint, or deeper than any tree is refused', (text) => {
  expect(() => parseProof(text)).toThrow('not in the tlog-proof format');
});
