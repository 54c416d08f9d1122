// The small files beside the database. Each appears whole or not at all.
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fsyncSync,
  linkSync,
  mkdtempSync,
  openSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { hasCode, messageOf } from '../formats/errors.ts';

/** A file's text, or undefined if there is no such file. */
export function readIfPresent(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

/** Why a file that the user named could not be read, to follow its name, and what to do about it. */
export function whyUnread(error: unknown): { problem: string; help: string } {
  if (hasCode(error, 'ENOENT'))
    return { problem: 'does not exist', help: 'Check its path, with quotes around one that has spaces.' };
  if (hasCode(error, 'EISDIR')) return { problem: 'is a folder', help: 'Name a file in it.' };
  return {
    problem: `cannot be read: ${messageOf(error)}`,
    help: 'Check the file, and that you may read it.',
  };
}

const CHUNK_BYTES = 65_536;

/** What an open file or pipe has left. It stops once that is over a limit. */
export function readUpTo(descriptor: number, limit: number): Buffer {
  const chunks: Buffer[] = [];
  for (let length = 0; length <= limit; ) {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    const read = readSync(descriptor, chunk);
    if (read === 0) break;
    chunks.push(chunk.subarray(0, read));
    length += read;
  }
  return Buffer.concat(chunks);
}

/** Gives `work` an empty folder, which is gone afterwards. */
export async function inDraft<T>(work: (folder: string) => Promise<T>, within = tmpdir()): Promise<T> {
  const draft = realpathSync(mkdtempSync(join(within, 'surety-draft-')));
  try {
    return await work(draft);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Replaces a file. By default, only its owner can then read it. */
export function replaceFile(file: string, text: string, mode?: number): void {
  publish(file, text, renameSync, mode);
}

/** Creates a file, unless another process got there first. */
export function createFile(file: string, text: string): void {
  try {
    publish(file, text, linkSync);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}

function publish(file: string, text: string, move: (from: string, to: string) => void, mode = 0o600): void {
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    writeFileSync(draft, text, { mode, flag: 'wx', flush: true });
    move(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }

  if (process.platform === 'win32') return; // Windows cannot sync a folder.
  const folder = openSync(dirname(file), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
