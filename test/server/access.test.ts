// Who may do what, and what a request must pass.

import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { Validator } from '@seriousme/openapi-schema-validator';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ROUTES } from '../../src/server/app.ts';
import { serve } from '../../src/server/serve.ts';
import { freePort } from '../services.ts';
import { atRest, HOUR, POISON, scratch } from '../world.ts';
import { ask, command, site, spawnServer } from './site.ts';

const READERS = 'reviewer auditor admin';
/** Written apart from the routes. The first pattern that fits counts. */
const ALLOWED = [
  [/ \/(?:healthz|sign-in)$/, 'nobody agent reviewer auditor admin'],
  [/ \/v1\/me$|^GET \/v1\/trust\/agent/, `agent ${READERS}`],
  [
    /^POST \/v1\/(?:turns$|turns\/\{turn\}\/(?:calls|documents|answer|seal|proposals|acts\/)|calls|reviews|outcomes|hooks|traces)|^GET \/v1\/(?:policy$|reviews|self|instructions)/,
    'agent',
  ],
  [/rollback$/, 'admin'],
  [
    /^GET \/(?:metrics|v1\/tokens)|ledger\/verify|audit-pack|^POST \/v1\/operator\/(?:audits|debt)/,
    'auditor admin',
  ],
  [
    /^GET |\/(?:trust\/verify|checkpoint|scan|ground|replay|policies\/check|backtest|suggestions|resilience-test)$/,
    READERS,
  ],
  [
    /^POST \/v1\/(?:assurance\/(?:reviews|votes)|turns|agents|presence|memory|operator\/records)|quarantine$/,
    'reviewer admin',
  ],
  [/./, 'admin'],
];

test('every route, against every role', async () => {
  const { owner, url } = await site({}, { rate: 100_000 });
  for (const { at } of ROUTES) {
    const [, allowed] = ALLOWED.find(([pattern]) => pattern.test(at));
    for (const role of ['nobody', 'agent', 'reviewer', 'auditor', 'admin']) {
      const token = role === 'nobody' ? undefined : (await owner.issueToken({ role, name: 'office' })).secret;
      const { status, response, json } = await ask(
        url,
        token,
        at.replace('{id}', 'office').replace(/\{\w+\}/g, 'abcd'),
      );
      if (!json) await response.body?.cancel();
      // Many strangers at once are told to slow down.
      const refusal = role === 'nobody' ? [401, 429] : [403];
      expect(refusal.includes(status) && at !== 'POST /sign-in', `${role}: ${at} gave ${status}`).toBe(
        !allowed.includes(role),
      );
      expect(status, `${role}: ${at}`).toBeLessThan(500);
    }
  }
});

describe("an agent's token", () => {
  test('cannot approve, by any route that it has', async () => {
    const { as, owner } = await site({ extends: 'claude-code' });
    const { turn } = (await as('agent')('POST /v1/turns', {})).json;
    const { review, call } = (await as('agent')(`POST /v1/turns/${turn}/calls`, { tool: 'refund' })).json;
    expect((await as('agent')(`POST /v1/assurance/reviews/${review}/approve`)).status).toBe(403);
    expect((await as('agent')(`POST /v1/calls/${call}/result`, { result: 'done' })).status).toBe(404);
    expect((await as('agent')(`POST /v1/turns/${turn}/calls`, { tool: 'refund', review })).json.runs).toBe(
      false,
    );
    expect((await as('agent')('POST /v1/outcomes', { outcome: 'good' })).status).toBe(400);

    const event = {
      session_id: 'a',
      prompt: 'Ship it',
      tool_name: 'Bash',
      tool_input: { command: 'git push' },
      tool_use_id: 'a',
    };
    const hook = async (name) =>
      (await as('agent')('POST /v1/hooks/claude-code', { ...event, hook_event_name: name })).json;
    await hook('UserPromptSubmit');
    expect((await hook('PreToolUse')).hookSpecificOutput.permissionDecision).toBe('deny');
    await hook('PostToolUse');
    expect((await owner.reviews()).map(({ status }) => status)).toEqual(['pending', 'pending']);
  });

  test("cannot read or touch another agent's anything", async () => {
    const { as, enrol, owner } = await site({ guards: { injection: 'review' } });
    await enrol('rival');
    const { turn, conversation } = (await as('agent')('POST /v1/turns', { conversation: 'shared' })).json;
    const { review } = (await as('agent')(`POST /v1/turns/${turn}/calls`, { tool: 'refund' })).json;
    const { call } = (await as('agent')(`POST /v1/turns/${turn}/calls`, { tool: 'get_balance' })).json;
    await owner.approve(review);

    for (const [at, body] of [
      ['GET /v1/trust/agent/office'],
      [`GET /v1/reviews/${review}`],
      [`POST /v1/reviews/${review}/take`],
      [`POST /v1/turns/${turn}/calls`, { tool: 'refund' }],
      [`POST /v1/turns/${turn}/seal`],
      [`POST /v1/turns/${turn}/acts/look-up`, { input: ['<EMAIL_1>'] }],
      [`POST /v1/calls/${call}/result`],
      ['POST /v1/turns', { resumes: review }],
      ['POST /v1/turns', { parent: `${turn}.guess` }],
      ['POST /v1/outcomes', { outcome: 'harm', turn }],
    ])
      expect([400, 403, 404], at).toContain((await as('rival')(at, body)).status);

    const theirs = (await as('rival')('POST /v1/turns', { conversation })).json;
    expect(theirs.conversation).toBe('rival:office:shared');
    expect(
      (await as('rival')(`POST /v1/turns/${theirs.turn}/calls`, { tool: 'refund', review })).json.runs,
    ).toBe(false);

    const { refusal } = (await as('agent')('POST /v1/turns', { message: POISON })).json;
    expect((await as('agent')(`GET /v1/reviews/${refusal.review}`)).json).not.toHaveProperty('text');
  });
});

