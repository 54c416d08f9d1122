import { type Finding, matchAt, merged, replaced } from './finding.ts';
import { findNumbers } from './numbers.ts';
import { findSecrets } from './secrets.ts';

/** After a key of JSON, perhaps in a list of numbers. The group is the key's closing quote, with its escapes. */
const JSON_VALUE = /(?<=(\\{0,7}") {0,4}: {0,4}(?:\[[\d ,.]{0,100})?)\d{1,40}(?=[\s,}\]]|$)/y;

/** The name of a finding's category, to stand in its place. In place of a JSON number it is quoted, to stay JSON. */
export function maskOf(text: string, { kind, type, start, end }: Finding): string {
  const [number, quote = ''] = matchAt(JSON_VALUE, text, start) ?? [];
  const mask = `[${(kind === 'secret' ? kind : type).toUpperCase()}]`;
  return number?.length === end - start ? quote + mask + quote : mask;
}

/** Replaces secrets, and card, bank and government numbers, with the name of their category. */
export function maskText(text: string): string {
  const findings = findSecrets(text).concat(findNumbers(text));
  return findings.length === 0 ? text : replaced(text, merged(findings), (finding) => maskOf(text, finding));
}
