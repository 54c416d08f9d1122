// Which artefact a path stands for, and of what kind.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  KNOWLEDGE_FILE,
  MANIFEST_FILES,
  SKILL_FILE,
  STATEMENT_FILE,
  STATEMENT_SUFFIX,
} from '../artefacts/names.ts';
import {
  ARTEFACT_KINDS,
  type ArtefactKind,
  BADGE_TYPE,
  type BadgeClaim,
  isFolderKind,
} from '../formats/badge.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText, isObject, parsedJson } from '../formats/json.ts';
import { claimOf, type Envelope, parseEnvelope, type Statement } from '../formats/statement.ts';
import { whyUnread } from '../ledger/files.ts';
import { bytesAt } from './files.ts';

/** The statement beside an artefact, which nobody has verified yet, or why it is none. */
export type Stored =
  { readonly envelope: Envelope; readonly claim: Statement<BadgeClaim> } | { readonly problem: string };

/** An artefact that has been found, and not yet read. */
export interface Located {
  readonly kind: ArtefactKind;
  /** Its folder or its file, with no links in the way. */
  readonly path: string;
  readonly statementPath: string;
  readonly stored: Stored | undefined;
}

/** How to tell a kind. */
export interface Telling {
  readonly kind?: ArtefactKind;
  /** Asks the content before the statement, so that a stranger's statement cannot choose the validator. */
  readonly isForSigning?: boolean;
}

const MARKERS: readonly [ArtefactKind, RegExp][] = [
  ['skill', SKILL_FILE],
  ['extension', MANIFEST_FILES[0]],
  ['knowledge', KNOWLEDGE_FILE],
];
/** The folders that an archive puts beside an agent or a pack. */
const UNPACKED = ['parts', 'instructions'];
const KEYS: readonly [ArtefactKind, key: string][] = [
  ['agent', 'agent'],
  ['agent', 'extends'],
  ['pack', 'agents'],
  ['ontology', 'entities'],
  ['planner', 'plans'],
  ['flow', 'steps'],
  ['dashboard', 'panels'],
];
const CONFIGURATION_KEYS = ['mcpServers', 'servers', 'env', 'credentials'];

function storedAt(path: string): Stored | undefined {
  if (!existsSync(path)) return undefined;
  try {
    const envelope = parseEnvelope(decodeText(bytesAt(path)));
    const claim = claimOf(envelope);
    const { kind, manifest, caveats, acknowledged, time } = claim.predicate;
    const isBadge =
      claim.type === BADGE_TYPE &&
      ARTEFACT_KINDS.some((each) => each === kind) &&
      [manifest, time].every((each) => typeof each === 'string') &&
      [caveats, acknowledged].every(Array.isArray);
    return isBadge
      ? { envelope, claim: claim as unknown as Statement<BadgeClaim> }
      : { problem: 'the statement is no badge that this release reads' };
  } catch (error) {
    return {
      problem:
        error instanceof SuretyError ? error.message : `the statement cannot be read: ${messageOf(error)}`,
    };
  }
}

function claimedKind(stored: Stored | undefined, isFolder: boolean): ArtefactKind | undefined {
  const kind = stored && 'claim' in stored ? stored.claim.predicate.kind : undefined;
  return kind && isFolderKind(kind) === isFolder ? kind : undefined;
}

async function kindOfFile(path: string, claimed: ArtefactKind | undefined): Promise<ArtefactKind> {
  const name = basename(path);
  if (/\.(?:x?html?|svg)$/i.test(name)) return 'canvas';

  let [keys, problem] = [[] as string[], ''];
  if (/\.(?:ya?ml|json)$/i.test(name)) {
    const { parseData } = await import('../artefacts/data.ts');
    try {
      const { value } = parseData(decodeText(bytesAt(path)));
      keys = isObject(value) ? Object.keys(value) : [];
    } catch (error) {
      problem = `: ${messageOf(error).replace(/^:/, 'line ')}`;
    }
  }
  const kind = KEYS.find(([, key]) => keys.includes(key))?.[0] ?? claimed;
  if (kind) return kind;

  demand(
    !/^\.(?:env|npmrc|netrc)/.test(name) && !keys.some((key) => CONFIGURATION_KEYS.includes(key)),
    `\`${path}\` is configuration, which may hold credentials and cannot be signed`,
  );
  throw new SuretyError('bad-input', `the kind of \`${path}\` cannot be told${problem}`, {
    help: 'Name it with `--kind`. Documents are signed as a folder.',
  });
}

