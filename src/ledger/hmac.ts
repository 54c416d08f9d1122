// HMAC-SHA-256 (RFC 2104) from two one-shot hashes. `createHmac` gives the same, but making its object costs more
// than hashing an entry does, and every entry is authenticated twice.
import { hash } from 'node:crypto';
import { HASH_BYTES } from '../formats/merkle.ts';

/** Gives the HMAC of some text, in base64url. */
export type Hmac = (text: string) => string;

const BLOCK_BYTES = 64;
const INNER_PAD = 0x36;
const OUTER_PAD = 0x5c;

/** The HMAC key is a 32-byte secret in hex. That fills one block, and stays ASCII when it is padded. */
export function hmacWith(secret: Buffer): Hmac {
  const key = Buffer.from(secret.toString('hex'));
  const inner = String.fromCharCode(...key.map((byte) => byte ^ INNER_PAD));
  const outer = Buffer.concat([key.map((byte) => byte ^ OUTER_PAD)], BLOCK_BYTES + HASH_BYTES);

  return (text) => {
    outer.write(hash('sha256', inner + text, 'binary'), BLOCK_BYTES, 'binary');
    return hash('sha256', outer, 'base64url');
  };
}
