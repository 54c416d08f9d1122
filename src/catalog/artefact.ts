// Reading an artefact: the one definition of what is signed, which signing, badges, packing and receipts all use.
import { basename, dirname, resolve } from 'node:path';
import type { Reference } from '../artefacts/data.ts';
import { digestOfFile, ITSELF, isFolderKind, isText, manifestOf, UNREAD } from '../formats/badge.ts';
import { messageOf } from '../formats/errors.ts';
import { decodeText } from '../formats/json.ts';
import { bytesAt, type File, fileAt, filesIn } from './files.ts';
import { type Located, locate } from './locate.ts';

/** Something that an agent or a pack is made of, or why it is not there. */
export interface Part extends Reference {
  readonly artefact?: Artefact;
  readonly problem?: string;
}

/** An artefact as it is now. */
export interface Artefact extends Located {
  readonly files: readonly File[];
  /** All that it names: its parts, and an agent's instructions. */
  readonly references: readonly Part[];
  readonly parts: readonly Part[];
  readonly manifest: string;
  readonly digest: string;
}

/** The name of a part's line in a manifest. Its digest says what it is, and its path is not signed. */
export const PART = 'part';

/** By path, the parts that have been read, since a pack's agents often share them. */
type Read = Map<string, Artefact>;

async function partOf(whole: Located, reference: Reference, read: Read): Promise<Part> {
  try {
    const located = await locate(resolve(dirname(whole.path), reference.path));
    const { kind, path } = located;
    // Nothing can then contain itself.
    if (whole.kind === 'pack' ? kind !== 'agent' : kind === 'agent' || kind === 'pack')
      return {
        ...reference,
        problem: `an artefact of the kind \`${kind}\` cannot be a part of this ${whole.kind}`,
      };
    const artefact = read.get(path) ?? (await readArtefact(located, undefined, read));
    read.set(path, artefact);
    return { ...reference, artefact };
  } catch (error) {
    return { ...reference, problem: messageOf(error) };
  }
}

async function readDescriptor(
  located: Located,
  given: string | undefined,
): Promise<{ file: File; named: Reference[] }> {
  const { kind, path } = located;
  let bytes: Buffer = Buffer.from(given ?? '');
  const file = {
    ...fileAt(ITSELF, path, () => (bytes = given === undefined ? bytesAt(path) : bytes)),
    shown: basename(path),
  };
  if (file.fault || kind === 'canvas' || !isText(bytes)) return { file, named: [] };

  const { parseData, referencesIn, signedText } = await import('../artefacts/data.ts');
  const text = decodeText(bytes).replaceAll('\r\n', '\n');
  try {
    const source = parseData(text);
    const digest = digestOfFile(Buffer.from(signedText(kind, text, source)));
    return { file: { ...file, digest, text }, named: referencesIn(kind, source) };
  } catch {
    return { file, named: [] }; // Its validator says what is wrong.
  }
}

/** Reads an artefact, and its parts. `text` stands in for its file, as a running agent's policy does. */
export async function readArtefact(
  located: Located,
  text?: string,
  read: Read = new Map(),
): Promise<Artefact> {
  const { kind, path } = located;
  if (isFolderKind(kind)) {
    const files = filesIn(path);
    return { ...located, files, references: [], parts: [], ...manifestOf(kind, files) };
  }

  const { file, named } = await readDescriptor(located, text);
  const files = [file];
  const references: Part[] = [];
  for (const reference of named) {
    if (reference.role === 'instructions')
      files.push({
        ...fileAt('instructions', resolve(dirname(path), reference.path)),
        shown: reference.path,
      });
    references.push(reference.role === 'part' ? await partOf(located, reference, read) : reference);
  }
  const parts = references.filter(({ role }) => role === 'part');
  const listed = parts.map(({ artefact }) => ({ name: PART, digest: artefact?.digest ?? UNREAD }));
  return { ...located, files, references, parts, ...manifestOf(kind, [...files, ...listed]) };
}

/** An artefact and all of its parts, each once. */
export function everythingIn(artefact: Artefact): Artefact[] {
  return [
    ...new Set([
      ...artefact.parts.flatMap((part) => (part.artefact ? everythingIn(part.artefact) : [])),
      artefact,
    ]),
  ];
}
