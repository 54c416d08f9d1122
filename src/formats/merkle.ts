// The Merkle tree of RFC 6962, as RFC 9162 section 2.1 restates it. Sizes can pass 2^32, so nothing shifts bits.
import { hash } from 'node:crypto';

/** The length of a SHA-256 hash. */
export const HASH_BYTES = 32;

/** The leaves from `start` up to, and not including, `end`. */
export type Range = readonly [start: number, end: number];

/** A tree's size and root. */
export interface TreeHead {
  readonly size: number;
  readonly root: Buffer;
}

/** The hash of a leaf, whose bytes are this text in UTF-8. */
export function leafHash(text: string): Buffer {
  return hash('sha256', `\0${text}`, 'buffer');
}

const nodeInput = Buffer.alloc(1 + 2 * HASH_BYTES, 1);

function nodeHash(left: Buffer, right: Buffer): Buffer {
  nodeInput.set(left, 1);
  nodeInput.set(right, 1 + HASH_BYTES);
  return hash('sha256', nodeInput, 'buffer');
}

/** The root above full subtrees that are given from the largest to the smallest. */
export function rootAbove(subtrees: readonly Buffer[]): Buffer {
  if (subtrees.length === 0) return hash('sha256', '', 'buffer');
  return subtrees.reduceRight((right, left) => nodeHash(left, right));
}

/** A growing tree that keeps only its right edge. */
export class Frontier {
  size: number;
  readonly #edge: Buffer[];

  /** Starts empty, or goes on from the roots of the {@link fullSubtrees} of a tree of `size`. */
  constructor(size = 0, edge: readonly Buffer[] = []) {
    this.size = size;
    this.#edge = [...edge];
  }

  /** Adds a leaf, and reports each subtree that it completes. */
  push(leaf: Buffer, onSubtree?: (range: Range, root: Buffer) => void): void {
    this.size += 1;
    let node = leaf;
    for (let width = 2; this.size % width === 0; width *= 2) {
      node = nodeHash(this.#edge.pop() as Buffer, node);
      onSubtree?.([this.size - width, this.size], node);
    }
    this.#edge.push(node);
  }

  get root(): Buffer {
    return rootAbove(this.#edge);
  }
}

/** The full subtrees that make up a subtree, from the largest to the smallest. */
export function fullSubtrees([start, end]: Range): Range[] {
  if (start === end) return [];
  const middle = start + splitOf(end - start + 1);
  return [[start, middle], ...fullSubtrees([middle, end])];
}

/** Where a subtree of two or more leaves divides: the largest power of two below its size. */
function splitOf(size: number): number {
  let split = 1;
  while (split * 2 < size) split *= 2;
  return split;
}

/** Walks from the root towards a leaf until `isDone`, and gives the siblings passed, lowest first. */
function descend(leaf: number, size: number, isDone: (range: Range) => boolean): [Range, Range[]] {
  const siblings: Range[] = [];
  let range: Range = [0, size];
  while (!isDone(range)) {
    const [start, end]: Range = range;
    const middle: number = start + splitOf(end - start);
    siblings.unshift(leaf < middle ? [middle, end] : [start, middle]);
    range = leaf < middle ? [start, middle] : [middle, end];
  }
  return [range, siblings];
}

/** The subtrees whose roots prove that leaf `index` is in a tree of `size`. */
export function inclusionRanges(index: number, size: number): Range[] {
  return descend(index, size, ([start, end]) => end - start === 1)[1];
}

/** The subtrees whose roots prove that a tree of `from` leaves (at least one) is the start of one of `to`. */
export function consistencyRanges(from: number, to: number): Range[] {
  const [last, siblings] = descend(from - 1, to, ([, end]) => end === from);
  return last[0] === 0 ? siblings : [last, ...siblings];
}

function fits(proof: readonly Buffer[], ranges: readonly Range[]): boolean {
  return proof.length === ranges.length && proof.every((node) => node.length === HASH_BYTES);
}

function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}

/** Whether `proof` puts `leaf` at `index` in `tree`. */
export function verifyInclusion(
  leaf: Buffer,
  index: number,
  proof: readonly Buffer[],
  tree: TreeHead,
): boolean {
  if (!isCount(index) || !isCount(tree.size) || index >= tree.size || leaf.length !== HASH_BYTES)
    return false;
  const ranges = inclusionRanges(index, tree.size);
  if (!fits(proof, ranges)) return false;

  let node = leaf;
  for (const [step, [start]] of ranges.entries()) {
    const sibling = proof[step] as Buffer;
    node = start < index ? nodeHash(sibling, node) : nodeHash(node, sibling);
  }
  return node.equals(tree.root);
}

/** Whether `proof` shows that `newer` only appends to `older`. An empty tree proves nothing, and is refused. */
export function verifyConsistency(older: TreeHead, newer: TreeHead, proof: readonly Buffer[]): boolean {
  if (!isCount(older.size) || !isCount(newer.size) || older.size === 0 || older.size > newer.size)
    return false;
  const ranges = consistencyRanges(older.size, newer.size);
  if (!fits(proof, ranges)) return false;
  if (ranges.length > 0 && older.root.length !== HASH_BYTES) return false;

  // An older tree that is itself a subtree of the newer one is left out of the proof.
  const isGiven = ranges[0]?.[1] === older.size;
  let oldRoot = isGiven ? (proof[0] as Buffer) : older.root;
  let newRoot = oldRoot;
  for (let step = isGiven ? 1 : 0; step < ranges.length; step++) {
    const sibling = proof[step] as Buffer;
    if ((ranges[step] as Range)[0] < older.size) {
      oldRoot = nodeHash(sibling, oldRoot);
      newRoot = nodeHash(sibling, newRoot);
    } else {
      newRoot = nodeHash(newRoot, sibling);
    }
  }
  return oldRoot.equals(older.root) && newRoot.equals(newer.root);
}
