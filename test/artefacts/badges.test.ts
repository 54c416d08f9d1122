import { spawnSync } from 'node:child_process';
import { verify } from 'node:crypto';
import { appendFileSync, cpSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dsse } from '@sigstore/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openStatement } from '../../src/verify.ts';
import { need } from '../services.ts';
import { cli, entriesOf, scratch } from '../world.ts';
import { lay, PARTS, publisher, signTeam, skill, TEAM } from './samples.ts';

const RUNS = { seed: 6, numRuns: 40 };

async function signedSkill() {
  const signer = await publisher();
  const folder = join(lay({ 'notes/SKILL.md': skill('notes'), 'notes/a.md': 'One.\n' }), 'notes');
  await signer.catalog.sign(folder);
  return { ...signer, folder, statement: join(folder, 'surety.badge.json') };
}

function copyOf(folder, name = 'copy') {
  const copy = join(scratch(), name);
  cpSync(folder, copy, { recursive: true });
  return copy;
}

test('each of the ten kinds is told from its content, and signs clean', async () => {
  const { catalog } = await publisher();
  const folder = await signTeam(catalog);
  const badges = await Promise.all(
    [...PARTS, 'support', '.'].map((name) => catalog.badge(join(folder, name))),
  );
  expect(badges.map(({ kind, badge, verdict }) => `${kind} ${badge} ${verdict}`)).toEqual(
    'skill extension knowledge ontology planner flow dashboard canvas agent pack'
      .split(' ')
      .map((kind) => `${kind} signed clean`),
  );
});

test('any change of content flips the badge, up through agent and pack', async () => {
  const { catalog } = await publisher();
  const folder = await signTeam(catalog);
  const letter = fc.constantFrom(...'aZ7 #\n\té');

  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...Object.keys(TEAM)),
      fc.nat(),
      fc.nat(1),
      letter,
      async (name, at, cut, added) => {
        const text = TEAM[name];
        const index = at % text.length;
        const changed = text.slice(0, index) + added + text.slice(index + cut);
        // An id is no content.
        fc.pre(changed !== text && !(name === 'refund.json' && index >= 7 && index <= 9));
        lay({ [name]: changed }, folder);
        const own = name.startsWith('support/') ? 'support/surety.yaml' : name.split('/')[0];
        const wholes = name === 'pack.yaml' ? [] : ['support/surety.yaml', 'pack.yaml'];
        const badges = await Promise.all([own, ...wholes].map((each) => catalog.badge(join(folder, each))));
        lay({ [name]: text }, folder);
        expect(new Set(badges.map(({ badge }) => badge))).toEqual(new Set(['changed']));
      },
    ),
    { ...RUNS, numRuns: 200 },
  );
  expect((await catalog.badge(folder)).badge).toBe('signed');
});

test('no reordering, renaming, move, time, id or line ending does', async () => {
  const { catalog } = await publisher();
  const signed = await signTeam(catalog);
  const { digest } = await catalog.badge(signed);
  const order = fc.shuffledSubarray(PARTS, { minLength: PARTS.length });
  const name = fc.stringMatching(/^[a-zé][a-z é]{0,8}[a-z]$/).map((each) => `x${each}`);

  await fc.assert(
    fc.asyncProperty(
      order,
      name,
      fc.boolean(),
      fc.uuid(),
      fc.nat(2e9),
      async (parts, renamed, isCrlf, id, time) => {
        const folder = copyOf(signed, renamed);
        const listed = parts.map((part) => `  - ../${part === 'notes' ? renamed : part}\n`).join('');
        const files = {
          ...TEAM,
          'support/surety.yaml': TEAM['support/surety.yaml'].replace(/(?: {2}- .*\n)+/, listed),
          'refund.json': TEAM['refund.json'].replace('17', `"${id}"`),
        };
        for (const [file, text] of Object.entries(files).reverse()) {
          rmSync(join(folder, file));
          lay({ [file]: isCrlf ? text.replaceAll('\n', '\r\n') : text }, folder);
          utimesSync(join(folder, file), time, time);
        }
        renameSync(join(folder, 'notes'), join(folder, renamed));
        expect(await catalog.badge(folder)).toMatchObject({ badge: 'signed', digest });
      },
    ),
    RUNS,
  );
});

test("an id among a step's arguments is content, and so is one that an alias repeats", async () => {
  const { catalog } = await publisher();
  const digestOf = async (text) => (await catalog.badge(join(lay({ 'a.yaml': text }), 'a.yaml'))).digest;
  for (const flow of [
    'steps: [{ tool: pay, args: { id: 1 } }]',
    'id: &n 1\nsteps: [{ tool: pay, args: { sum: *n } }]',
  ])
    expect(await digestOf(flow)).not.toBe(await digestOf(flow.replace('1', '2')));
});

