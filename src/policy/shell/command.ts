// One simple command, whose words have been expanded, as a part of its call.
import { parseDestination } from '../destinations.ts';
import { isOption, type Part, type Word } from '../parts.ts';
import { type Mention, mentionsInCommand } from '../paths.ts';
import { READERS, type Uses } from './operands.ts';
import { GLOBAL_OPTIONS, PROGRAMS, type Program } from './programs.ts';

/** Where a command runs, and what the policy adds to the table. */
export interface Setting {
  /** The folders that it may be in. `''` is where the script started. */
  readonly folders: readonly string[];
  readonly programs: ReadonlyMap<string, Program>;
  readonly exists: (path: string) => boolean;
}

const LONGEST_NAME = 4;
const SYSTEM_FOLDER = /^(?:\/usr)?\/s?bin\/(?=[^/]+$)/;
const DEVICE = /^(?:-|\/dev\/(?:null|zero|u?random|std(?:out|err)|fd\/(?:[12]|63)))$/;
/** These lead to the network, to disks, and to whatever a process has open. */
const NO_FILE = /^\/+(?:dev\/(?!shm\/)|proc\/+(?:(?:thread-)?self|\d+)\/)/;
const FETCHABLE = /^(?:https?:\/\/|[\w.-]+(?::\d+)?(?:\/|$))[^{}[\]]*$/;

/** A path, from each of some folders. */
export function from(folders: readonly string[], path: string): string[] {
  return path.startsWith('/')
    ? [path]
    : folders.map((folder) => (folder === '' ? path : `${folder}/${path}`));
}

/** Arguments as the table's patterns read them: a space before each, and NUL for one that is not known. */
export function spaced(args: readonly Word[]): string {
  return args.map((word) => ` ${word === undefined ? '\0' : word.replaceAll(' ', '\x01')}`).join('');
}

/** A program's name, without a system folder before it. */
export function programOf(word: Word): string {
  return word?.replace(SYSTEM_FOLDER, '') ?? '';
}

function placesOf({ folders }: Pick<Setting, 'folders'>): Mention[] {
  return folders.map((folder) => ({
    text: folder || '.',
    declared: true,
    writes: false,
    removes: false,
    runsIn: true,
  }));
}

/** A part that is critical. Each of its words, and each word inside those, may be a path. */
function critical(text: string, why: string, words: readonly Word[], { folders }: Setting): Part<Mention> {
  const known = words.filter((word) => word !== undefined);
  const mentions = [text, known.join(' ')]
    .flatMap((each, index) => mentionsInCommand(each, index > 0 ? known : []))
    .flatMap((mention) =>
      (/^(?:[~$]|file:)/i.test(mention.text) ? [mention.text] : from(folders, mention.text)).map((path) => ({
        ...mention,
        text: path,
      })),
    );
  return {
    text,
    effect: 'critical',
    why,
    words,
    touched: [...mentions, ...placesOf({ folders })],
    isOpaque: words.includes(undefined),
  };
}

/** A part of which nothing can be said. */
export function opaque(text: string, words: readonly Word[], setting: Setting): Part<Mention> {
  return { ...critical(text, 'cannot be understood', words, setting), mayRun: true, isOpaque: true };
}

/** A part that uses some paths. `isDeep` says that it reads all that is below them. */
export function using(
  text: string,
  uses: Uses & { effect: Part['effect'] },
  setting: Setting,
  isDeep = false,
): Part<Mention> {
  const { effect, reads = [], writes = [], removes = [], urls = [] } = uses;
  const mentions = (
    paths: readonly string[],
    how: Pick<Mention, 'writes' | 'removes' | 'isDeep'>,
  ): Mention[] =>
    paths
      .filter((path) => path !== '' && !DEVICE.test(path))
      .flatMap((path) => from(setting.folders, path))
      .map((path) => ({ text: path, declared: true, ...how }));

  const touched = [
    ...mentions(reads, { writes: false, removes: false, isDeep }),
    ...mentions(writes, { writes: true, removes: false }),
    ...mentions(removes, { writes: true, removes: true }),
  ];
  if (touched.some((path) => NO_FILE.test(path.text))) return opaque(text, [], setting);
  const changes = touched.some((path) => path.writes);
  return {
    text,
    effect: effect === 'write' && writes.length > 0 && !changes ? 'read' : effect,
    touched,
    destinations: urls.map(parseDestination),
  };
}

