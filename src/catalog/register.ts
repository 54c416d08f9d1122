// What a home has recorded of artefacts, and whose statements it believes.
import type { ArtefactKind } from '../formats/badge.ts';
import type { ArtefactCodes } from '../formats/codes.ts';
import type { PublicKey } from '../formats/keys.ts';
import type { Chain } from '../ledger/chains.ts';
import { homeChain, pinsIn } from '../ledger/keys.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Vault } from '../ledger/vault.ts';
import type { Artefact } from './artefact.ts';

interface Register {
  /** By path, what was signed or unpacked here. */
  readonly known: Map<string, ArtefactKind>;
  /** Digests. */
  readonly signed: Set<string>;
  readonly revoked: Set<string>;
}

/** Whose statements count. */
export interface Publishers {
  /** The keys that may vouch for a digest. */
  keysFor(digest: string): readonly PublicKey[];
  isRevoked(digest: string): boolean;
  /** The home's name, which its own keys have. */
  readonly origin?: string;
}

const ID_BYTES = 8;

/** The chain of all artefacts. */
export const register: Chain<Register> = {
  name: 'artefacts',
  fold: {
    version: 1,
    anchored: true,
    start: () => ({ known: new Map(), signed: new Set(), revoked: new Set() }),
    apply({ known, signed, revoked }, entry) {
      if (entry.type !== 'artefact') return;
      const { operation, path, kind, digest } = entry;
      if (operation === 'sign' || operation === 'unpack') known.set(path, kind);
      if (operation === 'revoke') revoked.add(digest);
      if (operation !== 'sign') return;
      signed.add(digest);
      revoked.delete(digest);
    },
  },
};

/** An artefact's id in a home. */
export function idOf({ keyring }: Vault, path: string): string {
  return Buffer.from(keyring.hash(`artefact\n${path}`), 'base64').toString('hex', 0, ID_BYTES);
}

/** Records what was done to some artefacts. */
export function note(
  ledger: Ledger,
  operation: ArtefactCodes['operation'],
  artefacts: readonly Pick<Artefact, 'path' | 'kind' | 'digest'>[],
  body?: string,
): Promise<void> {
  return ledger.step([register], (page) => {
    for (const { path, kind, digest } of artefacts)
      page.append(
        register,
        {},
        { type: 'artefact', operation, id: idOf(ledger.vault, path), path, kind, digest },
        body,
      );
    page.sync();
  });
}

/** A home's own key, and those that it has pinned as publishers. */
export function publishersOf(ledger: Pick<Ledger, 'step' | 'vault'>): Promise<Publishers> {
  ledger.vault.reloadKeys();
  const own = ledger.vault.keyring.publicKeys;
  return ledger.step([homeChain, register], (page) => {
    const pinned = pinsIn(page).flatMap(({ key, roles }) => (roles.includes('publisher') ? key : []));
    const { signed, revoked } = page.state(register);
    return {
      // A retired key may have leaked, so it vouches only for what the ledger saw it sign.
      keysFor: (digest) => [...(signed.has(digest) ? own : own.slice(0, 1)), ...pinned],
      isRevoked: (digest) => revoked.has(digest),
      origin: own[0]?.name,
    };
  });
}

/** Some keys, with no home behind them. */
export function publishersAmong(keys: readonly PublicKey[]): Publishers {
  return { keysFor: () => keys, isRevoked: () => false };
}
