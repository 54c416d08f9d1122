// What a home knows of, and what a change to a path would do to it.
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { REPOSITORY } from '../artefacts/names.ts';
import { type ArtefactKind, isFolderKind } from '../formats/badge.ts';
import { messageOf } from '../formats/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Artefact, readArtefact } from './artefact.ts';
import { type Badge, badgeOf } from './badge.ts';
import { isInside } from './files.ts';
import { locate, realPath } from './locate.ts';
import { idOf, publishersOf, register } from './register.ts';

/** An agent or a pack whose badge a change would break. */
export interface Affected extends Pick<Badge, 'kind' | 'path' | 'badge' | 'digest'> {
  readonly id: string;
  /** The parts through which the change reaches it, the nearest first. */
  readonly through: readonly string[];
}

/** What a change would break. */
export interface Impact {
  readonly affected: readonly Affected[];
  /** Agents and packs that are no longer where they were signed, so that nothing can be said of them. */
  readonly missing: readonly { kind: ArtefactKind; path: string; reason: string }[];
}

/** The parts that lead from an artefact to a path, or nothing if that is not in it. */
function wayTo(target: string, { kind, path, statementPath, files, parts }: Artefact): string[] | undefined {
  const isOwn = isFolderKind(kind)
    ? isInside(path, target) || (isInside(target, path) && !isInside(target, join(path, REPOSITORY)))
    : target === statementPath || files.some((file) => !file.fault && isInside(realPath(file.path), target));
  if (isOwn) return [];
  for (const { artefact } of parts) {
    const way = artefact && wayTo(target, artefact);
    if (way) return [artefact.path, ...way];
  }
  return undefined;
}

function placeOf(path: string): string {
  return existsSync(path) ? realPath(path) : join(placeOf(dirname(path)), basename(path));
}

/** Among the agents and packs that a home has signed or unpacked, those that hold a path. It need not exist yet. */
export async function impact(ledger: Pick<Ledger, 'step' | 'vault'>, path: string): Promise<Impact> {
  const target = placeOf(resolve(path));
  const known = await ledger.step([register], (page) => [...page.state(register).known]);
  const publishers = await publishersOf(ledger);
  const read = new Map<string, Artefact>();
  const found = { affected: [] as Affected[], missing: [] as Impact['missing'][number][] };

  for (const [place, kind] of known.filter(([, each]) => each === 'agent' || each === 'pack')) {
    try {
      const artefact = await readArtefact(await locate(place, { kind }), undefined, read);
      const through = wayTo(target, artefact);
      if (!through) continue;
      const { badge, digest } = badgeOf(artefact, publishers);
      found.affected.push({ id: idOf(ledger.vault, place), kind, path: place, badge, digest, through });
    } catch (error) {
      found.missing.push({ kind, path: place, reason: messageOf(error) });
    }
  }
  return found;
}