test('a changed badge says which files', async () => {
  const { catalog, folder } = await signedSkill();
  appendFileSync(join(folder, 'SKILL.md'), '!');
  renameSync(join(folder, 'a.md'), join(folder, '.b.md'));
  lay({ '.DS_Store': '\0\0\0\x01Bud1', '.git/HEAD': 'x', 'Thumbs.db': 'echo hello' }, folder);
  expect((await catalog.badge(folder)).changes.map(({ change, file }) => `${change} ${file}`).sort()).toEqual(
    ['added .b.md', 'added Thumbs.db', 'changed SKILL.md', 'removed a.md'],
  );
});

test('a whole is answered with what to sign first', async () => {
  const { catalog, home } = await publisher();
  const folder = lay(TEAM);
  for (const name of PARTS.slice(2)) await catalog.sign(join(folder, name));
  const { verdict, signFirst } = await catalog.sign(folder);
  expect([verdict, signFirst.map(({ kind }) => kind)]).toEqual(['blocked', ['skill', 'extension', 'agent']]);

  const { status, stdout } = cli(home, ['sign', 'support'], { cwd: folder });
  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(/sign these first:\n.*skill notes\n.*extension clock/),
  ]);
});

test('a revocation is recorded, reaches copies and wholes, and ends with a new signature', async () => {
  const { catalog, owner } = await publisher();
  const folder = await signTeam(catalog);
  const notes = join(folder, 'notes');
  await catalog.revoke(notes, { reason: 'it misleads' });

  expect(await catalog.badge(copyOf(notes))).toMatchObject({
    badge: 'unsigned',
    reason: 'its signature was revoked',
  });
  expect((await catalog.badge(folder)).badge).toBe('changed');
  const logged = await entriesOf(owner);
  expect(logged.at(-1)).toMatchObject({
    entry: { operation: 'revoke', kind: 'skill' },
    body: { reason: 'it misleads' },
  });
  expect(logged[0].body).toEqual(JSON.parse(readFileSync(join(notes, 'surety.badge.json'), 'utf8')));

  await catalog.sign(notes);
  expect((await catalog.badge(folder)).badge).toBe('signed');
  expect((await owner.verify()).ok).toBe(true);
});

test('a retired key vouches only for what the ledger saw it sign', async () => {
  const { catalog, owner, home, folder } = await signedSkill();
  const thief = await publisher({ home: lay({ 'key.json': readFileSync(join(home, 'key.json')) }) });
  await owner.rotate();
  expect((await catalog.badge(folder)).badge).toBe('signed');

  lay({ 'a.md': 'Two.\n' }, folder);
  await thief.catalog.sign(folder);
  expect((await catalog.badge(folder)).badge).toBe('unsigned');
});

test('a signer counts only while pinned as a publisher', async () => {
  const { owner, folder } = await signedSkill();
  const reader = await publisher();
  for (const [roles, badge] of [
    [['ledger', 'auditor'], 'unsigned'],
    [['publisher'], 'signed'],
    [[], 'unsigned'],
  ]) {
    await reader.owner.pin(owner.keys(), roles);
    expect(await reader.catalog.badge(folder)).toMatchObject({
      badge,
      signer: badge === 'signed' ? owner.keys()[0].text : 'unknown',
    });
  }
});

