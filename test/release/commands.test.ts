import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { patiently } from '../../src/audit/remote.ts';
import { command, site } from '../server/site.ts';
import { scratch } from '../world.ts';
import { parcel, platform, STAGES, write } from './release.ts';

/** Passes requests on, but answers some itself. */
async function busyBefore(url, statusFor) {
  const server = createServer((incoming, outgoing) => {
    const status = statusFor(incoming.url);
    if (status) return outgoing.writeHead(status, { 'retry-after': '0' }).end('busy');
    const { method, headers } = incoming;
    const onward = request(
      url + incoming.url,
      { method, headers: { ...headers, host: new URL(url).host } },
      (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test('a release on one machine, as the docs give it', async () => {
  const [env, cwd] = [{ SURETY_HOME: join(scratch(), 'home') }, parcel()];
  const run = (args, input) => command(env, args.split(' '), { cwd, input });
  env.AUDIT_SIGNING_SEED = (await run('key auditor --new')).stdout.trim();
  await run('key pin - --role auditor', (await run('key auditor')).stdout);
  expect((await run('attest design')).stderr).toContain('does not hold');
  await run('key pin - --stage *', (await run('key')).stdout);
  expect([
    (await run('audit .')).status,
    (await run('gate')).status,
    (await run('deploy --env prod .')).status,
  ]).toEqual([1, 1, 1]);

  expect((await run('debts drop 1 --reason waived')).stdout).toContain('dropped  1');

  const trials = JSON.stringify({ task_id: 1, reward: 1 });
  const outside = write(scratch(), { 'eval.json': (await run('eval - --json', trials)).stdout });
  await Promise.all(
    STAGES.map((stage) =>
      run(`attest ${stage}${stage === 'test' ? ` --evaluation ${outside}/eval.json` : ''}`),
    ),
  );
  expect(await run('audit .')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^pass {2}office 1.0.0[\s\S]*open until[\s\S]*13 closed/),
  });
  await run('report');
  expect((await run('debts')).stdout).toContain('Nothing is owed');
  expect([(await run('gate')).status, (await run('deploy --env prod .')).status]).toEqual([0, 0]);
  expect((await run('verify out/audit-report.md')).stdout).toContain('an audit report: pass');
}, 60_000);

test('against a server, which may be busy', async () => {
  const { url, home, tokens, env: as } = await site();
  const { attested, auditor } = await platform(home);
  const [folder, cwd] = [await attested(parcel('1.10', { 'README.md': undefined })), scratch()];
  expect((await command(as('admin'), ['deploy', '--env', 'dev', folder])).status).toBe(0);
  expect((await command(as('admin'), ['catalog', 'publish', folder])).stderr).toContain('no current pass');
  expect((await command(as('admin'), ['deploy', '--env', 'prod', folder])).status).toBe(1);

  let [count, isDown] = [0, true];
  const mesh = await busyBefore(url, (path) =>
    isDown && path.includes('/records/') ? 503 : [0, 429, 502, 503][++count % 4],
  );
  const env = {
    MESH_API_BASE: mesh,
    PROD_API_BASE: url,
    AUDIT_TOKEN: tokens.auditor,
    AUDIT_SIGNING_SEED: auditor.seed,
  };
  const audit = (more) =>
    command({ ...env, ...more }, ['audit', '-', '--json'], {
      cwd,
      input: '\ufeffagent: office\r\nversion: 1.10\r\n',
    });

  const failed = await audit({ LEDGER_TOKEN: tokens.auditor });
  expect(failed.json).toMatchObject({ verdict: 'fail', debts: [{ check: 'docs' }] });
  expect(readFileSync(join(cwd, 'out/audit-report.md'), 'utf8')).toMatch(
    /^(?![\s\S]*missing)[\s\S]*reading the records failed/,
  );

  isDown = false;
  const { json, status } = await audit();
  expect([status, json.verdict, json.debts]).toEqual([0, 'pass_with_findings', []]);
  expect(readdirSync(join(cwd, 'records'))).toContain(json.job);
  expect(JSON.parse(readFileSync(join(cwd, 'records', json.job, 'filed.json'), 'utf8')).report).toMatchObject(
    { filed: true, to: mesh },
  );
  expect((await command(env, ['gate', json.package_digest])).status).toBe(0);
  expect((await command(as('admin'), ['deploy', '--env', 'prod', folder])).status).toBe(0);
  expect((await command(as('admin'), ['catalog', 'publish', folder])).status).toBe(0);
  await command(as('reviewer'), ['catalog', 'install', 'office', '--to', cwd]);
  expect((await command(env, ['gate', join(cwd, 'office')])).status).toBe(0);

  appendFileSync(join(folder, 'agent.mjs'), ' ');
  expect((await command(as('admin'), ['catalog', 'publish', folder])).status).toBe(1);
  expect((await command({}, ['pack', folder], { cwd })).status).toBe(0);
}, 60_000);

test('a busy server is waited for as long as it asks, or else 2, 4, 8 seconds, up to a minute and eight times', () => {
  const waits = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((attempt) => patiently(503, undefined, attempt));
  expect(waits).toEqual([2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000, 60_000, undefined]);
  expect([
    patiently(429, '7', 1),
    patiently(502, '600', 1),
    patiently(404, '7', 1),
    patiently(500, '7', 1),
  ]).toEqual([7000, 60_000, undefined, undefined]);
  expect(patiently(429, new Date(0).toUTCString(), 1)).toBe(0);
});
