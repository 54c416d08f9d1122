// The keys that records and claims are signed with.
import { createHmac, createPrivateKey, sign, timingSafeEqual, verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { type Signer, signerOf } from '../formats/keys.ts';
import { homeFolder, keyringIn } from '../ledger/vault.ts';

/** Where a key is. The default is the home's own. */
export interface KeyOptions {
  /** A file with an Ed25519 key in PEM or as 32 bytes, or for HS256 with at least 32 bytes. */
  readonly keyPath?: string;
  readonly home?: string;
}

/** Makes and checks signatures, in base64. */
export interface Seal {
  sign(text: string): string;
  verify(text: string, signature: string): boolean;
}

const KEY_BYTES = 32;

function loaded<T>(path: string | undefined, read: (bytes: Buffer) => T): T {
  try {
    if (path === undefined) throw new Error('no `keyPath` was given');
    return read(readFileSync(path));
  } catch (cause) {
    throw new SuretyError('bad-key', `the signing key cannot be used: ${messageOf(cause)}`, { cause });
  }
}

/** An Ed25519 key. */
export function signerFor({ keyPath, home }: KeyOptions): Signer {
  if (keyPath === undefined) return keyringIn(homeFolder({ home })).signer;
  return loaded(keyPath, (bytes) => {
    const { crv, d } =
      bytes.length === KEY_BYTES
        ? { crv: 'Ed25519', d: bytes.toString('base64url') }
        : createPrivateKey(bytes).export({ format: 'jwk' });
    if (crv !== 'Ed25519' || d === undefined) throw new Error('it is not an Ed25519 key');
    return signerOf('trustchain', Buffer.from(d, 'base64url'));
  });
}

/** Whoever can check an HS256 signature can forge one, so it serves only a chain that stays here. */
export function sealFor(algorithm: 'Ed25519' | 'HS256', options: KeyOptions): Seal {
  if (algorithm === 'Ed25519') {
    const { privateKey, publicKey } = signerFor(options);
    return {
      sign: (text) => sign(null, Buffer.from(text), privateKey).toString('base64'),
      verify: (text, signature) =>
        verify(null, Buffer.from(text), publicKey.key, Buffer.from(signature, 'base64')),
    };
  }

  const key = loaded(options.keyPath, (bytes) => {
    if (bytes.length < KEY_BYTES) throw new Error(`it is shorter than ${KEY_BYTES} bytes`);
    return bytes;
  });
  const mac = (text: string): Buffer => createHmac('sha256', key).update(text).digest();
  return {
    sign: (text) => mac(text).toString('base64'),
    verify(text, signature) {
      const [expected, given] = [mac(text), Buffer.from(signature, 'base64')];
      return given.length === expected.length && timingSafeEqual(given, expected);
    },
  };
}
