// A log's fields can hold any JSON. `String` and `Number` throw on some of it, and so does deep recursion.
import { demand } from '../formats/errors.ts';
import { type Json, parsedJson } from '../formats/json.ts';

/** OTLP spends four levels on each level of a call's arguments. */
const MAX_RECORD_DEPTH = 512;
/** The latest time that a `Date` can hold. No count comes near it. */
const MAX_COUNT = 8.64e15;

function fits(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((item) => fits(item, depth - 1));
}

/** Refuses a record that is too deep to walk. */
export function demandShallow(record: unknown): void {
  demand(fits(record, MAX_RECORD_DEPTH), `a record is nested more than ${MAX_RECORD_DEPTH} levels deep`);
}

/** The JSON that a field holds as text. Anything else, and JSON that is too deep to walk, stays as it is. */
export function unpacked(field: Json | undefined): Json | undefined {
  const value = typeof field === 'string' ? parsedJson(field) : undefined;
  return fits(value, MAX_RECORD_DEPTH) ? (value ?? field) : field;
}

/** A field as a name or an id. */
export function nameOf(field: Json | undefined): string {
  return typeof field === 'object' ? JSON.stringify(field) : String(field);
}

/** A field as a number, which may be written as text. NaN if it is neither. */
export function numberOf(field: Json | undefined): number {
  return typeof field === 'number' || typeof field === 'string' ? Number(field) : Number.NaN;
}

/** A field as a count of tokens or milliseconds. Zero if it cannot be one. */
export function countOf(field: Json | undefined): number {
  const count = Math.round(numberOf(field));
  return count > 0 && count <= MAX_COUNT ? count : 0;
}
