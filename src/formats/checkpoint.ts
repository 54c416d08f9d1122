// C2SP tlog-checkpoint, in a C2SP signed-note.
import { sign, verify } from 'node:crypto';
import { decodeBase64 } from './base64.ts';
import { SuretyError } from './errors.ts';
import type { PublicKey, Signer } from './keys.ts';
import { HASH_BYTES, type TreeHead } from './merkle.ts';

/** A signed statement of a ledger's size and root. */
export interface Checkpoint extends TreeHead {
  /** The ledger's name, which is also its keys' name. */
  readonly origin: string;
  /** The signed note. */
  readonly note: string;
  readonly signer: PublicKey;
}

const MAX_NOTE_LENGTH = 100_000;
const KEY_ID_BYTES = 4;
const SIGNATURE_LINE = /^— ([^\s+]+) (\S+)$/;
const CONTROL_CHARACTER = /[^\n\x20-\uffff]/;

/** Signs a tree's size and root. */
export function signCheckpoint({ size, root }: TreeHead, { publicKey, privateKey }: Signer): Checkpoint {
  const text = `${publicKey.name}\n${size}\n${root.toString('base64')}\n`;
  const signature = Buffer.concat([
    Buffer.from(publicKey.id, 'hex'),
    sign(null, Buffer.from(text), privateKey),
  ]);
  const note = `${text}\n— ${publicKey.name} ${signature.toString('base64')}\n`;
  return { origin: publicKey.name, size, root, note, signer: publicKey };
}

/** Verifies a note against the caller's keys, and only then reads it. An attacker controls all of `note`. */
export function openCheckpoint(note: string, keys: readonly PublicKey[]): Checkpoint {
  if (note.length > MAX_NOTE_LENGTH) throw bad(`is longer than ${MAX_NOTE_LENGTH} characters`);
  const split = note.lastIndexOf('\n\n');
  if (split < 0 || !note.endsWith('\n') || CONTROL_CHARACTER.test(note)) throw bad('is not a signed note');

  const text = note.slice(0, split + 1);
  const signer = findSigner(text, note.slice(split + 2, -1).split('\n'), keys);

  const [origin, size = '', root = ''] = text.split('\n');
  if (origin !== signer.name) throw bad('names another ledger than its key does');
  return {
    origin,
    size: parseCount(size, "the checkpoint's size"),
    root: decodeBase64(root, "the checkpoint's root", HASH_BYTES),
    note,
    signer,
  };
}

/** Reads a size or an index: decimal, with no sign or leading zero. */
export function parseCount(text: string, what: string): number {
  if (!/^(?:0|[1-9]\d{0,14})$/.test(text)) throw new SuretyError('bad-evidence', `${what} is malformed`);
  return Number(text);
}

// Unknown keys are ignored. A known key whose signature fails rejects the whole note.
function findSigner(text: string, lines: string[], keys: readonly PublicKey[]): PublicKey {
  let signer: PublicKey | undefined;

  for (const line of lines) {
    const [, name, encoded] = SIGNATURE_LINE.exec(line) ?? [];
    if (!encoded) throw bad('has a malformed signature line');
    const bytes = decodeBase64(encoded, "the checkpoint's signature");
    const id = bytes.toString('hex', 0, KEY_ID_BYTES);

    const known = keys.find((key) => key.name === name && key.id === id);
    if (!known) continue;
    if (!verify(null, Buffer.from(text), known.key, bytes.subarray(KEY_ID_BYTES))) {
      throw bad('does not match its signature');
    }
    signer ??= known;
  }

  if (signer) return signer;
  throw new SuretyError('unknown-signer', 'the checkpoint is not signed by a key that you trust', {
    help: "Get the public key from the ledger's owner, and pass it with `--key`.",
  });
}

function bad(problem: string): SuretyError {
  return new SuretyError('bad-evidence', `the checkpoint ${problem}`);
}
