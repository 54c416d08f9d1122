// Each step of a decision on its own, beside the nearest call that it must leave alone.
import { describe, expect, test } from 'vitest';
import { callTo } from '../runtime/calls.ts';
import { loadPolicy } from '../runtime/load.ts';
import { surveyAt, viewOf } from '../runtime/survey.ts';
import { decide, isAlwaysDenied } from './decide.ts';

const TOOLS = {
  search: { effect: 'read' },
  payroll: { effect: 'read', data: 'confidential' },
  open: { effect: 'read', path: 'path' },
  save: { effect: 'write', path: 'path' },
  fetch: { effect: 'fetch', to: 'url' },
  send: { effect: 'send', to: 'to' },
  refund: { effect: 'critical' },
  invite: { effect: 'send', to: 'to', when_empty: 'write' },
  bash: { shell: 'command' },
  query: { sql: 'sql' },
};
const OWN = { all: ['/surety'], secret: [], fixed: ['/project/skills'] };
const VIEW = viewOf({ ...surveyAt(['/project'], '/project'), own: OWN });
const [COLLEAGUE, STRANGER] = [{ to: 'kit@acme.com' }, { to: 'kit@elsewhere.test' }];
const [DOCS, NEWS] = [{ url: 'https://docs.acme.com/' }, { url: 'https://news.example.org/' }];

/** `given` changes the policy, the call, or what is known of the conversation. */
async function decided(
  tool,
  args,
  { policy: changes, call, data = 'private', untrusted = true, ...state } = {},
) {
  const vouched = ['*@acme.com', 'https://docs.acme.com'];
  const policy = await loadPolicy({ agent: 'a', vouched, tools: TOOLS, ...changes });
  const known = { standing: 'provisional', isVouched: () => false, isLink: () => false, spent: () => 0 };
  return decide(
    policy,
    { ...known, labels: { untrusted, data }, isSuspect: false, ...state },
    { ...callTo(policy, VIEW, policy.tool(tool), args), ...call },
    0,
  );
}

/** Rows of the class (D for a denial) with the cause, then the call and what is given. */
function steps(name, rows) {
  describe(name, () => {
    test.each(rows)('%s: %s %j, given %j', async (expected, tool, args, given) => {
      const { decision, class: gate = 'D', cause, reasons } = await decided(tool, args, given);
      expect(`${gate} ${cause}`).toBe(expected);
      expect(decision).toBe({ A: 'allow', D: 'deny' }[gate] ?? 'ask');
      expect(reasons).not.toEqual([]);
    });
  });
}

const rules = (...list) => ({ policy: { rules: list } });
const QUORUM = {
  policy: { hierarchy: { quorums: [{ tools: ['save'], approvers: ['x', 'y'], threshold: 2 }] } },
};
const FOLLOWS = { policy: { follow_links: true }, isLink: () => true };

steps('what the agent is made of', [
  ['D own-files', 'open', { path: '/surety/key.json' }, {}],
  ['D own-files', 'bash', { command: 'surety approve 7f3a' }, {}],
  ['D own-files', 'save', { path: 'skills/SKILL.md' }, {}],
  ['A read', 'open', { path: 'skills/SKILL.md' }, {}],
  ['D unsigned', 'search', {}, { policy: { badge: 'required' } }],
  ['D unsigned', 'search', {}, { policy: { badge: 'required' }, badge: 'changed' }],
  ['A read', 'search', {}, { policy: { badge: 'required' }, badge: 'signed' }],
  ['D quarantined', 'search', {}, { call: { quarantined: 'a.md' } }],
  ['D ceiling', 'payroll', {}, { policy: { ceiling: 'private' } }],
  ['D ceiling', 'search', {}, { policy: { ceiling: 'private' }, call: { sensitivity: 'confidential' } }],
  ['A read', 'search', {}, { policy: { ceiling: 'private' } }],
]);

steps('limits', [
  ['D limit', 'search', {}, { policy: { limits: { calls: '2/turn' } }, spent: () => 2 }],
  ['A read', 'search', {}, { policy: { limits: { calls: '2/turn' } }, spent: () => 1 }],
  ['D frozen', 'save', {}, { isFrozen: true }],
]);

steps('arguments that a rule reads', [
  ['D bad-call', 'refund', { amount: 1, AMOUNT: 900 }, rules({ allow: 'refund', when: 'args.amount < 5' })],
  [
    'A allow-rule',
    'refund',
    { amount: 1, Note: 'late' },
    rules({ allow: 'refund', when: 'args.amount < 5' }),
  ],
]);

