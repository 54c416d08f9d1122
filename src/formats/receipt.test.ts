import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { verifyCheckpoint } from '@sigstore/verify/dist/tlog/checkpoint.js';
import { verifyMerkleInclusion } from '@sigstore/verify/dist/tlog/merkle.js';
import { expect, test } from 'vitest';
import { office, scratch } from '../../test/world.ts';
import { openCheckpoint, parseProof, verifyConsistency, verifyReceipt } from '../verify.ts';

/** The receipt of a turn that reads, and then runs an approved call. */
async function issued() {
  const { surety, tools, owner } = await office();
  await owner.approve((await tools.refund({ amount: 5 })).review);
  await surety.turn({ message: 'Go' }, async () => [
    await tools.read_ticket({ id: 'é' }),
    await tools.refund({ amount: 5 }),
  ]);
  return { text: await owner.receipt(), keys: owner.keys(), owner, surety, tools };
}

function edited(text, change) {
  const receipt = JSON.parse(text);
  return JSON.stringify({ ...receipt, entries: change(receipt.entries) });
}

test('a receipt proves its whole turn, with the approval that it used', async () => {
  const { text, keys } = await issued();
  const { entries } = verifyReceipt(text, keys);
  expect(entries.map(({ entry }) => entry.type).join(' ')).toBe(
    'answer turn vouch call result call result seal',
  );
  expect(entries[3].body.args).toEqual({ id: 'é' });
});

test('every changed byte is caught', async () => {
  const { text, keys } = await issued();
  const bytes = Buffer.from(JSON.stringify(JSON.parse(text)));
  const passed = [];
  for (let at = 0; at < bytes.length; at++) {
    const changed = Buffer.from(bytes);
    changed[at] ^= 1 << (at % 7);
    if (verifyReceipt(changed.toString(), keys).ok) passed.push(at);
  }
  expect(bytes.length).toBeGreaterThan(5000);
  expect(passed).toEqual([]);
});

test('every removed, repeated or swapped entry is caught', async () => {
  const { text, keys } = await issued();
  for (const at of JSON.parse(text).entries.keys()) {
    const changes = [
      (all) => all.toSpliced(at, 1),
      (all) => all.toSpliced(at, 0, all[at]),
      (all) => all.with(at, all.at(at - 1)).with(at - 1, all[at]),
    ];
    for (const change of changes)
      expect(verifyReceipt(edited(text, change), keys).problems[0]).toMatch(/entry|seal/);
  }
});

test('the verifier brings the key, and nothing unproven can ride along', async () => {
  const [ours, theirs] = [await issued(), await issued()];
  expect(verifyReceipt(theirs.text, ours.keys).problems[0]).toMatch(/not signed by a key that you trust/);
  expect(verifyReceipt(ours.text, []).ok).toBe(false);
  expect(
    verifyReceipt(
      edited(ours.text, (all) => all.with(0, { ...all[0], note: 'audited' })),
      ours.keys,
    ).ok,
  ).toBe(false);
  for (const junk of ['', '{', 'null', '[]', '['.repeat(100_000), ours.text.slice(0, 900)]) {
    expect(verifyReceipt(junk, ours.keys).problems[0]).toMatch(/not JSON|not in the/);
  }
});

test("a turn's receipt does not show the text of a turn that overlapped it", async () => {
  const { surety, tools, owner } = await office();
  const talk = (word) =>
    surety.turn({ conversation: 'c' }, ({ id }) => tools.read_ticket({ word }).then(() => id));
  const [id] = await Promise.all([talk('mine'), talk('theirs')]);
  const text = await owner.receipt(id);
  expect([verifyReceipt(text, owner.keys()).ok, text.includes('mine'), text.includes('theirs')]).toEqual([
    true,
    true,
    false,
  ]);
});

test('sigstore-js accepts the checkpoint and the proofs', async () => {
  const { text, keys } = await issued();
  const [{ name, id, key }] = keys;
  const log = { baseURL: name, logID: Buffer.from(id, 'hex'), publicKey: key };

  for (const { entry, proof } of JSON.parse(text).entries) {
    const { index, hashes, note } = parseProof(proof);
    const inclusionProof = { logIndex: String(index), hashes, checkpoint: { envelope: note } };
    const checkpoint = verifyCheckpoint({ inclusionProof }, [log]);
    const verify = (leaf) =>
      verifyMerkleInclusion({ inclusionProof, canonicalizedBody: Buffer.from(leaf) }, checkpoint);
    expect(() => verify(entry)).not.toThrow();
    expect(() => verify(`${entry} `)).toThrow();
  }
});

const hasOpenssl = /^OpenSSL [3-9]/.test(String(spawnSync('openssl', ['version']).stdout));

test.skipIf(!hasOpenssl && !process.env.CI)(
  'OpenSSL 3 accepts the signature and the proofs (skipped without it)',
  async () => {
    const { text, keys } = await issued();
    const { entry, proof } = JSON.parse(text).entries[2];
    const { index, hashes, note } = parseProof(proof);
    const [signed, signature] = note.split('\n— ');
    const cwd = scratch();
    const openssl = (command, input) =>
      execFileSync('openssl', command.split(' '), { cwd, input, stdio: 'pipe' });

    writeFileSync(join(cwd, 'key'), keys[0].key.export({ type: 'spki', format: 'pem' }));
    writeFileSync(join(cwd, 'signature'), Buffer.from(signature.split(' ')[1], 'base64').subarray(4));
    const verify = (message) => {
      writeFileSync(join(cwd, 'message'), message);
      return String(openssl('pkeyutl -verify -pubin -inkey key -rawin -in message -sigfile signature'));
    };
    expect(verify(signed)).toMatch(/Verified Successfully/);
    expect(() => verify(signed.replace('\n', '\n1'))).toThrow();

    // RFC 9162, section 2.1.3.2.
    const sha256 = (prefix, ...parts) =>
      openssl('dgst -sha256 -binary', Buffer.concat([Buffer.of(prefix), ...parts]));
    const [, size, root] = signed.split('\n');
    let [node, fn, sn] = [sha256(0, Buffer.from(entry)), index, Number(size) - 1];
    for (const hash of hashes) {
      const isRight = fn % 2 === 1 || fn === sn;
      node = isRight ? sha256(1, hash, node) : sha256(1, node, hash);
      while (isRight && fn % 2 === 0 && fn !== 0) [fn, sn] = [fn >> 1, sn >> 1];
      [fn, sn] = [fn >> 1, sn >> 1];
    }
    expect(node.toString('base64')).toBe(root);
  },
);

test('a later checkpoint proves that it extends an earlier one', async () => {
  const { owner, keys, tools } = await issued();
  const older = await owner.checkpoint();
  for (let call = 0; call < 40; call++) await tools.get_balance();
  const { note, proof } = await owner.checkpointSince(older.note);
  expect(verifyConsistency(older, openCheckpoint(note, keys), proof)).toBe(true);
});
