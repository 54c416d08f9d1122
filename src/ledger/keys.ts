// Whose keys a home trusts, and the replacement of its own.
import { mkdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Role } from '../formats/entry.ts';
import { demand, hasCode, SuretyError } from '../formats/errors.ts';
import { type PublicKey, parsePublicKeys } from '../formats/keys.ts';
import { STAGE } from '../formats/release.ts';
import type { Page } from './batch.ts';
import type { Chain } from './chains.ts';
import type { Ledger } from './ledger.ts';

/** Somebody else's key, and what it is trusted to sign. */
export interface Pin {
  readonly key: PublicKey;
  readonly roles: readonly Role[];
  /** What policies call its holder. A key's own name is whatever its maker chose. */
  readonly name?: string;
  /** For an attester, the stages that it holds. `*` is all of them. */
  readonly stages?: readonly string[];
}

/** The chain of what the owner does to the home itself. Its state is the pinned keys. */
export const homeChain: Chain<Map<string, Omit<Pin, 'key'>>> = {
  name: 'home',
  fold: {
    version: 2,
    anchored: true,
    start: () => new Map(),
    apply(pins, entry) {
      if (entry.type !== 'pin') return;
      if (entry.roles.length > 0)
        pins.set(entry.key, { roles: entry.roles, name: entry.name, stages: entry.stages });
      else pins.delete(entry.key);
    },
  },
};

/** The keys that are pinned, in a step that names the home's chain. */
export function pinsIn(page: Page): Pin[] {
  return [...page.state(homeChain)].flatMap(([text, pin]) =>
    parsePublicKeys(text).map((key) => ({ key, ...pin })),
  );
}

/** Sets the roles of some keys, and their holder's name. No roles unpins them. */
export async function pinKeys(
  ledger: Ledger,
  keys: readonly PublicKey[],
  roles: readonly Role[],
  name?: string,
  stages?: readonly string[],
): Promise<void> {
  demand(
    roles.includes('attester') === Boolean(stages?.length) &&
      (stages ?? []).every((each) => each === '*' || STAGE.test(each)),
    'an attester, and no other role, holds stages: name them with `--stage`, in small letters',
  );
  demand(
    name === undefined || (typeof name === 'string' && /^[^\p{C}]{1,200}$/u.test(name)),
    'a name is 1 to 200 characters of printable text',
  );
  await ledger.step([homeChain], (page) => {
    for (const { text } of keys)
      page.append(
        homeChain,
        {},
        { type: 'pin', key: text, roles: [...new Set(roles)], name, stages: stages && [...stages] },
      );
    page.sync();
  });
}

/** Replaces the signing key. The ledger keeps its name and its tree, and running processes switch by themselves. */
export async function rotateKey(ledger: Ledger): Promise<PublicKey> {
  const { vault } = ledger;
  const lock = join(vault.folder, 'rotating');
  try {
    mkdirSync(lock);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
    throw new SuretyError('bad-key', 'another rotation is under way', {
      help: `If it was interrupted, delete \`${lock}\` and rotate again.`,
    });
  }

  try {
    await ledger.checkpoint();
    vault.keyring.rotate(vault.sources);
    vault.reloadKeys();

    // From this entry on, the store takes no row under the old key.
    const { publicKey } = vault.keyring.signer;
    const n = await ledger.step([homeChain], (page) => {
      page.sync();
      return page.append(homeChain, {}, { type: 'key', key: publicKey.text });
    });
    for (const { position } of await vault.store.readChain(homeChain.name, n, 1))
      vault.keyring.fence(position);

    await ledger.checkpoint();
    return publicKey;
  } finally {
    rmdirSync(lock);
  }
}
