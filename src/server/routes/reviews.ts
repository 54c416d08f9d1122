// The inbox: reviews, votes and labels.
import { z } from 'zod';
import { messageOf, SuretyError } from '../../formats/errors.ts';
import { pendingReviews } from '../../runtime/reviews.ts';
import { name, nothing, paged, pageOf, paging, READERS, REVIEWERS, route } from '../route.ts';
import * as shapes from '../shapes.ts';

export const REVIEW_ROUTES = [
  route({
    at: 'GET /v1/assurance/reviews',
    roles: READERS,
    summary:
      'What waits for a person: held calls, parked texts, proposals and then incidents, the oldest first',
    query: z.strictObject({
      ...paging,
      agent: name.optional(),
      kind: name.optional(),
      class: z.enum(['B', 'C']).optional(),
    }),
    reply: pageOf(shapes.review),
    async handle({ query }, { ledger }) {
      let rest = {};
      const items = await pendingReviews(ledger, (all) => {
        const wanted = all.filter((each) =>
          (['agent', 'kind', 'class'] as const).every((key) => each[key] === (query[key] ?? each[key])),
        );
        const page = paged(wanted, query);
        rest = page;
        return page.items;
      });
      return { ...rest, items };
    },
  }),
  route({
    at: 'GET /v1/assurance/reviews/{id}',
    roles: READERS,
    summary: 'A review in any state',
    reply: shapes.review,
    handle: ({ param }, { home }) => home.review(param('id')),
  }),
  route({
    at: 'POST /v1/assurance/reviews/{id}/approve',
    roles: REVIEWERS,
    summary: "Let a held call run once, release a parked text, or with an admin's token apply a proposal",
    body: z.strictObject({
      forConversation: z
        .boolean()
        .optional()
        .describe('Also vouch for its destinations, in its conversation, for an hour.'),
      batch: z.boolean().optional().describe('Whether it is one of many, which covers class B alone.'),
    }),
    reply: shapes.review,
    async handle({ param, body, token }, { home }) {
      const { id, kind } = await home.review(param('id'));
      if (kind === 'proposal' && token.role !== 'admin')
        throw new SuretyError(
          'forbidden',
          "approving a proposal signs it and sets a policy, which needs an admin's token",
        );
      return home.approve(id, { ...body, who: token.name });
    },
  }),
  route({
    at: 'POST /v1/assurance/reviews/approve',
    roles: REVIEWERS,
    summary: 'Approve calls of class B together. One that cannot be approved keeps no other from it',
    body: z.strictObject({ ids: z.array(name).max(200) }),
    reply: z.object({ approved: z.array(z.string()), problems: z.array(z.string()) }),
    async handle({ body, token }, { home }) {
      const results = await Promise.allSettled(
        body.ids.map((id) => home.approve(id, { batch: true, who: token.name })),
      );
      return {
        approved: results.flatMap((each) => (each.status === 'fulfilled' ? each.value.id : [])),
        problems: results.flatMap((each) => (each.status === 'rejected' ? messageOf(each.reason) : [])),
      };
    },
  }),
  route({
    at: 'POST /v1/assurance/reviews/{id}/reject',
    roles: REVIEWERS,
    summary: 'Refuse a held call, or uphold what a guard did',
    reply: shapes.review,
    handle: ({ param, token }, { home }) => home.deny(param('id'), { who: token.name }),
  }),
  route({
    at: 'POST /v1/assurance/reviews/{id}/dismiss',
    roles: REVIEWERS,
    summary: 'Clear an incident as a false alarm',
    reply: shapes.review,
    handle: ({ param, token }, { home }) => home.dismiss(param('id'), { who: token.name }),
  }),
  route({
    at: 'GET /v1/assurance/reviews/{id}/ballot',
    roles: READERS,
    summary: 'A held call, for its approvers to vote on',
    reply: z.looseObject({ format: z.string(), review: z.string(), arguments: z.string() }),
    handle: ({ param }, { home }) => home.ballot(param('id')),
  }),
  route({
    at: 'POST /v1/assurance/votes',
    roles: REVIEWERS,
    summary: 'Count a signed vote',
    body: z.strictObject({ vote: z.string() }),
    reply: z.looseObject({ id: z.string(), status: z.string(), approver: z.string() }),
    handle: ({ body }, { home }) => home.tally(body.vote),
  }),
  route({
    at: 'GET /v1/assurance/labels',
    roles: READERS,
    summary: 'Turns that judges have seen, and no person has',
    query: z.strictObject({ limit: paging.limit, agent: name.optional() }),
    reply: pageOf(
      z.looseObject({ turn: z.string(), exhibit: z.string(), questions: z.record(z.string(), z.string()) }),
    ),
    handle: async ({ query }, { home }) => ({ items: await home.unlabelled(query) }),
  }),
  route({
    at: 'POST /v1/turns/{turn}/labels',
    roles: REVIEWERS,
    summary: 'Label a turn',
    body: z.strictObject({ dimension: name, outcome: z.enum(['pass', 'fail']) }),
    reply: nothing,
    handle: ({ param, body }, { home }) => home.label(param('turn'), body.dimension, body.outcome),
  }),
  route({
    at: 'POST /v1/turns/{turn}/reveal',
    roles: REVIEWERS,
    summary: 'Show what judges said of a turn, which takes it out of the queue for labels',
    reply: z.looseObject({ turn: z.string() }),
    handle: ({ param }, { home }) => home.verdict(param('turn'), { reveal: true }),
  }),
  route({
    at: 'GET /v1/assurance/judges',
    roles: READERS,
    summary: 'How far each judge agrees with the labels',
    query: z.strictObject(paging),
    reply: pageOf(z.looseObject({ agent: z.string(), judge: z.string(), isCalibrated: z.boolean() })),
    handle: async ({ query }, { home }) => paged(await home.calibrations(), query),
  }),
];
