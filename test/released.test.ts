// What each release stored, as `scripts/released.ts` wrote it. None of it may be changed to make a test pass.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openHome, openSurety } from '../src/index.ts';
import { VERSION } from '../src/runtime/version.ts';
import { cli, entriesOf, HOUR, scratch } from './world.ts';

const RELEASED = 'test/fixtures/released';
const versions = readdirSync(RELEASED);

test('this version has its fixtures', () => {
  expect(versions).toContain(VERSION);
});

describe.for(versions)('what %s stored', (version) => {
  function copy() {
    const cwd = scratch();
    cpSync(join(RELEASED, version), cwd, { recursive: true });
    const read = (name) => readFileSync(join(cwd, name), 'utf8');
    const log = read('log.jsonl').trim().split('\n').map(JSON.parse);
    const run = (home, ...args) => cli(join(cwd, home), [...args, '--json'], { cwd });
    return { cwd, log, run };
  }

  test('its home verifies against its checkpoint, with every entry and body', () => {
    const { log, run } = copy();
    expect(run('home', 'verify', '--checkpoint', 'checkpoint.txt').json).toMatchObject({ ok: true });
    expect(run('home', 'log').stdout.trim().split('\n').map(JSON.parse)).toMatchObject(log);
    expect(run('home', 'badge', 'notes').json).toMatchObject({ badge: 'signed' });
  });

  test('its agent goes on where it was, and its held call can still be approved and run', async () => {
    const { cwd, log } = copy();
    const options = { home: join(cwd, 'home'), sources: { now: () => log.at(-1).entry.time + HOUR } };
    const owner = await openHome(options);
    const surety = await openSurety({ ...options, policy: join(cwd, 'surety.yaml') });
    onTestFinished(() => Promise.all([surety.close(), owner.close()]));
    expect(await owner.agent('support')).toMatchObject({ standing: 'watch' });

    const held = (await owner.reviews()).find(({ kind }) => kind === 'call');
    await owner.approve(held.id);
    const { send_email } = surety.govern({ send_email: ({ to }) => `sent to ${to}` });
    const email = { to: 'kit@elsewhere.test', body: 'Ticket 7: the printer is broken.' };
    await surety.turn({ conversation: 'kept' }, async () => {
      expect(await send_email(email)).toBe('sent to kit@elsewhere.test');
      expect(await send_email(email)).toMatchObject({ cause: 'unvouched-untrusted' });
    });
    expect(JSON.stringify(await entriesOf(owner))).not.toContain('Ticket 6');
    expect(await owner.verify()).toMatchObject({ ok: true });
  });

  test('its receipt and its badge verify with the public key alone, until they are changed', () => {
    const { cwd, run } = copy();
    const check = () => [
      run('none', 'verify', 'receipt.json', '--key', 'surety.pub').json.ok,
      run('none', 'badge', 'notes', '--key', 'surety.pub').json.badge,
    ];
    expect(check()).toEqual([true, 'signed']);

    for (const file of ['receipt.json', 'notes/SKILL.md'].map((name) => join(cwd, name)))
      writeFileSync(file, readFileSync(file, 'utf8').replace(/printer|short/, 'other'));
    expect(check()).toEqual([false, 'changed']);
  });
});
