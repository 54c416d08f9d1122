// An audit report: Markdown under a YAML header, with an Ed25519 signature. An attacker controls every byte of one.
import { sign, verify } from 'node:crypto';
import { decodeBase64 } from './base64.ts';
import { SuretyError } from './errors.ts';
import { parsedJson } from './json.ts';
import { type PublicKey, parsePublicKeys, type Signer } from './keys.ts';

/** What an audit can come to. */
export const AUDIT_VERDICTS = ['pass', 'pass_with_findings', 'fail'] as const;

/** What a report's header says, in the order in which it says it. Times are in ISO 8601. */
export interface ReportHeader {
  readonly agent: string;
  readonly version: string;
  readonly package_digest: string;
  readonly checklist: string;
  readonly checklist_digest: string;
  readonly verdict: (typeof AUDIT_VERDICTS)[number];
  readonly audited_at: string;
  readonly expires_at: string;
  readonly signed_by: string;
}

/** How long a report is good for, in milliseconds. */
export const REPORT_LIFETIME = 30 * 86_400_000;
/** The longest report, in characters. */
export const MAX_REPORT_LENGTH = 2 ** 20;
/** How the digest of a package or a checklist is written. */
export const DIGEST = /^sha256:[0-9a-f]{64}$/;

const FIELDS = [
  'agent',
  'version',
  'package_digest',
  'checklist',
  'checklist_digest',
  'verdict',
  'audited_at',
  'expires_at',
  'signed_by',
] as const;
const OPENING = '---\naudit_report: v1\n';
const PURPOSE = 'agent-audit-report-v1\n';
/** What YAML reads as text without quotes. A time is left bare too. */
const PLAIN =
  /^(?!(?:true|false|null|yes|no|on|off|y|n)$)(?:[a-z][\w.@/-]*|\d+\.\d+\.\d+[\w.+-]*|sha256:\w+|[\d-]{10}T[\d:.]+Z)$/i;
const SIGNATURE_BYTES = 64;

/** A report's text. With no signer, `signed_by` and `signature` are null. */
export function writeReport(header: Omit<ReportHeader, 'signed_by'>, body: string, signer?: Signer): string {
  const values = { ...header, signed_by: signer?.publicKey.text ?? null };
  const lines = FIELDS.map((name) => {
    const value = values[name];
    return `${name}: ${value !== null && PLAIN.test(value) ? value : JSON.stringify(value)}\n`;
  });
  const [head, rest] = [OPENING + lines.join(''), `---\n\n${body}`];
  const signature = signer
    ? sign(null, Buffer.from(PURPOSE + head + rest), signer.privateKey).toString('base64')
    : null;
  return `${head}signature: ${signature}\n${rest}`;
}

/** A report as it was signed, whatever an editor has done to its start, its end and the ends of its lines. */
export function tidyReport(text: string): string {
  return `${text.trim().replaceAll('\r\n', '\n')}\n`;
}

/** Whether a text sets out to be a report. */
export function isReport(text: string): boolean {
  return /^\s*---\s+audit_report:/.test(text);
}

/** A report's header, once its signature has been checked against the key that it names. Anybody can name a key. */
export function readReport(given: string): ReportHeader {
  if (given.length > MAX_REPORT_LENGTH) throw bad(`is over ${MAX_REPORT_LENGTH} characters`);
  const text = tidyReport(given);
  const end = text.indexOf('\n---\n');
  if (!text.startsWith(OPENING) || end < 0)
    throw bad('does not start with the header of version 1, exactly as it was signed, spaces and all');

  const lines = text.slice(OPENING.length, end).split('\n');
  const values = new Map(lines.map((line) => line.split(/: (.*)/, 2) as [string, string | undefined]));
  const header = Object.fromEntries(
    FIELDS.map((name) => {
      const value = values.get(name) ?? '';
      return [name, value.startsWith('"') ? String(parsedJson(value) ?? '') : value];
    }),
  ) as unknown as ReportHeader;
  const signature = values.get('signature');
  if (!signature || signature === 'null') throw bad('is not signed');
  const isWhole =
    values.size === lines.length &&
    FIELDS.every((name) => header[name] !== '') &&
    [header.package_digest, header.checklist_digest].every((digest) => DIGEST.test(digest)) &&
    AUDIT_VERDICTS.includes(header.verdict) &&
    Date.parse(header.expires_at) - Date.parse(header.audited_at) === REPORT_LIFETIME;
  if (!isWhole) throw bad('has a header with a field that is missing, repeated or wrong');

  const signed = Buffer.from(PURPOSE + text.replace(/^signature: .*\n/m, ''));
  const bytes = decodeBase64(signature, "the report's signature", SIGNATURE_BYTES);
  if (!parsePublicKeys(header.signed_by).some(({ key }) => verify(null, signed, key, bytes)))
    throw bad('does not match its signature');
  return header;
}

/** Verifies a report against the caller's keys. Whether it has expired is the caller's to judge. */
export function openReport(text: string, keys: readonly PublicKey[]): ReportHeader {
  const header = readReport(text);
  if (keys.some((key) => key.text === header.signed_by)) return header;
  throw new SuretyError('unknown-signer', 'the report is not signed by a key that you trust');
}

function bad(problem: string): SuretyError {
  return new SuretyError('bad-evidence', `the report ${problem}`);
}
