// What each signed format refuses, even when a key that the verifier trusts has signed it.
import { hash, sign } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { BADGE_TYPE, digestOfFile, listedIn, manifestOf } from './badge.ts';
import { BALLOT_FORMAT, digestOfBallot, parseBallot, signVote, VOTE_TYPE } from './ballot.ts';
import { openCheckpoint, signCheckpoint } from './checkpoint.ts';
import { PACK_TYPE, roleFor, STAGE_TYPE, verifyEvidence } from './evidence.ts';
import { nkeySigner, parsePublicKeys, signerOf } from './keys.ts';
import { leafHash } from './merkle.ts';
import { seedOf } from './nkeys.ts';
import { MAX_REPORT_LENGTH, openReport, REPORT_LIFETIME, writeReport } from './report.ts';
import { claimOf, openStatement, signStatement } from './statement.ts';

const [ours, theirs] = [1, 2].map((byte) => signerOf('ledger.example', Buffer.alloc(32, byte)));
const KEYS = [ours.publicKey];
const HEAD = { size: 12, root: leafHash('root') };
const { note } = signCheckpoint(HEAD, ours);

const refusal = (code, words) => expect.objectContaining({ code, message: expect.stringContaining(words) });
const malformed = (words) => refusal('bad-evidence', words);

describe('a checkpoint', () => {
  const [text, line] = note.split(/(?<=\n)\n/);
  const lineOf = ({ publicKey, privateKey }, signed) =>
    `— ${publicKey.name} ${Buffer.concat([Buffer.from(publicKey.id, 'hex'), sign(null, Buffer.from(signed), privateKey)]).toString('base64')}\n`;
  const signed = (changed) => `${changed}\n${lineOf(ours, changed)}`;

  test("may carry a stranger's signature, even under the same name", () => {
    expect(openCheckpoint(`${text}\n${lineOf(theirs, 'other')}${line}`, KEYS)).toMatchObject({
      ...HEAD,
      signer: KEYS[0],
    });
    expect(() => openCheckpoint(`${text}\n${lineOf(theirs, text)}`, KEYS)).toThrow(
      refusal('unknown-signer', 'trust'),
    );
    expect(() => openCheckpoint(`${text}\n${line.replace('ledger', 'other')}`, KEYS)).toThrow(
      refusal('unknown-signer', 'trust'),
    );
  });

  test.each([
    ['does not match its signature', note + lineOf(ours, 'other')],
    ['names another ledger', signed(text.replace('ledger', 'other'))],
    ['size is malformed', signed(text.replace('12', '012'))],
    ['size is malformed', signed(text.replace('12', '12 '))],
    ['size is malformed', signed(text.replace('12', '9'.repeat(16)))],
    ['root is malformed', signed('ledger.example\n12\nAAAA\n')],
    ['not a signed note', signed(`${text}\u001b[2J\n`)],
    ['not a signed note', `${note.trimEnd()}x`],
    ['not a signed note', text],
    ['malformed signature line', `${text}\naudited ${line}`],
    ['malformed signature line', `${note.trimEnd()} audited\n`],
    ['is longer than', signed(`${text}${'x'.repeat(100_000)}\n`)],
  ])('%#: %s', (problem, changed) => {
    expect(() => openCheckpoint(changed, KEYS)).toThrow(malformed(problem));
  });
});

test('a list of keys may have comments, and names the line that is no key', () => {
  const { text } = ours.publicKey;
  const mistyped = nkeySigner(seedOf(Buffer.alloc(32))).publicKey.text.replace(/(?<=^.{9})./, (was) =>
    was === 'A' ? 'B' : 'A',
  );
  expect(parsePublicKeys(`# ours\r  ${text} \r\n\n`).map((key) => key.text)).toEqual([text]);
  for (const wrong of [text.replace('ledger', 'other'), seedOf(Buffer.alloc(32)), `${text} #`, mistyped])
    expect(() => parsePublicKeys(`# ours\r\n${wrong}`)).toThrow(refusal('bad-key', 'line 2'));
  expect(() => parsePublicKeys('# none')).toThrow(refusal('bad-key', 'no public key'));
  expect(() => nkeySigner(text)).toThrow(refusal('bad-key', 'not an nkey seed'));
});

