// `surety/trustchain`: Surety's guards and evidence, as separate layers around any agent.
export { type AttestationRecord, type AttestorOptions, NodeAttestor } from './attestor.ts';
export { TrustChainBuilder } from './builder.ts';
export { type AuditBundle, TrustChain } from './chain.ts';
export { ContextGuard, type ContextSnapshot, type IntegrityRecord } from './context.ts';
export {
  AttestationError,
  ContextMutationError,
  HierarchyViolationError,
  MemoryPoisoningError,
  QuorumNotMetError,
  RAGPoisoningError,
  TrustInteropError,
  type Violation,
} from './errors.ts';
export { AgentHierarchy } from './hierarchy.ts';
export { ClaimBundle, type Issuers, TrustInterop } from './interop.ts';
export { type MemoryAuditEntry, MemoryGuard } from './memory.ts';
export { type QuarantineRecord, RAGTrustLayer, type TrustResult } from './retrieval.ts';
