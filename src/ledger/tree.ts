// The Merkle tree over the ledger's rows. Building it takes no lock: positions never change, so any two processes
// sign consistent checkpoints. Stored nodes are a cache, believed only when they add up to a signed root.
import { type Checkpoint, openCheckpoint, signCheckpoint } from '../formats/checkpoint.ts';
import { messageOf } from '../formats/errors.ts';
import {
  consistencyRanges,
  Frontier,
  fullSubtrees,
  HASH_BYTES,
  inclusionRanges,
  leafHash,
  type Range,
  rootAbove,
  type TreeHead,
  verifyConsistency,
  verifyInclusion,
} from '../formats/merkle.ts';
import { formatProof } from '../formats/proof.ts';
import type { Item } from './store.ts';
import type { Placed, Vault } from './vault.ts';

/** Subtrees of fewer leaves than this are hashed from their rows, and not stored. */
export const STORED_WIDTH = 16;

/** The id under which the latest checkpoint is stored. */
const LATEST = 'latest';

/** The id under which a subtree's root is stored. Ids sort in the order in which subtrees are completed. */
export function nodeId([start, end]: Range): string {
  return `${String(end).padStart(12, '0')}/${end - start}`;
}

/** "entry 3 is", or "entries 3 to 5 are". */
export function entriesAre([start, end]: Range): string {
  return end - start === 1 ? `entry ${start} is` : `entries ${start} to ${end - 1} are`;
}

interface Written {
  readonly mac: string;
  readonly text: string;
  readonly hash: string;
}

/** Signs checkpoints, and proves things about them. */
export class Tree {
  readonly #vault: Vault;
  #last: Promise<unknown> = Promise.resolve();
  /** By MAC, the rows that this process has written since it last signed. */
  #own = new Map<string, Written>();

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  /** Resolves when no checkpoint is being signed. */
  get settled(): Promise<unknown> {
    return this.#last;
  }

  /** Notes rows that this process wrote, so that they need not be authenticated and hashed again to be signed. */
  expect(rows: readonly Written[]): void {
    for (const { mac, text, hash } of rows) this.#own.set(mac, { mac, text, hash });
  }

