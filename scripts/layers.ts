// Checks that imports point down the layers, that pure layers do no I/O, and that `surety/verify` needs only Node.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { pathToFileURL } from 'node:url';

/** From the top down. Folders on one line may import each other. */
const LAYERS = [
  ['cli', 'server', 'web', 'index.ts', 'guards.ts', 'scoring.ts'],
  ['library', 'mcp', 'adapters', 'trustchain', 'audit', 'assurance', 'growth'],
  ['runtime', 'client'],
  ['catalog'],
  ['artefacts'],
  ['policy', 'authority', 'guards', 'grounding', 'scoring', 'imports'],
  ['ledger'],
  ['verify.ts'],
  ['formats'],
];
const PURE = ['artefacts', 'policy', 'authority', 'guards', 'grounding', 'scoring', 'imports', 'formats'];
const NODE_ALONE = ['formats', 'verify.ts'];
const IO = /^(?:node:(?:fs|child_process|https?|dns|os|timers)\b|better-sqlite3)/;
const IMPORT = /(?:\bfrom |\bimport ?\(?)'([^']+)'/g;

function layerOf(part: string): number {
  return LAYERS.findIndex((parts) => parts.includes(part));
}

/** What is wrong with the imports of a file, given its path below `src`. */
export function layerProblems(file: string, source: string): string[] {
  const [own = ''] = file.split('/');
  if (layerOf(own) < 0) return [`${file} is in no layer`];

  return [...source.matchAll(IMPORT)].flatMap(([, name = '']) => {
    if (name.startsWith('.')) {
      const [other = ''] = posix.join(posix.dirname(file), name).split('/');
      return layerOf(other) < layerOf(own) ? [`${file} imports ${name}, which is above it`] : [];
    }
    if (PURE.includes(own) && IO.test(name)) return [`${file} imports ${name}, but must do no I/O`];
    return NODE_ALONE.includes(own) && !name.startsWith('node:')
      ? [`${file} imports ${name}, but must need only Node`]
      : [];
  });
}

if (import.meta.url === pathToFileURL(process.argv[1] ?? '').href) {
  const problems = readdirSync('src', { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.c?tsx?$/.test(file) && !file.endsWith('.test.ts'))
    .flatMap((file) => layerProblems(file.replaceAll('\\', '/'), readFileSync(`src/${file}`, 'utf8')));
  for (const problem of problems) console.error(problem);
  process.exitCode = problems.length > 0 ? 1 : 0;
}
