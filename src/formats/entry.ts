// What a ledger record holds: codes, keyed hashes and a commitment. Text that people or models wrote is in its body.
import { hash } from 'node:crypto';
import type { Codes } from './codes.ts';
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
export const ROLES = ['ledger', 'publisher', 'approver', 'auditor', 'attester'] as const;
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