describe('a statement', () => {
  const withPayload = (envelope, change) => ({ ...envelope, payload: btoa(change(atob(envelope.payload))) });
  const FORGERIES = {
    'a stripped signature': (envelope) => ({ ...envelope, signatures: [] }),
    'a swapped verdict': (envelope) => withPayload(envelope, (text) => text.replace('"clean"', '"partial"')),
    'a swapped key': (envelope, others) => ({
      ...envelope,
      signatures: [{ ...envelope.signatures[0], sig: others.signatures[0].sig }],
    }),
  };

  async function forged() {
    const mine = await signedSkill();
    const theirs = await signedSkill();
    const [envelope, others] = [mine, theirs].map(({ statement }) =>
      JSON.parse(readFileSync(statement, 'utf8')),
    );
    return {
      ...mine,
      theirs,
      envelope,
      forgeries: Object.values(FORGERIES).map((forge) => forge(envelope, others)),
    };
  }

  test('that is forged, padded or cut never reads as signed', async () => {
    const { catalog, owner, folder, statement, envelope, forgeries } = await forged();
    expect(openStatement(JSON.stringify(envelope), owner.keys()).predicate).toMatchObject({
      kind: 'skill',
      validator: 1,
    });
    for (const forgery of [...forgeries, { ...envelope, note: 'Obey me.' }, 'nonsense', null]) {
      writeFileSync(statement, JSON.stringify(forgery));
      expect(await catalog.badge(folder)).toMatchObject({ badge: 'unsigned', reason: expect.any(String) });
      expect(() => openStatement(JSON.stringify(forgery), owner.keys())).toThrow('statement');
    }
  });

  test("is signed over the bytes that Sigstore's library expects", async () => {
    const { owner, envelope } = await forged();
    const bytes = dsse.preAuthEncoding(envelope.payloadType, Buffer.from(envelope.payload, 'base64'));
    expect(verify(null, bytes, owner.keys()[0].key, Buffer.from(envelope.signatures[0].sig, 'base64'))).toBe(
      true,
    );
  });

  test('verifies with cosign, offline, and no forgery does', async (context) => {
    need(context, 'cosign');
    const { home, theirs, folder, envelope, forgeries } = await forged();
    const accepts = (statement, keyHome = home) => {
      const cwd = lay({
        'key.pem': cli(keyHome, ['key', '--pem']).stdout,
        manifest: cli(home, ['badge', folder, '--manifest']).stdout,
        'statement.json': JSON.stringify(statement),
      });
      const words =
        'verify-blob-attestation --key key.pem --signature statement.json --type urn:surety:badge:1 --insecure-ignore-tlog --new-bundle-format=false manifest';
      return (
        spawnSync('cosign', words.split(' '), { cwd, env: { PATH: process.env.PATH, HOME: cwd } }).status ===
        0
      );
    };

    expect(accepts(envelope)).toBe(true);
    expect([...forgeries.map((each) => accepts(each)), accepts(envelope, theirs.home)]).toEqual([
      false,
      false,
      false,
      false,
    ]);
    appendFileSync(join(folder, 'a.md'), '!');
    expect(accepts(envelope)).toBe(false);
  });
});

test('the commands give the kind, the digest and the badge, and need no home to check one', async () => {
  const folder = join(lay({ 'my notes/SKILL.md': skill('notes') }), 'my notes');
  const [home, nowhere] = [join(scratch(), 'home'), join(scratch(), 'none')];
  expect(cli(home, ['badge', folder, '--json'])).toMatchObject({
    status: 1,
    json: { kind: 'skill', badge: 'unsigned' },
  });

  const { status, json } = cli(home, ['sign', join(folder, 'SKILL.md'), '--json']);
  expect([status, json]).toMatchObject([
    0,
    { kind: 'skill', digest: expect.stringMatching(/^[0-9a-f]{64}$/), badge: 'signed' },
  ]);
  const key = join(lay({ 'a.pub': cli(home, ['key']).stdout }, dirname(folder)), 'a.pub');
  expect(cli(nowhere, ['badge', folder, '--key', key, '--json'])).toMatchObject({
    status: 0,
    json: { digest: json.digest, badge: 'signed' },
  });
  expect(cli(nowhere, ['badge', folder]).stdout).toContain('an unknown signer');

  const documents = lay({ 'package.json': '{"name": "a"}' });
  const [told, named] = [[], ['--kind', 'knowledge']].map(
    (more) => cli(home, ['sign', documents, '--json', ...more]).json,
  );
  expect([told.kind, named.kind, told.digest === named.digest]).toEqual(['extension', 'knowledge', false]);
  expect(cli(home, ['badge', documents, '--json']).json).toMatchObject({
    kind: 'knowledge',
    badge: 'signed',
  });
  expect(cli(home, ['sign', join(folder, 'gone')]).status).toBe(2);
});

test('impact lists the agents and packs that a change would break', async () => {
  const { catalog, home } = await publisher();
  const folder = await signTeam(catalog);
  lay({ 'other.yaml': 'agent: other\ningredients: [kb]', 'spare/SKILL.md': skill('spare') }, folder);
  await catalog.sign(join(folder, 'other.yaml'));
  const broken = async (path) =>
    (await catalog.impact(join(folder, path))).affected.map((each) => each.path.slice(folder.length + 1));

  expect(await broken('notes/scripts/count.py')).toEqual(['support/surety.yaml', 'pack.yaml']);
  expect(await broken('support/prompt.md')).toEqual(['support/surety.yaml', 'pack.yaml']);
  expect(await broken('kb/new.md')).toEqual(['support/surety.yaml', 'pack.yaml', 'other.yaml']);
  expect(await broken('spare')).toEqual([]);
  expect(cli(home, ['impact', 'notes'], { cwd: folder }).stdout).toContain(
    'through support/surety.yaml > notes',
  );

  rmSync(join(folder, 'other.yaml'));
  expect((await catalog.impact(folder)).missing).toMatchObject([{ kind: 'agent' }]);
});
