#!/usr/bin/env node
// The `surety` command. The hook runs twice for every tool call, so it skips Node's module loader and the parser of
// commands, and starts from one file that the build has compiled. Another version of Node compiles it afresh.
const [command, option, policy, more] = process.argv.slice(2);

if (
  command === 'hook' &&
  (option === undefined || (option === '--policy' && policy !== undefined && more === undefined))
) {
  const { readFileSync } = process.getBuiltinModule('node:fs');
  const { Script } = process.getBuiltinModule('node:vm');
  const filename = `${__dirname}/hook.bundle`;
  const bundle = new Script(readFileSync(filename, 'latin1'), {
    filename,
    cachedData: readFileSync(`${filename}.v8`),
  });
  const { hook }: typeof import('./hook.ts', { with: { 'resolution-mode': 'import' }}) =
    bundle.runInThisContext()(require, filename);
  void hook({ policy });
} else if (process.features.require_module) {
  require('./program.js'); // It starts sooner than an import.
} else {
  void import('./program.js');
}
