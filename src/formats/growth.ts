// The types of entry about an agent that runs for long, and changes.

/** What a proposal would change. */
export type ProposalKind = 'skill' | 'tool' | 'instructions' | 'policy';

/** Where a tool is in its life. The first two are those of its proposal. */
export type ToolStage = 'proposed' | 'tested' | 'approved' | 'active' | 'quarantined' | 'retired';

/** Why a conversation is uncertain. */
export type Doubt = 'failing' | 'judges' | 'sources' | 'likeness' | 'application';

/** The codes of a step in a proposal's life. */
export interface ProposalCodes {
  type: 'proposal';
  /** Absent for one that never came before a person. */
  review?: string;
  of: ProposalKind;
  name: string;
  outcome: 'proposed' | 'tested' | 'blocked' | 'paused' | 'applied' | 'failed' | 'rolled-back' | 'erased';
  /** The tools that it declares. */
  tools?: readonly string[];
  who?: string;
}

/** The codes of a tool's move to another stage. */
export interface StageCodes {
  type: 'stage';
  tool: string;
  stage: ToolStage;
  cause: 'proposal' | 'used' | 'changed' | 'failing' | 'person' | 'rollback';
  who?: string;
}

/** `docs/formats.md` describes these. */
export type GrowthCodes =
  // On an agent's chain.
  | ProposalCodes
  | StageCodes
  | { type: 'health'; tool: string; outcome: 'ok' | 'error' }
  | { type: 'goal'; goal: string; outcome: 'activity' | 'interest' | 'dropped' }
  | { type: 'progress' }
  | { type: 'sketch'; incident: string; pairs: string[] }
  // On a conversation's.
  | { type: 'doubt'; cause: Doubt; source: string }
  | { type: 'figures'; figures: Record<string, string> };

/** Each kind of memory, with its half-life in days. */
export const HALF_LIVES = {
  note: undefined,
  episode: 14,
  fact: 180,
  preference: 180,
  goal: undefined,
} as const;
/** One of {@link HALF_LIVES}. */
export type MemoryKind = keyof typeof HALF_LIVES;
