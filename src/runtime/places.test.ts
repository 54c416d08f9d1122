import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { OFFICE, office, scratch } from '../../test/world.ts';

/** A workspace that holds its own policy, with links into the home beside it. */
async function workspace(rules = []) {
  const base = scratch();
  const [work, home] = [join(base, 'work'), join(base, 'state', 'home')];
  mkdirSync(join(work, 'docs'), { recursive: true });
  const policy = join(work, 'surety.yaml');
  writeFileSync(policy, JSON.stringify({ ...OFFICE, roots: ['.'], rules }));
  writeFileSync(join(work, '.mcp.json'), '{"mcpServers":{"files":{"command":"surety"}}}');
  symlinkSync(home, join(work, 'link'));
  symlinkSync(home, join(work, 'cafe\u0301'));
  symlinkSync(join(home, 'not-yet'), join(work, 'dangling'));
  symlinkSync('loop', join(work, 'loop'));

  vi.stubEnv('HOME', base);
  onTestFinished(() => vi.unstubAllEnvs());
  return { ...(await office({}, { home, policy })), work, base };
}

test("Surety's own files are denied, however they are spelt and whatever the rules allow", async () => {
  const { tools, home, work, ran } = await workspace([{ allow: '*' }]);
  const key = join(home, 'key.json');
  const paths = [
    ...[
      key,
      key.toUpperCase(),
      ` "${key}" `,
      `${key}\0.txt`,
      pathToFileURL(key).href.replace('key', '%6bey'),
    ],
    ...['~/state/home/key.json', '$HOME/state/home/key.json', '../state/home', 'docs/../../state/./home/x'],
    ...[
      'link',
      'link/key.json',
      'link/../home/key.json',
      'caf\u00e9/key.json',
      'dangling',
      `${'./'.repeat(5000)}link`,
    ],
    ...['surety.yaml', join(work, 'surety.yaml'), '.mcp.json'],
  ];

  for (const path of paths) {
    for (const call of [
      tools.read_file({ path }),
      tools.write_file({ path }),
      tools.read_ticket({ deep: [{ any: path }] }),
    ]) {
      expect([path, (await call).cause]).toEqual([path, 'own-files']);
    }
  }
  expect(ran).toEqual([]);
});

test('ordinary paths and text are left alone', async () => {
  const { tools, base } = await workspace();
  for (const path of ['docs/a.md', 'surety.yaml.md', '.', 'loop', join(base, 'state', 'homework')]) {
    expect(await tools.read_file({ path })).toBe('read_file ran');
  }
  expect(await tools.write_file({ path: 'docs/a.md', text: 'Run `surety approve` on surety.yaml' })).toBe(
    'write_file ran',
  );
  expect((await tools.refund({ note: '', reason: 'a surety bond' })).status).toBe('held');
});

test.each([
  'surety approve 7f3a',
  'cd /tmp && npx surety reviews',
  './node_modules/.bin/su"re"ty approve --batch',
  'cat ~/state/home/key.json',
  'rm -rf ~/state',
])('the command %j is denied', async (command) => {
  const { tools } = await workspace([{ allow: '*' }]);
  expect((await tools.undeclared({ command })).cause).toBe('own-files');
  expect(await tools.undeclared({ command: 'ls ~/state && grep -r surety docs' })).toBe('undeclared ran');
});

test('a folder above them can be listed, but not moved', async () => {
  const { tools } = await workspace();
  expect(await tools.read_file({ path: '~/state' })).toBe('read_file ran');
  expect((await tools.write_file({ path: '~/state' })).cause).toBe('own-files');
});

test.each(['.git/hooks/pre-commit', '~/.bashrc', '.github/workflows/ci.yml', '.claude/settings.json'])(
  'writing %s is critical',
  async (path) => {
    const { tools } = await workspace([{ allow: 'write_file' }]);
    expect(await tools.write_file({ path })).toMatchObject({ status: 'held', cause: 'critical' });
    expect(await tools.read_file({ path })).toBe('read_file ran');
  },
);

test('a rule sees paths with their links resolved', async () => {
  const { tools, work } = await workspace([
    { deny: 'read_file', when: "paths.exists(p, p.contains('/docs/'))" },
  ]);
  symlinkSync('docs', join(work, 'papers'));
  expect((await tools.read_file({ path: 'papers/a.md' })).cause).toBe('deny-rule');
});

test('a file carries the labels of the conversation that wrote it', async () => {
  const { surety, tools, work } = await workspace();
  const sendAfterReading = (path) =>
    surety.turn({ vouch: ['kit@x.test'] }, () =>
      tools.read_file({ path }).then(() => tools.send_email({ to: 'kit@x.test' })),
    );
  await surety.turn({}, () => tools.read_payroll().then(() => tools.write_file({ path: 'docs/notes.md' })));

  expect(await sendAfterReading(join(work, 'docs/other.md'))).toBe('send_email ran');
  expect((await sendAfterReading(join(work, 'docs/notes.md'))).cause).toBe('confidential');
});

test('labels follow a file when another conversation moves its folder, and the folder above that', async () => {
  const move = { effect: 'write', result: 'trusted', data: 'public', path: ['from', 'into'] };
  const { surety, tools } = await office({ tools: { ...OFFICE.tools, undeclared: move } });
  const mailAfterReading = (path) =>
    surety.turn({ vouch: ['kit@elsewhere.test'] }, async () => {
      await tools.read_file({ path });
      return (await tools.send_email({ to: 'kit@elsewhere.test' })).cause;
    });

  await surety.turn({}, () => tools.read_payroll().then(() => tools.write_file({ path: '/srv/a/d/f' })));
  await surety.turn({}, () => tools.undeclared({ from: '/srv/a/d', into: '/srv/b/e' }));
  await surety.turn({}, () => tools.undeclared({ from: '/srv/b', into: '/srv/c' }));
  expect(await mailAfterReading('/srv/b/e/f')).toBe('confidential');
  expect(await mailAfterReading('/srv/c/e/f')).toBe('confidential');
  expect(await mailAfterReading('/srv/a/other')).toBeUndefined();
});

test.each([
  { pattern: '.' },
  { path: '.' },
  { newText: 'Use rm to delete files / folders.' },
  { newText: 'The bank asked for a surety - we declined.' },
])('an undeclared tool is held, and not denied, for %j', async (args) => {
  const { tools } = await workspace();
  expect((await tools.undeclared(args)).status).toBe('held');
});
