// A receipt is one turn's entries with their proofs. An attacker controls every byte of one.
import { type Checkpoint, openCheckpoint } from './checkpoint.ts';
import { chainOf, commitmentTo, type Entry, entryHash, MAX_ENTRY_BYTES, parseEntry, SALT } from './entry.ts';
import { messageOf, SuretyError } from './errors.ts';
import { isObject, type Json, keysWritten } from './json.ts';
import type { PublicKey } from './keys.ts';
import { leafHash, verifyInclusion } from './merkle.ts';
import { parseProof } from './proof.ts';

/** One entry as a receipt carries it. A body is absent once erased, or when it is another turn's. */
export interface Evidence {
  readonly entry: string;
  readonly proof: string;
  readonly salt?: string;
  readonly body?: string;
}

/** An entry that is proven to be in the ledger. */
export interface ProvenEntry {
  readonly position: number;
  readonly hash: string;
  readonly entry: Entry;
  readonly body?: Json;
}

/** What a receipt proves, or why it proves nothing. */
export type ReceiptCheck =
  | {
      readonly ok: true;
      readonly checkpoint: Checkpoint;
      readonly entries: ProvenEntry[];
      readonly problems: [];
    }
  | { readonly ok: false; readonly problems: string[] };

/** The longest receipt that is written or read, in characters. */
export const MAX_RECEIPT_LENGTH = 256 * 2 ** 20;

const FORMAT = 'surety-receipt/1';
const STRING_FIELDS = [
  ['entry', 'proof'],
  ['entry', 'proof', 'salt', 'body'],
];

/** Writes a receipt. */
export function formatReceipt(entries: readonly Evidence[]): string {
  return `${JSON.stringify({ format: FORMAT, entries }, null, 2)}\n`;
}

/** Checks a receipt offline against the verifier's own keys, and gives the entries that it proves. */
export function verifyReceipt(text: string, keys: readonly PublicKey[]): ReceiptCheck {
  try {
    const evidence = parseReceipt(text);
    const checkpoint = openCheckpoint(parseProof(evidence[0].proof).note, keys);

    const problems: string[] = [];
    const entries = evidence.flatMap((item, index) => {
      try {
        return prove(item, checkpoint);
      } catch (error) {
        problems.push(`item ${index + 1} of the receipt: ${messageOf(error)}`);
        return [];
      }
    });
    if (problems.length === 0) problems.push(...gapsIn(entries));

    return problems.length === 0 ? { ok: true, checkpoint, entries, problems: [] } : { ok: false, problems };
  } catch (error) {
    return { ok: false, problems: [messageOf(error)] };
  }
}

// No field is optional decoration: whatever no proof covers is refused, so that nobody takes it for evidence.
function parseReceipt(text: string): [Evidence, ...Evidence[]] {
  if (text.length > MAX_RECEIPT_LENGTH) throw bad(`the receipt is over ${MAX_RECEIPT_LENGTH} characters`);

  let receipt: unknown;
  try {
    receipt = JSON.parse(text);
  } catch (error) {
    throw bad(`the receipt is not JSON: ${messageOf(error)}`);
  }
  if (!isObject(receipt) || receipt.format !== FORMAT)
    throw bad(`the file is not in the \`${FORMAT}\` format`);

  const { entries } = receipt;
  if (Object.keys(receipt).length !== 2)
    throw bad('the receipt has fields other than `format` and `entries`');
  if (!Array.isArray(entries) || entries.length === 0) throw bad('the receipt has no entries');

  const malformed = entries.findIndex((item) => !isEvidence(item));
  if (malformed >= 0) throw bad(`item ${malformed + 1} of the receipt has missing or unknown fields`);
  const keys = [receipt, ...entries].reduce((count, each) => count + Object.keys(each).length, 0);
  if (keysWritten(text) !== keys) throw bad('the receipt has a field twice');
  return entries as [Evidence, ...Evidence[]];
}

function isEvidence(item: unknown): boolean {
  return (
    isObject(item) &&
    STRING_FIELDS.some(
      (names) => names.length === Object.keys(item).length && names.every((name) => name in item),
    ) &&
    Object.values(item).every((value) => typeof value === 'string' && value.isWellFormed())
  );
}

function prove({ entry: text, proof, salt, body }: Evidence, checkpoint: Checkpoint): ProvenEntry {
  const { index, hashes, note } = parseProof(proof);
  if (note !== checkpoint.note) throw bad('its checkpoint differs from that of the first item');
  if (text.length > MAX_ENTRY_BYTES || !verifyInclusion(leafHash(text), index, hashes, checkpoint)) {
    throw bad(`entry ${index} or its proof was changed`);
  }

  const proven = { position: index, hash: entryHash(text), entry: parseEntry(text) };
  if (salt === undefined || body === undefined) return proven;
  if (!SALT.test(salt) || commitmentTo(salt, body) !== proven.entry.body) {
    throw bad(`the body of entry ${index} was changed`);
  }
  return { ...proven, body: JSON.parse(body) };
}

/** A whole turn is an unbroken stretch of its conversation, from start to seal, the answers that it cites, and its verdict if it has one. */
function gapsIn(proven: readonly ProvenEntry[]): string[] {
  const problems: string[] = [];
  const stretch = proven.filter(({ entry }) => entry.type !== 'answer' && entry.type !== 'verdict');
  const first = stretch[0]?.entry;
  const last = stretch.at(-1)?.entry;

  if (first?.type !== 'turn') problems.push('the entry that starts the turn is missing');
  if (last?.type !== 'seal' || last.turn !== first?.turn) problems.push("the turn's seal is missing");

  for (const [index, { entry, position }] of proven.entries()) {
    if (entry.type === 'verdict' && entry.seal !== stretch.at(-1)?.hash)
      problems.push(`entry ${position} is the verdict of another turn`);
    if (position <= (proven[index - 1]?.position ?? -1)) problems.push(`entry ${position} is out of order`);
  }
  for (const [index, { entry, position }] of stretch.entries()) {
    const before = stretch[index - 1];
    if (before && (entry.prev !== before.hash || chainOf(entry) !== chainOf(before.entry))) {
      problems.push(`entry ${position} does not follow entry ${before.position} in the conversation`);
    }
  }

  const answers = new Map(
    proven.filter(({ entry }) => entry.type === 'answer').map((one) => [one.hash, one]),
  );
  const uncited = new Map(answers);
  for (const { entry, position } of stretch) {
    if (entry.type !== 'call' || entry.answer === undefined) continue;
    if (!answers.has(entry.answer)) problems.push(`the answer that entry ${position} cites is missing`);
    uncited.delete(entry.answer);
  }
  for (const { position } of uncited.values()) problems.push(`entry ${position} is not part of this turn`);

  return problems;
}

function bad(problem: string): SuretyError {
  return new SuretyError('bad-evidence', problem);
}
