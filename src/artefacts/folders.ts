// The validators of artefacts that are a folder. Each reads the file that describes it, and gives a check for every file.
import * as z from 'zod';
import { DATA_LABELS } from '../formats/entry.ts';
import { isObject, parsedJson } from '../formats/json.ts';
import { flawsOf, parseData, shaped } from './data.ts';
import { type Content, isMarkup, screen, textIn } from './documents.ts';
import { caveat, type Flaw, linesOf, malformed } from './flaw.ts';
import { KNOWLEDGE_FILE, MANIFEST_FILES, QUARANTINE_FILE, quarantinedIn, SKILL_FILE } from './names.ts';
import { extensionOf, languageOf, scanCode, scanExamples } from './scanners/code.ts';
import { scanSecrets } from './scanners/content.ts';
import { POWERS, type Use } from './scanners/use.ts';

/** A folder, as a validator sees it. */
export interface Folder {
  readonly name: string;
  /** The file at its top whose name fits. */
  find(pattern: RegExp): Content | undefined;
}

/** What a validator makes of a folder's description. */
export interface Inspection {
  readonly file: string;
  readonly flaws: readonly Flaw[];
  check(content: Content): Promise<Flaw[]>;
}

const FRONT_MATTER = /^\s*---[ \t]*\n[\s\S]*?\n(?=---[ \t]*(?:\n|$))/;
const MEDIA = /^(?:png|jpe?g|gif|webp|ico|avif|bmp|ttf|otf|woff2?|mp3|mp4|wav)$/;
const EXECUTABLE = /^(?:7f454c46|4d5a|c[ef]faedfe|cafebabe|0061736d|2321)/;
const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall'];

const frontMatter = z.looseObject({
  name: z
    .string()
    .max(64)
    .regex(
      /^[\p{Ll}\p{Lo}\d]+(?:-[\p{Ll}\p{Lo}\d]+)*$/u,
      'must be lower-case letters and digits, with single hyphens between',
    ),
  description: z.string().trim().min(1).max(1024),
  license: z.string().optional(),
  compatibility: z.string().max(500).optional(),
  metadata: z.record(z.string(), z.unknown()).nullish(),
  'allowed-tools': z.union([z.string(), z.array(z.string())]).nullish(),
});
const manifest = z.looseObject({ name: z.string().min(1), permissions: z.array(z.enum(POWERS)).nullish() });
const settings = z.strictObject({
  name: z.string().optional(),
  description: z.string().optional(),
  embedding: z.string().min(1).optional(),
  sensitivity: z.enum(DATA_LABELS).optional(),
});

function described<T>(text: string | undefined, schema: z.ZodType<T>): { value?: T; flaws: Flaw[] } {
  if (text === undefined) return { flaws: [malformed(1, 'is not UTF-8 text')] };
  try {
    return shaped(parseData(text), schema);
  } catch (error) {
    return { flaws: flawsOf(error) };
  }
}

async function usesIn({ name, bytes }: Content, text: string | undefined): Promise<Use[]> {
  const language = languageOf(name, text ?? '');
  const isProgram = text === undefined && (language || EXECUTABLE.test(bytes.toString('hex', 0, 4)));
  if (language === 'other' || isProgram)
    return [{ at: 0, type: 'unscanned', message: 'is code that no scanner reads' }];
  if (text === undefined) return [];
  if (language === 'shell')
    return [{ at: 0, type: 'shell', message: 'runs other programs' }, ...(await scanCode(text, language))];
  if (language) return scanCode(text, language);
  if (/^(?:mdx?|markdown)$/.test(extensionOf(name))) return scanExamples(text);

  const settings = /(?:^|\/)package\.json$/.test(name) ? parsedJson(text) : undefined;
  const scripts = isObject(settings) && isObject(settings.scripts) ? settings.scripts : {};
  const uses: Use[] = [];
  for (const key of INSTALL_SCRIPTS.filter((each) => typeof scripts[each] === 'string')) {
    const at = text.indexOf(`"${key}"`);
    uses.push({ at, type: 'shell', message: 'runs a script when it is installed' });
    for (const use of await scanCode(String(scripts[key]), 'shell')) uses.push({ ...use, at });
  }
  return uses;
}

