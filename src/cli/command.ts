import { Command } from 'commander';
import { VERSION } from '../runtime/version.ts';

/** The `surety` command. */
export const program = new Command('surety')
  .description('Decide each tool call, record it in a signed ledger, and prove it offline.')
  .version(VERSION)
  .addHelpText(
    'after',
    '\nState lives in SURETY_HOME. Exit 0 is success, 1 a failed check, 2 bad usage or input.',
  )
  .enablePositionalOptions()
  .exitOverride();

/** Adds a command, which takes `--json`. */
export function command(usage: string, summary: string, parent = program): Command {
  return parent.command(usage).description(summary).option('--json', 'print JSON');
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