  /** The latest checkpoint, which is kept beside the key. */
  kept(): Checkpoint | undefined {
    const note = this.#vault.witness.checkpoint;
    if (note === undefined) return undefined;
    this.#vault.reloadKeys();
    try {
      return openCheckpoint(note, this.#vault.keyring.publicKeys);
    } catch (error) {
      throw this.#vault.witness.stop(`beside the key, ${messageOf(error)}`);
    }
  }

  /** Checks, in logarithmic time, that the ledger still ends as its latest checkpoint says. */
  async check(): Promise<void> {
    const kept = this.kept();
    if (kept && !(await this.#edgeOf(kept))) await this.sign();
  }

  /** Signs the ledger as it stands. Only rows that this home wrote get in. */
  sign({ rebuild = false } = {}): Promise<Checkpoint> {
    const signed = this.#last.then(() => this.#sign(rebuild));
    this.#last = signed.catch(() => {});
    return signed;
  }

  /** Proofs, in the tlog-proof format, that these entries are in a checkpoint's tree. */
  prove(entries: readonly Placed[], checkpoint: Checkpoint): Promise<string[]> {
    return this.#mending(async (rootsOf) => {
      const proofs: string[] = [];
      for (const { position: index, text } of entries) {
        const hashes = await rootsOf(inclusionRanges(index, checkpoint.size));
        if (!verifyInclusion(leafHash(text), index, hashes, checkpoint)) return undefined;
        proofs.push(formatProof({ index, hashes, note: checkpoint.note }));
      }
      return proofs;
    });
  }

  /** The root that the ledger had at an earlier size, of at least one, with proof that a checkpoint extends it. */
  proveGrowth(size: number, checkpoint: Checkpoint): Promise<TreeHead & { proof: Buffer[] }> {
    return this.#mending(async (rootsOf) => {
      const root = rootAbove(await rootsOf(fullSubtrees([0, size])));
      const proof = await rootsOf(consistencyRanges(size, checkpoint.size));
      return verifyConsistency({ size, root }, checkpoint, proof) ? { size, root, proof } : undefined;
    });
  }

  /** Runs `work`, and if the stored nodes let it down, rebuilds them from the rows and runs it once more. */
  async #mending<T>(work: (rootsOf: Roots) => Promise<T | undefined>): Promise<T> {
    const proven = await work(rootReader(this.#vault));
    if (proven) return proven;

    await this.sign({ rebuild: true });
    const mended = await work(rootReader(this.#vault));
    if (!mended) throw this.#vault.witness.stop('its entries do not add up to the latest checkpoint');
    return mended;
  }

  async #edgeOf({ size, root }: TreeHead): Promise<Frontier | undefined> {
    const edge = await rootReader(this.#vault)(fullSubtrees([0, size]));
    const reachesSize = (await this.#vault.store.size()) >= size;
    return reachesSize && rootAbove(edge).equals(root) ? new Frontier(size, edge) : undefined;
  }

  /** The tree as far as another server has signed it, if that extends this one's, so that no row is hashed twice. */
  async #ahead(kept: Checkpoint | undefined): Promise<Frontier | undefined> {
    const note = await this.#vault.store.readItem('node', LATEST);
    let theirs: Checkpoint;
    try {
      theirs = openCheckpoint(String(note), [this.#vault.keyring.signer.publicKey]);
    } catch {
      return undefined; // It is only a cache.
    }
    if (kept?.size) {
      if (theirs.size <= kept.size) return undefined;
      const proof = await rootReader(this.#vault)(consistencyRanges(kept.size, theirs.size));
      if (!verifyConsistency(kept, theirs, proof)) return undefined;
    }
    return this.#edgeOf(theirs);
  }

  async #sign(rebuild: boolean): Promise<Checkpoint> {
    const vault = this.#vault;
    const kept = this.kept();
    const edge = kept && !rebuild ? await this.#edgeOf(kept) : undefined;
    const tree = (vault.store.isShared && !rebuild && (await this.#ahead(kept))) || (edge ?? new Frontier());
    const items = await this.#grow(tree, kept);

    vault.reloadKeys();
    const { signer } = vault.keyring;
    if (edge && kept?.size === tree.size && kept.signer.text === signer.publicKey.text) return kept;

    // The checkpoint is seen by nobody until this write has put its entries on disk.
    const checkpoint = signCheckpoint(tree, signer);
    items.push({ shelf: 'node', id: LATEST, value: Buffer.from(checkpoint.note) });
    if (!(await vault.store.write({ rows: [], items, durable: true }))) return this.#sign(rebuild);

    if ((this.kept()?.size ?? 0) <= checkpoint.size) vault.witness.keep(checkpoint.note);
    return checkpoint;
  }

  /** Adds the rows that a tree lacks, and gives the nodes to store. */
  async #grow(tree: Frontier, kept: Checkpoint | undefined): Promise<Item[]> {
    const { store, witness } = this.#vault;
    const size = await store.size();
    if (kept && size < kept.size) throw witness.stop(`${entriesAre([size, kept.size])} missing`);

    const own = this.#own;
    this.#own = new Map();
    const items: Item[] = [];
    const keepNode = (range: Range, value: Buffer): void => {
      if (range[1] - range[0] >= STORED_WIDTH) items.push({ shelf: 'node', id: nodeId(range), value });
    };

    for await (const rows of this.#vault.pages(tree.size)) {
      for (const row of rows) {
        if (row.position !== tree.size)
          throw witness.stop(`${entriesAre([tree.size, row.position])} missing`);
        const written = own.get(row.mac);
        const isOwn = written?.text === row.text;
        if (!isOwn && !this.#vault.wrote(row))
          throw witness.stop(`entry ${row.position} was edited or forged`);
        tree.push(isOwn ? Buffer.from(written.hash, 'base64') : leafHash(row.text), keepNode);
        if (tree.size === kept?.size && !tree.root.equals(kept.root)) {
          throw witness.stop('its entries do not add up to the latest checkpoint');
        }
      }
      if (tree.size >= size) break;
    }
    return items;
  }
}

type Roots = (ranges: readonly Range[]) => Promise<Buffer[]>;

/** Reads the roots of subtrees, remembering each. What the store lacks reads as zeros, and then fails to add up. */
function rootReader({ store }: Vault): Roots {
  const known = new Map<string, Promise<Buffer>>();

  async function read(range: Range): Promise<Buffer> {
    const [start, end] = range;
    const parts = fullSubtrees(range);
    if (parts.length > 1) return rootAbove(await rootsOf(parts));

    if (end - start >= STORED_WIDTH) {
      const node = await store.readItem('node', nodeId(range));
      return node?.length === HASH_BYTES ? node : Buffer.alloc(HASH_BYTES);
    }
    const subtree = new Frontier();
    for (const { text } of await store.readRows(start, end - start)) subtree.push(leafHash(text));
    return subtree.root;
  }

  function rootsOf(ranges: readonly Range[]): Promise<Buffer[]> {
    return Promise.all(
      ranges.map((range) => {
        const root = known.get(nodeId(range)) ?? read(range);
        known.set(nodeId(range), root);
        return root;
      }),
    );
  }

  return rootsOf;
}
