// The code scanner. Each parser loads when a file first needs it.
import { BARE_SHELL, type Language, type Survey, type Use } from './use.ts';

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
/** A template is read with a name in each of its slots. */
const SLOT = /\{\{(\w+)\}\}/g;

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
  let { uses, embedded } = await survey(source, language);
  if (uses.some(({ type }) => type === 'unscanned') && source.includes('{{'))
    ({ uses, embedded } = await survey(source.replace(SLOT, '__$1__'), language));
  for (const { at, source: inner, language: its } of embedded)
    for (const use of await scanCode(inner, its, depth + 1)) uses.push({ ...use, at });
  const isConnected = depth === 0 && uses.some(({ type }) => type === 'network');
  return uses.map((use) =>
    isConnected && use.message === BARE_SHELL
      ? { ...use, type: 'hostile', message: 'hands a shell to the network' }
      : use,
  );
}
