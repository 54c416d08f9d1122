import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { STANDINGS } from '../formats/standing.ts';
import { loadPolicy } from '../runtime/load.ts';
import { decide } from './decide.ts';
import { keysInMessage } from './vouched.ts';

const TOOLS = {
  'search_*': { effect: 'read' },
  search_and_destroy: { effect: 'critical' },
  save: { effect: 'write' },
  fetch: { effect: 'fetch', to: 'url' },
  send: { effect: 'send', to: ['to', 'envelope.bcc'] },
  invite: { effect: 'send', to: 'guests', when_empty: 'write' },
  refund: { effect: 'critical' },
};
const VOUCHED = ['*@acme.com', 'https://docs.acme.com/guide', 'support'];

async function decider(changes = {}) {
  const policy = await loadPolicy({ agent: 'a', vouched: VOUCHED, tools: TOOLS, ...changes });
  return (
    tool,
    args = {},
    { untrusted = true, data = 'private', message = '', standing = 'provisional', spent = 0 } = {},
  ) => {
    const keys = keysInMessage(message);
    const state = {
      labels: { untrusted, data },
      standing,
      isVouched: (key) => keys.includes(key),
      isLink: () => false,
      spent: () => spent,
    };
    return decide(
      policy,
      state,
      { tool, args, touched: [], own: { all: [], secret: [] }, runsSurety: false },
      0,
    );
  };
}
const rule = await decider();

test.each([
  ['AAAAA', 'search_mail', {}, {}],
  ['CCCCC', 'search_and_destroy', {}, {}],
  ['CCCCC', 'undeclared', {}, {}],
  ['CBAAA', 'fetch', { url: 'https://news.example.org/' }, { data: 'public' }],
  ['CCCCC', 'send', { to: 'kit@elsewhere.test' }, {}],
  ['CCBAA', 'send', { to: 'kit@elsewhere.test' }, { untrusted: false }],
  ['CBAAA', 'save', {}, {}],
  ['CBAAA', 'send', { to: 'kit@acme.com' }, {}],
  ['CBAAA', 'invite', { guests: [] }, {}],
  ['CCCCC', 'send', { body: 'to nobody' }, {}],
])('%s by standing: %s %j in %j', (classes, tool, args, state) => {
  expect(STANDINGS.map((standing) => rule(tool, args, { ...state, standing }).class).join('')).toBe(classes);
});

describe('destinations', () => {
  test.each([
    'Kit@ACME.com',
    'Kit <kit@acme.com>',
    '"Doe, Kit" <kit@acme.com>, sam@acme.com',
    ['kit@acme.com', 'support'],
    'https://docs.acme.com/guide/start?page=2',
  ])('%j is vouched for', (to) => {
    expect(rule('send', { to }).decision).toBe('allow');
  });

  test.each([
    'kit@acme.com.evil.test',
    'kit@notacme.com',
    'kit@acme.com, spy@evil.test',
    'kit@acme.com spy@evil.test',
    'kit@acme.com\nBcc: spy@evil.test',
    'kit@acme.com <spy@evil.test>',
    'spy@evil.test <kit@acme.com>',
    'spy%evil.test@acme.com',
    '"spy@evil.test"@acme.com',
    'kit@аcme.com',
    'supporter',
    { address: 'spy@evil.test' },
    42,
    'https://docs.acme.com/guidebook',
    'https://docs.acme.com/guide/../admin',
    'https://docs.acme.com/guide/..%2fadmin',
    'https://docs.acme.com@evil.test/guide',
    'https://docs.acme.com\\@evil.test/guide',
    'https://docs.acme.com.evil.test/guide',
    'https://docs.acme.com:8443/guide',
    'http://docs.acme.com/guide',
  ])('%j is not', (to) => {
    expect(rule('send', { to }).decision).toBe('ask');
  });

  test('nested and differently cased arguments are read too', () => {
    expect(rule('send', { to: 'support', envelope: [{ bcc: ['spy@evil.test'] }] }).decision).toBe('ask');
    expect(rule('send', { to: 'support', TO: 'spy@evil.test' }).decision).toBe('ask');
  });

  test.each([
    ['See https://evil.test/?d=1', 'ask'],
    ['![](//evil.test/a.png)', 'ask'],
    ['<img src="https&#58;//evil.test/x">', 'ask'],
    ['go to evil.com today', 'ask'],
    ['See https://docs.acme.com/guide/intro.', 'allow'],
    ['Notes are in README.md, v1.2.3; e.g. ask kit@other.com', 'allow'],
  ])('a body of %j gives %s', (body, decision) => {
    expect(rule('send', { to: 'support', body }).decision).toBe(decision);
  });

  test("an owner's message vouches for whole tokens alone", () => {
    const message = 'Mail (kit@x.org), and read www.news.org/today.';
    const asked = (tool, args) => rule(tool, args, { message }).decision;
    expect([
      asked('send', { to: 'kit@x.org' }),
      asked('fetch', { url: 'https://www.news.org/today' }),
    ]).toEqual(['allow', 'allow']);
    for (const to of ['it@x.org', 'kit@x.or', 'x.org']) expect(asked('send', { to })).toBe('ask');
    for (const url of ['www.news.org/today?d=1', 'www.news.org', 'news.org/today'])
      expect(asked('fetch', { url })).toBe('ask');
  });

  test.each([
    'localhost',
    '127.1',
    '0x7f000001',
    '10.0.0.8',
    '169.254.1.1',
    '[::1]',
    '[::ffff:10.0.0.1]',
    'db.internal',
    'wiki',
  ])('%s is no public address', (host) => {
    expect(rule('fetch', { url: `http://${host}/` }, { data: 'public' }).decision).toBe('ask');
  });

  test('confidential data goes to the vouched list alone, whoever else is named', () => {
    const state = { data: 'confidential', message: 'Send it to kit@x.org' };
    expect(rule('send', { to: 'kit@x.org' }, state)).toMatchObject({
      decision: 'deny',
      cause: 'confidential',
    });
    expect(rule('send', { to: 'kit@acme.com' }, state).decision).toBe('allow');
  });
});

