// The server, in a process of its own: decisions beside their floors, and the console's data with a million entries.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Line } from '../dist/client/line.js';
import { openHome } from '../dist/index.js';
import { startPostgres } from '../scripts/postgres.ts';
import { moveLedger } from '../src/ledger/move.ts';
import { fill, POLICY } from './opening.ts';
import { race, ratio, table, type Work } from './timing.ts';

const MAX_PAGE_MS = 200;

async function start(
  args: string[],
  env: NodeJS.ProcessEnv,
): Promise<{ url: string; stop(): Promise<unknown> }> {
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  process.once('exit', () => child.kill());
  const [line] = await once(createInterface({ input: child.stdout }), 'line');
  return { ...JSON.parse(line), stop: () => (child.kill() ? once(child, 'exit') : Promise.resolve()) };
}

async function surety(folder: string, home: string, database: string) {
  const policy = join(folder, 'bench.yaml');
  writeFileSync(policy, JSON.stringify(POLICY));
  const server = await start(
    ['dist/cli/main.cjs', 'serve', '--json', '--port', '0', '--rate', '1000000', '--policy', policy],
    { SURETY_HOME: home, SURETY_DATABASE_URL: database },
  );
  const owner = await openHome({ home, database });
  const lineOf = async (role: 'agent' | 'admin') =>
    new Line(server.url, { token: (await owner.issueToken({ role, name: 'bench' })).secret });
  const lines = { agent: await lineOf('agent'), admin: await lineOf('admin') };
  await owner.close();
  return { ...server, ...lines };
}

/** Each connection decides calls in a turn of its own. It writes its request by hand, so that the client costs little. */
function deciding(url: string, token: string, turns: readonly string[], tool: string): Work {
  const body = JSON.stringify({ tool, args: { id: 7, note: 'The printer is on fire' } });
  return (times) => {
    let left = times;
    const connections = turns.map(async (turn) => {
      const request = `POST /v1/turns/${turn}/calls HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
      const socket = connect({ port: Number(new URL(url).port), host: '127.0.0.1', noDelay: true });
      while (left-- > 0) {
        socket.write(request);
        assert.match(String(await once(socket, 'data')), /"runs":true/);
      }
      socket.destroy();
    });
    return Promise.all(connections);
  };
}

/** Times decisions over HTTP, on each database, one at a time and on 32 connections. */
export async function benchServer(folder: string): Promise<void> {
  const postgres = await startPostgres();
  try {
    for (const [name, database, min] of [
      ['SQLite', '', 0.4],
      ['PostgreSQL', await postgres.database(), 0.5],
    ] as const) {
      const ours = await surety(folder, join(folder, `served-${name}`), database);
      for (const [tool, SYNCHRONOUS] of [
        ['get_ticket', 'NORMAL'],
        ['save_note', 'FULL'],
      ] as const) {
        const bare = await start(
          ['bench/bare-server.mjs', database ? await postgres.database() : join(folder, `${tool}.db`)],
          { SYNCHRONOUS },
        );
        for (const length of [32, 1]) {
          const turns = await Promise.all(
            Array.from(
              { length },
              async () => (await ours.agent.ask<{ turn: string }>('POST /v1/turns', {})).turn,
            ),
          );
          const times = await race(
            {
              'a bare route': deciding(bare.url, '', turns, tool),
              Surety: deciding(ours.url, ours.agent.token, turns, tool),
            },
            500,
          );
          table(`${tool === 'get_ticket' ? 'A read' : 'A write'} on ${name}, ${length} at once`, times);
          ratio('its rate against the bare route', times['a bare route'] / times.Surety, { min });
        }
        await bare.stop();
      }
      await ours.stop();
    }
  } finally {
    await postgres.remove();
  }
}

/** Times each request that the console's pages make, at its slowest of five, on both databases. */
export async function benchPages(folder: string): Promise<void> {
  const home = join(folder, 'million');
  await fill(home);
  const postgres = await startPostgres();
  try {
    for (const database of ['', await postgres.database()]) {
      if (database) await moveLedger(home, database);
      const { admin, stop } = await surety(folder, home, database);
      const [latest, oldest] = await Promise.all(
        ['', '&cursor=500'].map(
          async (more) =>
            (await admin.ask<{ items: { turn: string }[] }>(`GET /v1/turns?limit=1${more}`)).items[0]?.turn,
        ),
      );
      const paths = [
        'agents',
        'trust/agent/bench',
        'assurance/reviews',
        'assurance/labels',
        'turns',
        'turns?agent=nobody',
        'turns?q=ticket+7',
        'turns?q=nowhere',
        'artefacts',
      ];

      const times: Record<string, number> = {};
      for (const path of [...paths, `turns/${latest}`, `turns/${oldest}`, `turns/${oldest}/receipt`]) {
        for (let round = 0; round < 5; round++) {
          const begun = performance.now();
          await admin.ask(`GET /v1/${path}`);
          times[path] = Math.max(times[path] ?? 0, (performance.now() - begun) * 1000);
        }
      }
      await stop();
      table(`Pages with a million entries, on ${database ? 'PostgreSQL' : 'SQLite'}`, times);
      ratio(`the slowest against ${MAX_PAGE_MS} ms`, Math.max(...Object.values(times)) / 1000 / MAX_PAGE_MS, {
        max: 1,
      });
    }
  } finally {
    await postgres.remove();
  }
}
