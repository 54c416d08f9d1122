import { expect, test } from 'vitest';
import { findLinks } from './links.ts';

test.each([
  String.raw`![](https\:\/\/evil\.example\/s)`,
  '<img src="ht\ntps:/\n/ev\nil.e\nxample/s">',
  '<img src="ht&Tab;tps&colon;/&#10;/evil&period;example/s">',
  "<div style='background:url(https://docs.acme.example/a),url(https://evil.example/s)'>",
  "<img/src='https://docs.acme.example/a'/srcset='https://evil.example/s'>",
])('finds the link that a client would request in %j', (text) => {
  expect(findLinks(text).map(({ url }) => url)).toContain('https://evil.example/s');
});

test('gives the span of each link, without the punctuation after it', () => {
  const text =
    'See [this](https://a.example/x_(y)), or www.b.example/z. Not notes.md, kit@c.example or e.g. 3.14';
  expect(findLinks(text).map(({ start, end }) => text.slice(start, end))).toEqual([
    'https://a.example/x_(y)',
    'www.b.example/z',
  ]);
});
