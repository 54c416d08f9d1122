// `surety sign`, `revoke`, `pack`, `unpack`, `impact` and `quarantine`.
import type { Catalog } from '../catalog/catalog.ts';
import type { Signing } from '../catalog/signing.ts';
import type { ArtefactKind } from '../formats/badge.ts';
import { demand } from '../formats/errors.ts';
import { badgeLines, few, partLine, shown } from './badge.ts';
import { withHome } from './input.ts';
import { type Common, counted, FAILED, field, progress, show, table, warn } from './output.ts';

const PROGRESS_MS = 100;

function withCatalog<T>(work: (catalog: Catalog) => Promise<T>): Promise<T> {
  return withHome(({ artefacts }) => work(artefacts), { makes: true });
}

function blockedLines({ kind, path, findings, signFirst }: Signing): string[] {
  const blocking = findings.filter(({ level }) => level !== 'caveat');
  const lines = blocking.map(
    ({ id, file, line, message, level }) =>
      `${file}:${line} ${message}${level === 'blocks' ? `  [${id}]` : ''}`,
  );
  const next = [
    ...(blocking.length > 0 ? ['mend these, and sign again'] : []),
    ...(blocking.some(({ level }) => level === 'blocks')
      ? ['to accept one that has an id, add: --ack ID --reason "why"']
      : []),
    ...(blocking.length > 0 && kind === 'knowledge'
      ? [`to keep a document from retrieval: surety quarantine ${shown(path)} FILE`]
      : []),
    ...(signFirst.length > 0 ? ['sign these first:', ...few(signFirst.map(partLine))] : []),
  ];
  return [`blocked  ${kind} ${shown(path)}`, ...field('why', ...few(lines)), ...field('next', ...next)];
}

/** `surety sign` */
export async function sign(
  path: string,
  options: Common & { kind?: ArtefactKind; ack?: string[]; reason?: string; dryRun?: boolean },
): Promise<void> {
  const { kind, dryRun, ack = [], reason } = options;
  demand((ack.length === 0) === (reason === undefined), '`--ack` and `--reason` go together');
  let drawn = performance.now();
  const onProgress = (done: number, all: number): void => {
    if (performance.now() - drawn < PROGRESS_MS) return;
    drawn = performance.now();
    progress(done / all, `${done} of ${all} files`);
  };

  const acknowledge = Object.fromEntries(ack.map((id) => [id, reason ?? '']));
  const signing = await withCatalog((catalog) =>
    catalog.sign(path, { kind, dryRun, acknowledge, onProgress }),
  ).finally(() => progress());
  if (signing.verdict === 'blocked') process.exitCode = FAILED;
  await show(options, signing, () => {
    if (signing.verdict === 'blocked') return blockedLines(signing);
    return dryRun
      ? [
          `${signing.verdict}  ${signing.kind} ${shown(signing.path)}`,
          ...field('note', ...(signing.caveats ?? [])),
        ]
      : badgeLines(signing);
  });
}

/** `surety revoke` */
export async function revoke(path: string, options: Common & { reason?: string }): Promise<void> {
  const revoked = await withCatalog((catalog) => catalog.revoke(path, options));
  await show(options, revoked, () => badgeLines(revoked));
}

/** `surety pack` */
export async function pack(path: string, options: Common & { out?: string }): Promise<void> {
  const packed = await withCatalog((catalog) => catalog.pack(path, options));
  await show(options, packed, () => [...badgeLines(packed), `wrote ${shown(packed.file)}`]);
}

/** `surety unpack` */
export async function unpack(file: string, options: Common & { to?: string }): Promise<void> {
  const unpacked = await withCatalog((catalog) => catalog.unpack(file, options));
  await show(options, unpacked, () => badgeLines(unpacked));
}

/** `surety impact` */
export async function impact(path: string, options: Common): Promise<void> {
  const found = await withHome(({ artefacts }) => artefacts.impact(path));
  for (const { kind, reason } of found.missing) warn(`surety: one ${kind} was not checked, since ${reason}`);
  const rows = found.affected.map(({ badge, kind, path: place, through }) => [
    badge,
    kind,
    shown(place),
    through.length > 0 ? `through ${through.map(shown).join(' > ')}` : '',
  ]);
  await show(options, found, () => [
    ...table(rows),
    `a change to ${path} would break ${counted(rows.length, 'badge')} of agents and packs`,
  ]);
}

/** `surety quarantine` */
export async function quarantine(
  folder: string,
  documents: string[],
  options: Common & { undo?: boolean },
): Promise<void> {
  const changed = await withCatalog((catalog) => catalog.quarantine(folder, documents, options));
  await show(options, changed, () => [
    ...badgeLines(changed),
    `${counted(changed.quarantined.length, 'document')} in quarantine`,
    ...field('', ...few(changed.quarantined)),
  ]);
}
