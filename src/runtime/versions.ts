// What the ledger knows of a memory: for each key, the versions that its store may hold.
import type { Entry, Labels } from '../formats/entry.ts';
import type { Pins } from '../guards/pins.ts';
import type { Chain } from '../ledger/chains.ts';
import { CLEAN } from '../policy/labels.ts';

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

/** The digests that each key may have. */
export function pinsOf(versions: Versions): Pins {
  return new Map([...versions].map(([key, each]) => [key, each.map(({ digest }) => digest)]));
}

// The ledger and the store share no transaction. So a write is announced, made, and confirmed, and only its confirmation
// retires the versions that were in place before it began. Neither a crash nor a race then reads as tampering.
function apply(versions: Versions, entry: Entry): void {
  if (entry.type !== 'memory' || entry.key === undefined) return;
  const { operation, key, n, time, digest, labels = CLEAN, review } = entry;
  const known = versionsOf(versions, key);
  if (operation === 'write' || operation === 'delete')
    versions.set(key, [...known, { n, time, digest, labels, quarantine: review }]);

  const confirmed = operation === 'stored' ? known.find((version) => version.n === entry.write) : undefined;
  if (!confirmed) return;
  confirmed.stored = n;
  const live = known.filter(({ stored, time }) =>
    stored === undefined ? time > confirmed.time - WRITE_TIMEOUT_MS : stored > confirmed.n,
  );
  if (live.length === 1 && confirmed.digest === undefined) versions.delete(key);
  else versions.set(key, live);
}

/** The chain of the memory that has this id. */
export function chainOfMemory(id: string): Chain<Versions> {
  return { name: `memory/${id}`, fold: { version: 1, start: () => new Map(), apply } };
}
