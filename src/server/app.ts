// The routes as a Hono application, with the console.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import type { z } from 'zod';
import { TOKEN_ROLES, type TokenCodes } from '../formats/codes.ts';
import { demand, type ErrorCode, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText, parsedJson } from '../formats/json.ts';
import { PROGRAM } from '../runtime/places.ts';
import { shown } from '../runtime/tokens.ts';
import { type Door, readBody } from './door.ts';
import { documentOf } from './openapi.ts';
import { once } from './repeats.ts';
import { type Asked, name, type Route, type Site } from './route.ts';
import { ACCESS_ROUTES } from './routes/access.ts';
import { ACT_ROUTES } from './routes/acts.ts';
import { AGENT_ROUTES } from './routes/agents.ts';
import { ANSWER_ROUTES } from './routes/answers.ts';
import { ARTEFACT_ROUTES } from './routes/artefacts.ts';
import { ASSURANCE_ROUTES } from './routes/assurance.ts';
import { CHECK_ROUTES } from './routes/checks.ts';
import { GROWTH_ROUTES } from './routes/growth.ts';
import { INTAKE_ROUTES } from './routes/intake.ts';
import { LEDGER_ROUTES } from './routes/ledger.ts';
import { RELEASE_ROUTES } from './routes/releases.ts';
import { REVIEW_ROUTES } from './routes/reviews.ts';
import { TURN_ROUTES } from './routes/turns.ts';
import { WAITING_ROUTES } from './routes/waiting.ts';

type Exchange = Context<{ Bindings: HttpBindings }>;

/** Every route. */
export const ROUTES: readonly Route[] = [
  ...[TURN_ROUTES, ANSWER_ROUTES, WAITING_ROUTES, INTAKE_ROUTES, REVIEW_ROUTES, AGENT_ROUTES],
  ...[LEDGER_ROUTES, ARTEFACT_ROUTES, CHECK_ROUTES, ACCESS_ROUTES, ACT_ROUTES],
  ...[RELEASE_ROUTES, ASSURANCE_ROUTES, GROWTH_ROUTES],
].flat();

const STATUS: Readonly<Record<ErrorCode, number>> = {
  'bad-input': 400,
  'bad-policy': 400,
  'bad-key': 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  'bad-evidence': 422,
  'unknown-signer': 422,
  withheld: 422,
  tampered: 422,
  refused: 422,
  busy: 429,
  'ledger-damaged': 500,
  unreachable: 502,
  'store-failed': 503,
};
/** No script but the console's own, no request to anywhere else, and no frame around it. */
const PAGE_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-cache',
};
const JSON_HEADERS = {
  'content-type': 'application/json',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};
const NOBODY: TokenCodes = { digest: '', role: 'agent', name: '' };

function jsonOf(value: unknown, status = 200, more?: Record<string, string>): Response {
  return new Response(JSON.stringify(value ?? {}), { status, headers: { ...JSON_HEADERS, ...more } });
}

function failureOf(error: unknown, { log, ledger }: Site): Response {
  if (!(error instanceof SuretyError)) {
    log('failed', { problem: messageOf(error), stack: error instanceof Error ? error.stack : undefined });
    return jsonOf({ error: { code: 'internal', message: 'the server failed: see its log' } }, 500);
  }
  const { code, message, help } = error;
  const status = STATUS[code];
  if (status >= 500) log('failed', { problem: message });
  const more: Record<string, string> =
    status === 401
      ? { 'www-authenticate': 'Bearer' }
      : status === 429 || status === 503
        ? { 'retry-after': '1' }
        : {};
  // Where the home is means nothing to a client, and is none of its business.
  const told = message.replaceAll(`\`${ledger.vault.folder}\``, "the server's ledger");
  return jsonOf(
    { error: { code, message: told, help: help?.includes('SURETY_HOME') ? undefined : help } },
    status,
    more,
  );
}

