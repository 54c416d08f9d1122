// The types of entry, each with its codes.

import type { ArtefactKind, BadgeState } from './badge.ts';
import type {
  Action,
  Ballot,
  Closing,
  DataLabel,
  Effect,
  Erasure,
  GateClass,
  Labels,
  Ranking,
  Role,
  Tokens,
  Vote,
} from './entry.ts';
import type { GrowthCodes, MemoryKind } from './growth.ts';
import type { ReleaseCodes } from './release.ts';
import type { Standing } from './standing.ts';

/** The codes of each type of entry. `docs/formats.md` describes them. */
export type Codes =
  // On a conversation's chain.
  | ({
      type: 'turn';
      labels: Labels;
      parent?: string;
      imported?: true;
      at?: number;
      bare?: true;
      /** The modes of the guards and of grounding, where they were not the default, and whether the policy had a scope. */
      modes?: Record<string, string>;
      scoped?: true;
    } & RunCodes &
      Partial<Integrity>)
  | {
      type: 'vouch';
      vouched?: string[];
      links?: string[];
      contacts?: string[];
      seen?: string[];
      until?: number;
    }
  | CallCodes
  | {
      type: 'result';
      call: number;
      tool: string;
      outcome: 'ok' | 'error' | 'unknown';
      labels: Labels;
      id?: string;
      retrieval?: true;
    }
  | {
      type: 'input';
      source: string;
      labels: Labels;
      ungoverned?: true;
      document?: Ranking;
      provenance?: Provenance;
      outcome?: 'ok' | 'error' | 'unknown';
      at?: number;
      ms?: number;
    }
  | { type: 'retrieval'; count: number }
  | { type: 'plan'; steps: readonly string[] }
  | { type: 'delegate'; to: string }
  | GroundCodes
  | {
      type: 'screen';
      channel: string;
      source?: string;
      found: Record<string, number>;
      action: Action;
      review?: string;
    }
  | { type: 'pseudonym'; kept: string; names: Record<string, string>; issued: Record<string, number> }
  | { type: 'seal'; outcome: 'ok' | 'error' | 'refused' | 'cut'; tokens?: Tokens; at?: number }
  // On the chain of an agent's verdicts.
  | { type: 'enrol'; from: number }
  | VerdictCodes
  | { type: 'claim'; tokens: number; until: number }
  | {
      type: 'judgement';
      ballots: Record<string, Ballot[]>;
      gated: string[];
      highStakes?: boolean;
      tokens?: Tokens;
      cost?: number;
      skipped?: string;
    }
  | { type: 'label'; dimension?: string; outcome: 'pass' | 'fail' | 'revealed' }
  // On an agent's chain.
  | ReviewCodes
  | {
      type: 'answer';
      review: string;
      outcome: 'approved' | 'denied';
      batch?: true;
      by?: 'host' | 'quorum' | 'veto';
      /** The name of the token that it came with. */
      who?: string;
      until: number;
    }
  | { type: 'settle'; review: string; outcome: Closing }
  | { type: 'vote'; review: string; approver: string; key: string; outcome: 'for' | 'against' }
  | ({ type: 'evidence' } & Evidence)
  | ({ type: 'terms' } & Terms)
  | { type: 'control'; outcome: 'frozen' | 'unfrozen' | 'reset'; who?: string }
  // There with `until`, and on a conversation's without.
  | { type: 'spend'; limit: string; until?: number; amount?: number }
  // On an agent's chain, of its proxies.
  | { type: 'tool'; tool: string; definition: string; outcome: 'pinned' | 'changed' }
  | { type: 'join'; host: string; pid: number; labels: Labels }
  | { type: 'share'; labels: Labels }
  | { type: 'leave' }
  // On a file's chain.
  | { type: 'write'; labels: Labels }
  // On the chain of all folders.
  | { type: 'folder'; relation: 'holds' | 'covers'; folders: string[]; labels: Labels }
  // On a memory's chain.
  | MemoryCodes
  // On the chain of all dismissals.
  | { type: 'dismiss'; review: string; who?: string }
  // On the chain of all artefacts.
  | ArtefactCodes
  // On the chain of an agent's searches. These are keyed hashes.
  | { type: 'search'; words: string[]; documents: string[] }
  // On the chain of the owner's comings and goings.
  | { type: 'presence'; outcome: 'away' | 'back' | 'seen' }
  // On the chain of a server's tokens.
  | ({ type: 'token' } & TokenCodes)
  | { type: 'revoke'; digest: string }
  // On the chain of a server's packages.
  | ({ type: 'package'; operation: 'keep' | 'drop' } & PackageCodes)
  // On the chain of releases.
  | ReleaseCodes
  // On an agent's chain, and on a conversation's.
  | GrowthCodes
  // On the home's chain.
  | { type: 'key'; key: string }
  | { type: 'pin'; key: string; roles: Role[]; name?: string; stages?: string[] }
  | { type: 'erase'; erased: Erasure };

