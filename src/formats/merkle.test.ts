import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import {
  consistencyRanges,
  Frontier,
  inclusionRanges,
  leafHash,
  verifyConsistency,
  verifyInclusion,
} from './merkle.ts';

const leaves = Array.from({ length: 34 }, (_, index) => `leaf ${index}`);
const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();

/** RFC 6962, section 2.1, as it is written. */
function rootOf([start, end]) {
  if (end - start === 1) return sha256(Buffer.of(0), leaves[start]);
  const middle = start + 2 ** Math.ceil(Math.log2(end - start) - 1);
  return sha256(Buffer.of(1), rootOf([start, middle]), rootOf([middle, end]));
}
const treeOf = (size) => ({ size, root: rootOf([0, size]) });
const spoilt = (proof) => proof.map((_, at) => proof.with(at, sha256('other')));

test('the growing tree has the roots of the definition', () => {
  const tree = new Frontier();
  for (const leaf of leaves) {
    tree.push(leafHash(leaf));
    expect(tree.root).toEqual(rootOf([0, tree.size]));
  }
});

test('every inclusion proof verifies, for its own leaf alone', () => {
  for (let size = 1; size <= leaves.length; size++) {
    for (let index = 0; index < size; index++) {
      const proof = inclusionRanges(index, size).map(rootOf);
      const check = (at, hashes) => verifyInclusion(leafHash(leaves[index]), at, hashes, treeOf(size));
      expect(check(index, proof)).toBe(true);
      expect([check(index + 1, proof), ...spoilt(proof).map((bad) => check(index, bad))]).not.toContain(true);
    }
  }
});

test('every consistency proof verifies, and none with a changed hash or root', () => {
  for (let to = 1; to <= leaves.length; to++) {
    for (let from = 1; from <= to; from++) {
      const proof = consistencyRanges(from, to).map(rootOf);
      expect(verifyConsistency(treeOf(from), treeOf(to), proof)).toBe(true);
      expect(verifyConsistency({ size: from, root: sha256('fork') }, treeOf(to), proof)).toBe(false);
      expect(spoilt(proof).map((bad) => verifyConsistency(treeOf(from), treeOf(to), bad))).not.toContain(
        true,
      );
    }
  }
});

test('a leaf is not in a tree at the index of its size', () => {
  const leaf = leafHash('only');
  expect([0, 1].map((index) => verifyInclusion(leaf, index, [], { size: 1, root: leaf }))).toEqual([
    true,
    false,
  ]);
});
