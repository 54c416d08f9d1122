// Whether a backtest's memory stays flat, and how its time compares with reading the same ledger once.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { openSurety } from '../dist/index.js';
import { backtest } from '../src/assurance/backtest.ts';
import { Vault } from '../src/ledger/vault.ts';
import { verifyLedger } from '../src/ledger/verify.ts';
import { loadPolicy } from '../src/runtime/load.ts';
import { POLICY } from './opening.ts';
import { ratio, table } from './timing.ts';

const [TURNS, AT_ONCE, MARKS] = [100_000, 250, 5];

async function micros(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) * 1000;
}

/** Backtests 100,000 turns, each in a conversation of its own, with a read and a write. */
export async function benchBacktest(folder: string): Promise<void> {
  const home = join(folder, 'backtest');
  const surety = await openSurety({ policy: POLICY, home });
  const tools = surety.govern({ get_ticket: (_: object) => 'open', save_note: (_: object) => 'saved' });
  const turn = (_: unknown, id: number) =>
    surety.turn({ message: `Note ticket ${id}` }, () =>
      tools.get_ticket({ id }).then(() => tools.save_note({ id })),
    );
  for (let done = 0; done < TURNS; done += AT_ONCE) await Promise.all(Array.from({ length: AT_ONCE }, turn));
  await surety.close();

  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  const [vault, policy, heaps] = [await Vault.open({ home }), await loadPolicy(POLICY), [] as number[]];
  function onProgress(share: number): void {
    if (share < (heaps.length + 1) / MARKS) return;
    collect();
    heaps.push(process.memoryUsage().heapUsed / 2 ** 20);
  }
  const testing = await micros(async () =>
    assert.equal((await backtest(vault, policy, { onProgress })).same, 2 * TURNS),
  );
  const verifying = await micros(() => verifyLedger(vault));
  await vault.close();

  table(`Each of ${TURNS} turns`, { backtest: testing / TURNS, 'verifying the ledger': verifying / TURNS });
  console.log(`the heap after each fifth, in MB: ${heaps.map((heap) => heap.toFixed(1)).join(', ')}`);
  ratio('the heap at the end against that after a fifth', (heaps.at(-1) ?? 0) / (heaps[0] ?? 0), {
    max: 1.1,
  });
}