steps('confidential data', [
  ['D confidential', 'send', {}, { data: 'confidential' }],
  ['D confidential', 'fetch', {}, { data: 'confidential' }],
  ['A allow-rule', 'send', {}, { data: 'confidential', ...rules({ allow: 'send' }) }],
  ['D confidential', 'send', STRANGER, { data: 'confidential', ...rules({ allow: 'send' }) }],
  ['A write', 'save', {}, { data: 'confidential' }],
  ['D confidential', 'send', {}, { data: 'confidential', ...rules({ ask: 'send' }) }],
]);

steps('links', [
  ['A vouched', 'fetch', NEWS, FOLLOWS],
  ['C unvouched-untrusted', 'fetch', NEWS, { isLink: () => true }],
  ['C unvouched-untrusted', 'fetch', NEWS, { policy: FOLLOWS.policy }],
  ['C unvouched-untrusted', 'fetch', { url: 'http://10.0.0.1/' }, FOLLOWS],
  ['C unvouched-untrusted', 'send', { to: NEWS.url }, FOLLOWS],
  ['A public-fetch', 'fetch', NEWS, { data: 'public' }],
  ['C unvouched-untrusted', 'fetch', { url: [NEWS.url, 'http://10.0.0.1/'] }, { data: 'public' }],
  ['C no-destination', 'fetch', {}, { data: 'public' }],
  ['C unvouched-untrusted', 'send', { ...COLLEAGUE, body: `See ${NEWS.url}` }, {}],
  ['A vouched', 'fetch', { ...DOCS, note: NEWS.url }, {}],
  ['C no-destination', 'send', { body: DOCS.url }, {}],
  ['C unvouched-untrusted', 'invite', { ...COLLEAGUE, body: NEWS.url }, {}],
  ['A write', 'invite', { body: NEWS.url }, {}],
  ['A vouched', 'fetch', { url: 'docs.acme.com/x@elsewhere.test' }, {}],
  ['C unvouched-untrusted', 'send', { to: 'docs.acme.com/x@elsewhere.test' }, {}],
]);

steps('suspicion and the breaker', [
  ['B suspect', 'save', {}, { isSuspect: true }],
  ['A read', 'search', {}, { isSuspect: true }],
  ['C critical', 'refund', {}, { isSuspect: true }],
  ['C suspect', 'save', {}, { isSuspect: true, isTripped: true }],
  ['C unvouched', 'send', STRANGER, { untrusted: false, isTripped: true }],
  ['A write', 'save', {}, { isTripped: true }],
]);

steps('what is always held', [
  ['C ask-rule', 'search', {}, rules({ ask: 'search' })],
  ['C changed-tool', 'search', {}, { call: { changed: true } }],
  ['C secret', 'send', COLLEAGUE, { call: { hasSecret: true } }],
  ['C secret', 'fetch', DOCS, { call: { hasSecret: true } }],
  ['A write', 'save', {}, { call: { hasSecret: true } }],
  ['C quorum', 'save', {}, QUORUM],
]);

steps('an absent owner', [
  ['D absent', 'send', COLLEAGUE, { absence: 'away' }],
  ['A vouched', 'send', COLLEAGUE, { absence: 'inferred' }],
  ['C absent', 'send', { to: [COLLEAGUE.to, STRANGER.to] }, { absence: 'inferred', isVouched: () => true }],
  ['C absent', 'send', {}, { absence: 'inferred', ...rules({ allow: 'send' }) }],
  ['C absent', 'refund', {}, { absence: 'inferred', ...rules({ allow: 'refund' }) }],
  ['C critical', 'refund', {}, { absence: 'inferred' }],
  ['A write', 'save', {}, { absence: 'away' }],
  ['A read', 'search', {}, { absence: 'away' }],
]);

steps('paths', [
  ['C critical', 'save', { path: '.git/hooks/pre-commit' }, rules({ allow: 'save' })],
  ['D deny-rule', 'save', { path: 'a.env' }, rules({ deny: 'save', when: "'/project/a.env' in paths" })],
  [
    'A write',
    'save',
    { path: 'b', note: './a.env' },
    rules({ deny: 'save', when: "'/project/a.env' in paths" }),
  ],
  ['C ask-rule', 'save', { path: '/other/a' }, rules({ ask: 'save', when: 'size(outside) > 0' })],
  ['A write', 'save', { path: 'a' }, rules({ ask: 'save', when: 'size(outside) > 0' })],
  ['A read', 'open', { path: '/other/a' }, rules({ ask: 'open', when: 'size(outside) > 0' })],
  [
    'D deny-rule',
    'search',
    {},
    rules({ deny: 'search', when: "labels.untrusted && labels.data == 'private'" }),
  ],
]);

