import { spawnSync } from 'node:child_process';
import { appendFileSync, chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { expect, test } from 'vitest';
import { cli, KEY, scratch } from '../world.ts';
import { lay, publisher, signTeam, skill, TEAM } from './samples.ts';

const INDEX = { path: 'surety-archive.json', text: '{"format": "surety-archive/1", "path": "it"}' };

function archiveOf(...members) {
  const blocks = members.flatMap(({ text = '', ...fields }) => {
    const header = Buffer.alloc(512);
    new Header({ type: 'File', size: text.length, mode: 0o644, mtime: new Date(0), ...fields }).encode(
      header,
    );
    return [header, Buffer.from(text), Buffer.alloc(-text.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

test('a pack that is signed in one home is signed in another once the key is pinned, until a byte differs', async () => {
  const { catalog, home } = await publisher();
  const long = `notes/${'é long name/'.repeat(30)}a.md`;
  const folder = await signTeam(catalog, { ...TEAM, [long]: 'Far down.\r\n' });
  chmodSync(join(folder, 'notes/scripts/count.py'), 0o755);
  const [cwd, other] = [lay({ 'a.pub': cli(home, ['key']).stdout }), join(scratch(), 'home')];
  const packed = cli(home, ['pack', folder, '-o', 'team.tgz', '--json'], { cwd }).json;

  const { json } = cli(other, ['unpack', 'team.tgz', '--to', 'in', '--json'], { cwd });
  expect(json).toMatchObject({ kind: 'pack', digest: packed.digest, badge: 'unsigned', signer: 'unknown' });
  expect(json.id).not.toBe((await catalog.badge(folder)).id);
  cli(other, ['key', 'pin', 'a.pub', '--role', 'publisher'], { cwd });
  const { badge, parts } = cli(other, ['badge', json.path, '--json']).json;
  expect(badge).toBe('signed');

  const script = join(parts[0].parts[0].path, 'scripts/count.py');
  expect(statSync(script).mode & 0o100).toBe(0o100);
  expect(cli(other, ['policy', 'check', parts[0].path]).status).toBe(0);
  expect(cli(other, ['impact', script, '--json']).json.affected).toHaveLength(2);
  appendFileSync(script, ' ');
  expect(cli(other, ['badge', json.path, '--json']).json.badge).toBe('changed');

  expect(cli(other, ['unpack', 'team.tgz', '--to', 'in'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('exists already'),
  });
  expect(readFileSync(script, 'utf8')).toMatch(/ $/);
  expect(spawnSync('tar', ['tzf', 'team.tgz'], { cwd, encoding: 'utf8' }).stdout).toContain(
    '/notes/SKILL.md',
  );
});

test('what changed before it was packed arrives changed, and no secret travels', async () => {
  const { catalog } = await publisher();
  const folder = join(lay({ 'notes/SKILL.md': skill('notes') }), 'notes');
  const out = join(scratch(), 'a.tgz');
  await catalog.sign(folder);
  lay({ 'a.md': 'More.' }, folder);
  await catalog.pack(folder, { out });
  expect(await catalog.unpack(out, { to: scratch() })).toMatchObject({
    badge: 'changed',
    changes: [{ file: 'a.md' }],
  });

  await expect(catalog.pack(folder, { out: join(folder, 'a.tgz') })).rejects.toThrow('inside what it holds');
  await expect(catalog.pack(folder, { out: join(lay({ 'a.md': 'Mine' }), 'a.md') })).rejects.toThrow(
    'is no archive',
  );
  lay({ 'a.md': KEY }, folder);
  await expect(catalog.pack(folder, { out })).rejects.toThrow('a.md:1 holds a secret');
});

const whole = archiveOf(INDEX, { path: 'it/a.md', text: 'a'.repeat(5000) });

test.each([
  ['a path that climbs', archiveOf(INDEX, { path: 'it/../../out.md' }), 'not safe'],
  ['an absolute path', archiveOf(INDEX, { path: '/it/a.md' }), 'not safe'],
  ['a backslash', archiveOf(INDEX, { path: 'it/..\\..\\a.md' }), 'not safe'],
  ['a repository', archiveOf(INDEX, { path: 'it/.GIT/config' }), 'not safe'],
  [
    'a symbolic link',
    archiveOf(INDEX, { path: 'it/a', type: 'SymbolicLink', linkpath: '..' }),
    'not an ordinary file',
  ],
  ['a hard link', archiveOf(INDEX, { path: 'it/a', type: 'Link', linkpath: '../a' }), 'not an ordinary file'],
  ['one name twice', archiveOf(INDEX, { path: 'it/a' }, { path: 'it/a' }), 'EEXIST'],
  ['a huge file', archiveOf(INDEX, { path: 'it/a', size: 2 ** 32 }), 'is over'],
  ['a bomb', Buffer.concat(Array(1100).fill(gzipSync(Buffer.alloc(2 ** 20)))), 'cannot be unpacked'],
  [
    'a hidden folder',
    archiveOf({ ...INDEX, text: INDEX.text.replace('"it"', '".claude"') }, { path: '.claude/a' }),
    'not a plain folder',
  ],
  [
    'an agent that names what is outside it',
    archiveOf(INDEX, { path: 'it/surety.yaml', text: 'agent: a\ninstructions: ../../a.md' }),
    'outside it',
  ],
  ['no index', archiveOf({ path: 'it/a' }), 'format'],
  ['its end cut off', whole.subarray(0, -20), 'unexpected end'],
  ['no archive at all', Buffer.from('hello'), 'cannot be unpacked'],
])('an archive with %s is refused, and leaves nothing', async (_, bytes, message) => {
  const { catalog } = await publisher();
  const folder = lay({ 'a.tgz': bytes });
  await expect(catalog.unpack(join(folder, 'a.tgz'), { to: join(folder, 'in') })).rejects.toThrow(message);
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual(['a.tgz']);
});
