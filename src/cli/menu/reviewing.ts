import { Option } from 'commander';
import { parseCount, parseTime } from '../options.ts';
import { command, program, run } from './command.ts';

/** Adds the commands for what waits for the owner, and for what has happened. */
export function addReviewing(): void {
  program.commandsGroup('Answer and look back:');
  const reviews = () => import('../reviews.ts');
  const history = () => import('../history.ts');

  command(
    'reviews [id]',
    'list the held calls, parked texts, proposals and incidents that wait for you, or show one review',
    { example: '--agent support' },
  )
    .option('--agent <name>', "only this agent's")
    .action(run(reviews, 'reviews'));

  command('approve [id...]', 'let a held call run once, release a parked text, or apply a proposal', {
    example: '7f3a --for-conversation',
  })
    .option('--batch', 'approve every pending call of class B')
    .option('--agent <name>', "with --batch, only this agent's")
    .option('--for-conversation', 'also vouch for its destinations, in its conversation, for an hour')
    .action(run(reviews, 'approve'));

  command('deny <id...>', 'refuse held calls or proposals, or uphold what a guard did', {
    example: '7f3a',
  }).action(run(reviews, 'deny'));

  command('dismiss <id...>', 'clear incidents as false alarms, and remember their content', {
    example: '7f3a',
  }).action(run(reviews, 'dismiss'));

  command('log', 'show what was recorded; with --json, an entry a line', {
    example: '--decision deny --since 2h',
  })
    .option('--agent <name>', "only this agent's entries")
    .option('--conversation <id>', "only this conversation's")
    .option('--turn <id>', "only this turn's")
    .option('--tool <name>', "only this tool's")
    .addOption(new Option('--decision <decision>', 'only calls so decided').choices(['allow', 'ask', 'deny']))
    .option('--since <time>', 'from an age such as 2h or 7d, or from a date', parseTime)
    .option('-n, --last <count>', 'only the last few', parseCount)
    .option('--all', 'bookkeeping too: pins, labels of files, limits spent')
    .option('-f, --follow', 'go on with new entries')
    .action(run(history, 'log'));

  command('why [id]', 'explain a decision, by the id of its call or review; the default is the latest', {
    example: '7f3a',
  }).action(run(history, 'why'));

  command('postmortem <id>', 'show an incident as a masked timeline', { example: '7f3a' }).action(
    run(() => import('../postmortem.ts'), 'postmortem'),
  );

  command('erase', 'delete bodies for good; every proof still verifies', { example: '--older-than 90d' })
    .option('--conversation <id>', "this conversation's")
    .option('--agent <name>', "this agent's")
    .option('--older-than <time>', 'those before an age such as 90d, or a date', parseTime)
    .action(run(history, 'erase'));
}
