import { expect, test, vi } from 'vitest';
import { mentionsIn } from '../../policy/paths.ts';
import { program } from './menu.ts';

const below = (command) => command.commands.flatMap((each) => [each, ...below(each)]);
const runnable = below(program).filter(({ options }) => options.length > 0);

test.for(runnable.map((command) => [`${command.parent.name()} ${command.name()}`, command]))(
  'the help of `%s` has an example that it accepts',
  async ([, command]) => {
    const [writeOut, action] = [vi.fn(), vi.fn()];
    command.configureOutput({ writeOut }).action(action).outputHelp();
    const help = writeOut.mock.calls.join('');

    const [, example] = /\nExample:\n {2}surety ([^<>\n]+)/.exec(help);
    await program.parseAsync(example.match(/"[^"]*"|\S+/g), { from: 'user' });
    expect(action).toHaveBeenCalledOnce();
  },
);

test('a command that is a heading for others shows the example of one', () => {
  const headings = below(program).filter((command) => !runnable.includes(command));
  expect(headings.map((command) => command.name())).toEqual(['install', 'policy', 'memory', 'token']);
  for (const heading of headings) {
    const writeOut = vi.fn();
    heading.configureOutput({ writeOut }).outputHelp();
    expect(writeOut.mock.calls.join('')).toContain(`Example:\n  surety ${heading.name()} `);
  }
});

test('a governed tool is seen to run each of them, whatever comes before', () => {
  const tool = { name: 'run', effect: 'critical', path: [], rules: [] };
  const unseen = program.commands
    .map((command) => command.name())
    .filter((name) => !mentionsIn(tool, { line: `pnpm dlx surety ${name}` }).runsSurety);
  expect(unseen).toEqual(['agents', 'agent']);
});
