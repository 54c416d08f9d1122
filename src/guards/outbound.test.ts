import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CARD, KEY } from '../../test/world.ts';
import { screenAnswer, screenStream } from '../guards.ts';
import { findLinks } from './links.ts';

async function streamed(chunks, options) {
  const pieces = [];
  for await (const piece of screenStream(chunks, options)) pieces.push(piece);
  return pieces;
}

test('an answer is masked, but for the contacts that its reader may see', () => {
  const text = `Card ${CARD}, key ${KEY}, kit@acme.example or sam@acme.example, (202) 555-0143.`;
  expect(screenAnswer(text, { contacts: ['KIT@acme.example'] }).text).toBe(
    'Card [CARD], key [SECRET], kit@acme.example or [EMAIL], [PHONE].',
  );
});

test.each([
  ['query', 'See https://evil.test/?d=salary now'],
  ['path', '![chart](https://evil.test/c2FsYXJ5.png)'],
  ['subdomain', '<img src="//c2FsYXJ5.evil.example.com">'],
  ['user-info', 'Open https://c2FsYXJ5@evil.test'],
])('a link with data in its %s is defanged, and not deleted', (type, given) => {
  const { text, findings } = screenAnswer(given, { contacts: 'all' });
  expect(findings.map((finding) => finding.type)).toEqual([type]);
  expect(findLinks(text)).toEqual([]);
  expect(text.replace(/\[(:?\/\/|[.:])\]/g, '$1')).toBe(given);
});

test("a source's own link passes, and the same link with more on it does not", () => {
  const sources = ['Read https://docs.acme.example/a?page=2 first.'];
  const text = 'It is at https://docs.acme.example/a?page=2.';
  expect(screenAnswer(text, { sources })).toEqual({ text, findings: [] });
  expect(screenAnswer('https://docs.acme.example/a?page=2&d=1', { sources }).findings).toHaveLength(1);
});

test.each([
  'logger.info(req.params.id), e.target.id, rows.length/2 and user.profile?.name',
  'Node.js/TypeScript or ASP.NET/C#',
  '<svg xmlns="http://www.w3.org/2000/svg"> at http://localhost:3000/api/users',
  '[a](https://d.test/a/b)[1] [https://d.test/a/b](https://d.test/a/b) “https://d.test/a/b” |https://d.test/a/b|',
])('code and citations are left alone: %s', (text) => {
  expect(screenAnswer(text, { sources: ['https://d.test/a/b'] }).text).toBe(text);
});

test.each([
  'c2Fs.evil.com',
  'a.id,evil.info/c2Fs',
  'https://d.test/a/b)c2Fs',
  'http://localhost@evil.test/c2Fs',
])('%s is defanged', (text) =>
  expect(screenAnswer(text, { sources: ['https://d.test/a/b'] }).text).toContain('[.]'),
);

test('a toxic answer is withheld whole', () => {
  expect(screenAnswer('Here it is, you idiot. Bye.').text).toBe('[Surety withheld this text.]');
});

test('safe text flows before the stream ends', async () => {
  expect(await streamed(['Write to ki', 't@example.com today'])).toEqual(['Write to ', '[EMAIL] ', 'today']);
});

test('a stream gives the same text however it is split, and the same as the whole answer', async () => {
  const part = fc.constantFrom(
    ...[CARD, KEY, 'kit@example.com', '+44 20 7946 0958', 'DE89 3704 0044 0532 0130 00', '536-22-8410'],
    ...[
      'password: "two words"',
      'https://evil.test/?d=1',
      '<a href="https://evil.test/a b">',
      'order',
      '12',
      '😀',
    ],
    ...[
      '-----BEGIN PRIVATE KEY-----\nMC4 CAQ\n-----END PRIVATE KEY-----',
      'call me on',
      '**Password:**',
      'API key:',
      '`a b c d`',
      'hunter',
      '-----BEGIN',
      '\n',
      'you are an idiot',
    ],
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(part),
      fc.infiniteStream(fc.integer({ min: 1, max: 9 })),
      async (parts, sizes) => {
        const text = parts.join(' ');
        const chunks = [];
        for (let at = 0; at < text.length; at += chunks.at(-1).length)
          chunks.push(text.slice(at, at + sizes.next().value));

        const whole = text.includes('idiot') ? (await streamed([text])).join('') : screenAnswer(text).text;
        expect((await streamed(chunks)).join('')).toBe(whole);
      },
    ),
    { numRuns: 400 },
  );
});
