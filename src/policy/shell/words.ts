// What a shell would make of a word, as far as that can be told without running anything.
import type { ParsedScript, WordPart, Word as Written } from 'unbash';
import type { Word } from '../parts.ts';

/** What expanding a word needs to know. */
export interface Knowledge {
  readonly home: string;
  /** A variable's value, if that is sure. */
  variable(name: string): string | undefined;
  /** The paths that may match a pattern in which `*` is the only wildcard. Undefined if there are too many. */
  glob(pattern: string): readonly string[] | undefined;
}

/** The most words that one can become. */
export const MAX_EXPANSION = 1000;
/** Stands for a wildcard until the word is whole. No argument can hold it. */
const WILD = '\0';
const SPLITS = /[\s*?[]|^$/;
const PLAIN_BRACES = /^\{[\w./@+=-]*(?:,[\w./@+=-]*)+\}$/;

/** The words that one becomes. */
export function expanded(word: Written, knowledge: Knowledge): Word[] {
  let texts: string[] | undefined = word.parts ? product(word.parts, knowledge, false) : [word.value];
  if (word.text.startsWith('~')) {
    texts = /^~(?:\/|$)/.test(word.text) ? texts?.map((text) => knowledge.home + text.slice(1)) : undefined;
  }

  return (texts ?? [undefined]).flatMap((text): readonly Word[] => {
    if (!text?.includes(WILD)) return [text];
    const pattern = text.replaceAll(WILD, '*');
    const paths = knowledge.glob(pattern);
    return paths === undefined ? [undefined] : paths.length > 0 ? paths : [pattern];
  });
}

function product(parts: readonly WordPart[], knowledge: Knowledge, isQuoted: boolean): string[] | undefined {
  let texts = [''];
  for (const part of parts) {
    const choices = choicesOf(part, knowledge, isQuoted);
    if (!choices || texts.length * choices.length > MAX_EXPANSION) return undefined;
    texts = texts.flatMap((text) => choices.map((choice) => text + choice));
  }
  return texts;
}

function choicesOf(part: WordPart, knowledge: Knowledge, isQuoted: boolean): readonly string[] | undefined {
  const whole = (value: string | undefined): string[] | undefined =>
    value !== undefined && (isQuoted || !SPLITS.test(value)) ? [value] : undefined;

  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value.includes(WILD) ? undefined : [part.value];
    case 'DoubleQuoted':
      return product(part.parts, knowledge, true);
    case 'Glob':
      return part.kind === 'star' ? [WILD] : undefined;
    case 'BraceExpansion':
      return PLAIN_BRACES.test(part.text) ? part.text.slice(1, -1).split(',') : undefined;
    case 'SimpleExpansion':
    case 'ParameterExpansion':
      return whole(knowledge.variable(/^\$\{?(\w+)\}?$/.exec(part.text)?.[1] ?? ''));
    case 'CommandExpansion':
      return whole(part.text === '$(pwd)' ? knowledge.variable('PWD') : quotedBy(part.script));
    case 'ProcessSubstitution':
      return ['/dev/fd/63'];
    default:
      return undefined;
  }
}

/** `$(cat <<'END' …)` is how models write a text of several lines. */
function quotedBy(script: ParsedScript | undefined): string | undefined {
  const command = script?.commands.length === 1 ? script.commands[0]?.command : undefined;
  if (command?.type !== 'Command' || command.name?.text !== 'cat' || command.prefix.length > 0)
    return undefined;
  const [only, another] = command.suffix;
  const isPlain = only?.type === 'HereDoc' && only.operator === '<<' && !only.descriptor && !another;
  return isPlain && (only.delimiter?.quoted || !/[$`\\]/.test(only.body.text))
    ? only.body.text.trimEnd()
    : undefined;
}

/** A text as one word of a shell command. */
export function quoted(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
