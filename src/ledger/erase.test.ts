import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { entriesOf, HOUR, office } from '../../test/world.ts';
import { verifyReceipt } from '../verify.ts';

/** Every byte in a home, its write-ahead log too. */
function bytesIn(home) {
  const files = readdirSync(home, { withFileTypes: true }).filter(
    (file) => file.isFile() && !file.name.endsWith('-shm'),
  );
  return files.map(({ name }) => readFileSync(join(home, name), 'latin1')).join('');
}

test('erased text is gone from every file, and every proof still verifies', async () => {
  const { surety, tools, owner, home } = await office();
  const names = ['alpha', 'bravo', 'charlie'];
  for (let round = 0; round < 150; round++) {
    for (const name of names) {
      const gives = `${name}-secret `.repeat(1 + ((round * 37) % 11) ** 2.5);
      await surety.turn({ conversation: name, message: `${name}-secret` }, () =>
        tools.read_ticket({ gives }),
      );
    }
  }
  const [{ id }] = await entriesOf(owner, { conversation: 'alpha', last: 1, types: ['call'] });
  const receipt = await owner.receipt(id);

  for (const [index, conversation] of names.entries()) {
    expect(bytesIn(home)).toContain(`${conversation}-secret`);
    expect(await owner.erase({ conversation })).toEqual({ bodies: 600, reviews: 0 });
    const left = bytesIn(home);
    expect(names.filter((name) => left.includes(`${name}-secret`))).toEqual(names.slice(index + 1));
  }
  expect((await owner.verify()).problems).toEqual([]);
  expect(verifyReceipt(receipt, owner.keys()).ok).toBe(true);
  expect(
    verifyReceipt(await owner.receipt(id), owner.keys()).entries.map(({ body }) => body),
  ).not.toContainEqual(expect.anything());
});

test('erasure by age spares what is newer, and closes the held calls that it covers', async () => {
  const { tools, owner, clock } = await office();
  const old = await tools.refund({ note: 'old' });
  clock.ahead = 2 * HOUR;
  const recent = await tools.refund({ note: 'recent' });

  expect(await owner.erase({ before: Date.now() + HOUR })).toEqual({ bodies: 1, reviews: 1 });
  expect((await owner.reviews()).map(({ id }) => id)).toEqual([recent.review]);
  expect(await owner.review(old.review)).toMatchObject({ status: 'erased' });
  await expect(owner.erase({})).rejects.toThrow(/needs a conversation/);
});

test('secrets and card, bank and government numbers never reach the disk, held or not', async () => {
  const { surety, tools, owner, home } = await office();
  const values = ['4111 1111 1111 1111', 'GB82WEST12345698765432', '536-22-1874', `ghp_${'a1B2'.repeat(9)}`];
  const text = values.join(' and ');
  await surety.turn({ message: text }, async () => {
    await tools.read_ticket({
      gives: { nested: JSON.stringify({ text }), card: 5555555555554444, password: 'hunter2!' },
    });
    await tools.send_email({ to: `${values[1]}@x.example`, text });
    return text;
  });

  const stored = (bytesIn(home) + (await owner.receipt())).toLowerCase();
  for (const value of [...values, '5555555555554444', 'hunter2!'])
    expect(stored).not.toContain(value.toLowerCase());
  expect(stored).toContain('[card] and [iban] and [ssn] and [secret]');
  expect((await owner.reviews())[0].arguments).toContain(text);
});

test('`record: digests` stores no body', async () => {
  const { surety, tools, owner, home } = await office({ record: 'digests' });
  await surety.turn({ message: 'needle' }, async () => [
    await tools.read_ticket({ gives: 'needle' }),
    await tools.refund({ needle: 1 }),
  ]);
  expect(bytesIn(home)).not.toContain('needle');
  expect(verifyReceipt(await owner.receipt(), owner.keys()).ok).toBe(true);
  expect((await owner.verify()).ok).toBe(true);
});
