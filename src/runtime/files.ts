// Files carry labels from the conversations that write them to those that read them.
import { posix } from 'node:path';
import type { Labels } from '../formats/entry.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain, Fold } from '../ledger/chains.ts';
import { CLEAN, joined, raises } from '../policy/labels.ts';
import { comparable, type Touched } from '../policy/paths.ts';
import type { Books } from './books.ts';
import type { Desk } from './scope.ts';

const fileFold: Fold<{ labels: Labels }> = {
  version: 1,
  start: () => ({ labels: CLEAN }),
  apply(state, entry) {
    if (entry.type === 'write') state.labels = joined(state.labels, entry.labels);
  },
};

/**
 * Labels by the keyed hash of a folder. A folder `holds` those of the files below it. One that was moved or copied
 * into place `covers` all of its files with them, since nothing records which file had which.
 */
const folders: Chain<Record<'holds' | 'covers', Map<string, Labels>>> = {
  name: 'folders',
  fold: {
    version: 1,
    start: () => ({ holds: new Map(), covers: new Map() }),
    apply(state, entry) {
      if (entry.type !== 'folder') return;
      const known = state[entry.relation];
      for (const hash of entry.folders) known.set(hash, joined(known.get(hash) ?? CLEAN, entry.labels));
    },
  },
};

/** The files that a call's declared paths name. */
export class Files {
  /** What a step must name to read or raise their labels. */
  readonly chains: readonly Chain[];
  readonly #books: Books;
  readonly #files: readonly { path: string; hash: string; chain: Chain<{ labels: Labels }> }[];
  readonly #written: ReadonlySet<string>;
  /** With two paths, a call may copy or move one onto the other. */
  readonly #mayMove: boolean;

  constructor(books: Books, touched: readonly Touched[] = []) {
    const named = touched.filter(({ declared, runsIn }) => declared && !runsIn);
    this.#books = books;
    this.#written = new Set(named.flatMap(({ writes, real }) => (writes ? real.map(comparable) : [])));
    this.#mayMove = named.length > 1;
    this.#files = [...new Set(named.flatMap(({ real }) => real.map(comparable)))].map((path) => {
      const hash = this.#hash(path);
      return { path, hash, chain: { name: `file/${hash}`, fold: fileFold } };
    });
    this.chains = this.#files.length === 0 ? [] : [folders, ...this.#files.map(({ chain }) => chain)];
  }

  /** Some labels, raised to those of these files. */
  over(page: Page, labels: Labels): Labels {
    let sum = labels;
    for (const { path, hash, chain } of this.#files) {
      const { covers } = page.state(folders);
      sum = joined(sum, page.state(chain).labels);
      if (covers.size === 0) continue;
      for (const folder of [hash, ...this.#above(path)]) sum = joined(sum, covers.get(folder) ?? CLEAN);
    }
    return sum;
  }

  /** Labels the files before a call that may write them. Each takes the labels of the others too. */
  label(page: Page, { conversation, stamp }: Desk): void {
    if (this.#written.size === 0) return;
    const { holds, covers } = page.state(folders);
    const moved = this.#mayMove
      ? this.#files.flatMap(({ hash }) => holds.get(hash) ?? covers.get(hash) ?? [])
      : [];
    const labels = moved.reduce(joined, this.over(page, page.state(conversation).labels));

    const raise = (relation: 'holds' | 'covers', hashes: string[]): void => {
      const lower = hashes.filter((hash) => raises(page.state(folders)[relation].get(hash) ?? CLEAN, labels));
      if (lower.length > 0) page.append(folders, stamp, { type: 'folder', relation, folders: lower, labels });
    };
    for (const { path, hash, chain } of this.#files) {
      if (!this.#written.has(path)) continue;
      if (raises(page.state(chain).labels, labels)) page.append(chain, stamp, { type: 'write', labels });
      raise('holds', this.#above(path));
      // The folder that already holds labelled files is the source, or a place that others are moved into.
      if (moved.length > 0 && (moved.length > 1 || !holds.has(hash))) raise('covers', [hash]);
    }
  }

  #hash(path: string): string {
    return this.#books.hash(`file\n${path}`);
  }

  #above(path: string): string[] {
    const hashes: string[] = [];
    for (let at = path; at !== posix.dirname(at); ) {
      at = posix.dirname(at);
      hashes.push(this.#hash(at));
    }
    return hashes;
  }
}
