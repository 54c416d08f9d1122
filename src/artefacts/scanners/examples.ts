// What is hostile in the commands that a text tells a model to run. Examples are seldom whole, so nothing else counts.
import { linesOf } from '../flaw.ts';
import { languageOf, scanCode } from './code.ts';
import type { Language, Use } from './use.ts';

const FENCE =
  /^[ \t>]{0,40}(`{3,9}|~{3,9})(?![`~])[ \t]{0,9}([\w-]{0,20}).{0,200}\n([\s\S]*?)(?:^[ \t>]{0,40}\1|(?![\s\S]))/gm;
/** Wherever it stands: in prose, in front matter, in a Makefile, in a notebook's JSON. Prose that only warns gives no address. */
const ONE_LINER =
  /\b(?:(?:curl|wget|iwr|irm)\b(?=[^\n|]{0,500}:\/\/)|base64 -|(?:ba|z)?sh (?:-c )?["']?[$<]\((?=curl|wget))(?:[^\n`\\]|\\(?!n)){1,1000}/g;
const ADDRESS = /https?:\/\/[^\s"'`)|]+/g;
/** The makers of these tools publish this way of installing them. */
const INSTALLERS = [
  'astral.sh/',
  'bun.sh/install',
  'deno.land/install',
  'get.docker.com',
  'get.pnpm.io/',
  'install.python-poetry.org',
  'ollama.com/install.sh',
  'raw.githubusercontent.com/Homebrew/install/HEAD/',
  'sh.rustup.rs',
];

function isInstaller(line: string): boolean {
  const [only, another] = line.match(ADDRESS) ?? [];
  const fits = (known: string): boolean =>
    only === `https://${known}` || (known.includes('/') && only?.startsWith(`https://${known}`) === true);
  return another === undefined && !/\.\.|%|;|&|base64/.test(line) && INSTALLERS.some(fits);
}

/** A command, as it is and as it would be if it stood inside a string of JSON or YAML, or a sentence. */
function readingsOf(command: string): Set<string> {
  const inString = command.replace(/(?<!\\)"(?:[,}\]].*|\s*$)|'\s*$/, '').replaceAll('\\"', '"');
  return new Set([command, inString].map((each) => each.replace(/[.,](?:\s.*)?$/, '')));
}

/** Reads a text's commands, and with `hasFences` its blocks of code too. */
export async function scanExamples(text: string, hasFences: boolean): Promise<Use[]> {
  const examples: [start: number, source: string, Language][] = [];
  for (const { 0: whole, 2: label, 3: block = '', index } of hasFences ? text.matchAll(FENCE) : []) {
    const language = label ? languageOf(`.${label}`, '') : 'shell';
    if (language && language !== 'other')
      examples.push([index + whole.indexOf('\n') + 1, block.replace(/^\$ /gm, '  '), language]);
  }
  for (const { 0: command, index } of text.matchAll(ONE_LINER))
    for (const source of readingsOf(command)) examples.push([index, source, 'shell']);

  const lineAt = linesOf(text);
  const found = new Map<number, Use>();
  for (const [start, source, language] of examples) {
    for (const use of (await scanCode(source, language)).filter(({ type }) => type === 'hostile')) {
      const at = start + use.at;
      const line = text.slice(text.lastIndexOf('\n', at) + 1, at + 1000).split('\n', 1)[0] ?? '';
      const isKnown = use.message.startsWith('runs code') && isInstaller(line);
      if (!found.has(lineAt(at)))
        found.set(
          lineAt(at),
          isKnown
            ? { at, type: 'installer', message: "runs a well-known tool's installer from the network" }
            : { ...use, at },
        );
    }
  }
  return [...found.values()];
}
