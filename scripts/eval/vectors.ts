// The published test vectors of the standards that the ledger is built on.
import { join } from 'node:path';
import { canonicalJson } from '../../src/formats/json.ts';
import { verifyConsistency, verifyInclusion } from '../../src/formats/merkle.ts';
import { rowsOf, target } from './data.ts';

interface Proven {
  readonly proof: string[] | null;
  readonly wantErr: boolean;
}
type Inclusion = Proven & { leafIdx: number; treeSize: number; root: string; leafHash: string };
type Consistency = Proven & { size1: number; size2: number; root1: string; root2: string };

function bytes(base64: string | null): Buffer {
  return Buffer.from(base64 ?? '', 'base64');
}

/** Prints how many vectors of each kind give the right answer. */
export function evaluateVectors(data: string): void {
  function check<Row>(name: string, isRight: (row: Row) => boolean): void {
    const rows = rowsOf<Row>(join(data, 'vectors', `${name}.jsonl`));
    const right = rows.filter(isRight).length;
    target(`${name}: ${right} of ${rows.length} vectors`, right === rows.length && right > 0);
  }

  console.log('\nStandards');
  check<{ input: string; output: string }>(
    'rfc8785',
    ({ input, output }) => canonicalJson(JSON.parse(input)) === output,
  );
  check<Inclusion>('rfc6962-inclusion', ({ leafHash, leafIdx, proof, treeSize, root, wantErr }) => {
    const tree = { size: treeSize, root: bytes(root) };
    return verifyInclusion(bytes(leafHash), leafIdx, (proof ?? []).map(bytes), tree) !== wantErr;
  });
  check<Consistency>('rfc6962-consistency', ({ size1, root1, size2, root2, proof, wantErr }) => {
    const older = { size: size1, root: bytes(root1) };
    return (
      verifyConsistency(older, { size: size2, root: bytes(root2) }, (proof ?? []).map(bytes)) !== wantErr
    );
  });
}