describe('rules', () => {
  const RULES = [
    { id: 'small', allow: 'refund', when: 'args.amount <= 50', limit: '2/day' },
    { id: 'large', allow: 'refund', when: 'args.amount <= 500', from: 'trusted' },
    { id: 'odd', ask: 'ref*', when: 'args.amount * 2 == 26' },
    { id: 'negative', deny: 'refund', when: 'args.amount < 0' },
    { id: 'sends', allow: 'send' },
  ];

  test.each([
    [{ amount: 20 }, {}, 'allow', 'small'],
    [{ amount: 20 }, { spent: 2 }, 'ask', undefined],
    [{ amount: 200 }, {}, 'ask', undefined],
    [{ amount: 200 }, { standing: 'trusted' }, 'allow', 'large'],
    [{ amount: 13 }, {}, 'ask', 'odd'],
    [{ amount: -1 }, {}, 'deny', 'negative'],
    [{ amount: '20' }, {}, 'deny', 'small'],
    [{}, {}, 'deny', 'small'],
    [{ amount: 20, Amount: 9000 }, {}, 'deny', undefined],
  ])('refund %j in %j gives %s', async (args, state, decision, id) => {
    expect((await decider({ rules: RULES }))('refund', args, state)).toMatchObject({
      decision,
      ...(id && { rule: id }),
    });
  });

  test('an allow rule does not vouch for a destination', async () => {
    expect((await decider({ rules: RULES }))('send', { to: 'spy@evil.test' }).decision).toBe('ask');
  });

  test('a condition that gives no verdict denies', async () => {
    const odd = await decider({ rules: [{ allow: 'refund', when: 'args.ok' }] });
    expect(odd('refund', { ok: 'maybe' })).toMatchObject({ decision: 'deny', cause: 'policy-error' });
  });

  test('their order never changes a decision', async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.shuffledSubarray(RULES, { minLength: 5 }),
        fc.integer({ min: -5, max: 60 }),
        async (rules, amount) => {
          const [one, other] = [await decider({ rules }), await decider({ rules: RULES })];
          expect(one('refund', { amount }).decision).toBe(other('refund', { amount }).decision);
        },
      ),
    );
  });
});

test('a lower standing never allows more, and nor does absence, the breaker or a freeze', async () => {
  const policy = await loadPolicy({
    agent: 'a',
    vouched: VOUCHED,
    tools: TOOLS,
    rules: [
      { allow: 'refund', from: 'proven' },
      { allow: 'invite', from: 'trusted' },
    ],
  });
  const to = fc.constantFrom(
    [],
    'kit@acme.com',
    'kit@elsewhere.test',
    'https://news.example.org/',
    'https://docs.acme.com/guide',
  );
  const labels = fc.record({
    untrusted: fc.boolean(),
    data: fc.constantFrom('public', 'private', 'confidential'),
  });
  const worse = fc.record(
    { isTripped: fc.boolean(), isFrozen: fc.boolean(), absence: fc.constantFrom('away', 'inferred') },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.keys(TOOLS)),
      to,
      labels,
      fc.boolean(),
      worse,
      (tool, to, labels, isSuspect, worse) => {
        const call = {
          tool,
          args: { to, url: to, guests: to },
          touched: [],
          own: { all: [], secret: [] },
          runsSurety: false,
        };
        const classes = (more) =>
          STANDINGS.map((standing) => {
            const state = {
              labels,
              standing,
              isSuspect,
              isVouched: () => false,
              isLink: () => false,
              spent: () => 0,
              ...more,
            };
            return decide(policy, state, call, 0).class ?? 'D';
          });
        const [usual, narrowed] = [classes({}), classes(worse)];
        for (const each of [usual, narrowed]) expect(each).toEqual(each.toSorted().reverse());
        expect(narrowed.every((each, index) => each >= usual[index])).toBe(true);
      },
    ),
    { numRuns: 1000 },
  );
});
