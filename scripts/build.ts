// Compiles the package into `dist`, and writes the policy's JSON Schema from the one schema that checks policies.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { policyJsonSchema } from '../src/policy/schema.ts';

const manifest = createRequire(import.meta.url).resolve('typescript/package.json');
const tsc = join(dirname(manifest), JSON.parse(readFileSync(manifest, 'utf8')).bin.tsc);

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
chmodSync('dist/cli/main.js', 0o755);

// Finding and linking a hundred modules would take most of the hook's time. What it seldom needs stays outside.
await build({
  entryPoints: ['dist/cli/hook.js'],
  outfile: 'dist/cli/hook.cjs',
  bundle: true,
  platform: 'node',
  format: 'cjs',
  minify: true,
  external: ['better-sqlite3', 'libpg-query', '../policy/source.js'],
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: `'use strict';const bundleUrl=require('node:url').pathToFileURL(__filename).href;` },
});
writeFileSync('policy.schema.json', `${JSON.stringify(policyJsonSchema(), null, 2)}\n`);
