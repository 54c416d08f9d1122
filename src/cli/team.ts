// `surety token`, `surety policy push` and `surety catalog`.

import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { locate } from '../catalog/locate.ts';
import { pack } from '../catalog/pack.ts';
import { archiveOf, readParcel } from '../catalog/parcel.ts';
import { publishersAmong } from '../catalog/register.ts';
import { serverOf } from '../client/where.ts';
import type { TokenRole } from '../formats/codes.ts';
import { inDraft } from '../ledger/files.ts';
import { everything } from '../library/owner.ts';
import { loadPolicy } from '../runtime/load.ts';
import type { Listed } from '../server/artefacts.ts';
import { unpack } from './artefacts.ts';
import { withOwner, withServer } from './input.ts';
import { DEFAULT_PORT } from './options.ts';
import { type Common, show, table, warn } from './output.ts';

const LOCAL_URL = `http://127.0.0.1:${DEFAULT_PORT}`;

/** `surety token create` */
export async function create(
  name: string,
  options: Common & { role: TokenRole; days?: number },
): Promise<void> {
  const token = await withOwner(
    (owner) => owner.issueToken({ name, role: options.role, days: options.days }),
    { makes: true },
  );
  if (!options.json)
    warn(`surety: token ${token.id}, of the ${token.role} \`${name}\`. It is shown this once.`);
  await show(options, token, () => [token.secret]);
}

/** `surety token link` */
export async function link(name: string, options: Common & { role: TokenRole; url?: string }): Promise<void> {
  const { secret } = await withOwner((owner) => owner.issueToken({ name, role: options.role, link: true }), {
    makes: true,
  });
  const address = `${(options.url ?? serverOf() ?? LOCAL_URL).replace(/\/$/, '')}/#/sign-in/${secret}`;
  await show(options, { link: address }, () => [address]);
}

/** `surety token list` */
export async function list(options: Common): Promise<void> {
  const all = await withOwner((owner) => owner.tokens());
  await show(options, all, () =>
    table([
      ['id', 'role', 'name', 'expires'],
      ...all.map(({ id, role, name, expires = 'never' }) => [id, role, name, expires]),
    ]),
  );
}

/** `surety token revoke` */
export async function revoke(id: string, options: Common): Promise<void> {
  const token = await withOwner((owner) => owner.revokeToken(id));
  await show(options, token, () => [`revoked ${token.id}, of the ${token.role} \`${token.name}\``]);
}

/** Gives `work` the path of an archive, which is gone afterwards. */
export function withArchive<T>(work: (file: string) => Promise<T>): Promise<T> {
  return inDraft((draft) => work(join(draft, 'archive')));
}

/** The archive of an artefact. */
export function packed(path: string): Promise<Buffer> {
  return withArchive(async (file) => readFileSync((await pack(publishersAmong([]), path, file)).file));
}

function send<Reply>(at: string, archive: () => Promise<Buffer>): Promise<Reply> {
  return withServer(async (line) =>
    line.ask<Reply>(at, await archive(), { type: 'application/gzip', seconds: 300 }),
  );
}

/** An agent is published as the package that was audited. */
async function published(path: string): Promise<Buffer> {
  const { kind, path: found } = await locate(path);
  const folder = statSync(path).isDirectory() ? path : dirname(found);
  return kind === 'agent' ? archiveOf(readParcel(folder)) : packed(path);
}

/** `surety policy push` */
export async function push(file: string, options: Common): Promise<void> {
  await loadPolicy(file);
  const pushed = await send<{ name: string }>('POST /v1/policies', () => packed(file));
  await show(options, pushed, () => [`the server now enforces this policy for \`${pushed.name}\``]);
}

function rowOf({ id, kind, name, badge, signer }: Listed): string[] {
  return [id, kind, name, signer === 'unknown' ? 'unknown signer' : badge];
}

/** `surety catalog` */
export async function catalog(options: Common): Promise<void> {
  const all = await withServer((line) => everything<Listed>(line, '/v1/catalog'));
  await show(options, all, () => (all.length > 0 ? table(all.map(rowOf)) : ['Nothing has been published.']));
}

/** `surety catalog publish` */
export async function publish(path: string, options: Common): Promise<void> {
  const listed = await send<Listed>('POST /v1/catalog', () => published(path));
  await show(options, listed, () => [`published  ${rowOf(listed).join('  ')}`]);
}

/** `surety catalog install` */
export function install(name: string, options: Common & { to?: string }): Promise<void> {
  return withArchive(async (file) => {
    writeFileSync(
      file,
      await withServer((line) => line.bytes(`GET /v1/catalog/${encodeURIComponent(name)}`)),
    );
    await unpack(file, options);
  });
}
