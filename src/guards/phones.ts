// Phone numbers. A few forms are unmistakable; any other has to be called a phone number by the words around it.
import { type Finding, matchAt, WORD_START } from './finding.ts';
import { GAP, isLabelled, type Run, spansIn } from './numbers.ts';

const GROUP = String.raw`(?:${GAP}?\(\d{1,5}\)${GAP}?\d{1,10}|(?:${GAP}|/)\d{1,10})`;
/** Up to seven groups. Any after the number's own are dropped again. */
const CANDIDATE = new RegExp(
  String.raw`(?=[\d+(])${WORD_START}(?<![+#$€£]|\d[.,:/-]|[a-z]-|\b[a-z]{2}\d\d(?: \w{4}){0,6} )(?:\+ ?\d{1,15}|\(\+?\d{1,5}\)${GAP}?\d{1,12}|\d{1,15})${GROUP}{0,6}`,
  'gi',
);
const LAST_GROUP = /[ \u00a0][^ \u00a0]*$/;
/** An extension, where nothing follows that would make the digits part of something else. */
const ENDING = /(?: ?(?:x|ext\.? ?)\d{1,6})?(?![\w@%]|[.,:/-]\d)/iy;
const [MIN_DIGITS, MAX_DIGITS] = [7, 15];

const UNMISTAKABLE = new RegExp(
  `^(?:${[
    String.raw`\(?\+ ?[1-9](?!\d*\.\d+$)(?:\D{0,2}\d){7,14}`, // International
    String.raw`00[1-9]\d{0,2}${GAP}(?:\D{0,2}\d){8,12}`,
    String.raw`(?:1${GAP}?)?(?:\(\d{3}\)${GAP}?\d{3}${GAP}?|\d{3}[.-]\d{3}[.-])\d{4}`, // North American
    String.raw`0[1-9]\d{0,3}(?=(?:\D?\d){6,9}$)(?=.{6})(?:(?:${GAP}|/)\d{2,8}){1,4}(?<=.{11})`, // National, with its trunk prefix
    String.raw`\(\d{2,5}\)${GAP}?\d{3,5}${GAP}\d{3,4}|\(0\d{1,4}\)${GAP}?\d{6,8}`,
  ].join('|')})$`,
);
const SOMETHING_ELSE =
  /^(?:(?:19|20)\d\d([./-])\d\d?\1\d\d?(?!\d)|\d\d?([./-])\d\d?\2(?:19|20)\d\d(?!\d)|\d{1,3}(?:\.\d{1,3}){3}$|\d+\.\d+$|\d{3}-\d\d-\d{4}$|(?:19|20)\d\d[-–](?:19|20)\d\d$)/;

const NAMES =
  '(?:tele|cell|smart)?phones?|t[eé]l(?:[eé](?:fono?|phone)|efone|efoon)?|ph|mob(?:ile?)?|m[oó]vil|cell|celular|handy|fax|sms|whatsapp|hotline|landline|телефон|тел|电话|手机|電話|전화';
const VERBS =
  'call(?:ed|ing|s)?|dial|ring|text(?:ed)?|messages?|contact(?:ed)?|reach(?:ed)?|answering|(?:my|his|her|your) number|anrufen|llam(?:a|ar|e)|appele[rz]';
const AFTER_NAME = new RegExp(
  String.raw`(?<=(?<![a-z])(?:(?:${NAMES})(?:number)?(?![a-z])[^\d]{0,24}|(?:${VERBS})(?![a-z_(])[a-z ,:']{1,26}|(?:office|home|work|desk|[tmf]): ?))`,
  'iy',
);
const BEFORE_NAME = /[ -]\(?(?:office|fax|mobile|cell|home|work)\b/iy;

function digitsIn(text: string): number {
  let count = 0;
  for (let index = 0; index < text.length; index++) if ((text.charCodeAt(index) ^ 0x30) < 10) count += 1;
  return count;
}

/** How much of a candidate is a phone number, with its extension. */
function lengthOf(text: string, start: number, candidate: string): number | false {
  let isNamed: boolean | undefined;
  let named: number | false = false;

  for (let number = candidate; ; number = number.replace(LAST_GROUP, '')) {
    const digits = digitsIn(number);
    if (digits < MIN_DIGITS) return named;

    const ending =
      digits <= MAX_DIGITS && !SOMETHING_ELSE.test(number) && matchAt(ENDING, text, start + number.length);
    if (ending) {
      const length = number.length + ending[0].length;
      if (UNMISTAKABLE.test(number))
        return named || ((number.includes('+') || !isLabelled(text, start)) && length);
      isNamed ??= matchAt(AFTER_NAME, text, start) !== null;
      if (isNamed || matchAt(BEFORE_NAME, text, start + length)) named ||= !isLabelled(text, start) && length;
    }
    if (!LAST_GROUP.test(number)) return named;
  }
}

/** Adds the phone numbers in a text's runs of digits. */
export function findPhones(text: string, runs: readonly Run[], findings: Finding[]): void {
  const accept = ([candidate]: RegExpExecArray, start: number): number | false =>
    lengthOf(text, start, candidate);

  for (const run of runs) {
    for (const { start, end } of spansIn(run, CANDIDATE, accept, '(+'.length))
      findings.push({ kind: 'pii', type: 'phone', start, end });
  }
}
