// Reading options' values.
import { InvalidArgumentError } from 'commander';

const UNITS: Readonly<Record<string, number>> = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

/** The policy of a command that is given none. */
export const POLICY = 'surety.yaml';

/** Where `surety serve` listens. */
export const DEFAULT_PORT = 7431;

/** A whole number. */
export function parseCount(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

/** A number of seconds. */
export function parseSeconds(text: string): number {
  if (!/^\d{1,6}(?:\.\d+)?$/.test(text)) throw new InvalidArgumentError('Give a number of seconds.');
  return Number(text);
}

/** An age such as `2h`, or an ISO 8601 date, as milliseconds since 1970. */
export function parseTime(text: string): number {
  const [, count, unit = ''] = /^(\d{1,6}) ?([smhdw])$/.exec(text) ?? [];
  if (count) return Date.now() - Number(count) * (UNITS[unit] ?? 0);

  const time = /^\d{4}-\d\d-\d\d(?:$|[T ])/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time))
    throw new InvalidArgumentError('Give an age such as 30m, 2h or 90d, or a date such as 2027-01-31.');
  return time;
}

/** Reads some of these words, with commas between. The option can also be repeated. */
export function listOf(words: readonly string[]): (text: string, earlier?: string[]) => string[] {
  return (text, earlier = []) => {
    const given = text.split(',').map((word) => word.trim());
    if (!given.every((word) => words.includes(word)))
      throw new InvalidArgumentError(`Choose from ${words.join(', ')}.`);
    return [...new Set([...earlier, ...given])];
  };
}

/** Gathers the values of an option that is given several times. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** A number from 0 to 1. */
export function parseShare(text: string): number {
  if (!/^(?:0?\.\d+|[01])$/.test(text))
    throw new InvalidArgumentError('Give a number from 0 to 1, such as 0.05.');
  return Number(text);
}
