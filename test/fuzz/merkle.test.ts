// The verifiers agree with RFC 9162's own algorithms on proofs that are right, and on ones that are nearly right.
import { hash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  consistencyRanges,
  inclusionRanges,
  leafHash,
  verifyConsistency,
  verifyInclusion,
} from '../../src/formats/merkle.ts';
import { runs } from './damage.ts';

const node = (left, right) => hash('sha256', Buffer.concat([Buffer.of(1), left, right]), 'buffer');
const half = (number) => Math.floor(number / 2);
const isCount = (number) => Number.isSafeInteger(number) && number >= 0;

/** The walk that sections 2.1.3.2 and 2.1.4.2 share. It gives the old root and the new, if the path is as long as it must be. */
function walked(fn, sn, [first, ...path]) {
  let [fr, sr] = [first, first];
  for (const sibling of path) {
    if (sn === 0 || sibling.length !== 32) return undefined;
    if (fn % 2 === 1 || fn === sn) {
      [fr, sr] = [node(sibling, fr), node(sibling, sr)];
      while (fn % 2 === 0 && fn !== 0) [fn, sn] = [half(fn), half(sn)];
    } else sr = node(sr, sibling);
    [fn, sn] = [half(fn), half(sn)];
  }
  return sn === 0 && first?.length === 32 ? [fr, sr] : undefined;
}

function consistentRoots(from, to, oldRoot, proof) {
  let [fn, sn] = [from - 1, to - 1];
  while (fn % 2 === 1) [fn, sn] = [half(fn), half(sn)];
  return walked(fn, sn, fn === 0 ? [oldRoot, ...proof] : proof);
}

const size = fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 2 ** 48 }));
const sizes = fc.tuple(size, size).map(([a, b]) => [Math.min(a, b), Math.max(a, b) + 1]);
const same = fc.constant((value) => value);
const mostly = (...changes) => fc.oneof({ arbitrary: same, weight: 3 }, fc.constantFrom(...changes));
const count = mostly(
  ...[1, -1, 0.5, 2 ** 32, 2 ** 53, Number.NaN].map((step) => (number) => number + step),
  (number) => -number,
  () => 0,
);
const root = mostly(
  () => leafHash('other'),
  (bytes) => bytes.subarray(1),
  (bytes) => Buffer.concat([bytes, Buffer.of(0)]),
);
const path = mostly(
  (hashes) => hashes.slice(1),
  (hashes) => hashes.slice(0, -1),
  (hashes) => [...hashes, leafHash('more')],
  (hashes) => hashes.toReversed(),
  (hashes) => hashes.map((each, at) => (at === 0 ? Buffer.concat([each, Buffer.of(0)]) : each)),
  (hashes) => hashes.map((each, at) => (at === hashes.length - 1 ? each.subarray(0, 31) : each)),
);
const changes = fc.tuple(count, count, root, root, path);
const hashesFor = (ranges) => ranges.map((range) => leafHash(String(range)));

test('an inclusion proof verifies exactly when the RFC says so', () => {
  fc.assert(
    fc.property(sizes, changes, ([after, size], change) => {
      const real = { leaf: leafHash('leaf'), proof: hashesFor(inclusionRanges(after - 1, size)) };
      const [, top] = walked(after - 1, size - 1, [real.leaf, ...real.proof]);
      const [index, claimed, leaf, root, proof] = [after - 1, size, real.leaf, top, real.proof].map(
        (each, at) => change[at](each),
      );
      const isInside = isCount(index) && isCount(claimed) && index < claimed;
      const roots = isInside ? walked(index, claimed - 1, [leaf, ...proof]) : undefined;
      expect(verifyInclusion(leaf, index, proof, { size: claimed, root })).toBe(
        Boolean(roots?.[1].equals(root)),
      );
    }),
    runs(2000),
  );
});

test('a consistency proof verifies exactly when the RFC says so', () => {
  fc.assert(
    fc.property(sizes, changes, (real, change) => {
      const hashes = hashesFor(consistencyRanges(...real));
      const tops = consistentRoots(...real, leafHash('old'), hashes);
      const [from, to, older, newer, proof] = [...real, ...tops, hashes].map((each, at) => change[at](each));
      const isGrowth = isCount(from) && isCount(to) && from > 0 && from < to;
      const roots = isGrowth ? consistentRoots(from, to, older, proof) : undefined;
      const isSame = from === to && from > 0 && proof.length === 0 && older.equals(newer);
      expect(verifyConsistency({ size: from, root: older }, { size: to, root: newer }, proof)).toBe(
        isSame || Boolean(roots?.[0].equals(older) && roots[1].equals(newer)),
      );
    }),
    runs(2000),
  );
});
