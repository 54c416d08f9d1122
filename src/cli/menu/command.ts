import { Command } from 'commander';
import { VERSION } from '../../runtime/version.ts';

/** The `surety` command. */
export const program = new Command('surety')
  .description('Decide each tool call, record it in a signed ledger, and prove it offline.')
  .version(VERSION)
  .addHelpText(
    'after',
    '\n`surety COMMAND --help` has an example. State lives in SURETY_HOME.\nExit 0 is success, 1 a failed check, 2 bad usage or input.',
  )
  .configureHelp({ subcommandTerm: (each) => each.name() })
  .showHelpAfterError('  next  `surety --help` lists the commands.')
  .enablePositionalOptions()
  .exitOverride();

/** Adds a command, which takes `--json`. `example` is what follows its name in the example that its help ends with. */
export function command(usage: string, summary: string, { example = '', under = program } = {}): Command {
  const added = under.command(usage).description(summary).option('--json', 'print JSON');
  const name = nameOf(added);
  const shown = `\nExample:\n  ${name} ${example}`.trimEnd();
  // A command that is only a heading shows the example of the first one under it.
  if (under.options.length === 0 && under.commands.length === 1) under.addHelpText('after', shown);
  return added
    .addHelpText('after', shown)
    .showHelpAfterError(`  next  \`${name} --help\` has its options, and an example.`);
}

function nameOf(added: Command): string {
  return added.parent ? `${nameOf(added.parent)} ${added.name()}` : added.name();
}

/** An action whose module is loaded when it runs. It gets the command's operands, then its options. */
export function run<Name extends string>(
  load: () => Promise<Record<Name, (...args: never[]) => Promise<void>>>,
  name: Name,
) {
  return async (...args: unknown[]): Promise<void> => {
    const options = (args.at(-1) as Command).optsWithGlobals();
    await (await load())[name](...([...args.slice(0, -2), options] as never[]));
  };
}
