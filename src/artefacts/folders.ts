// The validators of artefacts that are a folder. Each reads the file that describes it, and gives a check for every file.
import * as z from 'zod';
import { DATA_LABELS } from '../formats/entry.ts';
import { isObject, parsedJson } from '../formats/json.ts';
import { flawsOf, parseData, shaped } from './data.ts';
import { type Content, isMarkup, screen, textIn } from './documents.ts';
import { caveat, type Flaw, linesOf, malformed } from './flaw.ts';
import { KNOWLEDGE_FILE, MANIFEST_FILES, QUARANTINE_FILE, quarantinedIn, SKILL_FILE } from './names.ts';
import { extensionOf, languageOf, scanCode } from './scanners/code.ts';
import { scanBytes } from './scanners/content.ts';
import { scanExamples } from './scanners/examples.ts';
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
const SHEBANG_LENGTH = 200;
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
  const advice = name.includes('__pycache__/') ? ': delete `__pycache__`' : '';
  if (language === 'other' || isProgram)
    return [{ at: 0, type: 'unscanned', message: `is code that no scanner reads${advice}` }];
  if (text === undefined) return [];
  if (language === 'shell')
    return [{ at: 0, type: 'shell', message: 'runs other programs' }, ...(await scanCode(text, language))];
  if (language) return scanCode(text, language);

  const uses = await scanExamples(text, /^(?:mdx?|markdown)$/.test(extensionOf(name)));
  const settings = /(?:^|\/)package\.json$/.test(name) ? parsedJson(text) : undefined;
  const scripts = isObject(settings) && isObject(settings.scripts) ? settings.scripts : {};
  for (const key of INSTALL_SCRIPTS.filter((each) => typeof scripts[each] === 'string')) {
    const at = text.indexOf(`"${key}"`);
    uses.push({ at, type: 'shell', message: 'runs a script when it is installed' });
    for (const use of await scanCode(String(scripts[key]), 'shell')) uses.push({ ...use, at });
  }
  return uses;
}

/** The flaws of a file's code. `levelOf` says what a use of a power is, if it is anything. */
async function checkCode(
  content: Content,
  levelOf: (use: Use) => Pick<Flaw, 'level' | 'message'> | undefined,
): Promise<Flaw[]> {
  const text = textIn(content);
  const lineAt = linesOf(text ?? '');
  return (await usesIn(content, text)).flatMap((use): Flaw[] => {
    const { at, type, message } = use;
    const judged =
      type === 'hostile' || type === 'installer'
        ? ({ level: type === 'hostile' ? 'blocks' : 'caveat', message } as const)
        : levelOf(use);
    return judged ? [{ line: lineAt(at), at, type, ...judged }] : [];
  });
}

/** Checks a file among instructions and code. */
async function checkPart(content: Content, levelOf: Parameters<typeof checkCode>[1]): Promise<Flaw[]> {
  const uses = await checkCode(content, (use) =>
    use.type === 'unscanned' ? { level: 'blocks', message: use.message } : levelOf(use),
  );
  const screened = await screen(content, 'instructions');
  if (screened) return [...screened, ...uses];

  const extension = extensionOf(content.name);
  const found = [...uses, ...scanBytes(content.bytes)];
  if (uses.length > 0 || MEDIA.test(extension)) return found;
  // A model reads a text whatever its encoding, so one that cannot be screened is no mere asset.
  const level = /^(?:mdx?|txt|json|ya?ml|)$/.test(extension) || isMarkup(content.name) ? 'blocks' : 'caveat';
  return [
    ...found,
    { line: 1, type: 'unscreened', message: 'is not UTF-8 text, so it was not screened', level },
  ];
}

/** Checks a document. Code among documents is not run, but must not borrow their milder validator. */
async function checkDocument(content: Content): Promise<Flaw[]> {
  const { name, bytes } = content;
  const flaws = (await screen(content, 'document')) ?? [
    {
      line: 1,
      type: 'unscreened',
      message: 'cannot be screened: it is not UTF-8 text, HTML, or a PDF with text in it',
      level: 'blocks',
    },
    ...scanBytes(bytes),
  ];
  if ([SKILL_FILE, MANIFEST_FILES[0]].some((pattern) => pattern.test(name.replace(/.*\//, ''))))
    flaws.push({
      line: 1,
      type: 'kind',
      message: 'is of a skill or an extension, whose folder is signed on its own',
      level: 'blocks',
    });
  if (!languageOf(name, bytes.toString('latin1', 0, SHEBANG_LENGTH))) return flaws;
  return [
    ...flaws,
    caveat(1, 'code', 'is code, and is signed only as a document'),
    ...(await checkCode(content, () => undefined)),
  ];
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
    // No model reads one that is quarantined, but its secrets would still travel.
    return quarantined.has(content.name)
      ? [caveat(1, 'quarantined', 'is quarantined'), ...scanBytes(content.bytes)]
      : checkDocument(content);
  }
  return { file: file?.name ?? 'knowledge.yaml', flaws, check };
}

/** The validators, by kind. */
export const FOLDERS = { skill, extension, knowledge };
