// A call that holds a shell script or SQL is judged a part at a time: each command, redirection or query.
import type { Effect } from '../formats/entry.ts';
import type { Destination } from './destinations.ts';
import type { Mention, Touched } from './paths.ts';
import { matches } from './patterns.ts';

/** A word of a command. Undefined where only running the script would tell. */
export type Word = string | undefined;

/** One thing that a call does. */
export interface Part<Path extends Mention = Touched> {
  /** As it was written. */
  readonly text: string;
  readonly effect: Effect;
  /** Why it is critical, to follow its text in a reason. */
  readonly why?: string;
  readonly touched: readonly Path[];
  readonly destinations?: readonly Destination[];
  /** A command's program and arguments. */
  readonly words?: readonly Word[];
  /** Whether it may run a command that stands among its arguments, as `sudo` and `ssh` do. */
  readonly mayRun?: boolean;
  /** Whether more goes into it than can be seen, so that no rule which names a command, and no scope, can vouch for it. */
  readonly isOpaque?: boolean;
  /** The tables that a query touches, and those of them that are out of scope. */
  readonly tables?: readonly string[];
  readonly trespasses?: readonly string[];
}

const BETWEEN_WORDS = /[\s;|&<>()`,[\]]+|=(?=\S+\s)/;
/** So many options between two words are taken to hide the second. */
const MAX_BETWEEN = 100;
const SHORT_OPTIONS = /^-[a-z0-9]+$/i;

/** Whether a word is an option. */
export function isOption(word: Word): word is `-${string}` {
  return word !== undefined && word.length > 1 && word.startsWith('-');
}

/** Whether a part is surely the command that an `allow` rule names: it starts with exactly those words. */
export function isSurely({ words = [], isOpaque }: Part<Mention>, named: readonly string[]): boolean {
  return (
    !isOpaque && named.every((pattern, index) => index < words.length && matches(pattern, words[index] ?? ''))
  );
}

/** Whether a part may run the command that a `deny` or an `ask` rule names, with any options between its words. */
export function mayBe(
  { words = [], mayRun }: Part<Mention>,
  [program = '', ...rest]: readonly string[],
): boolean {
  const known = words.filter((word) => word !== undefined);
  const all = mayRun
    ? known.flatMap((word) => word.replace(/["'\\]/g, '').split(BETWEEN_WORDS)).filter(Boolean)
    : known;
  const wanted = nameOf(program);
  const operands = rest.filter((word) => !isOption(word));

  return (
    rest.every((option) => !isOption(option) || hasOption(all, option)) &&
    (mayRun ? all : all.slice(0, 1)).some(
      (word, index) => matches(wanted, nameOf(word)) && follows(all, index + 1, operands),
    )
  );
}

/** Some file systems ignore case, and `npx` takes a version. */
function nameOf(program: string): string {
  return program
    .slice(program.lastIndexOf('/') + 1)
    .replace(/@.*|\.(?:exe|cmd)$/i, '')
    .toLowerCase();
}

/** `-rf` is also written `-fr` and `-r -f`. */
function hasOption(words: readonly string[], option: string): boolean {
  if (words.some((word) => matches(option, word) || word.startsWith(`${option}=`))) return true;
  const letters = words.filter((word) => SHORT_OPTIONS.test(word)).join('');
  return SHORT_OPTIONS.test(option) && [...option].every((letter) => letters.includes(letter));
}

/** A word after an option may be its value, so it can be passed over too. */
function follows(words: readonly string[], from: number, operands: readonly string[]): boolean {
  let found = 0;
  for (let index = from; index < words.length && found < operands.length; index++) {
    if (index > from + MAX_BETWEEN) return true;
    const word = words[index] ?? '';
    if (!isOption(word) && matches(operands[found] ?? '', word)) found += 1;
    else if (!/^[-+]/.test(word) && !isOption(words[index - 1])) return false;
  }
  return found === operands.length;
}
