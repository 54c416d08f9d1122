// Packed artefacts in the database, so that every server has them. Each unpacks a copy into its home when it needs one.

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { PackageCodes } from '../formats/codes.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { keepArchive, readArchive } from '../ledger/archives.ts';
import type { Chain } from '../ledger/chains.ts';
import { inDraft } from '../ledger/files.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { readArtefact } from './artefact.ts';
import { locate, realPath } from './locate.ts';
import { INDEX, pack } from './pack.ts';
import { archiveOf, type Parcel } from './parcel.ts';
import { idOf, publishersOf } from './register.ts';
import { openArchive } from './unpack.ts';

interface Shelf {
  readonly kept: Map<string, PackageCodes>;
  /** The archive that a server last started with, by id. */
  readonly started: Map<string, string>;
  /** How many entries there are. */
  changes: number;
}

/** The chain of all packages. */
export const packages: Chain<Shelf> = {
  name: 'packages',
  fold: {
    version: 2,
    anchored: true,
    start: () => ({ kept: new Map(), started: new Map(), changes: 0 }),
    apply(state, entry) {
      if (entry.type !== 'package') return;
      const { id, use, kind, name, digest, archive, atStart } = entry;
      if (atStart) state.started.set(id, archive);
      if (entry.operation === 'keep') state.kept.set(id, { id, use, kind, name, digest, archive, atStart });
      else state.kept.delete(id);
      state.changes += 1;
    },
  },
};

/** A home's packages. */
export class Packages {
  /** Where they are unpacked. It can be deleted. */
  readonly folder: string;
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    this.folder = join(realPath(ledger.vault.folder), 'packages');
  }

  all(): Promise<PackageCodes[]> {
    return this.#ledger.step([packages], (page) => [...page.state(packages).kept.values()]);
  }

  /** Gives `work` an empty folder, which is gone afterwards. */
  async inDraft<T>(work: (folder: string) => Promise<T>): Promise<T> {
    mkdirSync(this.folder, { recursive: true });
    return inDraft(work, this.folder);
  }

  /** Gives `work` the path of a fresh copy of an archive's artefact. */
  opened<T>(archive: Uint8Array, work: (path: string, folder: string) => Promise<T>): Promise<T> {
    return this.inDraft(async (draft) => {
      const [file, folder] = [join(draft, 'archive'), join(draft, 'files')];
      writeFileSync(file, archive);
      return work(join(folder, (await openArchive(file, folder, 'the archive')).place), folder);
    });
  }

  /**
   * Packs an artefact and keeps it, in place of the one with its use, kind and name, and gives the one that is then kept.
   * With `unless`, only if that is still the one. `atStart`, only if it has changed: a restart must not undo what came since.
   * An agent in the catalog is kept as the `whole` package that was audited.
   */
  async keep(
    path: string,
    use: PackageCodes['use'],
    name: string,
    { unless, atStart, whole }: { unless?: string; atStart?: true; whole?: Parcel } = {},
  ): Promise<PackageCodes> {
    const ledger = this.#ledger;
    const { kind, digest } = await readArtefact(await locate(path));
    const value = whole
      ? await archiveOf(whole)
      : await this.inDraft(async (draft) =>
          readFileSync((await pack(await publishersOf(ledger), path, join(draft, 'archive'))).file),
        );
    const codes = {
      id: idOf(ledger.vault, `${use}\n${kind}\n${name}`),
      use,
      kind,
      name,
      digest,
      archive: await keepArchive(ledger.vault.store, value),
      atStart,
    };

    return ledger.step([packages], (page) => {
      const { kept, started } = page.state(packages);
      const current = kept.get(codes.id);
      if (unless !== undefined && current?.archive !== unless)
        throw new SuretyError('conflict', `\`${name}\` has just been changed: try again`);
      if (current && (atStart ? started.get(codes.id) : current.archive) === codes.archive) return current;
      page.append(packages, {}, { type: 'package', operation: 'keep', ...codes });
      page.sync();
      return codes;
    });
  }

  drop(codes: PackageCodes): Promise<void> {
    return this.#ledger.step([packages], (page) => {
      page.append(packages, {}, { type: 'package', operation: 'drop', ...codes });
      page.sync();
    });
  }

  archiveOf({ archive, name }: PackageCodes): Promise<Buffer> {
    return readArchive(this.#ledger.vault.store, archive, `the archive of \`${name}\``, 'Send it again.');
  }

  /** The path of a package's artefact on this machine. Nothing may change it there. */
  async pathOf(codes: PackageCodes): Promise<string> {
    const folder = join(this.folder, codes.archive);
    if (!existsSync(folder)) {
      await this.opened(await this.archiveOf(codes), async (_, files) => {
        if (!existsSync(folder)) renameSync(files, folder);
      });
    }
    return join(folder, JSON.parse(readFileSync(join(folder, INDEX), 'utf8')).path);
  }

  /** Changes a copy of a package, or of one of its parts, and keeps that. */
  async amend<T>(codes: PackageCodes, part: string, change: (path: string) => Promise<T>): Promise<T> {
    demand(
      codes.use !== 'catalog' || codes.kind !== 'agent',
      'an agent in the catalog stays as it was audited: change its package, and publish that',
    );
    const place = relative(join(this.folder, codes.archive), part);
    return this.opened(await this.archiveOf(codes), async (path, folder) => {
      const result = await change(join(folder, place));
      await this.keep(path, codes.use, codes.name, { unless: codes.archive });
      return result;
    });
  }
}
