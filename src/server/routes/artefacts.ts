// Badges, and the catalog.
import { join, relative, sep } from 'node:path';
import { z } from 'zod';
import { demandPass, Releases } from '../../audit/releases.ts';
import { readArtefact } from '../../catalog/artefact.ts';
import { locate } from '../../catalog/locate.ts';
import { nameOf } from '../../catalog/pack.ts';
import { readParcel, subjectOf } from '../../catalog/parcel.ts';
import { quarantineOf } from '../../catalog/shelves.ts';
import { findingsIn } from '../../catalog/signing.ts';
import type { PackageCodes } from '../../formats/codes.ts';
import { demand, SuretyError } from '../../formats/errors.ts';
import { changing, knownTo, type Listed, lister, oneOf } from '../artefacts.ts';
import {
  ADMIN,
  GZIP,
  LARGE,
  name,
  nothing,
  paged,
  pageOf,
  paging,
  READERS,
  REVIEWERS,
  route,
  type Site,
} from '../route.ts';
import * as shapes from '../shapes.ts';

const MAX_SHOWN = 500;

async function listed(site: Site, id: string): Promise<Listed> {
  const all = await knownTo(site);
  return (await lister(site, all))(oneOf(all, id));
}

async function listing({ packages }: Site, id: string): Promise<PackageCodes> {
  const found = (await packages.all()).findLast(
    (each) => each.use === 'catalog' && (each.id === id || each.name === id),
  );
  if (!found)
    throw new SuretyError('not-found', `the catalog has no \`${id}\``, {
      help: '`surety catalog` lists it.',
    });
  return found;
}

/** `folder` is where its archive was opened. */
async function publish({ ledger, packages }: Site, path: string, folder: string): Promise<PackageCodes> {
  const artefact = await readArtefact(await locate(path));
  demand(
    artefact.kind !== 'pack',
    'each agent in the catalog needs a pass of its own, so publish those of a pack one by one',
  );
  if (artefact.kind !== 'agent') return packages.keep(path, 'catalog', nameOf(artefact));

  const whole = readParcel(join(folder, relative(folder, path).split(sep)[0] ?? ''));
  demandPass(await new Releases(ledger).passage(whole.digest));
  return packages.keep(join(whole.folder, whole.policy), 'catalog', subjectOf(whole).agent, { whole });
}

export const ARTEFACT_ROUTES = [
  route({
    at: 'GET /v1/artefacts',
    roles: READERS,
    summary: 'Artefacts, with their badges, their ingredients and what to sign first',
    query: z.strictObject(paging),
    reply: pageOf(shapes.listing),
    async handle({ query }, site) {
      const all = await knownTo(site);
      const page = paged(all, query);
      return { ...page, items: page.items.map(await lister(site, all)) };
    },
  }),
  route({
    at: 'GET /v1/artefacts/{id}',
    roles: READERS,
    summary: 'One artefact, with its files, its quarantine and what a change to it would break',
    reply: shapes.listing,
    async handle({ param }, site) {
      const all = await knownTo(site);
      const known = oneOf(all, param('id'));
      const { kind, path, files } = known.artefact;
      const holds = ({ parts }: typeof known.artefact): boolean =>
        parts.some(({ artefact }) => artefact && (artefact.path === path || holds(artefact)));
      return {
        ...(await lister(site, all))(known),
        files: files.slice(0, MAX_SHOWN).map(({ name, shown = name }) => shown),
        quarantined: kind === 'knowledge' ? [...quarantineOf(path)] : [],
        affects: all.flatMap(({ id, name, artefact }) => (holds(artefact) ? { id, name } : [])),
      };
    },
  }),
  route({
    at: 'GET /v1/artefacts/{id}/findings',
    roles: READERS,
    summary: 'Validate an artefact, and sign nothing',
    query: z.strictObject(paging),
    reply: pageOf(z.looseObject({ id: z.string(), file: z.string(), message: z.string() })),
    handle: async ({ param, query }, site) =>
      paged(await findingsIn(oneOf(await knownTo(site), param('id')).artefact), query),
  }),
  route({
    at: 'POST /v1/trust/{kind}/{id}/sign-off',
    roles: ADMIN,
    summary: "Validate an artefact and, unless its `verdict` is `blocked`, sign it with the server's key",
    body: z.strictObject({
      acknowledge: z.record(z.string(), z.string()).optional().describe('Reasons, by the ids of findings.'),
    }),
    reply: shapes.listing,
    async handle({ param, body }, site) {
      const known = oneOf(await knownTo(site), param('id'));
      const { kind } = known.artefact;
      demand(kind === param('kind'), `\`${known.name}\` is of the kind \`${kind}\``);
      const { verdict, findings } = await changing(site, known, (path) =>
        site.home.artefacts.sign(path, { kind, ...body }),
      );
      return { ...(await listed(site, known.id)), verdict, findings: findings.slice(0, MAX_SHOWN) };
    },
  }),
  route({
    at: 'POST /v1/artefacts/{id}/revoke',
    roles: ADMIN,
    summary: "Stop believing an artefact's statement",
    body: z.strictObject({ reason: z.string().optional() }),
    reply: shapes.listing,
    async handle({ param, body }, site) {
      await site.home.artefacts.revoke(oneOf(await knownTo(site), param('id')).artefact.path, body);
      return listed(site, param('id'));
    },
  }),
  route({
    at: 'POST /v1/artefacts/{id}/quarantine',
    roles: REVIEWERS,
    summary: "Keep a knowledge folder's documents from retrieval, or let them back",
    body: z.strictObject({ documents: z.array(name).min(1), undo: z.boolean().optional() }),
    reply: shapes.listing,
    async handle({ param, body }, site) {
      await changing(site, oneOf(await knownTo(site), param('id')), (path) =>
        site.home.artefacts.quarantine(path, body.documents, body),
      );
      return listed(site, param('id'));
    },
  }),
  route({
    at: 'GET /v1/catalog',
    roles: READERS,
    summary: 'What has been published, with its badges',
    query: z.strictObject(paging),
    reply: pageOf(shapes.listing),
    async handle({ query }, site) {
      const all = await knownTo(site);
      return paged(
        all.map(await lister(site, all)).filter(({ use }) => use === 'catalog'),
        query,
      );
    },
  }),
  route({
    at: 'POST /v1/catalog',
    roles: ADMIN,
    summary:
      'Publish the archive that `surety pack` makes, in place of the one of its kind and name. An agent comes as its whole package, and needs a current pass',
    takes: [GZIP],
    limit: LARGE,
    reply: shapes.listing,
    async handle({ bytes }, site) {
      const { id } = await site.packages.opened(bytes, (path, folder) => publish(site, path, folder));
      return listed(site, id);
    },
  }),
  route({
    at: 'GET /v1/catalog/{id}',
    roles: READERS,
    summary: 'An archive, by its id or its name, for `surety unpack`',
    reply: GZIP,
    handle: async ({ param }, site) =>
      new Response(await site.packages.archiveOf(await listing(site, param('id'))), {
        headers: { 'content-type': GZIP },
      }),
  }),
  route({
    at: 'DELETE /v1/catalog/{id}',
    roles: ADMIN,
    summary: 'Take something out of the catalog',
    reply: nothing,
    handle: async ({ param }, site) => site.packages.drop(await listing(site, param('id'))),
  }),
];
