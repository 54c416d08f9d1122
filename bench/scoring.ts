// Scoring, grounding and importing. Their goals are times and sizes, which depend on the machine.

import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ledger } from '../src/ledger/ledger.ts';
import { booksOf } from '../src/runtime/books.ts';
import { Gate } from '../src/runtime/gate.ts';
import { loadPolicy } from '../src/runtime/load.ts';
import { Places } from '../src/runtime/places.ts';
import { Turn } from '../src/runtime/turn.ts';
import { Verdicts } from '../src/runtime/verdicts.ts';
import { ground, type Trace, verdictOf } from '../src/scoring.ts';
import { measured } from './millions.ts';
import { race, ratio, repeated, table } from './timing.ts';

const GOAL_MICROS = 2000;
const TURNS = 500;
const ordersOf = (count: number): object[] =>
  Array.from({ length: count }, (_, n) => ({
    id: `ORD-${1000 + n}`,
    total: 12.5 * n,
    placed: `2026-03-${10 + (n % 18)}`,
    status: 'shipped',
  }));

/** The microseconds that it takes to read a turn like this one from the ledger, score it, and record its verdict. */
async function recorded(home: string, { calls, answer }: Trace): Promise<number> {
  const policy = await loadPolicy({ agent: 'scored', tools: { '*': { effect: 'read' } } });
  const ledger = await Ledger.open({ home: join(home, 'scoring') });
  const verdicts = new Verdicts(ledger, policy);
  await verdicts.enrol();
  const turn = new Turn(new Gate(policy, booksOf(ledger), new Places(policy, home)));
  for (let n = 0; n < TURNS; n++) {
    for (const { tool, args, result } of calls)
      await turn.result(await turn.call(turn.gate.prepare(tool, args)), 'ok', result);
    await turn.seal('ok', answer);
  }
  await ledger.checkpoint();
  const start = performance.now();
  await verdicts.catchUp();
  const micros = ((performance.now() - start) * 1000) / TURNS;
  await ledger.close();
  return micros;
}

/** The prose is the project's own manual, on which nothing was tuned. */
export async function benchScoring(folder: string): Promise<void> {
  const prose = readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => readFileSync(`docs/${name}`, 'utf8'))
    .join('\n')
    .replace(/```[\s\S]*?```|^\|.*\n/gm, '');
  const answer = prose.slice(20_000, 22_048) + prose.slice(41_000, 43_048);
  const orders = ordersOf(560);
  const report = Array.from(
    { length: 64 },
    (_, n) => `Order ORD-${1000 + n} of $${12.5 * n} was placed on March ${10 + (n % 18)}, and has shipped.`,
  ).join(' ');
  const calls = Array.from(
    { length: 20 },
    (_, n) =>
      ({
        tool: `tool${n % 5}`,
        args: { n },
        result: ordersOf(14),
        decision: 'allow',
        outcome: 'ok',
      }) as const,
  );
  const trace: Trace = {
    agent: 'a',
    outcome: 'ok',
    message: 'Where are my orders?',
    answer: report.slice(0, 1000),
    calls,
    delegates: [],
    screens: [],
  };

  const times = await race({
    'score 20 calls with results of 1 KB': repeated(() => verdictOf(trace)),
    'ground 4 KB against 40 KB of prose': repeated(() =>
      ground({ answer, sources: [prose.slice(0, 40_960)] }),
    ),
    'ground 4 KB of figures against 40 KB of JSON': repeated(() =>
      ground({ answer: report.slice(0, 4096), sources: [orders] }),
    ),
  });
  Object.assign(times, { 'the same verdict, from and into the ledger': await recorded(folder, trace) });
  table('Scoring and grounding', times);
  for (const [name, micros] of Object.entries(times))
    ratio(`${name}, against 2 ms`, micros / GOAL_MICROS, { max: 1 });
}

/** Imports and scores logs of two sizes, each in a process of its own. */
export function benchImport(folder: string): void {
  console.log('\nImporting and scoring');
  const [small = 0, large = 0] = [25_000, 100_000].map((turns) => {
    const file = join(folder, `${turns}.jsonl`);
    for (let n = 0; n < turns; n++) {
      const messages = [
        { role: 'user', content: `Where is order ${n}?` },
        {
          role: 'assistant',
          tool_calls: [{ id: 'a', function: { name: 'get_order', arguments: `{"id":${n}}` } }],
        },
        { role: 'tool', tool_call_id: 'a', content: JSON.stringify(ordersOf(3)) },
        { role: 'assistant', content: `Order ${n} has shipped, and came to $25.` },
      ];
      appendFileSync(file, `${JSON.stringify({ messages })}\n`);
    }
    const { micros, mb, stdout } = measured(join(folder, `home-${turns}`), [
      'dist/cli/main.cjs',
      'import',
      file,
    ]);
    console.log(`  ${stdout.split('\n')[0]} in ${(micros / 1e6).toFixed(0)} s, at most ${mb.toFixed(0)} MB`);
    return mb;
  });
  ratio('memory for four times as many turns', large / small, { max: 1.25 });
}
