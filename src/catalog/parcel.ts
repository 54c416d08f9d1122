// An agent's package: a whole folder, with its code and its docs, known by one digest.

import { hash } from 'node:crypto';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createGzip } from 'node:zlib';
import { z } from 'zod';
import { scanBytes } from '../artefacts/scanners/content.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText, isObject, parsedJson } from '../formats/json.ts';
import type { Subject } from '../formats/release.ts';
import { inDraft } from '../ledger/files.ts';
import { bytesOf, type File, filesIn } from './files.ts';
import { realPath } from './locate.ts';
import { blocksOf, FORMAT, INDEX, isArchive, member } from './pack.ts';
import { parseShaped } from './shaped.ts';
import { extract } from './unpack.ts';

const text = z.string().regex(/^[^\p{C}]{1,200}$/u, 'must be 1 to 200 characters of printable text');
const descriptorSchema = z.looseObject({
  agent: text,
  version: text,
  policy: text.default('surety.yaml'),
  tools: z.array(text).optional(),
});

/** A package as it is now. */
export interface Parcel {
  readonly folder: string;
  /** By their paths in the folder. */
  readonly files: ReadonlyMap<string, File>;
  readonly digest: string;
  /** Its descriptor, or what is wrong with that. */
  readonly descriptor: z.output<typeof descriptorSchema> | string;
  /** The name of its policy's file. */
  readonly policy: string;
}

/** What is installed, and what `surety audit` and `surety report` write when they are run in the folder. None of it travels. */
const LEFT_OUT =
  /^(?:node_modules|\.venv|out\/audit-(?:report\.md|pack\.(?:json|html))|records\/[^/]+\/filed\.json)$|(?:^|\/)__pycache__$/;
const DESCRIPTORS = ['agent-descriptor.json', 'descriptor.json'];

/** The value of a JSON file in a package, if it is an object. */
export function objectIn(files: Parcel['files'], name: string): Record<string, unknown> {
  const file = files.get(name);
  const value = file && parsedJson(decodeText(bytesOf(file)));
  return isObject(value) ? value : {};
}

function descriptorIn(files: Parcel['files']): Parcel['descriptor'] {
  const { descriptor: pointer } = objectIn(files, 'plugin.json');
  const name =
    typeof pointer === 'string' ? posix.normalize(pointer) : DESCRIPTORS.find((each) => files.has(each));
  const file = files.get(name ?? '');
  if (!file)
    return name
      ? `plugin.json points at \`${name}\`, which is not in the package`
      : `it has no ${DESCRIPTORS[0]}`;
  try {
    return parseShaped(decodeText(bytesOf(file)), file.name, descriptorSchema);
  } catch (error) {
    return messageOf(error);
  }
}

/** Reads the package in a folder. */
export function readParcel(path: string): Parcel {
  const folder = realPath(path);
  const listed = filesIn(folder, LEFT_OUT).sort((a, b) => (a.name < b.name ? -1 : 1));
  const faulty = listed.find(({ fault }) => fault);
  demand(!faulty, `\`${path}\` is no package: \`${faulty?.name}\` ${faulty?.fault}`);
  const manifest = `surety-package/1\n${listed.map(({ name, digest }) => `${name}\t${digest}\n`).join('')}`;
  const files = new Map(listed.map((file) => [file.name, file]));
  const descriptor = descriptorIn(files);
  const policy = typeof descriptor === 'string' ? 'surety.yaml' : posix.normalize(descriptor.policy);
  return { folder, files, descriptor, policy, digest: `sha256:${hash('sha256', manifest, 'hex')}` };
}

/** Which agent and version a package is. It throws where no descriptor says. */
export function subjectOf({ descriptor, digest, folder }: Parcel): Subject {
  if (typeof descriptor !== 'string')
    return { agent: descriptor.agent, version: descriptor.version, package_digest: digest };
  throw new SuretyError(
    'bad-input',
    `\`${basename(folder)}\` does not say which agent and version it is: ${descriptor}`,
    {
      help: `Write ${DESCRIPTORS[0]}, as in {"agent": "support", "version": "1.0.0", "tools": []}.`,
    },
  );
}

/** The places in a package that hold a secret. */
export function secretsIn({ files }: Parcel): string[] {
  return [...files.values()].flatMap((file) =>
    scanBytes(bytesOf(file)).map(({ line }) => `${file.name}:${line}`),
  );
}

/** A package as a gzipped tar file, which `surety unpack` opens too. No secret may go with it. */
export async function archiveOf(parcel: Parcel): Promise<Buffer> {
  const { files, policy } = parcel;
  const [secret] = secretsIn(parcel);
  demand(!secret, `the package cannot be sent: ${secret} holds a secret`);
  const top = subjectOf(parcel).agent.replace(/[^\w.@-]+|^\.+|\.+$/g, '-');
  function* members(): Generator<ReturnType<typeof member>> {
    yield { name: INDEX, bytes: Buffer.from(JSON.stringify({ format: FORMAT, path: `${top}/${policy}` })) };
    for (const [name, file] of files) yield member(`${top}/${name}`, file);
  }
  return buffer(Readable.from(blocksOf(members())).compose(createGzip()));
}

/** Gives `work` the package in a folder, in an archive's file, or in an archive's bytes. */
export async function withParcel<T>(
  given: string | Uint8Array,
  work: (parcel: Parcel) => Promise<T>,
): Promise<T> {
  if (typeof given === 'string' && statSync(realPath(given)).isDirectory()) return work(readParcel(given));
  demand(
    typeof given !== 'string' || isArchive(given),
    `\`${given}\` is neither a folder nor a gzipped tar file`,
  );
  return inDraft(async (draft) => {
    const [file, folder] = [
      typeof given === 'string' ? given : join(draft, 'archive'),
      join(draft, 'package'),
    ];
    if (typeof given !== 'string') writeFileSync(file, given);
    const inside = await extract(file, folder)
      .then(() => readdirSync(folder, { withFileTypes: true }).filter(({ name }) => name !== INDEX))
      .catch((cause: unknown) => {
        throw new SuretyError('bad-input', `the archive cannot be unpacked: ${messageOf(cause)}`, { cause });
      });
    const [only, another] = inside;
    return work(readParcel(only?.isDirectory() && !another ? join(folder, only.name) : folder));
  });
}
