import { Option } from 'commander';
import { TOKEN_ROLES } from '../../formats/codes.ts';
import { DEFAULT_PORT, parseCount, repeated } from '../options.ts';
import { command, program, run } from './command.ts';

/** Adds the commands for a server, and for those who use one. */
export function addServing(): void {
  program.commandsGroup('Run it for a team:');
  const serve = () => import('../serve.ts');
  const team = () => import('../team.ts');
  const role = () => new Option('--role <role>', 'what it may do').choices(TOKEN_ROLES);

  command('serve', 'run the API and the console', { example: '--port 7431 --policy surety.yaml' })
    .option('--port <port>', 'the port; 0 takes any that is free', parseCount, DEFAULT_PORT)
    .option('--host <address>', 'the address to listen on; the default is loopback')
    .option('--url <url>', 'where people reach it, if that is through a name or a proxy')
    .option('--policy <file>', 'put this policy in force; can be repeated', repeated)
    .option(
      '--rate <count>',
      'the requests a second that one token may make; the default is 2000',
      parseCount,
    )
    .option('--redteam <file>', 'let an admin run this drill of the live red team')
    .option('--no-link', 'print no sign-in link')
    .action(run(serve, 'serve'));
  command(
    'migrate',
    "move this home's ledger from SQLite to the PostgreSQL database in SURETY_DATABASE_URL",
  ).action(run(serve, 'migrate'));

  const token = program.command('token').description("manage a server's tokens");
  command('create <name>', 'print a new token, for an agent or a person of this name', {
    example: 'support --role agent --days 90',
    under: token,
  })
    .addOption(role().makeOptionMandatory())
    .option('--days <count>', 'how long it lasts; the default is until it is revoked', parseCount)
    .action(run(team, 'create'));
  command('link <name>', 'print a link that signs this person in to the console, once', {
    example: 'oncall --role reviewer',
    under: token,
  })
    .addOption(role().default('reviewer'))
    .option('--url <url>', "the server's address")
    .action(run(team, 'link'));
  command('list', 'list the tokens that are in force', { under: token }).action(run(team, 'list'));
  command('revoke <id>', 'end a token', { example: '7f3a', under: token }).action(run(team, 'revoke'));

  const catalog = command('catalog', "list the server's catalog").action(run(team, 'catalog'));
  command('publish <path>', 'add an artefact to it, with its badge', {
    example: 'skills/notes',
    under: catalog,
  }).action(run(team, 'publish'));
  command('install <name>', 'unpack an artefact from it, and show its badge', {
    example: 'notes --to skills',
    under: catalog,
  })
    .option('--to <folder>', 'where to put it; the default is here')
    .action(run(team, 'install'));
}