/** What a turn's run is, so that another process can go on with it. */
export interface RunCodes {
  /** The id of the run's first turn, if that is another. */
  run?: string;
  unattended?: true;
  /** As they were written. */
  rights?: object;
  requester?: string;
  /** The key of the goal that it works for. */
  goal?: string;
  stranger?: true;
  blind?: true;
}

/** The codes of a decision. */
export interface CallCodes {
  type: 'call';
  tool: string;
  effect: Effect;
  decision: 'allow' | 'ask' | 'deny';
  class?: GateClass;
  cause: string;
  rule?: string;
  policy: string;
  /** The limits for a turn or a conversation that this call counts against. */
  counted?: string[];
  review?: string;
  /** The hash of the entry in which a person approved or denied this call. */
  answer?: string;
  /** A keyed hash of the id that a framework or a hook knows the call by. */
  id?: string;
  /** The sub-agent that made it, where that has no policy of its own. */
  by?: string;
  /** Whether it was stopped in a conversation that an attacker may have been writing. */
  untrusted?: true;
}

/** The codes of an answer's grounding. Each pair is how many were supported, and how many there were. */
export interface GroundCodes {
  type: 'ground';
  flagged: boolean;
  abstained: boolean;
  /** Whether what the turn looked up held next to nothing. */
  empty: boolean;
  /** By kind. */
  unsupported: Record<string, number>;
  sentences: readonly [number, number];
  numbers: readonly [number, number];
  specifics: readonly [number, number];
  action: Action;
  judged?: Vote;
  tokens?: Tokens;
  cost?: number;
}

/** The codes of a turn's verdict. */
export interface VerdictCodes {
  type: 'verdict';
  /** The hash and the position of the turn's seal, and when the turn ended. */
  seal: string;
  position: number;
  at: number;
  class: string;
  /** The scorers that are in danger, and those in review. */
  danger?: string[];
  flagged?: string[];
  imported?: true;
  /** Whether judges are to see it. */
  judged?: true;
}

/** The codes of an operation on a memory. */
export interface MemoryCodes {
  type: 'memory';
  /** `stored` confirms that the store took the write or deletion whose number is in `write`. */
  operation:
    | 'write'
    | 'delete'
    | 'stored'
    | 'read'
    | 'snapshot'
    | 'verify'
    | 'attempt'
    | 'archive'
    | 'restore';
  /** Keyed hashes of the key, and of the key with its value. */
  key?: string;
  digest?: string;
  write?: number;
  labels?: Labels;
  outcome?: 'ok' | 'quarantined' | 'tampered' | 'outranked';
  /** The default is `note`. */
  kind?: MemoryKind;
  /** Whether it is what the owner said. */
  stated?: true;
  /** A keyed hash of a value's words, which its duplicates share. */
  alike?: string;
  /** Whether a read was one of all, which does not count as use. */
  recalled?: true;
  /** The tidying that archived a write, and the key of the duplicate that stands for it. */
  tidy?: string;
  into?: string;
  /** The incident that quarantines a write. */
  review?: string;
}

