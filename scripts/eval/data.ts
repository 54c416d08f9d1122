import { readFileSync } from 'node:fs';

/** The rows of a JSON Lines file. */
export function rowsOf<Row>(file: string): Row[] {
  const lines = readFileSync(file, 'utf8').split('\n');
  return lines.filter((line) => line !== '').map((line) => JSON.parse(line));
}

/** A share, with its counts. */
export function share(part: number, whole: number): string {
  return `${((100 * part) / whole).toFixed(1)}% (${part}/${whole})`;
}

/** Prints whether a target was met. A miss fails the run. */
export function target(name: string, isMet: boolean): void {
  console.log(`${isMet ? 'met   ' : 'MISSED'}  ${name}`);
  if (!isMet) process.exitCode = 1;
}
