// Whether a long record slows the first decision of a process.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { openSurety, type PolicyInput } from '../dist/index.js';
import { ratio, table } from './timing.ts';

const ENTRIES = 1_000_000;
const [AT_ONCE, ROUNDS] = [250, 101];
/** One tool that reads, and one that writes. */
export const POLICY: PolicyInput = {
  agent: 'bench',
  user: 'owner',
  tools: { get_ticket: { effect: 'read' }, save_note: { effect: 'write' } },
};
const TOOLS = { get_ticket: (_: { id: number }) => 'open', save_note: (_: { id: number }) => 'saved' };

/** How many entries a home has. */
export function sizeOf(home: string): number {
  const db = new Sqlite(join(home, 'ledger.db'), { readonly: true });
  const size = db.prepare<[], number>('SELECT max(id) FROM entries').pluck().get() ?? 0;
  db.close();
  return size;
}

/** Gives a home a million entries, of one agent's turns that read, act and are scored. */
export async function fill(home: string, policy: PolicyInput = POLICY): Promise<void> {
  const surety = await openSurety({ policy, home });
  const tools = surety.govern(TOOLS, { throws: true });
  const turn = (_: unknown, id: number): Promise<unknown> =>
    surety.turn({ message: `Note ticket ${id}` }, () =>
      tools.get_ticket({ id }).then(() => tools.save_note({ id })),
    );
  while (sizeOf(home) < ENTRIES) {
    await Promise.all(Array.from({ length: AT_ONCE }, turn));
    await surety.authority();
  }
  await surety.close();
}

/** Microseconds from before opening until a call with an effect has run. */
async function firstCall(home: string): Promise<number> {
  const start = performance.now();
  const surety = await openSurety({ policy: POLICY, home });
  assert.equal(
    await surety.turn({ message: 'Note this' }, () => surety.govern(TOOLS).save_note({ id: 1 })),
    'saved',
  );
  const micros = (performance.now() - start) * 1000;
  await surety.close();
  return micros;
}

/** Times opening a ledger and deciding a call, with a million entries and with none. */
export async function benchOpening(folder: string): Promise<void> {
  const [full, empty] = [join(folder, 'full'), join(folder, 'empty')];
  await fill(full);
  await (await openSurety({ policy: POLICY, home: empty })).close();

  const samples: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    cpSync(empty, `${empty}-${round}`, { recursive: true });
    samples[0].push(await firstCall(`${empty}-${round}`));
    samples[1].push(await firstCall(full));
  }
  const [none = 0, million = 0] = samples.map((each) => each.sort((a, b) => a - b)[ROUNDS >> 1]);
  table('Opening a ledger, and running one call', { 'with no entries': none, 'with a million': million });
  ratio('a million entries against none', million / none, { max: 1.5 });
}
