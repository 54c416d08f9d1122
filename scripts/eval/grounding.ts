// Grounding's two lanes. Thresholds were tuned on the documents with even ids, so the odd ones give the figures.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { check } from '../../src/grounding/check.ts';
import { type Answered, ground } from '../../src/grounding/ground.ts';
import { callTrespasses } from '../../src/grounding/scope.ts';
import { loadSqlParser } from '../../src/policy/sql.ts';
import { percent, rowsOf, share, target } from './data.ts';

const TARGETS = { 'ragtruth-qa': 0.74, 'ragtruth-summary': 0.68, 'halueval-qa': undefined };
const MISSES = 'docs/grounding-misses.json';

/** Prints each set's figures, and writes the ids of the answers on which `flagged` is wrong. */
export function evaluateGrounding(data: string): void {
  const misses: Record<string, { missed: string; falseAlarms: string }> = {};
  for (const [name, goal] of Object.entries(TARGETS)) {
    const all = rowsOf<Answered & { id: string; hallucinated: boolean }>(
      join(data, 'grounding', `${name}.jsonl`),
    );
    const rows = all
      .filter(({ id }) => Number(id.split('/')[1]) % 2 === 1)
      .map((row) => ({ ...row, ...ground(row) }));
    const [bad = [], good = []] = [true, false].map((side) =>
      rows.filter(({ hallucinated }) => hallucinated === side),
    );
    const [missed, alarms] = [bad.filter(({ flagged }) => !flagged), good.filter(({ flagged }) => flagged)];
    const [markedBad = 0, markedGood = 0] = [bad, good].map(
      (some) => some.filter(({ unsupported }) => unsupported.length > 0).length,
    );
    const accuracy = 1 - (missed.length / bad.length + alarms.length / good.length) / 2;
    misses[name] = {
      missed: missed.map(({ id }) => id).join(' '),
      falseAlarms: alarms.map(({ id }) => id).join(' '),
    };

    console.log(`\n${name}: balanced accuracy ${percent(accuracy)}`);
    console.log(
      `  flagged: ${share(bad.length - missed.length, bad.length)} of hallucinated, ${share(alarms.length, good.length)} of faithful`,
    );
    console.log(
      `  marked: ${share(markedBad, bad.length)} of hallucinated, ${share(markedGood, good.length)} of faithful`,
    );
    if (goal) target(`balanced accuracy of at least ${percent(goal)}`, accuracy >= goal);
    target('at most 5% of faithful answers marked', markedGood <= 0.05 * good.length);
  }
  writeFileSync(MISSES, `${JSON.stringify(misses, null, 2)}\n`);
}

/** Each query is tried under a scope of just its tables, and under its database less one of them. */
export async function evaluateScope(data: string): Promise<void> {
  await loadSqlParser();
  const rows = rowsOf<{ query: string; tables: string[]; db_tables: string[] }>(
    join(data, 'sql', 'spider.jsonl'),
  );
  const inAnswer = (answer: string, tables: string[]): boolean =>
    check({ answer, sources: [], hasSources: false }, { tables }).flagged;
  const forms: Record<string, (row: (typeof rows)[number], scope: string[]) => boolean> = {
    "a call's argument": ({ query }, tables) => callTrespasses({ query }, { tables }),
    'a query in the answer': ({ query }, tables) =>
      inAnswer(`I ran this:\n\`\`\`sql\n${query}\n\`\`\``, tables),
    'a table named in prose': ({ tables: used }, tables) =>
      inAnswer(`This comes from ${used.map((name) => `the ${name} table`).join(' and ')}.`, tables),
    'its subject named in prose': ({ tables: used }, tables) =>
      inAnswer(`I looked at ${used.join(' and ').replaceAll('_', ' ')}.`, tables),
  };

  console.log('\nScope');
  for (const [name, flags] of Object.entries(forms)) {
    const caught = rows.filter((row) =>
      flags(
        row,
        row.db_tables.filter((table) => table.toLowerCase() !== row.tables.at(-1)?.toLowerCase()),
      ),
    );
    const alarms = rows.filter((row) => flags(row, row.tables));
    console.log(
      `  ${name}: recall ${share(caught.length, rows.length)}, false alarms ${share(alarms.length, rows.length)}`,
    );
  }
}
