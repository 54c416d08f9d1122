// Every file that a server might take some text to mean. The model, and so perhaps an attacker, wrote the text.
import { lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, normalize, parse, resolve, sep } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { matches } from '../policy/patterns.ts';
import { MAX_EXPANSION } from '../policy/shell/words.ts';

const MAX_PATH_LENGTH = 4096;
const MAX_NAME_LENGTH = 255;
const MAX_LINKS = 40;
const SEPARATOR = sep === '/' ? '/' : /[\\/]/;
/** A single name that no server would read in any other way. */
const PLAIN_NAME = /^\w(?:[\w .,@:+=-]{0,253}\w)?$/;
const VARIABLE = /^(?:~(?=$|[\\/])|\$\{?(\w+)\}?)/;
const FILE_URL = /^file:(?:\/\/[^/]*)?/i;
const NO_THROW = { throwIfNoEntry: false } as const;

function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, NO_THROW);
  } catch {
    return undefined; // What this user cannot look at, a server that runs as this user cannot either.
  }
}

/** Whether a real path is that of a folder. */
export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() === true;
}

function child(folder: string, name: string): string {
  return folder.endsWith(sep) ? folder + name : folder + sep + name;
}

/** Where the system would end up, from a real folder. Unlike `realpath`, it goes on past what does not exist yet. */
export function follow(path: string, from = process.cwd()): string {
  const names: string[] = [];
  let at = from;
  let missing = 0;
  const enter = (next: string): void => {
    const { root } = parse(next);
    if (root !== '') at = resolve(root);
    names.push(...next.slice(root.length).split(SEPARATOR).reverse());
  };

  enter(path);
  for (let links = 0, name = names.pop(); name !== undefined; name = names.pop()) {
    if (name === '' || name === '.') continue;
    if (name === '..') {
      at = dirname(at);
      missing = Math.max(0, missing - 1);
      continue;
    }

    const next = child(at, name);
    const stats = missing > 0 || name.length > MAX_NAME_LENGTH ? undefined : statOf(next);
    if (!stats) missing += 1;
    if (stats?.isSymbolicLink() && links++ < MAX_LINKS) enter(readlinkSync(next));
    else at = next;
  }
  return at;
}

/** Expands a leading `~` or variable, as a shell and many servers do. */
export function expand(text: string): string {
  return text.replace(VARIABLE, (whole, name?: string) => (name ? (process.env[name] ?? whole) : homedir()));
}

/** Every way in which a server might read a path, given how it would expand one. */
export function spellingsOf(text: string, expanding = expand): string[] {
  const bare = (text.split('\0', 1)[0] ?? '').trim().replace(/^["']|["']$/g, '');
  const local = FILE_URL.test(bare)
    ? percentDecode(bare.replace(FILE_URL, '').split(/[?#]/, 1)[0] ?? '')
    : bare;
  const expanded = expanding(local);
  // Some servers drop `..` with the name before it, and some leave it to the system, which follows links first.
  const tidy = expanded.includes('/') ? normalize(expanded) : expanded;

  const spellings = [text, expanded, tidy].filter(({ length }) => length <= MAX_PATH_LENGTH);
  if (tidy.length <= MAX_PATH_LENGTH) spellings.push(tidy.normalize('NFC'), tidy.normalize('NFD'));
  return [...new Set(spellings)];
}

/** The absolute paths that some text can stand for: through links, and as written. The roots must be real. */
export function pathsOf(text: string, roots: readonly string[]): { real: string[]; written: string[] } {
  const real: string[] = [];
  const written: string[] = [];
  const add = (found: string, plain: string): void => {
    if (!real.includes(found)) real.push(found);
    if (plain !== found) written.push(plain);
  };

  if (PLAIN_NAME.test(text) && !FILE_URL.test(text)) {
    for (const root of roots) {
      const path = child(root, text);
      add(statOf(path)?.isSymbolicLink() ? follow(text, root) : path, path);
    }
    return { real, written };
  }

  for (const spelling of spellingsOf(text)) {
    for (const root of isAbsolute(spelling) ? roots.slice(0, 1) : roots) {
      add(follow(spelling, root), resolve(root, spelling));
    }
  }
  return { real, written };
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return []; // It is no folder, or one that a shell could not read either.
  }
}

/** The paths, from any of some folders, that a shell may make of a pattern. Undefined if there are too many. */
export function glob(folders: readonly string[], pattern: string): string[] | undefined {
  let paths = [''];
  const segments = pattern.split('/');
  for (const [index, segment] of segments.entries()) {
    const end = index < segments.length - 1 ? '/' : '';
    paths = paths.flatMap((path) => {
      if (!segment.includes('*')) return path + segment + end;
      const names = folders.flatMap((folder) => namesIn(isAbsolute(path) ? path : child(folder, path)));
      return [
        ...new Set(
          segment.startsWith('.') ? ['..', ...names] : names.filter((name) => !name.startsWith('.')),
        ),
      ]
        .filter((name) => matches(segment, name))
        .map((name) => path + name + end);
    });
    if (paths.length > MAX_EXPANSION) return undefined;
  }
  return paths
    .filter((path) => folders.some((folder) => statOf(isAbsolute(path) ? path : child(folder, path))))
    .sort();
}
