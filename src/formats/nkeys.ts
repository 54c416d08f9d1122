// NATS's nkeys, which audit reports are signed with: Ed25519 keys in base32, with a prefix and a checksum.
import { SuretyError } from './errors.ts';

const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const KEY_BYTES = 32;
/** The prefixes, each of which is a letter in its first five bits: `S` for a seed, and `U` for a user's key. */
const [SEED, USER] = [18 << 3, 20 << 3];

/** CRC-16/XMODEM, with its low byte first. */
function checksumOf(bytes: Buffer): Buffer {
  let crc = 0;
  for (const byte of bytes) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return Buffer.of(crc & 0xff, crc >> 8);
}

function encoded(prefix: readonly number[], key: Buffer): string {
  const bytes = Buffer.of(...prefix, ...key);
  const bits = [...bytes, ...checksumOf(bytes)].map((byte) => byte.toString(2).padStart(8, '0')).join('');
  return bits.replace(/.{1,5}/g, (five) => ALPHABET.charAt(Number.parseInt(five.padEnd(5, '0'), 2)));
}

/** The prefix and the key in a text that is exactly as it would be written. */
function decoded(text: string, prefixBytes: number): { prefix: number[]; key: Buffer } | undefined {
  if (!/^[A-Z2-7]{56,58}$/.test(text)) return undefined;
  const bits = text.replace(/./g, (letter) => ALPHABET.indexOf(letter).toString(2).padStart(5, '0'));
  const bytes = (bits.match(/.{8}/g) ?? []).map((eight) => Number.parseInt(eight, 2));
  const [prefix, key] = [
    bytes.slice(0, prefixBytes),
    Buffer.from(bytes.slice(prefixBytes, prefixBytes + KEY_BYTES)),
  ];
  return encoded(prefix, key) === text ? { prefix, key } : undefined;
}

/** The 32 bytes of a public nkey, if the text is one. */
export function publicNkey(text: string): Buffer | undefined {
  return /^[ACNOU]/.test(text) ? decoded(text, 1)?.key : undefined;
}

/** A user's seed, from 32 random bytes. */
export function seedOf(random: Buffer): string {
  return encoded([SEED | (USER >> 5), (USER & 31) << 3], random);
}

/** A seed's 32 bytes, and how its public key is written. */
export function openSeed(text: string): { seed: Buffer; named: (publicKey: Buffer) => string } {
  const { prefix: [first = 0, second = 0] = [], key } = (/^S[ACNOU]/.test(text) && decoded(text, 2)) || {};
  if (!key)
    throw new SuretyError(
      'bad-key',
      'the signing key is not an nkey seed, which is 58 letters and digits from `S`',
      {
        help: '`surety key auditor --new` makes one.',
      },
    );
  return { seed: key, named: (publicKey) => encoded([((first & 7) << 5) | (second >> 3)], publicKey) };
}