/** The codes of something that waits for a person: a held call, a parked text, an incident or a proposal. */
export interface ReviewCodes {
  type: 'review';
  review: string;
  kind: 'call' | 'text' | 'incident' | 'proposal';
  /** For a text or an incident, its source or else its channel. For a proposal, what it changes. */
  tool: string;
  channel?: string;
  found?: Record<string, number>;
  class: 'B' | 'C';
  /** A keyed hash of the agent, the tool and the exact arguments, or of a proposal's content. */
  fingerprint?: string;
  /** A keyed hash of what a call is held on, and for the one review of a stuck agent, how many it stands for. */
  subject?: string;
  stuck?: number;
  /** Whether its conversation is only a connection, so that the next one to ask takes the review over. */
  blind?: true;
  /** The tool's changed definition, which approving accepts. */
  definition?: string;
  /** Whether an attacker may have written the call. */
  untrusted?: true;
  voting?: Voting;
  until: number;
}

/** What an agent was made of as a turn began. */
export interface Integrity {
  /** The digest of the agent as an artefact. */
  composition: string;
  badge: BadgeState;
}

/** Facts about the knowledge folder that a document is from. They say nothing of an answer. */
export interface Provenance {
  digest: string;
  badge: BadgeState;
  /** When a trusted key signed it. */
  signed?: number;
  sensitivity: DataLabel;
}

/** The codes of something that was done to an artefact. */
export interface ArtefactCodes {
  type: 'artefact';
  operation: 'sign' | 'revoke' | 'unpack' | 'quarantine' | 'release';
  /** Its id in this home, and where it lies. */
  id: string;
  path: string;
  kind: ArtefactKind;
  digest: string;
}

/** Something that bears on an agent's authority. */
export interface Evidence {
  /** A turn that `passed` only read. One that `failed` did so in part, and one that is `bad` or `critical` as a whole. */
  signal: 'passed' | 'acted' | 'confirmed' | 'failed' | 'bad' | 'critical' | 'harm' | 'breach';
  by: 'scorers' | 'judges' | 'person' | 'application';
  /** The scorers or the dimensions that it rests on. */
  checks?: string[];
  /** How many turns it stands for, or how far judges agreed. The default is 1. */
  weight?: number;
  /** Whether a turn that failed had only read. */
  idle?: true;
}

/** What an agent last ran under. */
export interface Terms {
  badge: BadgeState;
  breaker: 'freeze' | 'notify';
  /** The highest standing that it can have while it is not signed. */
  cap: Standing;
  /** Whether its policy has `growth`. */
  grows?: true;
}

/** So many of these approvers must agree. */
export interface Quorum {
  readonly approvers: readonly string[];
  readonly threshold: number;
}

/** Who has a say in a held call. */
export interface Voting {
  readonly quorums: readonly Quorum[];
  readonly vetoes: readonly string[];
  /** Those who asked for it, whose votes for it do not count. */
  readonly requesters: readonly string[];
}

/** What a token may do on a server. */
export const TOKEN_ROLES = ['agent', 'reviewer', 'auditor', 'admin'] as const;
/** One of {@link TOKEN_ROLES}. */
export type TokenRole = (typeof TOKEN_ROLES)[number];

/** A token, without its secret. */
export interface TokenCodes {
  /** The SHA-256 of the secret, in hex. */
  digest: string;
  role: TokenRole;
  /** Its holder's. An agent's token acts for the agent of this name alone. */
  name: string;
  until?: number;
  /** Whether it is the code in a sign-in link, and good for nothing else. */
  once?: true;
}

/** A packed artefact that a server keeps. */
export interface PackageCodes {
  id: string;
  /** A policy that the server enforces, or a listing in its catalog. */
  use: 'policy' | 'catalog';
  kind: ArtefactKind;
  name: string;
  digest: string;
  /** The SHA-256 of its archive, in hex. */
  archive: string;
  /** Whether it is from the files that a server started with. */
  atStart?: true;
}
