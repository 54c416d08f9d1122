// The commands whose arguments take more than a row of the table to read.
import { posix } from 'node:path';
import type { Effect } from '../../formats/entry.ts';
import { isOption } from '../parts.ts';

/** What a command does with its arguments. */
export interface Uses {
  readonly effect?: Effect;
  readonly reads?: readonly string[];
  readonly writes?: readonly string[];
  /** Paths that are moved or replaced, with all below them. */
  readonly removes?: readonly string[];
  readonly urls?: readonly string[];
}

const ADDRESS = String.raw`(?:\d+|\$|/(?:[^/\\\n[]|\\.|\[[^\]/\n[]+\])*/)`;
const FIELD = String.raw`(?:(?!\1)[^\\\n[]|\\.|\[(?:(?!\1)[^\]\n[])+\])*`;
/** Printing, deleting and substituting. Other commands of sed read files, write them or run programs. */
const SED_STEP = new RegExp(
  String.raw`\s*(?:${ADDRESS}(?:,(?:${ADDRESS}|\+\d+))?)?!? ?(?:[pdq=]|s([/|#,@:!])${FIELD}\1(?:(?!\1)[^\\\n]|\\.)*\1[giIp\d]*)\s*(?:;|$)`,
  'gy',
);

function sed(args: readonly string[]): Uses | undefined {
  const scripts: string[] = [];
  const files: string[] = [];
  for (const [index, word] of args.entries()) {
    if (/^-[nErsuz]*e$/.test(args[index - 1] ?? '')) scripts.push(word);
    else if (!isOption(word) && word !== '') files.push(word);
    else if (!/^(?:-[nErsuz]*(?:e|i(?:\.\w+)?)?|--in-place|--quiet|)$/.test(word)) return undefined;
  }
  if (scripts.length === 0) scripts.push(files.shift() ?? '');
  return scripts.every((script) => script.replace(SED_STEP, '') === '') ? {} : undefined;
}

function transfer(moves: boolean): (args: readonly string[]) => Uses | undefined {
  return (args) => {
    const sources = args.filter((word) => !isOption(word));
    const target = sources.pop() ?? '';
    const isPlain = args.every((word) => !isOption(word) || /^-[afinprRv]+$/.test(word));
    // A folder that is given as `name/.` is poured into its target.
    if (!isPlain || sources.some((source) => /(?:^|\/)\.\.?\/*$/.test(source))) return undefined;

    const inside = sources.map((source) => `${target}/${posix.basename(source)}`);
    return { reads: sources, writes: [target], removes: moves ? [...sources, ...inside] : inside };
  };
}

const CURL_FLAG = /^(?:-[sSLfIiv#]+|--(?:silent|show-error|location|fail|head|include|verbose|compressed))$/;
const CURL_SETTING = /^(?:-[sSLfIiv]*[mw]|--(?:max-time|connect-timeout|retry|write-out))$/;
const CURL_DATA = /^(?:-[sSLfIiv]*[dHA]|--(?:data(?:-raw|-binary)?|json|header|user-agent))$/;

function curl(args: readonly string[]): Uses | undefined {
  const uses = {
    effect: 'fetch' as Effect,
    reads: [] as string[],
    writes: [] as string[],
    urls: [] as string[],
  };
  for (let index = 0; index < args.length; index++) {
    const word = args[index] ?? '';
    if (!isOption(word)) uses.urls.push(word);
    if (!isOption(word) || CURL_FLAG.test(word)) continue;

    const value = args[++index] ?? '';
    if (/^(?:-[sSLfIiv]*o|--output)$/.test(word)) uses.writes.push(value);
    else if (/^(?:-X|--request)$/.test(word) && /^(?:GET|HEAD|POST|PUT|PATCH)$/.test(value))
      uses.effect = 'send';
    else if (CURL_DATA.test(word) && !/^host:/i.test(value)) uses.effect = 'send';
    else if (!CURL_SETTING.test(word) || /^@|%output/.test(value)) return undefined;
    if (value.startsWith('@')) uses.reads.push(value.slice(1));
  }
  return uses;
}

/** It has to be told where to write, since a server could name the file. */
function wget(args: readonly string[]): Uses | undefined {
  const [, file, url] = /^(?:-q )?-q?O ?(\S+) ([^\s-]\S*)$/.exec(args.join(' ')) ?? [];
  return file && url ? { writes: file === '-' ? [] : [file], urls: [url] } : undefined;
}

/** By command. Each gives nothing for arguments that it does not understand. */
export const READERS: ReadonlyMap<string, (args: readonly string[]) => Uses | undefined> = new Map(
  Object.entries({
    sed,
    curl,
    wget,
    cp: transfer(false),
    mv: transfer(true),
    'git mv': transfer(true),
    'git rm': (args: readonly string[]) => ({ removes: args.filter((word) => !isOption(word)) }),
  }),
);
