// Structured personal data.
import { type Finding, matchAt, merged, WORD_START } from './finding.ts';
import { findNumbers, type Run, runsIn, spansIn } from './numbers.ts';
import { findPhones } from './phones.ts';

const LETTER = String.raw`A-Za-z\u00c0-\u024f`;
const MAILBOX = new RegExp(
  String.raw`(?<=((?<!\\(?=[nrt]))[\w${LETTER}](?:[\w${LETTER}.%+-]|'(?=\w)){0,63}))`,
  'y',
);
const DOMAIN = new RegExp(String.raw`@(?:[\d${LETTER}][\d${LETTER}-]{0,62}\.){1,8}[${LETTER}]{2,24}`, 'y');
/** An image for dense screens, or a git remote. */
const NOT_AN_ADDRESS = /^git@|\.(?:png|jpe?g|gif|svg|webp|js|css)$/i;
const IN_URL_LOGIN = /(?<=:\/\/[^\s/"']{0,200})/y;

const OCTET = String.raw`(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;
const IPV4 = new RegExp(String.raw`${WORD_START}(?<!\d\.)${OCTET}(?:\.${OCTET}){3}(?!\w|\.\d)`, 'g');
/** Loopback, netmasks and the like say nothing of anybody. */
const NOBODYS = /^(?:0|127|255)\./;
const AFTER_VERSION =
  /(?<=(?:version|\bver\.?|\bv\.?|release|build|firmware|section|chapter|clause|§)(?: is| to)?["' :=]{0,6}|[a-z]\/|==)/iy;
/** Spaces and quotes come before it. */
const DIGIT_ZERO = 0x30;
const IPV6_SIGN = /:(?::|(?:[0-9a-f]{1,4}:){6})/iy;
const IPV6 = /(?<=(?<!\w)([0-9a-f]{1,4}(?::[0-9a-f]{1,4}){0,6})):[0-9a-f:]{2,38}(?<=[0-9a-f]|::)(?!\w)/iy;

function findEmails(text: string, findings: Finding[]): void {
  for (let at = text.indexOf('@'); at >= 0; at = text.indexOf('@', at + 1)) {
    const domain = matchAt(DOMAIN, text, at)?.[0];
    const mailbox = domain && matchAt(MAILBOX, text, at)?.[1];
    if (!mailbox || NOT_AN_ADDRESS.test(mailbox + domain)) continue;
    const start = at - mailbox.length;
    if (':/'.includes(text.charAt(start - 1)) && matchAt(IN_URL_LOGIN, text, start)) continue;
    findings.push({ kind: 'pii', type: 'email', start, end: at + domain.length });
  }
}

/** Where an IPv6 address may be. Going from colon to colon is twice as fast as the pattern's own search. */
function signsOfIpv6(text: string): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(':'); at >= 0; at = text.indexOf(':', at + 1)) {
    const next = text.charCodeAt(at + 1);
    const sign = next >= DIGIT_ZERO && matchAt(IPV6_SIGN, text, at)?.[0];
    if (!sign) continue;
    starts.push(at);
    at += sign.length - 1;
  }
  return starts;
}

function findAddresses(text: string, runs: readonly Run[], findings: Finding[]): void {
  const accept = ([address]: RegExpExecArray, start: number): number | false =>
    !NOBODYS.test(address) && !matchAt(AFTER_VERSION, text, start) && address.length;
  for (const run of runs) {
    if (!run.around.includes('.')) continue;
    for (const { start, end } of spansIn(run, IPV4, accept))
      findings.push({ kind: 'pii', type: 'ip', start, end });
  }

  for (const index of signsOfIpv6(text)) {
    const [rest, first = ''] = matchAt(IPV6, text, index) ?? [];
    if (
      rest &&
      /^\w{4}:/.test(first + rest) &&
      /\d/.test(first + rest) &&
      URL.canParse(`http://[${first}${rest}]`)
    ) {
      findings.push({ kind: 'pii', type: 'ip', start: index - first.length, end: index + rest.length });
    }
  }
}

/** Finds email addresses, phone numbers, card numbers, IBANs, US social security numbers and IP addresses. */
export function findPii(text: string): Finding[] {
  const runs = runsIn(text);
  const findings = findNumbers(text, runs);
  findEmails(text, findings);
  findAddresses(text, runs, findings);
  findPhones(text, runs, findings);
  return merged(findings);
}
