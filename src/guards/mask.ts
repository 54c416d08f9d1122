import { type Finding, matchAt, merged, replaced, type Span } from './finding.ts';
import { findNumbers } from './numbers.ts';
import { findSecrets } from './secrets.ts';

/** After a key of JSON, perhaps in a list of numbers. The group is the key's closing quote, with its escapes. */
const JSON_VALUE = /(?<=(\\{0,7}") {0,4}: {0,4}(?:\[[\d\s,.]{0,100})?)\d{1,40}(?=[\s,}\]]|$)/y;

/** What stands in for a span. In place of a JSON number it is quoted, to stay JSON. */
export function inPlaceOf(text: string, { start, end }: Span, replacement: string): string {
  const [number, quote = ''] = matchAt(JSON_VALUE, text, start) ?? [];
  return number?.length === end - start ? quote + replacement + quote : replacement;
}

/** The name of a finding's category, to stand in its place. */
export function maskOf(text: string, finding: Finding): string {
  return inPlaceOf(
    text,
    finding,
    `[${(finding.kind === 'secret' ? finding.kind : finding.type).toUpperCase()}]`,
  );
}

/** Replaces secrets, and card, bank and government numbers, with the name of their category. */
export function maskText(text: string): string {
  const findings = findSecrets(text).concat(findNumbers(text));
  return findings.length === 0 ? text : replaced(text, merged(findings), (finding) => maskOf(text, finding));
}
