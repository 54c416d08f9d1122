// Reading options' values.
import { InvalidArgumentError } from 'commander';
import { ROLES, type Role } from '../formats/entry.ts';

const UNITS: Readonly<Record<string, number>> = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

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

/** Roles, with commas between. The option can also be repeated. */
export function parseRoles(text: string, earlier: Role[] = []): Role[] {
  const roles = text.split(',').map((word) => ROLES.find((role) => role === word.trim()));
  if (roles.includes(undefined)) throw new InvalidArgumentError(`The roles are ${ROLES.join(', ')}.`);
  return [...earlier, ...(roles as Role[])];
}
