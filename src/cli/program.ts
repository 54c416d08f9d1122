import { CommanderError } from 'commander';
import { hasCode } from '../formats/errors.ts';
import { program } from './menu/menu.ts';
import { BAD_USAGE, report, warn } from './output.ts';

// A reader such as `head` may leave early. The proxy has a server to end first, and handles this itself.
process.stdout.on('error', (error) => {
  if (!hasCode(error, 'EPIPE')) report(error);
  if (program.args[0] !== 'mcp') process.exit();
});

process.removeAllListeners('warning').on('warning', ({ message }) => warn(`surety: ${message}`));

// It is in the environment so that everything which opens a gate sees it.
program.hook('preAction', (_, chosen) => {
  if (chosen.opts().unattended) process.env.SURETY_UNATTENDED = '1';
});

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : BAD_USAGE;
  else report(error);
});
