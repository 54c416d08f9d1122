// Compiles the package into `dist`, and writes the policy's JSON Schema from the one schema that checks policies.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build as bundle } from 'esbuild';
import { build } from 'vite';
import { policyJsonSchema } from '../src/policy/schema.ts';
import { bundleLibrary } from './bundle.ts';
import { bundleHook } from './hook.ts';

const manifest = createRequire(import.meta.url).resolve('typescript/package.json');
const tsc = join(dirname(manifest), JSON.parse(readFileSync(manifest, 'utf8')).bin.tsc);

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
await bundleLibrary();
await bundle({ entryPoints: ['src/cli/main.cts'], outfile: 'dist/cli/main.cjs', platform: 'node' });
chmodSync('dist/cli/main.cjs', 0o755);

await bundleHook();
await bundle({
  entryPoints: ['scripts/proof/verifier.ts'],
  outfile: 'dist/surety-verify.mjs',
  bundle: true,
  platform: 'node',
  format: 'esm',
  logLevel: 'warning',
});
await build({
  root: 'src/web',
  logLevel: 'warn',
  build: {
    outDir: '../../dist/web',
    assetsDir: '',
    emptyOutDir: true,
    license: { fileName: 'licences.txt' },
  },
});
writeFileSync('policy.schema.json', `${JSON.stringify(policyJsonSchema(), null, 2)}\n`);
