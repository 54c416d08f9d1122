import { createCipheriv, createDecipheriv, hkdfSync } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { type PublicKey, parsePublicKeys, type Signer, signerOf } from '../formats/keys.ts';
import { createFile, readIfPresent, replaceFile } from './files.ts';
import { type Hmac, hmacWith } from './hmac.ts';
import type { Sources } from './sources.ts';

/** The key file. A retired key can still check and decrypt what it made, but its seed is gone. */
interface KeyFile {
  readonly version: number;
  readonly origin: string;
  readonly seed: string;
  /** `until` is the ledger's size when the key was retired. It authenticates no row from there on. */
  readonly retired: readonly { publicKey: string; secret: string; until?: number }[];
}

interface Generation {
  readonly publicKey: PublicKey;
  readonly secret: Buffer;
  readonly mac: Hmac;
  readonly until: number;
}

const KEY_FILE_VERSION = 1;
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const HEADER_BYTES = 4 + NONCE_BYTES;
/** 132 bits of base64. */
const MAC_LENGTH = 22;
/** 96 bits of base64. Whoever lacks the key cannot search for collisions. */
const KEYED_HASH_LENGTH = 16;

function derive(secret: Buffer, purpose: string): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, '', `surety ${purpose}`, KEY_BYTES));
}

function generationOf(publicKey: PublicKey, secret: Buffer, until = Number.POSITIVE_INFINITY): Generation {
  return { publicKey, secret, until, mac: hmacWith(derive(secret, 'row')) };
}

function macOf({ mac }: Generation, text: string): string {
  return mac(text).slice(0, MAC_LENGTH);
}

/** A home's signing key and the keys derived from it, as the key file held them when it was read. */
export class Keyring {
  readonly signer: Signer;
  /** The signing key's number, from 0. */
  readonly generation: number;
  readonly #file: string;
  readonly #content: KeyFile;
  readonly #generations: readonly Generation[];
  readonly #current: Generation;
  readonly #keyedHash: Hmac;

  /** Makes the key file, unless it is there. Of two processes that race, one key wins for both. */
  static create(file: string, sources: Sources): void {
    if (existsSync(file)) return;
    const origin = `surety/${sources.random(8)}`;
    const content: KeyFile = {
      version: KEY_FILE_VERSION,
      origin,
      seed: sources.random(KEY_BYTES),
      retired: [],
    };
    createFile(file, JSON.stringify(content));
  }

  constructor(file: string) {
    this.#file = file;
    try {
      this.#content = JSON.parse(readFileSync(file, 'utf8'));
      const { version, origin, seed, retired } = this.#content;
      if (version !== KEY_FILE_VERSION) throw new Error('its format is not one that this release reads');

      this.signer = signerOf(origin, Buffer.from(seed, 'hex'));
      this.#current = generationOf(this.signer.publicKey, derive(Buffer.from(seed, 'hex'), 'secret'));
      const older = retired.map(({ publicKey, secret, until }) =>
        generationOf(parsePublicKeys(publicKey)[0] as PublicKey, Buffer.from(secret, 'hex'), until),
      );
      this.#generations = [...older, this.#current];
    } catch (cause) {
      // A JSON error quotes the text around the fault, which here is the seed.
      const problem = cause instanceof SyntaxError ? 'it is not JSON' : messageOf(cause);
      throw new SuretyError('bad-key', `the key file \`${file}\` cannot be read: ${problem}`, {
        help: 'Restore it from a backup. Without it, move the whole home aside to start a new ledger.',
      });
    }

    this.generation = this.#generations.length - 1;
    // State depends on keyed hashes, so their key comes from the first generation and outlives rotation.
    this.#keyedHash = hmacWith(derive((this.#generations[0] ?? this.#current).secret, 'hash'));
  }

  /** The same file, read again. */
  reloaded(): Keyring {
    return readIfPresent(this.#file) === JSON.stringify(this.#content) ? this : new Keyring(this.#file);
  }

  /** Every key that this ledger has had, the current one first. */
  get publicKeys(): PublicKey[] {
    return this.#generations.map(({ publicKey }) => publicKey).reverse();
  }

  /** The authenticator of a row's text. */
  mac(text: string): string {
    return macOf(this.#current, text);
  }

  /** Whether a row was written by a key that was in use at its position. */
  wrote(row: { generation: number; position: number; text: string; mac: string }): boolean {
    const key = this.#generations[row.generation];
    return (
      key !== undefined && row.position >= 0 && row.position < key.until && macOf(key, row.text) === row.mac
    );
  }

  /** A short keyed hash, for values that state depends on and that must not be readable at rest. */
  readonly hash = (text: string): string => this.#keyedHash(text).slice(0, KEYED_HASH_LENGTH);

  /** AES-256-GCM. The result opens only under the same label. */
  encrypt(label: string, plain: Buffer, sources: Sources): Buffer {
    const header = Buffer.alloc(HEADER_BYTES);
    header.write(sources.random(NONCE_BYTES), header.writeUInt32BE(this.generation), 'hex');
    const key = derive(this.#current.secret, 'cipher');
    const cipher = createCipheriv('aes-256-gcm', key, header.subarray(-NONCE_BYTES)).setAAD(
      Buffer.from(label),
    );
    return Buffer.concat([header, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** Undefined unless a key from generation `oldest` on encrypted these bytes under this label. */
  decrypt(label: string, sealed: Buffer, oldest: number): Buffer | undefined {
    if (sealed.length < HEADER_BYTES + TAG_BYTES || sealed.readUInt32BE() < oldest) return undefined;
    const secret = this.#generations[sealed.readUInt32BE()]?.secret;
    if (!secret) return undefined;

    const nonce = sealed.subarray(HEADER_BYTES - NONCE_BYTES, HEADER_BYTES);
    const cipher = createDecipheriv('aes-256-gcm', derive(secret, 'cipher'), nonce);
    cipher.setAAD(Buffer.from(label)).setAuthTag(sealed.subarray(-TAG_BYTES));
    try {
      return Buffer.concat([cipher.update(sealed.subarray(HEADER_BYTES, -TAG_BYTES)), cipher.final()]);
    } catch {
      return undefined;
    }
  }

  /** Replaces the signing key. The old one goes on authenticating rows until {@link fence}. */
  rotate(sources: Sources): void {
    const { publicKey, secret } = this.#current;
    const retired = [...this.#content.retired, { publicKey: publicKey.text, secret: secret.toString('hex') }];
    replaceFile(this.#file, JSON.stringify({ ...this.#content, seed: sources.random(KEY_BYTES), retired }));
  }

  /** Stops retired keys from authenticating any row from position `until` on. */
  fence(until: number): void {
    const retired = this.#content.retired.map((key) => ({ until, ...key }));
    replaceFile(this.#file, JSON.stringify({ ...this.#content, retired }));
  }
}
