// What is signed of an artefact: the manifest of its content, and the statement about that.
import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';

/** The kinds of artefact that are a whole folder. */
export const FOLDER_KINDS = ['skill', 'extension', 'knowledge'] as const;
/** The kinds of artefact. */
export const ARTEFACT_KINDS = [
  ...FOLDER_KINDS,
  'ontology',
  'planner',
  'flow',
  'dashboard',
  'canvas',
  'agent',
  'pack',
] as const;
/** One of {@link ARTEFACT_KINDS}. */
export type ArtefactKind = (typeof ARTEFACT_KINDS)[number];

/** Whether an artefact is as a trusted key signed it. */
export type BadgeState = 'signed' | 'changed' | 'unsigned';

/** The in-toto type of a badge's statement. */
export const BADGE_TYPE = 'urn:surety:badge:1';

/** A finding that the signer accepted, and why. */
export interface Acknowledged {
  readonly id: string;
  readonly file: string;
  readonly line: number;
  readonly type: string;
  readonly reason: string;
}

/** The predicate of a badge's statement. */
export interface BadgeClaim {
  readonly kind: ArtefactKind;
  readonly verdict: 'clean' | 'partial';
  readonly caveats: readonly string[];
  readonly acknowledged: readonly Acknowledged[];
  /** The version of the validators. */
  readonly validator: number;
  /** ISO 8601. */
  readonly time: string;
  /** The text that the subject's digest is of. */
  readonly manifest: string;
}

/** One line of a manifest. */
export interface Listed {
  readonly name: string;
  readonly digest: string;
}

/** Stands for the digest of something that could not be read, so it matches nothing that was signed. */
export const UNREAD = '-';
/** In the manifest of an artefact that is one file, that file, whatever it is called. */
export const ITSELF = '.';

const [NUL, CR] = [0, 13];

/** Whether an artefact of this kind is a whole folder. */
export function isFolderKind(kind: ArtefactKind): kind is (typeof FOLDER_KINDS)[number] {
  return FOLDER_KINDS.some((each) => each === kind);
}

/** Whether a file is text. */
export function isText(bytes: Buffer): boolean {
  return !bytes.includes(NUL) && isUtf8(bytes);
}

/** A file's digest. In text, CRLF counts as LF. A lone CR does not: to a shell it ends no comment. */
export function digestOfFile(bytes: Buffer): string {
  const isFolded = bytes.includes(CR) && isText(bytes);
  return hash('sha256', isFolded ? bytes.toString().replaceAll('\r\n', '\n') : bytes, 'hex');
}

/** An artefact's manifest and digest. Subjects match by digest alone, so the kind is part of what is hashed. */
export function manifestOf(
  kind: ArtefactKind,
  listed: readonly Listed[],
): { manifest: string; digest: string } {
  const lines = listed.map(({ name, digest }) => `${name}\t${digest}\n`).sort();
  const manifest = `surety-artefact/1 ${kind}\n${lines.join('')}`;
  return { manifest, digest: hash('sha256', manifest, 'hex') };
}

/** The lines of a manifest. */
export function listedIn(manifest: string): Listed[] {
  return manifest
    .split('\n')
    .slice(1, -1)
    .map((line) => {
      const [name = '', digest = ''] = line.split('\t');
      return { name, digest };
    });
}
