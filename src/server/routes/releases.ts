// Stages' records, audits, debts and deployments.
import { z } from 'zod';
import { Releases } from '../../audit/releases.ts';
import { demand } from '../../formats/errors.ts';
import { ENVIRONMENTS, STAGE } from '../../formats/release.ts';
import { AUDIT_VERDICTS, DIGEST, MAX_REPORT_LENGTH } from '../../formats/report.ts';
import {
  ADMIN,
  type Asked,
  AUDITORS,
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

const digest = z.string().regex(DIGEST, 'must be `sha256:` and 64 hex digits');
const subject = { agent: name, version: name, package_digest: digest };
const item = {
  ...subject,
  check: name,
  level: z.enum(['refuse', 'warn']),
  stage: z.string().regex(STAGE).describe('The stage that fixes it.'),
  summary: z.string().max(2000),
};
const debt = z.looseObject({ ...item, n: z.int(), state: z.enum(['owed', 'resolved', 'dropped']) });
const header = z.looseObject({
  ...subject,
  verdict: z.enum(AUDIT_VERDICTS),
  expires_at: z.string(),
  signed_by: z.string(),
});
const passage = z.looseObject({
  current_pass: z.boolean(),
  reason: z.string().optional(),
  report: header.optional(),
});
const deployment = z.looseObject({ ...subject, env: z.enum(ENVIRONMENTS), deployed_at: z.iso.datetime() });

function of({ token }: Pick<Asked, 'token'>, { ledger }: Site): Releases {
  return new Releases(ledger, token.name);
}

export const RELEASE_ROUTES = [
  route({
    at: 'GET /v1/operator/terms',
    roles: READERS,
    summary: 'The text of the pinned checklist, and the keys that hold each stage',
    reply: z.object({
      checklist: z.string(),
      holders: z.array(z.looseObject({ key: z.string(), stages: z.array(z.string()) })),
    }),
    handle: (asked, site) => of(asked, site).terms(),
  }),
  route({
    at: 'POST /v1/operator/checklist',
    roles: ADMIN,
    summary: 'Pin a checklist. Reports under any other then open no gate',
    body: z.strictObject({ checklist: z.string() }),
    reply: z.object({ name, digest }),
    handle: (asked, site) => of(asked, site).pinChecklist(asked.body.checklist),
  }),
  route({
    at: 'GET /v1/operator/publishers/{id}',
    roles: READERS,
    summary: "The keys that may vouch for an artefact's digest",
    reply: z.object({ keys: z.array(z.string()), revoked: z.boolean() }),
    handle: (asked, site) => of(asked, site).publishers(asked.param('id')),
  }),
  route({
    at: 'POST /v1/operator/records',
    roles: REVIEWERS,
    summary: "File a stage's record. It counts only if its key holds that stage",
    body: z.strictObject({ record: z.string() }),
    reply: nothing,
    handle: (asked, site) => of(asked, site).fileRecord(asked.body.record),
  }),
  route({
    at: 'GET /v1/operator/records/{id}',
    roles: READERS,
    summary: "An agent's stages' records, the oldest first",
    query: z.strictObject(paging),
    reply: pageOf(z.string()),
    handle: async (asked, site) => paged(await of(asked, site).records(asked.param('id')), asked.query),
  }),
  route({
    at: 'POST /v1/operator/audits',
    roles: AUDITORS,
    summary: 'File a signed report',
    body: z.strictObject({ report: z.string() }),
    limit: 2 * MAX_REPORT_LENGTH,
    reply: passage,
    handle: (asked, site) => of(asked, site).fileReport(asked.body.report),
  }),
  route({
    at: 'GET /v1/operator/audits',
    roles: READERS,
    summary: "Reports' headers, the latest first",
    query: z.strictObject(paging),
    reply: pageOf(header),
    handle: async (asked, site) => paged((await of(asked, site).reports()).reverse(), asked.query),
  }),
  route({
    at: 'GET /v1/operator/audits/{id}',
    roles: READERS,
    summary: "A report's text",
    reply: z.object({ report: z.string() }),
    handle: async (asked, site) => ({ report: await of(asked, site).report(asked.param('id')) }),
  }),
  route({
    at: 'GET /v1/audits/{digest}',
    roles: READERS,
    summary: 'Whether a package has a current pass, from a pinned auditor and under the pinned checklist',
    reply: passage,
    handle: (asked, site) => of(asked, site).passage(asked.param('digest')),
  }),
  route({
    at: 'POST /v1/operator/debt/items',
    roles: AUDITORS,
    summary: 'File a finding as a debt, unless it has been',
    body: z.strictObject(item),
    reply: debt.extend({ created: z.boolean() }),
    handle: (asked, site) => of(asked, site).fileDebt(asked.body),
  }),
  route({
    at: 'GET /v1/operator/debt/items',
    roles: READERS,
    summary: 'Debts, the latest first',
    query: z.strictObject({ ...paging, agent: name.optional(), state: debt.shape.state.optional() }),
    reply: pageOf(debt),
    async handle(asked, site) {
      const { agent, state } = asked.query;
      const all = (await of(asked, site).debts()).filter(
        (each) => each.agent === (agent ?? each.agent) && each.state === (state ?? each.state),
      );
      return paged(all.reverse(), asked.query);
    },
  }),
  route({
    at: 'POST /v1/operator/debt/{n}/transition',
    roles: AUDITORS,
    summary: 'Close a debt. That opens no gate',
    body: z.strictObject({
      state: z.enum(['resolved', 'dropped']),
      reason: name.optional(),
      successor: digest.optional().describe('The package whose audit closed it.'),
    }),
    reply: debt,
    async handle(asked, site) {
      demand(/^\d{1,9}$/.test(asked.param('n')), 'a debt is named by its number');
      return of(asked, site).transition(Number(asked.param('n')), asked.body);
    },
  }),
  route({
    at: 'POST /v1/operator/deployments',
    roles: ADMIN,
    summary: 'Record that an agent serves this package. For prod it needs a current pass',
    query: z.strictObject({ env: z.enum(ENVIRONMENTS) }),
    takes: [GZIP],
    limit: LARGE,
    reply: deployment,
    handle: (asked, site) => of(asked, site).deploy(asked.query.env, asked.bytes),
  }),
  route({
    at: 'GET /v1/operator/deployments',
    roles: READERS,
    summary: 'Deployments, the latest first',
    query: z.strictObject(paging),
    reply: pageOf(deployment),
    handle: async (asked, site) => paged((await of(asked, site).deployments()).reverse(), asked.query),
  }),
  route({
    at: 'GET /v1/operator/packages/{digest}',
    roles: READERS,
    summary: 'The archive of a package that has been deployed',
    reply: GZIP,
    handle: async (asked, site) =>
      new Response(await of(asked, site).archive(asked.param('digest')), {
        headers: { 'content-type': GZIP },
      }),
  }),
];
