// What an agent may know of itself: its policy, its own reviews, and what it can say against itself.
import { z } from 'zod';
import type { TokenCodes } from '../../formats/codes.ts';
import { hasCode, SuretyError } from '../../formats/errors.ts';
import { feedback } from '../../runtime/controls.ts';
import { governedStart } from '../../runtime/resuming.ts';
import { findReview, type Review, takeReleased } from '../../runtime/reviews.ts';
import { AGENT, route, type Site } from '../route.ts';
import * as shapes from '../shapes.ts';

/** The longest that one request waits, in seconds. Proxies in between give up at about a minute. */
const MAX_WAIT = 50;

/** One of an agent's own reviews, by its whole id. Another's is as if it were not there. */
export async function ownReview({ ledger }: Site, { name }: TokenCodes, id: string): Promise<Review> {
  const isWhole = /^[0-9a-f]{12}$/.test(id);
  const review = await (isWhole ? findReview(ledger, id) : undefined)?.catch((error: unknown) => {
    if (!hasCode(error, 'not-found')) throw error;
  });
  if (review?.agent !== name) throw new SuretyError('not-found', `there is no review \`${id}\``);
  // A parked text is kept from the agent until it is released.
  // A proposal's diff quotes the policy.
  return { ...review, proposal: undefined, text: review.status === 'approved' ? review.text : undefined };
}

export const WAITING_ROUTES = [
  route({
    at: 'GET /v1/policy',
    roles: AGENT,
    summary: "The agent's own policy, as far as its side needs it",
    reply: z.object({ digest: z.string(), policy: z.looseObject({ agent: z.string() }) }),
    async handle({ token }, { served }) {
      const { written, digest } = (await served.gate(token.name)).policy;
      return { digest, policy: { ...written, instructions: undefined, ingredients: [], judges: undefined } };
    },
  }),
  route({
    at: 'GET /v1/reviews/{id}',
    roles: AGENT,
    summary: "One of the agent's reviews. Once it is `approved`, decide its call again, with `review`",
    query: z.strictObject({
      wait: z.coerce.number().min(0).max(MAX_WAIT).default(0).describe('Seconds to wait for an answer.'),
    }),
    reply: shapes.review,
    async handle({ token, param, query, signal }, site) {
      const review = await ownReview(site, token, param('id'));
      if (review.status !== 'pending' || query.wait === 0) return review;
      await (await site.served.gate(token.name)).answered(review.id, query.wait, signal());
      return ownReview(site, token, review.id);
    },
  }),
  route({
    at: 'POST /v1/reviews/{id}/take',
    roles: AGENT,
    summary: 'Take, once, a parked text that a person has released',
    reply: z.object({ text: z.string().optional() }),
    async handle({ token, param }, site) {
      const review = await ownReview(site, token, param('id'));
      return { text: (await takeReleased(site.ledger, review)) ? review.text : undefined };
    },
  }),
  route({
    at: 'POST /v1/outcomes',
    roles: AGENT,
    summary:
      "Report an outcome that was bad. A good one needs a reviewer's token, since an agent's own word is no evidence",
    body: z.strictObject({
      outcome: z.enum(
        ['bad', 'harm', 'breach'],
        "must be `bad`, `harm` or `breach`: `good` needs a reviewer's token",
      ),
      turn: z.string().optional(),
      note: z.string().optional(),
    }),
    reply: shapes.agentReport,
    async handle({ token, body: { outcome, turn, note } }, { ledger }) {
      const id = turn?.replace(/\.\d+$/, '');
      if (id !== undefined && (await governedStart(ledger.vault, id)).agent !== token.name)
        throw new SuretyError('not-found', `there is no turn \`${id}\``);
      return feedback(ledger, token.name, outcome, { turn, note, by: 'application' });
    },
  }),
];
