// Validates an artefact of any kind. It is given its files, and reads nothing else.
import { hash } from 'node:crypto';
import { type ArtefactKind, ITSELF, isFolderKind } from '../formats/badge.ts';
import { messageOf } from '../formats/errors.ts';
import { maskText } from '../guards/mask.ts';
import { flawsOf, parseData, scalarsIn } from './data.ts';
import { type Content, screen, textIn } from './documents.ts';
import { type Flaw, malformed, together } from './flaw.ts';
import { FOLDERS } from './folders.ts';
import { scanContent } from './scanners/content.ts';
import { scanMarkup } from './scanners/markup.ts';
import { STRUCTURES } from './structures.ts';

/** Raised whenever a validator comes to find more or less. */
export const VALIDATOR_VERSION = 1;

/** A file of the artefact. */
export interface Listing {
  readonly name: string;
  /** What a person would call it. */
  readonly shown?: string;
  readonly digest: string;
  /** Why it cannot be part of an artefact. */
  readonly fault?: string;
}

/** What is validated. */
export interface Subject<File extends Listing> {
  readonly kind: ArtefactKind;
  readonly name: string;
  readonly files: readonly File[];
  read(file: File): Buffer;
}

/** What a validator found. */
export interface ArtefactFinding extends Omit<Flaw, 'at'> {
  /** It changes with the file, so an acknowledgement covers no other finding and no later content. */
  readonly id: string;
  readonly file: string;
}

const ID_LENGTH = 16;
const KEY_STORE = /(?:^|\/)(?:\.netrc|\.pgpass|\.git-credentials|[^/]*\.(?:p12|pfx|jks|keystore))$/i;
const CONFIGURATION =
  /(?:^|\/)(?:\.env(?!.*\.(?:example|sample|template)$)[^/]*|\.(?:npmrc|pypirc)|credentials[^/]*|\.?mcp\.json)$/i;
const CREDENTIALS: Flaw = {
  line: 1,
  type: 'credentials',
  message: 'is configuration that holds credentials',
  level: 'fatal',
};

async function checkFile(
  kind: Exclude<ArtefactKind, keyof typeof FOLDERS>,
  content: Content,
): Promise<Flaw[]> {
  const text = textIn(content);
  if (text === undefined) return [malformed(1, 'is not UTF-8 text')];
  if (content.name !== ITSELF) return scanContent(text, 'instructions');
  if (kind === 'canvas')
    return [
      ...(await scanMarkup(text)).flaws,
      ...((await screen({ ...content, name: '.html' }, 'instructions')) ?? []),
    ];

  const written = scanContent(text, 'instructions');
  try {
    const source = parseData(text);
    // Escapes and folded lines can hide what a value says.
    const read = [...scalarsIn(source.value)].flatMap(([path, value]) => {
      const found = typeof value === 'string' ? scanContent(value, 'instructions', String(path.at(-1))) : [];
      return found.map((flaw) => ({ ...flaw, line: source.line(path) }));
    });
    return [...together(written, read), ...(await STRUCTURES[kind](source).catch(flawsOf))];
  } catch (error) {
    return [...written, ...flawsOf(error)];
  }
}

function findingsOf({ name, shown = name, digest }: Listing, flaws: readonly Flaw[]): ArtefactFinding[] {
  const isCredentials =
    KEY_STORE.test(name) || (CONFIGURATION.test(name) && flaws.some(({ type }) => type === 'secret'));
  const all = isCredentials ? [CREDENTIALS] : flaws.toSorted((a, b) => a.line - b.line);
  return all.map(({ at, ...flaw }, index) => {
    const id = hash('sha256', JSON.stringify([name, digest, index, at, flaw]), 'hex').slice(0, ID_LENGTH);
    // A parser's message can quote what it met.
    return { id, file: shown, ...flaw, message: maskText(flaw.message) };
  });
}

/** Everything that is found in an artefact's own files, a file at a time. `onFile` is told of each. */
export async function validate<File extends Listing>(
  subject: Subject<File>,
  onFile?: (done: number) => void,
): Promise<ArtefactFinding[]> {
  const { kind, name, files } = subject;
  const contentOf = (file: File): Content => ({ name: file.name, bytes: subject.read(file) });
  const find = (pattern: RegExp): Content | undefined => {
    const file = files.find((each) => !each.fault && pattern.test(each.name));
    return file && contentOf(file);
  };
  const {
    file: described,
    flaws,
    check,
  } = isFolderKind(kind)
    ? FOLDERS[kind]({ name, find })
    : { file: ITSELF, flaws: [], check: (content: Content) => checkFile(kind, content) };

  const findings = findingsOf(
    files.find((file) => file.name === described) ?? { name: described, digest: '' },
    flaws,
  );
  if (files.length === 0)
    findings.push(...findingsOf({ name, digest: '' }, [malformed(1, 'holds no files')]));
  for (const [index, file] of files.entries()) {
    const found: Flaw[] = file.fault
      ? [{ line: 1, type: 'unreadable', message: file.fault, level: 'fatal' }]
      : await check(contentOf(file)).catch((error: unknown) => [
          {
            line: 1,
            type: 'unscanned',
            message: `could not be scanned: ${messageOf(error)}`,
            level: 'blocks',
          },
        ]);
    for (const finding of findingsOf(file, found)) findings.push(finding);
    onFile?.(index + 1);
  }
  return findings;
}
