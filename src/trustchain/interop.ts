// Records as one signed statement, which another runtime can verify.
import { demand, messageOf } from '../formats/errors.ts';
import { parsePublicKeys, type Signer } from '../formats/keys.ts';
import { claimOf, openStatement, parseEnvelope, signStatement } from '../formats/statement.ts';
import { digestOf } from '../guards/pins.ts';
import { type AttestationRecord, checkLinks } from './attestor.ts';
import { TrustInteropError } from './errors.ts';
import { type KeyOptions, signerFor } from './keys.ts';

/** By issuer, the public keys that the verifier trusts for it, one a line. */
export type Issuers = Readonly<Record<string, string>>;

const CLAIMS_TYPE = 'urn:surety:claims:1';

function interop<T>(work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw cause instanceof TrustInteropError ? cause : new TrustInteropError(messageOf(cause), cause);
  }
}

/** Signed claims. What it says of itself proves nothing until it verifies. */
export class ClaimBundle {
  readonly issuer: string;
  /** ISO 8601. */
  readonly issuedAt: string;
  /** A hint for people. It is never fetched. */
  readonly publicKeyUrl: string | undefined;
  readonly #text: string;
  readonly #issuers: Issuers;

  /** Use {@link TrustInterop}. */
  constructor(text: string, issuers: Issuers) {
    const { type, predicate } = interop(() => claimOf(parseEnvelope(text)));
    const { issuer, issuedAt, publicKeyUrl } = predicate;
    if (type !== CLAIMS_TYPE || typeof issuer !== 'string' || typeof issuedAt !== 'string')
      throw new TrustInteropError('the statement is not a bundle of claims');
    [this.#text, this.#issuers, this.issuer, this.issuedAt] = [text, issuers, issuer, issuedAt];
    this.publicKeyUrl = typeof publicKeyUrl === 'string' ? publicKeyUrl : undefined;
  }

  /** Its records. Reading them verifies it. */
  get records(): AttestationRecord[] {
    return interop(() => {
      const keys = Object.hasOwn(this.#issuers, this.issuer) ? this.#issuers[this.issuer] : undefined;
      if (keys === undefined) throw new TrustInteropError(`the issuer \`${this.issuer}\` is not pinned`);
      const records = openStatement(this.#text, parsePublicKeys(keys)).predicate
        .records as unknown as AttestationRecord[];
      checkLinks(records);
      return records;
    });
  }

  /** Checks its signature against its issuer's pinned key, and throws if that fails. */
  verify(): boolean {
    return this.records.length > 0;
  }

  /** The text of a DSSE envelope. */
  toJson(): string {
    return this.#text;
  }
}

/** Exports and imports claims. They are always signed with Ed25519. */
export class TrustInterop {
  readonly issuer: string;
  readonly #publicKeyUrl: string | undefined;
  readonly #signer: Signer;

  /** Reads a bundle. `issuers` are the only ones that it can verify against. */
  static importClaims(json: string, issuers: Issuers = {}): ClaimBundle {
    if (typeof json !== 'string') throw new TrustInteropError('a bundle is imported from its text');
    return new ClaimBundle(json.replace(/^\ufeff/, ''), issuers);
  }

  constructor(options: KeyOptions & { issuer: string; publicKeyUrl?: string }) {
    demand(typeof options?.issuer === 'string' && options.issuer !== '', '`issuer` is needed');
    this.issuer = options.issuer;
    this.#publicKeyUrl = options.publicKeyUrl;
    this.#signer = signerFor(options);
  }

  /** The line that a verifier pins for this issuer. */
  get publicKey(): string {
    return this.#signer.publicKey.text;
  }

  exportClaims(records: readonly AttestationRecord[]): ClaimBundle {
    interop(() => checkLinks(records));
    const { issuer } = this;
    const predicate = {
      issuer,
      issuedAt: new Date().toISOString(),
      publicKeyUrl: this.#publicKeyUrl,
      records,
    };
    const statement = {
      name: records[0]?.agentId ?? '',
      digest: digestOf(records),
      type: CLAIMS_TYPE,
      predicate,
    };
    return new ClaimBundle(signStatement(statement, this.#signer), { [issuer]: this.publicKey });
  }
}
