// Agents: where each stands, what a person says of it, and its policy.
import { z } from 'zod';
import { SuretyError } from '../../formats/errors.ts';
import { decodeText } from '../../formats/json.ts';
import { FEEDBACK } from '../../runtime/controls.ts';
import { withNotes } from '../../runtime/explaining.ts';
import { healthByDay } from '../../runtime/grades.ts';
import { ADMIN, AGENT, GZIP, LARGE, paged, pageOf, paging, READERS, REVIEWERS, route } from '../route.ts';
import * as shapes from '../shapes.ts';

export const AGENT_ROUTES = [
  route({
    at: 'GET /v1/agents',
    roles: READERS,
    summary: 'Every agent, the worst health first',
    query: z.strictObject(paging),
    reply: pageOf(shapes.agentSummary),
    handle: async ({ query }, { home }) => paged(await home.agents(), query),
  }),
  route({
    at: 'GET /v1/trust/agent/{id}',
    roles: [...AGENT, ...READERS],
    summary:
      "An agent's badge, authority and health, by its name, with their causes. An agent can read only its own",
    reply: shapes.agentReport,
    async handle({ token, param }, { home, ledger }) {
      const agent = param('id');
      if (token.role === 'agent' && token.name !== agent)
        throw new SuretyError('forbidden', "an agent's token cannot read another agent");
      const report = await home.agent(agent);
      const changes = token.role === 'agent' ? report.changes : await withNotes(ledger.vault, report);
      return { ...report, changes, health: await healthByDay(ledger, agent) };
    },
  }),
  route({
    at: 'POST /v1/agents/{id}/feedback',
    roles: REVIEWERS,
    summary: 'Record an outcome',
    body: z.strictObject({
      outcome: z.enum(FEEDBACK),
      turn: z.string().optional(),
      note: z.string().optional(),
    }),
    reply: shapes.agentReport,
    handle: ({ param, body }, { home }) => home.feedback(param('id'), body.outcome, body),
  }),
  route({
    at: 'POST /v1/agents/{id}/freeze',
    roles: REVIEWERS,
    summary: "Stop an agent's effects, or let them go on",
    body: z.strictObject({ undo: z.boolean().optional() }),
    reply: shapes.agentReport,
    handle: ({ param, body, token }, { home }) => home.freeze(param('id'), { ...body, who: token.name }),
  }),
  route({
    at: 'POST /v1/agents/{id}/reset',
    roles: REVIEWERS,
    summary: "Reset an agent's breaker",
    reply: shapes.agentReport,
    handle: ({ param, token }, { home }) => home.reset(param('id'), { who: token.name }),
  }),
  route({
    at: 'POST /v1/presence',
    roles: REVIEWERS,
    summary: 'Say that the owner is away, or is back',
    body: z.strictObject({ away: z.boolean() }),
    reply: z.object({ away: z.boolean(), expired: z.int() }),
    handle: ({ body }, { home }) => (body.away ? home.away() : home.back()),
  }),
  route({
    at: 'POST /v1/policies',
    roles: ADMIN,
    summary:
      "Set an agent's policy, from its text or from the archive that `surety pack` makes of it. It binds from the next request",
    takes: ['application/yaml', GZIP],
    limit: LARGE,
    reply: z.looseObject({ id: z.string(), name: z.string(), digest: z.string() }),
    handle: ({ bytes, header }, { served, packages }) =>
      header('content-type') === GZIP
        ? packages.opened(bytes, (path) => served.push(path))
        : served.pushText(decodeText(bytes)),
  }),
  route({
    at: 'GET /v1/policies/{id}',
    roles: READERS,
    summary: 'The policy that the server enforces for an agent',
    reply: z.object({ agent: z.string(), digest: z.string(), text: z.string() }),
    async handle({ param }, { served }) {
      const { agent, digest, source } = (await served.gate(param('id'))).policy;
      return { agent, digest, text: source.text };
    },
  }),
];
