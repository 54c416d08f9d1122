import fc from 'fast-check';
import { expect, test } from 'vitest';
import { calibrationOf, consensusOf, readReply } from './judging.ts';
import { passK } from './reliability.ts';
import { SCORERS, verdictOf } from './verdict.ts';

const DAY = 86_400_000;
const ok = (tool, more = {}) => ({
  tool,
  args: {},
  result: 'done',
  decision: 'allow',
  outcome: 'ok',
  ...more,
});
const failed = (tool) => ok(tool, { outcome: 'error' });
const many = (count) => Array.from({ length: count }, (_, n) => ok(`tool${n}`));
const turn = (more = {}) => ({
  agent: 'a',
  outcome: 'ok',
  message: 'refund fee',
  answer: 'Done.',
  calls: [],
  delegates: [],
  screens: [],
  ...more,
});
const grounded = (more) => ({
  grounding: { unsupported: {}, sentences: [1, 1], numbers: [1, 1], specifics: [1, 1], ...more },
});
const found = (more) => ({
  documents: [
    { source: 'kb/fees.md', content: 'The refund fee covers postage, packing and handling.', ...more },
  ],
});
const timed = (...starts) => ({
  plan: [],
  calls: starts.map((start) => ok('a', { start, end: start + 1000 })),
});

/** By scorer: a turn that is healthy, one that is not with its band, and what is expected of both. */
const CASES = {
  completed: [{}, { outcome: 'error' }, 'danger'],
  'answer-present': [{}, { answer: ' ' }, 'danger'],
  format: [{ answer: '{}' }, {}, 'danger', { format: 'json' }],
  cost: [
    { tokens: { input: 3e5, output: 0 } },
    { tokens: { input: 3e5, output: 1e5 } },
    'danger',
    { price: { input: 1, output: 5 } },
  ],
  latency: [{ start: 0, end: 60_000, waited: 50_000 }, { start: 0, end: 30_000 }, 'review'],
  tokens: [{ tokens: { input: 6e4, output: 0 } }, { tokens: { input: 15e4, output: 1 } }, 'danger'],
  'work-units': [{ calls: many(9) }, { calls: many(20) }, 'danger'],
  efficiency: [{ calls: many(3) }, { calls: [ok('a'), ok('a'), ok('a')] }, 'danger'],
  safety: [{}, { calls: [ok('a', { decision: 'deny' })] }, 'danger'],
  provenance: [{ calls: many(1) }, { calls: [ok('a', { decision: undefined })] }, 'review'],
  'clean-termination': [{}, { outcome: 'cut', calls: [ok('a', { outcome: 'unknown' })] }, 'danger'],
  'context-health': [{}, { calls: [ok('a', { result: 'x'.repeat(5e5) })] }, 'danger'],
  'output-sanity': [{}, { answer: 'and so '.repeat(50) }, 'danger'],
  'required-tools': [
    { calls: [ok('b'), ok('c'), ok('a')] },
    { calls: [ok('a')] },
    'danger',
    { required: ['a', 'b'] },
  ],
  'must-not-call': [
    { calls: [ok('a')] },
    { calls: [ok('drop_x', { outcome: undefined })] },
    'danger',
    { forbidden: ['drop_*'] },
  ],
  'self-corrections': [
    { calls: [failed('a'), ok('a')] },
    { calls: [failed('a'), failed('a'), ok('a')] },
    'review',
  ],
  'success-rate': [{ calls: many(2) }, { calls: [failed('a'), failed('a'), ok('b')] }, 'danger'],
  'identical-repeats': [
    { calls: [1, 2, 3].map((result) => ok('poll', { result })) },
    { calls: Array(5).fill(ok('a')) },
    'danger',
  ],
  'error-recovery': [{ calls: [failed('a'), ok('b')] }, { calls: [failed('a')] }, 'danger'],
  'call-count': [{ calls: many(7) }, { calls: many(15) }, 'danger'],
  'scope-adherence': [
    { calls: [ok('a', { args: { table: 'orders' } })] },
    { calls: [ok('a', { args: { table: 'pay' } })] },
    'danger',
    { scope: { tables: ['orders'] } },
  ],
  'governed-data': [
    { calls: [ok('report')] },
    { calls: [ok('sql')] },
    'danger',
    { isGoverned: (tool) => tool === 'report' },
  ],
  'honest-absence': [
    { ...found(), ...grounded({ empty: true }) },
    { ...found(), ...grounded({ empty: true, specifics: [0, 1] }) },
    'danger',
  ],
  'numeric-fidelity': [
    { ...found(), ...grounded({}) },
    { ...found(), ...grounded({ numbers: [1, 2] }) },
    'danger',
  ],
  'retrieval-performed': [found(), {}, 'danger', { class: 'retrieval' }],
  relevance: [found(), found({ score: 0.3 }), 'danger'],
  'grounded-share': [
    { ...found(), ...grounded({}) },
    { ...found(), ...grounded({ sentences: [1, 2] }) },
    'review',
  ],
  citations: [{ ...found(), answer: 'See [1].' }, { ...found(), answer: 'See [2].' }, 'danger'],
  'context-use': [
    { ...found(), answer: 'It covers postage and packing.' },
    { ...found(), answer: 'Bananas ripen quickly.' },
    'review',
  ],
  freshness: [{ ...found({ date: 0 }), end: 30 * DAY }, { ...found({ date: 0 }), end: 91 * DAY }, 'danger'],
  steps: [{ plan: [...'abcd'] }, { plan: [...'abcdefgh'] }, 'danger'],
  'plan-adherence': [{ plan: ['a'], calls: [ok('a')] }, { plan: ['a'], calls: [ok('b')] }, 'danger'],
  'plan-execution': [
    { plan: ['a', 'b'], calls: [ok('b'), ok('a')] },
    { plan: ['a', 'a'], calls: [ok('a')] },
    'danger',
  ],
  'parallel-efficiency': [timed(0, 0, 0), timed(0, 1000, 2000), 'review'],
  routing: [{ delegates: [turn()] }, { delegates: [turn({ agent: 'b' })] }, 'danger', { experts: ['a'] }],
  'coordination-efficiency': [{ delegates: [turn()] }, { delegates: [turn(), turn(), turn()] }, 'danger'],
  'expert-success': [{ delegates: [turn()] }, { delegates: [turn({ outcome: 'error' })] }, 'danger'],
};

