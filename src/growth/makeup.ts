// The files that an agent is made of, as proposals address them. A server's copy keeps them in other places than the owner's.

import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Artefact, readArtefact } from '../catalog/artefact.ts';
import { bytesNamed } from '../catalog/files.ts';
import { withStatement } from '../catalog/locate.ts';
import { isText } from '../formats/badge.ts';
import { demand } from '../formats/errors.ts';
import { comparable } from '../policy/paths.ts';
import { follow } from '../runtime/resolve.ts';

/** One file: the policy, the instructions, or a file in the skill that a proposal is about. */
export type Target =
  | { readonly part: 'policy' | 'instructions'; readonly file?: undefined }
  | { readonly part: 'skill'; readonly file: string };

/** A file's exact text before and after. Null is no file. */
export type Edit = Target & {
  readonly before: string | null;
  readonly after: string | null;
  /** That of a file which is deleted, for its return. */
  readonly mode?: number;
};

/** An agent as it is now. */
export interface Makeup {
  readonly agent: Artefact;
  /** The skill that a proposal is about, if the agent has that, and where it lies or is to lie. */
  readonly skill?: Artefact;
  readonly folder: string;
}

/** Which skill is meant, and the folder that it goes into if it is new. */
export interface SkillPlace {
  readonly name: string;
  readonly skills: string;
}

/** An agent's skills. */
export function skillsOf({ parts }: Artefact): Artefact[] {
  return parts.flatMap(({ artefact }) => (artefact?.kind === 'skill' ? artefact : []));
}

/** Reads an agent from its policy's file, for which `text` can stand in. */
export function readAgent(policy: string, text?: string): Promise<Artefact> {
  return readArtefact({ kind: 'agent', ...withStatement(policy) }, text);
}

/** The same, with one of its skills. */
export async function makeupAt(policy: string, { name, skills }: SkillPlace): Promise<Makeup> {
  const agent = await readAgent(policy);
  const skill = skillsOf(agent).find(({ path }) => basename(path) === name);
  return { agent, skill, folder: skill?.path ?? follow(resolve(dirname(policy), skills, name)) };
}

/** Where a file lies. */
export function pathOf({ agent, folder }: Pick<Makeup, 'agent' | 'folder'>, target: Target): string {
  if (target.part === 'skill') {
    const path = join(folder, target.file);
    const isOwn =
      follow(path) === path &&
      !agent.files.some((each) => comparable(follow(each.path)) === comparable(path));
    demand(
      isOwn,
      `\`${target.file}\` is a link, or is the agent's policy or instructions, so no skill's proposal can change it`,
    );
    return path;
  }
  const file = agent.files[target.part === 'policy' ? 0 : 1];
  demand(file !== undefined, 'the policy names no `instructions`');
  return file.path;
}

/** A file's exact text, or null if there is no such file. */
export function textAt(path: string): string | null {
  if (!existsSync(path)) return null;
  const bytes = bytesNamed(path, basename(path));
  demand(isText(bytes), `\`${basename(path)}\` is not UTF-8 text. Save it as UTF-8.`);
  return bytes.toString();
}

/** A file's text without a byte-order mark, and with its lines ending in LF. */
export function plain(text: string): string {
  return text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
}

/** A new text, saved in the way that the old one was. */
export function savedLike(old: string, text: string): string {
  return (
    (old.startsWith('\ufeff') ? '\ufeff' : '') + (old.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text)
  );
}
