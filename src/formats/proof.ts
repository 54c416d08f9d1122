// C2SP tlog-proof: one entry's inclusion proof with its checkpoint, as text.
import { decodeBase64 } from './base64.ts';
import { parseCount } from './checkpoint.ts';
import { SuretyError } from './errors.ts';
import { HASH_BYTES } from './merkle.ts';

/** An inclusion proof. Its `note` has not been verified. */
export interface Proof {
  readonly index: number;
  readonly hashes: readonly Buffer[];
  readonly note: string;
}

const HEADER = 'c2sp.org/tlog-proof@v1\nindex ';
const MAX_PROOF_LENGTH = 4096;

/** Writes a proof. */
export function formatProof({ index, hashes, note }: Proof): string {
  const lines = hashes.map((node) => `${node.toString('base64')}\n`);
  return `${HEADER}${index}\n${lines.join('')}\n${note}`;
}

/** Reads a proof. The format's `extra` line is refused: nothing vouches for it, and Surety writes none. */
export function parseProof(text: string): Proof {
  const split = text.indexOf('\n\n');
  if (!text.startsWith(HEADER) || split < 0 || split > MAX_PROOF_LENGTH) {
    throw new SuretyError('bad-evidence', 'the proof is not in the tlog-proof format');
  }

  const [index = '', ...hashes] = text.slice(HEADER.length, split).split('\n');
  return {
    index: parseCount(index, "the proof's index"),
    hashes: hashes.map((line) => decodeBase64(line, 'a hash in the proof', HASH_BYTES)),
    note: text.slice(split + 2),
  };
}
