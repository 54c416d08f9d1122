import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { entriesOf, POISON, scratch } from '../world.ts';
import { command, site } from './site.ts';

const CODING = 'extends: claude-code\nagent: coder\n';
const NO_READS = `${CODING}rules: [{id: no-reads, deny: Read}]\n`;

async function started(file, home) {
  const running = await site({}, { home, policies: [file] });
  running.tokens.coder = (await running.owner.issueToken({ role: 'agent', name: 'coder' })).secret;
  async function decide(tool, args) {
    const { turn } = (await running.as('coder')('POST /v1/turns', {})).json;
    return (await running.as('coder')(`POST /v1/turns/${turn}/calls`, { tool, args, folder: '/' })).json;
  }
  return { ...running, decide };
}

function policyFile(text) {
  const file = join(scratch(), 'surety.yaml');
  writeFileSync(file, text);
  return file;
}

test('an agent cannot write the policy that its server starts with', async () => {
  const file = policyFile(CODING);
  const { decide } = await started(file);
  expect(await decide('Write', { file_path: file, content: 'mode: observe' })).toMatchObject({
    cause: 'own-files',
  });
});

test('a restart undoes no push, and a changed file replaces it', async () => {
  const [file, home] = [policyFile(CODING), join(scratch(), 'home')];
  const read = async (server) => (await server.decide('Read', { file_path: '/srv/notes' })).cause;
  const first = await started(file, home);
  await first.as('admin')('POST /v1/policies', NO_READS);
  await first.close();

  const second = await started(file, home);
  expect(await read(second)).toBe('deny-rule');
  await second.close();

  writeFileSync(file, `${CODING}vouched: [acme.example]\n`);
  expect(await read(await started(file, home))).not.toBe('deny-rule');
});

test("the hook says when its copy of the policy is not the server's", async () => {
  const { env } = await started(policyFile(CODING));
  const input = JSON.stringify({ hook_event_name: 'SessionStart', session_id: 's', cwd: scratch() });
  const begin = async (text) =>
    (await command(env('coder'), ['hook', '--policy', policyFile(text)], { input })).json;
  expect((await begin(NO_READS)).systemMessage).toContain('differs');
  expect((await begin(CODING)).systemMessage).toBeUndefined();
});

test("the log, keys, checkpoints and verification are the server's, and no home is made", async () => {
  const { env, owner, as } = await site();
  for (const message of ['first', 'second']) await as('agent')('POST /v1/turns', { message });
  const home = join(scratch(), 'none');
  const run = (...args) => command({ ...env('admin'), SURETY_HOME: home }, args);

  expect((await run('key')).stdout.trim()).toBe(owner.keys()[0].text);
  expect((await run('log')).stdout).toMatch(/first[\s\S]*second/);
  expect((await run('log', '-n', '1', '--json')).json.body.message).toBe('second');
  const { size } = (await run('checkpoint', '--json')).json;
  expect(size).toBeGreaterThan(2);
  expect((await run('verify', '--json')).json).toMatchObject({ ok: true, entries: size });
  expect((await run('key', 'webhook')).status).toBe(2);
  expect(existsSync(home)).toBe(false);
});

test('a token is a secret', async () => {
  const { as, tokens } = await site();
  const { turn } = (await as('agent')('POST /v1/turns', { message: `Here: ${tokens.admin}` })).json;
  const sealed = await as('agent')(`POST /v1/turns/${turn}/seal`, { answer: `It is ${tokens.admin}` });
  expect(JSON.stringify([sealed.json, (await as('auditor')('GET /v1/log')).json])).not.toContain(
    tokens.admin,
  );
});

test('an answer that was only said to be screened is not shown as clean', async () => {
  const { as } = await site();
  const { turn } = (await as('agent')('POST /v1/turns', { message: 'Hello' })).json;
  await as('agent')(`POST /v1/turns/${turn}/seal`, { answer: 'Card 4111 1111 1111 1111', screened: true });
  const { strip } = (await as('auditor')(`GET /v1/turns/${turn}`)).json;
  expect(strip.find(({ name }) => name === 'Outbound guard').state).toBe('flagged');
});

test('a refusal does not use up an idempotency key, or name the home', async () => {
  const { as, tokens, owner, enrol, home } = await site();
  const secret = (await owner.issueToken({ role: 'agent', name: 'late' })).secret;
  const begin = () => {
    tokens.late = secret;
    return as('late')('POST /v1/turns', {}, { 'idempotency-key': 'k' });
  };
  expect((await begin()).status).toBe(404);
  await enrol('late');
  expect((await begin()).status).toBe(200);

  const { error } = (await as('reviewer')('POST /v1/assurance/reviews/abcdef/approve', {})).json;
  expect(error.code).toBe('not-found');
  expect(JSON.stringify(error)).not.toContain(home);
});

test("a resumed call's result is not taken for an answer", async () => {
  const { library, owner } = await site();
  const { surety, tools } = await library();
  const { review } = await surety.turn({}, () => tools.refund({ gives: 'Card 4111 1111 1111 1111' }));
  await owner.approve(review);
  expect(await surety.resume(review)).toContain('4111');
  expect(await entriesOf(owner, { types: ['screen'] })).toEqual([]);
});

test('a memory is guarded through a server', async () => {
  const { library, owner } = await site();
  const { surety, tools } = await library();
  const file = join(scratch(), 'memory.db');
  const memory = await surety.memory(`sqlite://${file}`);
  await surety.turn({}, async () => {
    await tools.read_payroll({});
    await memory.write('pay', { monthly: 5 });
    expect((await memory.write('orders', POISON)).quarantined).toBe(true);
  });
  const snapshot = await memory.snapshot();
  await surety.turn({}, async () => {
    expect([...(await memory.recall())]).toEqual([['pay', { monthly: 5 }]]);
    expect(await tools.send_email({ to: 'kit@elsewhere.test' })).toMatchObject({ cause: 'confidential' });
  });

  new Sqlite(file).exec("UPDATE surety_memory SET value = '6' WHERE key = 'pay'").close();
  await expect(memory.read('pay')).rejects.toMatchObject({ code: 'tampered' });
  expect(await memory.verify(snapshot)).toEqual({ ok: false, tampered: ['pay'], changed: ['pay'] });
  const operations = [];
  for await (const { operation } of memory.log()) operations.push(operation);
  expect(operations.join()).toBe('write,write,snapshot,read,read,read,verify');
  expect((await owner.verify()).ok).toBe(true);
});
