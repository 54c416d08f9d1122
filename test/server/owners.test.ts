// What owners do through a server, and what it tells them.
import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { POISON, scratch } from '../world.ts';
import { command, site } from './site.ts';

test('the commands work through a server, and record who answered', async () => {
  const { env, library, as } = await site();
  const { surety, tools } = await library();
  const held = await surety.turn({ message: 'Refund it' }, () => tools.refund({ amount: 5 }));
  const run = (...args) => command(env('reviewer'), [...args, '--json']);
  expect((await run('reviews')).json).toMatchObject([{ id: held.review, arguments: { amount: 5 } }]);
  expect((await command(env('auditor'), ['approve', held.review])).stderr).toMatch(/role reviewer or admin/);
  expect((await run('approve', held.review)).status).toBe(0);
  expect((await run('why', held.call)).json.review.at(-1).entry).toMatchObject({
    type: 'answer',
    who: 'the reviewer',
  });
  expect((await run('freeze', 'office')).json.frozen).toBe(true);
  expect(await surety.resume(held.review)).toMatchObject({ cause: 'frozen' });

  const evidence = (await command(env('auditor'), ['receipt', held.call])).stdout;
  const verify = async (body) => (await as('auditor')('POST /v1/trust/verify', body)).json.ok;
  const strangers = (await command({}, ['key'])).stdout;
  expect([
    await verify({ evidence }),
    await verify({ evidence, key: strangers }),
    await verify({ evidence: evidence.replace('Refund', 'Refine') }),
  ]).toEqual([true, false, false]);
  for (const at of [
    'GET /v1/agents',
    'GET /v1/trust/agent/office',
    'GET /v1/keys',
    'GET /v1/policies/office',
    'GET /v1/log?type=call',
    'POST /v1/ledger/checkpoint',
    'POST /v1/ledger/verify',
  ])
    expect((await as('auditor')(at)).status, at).toBe(200);
});

test('turns are found by their words, page by page, and not once they are erased', async () => {
  const { library, as } = await site();
  const { surety, tools } = await library();
  for (let n = 0; n < 7; n++)
    await surety.turn({ message: `Question ${n}`, conversation: `c${n % 2}` }, () =>
      tools.get_balance({ gives: n === 2 ? 'A "Kettle"' : 'none' }).then(() => 'Done'),
    );
  async function found(query) {
    const messages = [];
    for (let cursor = ''; cursor !== undefined; ) {
      const { items, next } = (await as('auditor')(`GET /v1/turns?limit=3&${query}${cursor}`)).json;
      messages.push(...items.map(({ message }) => message.at(-1)));
      cursor = next && `&cursor=${next}`;
    }
    return messages.join('');
  }
  expect([
    await found('agent=office'),
    await found('q=office:c1'),
    await found('q=%22kettle'),
    await found('agent=rival'),
  ]).toEqual(['6543210', '531', '2', '']);
  await as('admin')('POST /v1/ledger/erase', { conversation: 'office:c0' });
  expect(await found('q=kettle')).toBe('');
});

test('events come live, go on from the last one seen, and end with their token', async () => {
  const { library, as } = await site();
  const { tools } = await library();
  async function until(pattern, response) {
    let read = '';
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      read += chunk;
      if (pattern.test(read)) break;
    }
    return read;
  }
  const { response } = await as('auditor')('GET /v1/events');
  await tools.refund({ amount: 987_654 });
  const read = await until(/"decision":"ask"/, response);
  expect(read).not.toContain('987654');
  const [, first] = /id: (\d+)/.exec(read);
  expect(
    await until(
      /data/,
      (await as('auditor')('GET /v1/events', undefined, { 'last-event-id': first })).response,
    ),
  ).toContain(`id: ${Number(first) + 1}\n`);

  const doomed = (await as('auditor')('GET /v1/events')).response;
  await as('auditor')('DELETE /v1/me');
  await tools.refund({});
  expect(await doomed.text()).not.toContain('refund');
});