test('a token is hashed at rest, and ends when it is revoked or expires', async () => {
  const clock = { ahead: 0 };
  const { url, home, env } = await site({}, { sources: { now: () => Date.now() + clock.ahead } });
  const [kept, brief] = await Promise.all(
    [[], ['--days', '1']].map(
      async (more) =>
        (await command(env('admin'), ['token', 'create', 'ops', '--role', 'auditor', '--json', ...more]))
          .json,
    ),
  );
  const statuses = () =>
    Promise.all([kept, brief].map(async ({ secret }) => (await ask(url, secret, 'GET /v1/agents')).status));
  expect(atRest(home)).not.toContain(kept.secret.slice(7));
  expect(await statuses()).toEqual([200, 200]);
  clock.ahead = 25 * HOUR;
  expect(await statuses()).toEqual([200, 401]);
  await command({ SURETY_HOME: home }, ['token', 'revoke', kept.id]);
  expect(await statuses()).toEqual([401, 401]);
});

test('it starts with no configuration, on loopback, with a link that works once, and stops without dropping a request', async () => {
  const { url, link, child, exited, logs } = await spawnServer(
    { SURETY_HOME: join(scratch(), 'home') },
    '--policy',
    'examples/team/billing.yaml',
  );
  const code = link.split('/').at(-1);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect((await ask(url, code, 'GET /v1/agents')).status).toBe(401);
  const { secret } = (await ask(url, undefined, 'POST /sign-in', { code })).json;
  expect((await ask(url, undefined, 'POST /sign-in', { code })).status).toBe(401);
  expect((await ask(url, undefined, 'POST /sign-in', { code: secret })).status).toBe(401);

  const agent = (await ask(url, secret, 'POST /v1/tokens', { role: 'agent', name: 'billing' })).json.secret;
  const { turn } = (await ask(url, agent, 'POST /v1/turns', {})).json;
  const { review } = (
    await ask(url, agent, `POST /v1/turns/${turn}/calls`, { tool: 'refund', args: { amount: 99 } })
  ).json;
  const waiting = ask(url, agent, `GET /v1/reviews/${review}?wait=50`);
  const metrics = await (await ask(url, secret, 'GET /metrics')).response.text();
  expect(metrics).toContain('surety_decisions_total{agent="billing",decision="ask"} 1');
  expect(metrics).toContain('surety_reviews_pending{kind="call"} 1');

  child.kill('SIGTERM');
  expect((await waiting).json.status).toBe('pending');
  expect(await exited).toEqual([0, null]);
  expect(logs.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ route: 'POST /v1/tokens', who: 'owner' }),
  );
  expect(logs.join()).not.toContain('surety_');
});

test('a request from another site, or under another name, is refused', async () => {
  const port = await freePort();
  const running = await serve({
    port,
    home: join(scratch(), 'home'),
    url: 'https://surety.acme.example',
    log() {},
  });
  onTestFinished(running.close);
  const authorization = `Bearer ${(await running.home.issueToken({ role: 'auditor', name: 'ops' })).secret}`;
  for (const [status, headers] of [
    [200, { host: 'localhost:1' }],
    [200, { host: 'surety.acme.example', origin: 'https://surety.acme.example' }],
    [403, { host: 'rebound.evil.test' }],
    [403, { origin: 'https://evil.test' }],
    [403, { origin: 'http://127.0.0.1:1' }],
    [403, { origin: 'null' }],
  ]) {
    for (const path of ['/', '/v1/agents']) {
      const [response] = await once(
        request({ host: '127.0.0.1', port, path, headers: { authorization, ...headers } }).end(),
        'response',
      );
      expect(response.resume().statusCode, JSON.stringify(headers)).toBe(status);
    }
  }
});

test('sizes and rates are limited, and bad input is named', async () => {
  const { as } = await site({}, { rate: 10 });
  const scan = async (body) => (await as('auditor')('POST /v1/scan', body)).json.error;
  expect(await scan({ text: 'a'.repeat(2 ** 20) })).toMatchObject({ code: 'too-large' });
  expect(await scan('{"text":')).toMatchObject({ message: 'the body is not JSON' });
  expect((await scan({ text: 'a', chanel: 'user' })).message).toContain('chanel');
  expect(
    (
      await as('auditor')(
        'POST /v1/replay',
        `{"policy":"agent: a","messages":${'['.repeat(50_000)}${']'.repeat(50_000)}}`,
      )
    ).status,
  ).toBe(400);
  expect((await as('auditor')('GET /v1/trust/agent/a%00b')).status).toBe(400);

  const statuses = await Promise.all(
    Array.from({ length: 60 }, async () => (await as('reviewer')('GET /v1/me')).status),
  );
  expect(new Set(statuses)).toEqual(new Set([200, 429]));
  expect((await as('agent')('GET /v1/me')).status).toBe(200);
});

test('the OpenAPI document is valid, needs no token, and has every route', async () => {
  const { json } = await (await site()).as('nobody')('GET /openapi.json');
  expect(await new Validator().validate(json)).toEqual({ valid: true });
  expect(Object.values(json.paths).flatMap(Object.values)).toHaveLength(ROUTES.length);
  expect(
    json.paths['/v1/turns/{turn}/calls'].post.requestBody.content['application/json'].schema.required,
  ).toEqual(['tool']);
});
