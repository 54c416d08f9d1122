// Bundles the hook into one file, with V8's compiled code beside it. Finding, linking and compiling a hundred modules
// would take most of its time.

import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { Script } from 'node:vm';
import { build, type Plugin } from 'esbuild';
import { inflated } from '../src/guards/table.ts';
import { WEIGHTS } from '../src/guards/weights.ts';
import { inDraft } from '../src/ledger/files.ts';
import { inAscii, SELDOM } from './bundle.ts';

const FILE = resolve('dist/cli/hook.bundle');

/** An event needs one table of the model's weights at most, so each is a file of its own, and is not compressed. */
const weightsApart: Plugin = {
  name: 'weights',
  setup(bundler) {
    for (const [name, table] of Object.entries(WEIGHTS))
      writeFileSync(`dist/cli/${name}.weights`, inflated(String(table)));
    const contents =
      "export const WEIGHTS = new Proxy({}, { get: (_, name) => require('node:fs').readFileSync(new URL(name + '.weights', import.meta.url)) });";
    bundler.onLoad({ filter: /guards.weights\.ts$/ }, () => ({ contents }));
  },
};

const seldomApart: Plugin = {
  name: 'seldom',
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ path, resolveDir }) => {
      const name = SELDOM.find((each) => resolve(resolveDir, path) === resolve(`src/${each}.ts`));
      return name ? { path: `../${name}.js`, external: true } : undefined;
    });
  },
};

/** Finding SQLite's fifteen scripts takes longer than opening the ledger. The bundled ones serve where its binary is of their version. */
const sqliteWithin: Plugin = {
  name: 'sqlite',
  setup(bundler) {
    const { version } = createRequire(FILE)('better-sqlite3/package.json') as { version: string };
    const choice = `module.exports = require('better-sqlite3/package.json').version === '${version}'
      ? require('./node_modules/better-sqlite3') : require('better-sqlite3/lib/index.js');`;
    const binary = "module.exports = () => require('better-sqlite3/build/Release/better_sqlite3.node');";
    bundler.onResolve({ filter: /^better-sqlite3\// }, () => ({ external: true }));
    bundler.onResolve({ filter: /^(?:better-sqlite3|bindings)$/ }, ({ path }) => ({
      path,
      namespace: 'sqlite',
    }));
    bundler.onLoad({ filter: /./, namespace: 'sqlite' }, ({ path }) => ({
      contents: path === 'bindings' ? binary : choice,
      resolveDir: '.',
    }));
  },
};

async function bundled(): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: ['src/cli/hook.ts'],
    write: false,
    bundle: true,
    minify: true,
    platform: 'node',
    format: 'iife',
    globalName: 'bundled',
    external: ['libpg-query', '@opentelemetry/api'],
    plugins: [weightsApart, seldomApart, sqliteWithin],
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
    banner: {
      js: `(function(require,file){'use strict';const bundleUrl=require('node:url').pathToFileURL(file).href;`,
    },
    footer: { js: 'return bundled})' },
  });
  return inAscii(outputFiles[0]?.text ?? '');
}

/** V8 keeps the code of the functions that have run, and reading that of the others would cost more than it saves. */
async function exercise(script: Script, folder: string): Promise<void> {
  const { answerEvent }: typeof import('../src/cli/hook.ts') = script.runInThisContext()(
    createRequire(FILE),
    FILE,
  );
  for (const name of ['SURETY_URL', 'SURETY_DATABASE_URL']) delete process.env[name];
  const policy = join(folder, 'surety.yaml');
  writeFileSync(policy, 'extends: claude-code');
  const call = {
    tool_name: 'Bash',
    tool_use_id: 'a',
    tool_input: { command: 'cd . && npm test "a" 2>&1 | tail > b' },
  };

  for (const hook_event_name of ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop']) {
    const text = 'The tests have passed.';
    const event = {
      ...call,
      hook_event_name,
      session_id: 'a',
      cwd: folder,
      prompt: text,
      tool_response: { text },
    };
    await answerEvent(event, policy, join(folder, 'home'));
  }
}

/** Writes the bundle and its compiled code into `dist`. */
export async function bundleHook(): Promise<void> {
  const source = await bundled();
  writeFileSync(FILE, source);
  const script = new Script(source);
  // Where SQLite's binary is not built yet, the hook is only slower.
  await inDraft((folder) => exercise(script, folder)).catch((error: unknown) =>
    console.warn(`The hook was not compiled ahead: ${error}`),
  );
  writeFileSync(`${FILE}.v8`, script.createCachedData());
}