/** A file, with the statement beside it. */
export function withStatement(path: string): Omit<Located, 'kind'> {
  const statementPath = path + STATEMENT_SUFFIX;
  return { path, statementPath, stored: storedAt(statementPath) };
}

async function locateFile(path: string, { kind, isForSigning }: Telling): Promise<Located> {
  const marked = MARKERS.find(([, pattern]) => pattern.test(basename(path)))?.[0];
  if (marked && (kind ?? marked) === marked) return locateFolder(dirname(path), { kind: marked });
  demand(
    !kind || !isFolderKind(kind),
    `\`${path}\` is a file, and an artefact of the kind \`${kind}\` is a folder`,
  );

  const file = withStatement(path);
  const claimed = claimedKind(file.stored, false);
  return { ...file, kind: kind ?? ((!isForSigning && claimed) || (await kindOfFile(path, claimed))) };
}

async function locateFolder(path: string, { kind, isForSigning }: Telling): Promise<Located> {
  const statementPath = join(path, STATEMENT_FILE);
  const stored = storedAt(statementPath);
  const claimed = claimedKind(stored, true);
  const found = (told: ArtefactKind): Located => ({ kind: told, path, statementPath, stored });
  if (kind ? isFolderKind(kind) : claimed && !isForSigning) return found(kind ?? claimed ?? 'knowledge');

  const names = readdirSync(path);
  const named = (pattern: RegExp): string | undefined => names.find((name) => pattern.test(name));
  const marked = MARKERS.find(([, pattern]) => named(pattern))?.[0];
  if (marked && !kind) return found(marked);

  const descriptor = descriptorAmong(names, kind);
  if (descriptor && (kind || !claimed)) return locateFile(join(path, descriptor), { kind, isForSigning });
  demand(!kind, `\`${path}\` is a folder, and an artefact of the kind \`${kind}\` is a file`);
  return found(
    names.includes('package.json') || isBundle(join(path, 'manifest.json')) ? 'extension' : 'knowledge',
  );
}

/** The file that a folder stands for: a pack's or an agent's, or the only one that has a statement, or is there. */
function descriptorAmong(names: readonly string[], kind: ArtefactKind | undefined): string | undefined {
  const stems = kind ? [kind === 'agent' ? 'surety' : kind] : ['pack', 'surety'];
  const named = stems
    .flatMap((stem) => ['yaml', 'yml', 'json'].map((end) => `${stem}.${end}`))
    .find((name) => names.includes(name));
  const own = names.filter(
    (name) => !name.startsWith('.') && !name.endsWith(STATEMENT_SUFFIX) && !UNPACKED.includes(name),
  );
  const [only = ''] = own;
  const isAlone =
    own.length === 1 &&
    (names.includes(only + STATEMENT_SUFFIX) ||
      /^(?:ontology|planner|flow|dashboard)\.(?:ya?ml|json)$/.test(only));
  return named ?? (isAlone ? only : undefined);
}

/** Documents have files called `manifest.json` too. */
function isBundle(path: string): boolean {
  const manifest = existsSync(path) ? parsedJson(decodeText(bytesAt(path))) : undefined;
  return (
    isObject(manifest) && ['manifest_version', 'server', 'main', 'permissions'].some((key) => key in manifest)
  );
}

/** A path with no links in the way. */
export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch (cause) {
    const { problem, help } = whyUnread(cause);
    throw new SuretyError('not-found', `\`${path}\` ${problem}`, { help, cause });
  }
}

/** Finds the artefact that a path stands for. */
export async function locate(given: string, telling: Telling = {}): Promise<Located> {
  demand(typeof given === 'string' && given !== '', 'an artefact is named by its path');
  demand(
    !telling.kind || ARTEFACT_KINDS.includes(telling.kind),
    `\`kind\` must be one of ${ARTEFACT_KINDS.join(', ')}`,
  );
  const path = realPath(given);
  return statSync(path).isDirectory() ? locateFolder(path, telling) : locateFile(path, telling);
}