const CLAIM = { name: 'notes', digest: 'ab'.repeat(32), type: BADGE_TYPE, predicate: { kind: 'skill' } };
const statement = signStatement(CLAIM, ours);

describe('a statement', () => {
  const envelope = JSON.parse(statement);
  const [signature] = envelope.signatures;
  const changed = (more) => JSON.stringify({ ...envelope, ...more });
  const signedWith = (more) => changed({ signatures: [{ ...signature, ...more }] });

  test('opens with no key id, and in either alphabet', () => {
    const sig = signature.sig.replaceAll('+', '-').replaceAll('/', '_');
    expect(openStatement(signedWith({ keyid: undefined, sig }), [theirs.publicKey, ...KEYS])).toEqual({
      ...CLAIM,
      signer: KEYS[0],
    });
    expect(() => openStatement(statement, [theirs.publicKey])).toThrow(refusal('unknown-signer', 'trust'));
  });

  test.each([
    ['does not match its signature', changed({ payload: 'e30=' })],
    ['not a DSSE envelope', changed({ payloadType: 'text/plain' })],
    ['not a DSSE envelope', changed({ payload: 1 })],
    ['has no signature', changed({ signatures: [] })],
    ['has no signature', signedWith({ sig: '' })],
    ['does not cover', changed({ audited: true })],
    ['does not cover', changed({ signatures: [signature, signature] })],
    ['does not cover', signedWith({ audited: true })],
    ['does not cover', signedWith({ sig: 1 })],
    ['does not cover', signedWith({ keyid: 1 })],
    ['does not cover', signedWith({ keyid: 'a1 audited a1' })],
    ['has a field twice', statement.replace('{', '{"payload":"audited",')],
    ['signature is malformed', signedWith({ sig: 'AAAA' })],
  ])('%#: %s', (problem, text) => {
    expect(() => openStatement(text, [theirs.publicKey, ...KEYS])).toThrow(malformed(problem));
  });

  const payload = JSON.parse(Buffer.from(envelope.payload, 'base64').toString());
  const [subject] = payload.subject;
  test.each([
    { _type: 'https://in-toto.io/Statement/v0.1' },
    { subject },
    { subject: [subject, subject] },
    { subject: [{ ...subject, name: 1 }] },
    { subject: [{ ...subject, digest: { sha1: 'ab' } }] },
    { predicateType: 1 },
    { predicate: [] },
  ])('with %j claims nothing', (more) => {
    expect(() => claimOf({ payload: Buffer.from(JSON.stringify({ ...payload, ...more })) })).toThrow(
      malformed('about one subject'),
    );
  });
});

const auditor = nkeySigner(seedOf(Buffer.alloc(32, 3)));
const EXPIRY = Date.UTC(2027, 1);
const HEADER = {
  agent: 'no',
  version: '1.10',
  package_digest: `sha256:${CLAIM.digest}`,
  checklist: 'a "strict" signature: ours',
  checklist_digest: `sha256:${CLAIM.digest}`,
  verdict: 'pass',
  audited_at: new Date(EXPIRY - REPORT_LIFETIME).toISOString(),
  expires_at: new Date(EXPIRY).toISOString(),
};
const reported = (more, body = 'signature: in the text\n') =>
  writeReport({ ...HEADER, ...more }, body, auditor);
const report = reported();

describe('a report', () => {
  test('opens as it was written, for its own key alone', () => {
    expect(openReport(report, [...KEYS, auditor.publicKey])).toEqual({
      ...HEADER,
      signed_by: auditor.publicKey.text,
    });
    expect(report).toContain('agent: "no"\nversion: "1.10"\npackage_digest: sha256:');
    expect(() => openReport(report, KEYS)).toThrow(refusal('unknown-signer', 'trust'));
  });

  test.each([
    ['is not signed', writeReport(HEADER, '')],
    ['is not signed', report.replace(/^signature: .*\n/m, '')],
    ['does not match its signature', report.replace('in the text', 'audited')],
    ['does not start with', report.replace('v1', 'v2')],
    ['does not start with', report.replace('\n---\n', '\n')],
    ['is over', reported({}, 'x'.repeat(MAX_REPORT_LENGTH))],
    ['missing, repeated or wrong', report.replace('verdict:', 'verdict: fail\nverdict:')],
    ['missing, repeated or wrong', report.replace(/^agent: .*\n/m, '')],
    ['missing, repeated or wrong', reported({ verdict: 'splendid' })],
    ['missing, repeated or wrong', reported({ package_digest: `${HEADER.package_digest}0` })],
    ['missing, repeated or wrong', reported({ checklist_digest: `x${HEADER.checklist_digest}` })],
    ['missing, repeated or wrong', reported({ expires_at: new Date(EXPIRY + 1).toISOString() })],
  ])('%#: %s', (problem, text) => {
    expect(() => openReport(text, [auditor.publicKey])).toThrow(malformed(problem));
  });
});

