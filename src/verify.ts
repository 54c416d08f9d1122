// `surety/verify`: everything that an auditor needs, on Node alone.
export { type Checkpoint, openCheckpoint } from './formats/checkpoint.ts';
export type { Entry } from './formats/entry.ts';
export { type ErrorCode, SuretyError } from './formats/errors.ts';
export { type Evidence, verifyEvidence } from './formats/evidence.ts';
export { type PublicKey, parsePublicKeys } from './formats/keys.ts';
export { leafHash, type TreeHead, verifyConsistency, verifyInclusion } from './formats/merkle.ts';
export { type Proof, parseProof } from './formats/proof.ts';
export { type ProvenEntry, type ReceiptCheck, verifyReceipt } from './formats/receipt.ts';
export { openReport, type ReportHeader } from './formats/report.ts';
export { openStatement, type Statement } from './formats/statement.ts';
