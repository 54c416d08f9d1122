// Whatever is done to evidence, it is refused or it says what was signed.
import { sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openCheckpoint, signCheckpoint } from '../../src/formats/checkpoint.ts';
import { verifyEvidence } from '../../src/formats/evidence.ts';
import { nkeySigner, parsePublicKeys, signerOf } from '../../src/formats/keys.ts';
import { leafHash } from '../../src/formats/merkle.ts';
import { seedOf } from '../../src/formats/nkeys.ts';
import { formatProof, parseProof } from '../../src/formats/proof.ts';
import { verifyReceipt } from '../../src/formats/receipt.ts';
import { openReport, tidyReport } from '../../src/formats/report.ts';
import { claimOf, openStatement, parseEnvelope } from '../../src/formats/statement.ts';
import { damagedJson, damagedText, runs, unlessRefused, wordsIn } from './damage.ts';

const sample = (name) => readFileSync(`examples/proof/${name}`, 'utf8');
const [RECEIPT, REPORT, BADGE] = ['receipt.json', 'audit-report.md', 'badge.json'].map(sample);
const KEYS = parsePublicKeys(sample('keys.pub'));
const SEED = seedOf(Buffer.alloc(32, 7));
const signer = signerOf('ledger.example', Buffer.alloc(32, 1));
const checkpoint = signCheckpoint({ size: 1234, root: leafHash('root') }, signer);
/** The verifiers of whole files catch everything, so a fault shows as the engine's words in a problem. */
const ENGINE_ERROR = /Cannot (?:read|convert|destructure)|is not (?:a function|iterable)|call stack/;

test('a damaged checkpoint is refused, or keeps its signed text', () => {
  const signedIn = (note) => note.slice(0, note.lastIndexOf('\n\n'));
  fc.assert(
    fc.property(damagedText(checkpoint.note), (note) => {
      const opened = unlessRefused(() => openCheckpoint(note, [signer.publicKey]));
      if (opened)
        expect([opened, signedIn(note)]).toEqual([{ ...checkpoint, note }, signedIn(checkpoint.note)]);
    }),
    runs(2000),
  );
});

test('a damaged checkpoint that is then signed is read exactly as it is written, or refused', () => {
  const { publicKey, privateKey } = signer;
  fc.assert(
    fc.property(damagedText(checkpoint.note.split('\n\n')[0]), (text) => {
      const signature = sign(null, Buffer.from(`${text}\n`), privateKey);
      const line = Buffer.concat([Buffer.from(publicKey.id, 'hex'), signature]).toString('base64');
      const opened = unlessRefused(() =>
        openCheckpoint(`${text}\n\n— ${publicKey.name} ${line}\n`, [publicKey]),
      );
      if (!opened) return;
      expect(text.split('\n', 3)).toEqual([
        publicKey.name,
        String(opened.size),
        opened.root.toString('base64'),
      ]);
      expect(opened.root).toHaveLength(32);
    }),
    runs(1000),
  );
});

test('a damaged key is refused, and is never read as another', () => {
  const known = [signer.publicKey.text, nkeySigner(SEED).publicKey.text];
  const rawOf = ({ key }) => key.export({ format: 'jwk' }).x;
  const raws = parsePublicKeys(known.join('\n')).map(rawOf);
  fc.assert(
    fc.property(damagedText(`# Keys\n${known.join('\n')}\n`), damagedText(SEED), (text, seed) => {
      for (const key of unlessRefused(() => parsePublicKeys(text)) ?? [])
        expect(rawOf(key)).toBe(raws[known.indexOf(key.text)]);
      if (unlessRefused(() => nkeySigner(seed))) expect(seed.trim()).toBe(SEED);
    }),
    runs(1000),
  );
});

test('a proof has one spelling', () => {
  fc.assert(
    fc.property(damagedText(JSON.parse(RECEIPT).entries[0].proof), (text) => {
      const proof = unlessRefused(() => parseProof(text));
      if (proof) expect(formatProof(proof)).toBe(text);
    }),
    runs(2000),
  );
});

test('a damaged receipt is refused, or holds nothing that the real one does not', () => {
  const real = verifyReceipt(RECEIPT, KEYS).entries;
  const words = new Set(wordsIn(RECEIPT));
  fc.assert(
    fc.property(fc.oneof(damagedJson(RECEIPT), damagedText(RECEIPT)), (text) => {
      const { ok, entries, problems } = verifyReceipt(text, KEYS);
      if (!ok) return void expect(problems[0]).not.toMatch(ENGINE_ERROR);
      expect(entries.map(({ hash }) => hash)).toEqual(real.map(({ hash }) => hash));
      expect(real).toMatchObject(entries);
      expect(wordsIn(text).filter((word) => !words.has(word))).toEqual([]);
    }),
    runs(600),
  );
});

test('a damaged report is refused, or keeps its header and its text', () => {
  const header = openReport(REPORT, KEYS);
  const unsigned = (text) =>
    tidyReport(text)
      .split('\n')
      .filter((line) => !REPORT.includes(`\n${line}\n---\n`) || !line.startsWith('signature: '));
  fc.assert(
    fc.property(damagedText(REPORT), (text) => {
      const opened = unlessRefused(() => openReport(text, KEYS));
      if (opened) expect([opened, unsigned(text)]).toEqual([header, unsigned(REPORT)]);
    }),
    runs(1500),
  );
});

test('a damaged envelope is refused, or holds nothing that the real one does not', () => {
  const statement = openStatement(BADGE, KEYS);
  const plain = (word) => String(word).replaceAll('-', '+').replaceAll('_', '/');
  const words = new Set(wordsIn(BADGE).map(plain));
  // A key's id is only a hint, so any will do.
  const isForeign = (word) => !words.has(plain(word)) && !/^[0-9a-f]{0,64}$/.test(word);
  fc.assert(
    fc.property(fc.oneof(damagedJson(BADGE), damagedText(BADGE)), (text) => {
      const opened = unlessRefused(() => openStatement(text, KEYS));
      if (opened) expect([opened, wordsIn(text).filter(isForeign)]).toEqual([statement, []]);
      expect(verifyEvidence(text, KEYS).problems.join()).not.toMatch(ENGINE_ERROR);
    }),
    runs(1000),
  );
});

test('a claim is read before anybody vouches for it, so any payload gives a statement or a refusal', () => {
  const envelope = parseEnvelope(BADGE);
  const payload = JSON.stringify({ ...JSON.parse(envelope.payload), predicate: { kind: 'agent' } });
  fc.assert(
    fc.property(damagedJson(payload), (text) => {
      const claim = unlessRefused(() => claimOf({ ...envelope, payload: Buffer.from(text) }));
      if (!claim) return;
      const { subject, predicateType } = JSON.parse(Buffer.from(text));
      expect([subject.length, claim.digest, claim.type]).toEqual([
        1,
        subject[0].digest.sha256,
        predicateType,
      ]);
      expect(claim.name).toBe(subject[0].name ?? '');
    }),
    runs(1500),
  );
});
