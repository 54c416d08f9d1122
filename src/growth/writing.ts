// Making some edits to an agent's files, and signing what comes of them: all of it, or none.
import { existsSync, mkdirSync, readdirSync, realpathSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { parseData, signedText } from '../artefacts/data.ts';
import { STATEMENT_FILE } from '../artefacts/names.ts';
import { type Artefact, everythingIn, readArtefact } from '../catalog/artefact.ts';
import { type Badge, badgeOf } from '../catalog/badge.ts';
import { isInside, SHARED_MODE } from '../catalog/files.ts';
import { locate } from '../catalog/locate.ts';
import { publishersOf } from '../catalog/register.ts';
import { sign } from '../catalog/signing.ts';
import { digestOfFile, manifestOf } from '../formats/badge.ts';
import { SuretyError } from '../formats/errors.ts';
import { replaceFile } from '../ledger/files.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Edit, type Makeup, pathOf, plain, textAt } from './makeup.ts';
import { apart, filesAfter } from './vetting.ts';

/** The error for files that are not as a person saw them. */
export function changedSince(name: string): SuretyError {
  return new SuretyError(
    'conflict',
    `\`${name}\` has changed since the proposal was reviewed, so nothing was changed`,
    {
      help: 'Undo that change first. Or deny a proposal that waits, and let the agent make it again.',
    },
  );
}

/** A server moves a policy's parts, and rewrites their paths in it. */
function isSame(edit: Edit, text: string | null, isServed: boolean): boolean {
  const signed = (each: string): string => signedText('agent', plain(each), parseData(plain(each)));
  return (
    text === edit.before ||
    (isServed && edit.part === 'policy' && signed(text ?? '') === signed(edit.before ?? ''))
  );
}

/** Refuses edits unless each file is as they expect it. */
export function checkEdits(makeup: Makeup, edits: readonly Edit[], isServed: boolean): void {
  for (const edit of edits) {
    const path = pathOf(makeup, edit);
    if (!isSame(edit, textAt(path), isServed)) throw changedSince(basename(path));
  }
}

/** Replaces a file through any link, with its mode kept. A deletion takes the folders that it empties, up to `top`. */
function put(given: string, text: string | null, top: string): void {
  const path = existsSync(given) && text !== null ? realpathSync(given) : given;
  if (text !== null) {
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, text, statSync(path, { throwIfNoEntry: false })?.mode ?? SHARED_MODE);
    return;
  }
  rmSync(path, { force: true });
  for (
    let at = dirname(path);
    isInside(at, top) && existsSync(at) && readdirSync(at).length === 0;
    at = dirname(at)
  )
    rmdirSync(at);
}

/** The findings that a person accepted before stay accepted, though their file has changed around them. */
async function signAgain(
  ledger: Ledger,
  { kind, path, digest }: Pick<Artefact, 'kind' | 'path' | 'digest'>,
  accepted: Badge['acknowledged'] = [],
): Promise<void> {
  const { findings } =
    accepted.length > 0 ? await sign(ledger, path, { kind, digest, dryRun: true }) : { findings: [] };
  const reasons = findings.flatMap(({ id, file, type }) =>
    accepted.flatMap((each) => (each.file === file && each.type === type ? [[id, each.reason]] : [])),
  );
  const signing = await sign(ledger, path, { kind, digest, acknowledge: Object.fromEntries(reasons) });
  const [finding] = signing.findings.filter(({ level }) => level !== 'caveat');
  if (signing.verdict === 'blocked')
    throw new SuretyError(
      'refused',
      `\`${basename(path)}\` cannot be signed, so nothing was changed: ${finding ? `${finding.file}:${finding.line} ${finding.message}` : 'a part of it is not signed'}`,
    );
}

/** By path, the digest of every file in an artefact and its parts. */
function digestsIn(artefact: Artefact): [string, string][] {
  return everythingIn(artefact).flatMap(({ files }) =>
    files.map(({ path, digest, text }): [string, string] => [
      path,
      text === undefined ? digest : digestOfFile(Buffer.from(text)),
    ]),
  );
}

/**
 * Writes edits that have been checked. A signature must cover nothing that no person saw, so a thing is signed afterwards
 * only if it was signed before, or if the edits are all of it. `others` are the agents and packs that share a part.
 */
export async function writeEdits(
  ledger: Ledger,
  makeup: Makeup,
  edits: readonly Edit[],
  others: readonly string[],
): Promise<void> {
  const { agent, skill, folder } = makeup;
  const publishers = await publishersOf(ledger);
  const shared = await Promise.all(
    others.filter(existsSync).map(async (path) => readArtefact(await locate(path))),
  );
  const wholes = [agent, ...shared]
    .map((whole) => ({ whole, badge: badgeOf(whole, publishers) }))
    .filter(({ badge }) => badge.badge === 'signed')
    .sort((a, b) => Number(a.whole.kind === 'pack') - Number(b.whole.kind === 'pack'));

  const [ofSkill] = apart(edits);
  const files = filesAfter(skill, ofSkill);
  const was = skill && badgeOf(skill, publishers);
  const signsSkill =
    ofSkill.length > 0 &&
    files.length > 0 &&
    (was?.badge === 'signed' || files.every(({ name }) => ofSkill.some(({ file }) => file === name)));
  const statement = pathOf(makeup, { part: 'skill', file: STATEMENT_FILE });
  const texts = new Map(edits.map((edit) => [pathOf(makeup, edit), edit.after]));
  if (ofSkill.length > 0 && files.length === 0) texts.set(statement, null);
  const statements = [...wholes.map(({ whole }) => whole.statementPath), ...(signsSkill ? [statement] : [])];
  const earlier = [...new Set([...texts.keys(), ...statements])].map((path) => [path, textAt(path)] as const);

  try {
    for (const [path, text] of texts) put(path, text, folder);
    if (signsSkill)
      await signAgain(
        ledger,
        { kind: 'skill', path: folder, ...manifestOf('skill', files) },
        was?.badge === 'signed' ? was.acknowledged : [],
      );
    const written = [...texts].flatMap(([path, text]): [string, string][] =>
      text === null
        ? []
        : [[realpathSync(path), digestOfFile(Buffer.from(path === agent.path ? plain(text) : text))]],
    );
    for (const { whole, badge } of wholes) {
      const now = await readArtefact(await locate(whole.path, { kind: whole.kind }));
      const expected = new Map([
        ...digestsIn(whole).map(([path, digest]): [string, string] => [
          existsSync(path) ? realpathSync(path) : path,
          digest,
        ]),
        ...written,
      ]);
      const [odd] =
        digestsIn(now).find(([path, digest]) => expected.get(realpathSync(path)) !== digest) ?? [];
      if (odd) throw changedSince(basename(odd));
      await signAgain(ledger, now, badge.acknowledged);
    }
  } catch (error) {
    for (const [path, text] of earlier) put(path, text, folder);
    throw error;
  }
}
