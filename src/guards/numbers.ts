// Card, bank and government numbers.
import { type Finding, matchAt, matchesOf, type Span, WORD_START } from './finding.ts';

/** What may stand between the groups of a number. */
export const GAP = String.raw`[ .\u00a0\u2009\u202f\u2010-\u2013-]`;
const END = '(?![A-Za-z0-9])';
const IN_RUN = String.raw`[\d ()./\u00a0\u2009\u202f\u2010-\u2013-]`;
/** Digits and what is written between them. Every number but an IBAN lies within one, and most text has few. */
const RUN = new RegExp(String.raw`\d${IN_RUN.repeat(6)}${IN_RUN}*`, 'g');
/** The commonest run by far, perhaps with its hour. */
const ONLY_A_DATE = /^(?:19|20)\d\d-[01]\d-[0-3]\d(?: \d\d)?\D{0,3}$/;
/** Enough of the text around a run to see what it is part of. */
const MARGIN = 8;

/** Cards and social security numbers have these, and addresses and versions do not. */
const FOUR_DIGITS = /\d\d\d\d/;
const CARD = new RegExp(
  String.raw`${WORD_START}(?<!\d\.)(?:\d{12,19}|\d{4}(${GAP})(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{1,4}(\1\d{3})?))${END}`,
  'g',
);
const MIN_CARD_LENGTH = 12;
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
  String.raw`${WORD_START}(?<!\d-)(?!000|666)\d{3}([ .-]?)(?!00)\d\d\1(?!0000)\d{4}${END}(?!-\d)`,
  'g',
);
const MIN_SSN_LENGTH = 9;
const AFTER_SSN_NAME = /(?<=(?:ssn|social[ _]?security|itin)(?![a-z])[^\d\n]{0,30})/iy;
/** A person's id or account number may well be that. */
const AFTER_ID = /(?<=(?:id|account)(?:[ _]?(?:number|no\.?))?(?: is)?[\\"' :=#]{1,8})/iy;
const AFTER_CARD_NAME = /(?<=(?:card|account|visa|amex|\bcc|karte|carte|tarjeta)[^\d\n]{0,30})/iy;

/** What a number is called when it is nobody's personal data. */
const LABEL =
  'order|invoice|tracking|shipment|parcel|serial|sku|isbn|ean|imei|ticket|ref(?:erence)?|confirmation|booking|transaction|part|item|product|case|account|commit|build|version|timestamp|[a-z]{0,20}_id|id|uid';
const AFTER_LABEL = new RegExp(
  String.raw`(?<=(?<![a-z])(?:${LABEL})(?:[ _]?(?:number|num|no\.?|nr\.?|id|code))?(?: is| was)?[\\"' :=#]{1,8})`,
  'iy',
);

const IBAN = new RegExp(
  String.raw`\d\d(?<=${WORD_START}[A-Z]{2}\d\d)(?:[A-Z0-9]{11,30}|(?:[ -][A-Z0-9]{4}){2,7}(?:[ -][A-Z0-9]{1,3})?)${END}`,
  'gi',
);
/** One string in 97 passes the checksum, so a hash or an id must not get that far. */
const IBAN_COUNTRY =
  /^(?:A[DELTZ]|B[AEGHIRY]|C[HRYZ]|D[EJKO]|E[EGS]|F[IKOR]|G[BEILRT]|H[NRU]|I[ELQST]|JO|K[WZ]|L[BCITUVY]|M[CDEKNRTU]|N[ILO]|OM|P[KLST]|QA|R[OSU]|S[ACDEIKMOTV]|T[LNR]|UA|V[AG]|XK|YE)/i;
const HEX_DIGEST = /^(?=..\d\d.*[a-f])[0-9a-f]+$/;
const MIN_IBAN_LENGTH = 15;

/** A run of digits, with a little of the text around it. */
export interface Run extends Span {
  /** The run and its margins. */
  readonly around: string;
  /** Where that starts in the text. */
  readonly offset: number;
}

/** The runs of digits in a text. */
export function runsIn(text: string): Run[] {
  const runs: Run[] = [];
  for (const { 0: run, index: start } of matchesOf(RUN, text)) {
    if (ONLY_A_DATE.test(run)) continue;
    const offset = Math.max(0, start - MARGIN);
    const end = start + run.length;
    runs.push({ start, end, offset, around: text.slice(offset, end + MARGIN) });
  }
  return runs;
}

/** Whether the words before a number say that it is an order's, a product's or the like. */
export function isLabelled(text: string, start: number): boolean {
  return matchAt(AFTER_LABEL, text, start) !== null;
}

/** The matches of a global pattern that start in a run, with their spans in the text. `accept` gives each its length. */
export function spansIn(
  { around, offset, start: first, end: last }: Run,
  pattern: RegExp,
  accept: (match: RegExpExecArray, start: number) => number | false | undefined,
  lead = 0,
): Span[] {
  const spans: Span[] = [];
  for (let match = matchAt(pattern, around, Math.max(0, first - offset - lead)); match; ) {
    const start = offset + match.index;
    if (start >= last) break;
    const length = accept(match, start) || 0;
    if (length > 0) spans.push({ start, end: start + length });
    match = matchAt(pattern, around, match.index + Math.max(1, length)); // A number can start at a later group.
  }
  return spans;
}

/** Finds card numbers, IBANs and US social security numbers. */
export function findNumbers(text: string, runs = runsIn(text)): Finding[] {
  const findings: Finding[] = [];
  const add = (type: string, spans: readonly Span[]): void => {
    for (const { start, end } of spans) findings.push({ kind: 'pii', type, start, end });
  };

  const card = ({ 0: whole, 2: lastGroup = '' }: RegExpExecArray, start: number): number | false => {
    const number = [whole, whole.slice(0, whole.length - lastGroup.length)].find(isCard);
    if (!number) return false;
    return (
      (!isLabelled(text, start) || /\D/.test(number) || matchAt(AFTER_CARD_NAME, text, start) !== null) &&
      number.length
    );
  };
  const ssn = ({ 0: whole, 1: gap }: RegExpExecArray, start: number): number | false => {
    const isUsual =
      gap === '-' &&
      !whole.startsWith('9') &&
      (!isLabelled(text, start) || matchAt(AFTER_ID, text, start) !== null);
    return (isUsual || matchAt(AFTER_SSN_NAME, text, start) !== null) && whole.length;
  };
  for (const run of runs) {
    if (!FOUR_DIGITS.test(run.around)) continue;
    if (run.end - run.start >= MIN_CARD_LENGTH) add('card', spansIn(run, CARD, card));
    if (run.end - run.start >= MIN_SSN_LENGTH) add('ssn', spansIn(run, SSN, ssn));
  }

  for (let match = text.length < MIN_IBAN_LENGTH ? null : matchAt(IBAN, text, 0); match; ) {
    const start = match.index - 2;
    const length = ibanAtStartOf(text.slice(start, match.index + match[0].length))?.length;
    if (length) add('iban', [{ start, end: start + length }]);
    match = matchAt(IBAN, text, match.index + (length ?? 3) - 2);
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
  if (!IBAN_COUNTRY.test(text) || HEX_DIGEST.test(text)) return undefined;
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