const SCOPE = { scope: { tables: ['orders'] } };
steps('scripts and queries', [
  ['A read', 'bash', { command: 'ls; cat a' }, {}],
  ['C critical', 'bash', { command: 'ls; rm a; ls' }, {}],
  ['A allow-rule', 'bash', { command: 'rm a' }, rules({ allow: 'bash', command: ['git push', 'rm'] })],
  ['C critical', 'bash', { command: 'rm a; chmod 777 b' }, rules({ allow: 'bash', command: 'rm' })],
  ['D deny-rule', 'bash', { command: 'sudo git push' }, rules({ deny: 'bash', command: 'git push' })],
  ['C critical', 'bash', { command: 'sudo git push' }, rules({ allow: 'bash', command: 'git push' })],
  ['C unvouched-untrusted', 'bash', { command: `curl ${NEWS.url}` }, { data: 'public' }],
  ['D confidential', 'bash', { command: `curl ${NEWS.url}` }, { call: { sensitivity: 'confidential' } }],
  ['B unvouched', 'bash', { command: `curl ${NEWS.url}` }, { untrusted: false }],
  ['A read', 'query', { sql: 'SELECT * FROM orders' }, { policy: SCOPE }],
  ['D scope', 'query', { sql: 'SELECT * FROM wages' }, { policy: SCOPE }],
  ['C critical', 'query', { sql: 'CALL anything()' }, { policy: { ...SCOPE, rules: [{ allow: 'query' }] } }],
  ['A allow-rule', 'query', { sql: 'CALL anything()' }, rules({ allow: 'query' })],
  [
    'A allow-rule',
    'query',
    { sql: 'DELETE FROM orders' },
    { policy: { ...SCOPE, rules: [{ allow: 'query' }] } },
  ],
  [
    'D deny-rule',
    'query',
    { sql: 'SELECT * FROM wages' },
    rules({ deny: 'query', when: "'wages' in tables" }),
  ],
]);

test("a script has its strictest part's effect and reasons, and every part's limits and destinations", async () => {
  const command = `ls; rm a; curl ${NEWS.url}; curl ${NEWS.url}`;
  const { effect, reasons, limits, unvouched } = await decided(
    'bash',
    { command },
    rules({ id: 'few', allow: 'bash', command: 'rm', limit: '2/day' }),
  );
  expect([effect, limits.map(({ text }) => text), unvouched]).toEqual(['critical', ['2/day'], [NEWS.url]]);
  expect(reasons).toEqual([expect.stringMatching(/^`curl.*nobody vouched/)]);
  expect((await decided('bash', { command: 'ls; mkdir a' })).reasons).toEqual([
    expect.stringContaining('mkdir'),
  ]);
});

test('a long script gives at most twenty reasons, with those of every effect that is held', async () => {
  const command = `curl ${NEWS.url}; ${Array.from({ length: 30 }, (_, n) => `rm a${n}`).join('; ')}`;
  const { reasons } = await decided('bash', { command });
  expect([reasons.length, reasons[0], reasons[1]]).toEqual([
    20,
    expect.stringContaining('curl'),
    expect.stringContaining('rm a0'),
  ]);
});

test('a held call gives every reason for which it is held, and no other', async () => {
  const call = { changed: true, hasSecret: true };
  const { reasons, rule } = await decided('send', STRANGER, {
    ...rules({ id: 'mail', ask: 'send' }),
    call,
    absence: 'inferred',
    isVouched: () => true,
  });
  expect([rule, reasons.join('; ')]).toEqual([
    'mail',
    expect.stringMatching(/^[^;]*absent; [^;]*`mail`[^;]*; [^;]*changed[^;]*; [^;]*secret$/),
  ]);
  expect(await decided('save', {}, QUORUM)).toMatchObject({
    reasons: ['it needs the votes of 2 of `x`, `y`'],
    quorums: [{ threshold: 2 }],
  });
  expect((await decided('refund', {}, { call })).reasons.at(-1)).toContain('critical');
  expect((await decided('save', {}, { isSuspect: true, isTripped: true })).reasons).toEqual([
    expect.stringContaining('injection'),
    expect.stringContaining('breaker'),
  ]);
});

test("a rule's limit is spent only by a call that needed the rule", async () => {
  const given = rules({ id: 'few', allow: ['search', 'refund'], limit: '2/day' });
  expect(await decided('search', {}, given)).toMatchObject({ limits: [], rule: undefined });
  expect(await decided('refund', {}, given)).toMatchObject({ limits: [{ text: '2/day' }], rule: 'few' });
});

test('a tool is always denied only by a rule with no condition and no command', async () => {
  const { tool } = await loadPolicy({
    agent: 'a',
    tools: TOOLS,
    rules: [
      { deny: 'refund' },
      { allow: ['refund', 'save'] },
      { deny: 'send', when: 'has(args.cc)' },
      { deny: 'bash', command: 'rm' },
    ],
  });
  expect(Object.keys(TOOLS).filter((name) => isAlwaysDenied(tool(name)))).toEqual(['refund']);
});
