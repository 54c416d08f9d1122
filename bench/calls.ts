// Governed calls through the library, on a real ledger, beside what SQLite alone costs on the same disk.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { openSurety, type PolicyInput, type Store } from '../dist/index.js';
import { openSqlite } from '../dist/ledger/sqlite.js';
import { awaited, race, ratio, repeated, table, type Work } from './timing.ts';

const POLICY: PolicyInput = {
  agent: 'bench',
  user: 'owner',
  tools: { get_ticket: { effect: 'read' }, save_note: { effect: 'write' } },
};
/** About the size of an entry. */
const ROW = 'x'.repeat(400);
const CONCURRENT = 64;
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

/** A store whose syncs take this much longer. It blocks, as a sync does. */
function slowed(store: Store, micros: number): Store {
  return {
    ...store,
    write(write) {
      const written = store.write(write);
      for (const end = performance.now() + micros / 1000; write.durable && performance.now() < end; );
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

    const { one, many } = await race(
      {
        one: agent,
        many: (count) => Promise.all(Array.from({ length: CONCURRENT }, () => agent(count))),
      },
      600,
    );
    await surety.close();

    const disk = added > 0 ? `slowed to ${SLOW_SYNC_MICROS} µs` : `as it is here, ${sync.toFixed(0)} µs`;
    table(`A call with an effect, with a sync ${disk}`, {
      'one at a time': one,
      '64 at once, each': many / CONCURRENT,
    });
    if (added === padding) ratio('throughput of 64 at once', (one * CONCURRENT) / many, { min: 5 });
  }
}
