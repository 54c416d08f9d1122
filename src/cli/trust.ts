// The commands about what an agent is made of, and what it has earned.
import { Argument, Option } from 'commander';
import { ARTEFACT_KINDS } from '../formats/badge.ts';
import { command, program, run } from './command.ts';
import { repeated } from './options.ts';

/** Adds the commands for artefacts. */
export function addArtefactCommands(): void {
  const artefacts = () => import('./artefacts.ts');
  const kind = () =>
    new Option('--kind <kind>', 'in place of the kind that its content tells').choices(ARTEFACT_KINDS);

  command('sign <path>', 'validate a skill, a knowledge folder, an agent or another artefact, and sign it')
    .addOption(kind())
    .option('--ack <id>', 'accept this finding; can be repeated', repeated)
    .option('--reason <text>', 'why, for the badge')
    .option('--dry-run', 'only validate')
    .action(run(artefacts, 'sign'));

  command(
    'badge <path>',
    'show whether an artefact is signed, by whom, and what has changed; exit 1 unless it is signed',
  )
    .addOption(kind())
    .option('--key <file>', "the public keys to trust, in place of the home's")
    .option('--manifest', 'print the text that its digest is of')
    .action(run(() => import('./badge.ts'), 'badge'));

  command('revoke <path>', "stop believing an artefact's statement")
    .option('--reason <text>', 'why, for the ledger')
    .action(run(artefacts, 'revoke'));

  command('pack <path>', 'write an artefact, its parts and their statements to one file')
    .option('-o, --out <file>', 'the default is NAME.surety.tgz')
    .action(run(artefacts, 'pack'));

  command('unpack <file>', 'unpack such a file as a new folder, and show its badge')
    .option('--to <folder>', 'where to put it; the default is here')
    .action(run(artefacts, 'unpack'));

  command('impact <path>', 'list the agents and packs whose badge a change to it would break').action(
    run(artefacts, 'impact'),
  );

  command('quarantine <folder> <document...>', "keep a knowledge folder's documents from retrieval")
    .option('--undo', 'let them back')
    .action(run(artefacts, 'quarantine'));
}

/** Adds the commands for authority, absence and votes. */
export function addAuthorityCommands(): void {
  const authority = () => import('./authority.ts');
  const votes = () => import('./votes.ts');

  command('agent <name>', "show an agent's authority, what put it there, and what would raise it")
    .option('--all', 'every change that is kept, and not only the latest')
    .action(run(authority, 'agent'));

  command('feedback <agent>', 'record an outcome: harm drops a standing, and a breach drops to the floor')
    .addArgument(new Argument('<outcome>').choices(['good', 'bad', 'harm', 'breach']))
    .option('--turn <id>', 'the turn, or the call, that it is about')
    .option('--note <text>', 'what happened')
    .action(run(authority, 'feedback'));

  command('freeze <agent>', "stop an agent's effects, in every process")
    .option('--undo', 'let them go on')
    .action(run(authority, 'freeze'));
  command('reset <agent>', "reset an agent's breaker, which makes it provisional").action(
    run(authority, 'reset'),
  );
  command('away', 'say that you are away: only reads and reversible writes go on').action(
    run(authority, 'away'),
  );
  command('back', 'say that you are back').action(run(authority, 'back'));

  command('ballot <id>', 'print a held call, for its approvers to vote on').action(run(votes, 'ballot'));
  command('vote <ballot>', "print your signed vote on a ballot's call")
    .option('--against', 'vote against it, which is a veto if you have one')
    .action(run(votes, 'vote'));
  command('tally <vote...>', 'count signed votes; a quorum approves the call').action(run(votes, 'tally'));
}

/** Adds the commands for agents that run for long. */
export function addGrowthCommands(): void {
  const growth = () => import('./growth.ts');

  command('rollback <id>', 'take back a proposal that was applied').action(run(growth, 'rollback'));

  command('tools <agent>', "list the stages of an agent's tools, or move one")
    .option('--quarantine <tool>', 'hold each of its calls')
    .option('--release <tool>', 'make it active again')
    .option('--retire <tool>', 'deny its calls')
    .action(run(growth, 'tools'));

  command('instructions', "print an agent's instructions, with no experiment that has expired")
    .option('--policy <file>', 'the policy', 'surety.yaml')
    .action(run(growth, 'instructions'));

  const memory = program.command('memory').description("work with agents' guarded memories");
  command('tidy', 'archive what is stale and merge duplicates; nothing is deleted', memory)
    .option('--agent <name>', "only this agent's")
    .option('--dry-run', 'only say what it would do')
    .option('--undo <id>', 'take a tidying back')
    .action(run(growth, 'tidy'));
}
