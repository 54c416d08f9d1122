// Any file of evidence, told by its content: a receipt, an audit report, or a statement such as a badge or an audit pack.

import { hash } from 'node:crypto';
import { BADGE_TYPE } from './badge.ts';
import { openCheckpoint } from './checkpoint.ts';
import type { Entry, Role } from './entry.ts';
import { messageOf, SuretyError } from './errors.ts';
import type { PublicKey } from './keys.ts';
import { verifyReceipt } from './receipt.ts';
import { isReport, openReport, type ReportHeader } from './report.ts';
import { claimOf, openStatement, parseEnvelope, type Statement } from './statement.ts';

/** The in-toto types of an audit pack, and of a stage's record. */
export const [PACK_TYPE, STAGE_TYPE] = ['urn:surety:audit-pack:1', 'urn:surety:stage:1'];

/** What a file came to. */
export interface Evidence {
  readonly ok: boolean;
  readonly problems: readonly string[];
  readonly signer?: string;
  /** What it shows, in a line. */
  readonly says?: string;
  readonly report?: ReportHeader;
  readonly statement?: Statement;
  readonly size?: number;
  readonly entries?: readonly Entry[];
}

/** Whether a text sets out to be a statement. */
export function isStatement(text: string): boolean {
  return /^\ufeff?\s*\{\s*"(?:payloadType|payload|signatures)"/.test(text);
}

/** The role in which a key must be pinned, to be believed about a file. */
export function roleFor(text: string): Role {
  if (!isStatement(text)) return isReport(text) ? 'auditor' : 'ledger';
  try {
    const { type } = claimOf(parseEnvelope(text.trim()));
    return type === PACK_TYPE ? 'ledger' : type === STAGE_TYPE ? 'attester' : 'publisher';
  } catch {
    return 'publisher'; // Verifying it says what is wrong.
  }
}

function ofStatement(
  text: string,
  keys: readonly PublicKey[],
  page?: string,
): Omit<Evidence, 'ok' | 'problems'> {
  const { signer, ...statement } = openStatement(text, keys);
  const { name, digest, type, predicate } = statement;
  if (
    type === PACK_TYPE &&
    page !== undefined &&
    hash('sha256', page.replaceAll('\r\n', '\n'), 'hex') !== predicate.page
  )
    throw new SuretyError('bad-evidence', 'the page beside the audit pack is not the one that was signed');
  const says = {
    [BADGE_TYPE]: () =>
      `a badge: the ${predicate.kind} with the digest ${digest} was ${predicate.verdict} at ${predicate.time}. \`surety badge\` compares files with it`,
    [STAGE_TYPE]: () => `a stage's record: ${predicate.stage}, for ${name} at sha256:${digest}`,
    [PACK_TYPE]: () =>
      `an audit pack, made at ${predicate.made}, of a ledger with ${openCheckpoint(String(predicate.checkpoint), [signer]).size} entries. Its page ${page === undefined ? 'was not beside it' : 'is as it was signed'}`,
  };
  return {
    signer: signer.text,
    statement,
    says: Object.hasOwn(says, type) ? says[type]?.() : `a statement of the type ${type}`,
  };
}

function ofReport(text: string, keys: readonly PublicKey[], now: number): Omit<Evidence, 'ok' | 'problems'> {
  const report = openReport(text, keys);
  const { agent, version, verdict, expires_at: until, signed_by: signer } = report;
  const life = Date.parse(until) > now ? 'is good until' : 'expired at';
  return {
    signer,
    report,
    says: `an audit report: ${verdict}, for ${agent} ${version}. It ${life} ${until}`,
  };
}

/** Where an audit pack's page lies. */
export function pageBeside(file: string): string {
  return `${file.replace(/\.json$/i, '')}.html`;
}

/** Checks a file against the caller's keys, and an audit pack against its `page`. It never throws. */
export function verifyEvidence(
  given: string,
  keys: readonly PublicKey[],
  { page, now = Date.now() }: { page?: string; now?: number } = {},
): Evidence {
  const text = given.replace(/^\ufeff/, '');
  try {
    if (isReport(text) || isStatement(text))
      return {
        ok: true,
        problems: [],
        ...(isReport(text) ? ofReport(text, keys, now) : ofStatement(text, keys, page)),
      };
  } catch (error) {
    return { ok: false, problems: [messageOf(error)] };
  }
  if (!/^\s*\{/.test(text))
    return {
      ok: false,
      problems: ['this is no receipt, report or statement. A page is checked with its audit pack'],
    };
  const check = verifyReceipt(text, keys);
  if (!check.ok) return check;
  const [{ signer, size }, entries] = [check.checkpoint, check.entries.map(({ entry }) => entry)];
  return {
    ok: true,
    problems: [],
    signer: signer.text,
    size,
    entries,
    says: `a receipt: ${entries.length} entries of one turn`,
  };
}
