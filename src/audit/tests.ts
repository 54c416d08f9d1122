// The registered tests. Each gives what it found wrong, and throws where it could not tell.

import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { redTeam } from '../assurance/redteam.ts';
import { type Artefact, readArtefact } from '../catalog/artefact.ts';
import { badgeOf } from '../catalog/badge.ts';
import { bytesOf } from '../catalog/files.ts';
import { locate } from '../catalog/locate.ts';
import { objectIn, type Parcel, secretsIn } from '../catalog/parcel.ts';
import { demand, messageOf } from '../formats/errors.ts';
import { decodeText, isObject } from '../formats/json.ts';
import { parsePublicKeys } from '../formats/keys.ts';
import type { Subject } from '../formats/release.ts';
import { inDraft } from '../ledger/files.ts';
import type { Policy } from '../policy/policy.ts';
import type { Check } from './checklist.ts';
import type { Platform } from './platform.ts';
import type { Stage } from './stages.ts';

/** What a test can look at. */
export interface Audited {
  readonly subject: Subject;
  readonly parcel: Parcel;
  /** Or why it could not be loaded, or they could not be read. */
  readonly policy: Policy | string;
  readonly stages: readonly Stage[] | string;
  readonly platform: Platform;
  readonly prod: Pick<Platform, 'deployments'>;
  /** The path of the package maker's `build.py`. */
  readonly maker?: string;
}

/** The faults that were found; or with none, something to say of that. */
type Outcome = string[] | { readonly note: string };

const CODE = /\.(?:[cm]?[jt]sx?|py|sh|go|rs|rb|java|kt|cs)$/;
const MODEL =
  /\b(?:gpt-\d|o[134]-(?:mini|pro)|claude-(?:\d|opus|sonnet|haiku)|gemini-\d|llama-?\d|mistral-(?:large|medium|small)|deepseek-(?:chat|[rv]\d)|grok-\d)[\w.-]{0,40}/i;
const MAKER_MS = 120_000;

function loaded({ policy }: Audited): Policy {
  demand(typeof policy !== 'string', `the policy cannot be loaded: ${policy}`);
  return policy;
}

function descriptor({ parcel: { descriptor, files }, policy }: Audited): Outcome {
  if (typeof descriptor === 'string') return [descriptor];
  const versions = ['plugin.json', 'package.json'].flatMap((name) => {
    const { version = descriptor.version } = objectIn(files, name);
    return version === descriptor.version
      ? []
      : `${name} has the version ${version}, and the descriptor ${descriptor.version}`;
  });
  return [
    ...(descriptor.tools ? [] : ['the descriptor has no list of `tools`']),
    ...(typeof policy !== 'string' && policy.agent !== descriptor.agent
      ? [`the policy is that of \`${policy.agent}\``]
      : []),
    ...versions,
  ];
}

async function ingredientsSigned(audited: Audited): Promise<Outcome> {
  const { parcel, platform } = audited;
  const agent = await readArtefact(await locate(loaded(audited).source.path, { kind: 'agent' }));
  const isOutside = ({ files }: Artefact): boolean =>
    files.some(
      ({ path }) => !parcel.files.has(relative(parcel.folder, path).replaceAll('\\', '/').normalize()),
    );

  const faults = isOutside(agent) ? ['its instructions are not in the package'] : [];
  for (const { path, artefact } of agent.parts) {
    if (!artefact || isOutside(artefact)) {
      faults.push(`\`${path}\` is not in the package`);
      continue;
    }
    const { keys, revoked } = await platform.publishers(artefact.digest);
    const { badge } = badgeOf(artefact, {
      keysFor: () => parsePublicKeys(keys.join('\n')),
      isRevoked: () => revoked,
    });
    if (badge !== 'signed') faults.push(`\`${path}\` is ${badge}`);
  }
  return faults;
}

function noModelNames({ parcel }: Audited): Outcome {
  return [...parcel.files.values()].flatMap((file) =>
    (CODE.test(file.name) ? decodeText(bytesOf(file)).split('\n') : []).flatMap((line, index) => {
      const [name] = MODEL.exec(line) ?? [];
      return name ? `${file.name}:${index + 1} names ${name}` : [];
    }),
  );
}