/** Checks a file among instructions and code. `levelOf` says what a use of a power is, if it is anything. */
async function checkPart(
  content: Content,
  levelOf: (use: Use) => Pick<Flaw, 'level' | 'message'> | undefined,
): Promise<Flaw[]> {
  const text = textIn(content);
  const lineAt = linesOf(text ?? '');
  const uses = (await usesIn(content, text)).flatMap((use): Flaw[] => {
    const { at, type, message } = use;
    const judged =
      type === 'hostile' || type === 'unscanned' ? ({ level: 'blocks', message } as const) : levelOf(use);
    return judged ? [{ line: lineAt(at), at, type, ...judged }] : [];
  });

  const screened = await screen(content, 'instructions');
  if (screened || uses.length > 0 || MEDIA.test(extensionOf(content.name)))
    return [...(screened ?? []), ...uses];
  // A model reads a text whatever its encoding, so one that cannot be screened is no mere asset.
  const level =
    /^(?:mdx?|txt|json|ya?ml|)$/.test(extensionOf(content.name)) || isMarkup(content.name)
      ? 'blocks'
      : 'caveat';
  return [{ line: 1, type: 'unscreened', message: 'is not UTF-8 text, so it was not screened', level }];
}

function skill(folder: Folder): Inspection {
  const check = (content: Content): Promise<Flaw[]> =>
    checkPart(content, ({ message, isUnsafe }) => ({ message, level: isUnsafe ? 'blocks' : 'caveat' }));
  const file = folder.find(SKILL_FILE);
  if (!file) return { file: 'SKILL.md', flaws: [malformed(1, 'is missing')], check };

  const text = textIn(file);
  const head = text && FRONT_MATTER.exec(text)?.[0];
  if (text !== undefined && !head)
    return {
      file: file.name,
      flaws: [malformed(1, 'must begin with front matter, between two lines of `---`')],
      check,
    };

  const { value, flaws } = described(head, frontMatter);
  // Where a folder lies is not signed, so this cannot block.
  if (value && value.name.normalize() !== folder.name.normalize())
    flaws.push(caveat(1, 'name', `names the skill \`${value.name}\`, which its folder should be called too`));
  return { file: file.name, flaws, check };
}

function extension(folder: Folder): Inspection {
  const file = MANIFEST_FILES.map((pattern) => folder.find(pattern)).find(Boolean);
  const { value, flaws } = file ? described(textIn(file), manifest) : { flaws: [malformed(1, 'is missing')] };
  if (isObject(value?.dependencies) && Object.keys(value.dependencies).length > 0)
    flaws.push(
      caveat(1, 'dependencies', 'has dependencies, which are scanned only if they are in its folder'),
    );

  const declared: readonly string[] = value?.permissions ?? [];
  return {
    file: file?.name ?? 'extension.json',
    flaws,
    check: (content) =>
      checkPart(content, ({ type, message }) =>
        declared.includes(type)
          ? undefined
          : { level: 'blocks', message: `${message}, and \`permissions\` lacks \`${type}\`` },
      ),
  };
}

function knowledge(folder: Folder): Inspection {
  const file = folder.find(KNOWLEDGE_FILE);
  const { value, flaws } = described(file ? textIn(file) : '', settings);
  if (value && !value.embedding) flaws.push(caveat(1, 'embedding', 'names no embedding model'));
  const list = folder.find(new RegExp(`^${QUARANTINE_FILE}$`));
  const quarantined = quarantinedIn(list && textIn(list));

  async function check(content: Content): Promise<Flaw[]> {
    if (!quarantined.has(content.name)) {
      const message = 'cannot be screened: it is not UTF-8 text, HTML, or a PDF with text in it';
      return (
        (await screen(content, 'document')) ?? [{ line: 1, type: 'unscreened', message, level: 'blocks' }]
      );
    }
    // No model reads it, but its secrets would still travel.
    return [caveat(1, 'quarantined', 'is quarantined'), ...scanSecrets(textIn(content) ?? '')];
  }
  return { file: file?.name ?? 'knowledge.yaml', flaws, check };
}

/** The validators, by kind. */
export const FOLDERS = { skill, extension, knowledge };
