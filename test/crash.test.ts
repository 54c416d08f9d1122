import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { entriesOf, office, scratch } from './world.ts';

test('four processes that are killed 200 times lose nothing, and use no approval twice', {
  timeout: 300_000,
}, async () => {
  const folder = scratch();
  const [home, notes] = [join(folder, 'home'), join(folder, 'notes')];
  const delays = fc.sample(fc.noBias(fc.integer({ min: 0, max: 250 })), 200);

  async function killOverAndOver() {
    for (let delay = delays.pop(); delay !== undefined; delay = delays.pop()) {
      const writer = spawn(process.execPath, ['test/fixtures/writer.mjs', home, notes], {
        stdio: ['ignore', 'pipe', 'inherit'],
      });
      const exited = once(writer, 'exit');
      await Promise.race([once(writer.stdout, 'data'), exited]);
      await setTimeout(delay);
      writer.kill('SIGKILL');
      expect((await exited)[0]).toBeNull();
    }
  }
  await Promise.all([1, 2, 3, 4].map(killOverAndOver));

  const { owner } = await office({}, { home });
  expect((await owner.verify()).problems).toEqual([]);
  const lines = readFileSync(notes, 'utf8').trim().split('\n');
  const noted = (word) =>
    lines.filter((line) => line.startsWith(`${word} `)).map((line) => line.slice(word.length + 1));
  const calls = await entriesOf(owner, { decision: 'allow' });

  const recorded = new Set(calls.map(({ body }) => body.args.mark));
  expect(noted('error')).toEqual([]);
  expect(noted('call').length).toBeGreaterThanOrEqual(400);
  expect(noted('call').filter((mark) => !recorded.has(mark))).toEqual([]);

  const refunds = calls.filter(({ entry }) => entry.tool === 'refund');
  const approvals = await entriesOf(owner, { types: ['answer'] });
  expect(new Set(refunds.map(({ entry }) => entry.answer)).size).toBe(refunds.length);
  expect(noted('ran').length).toBeGreaterThan(50);
  expect(noted('ran').length).toBeLessThanOrEqual(refunds.length);
  expect(refunds.length).toBeLessThanOrEqual(approvals.length);
});

describe.skipIf(process.platform === 'win32')('no tool runs unrecorded', () => {
  test('when the disk fills', async () => {
    const home = join(scratch(), 'home');
    const script = 'ulimit -f 600; exec "$0" test/fixtures/cramped.mjs "$1"';
    const { ran, refused } = JSON.parse(execFileSync('sh', ['-c', script, process.execPath, home]));
    expect(ran.length).toBeGreaterThan(5);
    expect(refused.length).toBeGreaterThan(200);
    expect(new Set(refused)).toEqual(new Set(['ledger-error']));

    const { owner } = await office({}, { home });
    expect((await entriesOf(owner, { decision: 'allow' })).map(({ body }) => body.args.n)).toEqual(ran);
    expect((await owner.verify()).problems).toEqual([]);
  });

  test('when the store is read-only', async () => {
    const folder = scratch();
    const { home, close } = await office({}, { home: join(folder, 'home') });
    await close();
    for (const path of process.getuid() === 0
      ? [folder, home, ...readdirSync(home).map((name) => join(home, name))]
      : []) {
      chownSync(path, 65534, 65534);
    }
    chmodSync(join(home, 'ledger.db'), 0o400);

    const { ran, refused } = JSON.parse(
      execFileSync(process.execPath, ['test/fixtures/cramped.mjs', home, scratch()]),
    );
    expect([ran, refused.length, refused[0]]).toEqual([[], 400, 'ledger-error']);
  });
});
