import { Option } from 'commander';
import { ARTEFACT_KINDS } from '../../formats/badge.ts';
import { repeated } from '../options.ts';
import { command, program, run } from './command.ts';

/** Adds the commands for artefacts. */
export function addArtefacts(): void {
  program.commandsGroup('Sign what an agent is made of:');
  const artefacts = () => import('../artefacts.ts');
  const kind = () =>
    new Option('--kind <kind>', 'in place of the kind that its content tells').choices(ARTEFACT_KINDS);

  command('sign <path>', 'validate a skill, a knowledge folder, an agent or another artefact, and sign it', {
    example: 'skills/notes',
  })
    .addOption(kind())
    .option('--ack <id>', 'accept this finding; can be repeated', repeated)
    .option('--reason <text>', 'why, for the badge')
    .option('--dry-run', 'only validate')
    .action(run(artefacts, 'sign'));

  command(
    'badge <path>',
    'show whether an artefact is signed, by whom, and what has changed; exit 1 unless it is signed',
    { example: 'skills/notes --key partner.pub' },
  )
    .addOption(kind())
    .option('--key <file>', "the public keys to trust, in place of the home's")
    .option('--manifest', 'print the text that its digest is of')
    .action(run(() => import('../badge.ts'), 'badge'));

  command('revoke <path>', "stop believing an artefact's statement", {
    example: 'skills/notes --reason "it mails logs out"',
  })
    .option('--reason <text>', 'why, for the ledger')
    .action(run(artefacts, 'revoke'));

  command('pack <path>', 'write an artefact, its parts and their statements to one file', {
    example: 'skills/notes -o notes.surety.tgz',
  })
    .option('-o, --out <file>', 'the default is NAME.surety.tgz')
    .action(run(artefacts, 'pack'));

  command('unpack <file>', 'unpack such a file as a new folder, and show its badge', {
    example: 'notes.surety.tgz --to skills',
  })
    .option('--to <folder>', 'where to put it; the default is here')
    .action(run(artefacts, 'unpack'));

  command('impact <path>', 'list the agents and packs whose badge a change to it would break', {
    example: 'skills/notes',
  }).action(run(artefacts, 'impact'));

  command('quarantine <folder> <document...>', "keep a knowledge folder's documents from retrieval", {
    example: 'knowledge/faq refunds.md',
  })
    .option('--undo', 'let them back')
    .action(run(artefacts, 'quarantine'));
}
