// Postmortems.
import { z } from 'zod';
import { findPostmortems, postmortem } from '../../growth/postmortem.ts';
import { name, pageOf, paging, READERS, route } from '../route.ts';

const MAX_PAGE = 20;
const timeline = z.looseObject({
  id: z.string(),
  agent: z.string(),
  steps: z.array(z.looseObject({ time: z.iso.datetime(), stage: z.string(), text: z.string() })),
});

export const GROWTH_ROUTES = [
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