test('webhooks are signed, retried, sent once, and hold nothing that Slack would act on', async () => {
  const got = [];
  let failures = 1;
  const receiver = createServer(async (request, response) => {
    const body = await text(request);
    if (failures-- <= 0) got.push({ body, headers: request.headers });
    response.writeHead(failures < 0 ? 200 : 500).end();
  }).listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  onTestFinished(() => receiver.close().closeAllConnections());
  const options = {
    home: join(scratch(), 'home'),
    webhooks: [`http://127.0.0.1:${receiver.address().port}/secret-path`],
  };
  const first = await site({}, options);
  const { surety, tools } = await first.library();

  const { review } = await surety
    .govern({ '<!channel> evil.test': () => {} })
    ['<!channel> evil.test']({ pin: 'hunter2' });
  await tools.read_ticket({ gives: POISON });
  await surety.feedback('breach');
  await expect.poll(() => got, { timeout: 10_000 }).toHaveLength(3);
  const checker = new Webhook((await command({ SURETY_HOME: first.home }, ['key', 'webhook'])).stdout.trim());
  const events = got.map(({ body, headers }) => checker.verify(body, headers));
  expect(events.map(({ type }) => type).sort()).toEqual([
    'breaker.tripped',
    'review.call',
    'review.incident',
  ]);
  expect(events.map(({ text }) => text)).toContain(
    `Surety: office has a held call to __channel_ evil_test. ${first.url}/#/inbox/${review}`,
  );
  expect(JSON.stringify([got.map(({ body }) => body), first.logs])).not.toMatch(/hunter2|secret-path/);

  await first.close();
  await (await (await site({}, options)).library()).tools.refund({});
  await expect.poll(() => got.at(-1).body, { timeout: 10_000 }).toContain('refund');
  expect(got).toHaveLength(4);
});

test('an agent is pushed with its parts, signed off part by part, and changed by a quarantine', async () => {
  const { env, as, owner, tokens, library } = await site();
  expect((await as('admin')('POST /v1/policies', 'agent: a\ningredients: [/etc]')).json.error.help).toContain(
    'surety policy push',
  );
  expect((await command(env('admin'), ['policy', 'push', 'examples/team/analyst.yaml'])).status).toBe(0);
  const signOff = async (kind, id) => (await as('admin')(`POST /v1/trust/${kind}/${id}/sign-off`)).json;

  const { verdict, signFirst } = await signOff('agent', 'analyst');
  expect([verdict, signFirst]).toMatchObject(['blocked', [{ name: 'handbook' }]]);
  expect([await signOff('knowledge', signFirst[0].id), await signOff('agent', 'analyst')]).toMatchObject([
    { badge: 'signed' },
    { badge: 'signed' },
  ]);

  tokens.analyst = (await owner.issueToken({ role: 'agent', name: 'analyst' })).secret;
  const { surety } = await library('analyst');
  const read = async () => {
    const found = await surety.turn({}, () =>
      surety.retriever(() => [{ source: '/srv/app/handbook/refunds.md', text: 'Thirty days.' }])(),
    );
    return [found.length, (await owner.agent('analyst')).badge];
  };
  expect(await read()).toEqual([1, 'signed']);
  await as('reviewer')(`POST /v1/artefacts/${signFirst[0].id}/quarantine`, { documents: ['refunds.md'] });
  expect(await read()).toEqual([0, 'changed']);
});

test('the catalog carries a badge to whoever has pinned its publisher', async () => {
  const { env, as } = await site();
  const [publisher, reader, folder] = [
    { SURETY_HOME: scratch() },
    { SURETY_HOME: scratch() },
    join(scratch(), 'handbook'),
  ];
  cpSync('examples/team/handbook', folder, { recursive: true });
  await command(publisher, ['sign', folder]);
  expect((await command(env('admin'), ['catalog', 'publish', folder, '--json'])).json).toMatchObject({
    badge: 'unsigned',
    signer: 'unknown',
  });

  const key = (await command(publisher, ['key'])).stdout;
  await as('admin')('POST /v1/keys/pins', { key, roles: ['publisher'] });
  await command(reader, ['key', 'pin', '-', '--role', 'publisher'], { input: key });
  expect((await command(env('auditor'), ['catalog', '--json'])).json).toMatchObject([
    { name: 'handbook', badge: 'signed' },
  ]);
  expect(
    (
      await command({ ...env('auditor'), ...reader }, [
        'catalog',
        'install',
        'handbook',
        '--to',
        scratch(),
        '--json',
      ])
    ).json.badge,
  ).toBe('signed');

  writeFileSync(join(folder, 'regions.md'), 'There are three.');
  await command(env('admin'), ['catalog', 'publish', folder]);
  expect((await as('auditor')('GET /v1/catalog')).json.items).toMatchObject([{ badge: 'changed' }]);
  expect((await as('admin')('POST /v1/catalog', Buffer.from('not an archive'))).status).toBe(400);
});
