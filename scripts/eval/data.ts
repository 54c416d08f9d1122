import { existsSync, readFileSync } from 'node:fs';

/** The folder of public data that a script was given. */
export function dataFolder(script: string): string {
  const [data] = process.argv.slice(2);
  if (data !== undefined && existsSync(data)) return data;
  console.error(
    `usage: npm run ${script} -- FOLDER, where FOLDER holds the data that docs/measurements.md describes`,
  );
  process.exit(2);
}

/** The rows of a JSON Lines file. */
export function rowsOf<Row>(file: string): Row[] {
  const lines = readFileSync(file, 'utf8').split('\n');
  return lines.filter((line) => line !== '').map((line) => JSON.parse(line));
}

/** A share, as a percentage. */
export function percent(rate: number): string {
  return `${(100 * rate).toFixed(rate > 0 && rate < 0.01 ? 2 : 1)}%`;
}

/** A share, with its counts. */
export function share(part: number, whole: number): string {
  return `${percent(part / whole)} (${part}/${whole})`;
}

/** Prints whether a target was met. A miss fails the run. */
export function target(name: string, isMet: boolean): void {
  console.log(`${isMet ? 'met   ' : 'MISSED'}  ${name}`);
  if (!isMet) process.exitCode = 1;
}
