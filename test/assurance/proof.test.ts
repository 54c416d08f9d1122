import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../world.ts';

const SAMPLES = ['receipt.json', 'badge.json', 'audit-report.md', 'audit-pack.json'];

function alone() {
  const cwd = scratch();
  cpSync('examples/proof', cwd, { recursive: true });
  cpSync('dist/surety-verify.mjs', join(cwd, 'verify.mjs'));
  return {
    cwd,
    verify: (...files) =>
      spawnSync(process.execPath, ['verify.mjs', 'keys.pub', ...files], { cwd, encoding: 'utf8' }),
  };
}

test('one file, with nothing installed, verifies the samples', () => {
  const { status, stdout } = alone().verify(...SAMPLES);
  expect([status, stdout.match(/^ok/gm).length]).toEqual([0, 4]);
});

test.each(SAMPLES)('and not %s once it is edited', (name) => {
  const { cwd, verify } = alone();
  const text = readFileSync(join(cwd, name), 'utf8');
  writeFileSync(
    join(cwd, name),
    text.replace(/sample|(?<="payload":".{40})./, (found) => (found === 'A' ? 'B' : 'A')),
  );
  expect(verify(name)).toMatchObject({ status: 1, stdout: expect.stringContaining('FAILED') });
});
