import { Option } from 'commander';
import { ENVIRONMENTS } from '../../formats/release.ts';
import { POLICY, parseCount, parseTime, repeated } from '../options.ts';
import { command, program, run } from './command.ts';

/** Adds the commands that test a policy, and audit a release. */
export function addReleasing(): void {
  program.commandsGroup('Test and release:');
  const release = () => import('../release.ts');
  const assure = () => import('../assure.ts');

  command(
    'attest <stage> [package]',
    'sign that a stage was done for this very package; the default is this folder',
    { example: 'test . --evaluation results.json' },
  )
    .option('--note <text>', 'what was done')
    .option('--evaluation <file>', 'what `surety eval --json` printed')
    .action(run(release, 'attest'));
  command(
    'audit [target] [version]',
    'audit a folder, an archive, an agent or a digest; the default is what dev serves',
    { example: '.' },
  )
    .option('--agent <name>', 'the agent')
    .option('--version <version>', 'a version that has been deployed')
    .option('--digest <digest>', 'a package that has been deployed')
    .option('--checklist <file>', 'a checklist to use in place of the pinned one')
    .action(run(() => import('../audit.ts'), 'audit'));
  command('gate [package]', 'exit 1 unless a folder, an archive or a digest has a current pass', {
    example: '.',
  }).action(run(release, 'gate'));
  command('deploy <package>', 'record that an agent serves this package; prod needs a current pass', {
    example: '--env prod .',
  })
    .addOption(new Option('--env <env>', 'where').choices(ENVIRONMENTS).makeOptionMandatory())
    .action(run(release, 'deploy'));
  const debts = command('debts', 'list the findings that are owed', { example: '--agent support' })
    .option('--agent <name>', "only this agent's")
    .option('--all', 'those that are closed too')
    .action(run(release, 'debts'));
  command('drop <numbers...>', 'close debts that nobody will fix; that opens no gate', {
    example: '3 --reason "the tool is gone"',
    under: debts,
  })
    .requiredOption('--reason <text>', 'why')
    .action(run(release, 'drop'));
  const checklist = command('checklist', 'print the pinned checklist', {
    example: '> checklist.yaml',
  }).action(run(release, 'checklist'));
  command('pin <file>', 'make the gates ask for this one', {
    example: 'checklist.yaml',
    under: checklist,
  }).action(run(release, 'pinChecklist'));

  command(
    'replay <file...>',
    'show what a policy makes of recorded conversations; nothing runs or is recorded',
    { example: 'runs.jsonl --policy surety.yaml' },
  )
    .requiredOption('--policy <file>', 'the policy')
    .action(run(() => import('../replay.ts'), 'replay'));

  command('backtest', "replay an agent's record under a policy, and show what would go otherwise", {
    example: '--policy new.yaml --since 7d',
  })
    .requiredOption('--policy <file>', 'the new policy')
    .option('--since <time>', 'from an age such as 7d, or from a date', parseTime)
    .action(run(assure, 'backtest'));
  command('suggest', 'turn repeated approvals into rules and vouched destinations; nothing is applied', {
    example: '--least 5',
  })
    .option('--policy <file>', 'the policy', POLICY)
    .option('--least <count>', 'the fewest conversations with an approval; the default is 3', parseCount)
    .action(run(assure, 'suggest'));
  command('redteam', 'look for ways that data could leave, if the model obeyed every injection', {
    example: '--policy surety.yaml --tools tools.json',
  })
    .option('--policy <file>', 'the policy', POLICY)
    .option('--tools <file>', 'the tools from MCP or OpenAI, or an OpenAPI document')
    .option('--live <file>', 'run your own agent on a poisoned document instead, as this file says')
    .action(run(assure, 'redteam'));
  command('report', 'write a signed audit pack, and a page that shows it', { example: '--to out' })
    .option('--policy <file>', 'a policy to show and to probe; can be repeated', repeated)
    .option('--to <folder>', 'where to write them', 'out')
    .action(run(assure, 'report'));
}
