// Making some edits to an agent's files, and signing what comes of them: all of it, or none.

import { existsSync, mkdirSync, readdirSync, realpathSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parseData, signedText } from '../artefacts/data.ts';
import { STATEMENT_FILE } from '../artefacts/names.ts';
import { type Artefact, everythingIn, readArtefact } from '../catalog/artefact.ts';
import { type Badge, badgeOf } from '../catalog/badge.ts';
import { isInside, SHARED_MODE } from '../catalog/files.ts';
import { type Affected, impact } from '../catalog/impact.ts';
import { locate } from '../catalog/locate.ts';
import { publishersOf, register } from '../catalog/register.ts';
import { sign } from '../catalog/signing.ts';
import { digestOfFile, manifestOf } from '../formats/badge.ts';
import { hasCode, SuretyError } from '../formats/errors.ts';
import { replaceFile } from '../ledger/files.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { amendedText } from '../policy/amending.ts';
import { follow } from '../runtime/resolve.ts';
import { type Edit, type Makeup, pathOf, plain, savedLike, textAt } from './makeup.ts';
import { apart, filesAfter } from './vetting.ts';

/** An agent or a pack that is signed, with the digest of each of its files. */
interface Signed {
  readonly whole: Artefact;
  readonly badge: Badge;
  readonly digests: readonly [path: string, digest: string][];
}

/** The error for files that are not as a person saw them. */
export function changedSince(name: string): SuretyError {
  return new SuretyError(
    'conflict',
    `\`${name}\` has changed since the proposal was reviewed, so nothing was changed`,
    {
      help: 'If it waits, deny it, and let the agent propose it again. To roll it back, undo the later change first.',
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

/** Other skills may have come or gone. The one line that names this skill is then added, or taken out, among theirs. */
function amongOthers({ agent, skill }: Makeup, edit: Edit, text: string): Edit | undefined {
  const [now, before, after] = [text, edit.before, edit.after].map((each) => {
    const { ingredients = [], ...rest } = parseData(plain(each ?? '')).value as {
      ingredients?: string[] | null;
    };
    return { ingredients: ingredients ?? [], rest };
  });
  if (
    !now ||
    !before ||
    !after ||
    !isDeepStrictEqual(now.rest, before.rest) ||
    isDeepStrictEqual(now.ingredients, before.ingredients)
  )
    return undefined;
  const named = agent.parts.flatMap(({ artefact, path }) => (artefact === skill ? path : []));
  const amendment =
    after.ingredients.length > before.ingredients.length
      ? { add: { ingredients: after.ingredients.slice(-1) } }
      : { remove: { ingredients: named } };
  return { ...edit, before: text, after: savedLike(text, amendedText(plain(text), amendment)) };
}

/** Some edits, ready to be written. It throws unless each file is as they expect it. */
export function checkedEdits(makeup: Makeup, edits: readonly Edit[], isServed: boolean): Edit[] {
  return edits.map((edit) => {
    const path = pathOf(makeup, edit);
    const text = textAt(path);
    const isOfSkill = edit.part === 'policy' && edits.some(({ part }) => part === 'skill');
    const moved = text !== edit.before && isOfSkill ? amongOthers(makeup, edit, text ?? '') : undefined;
    if (moved || isSame(edit, text, isServed)) return moved ?? edit;
    throw changedSince(basename(path));
  });
}

/** The other agents and packs, among those that this home has signed or unpacked, that hold what some edits change. */
export async function sharersOf(
  ledger: Pick<Ledger, 'step' | 'vault'>,
  makeup: Makeup,
  edits: readonly Edit[],
): Promise<Affected[]> {
  const found = new Map<string, Affected>();
  for (const changed of new Set(
    edits.map((edit) => (edit.part === 'skill' ? makeup.folder : pathOf(makeup, edit))),
  ))
    for (const each of (await impact(ledger, changed)).affected) found.set(each.path, each);
  return [...found.values()].filter(({ path }) => path !== makeup.agent.path);
}

/** Replaces a file through any link, with its mode kept. A deletion takes the folders that it empties, up to `top`. */
function put(given: string, text: string | null, top: string, mode = SHARED_MODE): void {
  const path = existsSync(given) && text !== null ? realpathSync(given) : given;
  if (text !== null) {
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, text, statSync(path, { throwIfNoEntry: false })?.mode ?? mode);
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
      follow(path),
      text === undefined ? digest : digestOfFile(Buffer.from(text)),
    ]),
  );
}

