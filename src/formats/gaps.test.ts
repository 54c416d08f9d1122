// Receipts whose every entry is truly in a signed ledger, and which still must not pass for a whole turn.
import { expect, test } from 'vitest';
import { signCheckpoint } from './checkpoint.ts';
import { commitmentTo, entryHash, MAX_ENTRY_BYTES } from './entry.ts';
import { signerOf } from './keys.ts';
import { Frontier, inclusionRanges, leafHash } from './merkle.ts';
import { formatProof } from './proof.ts';
import { formatReceipt, verifyReceipt } from './receipt.ts';

const signer = signerOf('ledger.example', Buffer.alloc(32, 1));
const SALT = 'a1'.repeat(16);
const [TURN, CALL, SEAL] = ['turn', 'call', 'seal'].map((type) => ({ type }));
const ANSWER = { type: 'answer', chain: 'agent/a' };
const VERDICT = { type: 'verdict', chain: 'agent/a' };

/** Each entry with its proof. A number in `prev`, `answer` or `seal` stands for the hash of that entry. */
function ledger(...entries) {
  const texts = [];
  for (const entry of entries) {
    const last = entry.chain ? undefined : texts.findLastIndex((text) => !JSON.parse(text).chain);
    const whole = { v: 1, conversation: 'c', turn: 't', prev: last, ...entry };
    for (const key of ['prev', 'answer', 'seal'])
      whole[key] = texts[whole[key]] && entryHash(texts[whole[key]]);
    texts.push(JSON.stringify(whole));
  }
  function rootOf([start, end]) {
    const tree = new Frontier();
    for (const text of texts.slice(start, end)) tree.push(leafHash(text));
    return tree.root;
  }
  const { note } = signCheckpoint({ size: texts.length, root: rootOf([0, texts.length]) }, signer);
  return texts.map((entry, index) => ({
    entry,
    proof: formatProof({ index, hashes: inclusionRanges(index, texts.length).map(rootOf), note }),
  }));
}

const checked = (items) =>
  verifyReceipt(typeof items === 'string' ? items : formatReceipt(items), [signer.publicKey]);
const whole = ledger(ANSWER, TURN, { ...CALL, answer: 0 }, SEAL, { ...VERDICT, seal: 3 });
const withBody = (salt, body) =>
  ledger({ ...TURN, body: commitmentTo(SALT, '12') }, SEAL).map((item, index) =>
    index === 0 ? { ...item, salt, body } : item,
  );

test('a whole turn passes, with or without its verdict and its bodies', () => {
  expect(checked(whole)).toMatchObject({ ok: true, problems: [], checkpoint: { size: 5 } });
  expect(checked(whole.slice(0, -1)).ok).toBe(true);
  expect(checked(withBody(SALT, '12')).entries[0].body).toBe(12);
  expect(checked(ledger(TURN, { type: 'result', answer: 0 }, SEAL)).ok).toBe(true);
});

test.each([
  ['entry that starts the turn is missing', ledger(TURN, CALL, SEAL).slice(1)],
  ['seal is missing', ledger(TURN, CALL, SEAL).slice(0, 2)],
  ['seal is missing', ledger(TURN, { ...SEAL, turn: 'another' })],
  ['entry 2 does not follow entry 0', ledger(TURN, CALL, SEAL).toSpliced(1, 1)],
  ['entry 1 does not follow entry 0', ledger(TURN, { ...SEAL, conversation: 'another' })],
  ['entry 2 is the verdict of another turn', ledger(TURN, SEAL, { ...VERDICT, seal: 0 })],
  ['entry 4 is out of order', [...whole, whole[4]]],
  ['entry 0 is out of order', [...whole.slice(1), whole[0]]],
  ['the answer that entry 2 cites is missing', whole.slice(1)],
  ['entry 0 is not part of this turn', ledger(ANSWER, TURN, SEAL)],
  ['its checkpoint differs', [ledger(TURN, SEAL)[0], ledger(TURN, SEAL, CALL)[1]]],
  ['entry 0 or its proof was changed', ledger({ ...TURN, more: 'x'.repeat(MAX_ENTRY_BYTES) }, SEAL)],
  ['format that this release does not read', ledger({ ...TURN, v: 2 }, SEAL)],
  ['the body of entry 0 was changed', withBody(SALT, '13')],
  // The commitment is the same, with a character moved between the salt and the body.
  ['the body of entry 0 was changed', withBody(`${SALT}1`, '2')],
  ['the body of entry 0 was changed', withBody(SALT.slice(0, -1), '112')],
  ['item 1 of the receipt has missing or unknown fields', withBody(undefined, '12')],
  ['item 1 of the receipt has missing or unknown fields', withBody(SALT, 12)],
  ['item 1 of the receipt has missing or unknown fields', withBody(SALT, '\ud800')],
  ['item 1 of the receipt has missing or unknown fields', [{ entry: whole[0].entry, note: 'audited' }]],
  ['item 2 of the receipt has missing or unknown fields', [whole[0], null]],
  ['has no entries', []],
  ['fields other than', formatReceipt(whole).replace('{', '{"audited": true,')],
  ['has a field twice', formatReceipt(whole).replace('{', '{"format": "audited",')],
  ['not in the `surety-receipt/1` format', formatReceipt(whole).replace('receipt/1', 'receipt/2')],
])('%#: %s', (problem, items) => {
  expect(checked(items)).toEqual({ ok: false, problems: [expect.stringContaining(problem)] });
});

test('an answer or a verdict alone is no turn', () => {
  for (const alone of [whole[0], whole[4]]) expect(checked([alone]).problems[0]).toContain('starts the turn');
});
