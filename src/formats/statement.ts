// Signed statements: an in-toto Statement v1 in a DSSE envelope. An attacker controls every byte of one.
import { sign, verify } from 'node:crypto';
import { decodeBase64 } from './base64.ts';
import { SuretyError } from './errors.ts';
import { isObject, type JsonObject, keysWritten, parsedJson } from './json.ts';
import type { PublicKey, Signer } from './keys.ts';

/** A claim about one subject. */
export interface Statement<Predicate = JsonObject> {
  readonly name: string;
  /** The subject's SHA-256, in hex. */
  readonly digest: string;
  readonly type: string;
  readonly predicate: Predicate;
}

/** A well-formed envelope. Its signature has not been checked. */
export interface Envelope {
  readonly payload: Buffer;
  readonly signature: Buffer;
  /** The id of the key that it claims, which proves nothing. */
  readonly keyId: string;
}

const STATEMENT = 'https://in-toto.io/Statement/v1';
const PAYLOAD_TYPE = 'application/vnd.in-toto+json';
const SIGNATURE_BYTES = 64;

/** DSSE's pre-authentication encoding. */
function signedBytes(payload: Buffer): Buffer {
  return Buffer.concat([
    Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `),
    payload,
  ]);
}

/** Signs a statement, and gives the text of its envelope. */
export function signStatement({ name, digest, type, predicate }: Statement<object>, signer: Signer): string {
  const subject = [{ name, digest: { sha256: digest } }];
  const payload = Buffer.from(JSON.stringify({ _type: STATEMENT, subject, predicateType: type, predicate }));
  const sig = sign(null, signedBytes(payload), signer.privateKey).toString('base64');
  const signatures = [{ keyid: signer.publicKey.id, sig }];
  return `${JSON.stringify({ payloadType: PAYLOAD_TYPE, payload: payload.toString('base64'), signatures })}\n`;
}

/** Reads an envelope. It has no room for text that the signature does not cover. */
export function parseEnvelope(text: string): Envelope {
  const envelope = parsedJson(text);
  if (!isObject(envelope) || envelope.payloadType !== PAYLOAD_TYPE || typeof envelope.payload !== 'string')
    throw bad('is not a DSSE envelope with an in-toto payload');

  const [only, another] = Array.isArray(envelope.signatures) ? envelope.signatures : [];
  if (!isObject(only) || !only.sig) throw bad('has no signature');
  const { sig, keyid = '', ...rest } = only;
  const extras = Object.keys(envelope).length > 3 || Object.keys(rest).length > 0 || another !== undefined;
  if (extras || typeof sig !== 'string' || typeof keyid !== 'string' || !/^[0-9a-f]{0,64}$/.test(keyid))
    throw bad('has fields that its signature does not cover');
  if (keysWritten(text) !== Object.keys(envelope).length + Object.keys(only).length)
    throw bad('has a field twice');

  return {
    payload: decodeEither(envelope.payload, "the statement's payload"),
    signature: decodeEither(sig, "the statement's signature", SIGNATURE_BYTES),
    keyId: keyid,
  };
}

/** DSSE allows both of base64's alphabets. */
function decodeEither(text: string, what: string, length?: number): Buffer {
  return decodeBase64(text.replaceAll('-', '+').replaceAll('_', '/'), what, length);
}

/** What an envelope claims, whoever signed it. */
export function claimOf({ payload }: Envelope): Statement {
  const statement = parsedJson(payload.toString());
  if (isObject(statement) && statement._type === STATEMENT && Array.isArray(statement.subject)) {
    const { predicateType: type, predicate } = statement;
    const [subject, another] = statement.subject;
    const { name, digest: digests } = isObject(subject) ? subject : {};
    const digest = isObject(digests) && digests.sha256;
    if (
      typeof digest === 'string' &&
      (name === undefined || typeof name === 'string') &&
      another === undefined &&
      typeof type === 'string' &&
      isObject(predicate)
    )
      return { name: name ?? '', digest, type, predicate };
  }
  throw bad('is not an in-toto statement about one subject');
}

/** Which of the caller's keys signed an envelope. */
export function signerAmong({ payload, signature, keyId }: Envelope, keys: readonly PublicKey[]): PublicKey {
  const bytes = signedBytes(payload);
  const signer = keys.find(({ key }) => verify(null, bytes, key, signature));
  if (signer) return signer;
  if (keys.some(({ id }) => id === keyId)) throw bad('does not match its signature');
  throw new SuretyError('unknown-signer', 'the statement is not signed by a key that you trust');
}

/** Verifies an envelope against the caller's keys, and only then reads it. */
export function openStatement(text: string, keys: readonly PublicKey[]): Statement & { signer: PublicKey } {
  const envelope = parseEnvelope(text);
  const signer = signerAmong(envelope, keys);
  return { ...claimOf(envelope), signer };
}

function bad(problem: string): SuretyError {
  return new SuretyError('bad-evidence', `the statement ${problem}`);
}
