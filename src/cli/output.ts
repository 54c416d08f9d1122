// Everything that a command prints passes through here, so that no model's or tool's text can drive a terminal.
import { once } from 'node:events';
import { messageOf, type SuretyError } from '../formats/errors.ts';
import { harmless } from '../formats/text.ts';

/** The options that every command has. */
export interface Common {
  readonly json?: boolean;
}

/** The exit status of a failed check. */
export const FAILED = 1;
/** The exit status of bad usage or input. */
export const BAD_USAGE = 2;

const LABEL_WIDTH = 6;
const BAR_WIDTH = 30;

async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

/** Prints lines. A newline inside one is escaped like any other control. */
export function print(lines: readonly string[]): Promise<void> {
  return write(lines.map((line) => `${harmless(line)}\n`).join(''));
}

/** Prints a value as one line of JSON, or else as its readable lines. */
export function show({ json }: Common, value: unknown, lines: () => readonly string[]): Promise<void> {
  return print(json ? [JSON.stringify(value)] : lines());
}

/** Prints lines to standard error. */
export function warn(...lines: string[]): void {
  process.stderr.write(lines.map((line) => `${harmless(line)}\n`).join(''));
}

/** Indented lines under one label. */
export function field(label: string, ...lines: readonly string[]): string[] {
  return lines.map((line, index) => `  ${(index === 0 ? label : '').padEnd(LABEL_WIDTH)}${line}`);
}

/** "1 entry", "2 entries". */
export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** Reports an error, and sets the exit status. */
export function report(error: unknown): void {
  // The hook's bundle has another copy of the class than the modules that it loads.
  const known = error instanceof Error && 'help' in error ? (error as SuretyError) : undefined;
  const lines = known?.code === 'bad-policy' ? known.message.split('\n') : [messageOf(error)];
  warn(...lines.map((line) => `surety: ${line}`), ...(known?.help ? field('next', known.help) : []));

  const isCheck =
    known && ['ledger-damaged', 'bad-evidence', 'unknown-signer', 'refused'].includes(known.code);
  process.exitCode = isCheck ? FAILED : BAD_USAGE;
}

/** Rows in columns. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** Draws a bar on standard error, if that is a terminal. With no arguments, it clears it. */
export function progress(share?: number, text = ''): void {
  if (!process.stderr.isTTY) return;
  const filled = '#'.repeat(Math.round(Math.min(1, share || 0) * BAR_WIDTH));
  process.stderr.write(`\r\x1b[K${share === undefined ? '' : `[${filled.padEnd(BAR_WIDTH)}] ${text}`}`);
}