/** What a command does. With `isDeep`, each of its paths stands for all that is below it. */
export function commandOf(
  text: string,
  given: readonly Word[],
  outer: Setting,
  isDeep = false,
): Part<Mention> {
  const { words, setting } = withoutGlobalOptions(given, outer);
  const { name, program, args } = lookUp(words, setting);
  const unknown = (why: string): Part<Mention> => ({ ...critical(text, why, words, setting), mayRun: true });
  if (words[0] === undefined) return opaque(text, words, setting);
  if (!program || program.only?.test(spaced(args)) === false) return unknown('is not known to be harmless');
  if (program.effect === 'critical') return critical(text, 'is a critical command', words, setting);

  const known = args.filter((word) => word !== undefined);
  // A word that is not known could be any option.
  const needsAll =
    (program.takes !== 'text' && program.takes !== 'names') || (program.unless && !isMild(name));
  if (known.length < args.length && needsAll)
    return critical(text, 'has an argument that cannot be known', words, setting);

  const read = setting.programs.has(name) ? undefined : READERS.get(name);
  const special = read ? read(known) : {};
  if (
    !special ||
    known.some((word) => program.unless?.test(word)) ||
    special.urls?.some((url) => !FETCHABLE.test(url))
  )
    return unknown('is not known to be harmless with these arguments');

  // It takes a branch, or a file whose changes it then discards.
  if (
    name === 'git checkout' &&
    known.some((word) => word.length > 0 && !isOption(word) && setting.exists(word))
  )
    return critical(text, 'may discard changes', words, setting);

  const operands = words[0] === 'git' ? known.filter((word) => !/(?:^|\/)HEAD$/.test(word)) : known;
  const uses = { ...usesOf(program, operands), ...special };
  const part = using(text, uses, setting, isDeep || program.takes === 'trees' || name === 'cp');
  const places = part.effect !== 'read' && words[0] === 'git' ? placesOf(setting) : [];
  return {
    ...part,
    words,
    touched: [...part.touched, ...places],
    isOpaque: part.isOpaque || known.length < args.length,
  };
}

/** The worst that an option can make these do is to show some names. */
function isMild(name: string): boolean {
  return name === 'ls' || name === 'wc' || name === 'stat' || name === 'du';
}

function withoutGlobalOptions(
  [first, ...given]: readonly Word[],
  outer: Setting,
): { words: Word[]; setting: Setting } {
  const program = programOf(first);
  const options = GLOBAL_OPTIONS.get(program);
  let [args, { folders }] = [given, outer];

  for (let count = 0; options && count < LONGEST_NAME; count++) {
    const [taken, folder] = options.exec(spaced(args.slice(0, 3))) ?? [];
    if (taken === undefined || taken.includes('\0')) break;
    if (folder) folders = from(folders, args[1] ?? '');
    args = args.slice(taken.split(' ').length - 1);
  }
  return {
    words: [first === undefined ? first : program, ...args],
    setting: {
      programs: outer.programs,
      folders,
      exists: (path) => from(folders, path).some(outer.exists) || outer.exists(path),
    },
  };
}

function lookUp(
  words: readonly Word[],
  { programs }: Setting,
): { name: string; program?: Program; args: Word[] } {
  for (const table of [programs, PROGRAMS]) {
    for (let length = Math.min(LONGEST_NAME, words.length); length > 0; length--) {
      const name = spaced(words.slice(0, length)).slice(1);
      const program = table.get(name);
      if (program) return { name, program, args: words.slice(length) };
    }
  }
  return { name: '', args: [] };
}

function usesOf(
  { effect, takes, hasPattern, writesIf }: Program,
  args: readonly string[],
): Uses & { effect: Part['effect'] } {
  const operands = args.filter((word) => !isOption(word));
  if (hasPattern && !args.some((word) => /^-[a-zA-Z]*[ef]|^--(?:fil|from|reg|exp)/.test(word)))
    operands.shift();
  const urls =
    effect === 'fetch' || effect === 'send'
      ? operands.filter((word) => /^\w+:\/\/|^[^\s@]+@\S+$/.test(word))
      : [];
  if (takes === 'text') return { effect, urls };

  // An option's value may be joined to it.
  const values = args
    .filter(isOption)
    .flatMap((word) => /(?:=|^-[a-zA-Z]+)([~./].*|(?<==).+)/.exec(word)?.[1] ?? []);
  if (takes === 'targets' || args.some((word) => writesIf?.test(word)))
    return { effect: 'write', reads: values, writes: operands };
  const isHere = takes === 'trees' && !operands.some((word) => word.includes('/'));
  return { effect, urls, reads: [...operands, ...values, ...(isHere ? ['.'] : [])] };
}
