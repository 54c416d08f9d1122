// What an owner does with artefacts. The parsers behind each operation load when it is first used.
import type { Ledger } from '../ledger/ledger.ts';
import { readArtefact } from './artefact.ts';
import { type Badge, badgeOf } from './badge.ts';
import type { Impact } from './impact.ts';
import { locate, type Telling } from './locate.ts';
import { idOf, publishersOf } from './register.ts';
import type { Signing, SignOptions } from './signing.ts';

/** A home's artefacts. */
export class Catalog {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Validates an artefact and, unless it is blocked, signs it. */
  async sign(path: string, options?: SignOptions): Promise<Signing> {
    return (await import('./signing.ts')).sign(this.#ledger, path, options);
  }

  /** An artefact's badge, as it is now. */
  async badge(path: string, { kind }: Pick<Telling, 'kind'> = {}): Promise<Badge & { id: string }> {
    const artefact = await readArtefact(await locate(path, { kind }));
    return {
      ...badgeOf(artefact, await publishersOf(this.#ledger)),
      id: idOf(this.#ledger.vault, artefact.path),
    };
  }

  /** Stops believing an artefact's statement, wherever a copy lies, until this home signs that content again. */
  async revoke(path: string, { reason }: { reason?: string } = {}): Promise<Badge> {
    return (await import('./signing.ts')).revoke(this.#ledger, path, reason);
  }

  /** Writes an artefact, its parts and their statements to one file. */
  async pack(path: string, { out }: { out?: string } = {}): Promise<Badge & { file: string }> {
    return (await import('./pack.ts')).pack(await publishersOf(this.#ledger), path, out);
  }

  /** Unpacks such a file as a new folder inside `to`. */
  async unpack(file: string, { to }: { to?: string } = {}): Promise<Badge & { id: string }> {
    return (await import('./unpack.ts')).unpack(this.#ledger, file, to);
  }

  /** The agents and packs whose badge a change to a path would break. */
  async impact(path: string): Promise<Impact> {
    return (await import('./impact.ts')).impact(this.#ledger, path);
  }

  /** Keeps documents of a knowledge folder from retrieval, or lets them back. */
  async quarantine(
    folder: string,
    documents: readonly string[],
    { undo = false } = {},
  ): Promise<Badge & { quarantined: string[] }> {
    return (await import('./knowledge.ts')).quarantine(this.#ledger, folder, documents, undo);
  }
}