function parsed(schema: z.ZodType, value: unknown, where: string): unknown {
  let result: z.ZodSafeParseResult<unknown>;
  try {
    result = schema.safeParse(value);
  } catch (cause) {
    throw new SuretyError('bad-input', `${where} is nested too deeply`, { cause });
  }
  const [issue] = result.error?.issues ?? [];
  demand(!issue, `${issue?.path.length ? `\`${issue.path.join('.')}\`` : where}: ${issue?.message}`);
  return result.data;
}

function askedOf(
  exchange: Exchange,
  { body, query }: Route,
  token: TokenCodes,
  bytes: Buffer,
  { closing }: Site,
): Asked {
  const { req } = exchange;
  const value = body && (bytes.length === 0 ? {} : parsedJson(decodeText(bytes)));
  demand(!body || value !== undefined, 'the body is not JSON');
  return {
    token,
    bytes,
    body: body && parsed(body, value, 'the body'),
    query: query && parsed(query, req.query(), 'the query'),
    param: (key) => parsed(name, req.param(key), `\`${key}\``) as string,
    header: (key) => req.header(key),
    signal: () => AbortSignal.any([req.raw.signal, closing]),
  };
}

async function answer(exchange: Exchange, route: Route, site: Site, door: Door): Promise<Response> {
  const { incoming } = exchange.env;
  const start = performance.now();
  const isWrite = incoming.method !== 'GET' && incoming.method !== 'HEAD';
  let token = NOBODY;
  let response: Response;
  try {
    if (route.at !== 'GET /healthz') door.checkOrigin(incoming);
    if (route.roles.length > 0) token = await door.admit(incoming, route);
    else if (isWrite) door.countStranger(incoming);
    const bytes = isWrite ? await readBody(incoming, route.limit) : Buffer.alloc(0);
    const asked = askedOf(exchange, route, token, bytes, site);
    const handle = (): Promise<Response> =>
      route.handle(asked, site).then(
        (reply) => (reply instanceof Response ? reply : jsonOf(reply)),
        (error: unknown) => failureOf(error, site),
      );

    const key = isWrite && token !== NOBODY ? incoming.headers['idempotency-key'] : undefined;
    response = await (key === undefined
      ? handle()
      : once(
          site.ledger.vault,
          { token: token.digest, key: String(key), request: [`${incoming.method} ${incoming.url}`, bytes] },
          handle,
        ));
  } catch (error) {
    response = failureOf(error, site);
  }

  const { status } = response;
  const ms = performance.now() - start;
  site.metrics.answered(route.at, status, ms);
  // What agents do is in the ledger.
  if ((status >= 400 && status !== 429) || (isWrite && token.role !== 'agent'))
    site.log('request', {
      route: route.at,
      status,
      ms: Math.round(ms),
      ...(token !== NOBODY && { token: shown(token).id, who: token.name }),
    });
  return response;
}

/** The application of one server. */
export function appOf(site: Site, door: Door): Hono<{ Bindings: HttpBindings }> {
  const app = new Hono<{ Bindings: HttpBindings }>();
  for (const route of ROUTES) {
    const [method = '', path = ''] = route.at.split(' ');
    app.on(method, path.replace(/\{(\w+)\}/g, ':$1'), (exchange) => answer(exchange, route, site, door));
  }

  const open = (path: string, respond: () => Response): void =>
    void app.get(path, ({ env }) => {
      door.checkOrigin(env.incoming);
      return respond();
    });
  let document: object | undefined;
  open('/openapi.json', () => {
    document ??= documentOf(ROUTES);
    return jsonOf(document);
  });
  const web = join(PROGRAM, '..', 'dist', 'web');
  for (const file of readdirSync(web)) {
    const [bytes, headers] = [
      readFileSync(join(web, file)),
      { ...PAGE_HEADERS, 'content-type': getMimeType(file) ?? '' },
    ];
    open(file === 'index.html' ? '/' : `/${file}`, () => new Response(bytes, { headers }));
  }

  app.notFound(async ({ env, req }) => {
    const admitted = req.path.startsWith('/v1')
      ? door.admit(env.incoming, { roles: TOKEN_ROLES })
      : undefined;
    const missing = new SuretyError('not-found', 'there is no such route', {
      help: '/openapi.json lists them.',
    });
    return failureOf(
      await Promise.resolve(admitted).then(
        () => missing,
        (error: unknown) => error,
      ),
      site,
    );
  });
  return app.onError((error) => failureOf(error, site));
}
