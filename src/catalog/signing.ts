// Validating an artefact, and signing it.
import { accessSync, constants } from 'node:fs';
import { basename, dirname } from 'node:path';
import { type ArtefactFinding, VALIDATOR_VERSION, validate } from '../artefacts/validate.ts';
import { type Acknowledged, type ArtefactKind, BADGE_TYPE, type BadgeClaim } from '../formats/badge.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { signStatement } from '../formats/statement.ts';
import { maskText } from '../guards/mask.ts';
import { replaceFile } from '../ledger/files.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Artefact, readArtefact } from './artefact.ts';
import { type Badge, badgeOf, type PartBadge, unsignedAmong } from './badge.ts';
import { bytesOf, SHARED_MODE } from './files.ts';
import { locate } from './locate.ts';
import { idOf, note, type Publishers, publishersOf } from './register.ts';

/** How to sign. */
export interface SignOptions {
  /** The default is told from the content. */
  readonly kind?: ArtefactKind;
  /** By the id of a finding, why it is accepted. */
  readonly acknowledge?: Readonly<Record<string, string>>;
  /** Validates, and signs nothing. */
  readonly dryRun?: boolean;
  /** Refuses any other content than that with this digest. */
  readonly digest?: string;
  readonly onProgress?: (done: number, all: number) => void;
}

/** What validating found, and the badge afterwards. */
export interface Signing extends Omit<Badge, 'verdict'> {
  readonly id: string;
  readonly verdict: 'clean' | 'partial' | 'blocked';
  /** Those that have not been acknowledged. */
  readonly findings: readonly ArtefactFinding[];
  /** The parts that must be signed first, in order. */
  readonly signFirst: readonly PartBadge[];
}

const MAX_REASON_LENGTH = 1000;
const MAX_CAVEATS = 50;

/** What is found in an artefact's own files. */
export function findingsIn(
  { kind, path, files }: Artefact,
  onProgress?: SignOptions['onProgress'],
): Promise<ArtefactFinding[]> {
  return validate({ kind, name: basename(path), files, read: bytesOf }, (done) =>
    onProgress?.(done, files.length),
  );
}

/** The reasons that are given now, and those that this home gave before for the very same findings. */
function acknowledge(
  findings: readonly ArtefactFinding[],
  given: Record<string, string>,
  earlier: readonly Acknowledged[],
): Acknowledged[] {
  const open = new Map(findings.filter(({ level }) => level === 'blocks').map((each) => [each.id, each]));
  for (const [id, reason] of Object.entries(given)) {
    demand(
      typeof reason === 'string' && reason.trim() !== '' && reason.length <= MAX_REASON_LENGTH,
      `an acknowledgement needs a reason, of up to ${MAX_REASON_LENGTH} characters`,
    );
    if (!open.has(id))
      throw new SuretyError('not-found', `there is no finding \`${id}\` that can be acknowledged`, {
        help: "A finding's id changes with its file. Sign again to see them.",
      });
  }
  const reasons = new Map([
    ...earlier.map(({ id, reason }) => [id, reason] as const),
    ...Object.entries(given),
  ]);
  return [...open.values()].flatMap(({ id, file, line, type }) => {
    const reason = reasons.get(id);
    return reason === undefined ? [] : { id, file, line, type, reason: maskText(reason) };
  });
}

function caveatsOf(
  findings: readonly ArtefactFinding[],
  acknowledged: readonly Acknowledged[],
  { parts = [] }: Badge,
): string[] {
  const files = new Map<string, Set<string>>();
  for (const { message, file } of findings) files.set(message, (files.get(message) ?? new Set()).add(file));
  const all = [
    ...[...files].map(
      ([message, each]) => `${[...each][0]} ${message}${each.size > 1 ? ` (${each.size} files)` : ''}`,
    ),
    ...acknowledged.map(
      ({ file, line, type, reason }) => `${file}:${line} has an acknowledged finding (${type}): ${reason}`,
    ),
    ...parts.flatMap((part) =>
      part.kind && part.verdict === 'partial' ? `the ${part.kind} ${basename(part.path)} has caveats` : [],
    ),
  ];
  return all.length > MAX_CAVEATS
    ? [...all.slice(0, MAX_CAVEATS), `and ${all.length - MAX_CAVEATS} more`]
    : all;
}

function ownAcknowledgements(
  { signer, acknowledged = [] }: Badge,
  { origin }: Publishers,
): readonly Acknowledged[] {
  return signer?.startsWith(`${origin}+`) ? acknowledged : [];
}

/** Nothing is recorded as signed whose statement has nowhere to go. */
function checkWritable(folder: string): void {
  try {
    accessSync(folder, constants.W_OK);
  } catch (cause) {
    throw new SuretyError('bad-input', `the statement cannot be written in \`${folder}\``, {
      help: 'Sign a copy that you can write.',
      cause,
    });
  }
}

/** Validates an artefact and, unless it is blocked, signs it. */
export async function sign(ledger: Ledger, path: string, options: SignOptions = {}): Promise<Signing> {
  const { vault } = ledger;
  const artefact = await readArtefact(await locate(path, { kind: options.kind, isForSigning: true }));
  if (artefact.digest !== (options.digest ?? artefact.digest))
    throw new SuretyError('conflict', `\`${path}\` is not the content that was to be signed`);
  const publishers = await publishersOf(ledger);
  const before = badgeOf(artefact, publishers);

  const all = await findingsIn(artefact, options.onProgress);
  const acknowledged = acknowledge(all, options.acknowledge ?? {}, ownAcknowledgements(before, publishers));
  const accepted = new Set(acknowledged.map(({ id }) => id));
  const findings = all.filter(({ id }) => !accepted.has(id));
  const signFirst = unsignedAmong(before.parts);
  const found = { id: idOf(vault, artefact.path), findings, signFirst };
  if (signFirst.length > 0 || findings.some(({ level }) => level !== 'caveat'))
    return { ...before, ...found, verdict: 'blocked' };

  const caveats = caveatsOf(findings, acknowledged, before);
  const verdict = caveats.length > 0 ? 'partial' : 'clean';
  if (options.dryRun) return { ...before, ...found, verdict, caveats };

  const { kind, digest, manifest } = artefact;
  const time = new Date(vault.sources.now()).toISOString();
  const claim = { verdict, caveats, acknowledged, validator: VALIDATOR_VERSION, time } as const;
  const predicate: BadgeClaim = { kind, ...claim, manifest };
  const { signer } = vault.keyring;
  const statement = signStatement(
    { name: basename(artefact.path), digest, type: BADGE_TYPE, predicate },
    signer,
  );

  checkWritable(dirname(artefact.statementPath));
  await note(ledger, 'sign', [artefact], statement);
  replaceFile(artefact.statementPath, statement, SHARED_MODE);
  return {
    kind,
    digest,
    badge: 'signed',
    path: artefact.path,
    parts: before.parts,
    signer: signer.publicKey.text,
    ...claim,
    ...found,
  };
}

/** Withdraws this home's trust in what an artefact's statement signed, wherever a copy lies. */
export async function revoke(ledger: Ledger, path: string, reason = ''): Promise<Badge> {
  const artefact = await readArtefact(await locate(path));
  const { stored } = artefact;
  if (!stored || 'problem' in stored)
    throw new SuretyError('not-found', `\`${path}\` has no statement to revoke`);
  await note(
    ledger,
    'revoke',
    [{ ...artefact, digest: stored.claim.digest }],
    JSON.stringify({ reason: maskText(reason) }),
  );
  return badgeOf(artefact, await publishersOf(ledger));
}
