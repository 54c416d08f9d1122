// Agents that run for long: their proposals, tools and memories, and postmortems.
import { z } from 'zod';
import { findPostmortems, postmortem } from '../../growth/postmortem.ts';
import { proposalSchema } from '../../growth/proposal.ts';
import { PROPOSE } from '../../growth/propose.ts';
import { INSTRUCTIONS, SELF } from '../../growth/self.ts';
import { ADMIN, AGENT, LARGE, name, pageOf, paging, READERS, REVIEWERS, route } from '../route.ts';
import * as shapes from '../shapes.ts';
import { turnOf } from './turns.ts';

const MAX_PAGE = 20;
const timeline = z.looseObject({
  id: z.string(),
  agent: z.string(),
  steps: z.array(z.looseObject({ time: z.iso.datetime(), stage: z.string(), text: z.string() })),
});

const texts = z.array(z.string());
const instructions = z.looseObject({ text: z.string() });

export const GROWTH_ROUTES = [
  route({
    at: 'POST /v1/turns/{turn}/proposals',
    roles: AGENT,
    summary: "Propose a change to the agent's skills, tools, instructions or policy. A person decides",
    body: proposalSchema,
    limit: LARGE,
    reply: z.looseObject({
      status: z.enum(['pending', 'blocked', 'paused']),
      problems: texts,
      notes: texts,
      review: z.string().optional(),
    }),
    handle: async (asked, site) => (await turnOf(asked, site)).act(PROPOSE, asked.body),
  }),
  route({
    at: 'GET /v1/instructions',
    roles: AGENT,
    summary: "The agent's instructions, with no experiment that has expired",
    reply: instructions,
    handle: async ({ token }, { served }) => (await served.gate(token.name)).ask(INSTRUCTIONS),
  }),
  route({
    at: 'GET /v1/self',
    roles: AGENT,
    summary:
      "The agent's instructions, its skills with their files, its tools' stages and its latest proposals",
    reply: z.looseObject({
      instructions: instructions.optional(),
      skills: z.array(z.looseObject({ name: z.string() })),
    }),
    handle: async ({ token }, { served }) => (await served.gate(token.name)).ask(SELF),
  }),
  route({
    at: 'POST /v1/assurance/reviews/{id}/rollback',
    roles: ADMIN,
    summary: 'Take back a proposal that was applied',
    reply: shapes.review,
    handle: ({ param, token }, { home }) => home.rollback(param('id'), { who: token.name }),
  }),
  route({
    at: 'POST /v1/agents/{id}/tools',
    roles: REVIEWERS,
    summary: "Quarantine, release or retire one of an agent's tools",
    body: z.strictObject({ tool: name, move: z.enum(['quarantine', 'release', 'retire']) }),
    reply: shapes.agentReport,
    handle: ({ param, body, token }, { home }) =>
      home.tool(param('id'), body.tool, body.move, { who: token.name }),
  }),
  route({
    at: 'POST /v1/memory/tidy',
    roles: REVIEWERS,
    summary: 'Archive stale memories and merge duplicates, or take that back. Nothing is deleted',
    body: z.strictObject({ agent: name.optional(), dryRun: z.boolean().optional(), undo: name.optional() }),
    reply: z.object({
      id: z.string().optional(),
      changes: z.array(z.looseObject({ agent: z.string(), change: z.string() })),
    }),
    handle: ({ body }, { home }) => home.tidy(body),
  }),
  route({
    at: 'GET /v1/postmortems',
    roles: READERS,
    summary: "Incidents' postmortems, the latest first. A page may be short or empty, and still have a next",
    query: z.strictObject({ ...paging, q: name.optional().describe('Words that it must hold.') }),
    reply: pageOf(timeline),
    handle: ({ query: { q, cursor, limit } }, { ledger }) =>
      findPostmortems(ledger, { words: q, before: cursor, limit: Math.min(limit, MAX_PAGE) }),
  }),
  route({
    at: 'GET /v1/postmortems/{id}',
    roles: READERS,
    summary: 'An incident as a masked timeline',
    reply: timeline,
    handle: ({ param }, { ledger }) => postmortem(ledger, param('id')),
  }),
];
