// What the ledger knows of a memory: for each key, the versions that its store may hold.

import type { Entry, Labels } from '../formats/entry.ts';
import { HALF_LIVES, type MemoryKind } from '../formats/growth.ts';
import type { Pins } from '../guards/pins.ts';
import type { Chain } from '../ledger/chains.ts';
import { CLEAN } from '../policy/labels.ts';
import { DAY } from '../scoring/trace.ts';

/** One write. A deletion has no digest. */
export interface Version {
  readonly n: number;
  readonly time: number;
  readonly digest?: string;
  readonly labels: Labels;
  /** The incident that keeps it from being recalled. */
  readonly quarantine?: string;
  /** The number of the entry that says that the store took it. */
  stored?: number;
  readonly kind?: MemoryKind;
  readonly stated?: true;
  readonly alike?: string;
  /** When it was last read by its key. */
  used?: number;
  /** The tidying that took it out of recall, and the key of the duplicate that stands for it. */
  archived?: { readonly tidy?: string; readonly into?: string };
}

/** Versions by the keyed hash of their key. There is more than one only around a write. */
export type Versions = Map<string, Version[]>;

/** A write that has not been confirmed by then has crashed. */
const WRITE_TIMEOUT_MS = 60_000;
const ABSENT: Version = { n: -1, time: 0, labels: CLEAN, stored: -1 };

/** The versions that a key may have. */
export function versionsOf(versions: Versions, key: string): readonly Version[] {
  return versions.get(key) ?? [ABSENT];
}

/** A key's latest version, unless that deletes it. */
export function latestOf(versions: Versions, key: string): Version | undefined {
  const latest = versions.get(key)?.at(-1);
  return latest?.digest === undefined ? undefined : latest;
}

/** How much is left of a version, from 1 down. It is stale after one half-life. What the owner stated does not fade. */
export function ageOf(
  { kind = 'note', stated, time }: Version,
  now: number,
): { halfLife?: number; freshness: number; stale: boolean } {
  const halfLife = stated && kind === 'preference' ? undefined : HALF_LIVES[kind];
  const freshness = halfLife ? 0.5 ** (Math.max(0, now - time) / DAY / halfLife) : 1;
  return { halfLife, freshness, stale: freshness < 0.5 };
}

/** Whether a version is kept from recall. A duplicate comes back once nothing stands for it. */
export function isArchived(versions: Versions, { archived, alike }: Version): boolean {
  return (
    archived !== undefined &&
    (archived.into === undefined || latestOf(versions, archived.into)?.alike === alike)
  );
}

/** The digests that each key may have. */
export function pinsOf(versions: Versions): Pins {
  return new Map([...versions].map(([key, each]) => [key, each.map(({ digest }) => digest)]));
}

// The ledger and the store share no transaction. So a write is announced, made, and confirmed, and only its confirmation
// retires the versions that were in place before it began. Neither a crash nor a race then reads as tampering.
function apply(versions: Versions, entry: Entry): void {
  if (entry.type !== 'memory' || entry.key === undefined) return;
  const { operation, key, n, time, digest, labels = CLEAN, review, kind, stated, alike, tidy, into } = entry;
  const known = versionsOf(versions, key);
  if (operation === 'write' || operation === 'delete')
    versions.set(key, [...known, { n, time, digest, labels, quarantine: review, kind, stated, alike }]);

  const latest = latestOf(versions, key);
  if (latest && operation === 'read' && !entry.recalled) latest.used = time;
  if (latest && operation === 'archive') latest.archived = { tidy, into };
  if (latest && operation === 'restore') latest.archived = undefined;

  const confirmed = operation === 'stored' ? known.find((version) => version.n === entry.write) : undefined;
  if (!confirmed) return;
  confirmed.stored = n;
  const live = known.filter(({ stored, time }) =>
    stored === undefined ? time > confirmed.time - WRITE_TIMEOUT_MS : stored > confirmed.n,
  );
  if (live.length === 1 && confirmed.digest === undefined) versions.delete(key);
  else versions.set(key, live);
}

/** What the names of memories' chains start with. */
export const MEMORY_CHAINS = 'memory/';

/** The chain of the memory that has this id. */
export function chainOfMemory(id: string): Chain<Versions> {
  return { name: MEMORY_CHAINS + id, fold: { version: 2, start: () => new Map(), apply } };
}
