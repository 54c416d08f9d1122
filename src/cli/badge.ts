// `surety badge`. It is timed against hashing the files, so it loads the ledger and nothing of the runtime.
import { relative } from 'node:path';
import { readArtefact } from '../catalog/artefact.ts';
import { type Badge, badgeOf, type Change, type PartBadge } from '../catalog/badge.ts';
import { isInside } from '../catalog/files.ts';
import { locate } from '../catalog/locate.ts';
import { idOf, publishersAmong, publishersOf } from '../catalog/register.ts';
import type { ArtefactKind } from '../formats/badge.ts';
import { parsePublicKeys } from '../formats/keys.ts';
import { Ledger } from '../ledger/ledger.ts';
import { homeExists, homeFolder } from '../ledger/vault.ts';
import { type Common, FAILED, field, show } from './output.ts';

const MAX_LINES = 30;

/** A path as the user would type it from here. */
export function shown(path: string): string {
  return isInside(path, process.cwd()) ? relative('.', path) || '.' : path;
}

/** The first few of some lines. JSON has them all. */
export function few(lines: readonly string[]): readonly string[] {
  return lines.length > MAX_LINES
    ? [...lines.slice(0, MAX_LINES), `and ${lines.length - MAX_LINES} more, which --json lists`]
    : lines;
}

/** A part, in a line. */
export function partLine({ badge, kind, path, reason }: PartBadge): string {
  return [badge.padEnd(8), kind, shown(path), reason && `(${reason})`].filter(Boolean).join(' ');
}

/** A part, with the files in it that have changed, however far down. */
function partLines(part: PartBadge): string[] {
  const { changes = [], parts } = part.kind ? part : {};
  const inner = parts?.filter(({ badge }) => badge !== 'signed').flatMap(partLines) ?? [];
  return [partLine(part), ...[...changes.map(changeLine), ...inner].map((line) => `  ${line}`)];
}

function changeLine({ change, file }: Change): string {
  return `${change.padEnd(8)} ${file}`;
}

/** A badge, for people. */
export function badgeLines(given: Omit<Badge, 'verdict'> & { verdict?: string }): string[] {
  const {
    badge,
    kind,
    path,
    digest,
    signer,
    time,
    verdict,
    reason,
    caveats = [],
    changes = [],
    parts = [],
  } = given;
  const isUnknown = signer === 'unknown';
  return [
    `${badge}  ${kind} ${shown(path)}  ${digest.slice(0, 16)}`,
    ...(signer
      ? field(
          'by',
          isUnknown ? 'an unknown signer' : `${signer}`,
          ...(time ? [`on ${time}, as ${verdict}`] : []),
        )
      : []),
    ...field('note', ...caveats),
    ...(reason ? field('why', reason, ...few(changes.map(changeLine))) : []),
    ...field('parts', ...few(parts.flatMap(partLines))),
    ...(isUnknown
      ? field('next', "get the publisher's public key, and run: surety key pin FILE --role publisher")
      : []),
  ];
}

/** `surety badge` */
export async function badge(
  path: string,
  options: Common & { kind?: ArtefactKind; key?: string; manifest?: boolean },
): Promise<void> {
  const artefact = await readArtefact(await locate(path, options));
  if (options.manifest) return void process.stdout.write(artefact.manifest);

  const keys =
    options.key === undefined
      ? undefined
      : parsePublicKeys(await (await import('./input.ts')).readText(options.key));
  const ledger = !keys && homeExists(homeFolder()) ? await Ledger.open() : undefined;
  try {
    const found = badgeOf(artefact, ledger ? await publishersOf(ledger) : publishersAmong(keys ?? []));
    if (found.badge !== 'signed') process.exitCode = FAILED;
    await show(options, { ...found, id: ledger && idOf(ledger.vault, artefact.path) }, () =>
      badgeLines(found),
    );
  } finally {
    await ledger?.close();
  }
}
