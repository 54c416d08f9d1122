import { Option } from 'commander';
import { CHANNELS, KINDS } from '../../guards/finding.ts';
import { listOf, POLICY, parseCount, parseShare } from '../options.ts';
import { command, program, run } from './command.ts';

/** Adds the commands that screen texts and score turns. */
export function addScoring(): void {
  program.commandsGroup('Screen and score:');
  const grades = () => import('../grades.ts');

  command(
    'scan [file...]',
    'look for injections, personal data, secrets, abuse and leaking links; the default is standard input',
    { example: 'mail.txt --guard injection --check' },
  )
    .option('--jsonl', 'read JSON Lines of {id, text, channel}, and print a line of JSON for each')
    .addOption(
      new Option('--channel <channel>', 'how the text reaches the model')
        .choices(CHANNELS)
        .default('document'),
    )
    .option('--guard <guards>', `only these, with commas between: ${KINDS.join(', ')}`, listOf(KINDS))
    .option('--check', 'exit 1 if anything is found')
    .action(run(() => import('../scan.ts'), 'scan'));

  command('agents', 'list agents by the health of their latest turns, the worst first').action(
    run(grades, 'agents'),
  );

  command('verdict [id]', "show a turn's scores; the default is the latest turn", { example: '7f3a' })
    .option('--reveal', 'show what judges said, which takes the turn out of the queue for labels')
    .action(run(grades, 'verdict'));

  command('score', 'give verdicts to the turns that have none, as after a crash', {
    example: '--policy surety.yaml',
  })
    .option('--policy <file>', "the agent's policy", POLICY)
    .action(run(grades, 'score'));

  command('label [id] [labels...]', 'show a turn to label, or label it, as in `correctness=pass`', {
    example: '7f3a correctness=pass',
  })
    .option('--agent <name>', "only this agent's")
    .action(run(grades, 'label'));

  command('judges', 'show how far each judge agrees with the labels').action(run(grades, 'judges'));

  command(
    'ground [file...]',
    'check JSON Lines of {id, question, sources, answer}; the default is standard input',
    { example: 'answers.jsonl --check' },
  )
    .option('--check', 'exit 1 if anything is unsupported')
    .action(run(() => import('../ground.ts'), 'ground'));

  command(
    'eval <file...>',
    'run a suite in YAML, or score recorded trials in JSON Lines, and report pass^k',
    { example: 'suite.yaml -k 5 --junit results.xml' },
  )
    .option('-k, --trials <count>', 'how often to run each case of a suite', parseCount)
    .option('--policy <file>', 'what is expected of recorded trials, and the judges')
    .option('--baseline <file>', 'the --json of an earlier run; exit 1 if this one is worse')
    .option('--tolerance <share>', 'how far pass^k may fall', parseShare, 0)
    .option('--junit <file>', 'write JUnit XML')
    .action(run(() => import('../eval.ts'), 'evaluate'));

  command('import <file...>', 'record and score message logs, Claude Code transcripts or OTLP JSON', {
    example: 'logs.jsonl --agent support',
  })
    .option('--agent <name>', 'the name to record them under')
    .option('--policy <file>', 'the agent, with what is expected of it')
    .action(run(() => import('../import.ts'), 'importLogs'));
}
