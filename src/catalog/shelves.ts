// What a running agent knows of its knowledge folders. It is light, since a hook loads it for every call.
import { basename, join } from 'node:path';
import { QUARANTINE_FILE, quarantinedIn } from '../artefacts/names.ts';
import { readIfPresent } from '../ledger/files.ts';
import type { Call } from '../policy/decision.ts';
import { higher } from '../policy/labels.ts';
import { comparable, isWithin } from '../policy/paths.ts';
import type { Shelf } from '../policy/policy.ts';

/** The documents of a folder that are in quarantine now. */
export function quarantineOf(root: string): Set<string> {
  return quarantinedIn(readIfPresent(join(root, QUARANTINE_FILE)));
}

/** The narrowest knowledge folder that holds a path with no links in it. */
export function shelfOf(shelves: readonly Shelf[], path: string): Shelf | undefined {
  return shelves.find(({ root }) => isWithin(comparable(path), comparable(root)));
}

/** Whether a document is in quarantine. With `isDeep`, whether any at or below a path is. */
export function isQuarantined({ root }: Shelf, path: string, isDeep = false): boolean {
  const asked = comparable(path.normalize());
  return [...quarantineOf(root)].some((name) => {
    const held = comparable(join(root, name).normalize());
    return isDeep ? isWithin(held, asked) : held === asked;
  });
}

/** A path, and where a shelf is a copy, the same place in that. */
export function withCopy({ root, isCopy }: Shelf, path: string): string[] {
  const steps = isCopy ? path.split(/[\\/]/) : [];
  return [
    path,
    ...steps.flatMap((step, index) =>
      comparable(step) === comparable(basename(root)) ? join(root, ...steps.slice(index + 1)) : [],
    ),
  ];
}

/** A call, with what its paths reach in some knowledge folders. */
export function shelved(shelves: readonly Shelf[], call: Call): Call {
  let { sensitivity, quarantined } = call;
  for (const shelf of shelves) {
    const root = comparable(shelf.root);
    for (const { text, real, isDeep, removes, runsIn } of call.touched) {
      const isBelow = isDeep || removes;
      const reaching = real
        .flatMap((path) => withCopy(shelf, path))
        .filter((path) => isWithin(comparable(path), root) || (isBelow && isWithin(root, comparable(path))));
      if (runsIn || reaching.length === 0) continue;
      sensitivity = higher(sensitivity ?? 'public', shelf.sensitivity);
      if (reaching.some((path) => isQuarantined(shelf, path, isBelow))) quarantined ??= text;
    }
  }
  return sensitivity ? { ...call, sensitivity, quarantined } : call;
}
