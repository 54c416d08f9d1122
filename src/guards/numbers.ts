// Card, bank and government numbers.
import { type Finding, matchesOf } from './finding.ts';

/** Not inside a word. An escape such as `\n` or `%20` ends in a word character, yet separates. */
const START = String.raw`(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-F]{2}))`;
const END = '(?![A-Za-z0-9])';
const GAP = String.raw`[ .\u00a0\u2010-\u2013-]`;

const CARD = new RegExp(
  String.raw`${START}(?<!\d\.)(?:\d{12,19}|\d{4}(${GAP})(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{1,4}(\1\d{3})?))${END}`,
  'g',
);
/** Issuers' prefixes, each with the lengths that it issues. */
const ISSUER = new RegExp(
  `^(?:${[
    String.raw`4(?:\d{12}|\d{15}|\d{18})`, // Visa
    String.raw`(?:5[1-5]|2[2-7])\d{14}`, // Mastercard, Mir
    String.raw`3[47]\d{13}`, // American Express
    String.raw`3[0689]\d{12}(?:\d\d)?`, // Diners Club
    String.raw`35\d{14,17}|(?:2131|1800)\d{11}`, // JCB
    String.raw`(?:6\d|8[12])\d{14,17}`, // Discover, UnionPay, RuPay
    String.raw`(?:50(?:18|20|38)|5(?:612|893)|6304|639\d|6759|676[1-3]|0604)\d{8,15}`, // Maestro
  ].join('|')})$`,
);

const SSN = new RegExp(
  String.raw`${START}(?<!\d-)(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}${END}(?!-\d)`,
  'g',
);
const NAMED_SSN =
  /\b(?:ssn|social security(?: number| no)?)\b[^\d\n]{0,20}(\d{3}([ .-]?)\d\d\2\d{4})(?!\d)/dgi;

const IBAN = new RegExp(
  String.raw`${START}[A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?:[ -][A-Z0-9]{4}){2,7}(?:[ -][A-Z0-9]{1,3})?)${END}`,
  'gi',
);
const MIN_IBAN_LENGTH = 15;
/** Every number here has a pair of digits, and most text has none. */
const HAS_DIGITS = /\d\d/;

/** Finds card numbers, IBANs and US social security numbers. */
export function findNumbers(text: string): Finding[] {
  if (!HAS_DIGITS.test(text)) return [];
  const findings: Finding[] = [];
  const add = (type: string, start: number, length: number): void => {
    findings.push({ kind: 'pii', type, start, end: start + length });
  };

  CARD.lastIndex = 0;
  for (let match = CARD.exec(text); match; match = CARD.exec(text)) {
    const [whole, , lastGroup = ''] = match;
    const card = [whole, whole.slice(0, whole.length - lastGroup.length)].find(isCard);
    if (card) add('card', match.index, card.length);
    CARD.lastIndex = match.index + (card?.length ?? 1); // A card can start at a later group of the same digits.
  }

  for (const match of matchesOf(SSN, text)) add('ssn', match.index, match[0].length);
  for (const { indices } of matchesOf(NAMED_SSN, text)) {
    const [start = 0, end = 0] = indices?.[1] ?? [];
    add('ssn', start, end - start);
  }

  for (const match of matchesOf(IBAN, text)) {
    const iban = ibanAtStartOf(match[0]);
    if (iban) add('iban', match.index, iban.length);
  }
  return findings;
}

function isCard(text: string): boolean {
  const digits = text.replace(/\D/g, '');
  if (!ISSUER.test(digits)) return false;

  let sum = 0; // Luhn
  for (let index = 0; index < digits.length; index++) {
    const digit = Number(digits[digits.length - 1 - index]) * (1 + (index % 2));
    sum += digit > 9 ? digit - 9 : digit;
  }
  return sum % 10 === 0;
}

// Written in groups, an IBAN runs on into any short word after it, so groups are dropped until it checks.
function ibanAtStartOf(text: string): string | undefined {
  for (let candidate = text; ; candidate = candidate.replace(/[ -]?[^ -]+$/, '')) {
    const compact = candidate.replace(/[ -]/g, '');
    if (compact.length < MIN_IBAN_LENGTH) return undefined;

    let remainder = 0; // ISO 7064, mod 97-10
    for (const character of compact.slice(4) + compact.slice(0, 4)) {
      const value = Number.parseInt(character, 36);
      remainder = (remainder * (value > 9 ? 100 : 10) + value) % 97;
    }
    if (remainder === 1) return candidate;
  }
}
