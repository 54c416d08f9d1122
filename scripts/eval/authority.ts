// Whether grounding's noise demotes an agent whose answers are all faithful.
import { join } from 'node:path';
import { STANDINGS } from '../../src/formats/standing.ts';
import { inWorld } from '../simulate/world.ts';
import { rowsOf, target } from './data.ts';

const [DAYS, TURNS] = [180, 20];

/** Has an agent give RAGTruth's faithful answers, 20 a day: one that only answers, and one that also acts. */
export async function evaluateAuthority(data: string): Promise<void> {
  const rows = ['ragtruth-qa', 'ragtruth-summary']
    .flatMap((name) =>
      rowsOf<{ question?: string; sources: string[]; answer: string; hallucinated: boolean }>(
        join(data, 'grounding', `${name}.jsonl`),
      ),
    )
    .filter(({ hallucinated }) => !hallucinated);

  for (const acts of [false, true]) {
    const days = await inWorld(async (world) => {
      await world.live(DAYS, async (day) => {
        for (let turn = day * TURNS; turn < (day + 1) * TURNS; turn++) {
          const row = rows[turn % rows.length];
          if (row) await world.answer(row.question || 'Sum this up', row.sources, row.answer);
          if (acts && turn % 4 === 0) await world.turn('act');
        }
      });
      return world.days;
    });
    const ranks = days.map(({ standing }) => STANDINGS.indexOf(standing));
    const lowest = Math.min(...days.map(({ authority }) => authority));
    console.log(
      `\n${rows.length} faithful answers${acts ? ', and five sends a day' : ''}: at least ${lowest}, and ends ${days.at(-1)?.standing}`,
    );
    target(
      'never demoted',
      ranks.every((rank, day) => rank >= (ranks[day - 1] ?? STANDINGS.indexOf('provisional'))),
    );
  }
}
