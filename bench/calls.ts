// Governed calls through the library, on a real ledger, beside what SQLite alone costs on the same disk.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { scan } from '../dist/guards.js';
import { openSurety, type PolicyInput, type Store, type Surety } from '../dist/index.js';
import { openSqlite } from '../dist/ledger/sqlite.js';
import { INPUTS } from './guards.ts';
import { governedPeer, injectionPeers, piiPeers } from './peers.ts';
import { awaited, race, ratio, repeated, table, type Work } from './timing.ts';

const POLICY: PolicyInput = {
  agent: 'bench',
  user: 'owner',
  tools: { get_ticket: { effect: 'read' }, save_note: { effect: 'write' } },
};
/** About the size of an entry. */
const ROW = 'x'.repeat(400);
const CONCURRENT = 64;
const CALLS_PER_TURN = 20;
const SLOW_SYNC_MICROS = 400;

const TOOLS = {
  get_ticket: ({ id }: { id: string }) => ({ id, status: 'open', subject: 'The printer is on fire' }),
  save_note: (_: { text: string }) => 'saved',
};

function bareCommit(file: string, synchronous: 'NORMAL' | 'FULL'): () => unknown {
  const db = new Sqlite(file);
  db.exec(
    `PRAGMA journal_mode = WAL; PRAGMA synchronous = ${synchronous}; CREATE TABLE rows (id INTEGER PRIMARY KEY, text TEXT)`,
  );
  const insert = db.prepare('INSERT INTO rows (text) VALUES (?)');
  return () => insert.run(ROW);
}

/** Makes calls in turns of a usual length, and waits until those have been scored. */
export function inTurns(surety: Surety, call: (index: number) => Promise<unknown>): Work {
  return async (count) => {
    for (let done = 0; done < count; done += CALLS_PER_TURN)
      await surety.turn({ message: 'Sum up the tickets' }, () =>
        awaited((index) => call(done + index))(Math.min(CALLS_PER_TURN, count - done)),
      );
    await surety.authority();
  };
}

/** Times a read with a result of 4 KB, beside AGT's call with its injection scan. AGT finds no personal data, so it is given each peer that does. */
export async function benchGoverned(folder: string): Promise<void> {
  const [governed, { AGT: poisoned }, pii] = [
    governedPeer('get_ticket'),
    await injectionPeers(),
    await piiPeers(),
  ];
  for (const [name, texts] of Object.entries(INPUTS)) {
    const surety = await openSurety({ policy: POLICY, home: join(folder, `governed-${name}`) });
    const textOf = (index: number): string => texts[index % texts.length] ?? '';
    const tools = surety.govern({ get_ticket: ({ id }: { id: number }) => textOf(id) }, { throws: true });
    // By default a result is searched only for the numbers that are masked in storage, so the whole scan is added.
    const read = async (id: number): Promise<unknown> =>
      scan(await tools.get_ticket({ id }), { guards: ['pii'] });
    const peers = Object.entries(pii).map(([peer, masked]) => [
      `AGT with ${peer}`,
      awaited(async (id) => [
        assert(await governed({ id })),
        await poisoned?.(textOf(id)),
        await masked(textOf(id)),
      ]),
    ]);

    const times: Record<string, number> = await race(
      { Surety: inTurns(surety, read), ...Object.fromEntries(peers) },
      500,
    );
    await surety.close();
    table(`A governed read of 4 KB of ${name}, with its share of turns, checkpoints and scoring`, times);
    for (const peer of Object.keys(pii))
      ratio(`faster than AGT with ${peer}`, (times[`AGT with ${peer}`] ?? 0) / (times.Surety ?? 1), {
        min: 2,
      });
  }
}

/** Times a read call from end to end: both of its entries, their bodies, and its share of the checkpoints. */
export async function benchReads(folder: string): Promise<void> {
  const surety = await openSurety({ policy: POLICY, home: join(folder, 'reads') });
  const tools = surety.govern(TOOLS, { throws: true });
  const commit = bareCommit(join(folder, 'bare.db'), 'NORMAL');
  const read = awaited((index) => tools.get_ticket({ id: `T-${index}` }));

  const times = await race(
    {
      'two bare commits': repeated(() => [commit(), commit()]),
      'a recorded read call': (count) => surety.turn({ message: 'Sum up the tickets' }, () => read(count)),
    },
    1000,
  );
  await surety.close();
  table('A read', times);
  ratio('a read against two bare commits', times['a recorded read call'] / times['two bare commits'], {
    max: 3,
  });
}

function spin(micros: number): void {
  for (const end = performance.now() + micros / 1000; performance.now() < end; );
}

/** A store whose syncs take this much longer. It blocks, as a sync does. */
function slowed(store: Store, micros: number): Store {
  return {
    ...store,
    write(write) {
      const written = store.write(write);
      if (write.durable) spin(micros);
      return written;
    },
  };
}

/** Times calls with effects, one at a time and 64 at once, each in a conversation of its own. */
export async function benchEffects(folder: string): Promise<void> {
  const { sync } = await race({ sync: repeated(bareCommit(join(folder, 'synced.db'), 'FULL')) });
  const padding = Math.max(0, SLOW_SYNC_MICROS - sync);

  for (const added of new Set([0, padding])) {
    const store = slowed(await openSqlite(join(folder, `effects-${added}.db`)), added);
    const surety = await openSurety({ policy: POLICY, home: join(folder, `effects-${added}`), store });
    const tools = surety.govern(TOOLS, { throws: true });
    const save = awaited(async (index) =>
      assert.equal(await tools.save_note({ text: `Called ${index} back` }), 'saved'),
    );
    const agent: Work = (count) => surety.turn({}, () => save(count));

    const commit = bareCommit(join(folder, `synced-${added}.db`), 'FULL');
    const { bare, one, many } = await race(
      {
        bare: repeated(() => [commit(), spin(added)]),
        one: agent,
        many: (count) => Promise.all(Array.from({ length: CONCURRENT }, () => agent(count))),
      },
      600,
    );
    await surety.close();

    const disk = added > 0 ? `slowed to ${SLOW_SYNC_MICROS} µs` : `as it is here, ${sync.toFixed(0)} µs`;
    table(`A call with an effect, with a sync ${disk}`, {
      'a bare synced commit': bare,
      'one at a time': one,
      '64 at once, each': many / CONCURRENT,
    });
    ratio('one at a time, against a bare synced commit', one / bare, { max: 1.5 });
    if (added === padding) ratio('throughput of 64 at once', (one * CONCURRENT) / many, { min: 5 });
  }
}
