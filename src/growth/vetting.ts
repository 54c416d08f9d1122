// What the validators and the cage make of a draft, before a person sees it. Nothing of the agent's is written.

import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { diffLines } from 'diff';
import { scanContent } from '../artefacts/scanners/content.ts';
import { type ArtefactFinding, type Listing, validate } from '../artefacts/validate.ts';
import type { Artefact } from '../catalog/artefact.ts';
import { bytesOf } from '../catalog/files.ts';
import { findingsIn } from '../catalog/signing.ts';
import { digestOfFile, ITSELF } from '../formats/badge.ts';
import { demand, messageOf } from '../formats/errors.ts';
import { maskText } from '../guards/mask.ts';
import { inDraft } from '../ledger/files.ts';
import type { Policy } from '../policy/policy.ts';
import { caged, type Launch } from '../runtime/cage.ts';
import type { TestRun } from '../runtime/proposed.ts';
import type { Ground } from './drafting.ts';
import { type Edit, plain } from './makeup.ts';

/** A file as it would be. */
export interface Drafted extends Listing {
  bytes(): Buffer;
}

const TEST_SECONDS = 60;
const [MAX_OUTPUT_BYTES, SHOWN_OUTPUT] = [2 ** 20, 1000];
const RUNNERS: Readonly<Record<string, string>> = { '.py': 'python3', '.sh': 'sh' };

function nameOf(edit: Edit): string {
  return edit.file ?? (edit.part === 'policy' ? ITSELF : edit.part);
}

/** An artefact's files as they would be after some edits. */
export function filesAfter(artefact: Artefact | undefined, edits: readonly Edit[]): Drafted[] {
  const files = new Map<string, Drafted>(
    artefact?.files.map((file) => [file.name, { ...file, bytes: () => bytesOf(file) }]),
  );
  for (const edit of edits) {
    const name = nameOf(edit);
    const bytes = Buffer.from(edit.part === 'policy' ? plain(edit.after ?? '') : (edit.after ?? ''));
    if (edit.after === null) files.delete(name);
    else
      files.set(name, {
        name,
        shown: files.get(name)?.shown,
        digest: digestOfFile(bytes),
        bytes: () => bytes,
      });
  }
  return [...files.values()];
}

/** The edits of the skill, and those of the agent's own files. */
export function apart(edits: readonly Edit[]): [skill: Edit[], own: Edit[]] {
  return [edits.filter(({ part }) => part === 'skill'), edits.filter(({ part }) => part !== 'skill')];
}

/** What some edits bring into an artefact. What it had before is not the proposal's doing. */
async function brought(
  kind: 'skill' | 'agent',
  path: string,
  artefact: Artefact | undefined,
  edits: readonly Edit[],
): Promise<ArtefactFinding[]> {
  if (edits.length === 0) return [];
  const keyOf = ({ file, type, message }: ArtefactFinding): string => JSON.stringify([file, type, message]);
  // A skill's file is replaced whole, so nothing in it has been seen before.
  const earlier = (artefact ? await findingsIn(artefact) : [])
    .filter(({ file }) => !edits.some((each) => each.file === file))
    .map(keyOf);
  const found = await validate({
    kind,
    name: basename(path),
    files: filesAfter(artefact, edits),
    read: (file) => file.bytes(),
  });
  return found.filter((finding) => {
    const index = earlier.indexOf(keyOf(finding));
    return index < 0 || earlier.splice(index, 1).length === 0;
  });
}

/** What the validators find in a draft. */
export async function findingsOf(
  { makeup: { agent, skill, folder } }: Ground,
  edits: readonly Edit[],
): Promise<ArtefactFinding[]> {
  const [ofSkill, own] = apart(edits);
  // New lines are also read alone, so that none passes in the place of a finding that the owner accepted.
  const added = own.flatMap(({ part, before, after }) =>
    diffLines(plain(before ?? ''), plain(after ?? ''))
      .flatMap((run) => (run.added ? scanContent(run.value, 'instructions') : []))
      .map((flaw) => ({ ...flaw, id: '', file: `the new ${part}` })),
  );
  if (added.some(({ level }) => level !== 'caveat')) return added;
  return [
    ...(await brought('skill', folder, skill, ofSkill)),
    ...(await brought('agent', agent.path, agent, own)),
  ];
}

function run(
  policy: Policy,
  command: Launch['command'],
  read: string[],
  where: { folder: string; home: string },
): Promise<Omit<TestRun, 'test'>> {
  let launch: Launch;
  try {
    launch = caged(
      { ...policy, cage: { read: [where.folder, ...read], write: [], secrets: [], network: false } },
      command,
      [],
      where,
    );
  } catch (error) {
    return Promise.resolve({ outcome: 'not checked', output: messageOf(error) });
  }
  const [program, ...args] = launch.command;
  const options = {
    env: launch.env,
    timeout: TEST_SECONDS * 1000,
    killSignal: 'SIGKILL',
    maxBuffer: MAX_OUTPUT_BYTES,
  } as const;
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      const ending = error?.killed ? `\nIt ran for over ${TEST_SECONDS} seconds.` : '';
      resolve({
        outcome: error ? 'fail' : 'pass',
        output: maskText(stdout + stderr + ending)
          .trim()
          .slice(-SHOWN_OUTPUT)
          .toWellFormed(),
      });
    }).stdin?.end();
  });
}

function lay(folder: string, files: readonly Drafted[], rename = (name: string) => name): void {
  mkdirSync(folder, { recursive: true });
  for (const file of files.filter(({ fault }) => !fault)) {
    const path = join(folder, rename(file.name));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, file.bytes());
  }
}

/** Runs the skill's own test, which sees the skill alone, and then the owner's, which sees the agent as it would be. */
export async function testsOf(
  { policy, growth, makeup }: Ground,
  edits: readonly Edit[],
  own: string | undefined,
  home: string,
): Promise<TestRun[]> {
  const [ofSkill, ofAgent] = apart(edits);
  const skill = ofSkill.length > 0 ? filesAfter(makeup.skill, ofSkill) : [];
  demand(
    own === undefined || skill.some(({ name }) => name === own),
    `the test \`${own}\` is not one of the skill's files`,
  );
  const [program, ...args] = growth.test ?? [];
  if (!own && !program) return [];

  return inDraft(async (draft) => {
    const folder = join(draft, 'skill');
    if (skill.length > 0) lay(folder, skill);
    const tests: TestRun[] = [];
    if (own)
      tests.push({
        test: own,
        ...(await run(policy, [RUNNERS[extname(own)] ?? process.execPath, own], [], { folder, home })),
      });
    if (!program) return tests;

    lay(draft, filesAfter(makeup.agent, ofAgent), (name) =>
      name === ITSELF ? 'surety.yaml' : 'instructions.md',
    );
    return [
      ...tests,
      {
        test: 'growth.test',
        ...(await run(policy, [program, ...args], policy.cage?.read ?? [], { folder: draft, home })),
      },
    ];
  });
}