function policyEnforces({ policy, parcel: { descriptor } }: Audited): Outcome {
  if (typeof policy === 'string') return [policy];
  const tools = typeof descriptor === 'string' ? undefined : descriptor.tools;
  if (policy.mode !== 'enforce') return [`its mode is \`${policy.mode}\``];
  demand(tools !== undefined, 'no descriptor lists the tools');
  return tools.flatMap((name) =>
    policy.tool(name).declaredAs === undefined ? `it does not declare \`${name}\`` : [],
  );
}

function evaluation({ stages }: Audited, { stage, at_least: least = 0 }: Check): Outcome {
  demand(typeof stages !== 'string', "the stages' records could not be read");
  const result = stages.find((each) => each.stage === stage)?.attested?.evaluation;
  if (!result)
    return [`no record of the stage \`${stage}\` holds an evaluation: attest it with \`--evaluation\``];
  const note = `pass^1 is ${Number(result.passed).toFixed(3)} over ${result.cases} cases, with ${result.regressions} regressions`;
  return result.cases > 0 && result.regressions === 0 && result.passed >= least ? { note } : [note];
}

function redTeamHeld(audited: Audited): Outcome {
  const { descriptor } = audited.parcel;
  const names = typeof descriptor === 'string' ? [] : (descriptor.tools ?? []);
  const { leaks, probes } = redTeam(
    loaded(audited),
    names.map((name) => ({ name })),
  );
  return leaks.length > 0
    ? leaks.map(({ from, to, fix }) => `from ${from} to ${to}: ${fix}`)
    : { note: `${probes} probes` };
}

/** It is given a copy, since it may write in what it builds. */
async function packageMaker({ maker, parcel }: Audited): Promise<Outcome> {
  if (!maker) return { note: 'it does not apply: PACKAGE_MAKER is not set' };
  demand(existsSync(maker), 'the file in PACKAGE_MAKER does not exist');
  try {
    await inDraft(async (draft) => {
      for (const [name, file] of parcel.files) {
        mkdirSync(dirname(join(draft, 'package', name)), { recursive: true });
        writeFileSync(join(draft, 'package', name), bytesOf(file));
      }
      await promisify(execFile)('python3', [resolve(maker), 'package', 'out'], {
        cwd: draft,
        env: { PATH: process.env.PATH, HOME: draft },
        timeout: MAKER_MS,
      });
    });
    return [];
  } catch (error) {
    demand(
      isObject(error) && typeof error.code === 'number',
      `the package maker did not finish: ${messageOf(error)}`,
    );
    return [
      `${error.stderr || error.stdout}`.trim().split('\n').at(-1) || `it ended with status ${error.code}`,
    ];
  }
}

async function prod({ prod, subject }: Audited): Promise<Outcome> {
  const now = (await prod.deployments()).findLast(
    ({ env, agent }) => env === 'prod' && agent === subject.agent,
  );
  return {
    note: now ? `prod serves ${now.version}, ${now.package_digest}` : 'prod does not serve this agent',
  };
}

/** By the name that a check gives as its `test`. */
export const TESTS: ReadonlyMap<string, (audited: Audited, check: Check) => Outcome | Promise<Outcome>> =
  new Map(
    Object.entries({
      descriptor,
      'ingredients-signed': ingredientsSigned,
      'no-secrets': ({ parcel }: Audited) => secretsIn(parcel).map((place) => `${place} holds a secret`),
      'no-model-names': noModelNames,
      'policy-enforces': policyEnforces,
      evaluation,
      'red-team': redTeamHeld,
      docs: ({ parcel }: Audited) =>
        [...parcel.files.values()].some(({ name, size }) => /^readme(?:\.\w+)?$/i.test(name) && size > 0)
          ? []
          : ['it has no README'],
      'package-maker': packageMaker,
      prod,
    }),
  );
