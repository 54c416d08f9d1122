// Moving an artefact, with its parts and their statements, as one gzipped tar file.
import { randomUUID } from 'node:crypto';
import { closeSync, createWriteStream, existsSync, openSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { Header, Pax } from 'tar';
import { withPaths } from '../artefacts/data.ts';
import { STATEMENT_FILE, STATEMENT_SUFFIX } from '../artefacts/names.ts';
import { isFolderKind } from '../formats/badge.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { readUpTo } from '../ledger/files.ts';
import { type Artefact, everythingIn, readArtefact } from './artefact.ts';
import { type Badge, badgeOf } from './badge.ts';
import { bytesAt, bytesOf, type File, isInside, MAX_FILES } from './files.ts';
import { locate } from './locate.ts';
import type { Publishers } from './register.ts';
import { findingsIn } from './signing.ts';

interface Member {
  readonly name: string;
  readonly bytes: Buffer;
  readonly isExecutable?: boolean;
}

/** The format that the index names. */
export const FORMAT = 'surety-archive/1';
/** It comes first, and says which path in the archive is the artefact. */
export const INDEX = 'surety-archive.json';
/** The most that an archive unpacks to, in bytes. */
export const MAX_ARCHIVE_BYTES = 2 ** 30;
/** The size of tar's blocks. */
export const BLOCK = 512;
/** The only part of a file's mode that travels. */
export const OWNER_EXECUTES = 0o100;

const GZIP = Buffer.of(0x1f, 0x8b);

/** Where an artefact lies below a folder of the archive. */
function placeOf({ kind, path }: Artefact, folder: string): string {
  return isFolderKind(kind) ? folder : `${folder}/${basename(path)}`;
}

/** A file, under its name in an archive. */
export function member(name: string, file: File): Member {
  return { name, bytes: bytesOf(file), isExecutable: (statSync(file.path).mode & OWNER_EXECUTES) !== 0 };
}

function* membersOf(root: Artefact, top: string): Generator<Member> {
  const all = everythingIn(root);
  const folderOf = (each: Artefact): string =>
    each === root
      ? top
      : `${top}/parts/${all.indexOf(each) + 1}${isFolderKind(each.kind) ? `/${basename(each.path)}` : ''}`;
  yield { name: INDEX, bytes: Buffer.from(JSON.stringify({ format: FORMAT, path: placeOf(root, top) })) };

  for (const artefact of all) {
    const { kind, files, references, stored, statementPath } = artefact;
    const folder = folderOf(artefact);
    const place = placeOf(artefact, folder);
    if (stored && 'claim' in stored)
      yield {
        name: isFolderKind(kind) ? `${folder}/${STATEMENT_FILE}` : place + STATEMENT_SUFFIX,
        bytes: bytesAt(statementPath),
      };

    for (const file of files) {
      if (isFolderKind(kind)) yield member(`${folder}/${file.name}`, file);
      else if (file !== files[0]) yield member(`${folder}/instructions/${basename(file.path)}`, file);
      else if (file.text === undefined) yield member(place, file);
      else {
        const text = withPaths(file.text, references, ({ artefact: part, path }) =>
          part
            ? `${artefact === root ? '' : '../../'}${placeOf(part, folderOf(part)).slice(top.length + 1)}`
            : `instructions/${basename(path)}`,
        );
        yield { name: place, bytes: Buffer.from(text) };
      }
    }
  }
}

/** The blocks of a tar file. */
export function* blocksOf(members: Iterable<Member>): Generator<Buffer> {
  let [count, total] = [0, 0];
  for (const { name, bytes, isExecutable } of members) {
    const header = new Header({
      path: name,
      type: 'File',
      size: bytes.length,
      mode: isExecutable ? 0o755 : 0o644,
      mtime: new Date(0),
    });
    const block = Buffer.alloc(BLOCK);
    const extension = header.encode(block) ? [new Pax({ path: name }).encode()] : [];
    const whole = Buffer.concat([...extension, block, bytes, Buffer.alloc(-bytes.length & (BLOCK - 1))]);
    total += whole.length;
    demand(
      ++count <= MAX_FILES && total < MAX_ARCHIVE_BYTES,
      `an archive holds up to ${MAX_FILES} files and ${MAX_ARCHIVE_BYTES} bytes`,
    );
    yield whole;
  }
  yield Buffer.alloc(2 * BLOCK);
}

/** Anybody may share anything, signed or not, so long as it is whole and no secret goes with it. */
async function checkShareable(artefact: Artefact, { badge }: Badge): Promise<void> {
  const broken = artefact.references.find(({ problem, span }) => problem || !span);
  demand(
    !broken,
    `\`${artefact.path}\` cannot be packed: ${broken?.problem ?? 'a path in it has a YAML anchor, or several lines'}`,
  );
  const findings = badge === 'signed' ? [] : await findingsIn(artefact);
  const found = findings.find(({ type }) => /^(?:secret|credentials|unreadable)$/.test(type));
  demand(!found, `\`${artefact.path}\` cannot be packed: ${found?.file}:${found?.line} ${found?.message}`);
}

/** Whether a file is gzipped. */
export function isArchive(file: string): boolean {
  const descriptor = openSync(file, 'r');
  try {
    return readUpTo(descriptor, GZIP.length).subarray(0, GZIP.length).equals(GZIP);
  } finally {
    closeSync(descriptor);
  }
}

/** Writes an artefact to an archive, by default in the working folder. */
export async function pack(
  publishers: Publishers,
  path: string,
  out?: string,
): Promise<Badge & { file: string }> {
  const artefact = await readArtefact(await locate(path));
  const top = nameOf(artefact);
  const file = resolve(out ?? `${top}.surety.tgz`);

  if (existsSync(file) && !isArchive(file))
    throw new SuretyError('bad-input', `\`${file}\` exists, and is no archive`, {
      help: 'Name another place, with `--out`.',
    });
  for (const each of everythingIn(artefact)) {
    if (isInside(file, each.path))
      throw new SuretyError('bad-input', `\`${file}\` would be inside what it holds`, {
        help: 'Name another place, with `--out`.',
      });
    await checkShareable(each, badgeOf(each, publishers));
  }
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    await pipeline(blocksOf(membersOf(artefact, top)), createGzip(), createWriteStream(draft));
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
  return { ...badgeOf(artefact, publishers), file };
}

/** What an artefact is called. A file with a stock name, or a hidden one, goes by its folder's. */
export function nameOf({ kind, path }: Pick<Artefact, 'kind' | 'path'>): string {
  if (isFolderKind(kind)) return basename(path).replace(/^\.+/, '') || kind;
  const stem = basename(path).replace(/\.\w+$/, '');
  return /^(?:surety$|pack$|\.|$)/.test(stem) ? nameOf({ kind: 'skill', path: dirname(path) }) : stem;
}
