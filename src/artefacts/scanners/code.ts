// The code scanner. Each parser loads when a file first needs it.
import type { Language, Survey, Use } from './use.ts';

const LANGUAGES: readonly [Language, extension: RegExp, program: RegExp][] = [
  ['javascript', /^(?:[cm]?js|jsx|javascript)$/, /\b(?:node|nodejs)\b/],
  ['typescript', /^(?:[cm]?ts|typescript)$/, /\b(?:tsx|ts-node|deno|bun)\b/],
  ['tsx', /^tsx$/, /$^/],
  ['python', /^(?:pyw?|python3?)$/, /\b(?:python|uv run)/],
  ['shell', /^(?:(?:ba|z|k)?sh|shell|console|command)$/, /\b(?:ba|da|z|k)?sh\b/],
];
const OTHER_CODE =
  /^(?:rb|pl|php|ps1|psm1|bat|cmd|vbs|lua|fish|go|rs|java|c|cc|cpp|cs|swift|r|scpt|applescript|exe|dll|so|dylib|node|wasm|jar|class|pyc|pyd|pth|pkl|pickle)$/;
const MAX_NESTING = 4;
const FENCE =
  /^[ \t>]*(`{3,}|~{3,})[ \t]*([\w-]*).*\n([\s\S]*?)(?:^[ \t>]*\1|(?![\s\S]))|`([^`\n]{1,2000})`/gm;
const FOREIGN = /:\/\/|base64/;

/** A file's extension, in lower case. */
export function extensionOf(name: string): string {
  return /\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? '';
}

/** The language of a file, `other` for code that no parser here reads, and nothing if it is no code. */
export function languageOf(name: string, text: string): Language | 'other' | undefined {
  const extension = extensionOf(name);
  const shebang = /^#!.*/.exec(text)?.[0];
  const [language] =
    LANGUAGES.find(([, pattern]) => pattern.test(extension)) ??
    LANGUAGES.find(([, , program]) => shebang && program.test(shebang)) ??
    [];
  return language ?? (shebang || OTHER_CODE.test(extension) ? 'other' : undefined);
}

async function survey(source: string, language: Language): Promise<Survey> {
  if (language === 'shell') return (await import('./shell.ts')).surveyShell(source);
  if (language === 'python') return (await import('./python.ts')).surveyPython(source);
  return (await import('./javascript.ts')).surveyJavaScript(source, language);
}

/** What some code does, with the code that it hands to other interpreters. */
export async function scanCode(source: string, language: Language, depth = 0): Promise<Use[]> {
  if (depth > MAX_NESTING) return [{ at: 0, type: 'unscanned', message: 'nests code in code too deeply' }];
  const { uses, embedded } = await survey(source, language);
  for (const { at, source: inner, language: its } of embedded)
    for (const use of await scanCode(inner, its, depth + 1)) uses.push({ ...use, at });
  return uses;
}

/** What is hostile in the code that Markdown tells a model to run. Examples are seldom whole, so nothing else counts. */
export async function scanExamples(markdown: string): Promise<Use[]> {
  const found: Use[] = [];
  for (const { 0: whole, 2: label, 3: block, 4: inline = '', index } of markdown.matchAll(FENCE)) {
    const source = block ?? inline;
    const language = label ? languageOf(`.${label}`, '') : 'shell';
    // Prose names commands in order to warn of them, and seldom with an address.
    if (!language || language === 'other' || (block === undefined && !FOREIGN.test(inline))) continue;
    const start = index + (block === undefined ? 0 : whole.indexOf('\n') + 1);
    for (const use of await scanCode(source.replace(/^\$ /gm, '  '), language))
      if (use.type === 'hostile') found.push({ ...use, at: start + use.at });
  }
  return found;
}
