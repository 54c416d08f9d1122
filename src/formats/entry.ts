// What a ledger record holds: codes, keyed hashes and a commitment. Text that people or models wrote is in its body.
import { hash } from 'node:crypto';
import { SuretyError } from './errors.ts';
import { isObject } from './json.ts';

/** The version of the entry format that this release writes. */
export const ENTRY_VERSION = 1;
/** The most that an entry may weigh. Bodies do not count. */
export const MAX_ENTRY_BYTES = 65_535;

/** Effects, from the mildest to the strictest. */
export const EFFECTS = ['read', 'write', 'fetch', 'send', 'critical'] as const;
/** A call's risk and irreversibility. */
export type Effect = (typeof EFFECTS)[number];

/** Data labels, from the lowest to the highest. */
export const DATA_LABELS = ['public', 'private', 'confidential'] as const;
/** How sensitive some data is. */
export type DataLabel = (typeof DATA_LABELS)[number];

/** What a conversation has been exposed to. */
export interface Labels {
  readonly untrusted: boolean;
  readonly data: DataLabel;
  /** The incidents of the injections in it. It is suspect while any of them has not been dismissed. */
  readonly suspect?: readonly string[];
}

/** What was done about a guard's findings. */
export type Action =
  | 'recorded'
  | 'dismissed'
  | 'flagged'
  | 'wrapped'
  | 'masked'
  | 'quarantined'
  | 'held'
  | 'refused'
  | 'withheld';

/** How a review was closed. */
export type Closing = 'used' | 'expired' | 'replaced' | 'erased' | 'dismissed';

/** A runs. B is held, and can be approved in a batch. C is held, and is approved on its own. */
export type GateClass = 'A' | 'B' | 'C';

/** What a pinned key is trusted to sign. */
export const ROLES = ['ledger', 'publisher', 'approver', 'auditor'] as const;
/** One of {@link ROLES}. */
export type Role = (typeof ROLES)[number];

/** Which bodies an erasure covers. Every field that is given must match. */
export interface Erasure {
  readonly conversation?: string;
  readonly agent?: string;
  /** Entries older than this time, in milliseconds since 1970. */
  readonly before?: number;
}

/** What the model read and wrote in a turn. */
export interface Tokens {
  readonly input: number;
  readonly output: number;
}

/** What a scorer makes of a turn. `review` passes, and is flagged. */
export type Band = 'healthy' | 'review' | 'danger';
/** What a judge said. */
export type Vote = 'pass' | 'fail' | 'unknown' | 'error';

/** One judge's vote on one dimension. */
export interface Ballot {
  readonly judge: string;
  readonly family: string;
  readonly vote: Vote;
}

/** What a retriever says of a document: its relevance from 0 to 1, and its time. */
export interface Ranking {
  readonly score?: number;
  readonly date?: number;
}

/** The codes of each type of entry. `docs/formats.md` describes them. */
export type Codes =
  // On a conversation's chain.
  | { type: 'turn'; labels: Labels; parent?: string; imported?: true; at?: number; bare?: true }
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
      by?: 'host';
      until: number;
    }
  | { type: 'settle'; review: string; outcome: Closing }
  | { type: 'spend'; limit: string; until: number }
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
  | { type: 'dismiss'; review: string }
  // On the home's chain.
  | { type: 'key'; key: string }
  | { type: 'pin'; key: string; roles: Role[] }
  | { type: 'erase'; erased: Erasure };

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
  operation: 'write' | 'delete' | 'stored' | 'read' | 'snapshot' | 'verify';
  /** Keyed hashes of the key, and of the key with its value. */
  key?: string;
  digest?: string;
  write?: number;
  labels?: Labels;
  outcome?: 'ok' | 'quarantined' | 'tampered';
  /** The incident that quarantines a write. */
  review?: string;
}

/** The codes of something that waits for a person: a held call, a parked text or an incident. */
export interface ReviewCodes {
  type: 'review';
  review: string;
  kind: 'call' | 'text' | 'incident';
  /** For a text or an incident, its source or else its channel. */
  tool: string;
  channel?: string;
  found?: Record<string, number>;
  class: 'B' | 'C';
  /** A keyed hash of the agent, the tool and the exact arguments. */
  fingerprint?: string;
  /** Whether its conversation is only a connection, so that the next one to ask takes the review over. */
  blind?: true;
  /** The tool's changed definition, which approving accepts. */
  definition?: string;
  until: number;
}

/** Whose entry it is, and how their policy ran. */
export interface Stamp {
  agent?: string;
  conversation?: string;
  turn?: string;
  mode?: 'enforce' | 'observe';
  record?: 'digests';
}

/** What the ledger adds when it appends. */
export interface Placement {
  v: number;
  /** Milliseconds since 1970. */
  time: number;
  /** Left out on a conversation's chain. */
  chain?: string;
  /** The entry's number on its chain, from 0. */
  n: number;
  /** The hash of the chain's previous entry. */
  prev?: string;
  /** The commitment to the body. */
  body?: string;
}

/** One ledger record. */
export type Entry = Codes & Stamp & Placement;

/** The chain that holds a conversation's entries. */
export function conversationChain(conversation: string | undefined): string {
  return `conversation/${conversation}`;
}

/** The name of the chain that an entry is on. */
export function chainOf(entry: Entry): string {
  return entry.chain ?? conversationChain(entry.conversation);
}

/** An entry's Merkle leaf hash in base64, as other entries cite it. */
export function entryHash(text: string): string {
  return hash('sha256', `\0${text}`, 'base64');
}

/** A salt is 128 bits in hex. Its fixed length keeps it apart from the body. */
export const SALT = /^[0-9a-f]{32}$/;

/** The commitment to a body. Without the salt, it cannot be used to test guesses. */
export function commitmentTo(salt: string, body: string): string {
  return hash('sha256', salt + body, 'base64');
}

/** Whether an erasure covers an entry's body. */
export function erases({ conversation, agent, before }: Erasure, entry: Entry): boolean {
  return (
    (conversation === undefined || entry.conversation === conversation) &&
    (agent === undefined || entry.agent === agent) &&
    (before === undefined || entry.time < before)
  );
}

/** Reads an entry whose authenticator or proof has been checked. */
export function parseEntry(text: string): Entry {
  const entry: unknown = JSON.parse(text);
  if (!isObject(entry) || entry.v !== ENTRY_VERSION) {
    throw new SuretyError('bad-input', 'an entry is in a format that this release does not read', {
      help: 'Upgrade Surety.',
    });
  }
  return entry as unknown as Entry;
}
