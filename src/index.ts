export type { ArtefactFinding } from './artefacts/validate.ts';
export type { Badge } from './catalog/badge.ts';
export type { Impact } from './catalog/impact.ts';
export type { Signing, SignOptions } from './catalog/signing.ts';
export type { ArtefactKind } from './formats/badge.ts';
export type { DataLabel, Effect, Entry, Erasure, Labels, Role } from './formats/entry.ts';
export { type ErrorCode, SuretyError } from './formats/errors.ts';
export type { MemoryKind, ToolStage } from './formats/growth.ts';
export type { Standing } from './formats/standing.ts';
export type { Claim, Grounding } from './grounding/ground.ts';
export type { Postmortem } from './growth/postmortem.ts';
export type { Proposal, Proposed } from './growth/proposal.ts';
export type { Self } from './growth/self.ts';
export type { Tidying, TidyOptions } from './growth/tidy.ts';
export type { Channel, Finding, Kind } from './guards/finding.ts';
export type { Detector } from './guards/scan.ts';
export type { Sources } from './ledger/sources.ts';
export type { Store } from './ledger/store.ts';
export type { HomeOptions } from './ledger/vault.ts';
export type { Verification } from './ledger/verify.ts';
export type { Home } from './library/home.ts';
export { documentsIn, openHome } from './library/later.ts';
export {
  type Governed,
  openSurety,
  type Surety,
  type ToolFunction,
} from './library/surety.ts';
export type { Cause } from './policy/decision.ts';
export type { Trust } from './policy/registry.ts';
export type { PolicyInput } from './policy/schema.ts';
export type { Answer } from './runtime/answer.ts';
export type { GovernOptions } from './runtime/calling.ts';
export type { TurnHandle } from './runtime/context.ts';
export type { Feedback } from './runtime/controls.ts';
export type {
  Document,
  Ingested,
  ReadOptions,
  Registry,
} from './runtime/documents.ts';
export type { AgentReport } from './runtime/explaining.ts';
export type { AgentSummary, Calibration, Grades, Unlabelled } from './runtime/grades.ts';
export type { Explanation, LogFilter, Logged } from './runtime/history.ts';
export type { HostedCall, HostedTurn, HostOptions, Piece } from './runtime/hosted.ts';
export type { Memory, Recalled, Remembered } from './runtime/memory.ts';
export type { RunOptions, SuretyOptions, TurnOptions } from './runtime/options.ts';
export type { MemoryCheck, Operation, WriteOptions, Written } from './runtime/pinning.ts';
export type { ShownProposal } from './runtime/proposed.ts';
export { isRefusal, type Refusal, RefusalError } from './runtime/refusal.ts';
export type { Review, ReviewStatus } from './runtime/reviews.ts';
export type { Token } from './runtime/tokens.ts';
export type { Tally } from './runtime/votes.ts';
export type { Health } from './scoring/record.ts';
export type { Reading, Scorer } from './scoring/scorer.ts';
export type { Trace } from './scoring/trace.ts';
