// What an agent may read of its knowledge folders, and what its receipts say of them.
import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isQuarantined, shelfOf, withCopy } from '../catalog/shelves.ts';
import { UNREAD } from '../formats/badge.ts';
import type { Provenance } from '../formats/codes.ts';
import type { DataLabel } from '../formats/entry.ts';
import { higher } from '../policy/labels.ts';
import type { Shelf } from '../policy/policy.ts';
import { codeOf } from './body.ts';
import { follow } from './resolve.ts';
import type { Act, Turn } from './turn.ts';

/** Where a document stands with an agent. */
export interface Admission {
  /** Why it is kept from the model, if it is. */
  readonly barred?: 'quarantined' | 'above-ceiling';
  readonly data: DataLabel;
  /** Absent if it is in none of the agent's knowledge folders. */
  readonly provenance?: Provenance;
}

/** The files that a source may name: from here, or from a knowledge folder, and with or without a chunk's `#` mark. */
function placesOf(
  shelves: readonly Shelf[],
  source: string,
): { shelf: Shelf; path: string; isThere: boolean }[] {
  if (shelves.length === 0 || source.includes('\0')) return [];
  const url = URL.parse(source);
  const spellings =
    url?.protocol === 'file:' && !url.host ? [fileURLToPath(url)] : [source, source.replace(/[#?].*/s, '')];
  const written = [
    ...new Set(shelves.flatMap((shelf) => spellings.flatMap((each) => withCopy(shelf, each)))),
  ];
  // A document may have been moved or deleted, and still be in the index. Its own path still says where it was.
  const starts = [
    ...(url && url.protocol !== 'file:' && !isAbsolute(source) ? [] : ['.']),
    ...shelves.map(({ root }) => root),
  ];
  return starts.flatMap((from) =>
    written.flatMap((each) => {
      const path = follow(resolve(from, each));
      const shelf = shelfOf(shelves, path);
      const isThere = existsSync(path);
      return shelf && (isThere || from === '.' || isQuarantined(shelf, path)) ? { shelf, path, isThere } : [];
    }),
  );
}

/** Judges a document by its source, and records it if it is barred. Where a name fits several files, the strictest counts. */
export const ADMIT: Act<{ source: string; data?: DataLabel }, Admission> = {
  name: 'admit',
  run: (turn, { source, data }) => admit(turn, source, data),
};

async function admit(turn: Turn, source: string, given?: DataLabel): Promise<Admission> {
  const { policy, composition } = turn.gate;
  const places = placesOf(policy.shelves, source);
  const data = places
    .map(({ shelf }) => shelf.sensitivity)
    .reduce(higher, given ?? (places.some(({ isThere }) => isThere) ? 'public' : 'private'));
  const isAbove = higher(policy.ceiling, data) !== policy.ceiling;
  const why = places.some(({ shelf, path }) => isQuarantined(shelf, path))
    ? 'quarantined'
    : isAbove
      ? 'above-ceiling'
      : undefined;

  const isBarred = why !== undefined && policy.mode !== 'observe';
  if (why) {
    const action = isBarred ? 'withheld' : 'recorded';
    await turn.note({
      type: 'screen',
      channel: 'document',
      source: codeOf(source),
      found: { [`source/${why}`]: 1 },
      action,
    });
  }
  const root = places.find(({ isThere }) => isThere)?.shelf.root;
  const known =
    root &&
    ((await composition.latest()).knowledge.get(root) ?? ({ digest: UNREAD, badge: 'unsigned' } as const));
  return {
    data,
    barred: isBarred ? why : undefined,
    provenance: known ? { ...known, sensitivity: data } : undefined,
  };
}