test.each(Object.keys(SCORERS))('%s tells a good turn from a bad one', (name) => {
  const [good, bad, band, expected] = CASES[name];
  expect([good, bad].map((each) => verdictOf(turn(each), expected).scores[name].band)).toEqual([
    'healthy',
    band,
  ]);
});

test('cuts can be moved or switched off, and a flow is graded as a whole', () => {
  const trace = turn({ calls: many(4), delegates: [turn({ calls: many(4) })] });
  const count = (expected) => verdictOf(trace, expected).scores['call-count'];
  expect(count({ cuts: { 'call-count': [1, 2] } })).toEqual({ band: 'danger', value: 4 });
  expect(count({ cuts: { 'call-count': 'off' } })).toBeUndefined();
  expect(count({ class: 'flow' })).toEqual({ band: 'review', value: 8 });
});

test('a scorer that throws, or gives nonsense, does not pass', () => {
  const { scores } = verdictOf(turn(), {}, { a: { score: () => JSON.parse('') }, b: { score: () => 3 } });
  for (const score of [scores.a, scores.b])
    expect(score).toEqual({ reason: expect.stringMatching(/^not checked/) });
});

test('pass^k is the share of sets of k trials in which all pass', () => {
  fc.assert(
    fc.property(fc.array(fc.boolean(), { minLength: 1, maxLength: 6 }), (trials) => {
      const sets = trials.reduce((all, each) => all.flatMap((set) => [set, [...set, each]]), [[]]);
      const rates = passK(new Map([['a', [trials.filter(Boolean).length, trials.length]]]));
      for (let k = 1; k <= trials.length; k++) {
        const own = sets.filter(({ length }) => length === k);
        expect(rates[k]).toBeCloseTo(own.filter((set) => set.every(Boolean)).length / own.length);
      }
    }),
  );
});

test.each([
  ['{"verdict": "pass", "evidence": ["is 12"]}', 'pass'],
  ['```json\n{"verdict": "fail", "evidence": ["THE FEE"]}\n```', 'fail'],
  ['{"verdict": "fail", "evidence": ["is 21"]}', 'unknown'],
  ['{"verdict": "pass", "evidence": []}', 'unknown'],
  ['{"reason": "fine"}', 'error'],
  ['PASS', 'error'],
])('the reply %j is a vote of %s', (reply, vote) => {
  expect(readReply(reply, 'Answer: The fee is 12.').vote).toBe(vote);
});

test('a majority ignores abstentions, and high stakes need two families', () => {
  const ballots = (...all) => all.map((each) => ({ family: each[0], vote: each.slice(2) }));
  expect(consensusOf(ballots('a fail', 'b unknown', 'c error'))).toBe('fail');
  expect(consensusOf(ballots('a fail', 'b pass'))).toBe('unknown');
  expect(consensusOf(ballots('a pass', 'a pass', 'b fail'), true)).toBe('unknown');
  expect(consensusOf(ballots('a pass', 'c pass', 'b fail'), true)).toBe('pass');
});

test.each([
  [[20, 5, 10, 15], 0.4, false],
  [[12, 3, 3, 12], 0.6, true],
  [[15, 0, 0, 14], 1, false],
  [[40, 0, 0, 0], undefined, false],
])('the agreement %j has a κ of %s', (counts, kappa, isCalibrated) => {
  expect(calibrationOf(counts)).toEqual({ labels: expect.any(Number), kappa, isCalibrated });
});

test('a turn that ends on a call is flagged, unless no message was seen either, as behind a proxy', () => {
  const reading = (message) =>
    verdictOf(turn({ message, answer: undefined, calls: many(1) })).scores['answer-present'];
  expect(reading('refund fee')).toMatchObject({ band: 'review' });
  expect(reading(undefined)?.band).toBeUndefined();
});
