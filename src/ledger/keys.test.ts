import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { office, tamper } from '../../test/world.ts';
import { openHome } from '../index.ts';
import { verifyReceipt } from '../verify.ts';
import { Keyring } from './keyring.ts';

test.skipIf(process.platform === 'win32')('only its owner can read a home', async () => {
  const { home } = await office();
  const modes = ['.', 'key.json', 'ledger.db', 'ledger.db-wal'].map(
    (name) => statSync(join(home, name)).mode & 0o777,
  );
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
});

test('a lost or broken key is an error, and is never replaced', async () => {
  const { home, close } = await office();
  await close();
  const file = join(home, 'key.json');
  const { seed } = JSON.parse(readFileSync(file, 'utf8'));

  writeFileSync(file, `{"seed":"${seed}" oops`);
  const error = await openHome({ home }).catch((thrown) => thrown);
  expect(error.code).toBe('bad-key');
  expect(error.message).not.toContain(seed.slice(-8));
  rmSync(file);
  await expect(openHome({ home })).rejects.toMatchObject({ code: 'bad-key' });
});

test('rotation keeps the ledger, its held calls and its running agents', async () => {
  const { surety, tools, owner } = await office();
  const [old] = owner.keys();
  const held = await surety.turn({ conversation: 'c', message: 'Mail kit@x.example' }, () =>
    tools.refund({ amount: 5 }),
  );
  const before = await owner.receipt();

  const fresh = await owner.rotate();
  await owner.approve(held.review);
  expect(await surety.resume(held.review)).toBe('refund ran');
  expect(await surety.turn({ conversation: 'c' }, () => tools.send_email({ to: 'kit@x.example' }))).toBe(
    'send_email ran',
  );

  const after = await owner.receipt(held.call);
  expect([verifyReceipt(before, [old]).ok, verifyReceipt(after, [fresh]).ok]).toEqual([true, true]);
  expect(verifyReceipt(after, [old]).ok).toBe(false);
  expect((await owner.verify()).problems).toEqual([]);
});

test('a retired key that has leaked writes nothing', async () => {
  const { owner, home } = await office();
  const stolen = new Keyring(join(home, 'key.json'));
  await owner.rotate();

  const text = JSON.stringify({ v: 1, type: 'leave', chain: 'agent/office', n: 0, time: 0 });
  tamper(home, (db) => {
    db.exec('DROP TRIGGER refuse_retired_keys');
    db.prepare("INSERT INTO entries VALUES (NULL, 'agent/office', 0, NULL, 0, ?, ?, NULL, NULL)").run(
      stolen.mac(text),
      text,
    );
  });
  expect((await owner.verify()).problems).toEqual(['entry 1 was edited or forged']);
});
