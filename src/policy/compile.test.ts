import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadPolicy } from '../runtime/load.ts';
import { mismatchesIn } from './mismatches.ts';

const load = (text, encoding = 'utf8') => loadPolicy(Buffer.from(text, encoding));
const CLEAN =
  'agent: café\ntools:\n  refund: { effect: critical }\nrules:\n  - { allow: refund, when: "args.amount < 5" }\n';
const BOMB = Array.from({ length: 12 }, (_, at) => `k${at + 1}: &k${at + 1} [${`*k${at},`.repeat(9)}]`).join(
  '\n',
);

test.each(
  [
    ['agent: a\nvoched: []', /policy:2: unknown key `voched`. Did you mean `vouched`\?/],
    ['agent: a\ntools:\n  x: { effect: reed }', /policy:3: `effect` cannot be `reed`. Did you mean `read`\?/],
    ['agent: a\ntools:\n  x: { effect: read, too: [a] }', /policy:3: unknown key `too`. Did you mean `to`\?/],
    ['agent: a\nrules:\n  - { deny: x, when: "args.a >" }', /policy:3: the condition/],
    ['agent: a\nrules:\n  - { deny: x, when: "arg.a > 1" }', /policy:3: the condition .*arg/],
    ['agent: a\nrules:\n  - { deny: x, when: "1 + 1" }', /not true or false/],
    ['agent: a\nrules:\n  - { deny: x, allow: x }', /policy:3: a rule has exactly one/],
    ['agent: a\nrules:\n  - { allow: x, limit: 5/day }', /needs an `id`/],
    ['agent: a\nvouched:\n  - *@acme.com', /policy:3: .*Put quotes/],
    ['agent: a\nvouched: ["acme*"]', /policy:2: `acme\*` cannot be matched/],
    ['agent: a\nagent: b', /policy:2: .*unique/],
    ['agent: a\ntools:\n\tx: { effect: read }', /policy:3: Tabs/],
    ['tools: {}', /`agent` is missing/],
    ['', /a policy is a map/],
    [`agent: a\nk0: &k0 x\n${BOMB}`, /alias/],
    [`agent: ${'['.repeat(50_000)}`, /policy:1: /],
    [`agent: a\n#${'x'.repeat(2 ** 20)}`, /at most 1048576 bytes/],
  ].map(([text, problem]) => [text.slice(0, 60), text, problem]),
)('%j is refused with its place', async (_, text, problem) => {
  await expect(load(text)).rejects.toMatchObject({
    code: 'bad-policy',
    message: expect.stringMatching(problem),
  });
});

test('a file gives the same policy however it was saved, or names its encoding', async () => {
  const { digest } = await load(CLEAN);
  for (const text of [`\ufeff${CLEAN}`, CLEAN.replaceAll('\n', '\r\n'), `# Mine\n${CLEAN.trim()}`]) {
    expect((await load(text)).digest).toBe(digest);
  }
  for (const encoding of ['utf16le', 'latin1'])
    await expect(load(CLEAN, encoding)).rejects.toThrow(/not UTF-8/);
});

test("an argument that the tool's schema lacks is named, with its line", async () => {
  const tools = [{ name: 'refund', inputSchema: { properties: { amount: {} } } }];
  expect(mismatchesIn(await load(CLEAN), tools)).toEqual([]);
  expect(mismatchesIn(await load(CLEAN.replace('amount', 'ammount')), tools)[0].problem).toBe(
    'policy:5: `refund` has no argument `ammount`. Did you mean `amount`?',
  );
});

test.each(readdirSync('examples').filter((name) => name.endsWith('.yaml')))(
  'the example %s loads',
  async (name) => {
    expect((await loadPolicy(`examples/${name}`)).declarations.size).toBeGreaterThan(0);
  },
);
