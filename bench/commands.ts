// Whole commands, on a home and on files of a usual size, and of ten times that.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSurety } from '../dist/index.js';
import { INPUTS } from './guards.ts';
import { measured } from './millions.ts';
import { POLICY } from './opening.ts';
import { ratio } from './timing.ts';

const [USUAL, ROUNDS] = [500, 3];

/** Makes so many turns, memories, log lines and so on, and gives the commands that read them. */
async function commandsOn(folder: string, size: number): Promise<string[][]> {
  const file = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const lines = (name: string, each: (n: number) => object): string =>
    file(name, Array.from({ length: size }, (_, n) => JSON.stringify(each(n))).join('\n'));
  const textOf = (n: number): string => INPUTS.prose?.[n % 8]?.slice(0, 1000) ?? '';
  const policy = file('surety.yaml', JSON.stringify({ ...POLICY, growth: { stuck_after: 'off' } }));

  const surety = await openSurety({ policy, home: join(folder, 'home') });
  const tools = surety.govern({
    get_ticket: ({ id }: { id: number }) => `Ticket ${id} is open.`,
    refund: (_: { id: number }) => '',
  });
  const memory = await surety.memory();
  for (let id = 0; id < size; id++) {
    await surety.turn({ message: `See to ticket ${id}` }, async () => {
      await memory.write(`${id}`, await tools.get_ticket({ id: id >> 1 }), { kind: 'fact' });
      if (id % 10 === 0) await tools.refund({ id });
    });
  }
  await surety.close();

  const logs = lines('logs.jsonl', (id) => ({
    id,
    messages: [
      { role: 'user', content: `See to ticket ${id}` },
      {
        role: 'assistant',
        tool_calls: [{ id: 'a', function: { name: 'get_ticket', arguments: `{"id":${id}}` } }],
      },
      { role: 'tool', tool_call_id: 'a', content: textOf(id) },
    ],
  }));
  const many = file(
    'tools.json',
    JSON.stringify(
      Array.from({ length: size / 5 }, (_, n) => ({
        name: `${['get', 'send', 'delete'][n % 3]}_thing_${n}`,
        inputSchema: { properties: { to: {} } },
      })),
    ),
  );
  const drafted = join(folder, 'drafted.yaml');
  return [
    ...[
      'reviews',
      'log -n 20',
      'log',
      'why',
      'agents',
      'agent bench',
      'verdict',
      'receipt',
      'checkpoint',
      'verify',
      'memory tidy --dry-run',
    ].map((each) => each.split(' ')),
    ...['backtest', 'suggest'].map((each) => [each, '--policy', policy]),
    ['report', '--policy', policy, '--to', join(folder, 'report')],
    ['scan', '--jsonl', lines('texts.jsonl', (id) => ({ id, text: textOf(id) }))],
    [
      'ground',
      lines('answers.jsonl', (id) => ({ id, sources: [textOf(id)], answer: textOf(id).slice(0, 300) })),
    ],
    ['replay', logs, '--policy', policy],
    ['init', '--tools', many, '--force', '-o', drafted],
    ['policy', 'check', drafted, '--tools', many],
    ['redteam', '--policy', policy, '--tools', many],
  ];
}

/** Times each command at both sizes. None may grow faster than its input. */
export async function benchCommands(root: string): Promise<void> {
  const rows: Record<string, number[]> = {};
  for (const size of [USUAL, 10 * USUAL]) {
    const folder = join(root, `commands-${size}`);
    mkdirSync(folder);
    for (const words of await commandsOn(folder, size)) {
      // The red team finds that its tools are not declared, and so exits 1.
      const times = Array.from(
        { length: ROUNDS },
        () =>
          measured(join(folder, 'home'), ['dist/cli/main.cjs', ...words], Number(words[0] === 'redteam'))
            .micros,
      );
      const name = words.filter((word) => !word.includes('/')).join(' ');
      rows[name] = [...(rows[name] ?? []), Math.round(Math.min(...times) / 1000)];
    }
  }
  console.log(`\nMilliseconds for a command, with ${USUAL} turns or lines and with ten times as many`);
  console.table(rows);
  ratio(
    'the most that one grows',
    Math.max(...Object.values(rows).map(([usual = 1, large = 0]) => large / usual)),
    { max: 10 },
  );
}
