// Opening an archive that anybody may have made.
import { randomUUID } from 'node:crypto';
import {
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { isObject, MAX_DEPTH, parsedJson } from '../formats/json.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { everythingIn, readArtefact } from './artefact.ts';
import { type Badge, badgeOf } from './badge.ts';
import { bytesAt, isFitName, isInside, MAX_FILE_BYTES, MAX_FILES } from './files.ts';
import { locate, realPath } from './locate.ts';
import { BLOCK, FORMAT, INDEX, MAX_ARCHIVE_BYTES, OWNER_EXECUTES } from './pack.ts';
import { idOf, note, publishersOf } from './register.ts';

/** Whether a name in an archive stays below the folder that it is unpacked in, on any system, and plants no repository. */
function isSafeName(name: string): boolean {
  const steps = name.split('/');
  return (
    steps.length <= 2 * MAX_DEPTH &&
    steps.every(isFitName) &&
    !(process.platform === 'win32' && name.includes(':'))
  );
}

/** Writes an archive's ordinary files into a new folder. An attacker controls every byte. */
export async function extract(file: string, folder: string): Promise<void> {
  let [count, total] = [0, 0];
  let fault: unknown;
  let hasEnded = false;
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  const attempt = (work: () => void): void => {
    try {
      if (!fault) work();
    } catch (error) {
      fault = error;
    }
  };

  parser.on('error', (error) => {
    fault ??= error;
  });
  parser.on('entry', (entry: ReadEntry) => {
    const { path, type, size, mode = 0 } = entry;
    const chunks: Buffer[] = [];
    attempt(() => {
      total += size;
      demand(++count <= MAX_FILES, `it holds over ${MAX_FILES} files`);
      demand(type === 'File' || type === 'Directory', `\`${path}\` is not an ordinary file`);
      demand(
        /^\.\/?$/.test(path) || isSafeName(path.replace(/^\.\/|\/$/g, '')),
        `the path \`${path}\` is not safe`,
      );
      demand(size <= MAX_FILE_BYTES, `\`${path}\` is over ${MAX_FILE_BYTES} bytes`);
      demand(total <= MAX_ARCHIVE_BYTES, `it unpacks to over ${MAX_ARCHIVE_BYTES} bytes`);
    });
    entry.on('end', () =>
      attempt(() => {
        if (type !== 'File') return;
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), Buffer.concat(chunks), {
          flag: 'wx',
          mode: mode & OWNER_EXECUTES ? 0o777 : 0o666,
        });
      }),
    );
    entry.on('data', (chunk: Buffer) => chunks.push(chunk));
  });

  parser.on('ignoredEntry', ({ path }: ReadEntry) => {
    fault ??= new Error(`\`${path}\` is not an ordinary file`);
  });
  parser.on('eof', () => {
    hasEnded = true;
  });

  // The parser would hoard whatever follows the end. An error reaches the loop by itself.
  let length = 0;
  for await (const chunk of pipeline(createReadStream(file), createGunzip(), () => {})) {
    length += chunk.length;
    demand(length <= MAX_ARCHIVE_BYTES + 2 * BLOCK, `it unpacks to over ${MAX_ARCHIVE_BYTES} bytes`);
    parser.write(chunk);
    if (fault || hasEnded) break;
  }
  if (fault) throw fault;
  demand(hasEnded, 'it is cut short, or is no tar file');
}

/** The artefact in a folder that an archive was unpacked in, with all that it names inside. */
async function unpacked(folder: string): Promise<{ top: string; place: string }> {
  const index = existsSync(join(folder, INDEX))
    ? parsedJson(bytesAt(join(folder, INDEX)).toString())
    : undefined;
  demand(isObject(index) && index.format === FORMAT, `it is not in the \`${FORMAT}\` format`);
  const { path: place } = index;
  demand(typeof place === 'string' && isSafeName(place), 'its index names no artefact');

  // A hidden folder, such as `.claude` or `.ssh`, would be taken for settings.
  const [top = ''] = place.split('/');
  demand(
    !top.startsWith('.') && statSync(join(folder, top)).isDirectory(),
    `\`${top}\` is not a plain folder`,
  );
  const located = await locate(join(folder, place));
  for (const { path, references } of everythingIn(await readArtefact(located))) {
    const stray = references.find((each) => !isInside(resolve(dirname(path), each.path), join(folder, top)));
    demand(!stray, `it names \`${stray?.path}\`, which is outside it`);
  }
  return { top, place };
}

/** Writes an archive into a new folder. It gives the artefact's place there, and the folder at the top of that. */
export async function openArchive(
  file: string,
  folder: string,
  name: string,
): Promise<{ top: string; place: string }> {
  mkdirSync(folder);
  try {
    await extract(file, folder);
    return await unpacked(folder);
  } catch (cause) {
    throw new SuretyError('bad-input', `\`${name}\` cannot be unpacked: ${messageOf(cause)}`, { cause });
  }
}

/** Unpacks an archive as a new folder inside `to`, and records its artefacts under new ids. */
export async function unpack(ledger: Ledger, file: string, to = '.'): Promise<Badge & { id: string }> {
  const source = realPath(file);
  let made = mkdirSync(to, { recursive: true });
  const draft = join(realPath(to), `.surety-${randomUUID()}`);
  try {
    const { top, place } = await openArchive(source, draft, file);
    if (existsSync(join(to, top)))
      throw new SuretyError('bad-input', `\`${join(to, top)}\` exists already`, {
        help: 'Name another folder, with `--to`.',
      });
    renameSync(join(draft, top), join(to, top));
    made = undefined;

    const artefact = await readArtefact(await locate(join(to, place)));
    await note(ledger, 'unpack', everythingIn(artefact));
    return { ...badgeOf(artefact, await publishersOf(ledger)), id: idOf(ledger.vault, artefact.path) };
  } finally {
    rmSync(draft, { recursive: true, force: true });
    // Only folders that are still empty, since another process may be unpacking there too.
    for (
      let folder = resolve(to);
      made && isInside(folder, resolve(made)) && readdirSync(folder).length === 0;
      folder = dirname(folder)
    )
      rmdirSync(folder);
  }
}