/** Signs a skill that a person has seen all of: a new one, or one that was signed. It says whether the skill is now sound. */
async function signSkill(
  ledger: Ledger,
  { skill, folder }: Makeup,
  was: Badge | undefined,
  digest: string,
  isUndoing: boolean,
): Promise<boolean> {
  const isKnown =
    !isUndoing ||
    (await ledger.step(
      [register],
      (page) => page.state(register).signed.has(digest) && !page.state(register).revoked.has(digest),
    ));
  if (!isKnown || (skill && was?.badge !== 'signed')) return false;
  await signAgain(ledger, { kind: 'skill', path: folder, digest }, was?.acknowledged);
  return true;
}

/** Signs an agent or a pack again, unless anything but what was `written` has changed in it. */
async function signWhole(
  ledger: Ledger,
  { whole, badge, digests }: Signed,
  written: readonly [string, string][],
): Promise<void> {
  const now = await readArtefact(await locate(whole.path, { kind: whole.kind }));
  const expected = new Map([...digests, ...written]);
  const [odd] = digestsIn(now).find(([path, digest]) => expected.get(path) !== digest) ?? [];
  if (odd) throw changedSince(basename(odd));
  await signAgain(ledger, now, badge.acknowledged);
}

/**
 * Writes edits that have been checked. A signature must cover nothing that no person saw, so only what was signed before,
 * and a new skill, is signed afterwards. `others` are the paths of the agents and packs that share a part.
 */
export async function writeEdits(
  ledger: Ledger,
  makeup: Makeup,
  edits: readonly Edit[],
  others: readonly string[],
  isUndoing = false,
): Promise<void> {
  const { agent, skill, folder } = makeup;
  const publishers = await publishersOf(ledger);
  const shared = await Promise.all(
    others.filter(existsSync).map(async (path) => readArtefact(await locate(path))),
  );
  const wholes = [agent, ...shared]
    .map((whole): Signed => ({ whole, badge: badgeOf(whole, publishers), digests: digestsIn(whole) }))
    .filter(({ badge }) => badge.badge === 'signed')
    .sort((a, b) => Number(a.whole.kind === 'pack') - Number(b.whole.kind === 'pack'));

  const [ofSkill] = apart(edits);
  const files = filesAfter(skill, ofSkill);
  const writes = edits.map((edit) => ({ path: pathOf(makeup, edit), text: edit.after, mode: edit.mode }));
  const statement = ofSkill.length > 0 ? [pathOf(makeup, { part: 'skill', file: STATEMENT_FILE })] : [];
  const earlier = [
    ...writes.map(({ path }) => path),
    ...statement,
    ...wholes.map(({ whole }) => whole.statementPath),
  ].map((path) => ({
    path,
    text: textAt(path),
    mode: statSync(path, { throwIfNoEntry: false })?.mode,
  }));

  try {
    for (const path of files.length === 0 ? statement : []) put(path, null, folder);
    for (const { path, text, mode } of writes) put(path, text, folder, mode);
    const hasSkill = ofSkill.length > 0 && files.length > 0;
    if (
      hasSkill &&
      !(await signSkill(
        ledger,
        makeup,
        skill && badgeOf(skill, publishers),
        manifestOf('skill', files).digest,
        isUndoing,
      ))
    )
      return;
    const written = writes.flatMap(({ path, text }): [string, string][] =>
      text === null
        ? []
        : [[follow(path), digestOfFile(Buffer.from(path === agent.path ? plain(text) : text))]],
    );
    for (const whole of wholes) await signWhole(ledger, whole, written);
  } catch (error) {
    // What cannot be signed again is still taken back.
    if (isUndoing && hasCode(error, 'refused')) return;
    for (const { path, text, mode } of earlier) put(path, text, folder, mode);
    throw error;
  }
}
