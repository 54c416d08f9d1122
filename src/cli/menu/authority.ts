import { Argument } from 'commander';
import { POLICY } from '../options.ts';
import { command, program, run } from './command.ts';

/** Adds the commands for authority, absence, votes and growth. */
export function addAuthority(): void {
  program.commandsGroup('Give and take authority:');
  const authority = () => import('../authority.ts');
  const growth = () => import('../growth.ts');
  const votes = () => import('../votes.ts');

  command('agent <name>', "show an agent's authority, what put it there, and what would raise it", {
    example: 'support',
  })
    .option('--all', 'every change that is kept, and not only the latest')
    .action(run(authority, 'agent'));

  command('feedback <agent>', 'record an outcome: harm drops a standing, and a breach drops to the floor', {
    example: 'support harm --note "refunded twice"',
  })
    .addArgument(new Argument('<outcome>').choices(['good', 'bad', 'harm', 'breach']))
    .option('--turn <id>', 'the turn, or the call, that it is about')
    .option('--note <text>', 'what happened')
    .action(run(authority, 'feedback'));

  command('freeze <agent>', "stop an agent's effects, in every process", { example: 'support' })
    .option('--undo', 'let them go on')
    .action(run(authority, 'freeze'));
  command('reset <agent>', "reset an agent's breaker, which makes it provisional", {
    example: 'support',
  }).action(run(authority, 'reset'));
  command('away', 'say that you are away: only reads and reversible writes go on').action(
    run(authority, 'away'),
  );
  command('back', 'say that you are back').action(run(authority, 'back'));

  command('ballot <id>', 'print a held call, for its approvers to vote on', {
    example: '7f3a > ballot.json',
  }).action(run(votes, 'ballot'));
  command('vote <ballot>', "print your signed vote on a ballot's call", {
    example: 'ballot.json > vote.json',
  })
    .option('--against', 'vote against it, which is a veto if you have one')
    .action(run(votes, 'vote'));
  command('tally <vote...>', 'count signed votes; a quorum approves the call', {
    example: 'ours.json theirs.json',
  }).action(run(votes, 'tally'));

  command('rollback <id>', 'take back a proposal that was applied', { example: '7f3a' }).action(
    run(growth, 'rollback'),
  );

  command('tools <agent>', "list the stages of an agent's tools, or move one", {
    example: 'support --release send_email',
  })
    .option('--quarantine <tool>', 'hold each of its calls')
    .option('--release <tool>', 'make it active again')
    .option('--retire <tool>', 'deny its calls')
    .action(run(growth, 'tools'));

  command('instructions', "print an agent's instructions, with no experiment that has expired", {
    example: '--policy surety.yaml',
  })
    .option('--policy <file>', 'the policy', POLICY)
    .action(run(growth, 'instructions'));

  const memory = program.command('memory').description("work with agents' guarded memories");
  command('tidy', 'archive what is stale and merge duplicates; nothing is deleted', {
    example: '--dry-run',
    under: memory,
  })
    .option('--agent <name>', "only this agent's")
    .option('--dry-run', 'only say what it would do')
    .option('--undo <id>', 'take a tidying back')
    .action(run(growth, 'tidy'));
}
