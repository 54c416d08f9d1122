// The docs' snippets, run as a reader would run them: in a project of their own that depends on the package.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { connect, reference } from './proxy.ts';
import { CLI, cli, scratch } from './world.ts';

const PAGES = ['README.md', 'SECURITY.md', ...readdirSync('docs').map((name) => `docs/${name}`)];

function blocksOf(page) {
  const blocks = [...readFileSync(page, 'utf8').matchAll(/^```(\w+)\n([\s\S]*?)^```$/gm)];
  return blocks.map(([, language, code], index) => ({
    name: `${page}, block ${index + 1}`,
    language,
    code,
    output: blocks[index + 1]?.[1] === 'text' ? blocks[index + 1][2] : undefined,
  }));
}

const blocks = (languages, pages = PAGES) =>
  pages.flatMap(blocksOf).filter(({ language }) => languages.includes(language));

function project() {
  const folder = scratch();
  mkdirSync(join(folder, 'node_modules'));
  mkdirSync(join(folder, 'bin'));
  symlinkSync(resolve('.'), join(folder, 'node_modules/surety'));
  symlinkSync(CLI, join(folder, 'bin/surety'));
  const env = {
    ...process.env,
    SURETY_HOME: join(folder, 'home'),
    PATH: `${folder}/bin:${process.env.PATH}`,
  };
  const run = (file, args) => execFileSync(file, args, { cwd: folder, env, encoding: 'utf8' });

  const compile = (code) => {
    writeFileSync(join(folder, 'main.mts'), code);
    const types = ['--types', 'node', '--typeRoots', resolve('node_modules/@types'), '--skipLibCheck'];
    run(resolve('node_modules/.bin/tsc'), ['--strict', '--module', 'nodenext', ...types, 'main.mts']);
  };
  return { folder, env, run, compile };
}

test.each(blocks(['js', 'ts']))('$name prints what the page says', ({ language, code, output }) => {
  const { folder, run, compile } = project();
  if (language === 'ts') compile(code);
  else writeFileSync(join(folder, 'main.mjs'), code);
  expect(run(process.execPath, ['main.mjs'])).toBe(output);
});

test.each(blocks(['yaml']))('$name is a good policy', ({ code }) => {
  expect(cli(scratch(), ['policy', 'check', '-', '--json'], { input: code }).json.problems).toEqual([]);
});

test.each(PAGES)('%s links only to pages and headings that exist', (page) => {
  for (const [, path, heading] of readFileSync(page, 'utf8').matchAll(
    /\]\((?!https:)([\w./-]*)(?:#([\w-]+))?\)/g,
  )) {
    const file = path ? join(dirname(page), path) : page;
    expect(existsSync(file), file).toBe(true);
    if (heading)
      expect(readFileSync(file, 'utf8')).toMatch(new RegExp(`^#+ ${heading.replaceAll('-', '.')}$`, 'im'));
  }
});

test('a governed tool keeps its types', () => {
  const code = `
    import { openSurety, type Refusal } from 'surety';
    const surety = await openSurety({ policy: 'surety.yaml' });
    const plain = { add: (args: { a: number }, extra: string) => args.a + extra.length };
    const either: number | Refusal = await surety.govern(plain).add({ a: 1 }, '');
    const only: number = await surety.govern(plain, { throws: true }).add({ a: 1 }, '');
    // @ts-expect-error
    const unchecked: number = await surety.govern(plain).add({ a: 1 }, '');
    // @ts-expect-error
    await surety.govern(plain).add({ a: 'one' }, '');`;
  expect(() => project().compile(code)).not.toThrow();
});

test.each([
  ...['ai', 'openai-agents', 'langchain', 'mastra'].map((name) => [
    name,
    /^(?:SuretyError: )?Surety held this call to refund/,
  ]),
  ['support-bot', /^order 7.*\nrefunded 30\nreplied to kit@home.test\n$/],
  ['research', /^for .*\nread .*\nread .*\n$/],
])('the example %s runs, in under 30 lines', (name, output) => {
  const file = resolve(`examples/agents/${name}.mjs`);
  expect(project().run(process.execPath, [file])).toMatch(output);
  expect(readFileSync(file, 'utf8').trim().split('\n').length).toBeLessThan(30);
});

describe('the README', () => {
  test("'s client configuration, policy and commands govern the filesystem server", async () => {
    const { folder, env, run } = project();
    mkdirSync(join(folder, 'notes'));
    writeFileSync(join(folder, 'surety.yaml'), blocks(['yaml'], ['README.md'])[0].code);
    const { command, args } = JSON.parse(
      blocks(['json'], ['README.md'])[0].code.replaceAll('/home/me', folder),
    ).mcpServers.files;
    // The server is the one that is installed here, so that the test needs no network.
    args.splice(args.indexOf('npx'), 3, process.execPath, reference('filesystem'));
    const client = await connect('v1', [join(folder, 'bin', command), ...args], env);

    const path = join(folder, 'notes/new');
    const held = client.callTool({ name: 'create_directory', arguments: { path } });
    await expect
      .poll(() => cli(env.SURETY_HOME, ['reviews', '--json']).json, { timeout: 10_000 })
      .toHaveLength(1);
    const [{ id }] = cli(env.SURETY_HOME, ['reviews', '--json']).json;

    const [answer, prove] = blocks(['sh'], ['README.md']).filter(({ code }) =>
      /^surety (?:reviews|key)/.test(code),
    );
    expect(run('sh', ['-ec', answer.code.replaceAll('ID', id)])).toContain(`approved  ${id}`);
    expect((await held).isError).toBeUndefined();
    expect(existsSync(path)).toBe(true);
    expect(run('sh', ['-ec', prove.code])).toMatch(/ok: \d+ entries verified/);
  });

  test("'s demo runs to its end", () => {
    const output = execFileSync('npm', ['start'], { encoding: 'utf8' });
    expect(output).toMatch(/is scripted.*held.*approved.*entries verified.*FAILED.*Done/s);
  });
});
