// Ed25519 keys in the text form of C2SP signed-note: `name+id+base64(0x01 || key)`.
import { createPrivateKey, createPublicKey, hash, type KeyObject } from 'node:crypto';
import { SuretyError } from './errors.ts';
import { openSeed, publicNkey } from './nkeys.ts';

/** A named public key. */
export interface PublicKey {
  readonly name: string;
  /** Four bytes in hex. A hint for finding the key, and never proof. */
  readonly id: string;
  readonly key: KeyObject;
  /** The line that {@link parsePublicKeys} reads. */
  readonly text: string;
}

/** A private key with its public half. */
export interface Signer {
  readonly publicKey: PublicKey;
  readonly privateKey: KeyObject;
}

const ED25519 = Buffer.of(1);
const KEY_LINE = /^([^\s+\p{C}]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/]{44})$/u;
/** RFC 8410: what precedes the 32-byte seed in a PKCS #8 key. */
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

function publicKeyOf(name: string, raw: Buffer): PublicKey {
  const typed = Buffer.concat([ED25519, raw]);
  const id = hash('sha256', Buffer.concat([Buffer.from(`${name}\n`), typed]), 'hex').slice(0, 8);
  const key = createPublicKey({
    format: 'jwk',
    key: { kty: 'OKP', crv: 'Ed25519', x: raw.toString('base64url') },
  });
  return { name, id, key, text: `${name}+${id}+${typed.toString('base64')}` };
}

/** The signer that a 32-byte seed stands for. */
export function signerOf(name: string, seed: Buffer): Signer {
  const privateKey = createPrivateKey({
    format: 'der',
    type: 'pkcs8',
    key: Buffer.concat([PKCS8_PREFIX, seed]),
  });
  const { x = '' } = createPublicKey(privateKey).export({ format: 'jwk' });
  return { privateKey, publicKey: publicKeyOf(name, Buffer.from(x, 'base64url')) };
}

function fromNkey(text: string): PublicKey | undefined {
  const raw = publicNkey(text);
  return raw && { ...publicKeyOf(text, raw), text };
}

/** The signer that an nkey seed stands for. */
export function nkeySigner(text: string): Signer {
  const { seed, named } = openSeed(text.trim());
  const { privateKey, publicKey } = signerOf('nkey', seed);
  const raw = Buffer.from(publicKey.key.export({ format: 'jwk' }).x ?? '', 'base64url');
  return { privateKey, publicKey: { ...publicKeyOf(named(raw), raw), text: named(raw) } };
}

/** Reads public keys, one a line, as `surety key` prints them, or as nkeys. Blank lines and `#` comments are skipped. */
export function parsePublicKeys(text: string): PublicKey[] {
  const help = 'A public key is the line that `surety key` prints.';
  const keys: PublicKey[] = [];

  for (const [index, spaced] of text.split(/\r\n?|\n/).entries()) {
    const line = spaced.trim();
    if (line === '' || line.startsWith('#')) continue;

    const [, name, encoded] = KEY_LINE.exec(line) ?? [];
    const key =
      name && encoded ? publicKeyOf(name, Buffer.from(encoded, 'base64').subarray(1)) : fromNkey(line);
    if (key?.text !== line)
      throw new SuretyError('bad-key', `line ${index + 1} is not a public key`, { help });
    keys.push(key);
  }

  if (keys.length === 0) throw new SuretyError('bad-key', 'no public key was given', { help });
  return keys;
}
