// A million entries verified, and a million calls in one process.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { openSurety } from '../dist/index.js';
import { inTurns } from './calls.ts';
import { fill, POLICY } from './opening.ts';
import { ratio, table } from './timing.ts';

const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
/** All that any verifier must do: read each row, and hash it with its body. */
const FLOOR = `
  const rows = require('better-sqlite3')(process.env.SURETY_HOME + '/ledger.db').prepare('SELECT text, body FROM entries').raw();
  const { hash } = require('node:crypto');
  for (const [text, body] of rows.iterate()) hash('sha256', text + (body ?? ''), 'base64');`;
const [ROUNDS, MAX_MB] = [3, 200];
const [CALLS, PARTS] = [1_000_000, 10];

/** Runs Node, and gives its microseconds and its peak megabytes. */
export function measured(
  home: string,
  args: readonly string[],
  expected = 0,
): { micros: number; mb: number; stdout: string } {
  const start = performance.now();
  const options = { env: { SURETY_HOME: home }, encoding: 'utf8', maxBuffer: 2 ** 30 } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--import', PEAK, ...args], options);
  assert.equal(status, expected, `${args.join(' ')}: ${stderr}`);
  return {
    micros: (performance.now() - start) * 1000,
    mb: Number(stderr.trim().split('\n').at(-1)) / 1024,
    stdout,
  };
}

/** Times `surety verify` on a million entries. */
export async function benchVerify(folder: string): Promise<void> {
  const home = join(folder, 'verified');
  await fill(home);
  const rounds = Array.from({ length: ROUNDS }, () => [
    measured(home, ['-e', FLOOR]),
    measured(home, ['dist/cli/main.cjs', 'verify']),
  ]);
  const [floor = 1, ours = 0] = [0, 1].map(
    (side) => rounds.map((round) => round[side]?.micros ?? 0).sort((a, b) => a - b)[ROUNDS >> 1],
  );
  table('A million entries', { 'reading and hashing the rows': floor, 'surety verify': ours });
  ratio('verifying against reading and hashing', ours / floor, { max: 4 });
  const mb = Math.max(...rounds.map(([, verify]) => verify?.mb ?? 0));
  ratio(`its ${mb.toFixed(0)} MB against ${MAX_MB}`, mb / MAX_MB, { max: 1 });
}

/** Makes a million reads in one process, and compares the second half with the first. Caches fill and empty within each. */
export async function benchEndurance(folder: string): Promise<void> {
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  const home = join(folder, 'enduring');
  const surety = await openSurety({ policy: POLICY, home });
  const tools = surety.govern(
    { get_ticket: ({ id }: { id: number }) => ({ id, subject: 'The printer is on fire' }) },
    { throws: true },
  );
  const work = inTurns(surety, (id) => tools.get_ticket({ id }));

  const parts: { micros: number; heap: number; rss: number }[] = [];
  while (parts.length < PARTS) {
    const start = performance.now();
    await work(CALLS / PARTS);
    const micros = ((performance.now() - start) * 1000) / (CALLS / PARTS);
    collect();
    const { heapUsed, rss } = process.memoryUsage();
    parts.push({
      micros: Math.round(micros),
      heap: Math.round(heapUsed / 2 ** 20),
      rss: Math.round(rss / 2 ** 20),
    });
  }
  await surety.close();

  console.log(
    `\nEach tenth of a million calls, in µs a call and in MB. A call stores ${(statSync(join(home, 'ledger.db')).size / CALLS).toFixed(0)} bytes`,
  );
  console.table(parts);
  for (const key of ['micros', 'heap'] as const) {
    const all = parts.map((part) => part[key]);
    const growth = Math.max(...all.slice(PARTS / 2)) / Math.max(...all.slice(0, PARTS / 2));
    ratio(`the second half's most ${key} against the first's`, growth, { max: 1.25 });
  }
}
