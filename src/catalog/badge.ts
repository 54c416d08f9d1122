// The badge. It is worked out on every read, from the content as it is and the statement beside it.
import { type ArtefactKind, type BadgeClaim, type BadgeState, listedIn } from '../formats/badge.ts';
import { hasCode, messageOf } from '../formats/errors.ts';
import type { PublicKey } from '../formats/keys.ts';
import { signerAmong } from '../formats/statement.ts';
import { type Artefact, PART, type Part } from './artefact.ts';
import type { Publishers } from './register.ts';

/** A difference from what was signed. */
export interface Change {
  readonly file: string;
  readonly change: 'added' | 'changed' | 'removed';
}

/** Whether an artefact was validated, by whom, and whether it has changed since. */
export interface Badge extends Partial<Omit<BadgeClaim, 'kind' | 'manifest'>> {
  readonly kind: ArtefactKind;
  readonly digest: string;
  readonly badge: BadgeState;
  readonly path: string;
  /** A trusted public key, or `unknown`. */
  readonly signer?: string;
  /** Why it is not signed. */
  readonly reason?: string;
  readonly changes?: readonly Change[];
  /** For an agent or a pack. A part that cannot be read has only a path and a reason. */
  readonly parts?: readonly PartBadge[];
}

/** The badge of a part. */
export type PartBadge = Badge | (Pick<Badge, 'badge' | 'path' | 'reason'> & { readonly kind?: undefined });

/** The one rule for agents and packs: these keep a whole from being signed. The parts of a part come before it. */
export function unsignedAmong(parts: readonly PartBadge[] = []): PartBadge[] {
  const all = parts.flatMap((part) =>
    part.badge === 'signed' ? [] : [...unsignedAmong(part.kind && part.parts), part],
  );
  return [...new Map(all.map((part) => [part.path, part])).values()];
}

function changesIn({ files, parts }: Artefact, manifest: string): Change[] {
  const listed = listedIn(manifest);
  const isPart = ({ name }: { name: string }): boolean => name === PART && files[0]?.shown !== undefined;
  const signed = new Map(listed.map((each) => [isPart(each) ? each.digest : each.name, each.digest]));
  const changes: Change[] = [];

  for (const { name, shown = name, digest } of files) {
    if (signed.get(name) !== digest)
      changes.push({ file: shown, change: signed.has(name) ? 'changed' : 'added' });
  }
  const present = new Set(files.map(({ name }) => name));
  for (const each of listed)
    if (!isPart(each) && !present.has(each.name)) changes.push({ file: each.name, change: 'removed' });
  for (const { path, artefact } of parts) {
    if (!signed.has(artefact?.digest ?? ''))
      changes.push({ file: path, change: artefact ? 'changed' : 'removed' });
  }
  return changes;
}

function badgeOfPart({ artefact, path, problem }: Part, publishers: Publishers): PartBadge {
  return artefact ? badgeOf(artefact, publishers) : { path, badge: 'unsigned', reason: problem };
}

/** An artefact's badge, for somebody who believes these publishers. */
export function badgeOf(artefact: Artefact, publishers: Publishers): Badge {
  const { kind, digest, path, stored } = artefact;
  const parts =
    artefact.parts.length > 0 ? artefact.parts.map((part) => badgeOfPart(part, publishers)) : undefined;
  const unsigned: Badge = { kind, digest, badge: 'unsigned', path, parts };
  if (!stored) return unsigned;
  if ('problem' in stored) return { ...unsigned, reason: stored.problem };

  const { envelope, claim } = stored;
  let key: PublicKey;
  try {
    key = signerAmong(envelope, publishers.keysFor(claim.digest));
  } catch (error) {
    return {
      ...unsigned,
      signer: hasCode(error, 'unknown-signer') ? 'unknown' : undefined,
      reason: messageOf(error),
    };
  }
  if (publishers.isRevoked(claim.digest)) return { ...unsigned, reason: 'its signature was revoked' };

  const { verdict, caveats, acknowledged, validator, time, manifest } = claim.predicate;
  const known = { ...unsigned, signer: key.text, verdict, caveats, acknowledged, validator, time };
  if (claim.digest !== digest)
    return {
      ...known,
      badge: 'changed',
      reason: 'it is not what was signed',
      changes: changesIn(artefact, manifest),
    };
  if (unsignedAmong(parts).length > 0)
    return { ...known, badge: 'changed', reason: 'a part is not signed', changes: [] };
  return { ...known, badge: 'signed' };
}
