// The artefacts that a server knows by id: its packages with their parts, and what was signed or unpacked in its home.
import { basename, relative } from 'node:path';
import { type Artefact, everythingIn, readArtefact } from '../catalog/artefact.ts';
import { type Badge, badgeOf, type PartBadge, unsignedAmong } from '../catalog/badge.ts';
import { isInside } from '../catalog/files.ts';
import { locate } from '../catalog/locate.ts';
import { nameOf } from '../catalog/pack.ts';
import { idOf, publishersOf, register } from '../catalog/register.ts';
import type { PackageCodes } from '../formats/codes.ts';
import { hasCode, SuretyError } from '../formats/errors.ts';
import type { Site } from './route.ts';

/** An artefact, with where it came from. */
export interface Known {
  readonly id: string;
  readonly name: string;
  readonly artefact: Artefact;
  /** The package that it is, or is a part of. */
  readonly within?: PackageCodes;
}

/** Another artefact that one is made of. */
export type Mentioned = Pick<PartBadge, 'kind' | 'badge' | 'reason'> & {
  readonly id?: string;
  readonly name: string;
};

/** An artefact's badge, with ids and names in place of this machine's paths. */
export interface Listed extends Omit<Badge, 'path' | 'parts'> {
  readonly id: string;
  readonly name: string;
  readonly use: PackageCodes['use'] | 'part' | 'home';
  readonly parts: readonly Mentioned[];
  readonly signFirst: readonly Mentioned[];
}

/** Every artefact that is still there. */
export async function knownTo({ ledger, packages }: Site): Promise<Known[]> {
  const known = new Map<string, Known>();
  const read = new Map<string, Artefact>();

  for (const within of await packages.all()) {
    const root = await readArtefact(await locate(await packages.pathOf(within)));
    for (const artefact of everythingIn(root)) {
      const id =
        artefact === root
          ? within.id
          : idOf(ledger.vault, `${within.id}\n${relative(root.path, artefact.path)}`);
      known.set(id, { id, name: artefact === root ? within.name : nameOf(artefact), artefact, within });
    }
  }
  for (const [path, kind] of await ledger.step([register], (page) => [...page.state(register).known])) {
    if (isInside(path, packages.folder)) continue;
    try {
      for (const artefact of everythingIn(
        await readArtefact(await locate(path, { kind }), undefined, read),
      )) {
        const id = idOf(ledger.vault, artefact.path);
        known.set(id, { id, name: nameOf(artefact), artefact });
      }
    } catch (error) {
      if (!hasCode(error, 'not-found') && !hasCode(error, 'bad-input')) throw error;
    }
  }
  return [...known.values()];
}

/** One artefact, by its id, or for an agent that has a policy here by its name. */
export function oneOf(all: readonly Known[], id: string): Known {
  const found =
    all.find((each) => each.id === id) ??
    all.find((each) => each.within?.use === 'policy' && each.id === each.within.id && each.name === id);
  if (!found) throw new SuretyError('not-found', `there is no artefact \`${id}\``);
  return found;
}

/** Gives artefacts their badges, as they are now. */
export async function lister({ ledger }: Site, all: readonly Known[]): Promise<(known: Known) => Listed> {
  const publishers = await publishersOf(ledger);
  const byPath = new Map(all.map((each) => [each.artefact.path, each]));
  const mentioned = ({ path, kind, badge, reason }: PartBadge): Mentioned => ({
    id: byPath.get(path)?.id,
    name: byPath.get(path)?.name ?? basename(path),
    kind,
    badge,
    reason,
  });

  return ({ id, name, artefact, within }) => {
    const { path: _, parts = [], ...badge } = badgeOf(artefact, publishers);
    const use = within ? (within.id === id ? within.use : 'part') : 'home';
    return {
      id,
      name,
      use,
      ...badge,
      parts: parts.map(mentioned),
      signFirst: unsignedAmong(parts).map(mentioned),
    };
  };
}

/** Does something to an artefact's files. A package is then packed again, so that every server has the change. */
export function changing<T>(
  { packages }: Site,
  { artefact, within }: Known,
  change: (path: string) => Promise<T>,
): Promise<T> {
  return within ? packages.amend(within, artefact.path, change) : change(artefact.path);
}
