// The files of an artefact on disk.
import {
  closeSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { sep } from 'node:path';
import { NOTES_FILE, REPOSITORY, STATEMENT_FILE } from '../artefacts/names.ts';
import type { Listing } from '../artefacts/validate.ts';
import { digestOfFile, UNREAD } from '../formats/badge.ts';
import { hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import { MAX_DEPTH } from '../formats/json.ts';
import { whyUnread } from '../ledger/files.ts';

/** A file of an artefact, with where it lies. */
export interface File extends Listing {
  readonly path: string;
  readonly size: number;
  /** Its text as it was read, where that is not digested whole. */
  readonly text?: string;
}

/** The largest file of an artefact, in bytes. */
export const MAX_FILE_BYTES = 64 * 2 ** 20;
/** The most files and folders in one artefact. */
export const MAX_FILES = 200_000;

/** What Surety writes into an artefact travels with it, so only the umask narrows who can read it. */
export const SHARED_MODE = 0o666;

/** Controls would break a manifest's lines. Windows takes a backslash for a separator, and drops dots and spaces at an end. */
const UNFIT_NAME = /[\p{Cc}\\]|^(?:[. ]*|\.git[. ]*|git~1)$/iu;
/** A file manager's notes have a NUL this early, and a shell runs no such file. */
const NOTES_HEAD = 16;
const NOT_ASCII = /[^ -~]/;
/** Most files fit here, which spares a `stat` and an allocation for each. */
const scratch = Buffer.allocUnsafeSlow(2 ** 20);

/** Whether a file or a folder may have this name in an artefact. */
export function isFitName(name: string): boolean {
  return !UNFIT_NAME.test(name);
}

/** Whether a path is a folder's, or below it. */
export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The bytes of an ordinary file, within the limit. */
export function bytesAt(path: string): Buffer {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error('it is not an ordinary file');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is over ${MAX_FILE_BYTES} bytes`);
  return readFileSync(path);
}

/** The same for a file that the user named. Its errors say which. */
export function bytesNamed(path: string, name = path): Buffer {
  try {
    return bytesAt(path);
  } catch (cause) {
    const { problem, help } = whyUnread(cause);
    throw new SuretyError('bad-input', `\`${name}\` ${problem}`, { help, cause });
  }
}

/** A file's bytes, which are good until the next call. */
function glimpse(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    for (let length = 0; length < scratch.length; ) {
      const read = readSync(descriptor, scratch, length, scratch.length - length, null);
      if (read === 0) return scratch.subarray(0, length);
      length += read;
    }
  } finally {
    closeSync(descriptor);
  }
  return bytesAt(path);
}

/** Something that cannot be part of an artefact. */
function faulty(name: string, path: string, fault: string): File {
  return { name: name.replace(/\p{Cc}/gu, '?'), path, size: 0, digest: UNREAD, fault };
}

function unreadable(error: unknown): string {
  return hasCode(error, 'ENOENT') ? 'does not exist' : `cannot be read: ${messageOf(error)}`;
}

/** A file with its digest. */
export function fileAt(name: string, path: string, read = bytesAt): File {
  try {
    const bytes = read(path);
    return { name, path, size: bytes.length, digest: digestOfFile(bytes) };
  } catch (error) {
    return faulty(name, path, unreadable(error));
  }
}

/** A file's bytes, which must still be those that were digested. */
export function bytesOf({ path, digest, text }: File): Buffer {
  if (text !== undefined) return Buffer.from(text);
  const bytes = bytesAt(path);
  if (digestOfFile(bytes) !== digest)
    throw new SuretyError('bad-input', `\`${path}\` changed while it was being read`);
  return bytes;
}

/** Every file below a folder, whose path has no links in it. A link inside it stands for what it leads to. */
export function filesIn(root: string, leftOut?: RegExp): File[] {
  const files: File[] = [];
  let count = 0;

  function follow(name: string, link: string, above: readonly string[]): void {
    let [path, stats]: [string, Stats?] = [link];
    try {
      path = realpathSync(link);
      stats = statSync(path);
    } catch {
      // It is reported below.
    }
    if (!stats) files.push(faulty(name, link, 'is a link that leads nowhere'));
    else if (!isInside(path, root)) files.push(faulty(name, link, 'is a link that leaves the folder'));
    else if (above.includes(path)) files.push(faulty(name, link, 'is a link to a folder above it'));
    else if (stats.isDirectory()) walk(`${name}/`, path, above);
    else files.push(fileAt(name, path));
  }

  function walk(prefix: string, folder: string, outer: readonly string[]): void {
    const above = [...outer, folder];
    if (above.length > MAX_DEPTH)
      throw new SuretyError('bad-input', `\`${root}\` is nested over ${MAX_DEPTH} deep`);
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (++count > MAX_FILES)
        throw new SuretyError('bad-input', `\`${root}\` holds over ${MAX_FILES} files`);
      // macOS writes an accent apart from its letter.
      const name = prefix + (NOT_ASCII.test(entry.name) ? entry.name.normalize() : entry.name);
      const path = folder + sep + entry.name;

      if (name === REPOSITORY || (name === STATEMENT_FILE && !entry.isDirectory())) continue;
      if (leftOut?.test(name)) continue;
      if (NOTES_FILE.test(name) && entry.isFile() && glimpse(path).subarray(0, NOTES_HEAD).includes(0))
        continue;
      if (!isFitName(entry.name))
        files.push(faulty(name, path, 'has a name that cannot travel, or is a repository inside the folder'));
      else if (entry.isFile()) files.push(fileAt(name, path, glimpse));
      else if (entry.isDirectory()) walk(`${name}/`, path, above);
      else if (entry.isSymbolicLink()) follow(name, path, above);
      else files.push(faulty(name, path, 'is not an ordinary file'));
    }
  }

  walk('', root, []);
  return files;
}