describe('a file of evidence', () => {
  const typed = (type, predicate = {}) => signStatement({ ...CLAIM, type, predicate }, ours);
  const pack = typed(PACK_TYPE, { page: hash('sha256', 'a\nb'), checkpoint: note });

  test('needs a key in the role that its kind calls for', () => {
    const files = [report, '{"format":1}', pack, typed(STAGE_TYPE), `\ufeff ${statement}`, '{"payload":1}'];
    expect(files.map(roleFor).join(' ')).toBe('auditor ledger ledger attester publisher publisher');
  });

  test('that is an audit pack is checked with its page, and its checkpoint', () => {
    const seen = (page) => verifyEvidence(pack, KEYS, { page });
    expect(seen('a\r\nb')).toMatchObject({
      ok: true,
      problems: [],
      says: expect.stringMatching(/12 entries.*as it was signed/),
    });
    expect(seen(undefined).says).toContain('was not beside it');
    expect(seen('a\nc')).toEqual({ ok: false, problems: [expect.stringContaining('page')] });
    expect(verifyEvidence(typed(PACK_TYPE, { checkpoint: signCheckpoint(HEAD, theirs).note }), KEYS).ok).toBe(
      false,
    );
    expect(verifyEvidence(`\ufeff${statement}`, KEYS, { page: 'unrelated' }).says).toContain('a badge');
  });

  test('says whether a report has expired, and never passes what it does not know', () => {
    const says = (now) => verifyEvidence(report, [auditor.publicKey], { now }).says;
    expect([says(EXPIRY - 1), says(EXPIRY)]).toEqual([
      expect.stringContaining('is good until'),
      expect.stringContaining('expired'),
    ]);
    expect(verifyEvidence(typed('toString'), KEYS).says).toBe('a statement of the type toString');
    expect(verifyEvidence('<p>{', KEYS)).toEqual({
      ok: false,
      problems: [expect.stringContaining('no receipt')],
    });
    expect(verifyEvidence(' {}', KEYS)).toEqual({
      ok: false,
      problems: [expect.stringContaining('surety-receipt/1')],
    });
  });
});

test('a ballot has no field that its voter is not shown, and a vote is bound to all of it', () => {
  const ballot = { format: BALLOT_FORMAT, ledger: 'l', review: 'r', agent: 'a', tool: 't', arguments: '{}' };
  expect(parseBallot(JSON.stringify(ballot))).toEqual(ballot);
  for (const wrong of [
    null,
    ...[{ more: '' }, { tool: 1 }, { format: 'other' }].map((more) => ({ ...ballot, ...more })),
  ])
    expect(() => parseBallot(JSON.stringify(wrong))).toThrow(refusal('bad-input', BALLOT_FORMAT));
  const { digest, type, predicate } = openStatement(signVote(ballot, 'against', ours), KEYS);
  expect([digest, type, predicate]).toEqual([digestOfBallot(ballot), VOTE_TYPE, { vote: 'against' }]);
  expect(digest).not.toBe(digestOfBallot({ ...ballot, arguments: '{"amount":1}' }));
});

test("a manifest is the same in any order, and a file's digest ignores CRLF only in text", () => {
  const listed = [
    { name: 'a', digest: '1' },
    { name: 'b', digest: '2' },
  ];
  const { manifest, digest } = manifestOf('skill', listed.toReversed());
  expect([listedIn(manifest), digest]).toEqual([
    listed,
    hash('sha256', 'surety-artefact/1 skill\na\t1\nb\t2\n'),
  ]);
  const folds = (start) =>
    digestOfFile(Buffer.from(`${start}\r\n`, 'latin1')) === digestOfFile(Buffer.from(`${start}\n`, 'latin1'));
  expect(['text', '\0', '\xff'].map(folds)).toEqual([true, false, false]);
});
