// Tokens, signing in, and the server's own state.
import { z } from 'zod';
import { TOKEN_ROLES } from '../../formats/codes.ts';
import { SuretyError } from '../../formats/errors.ts';
import { shown, signIn } from '../../runtime/tokens.ts';
import { ADMIN, AUDITORS, name, paged, pageOf, paging, route } from '../route.ts';
import * as shapes from '../shapes.ts';

export const ACCESS_ROUTES = [
  route({
    at: 'GET /healthz',
    roles: [],
    summary:
      'Whether this server can decide calls: its database answers, and its ledger has not failed verification',
    reply: z.object({ ok: z.literal(true) }),
    async handle(_, { ledger: { vault } }) {
      const isUp = await vault.store.readChain('home', 0, 1).catch(() => false);
      if (isUp && !vault.witness.halt) return { ok: true };
      throw new SuretyError(
        'store-failed',
        isUp ? 'the ledger failed verification' : 'the database cannot be reached',
      );
    },
  }),
  route({
    at: 'GET /metrics',
    roles: AUDITORS,
    summary: 'Metrics for Prometheus',
    reply: 'text/plain',
    handle: (_, site) => site.metrics.report(site),
  }),
  route({
    at: 'POST /sign-in',
    roles: [],
    summary: 'Use up the code in a sign-in link, for a token that lasts a week',
    body: z.strictObject({ code: name }),
    limit: 1024,
    reply: shapes.secret,
    handle: ({ body }, { ledger }) => signIn(ledger, body.code),
  }),
  route({
    at: 'GET /v1/me',
    roles: TOKEN_ROLES,
    summary: "The request's own token",
    reply: shapes.token,
    handle: async ({ token }) => shown(token),
  }),
  route({
    at: 'DELETE /v1/me',
    roles: TOKEN_ROLES,
    summary: 'Revoke it',
    reply: shapes.token,
    handle: ({ token }, { home }) => home.revokeToken(shown(token).id),
  }),
  route({
    at: 'GET /v1/tokens',
    roles: AUDITORS,
    summary: 'The tokens that are in force, without their secrets',
    query: z.strictObject(paging),
    reply: pageOf(shapes.token),
    handle: async ({ query }, { home }) => paged(await home.tokens(), query),
  }),
  route({
    at: 'POST /v1/tokens',
    roles: ADMIN,
    summary: 'Make a token. Its secret is given this once',
    body: z.strictObject({
      role: z.enum(TOKEN_ROLES),
      name: name.describe("Its holder's. For an agent, the `agent` in its policy."),
      days: z.int().min(1).max(3650).optional().describe('The default is no expiry.'),
      link: z.boolean().optional().describe('Makes the code of a sign-in link instead.'),
    }),
    reply: shapes.secret,
    handle: ({ body }, { home }) => home.issueToken(body),
  }),
  route({
    at: 'DELETE /v1/tokens/{id}',
    roles: ADMIN,
    summary: 'Revoke a token, on every server, from its next request',
    reply: shapes.token,
    handle: ({ param }, { home }) => home.revokeToken(param('id')),
  }),
];
