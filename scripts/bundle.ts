// Bundles the source into a few files. Node takes far longer to find and link two hundred modules than to run them.
import { readFileSync, writeFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { build, type Plugin } from 'rolldown';

/** The package's exports, and the command. */
const PUBLIC = [
  ...['index', 'guards', 'scoring', 'verify', 'trustchain/index', 'cli/program'],
  ...['ai', 'openai-agents', 'langchain', 'mastra', 'claude-code'].map((name) => `adapters/${name}`),
];
/** What the hook's own bundle seldom needs, and so loads from these. */
export const SELDOM = ['policy/source', 'catalog/ingredients', 'catalog/running', 'ledger/postgres'];
/** What the benchmarks time by themselves. */
const TIMED = ['policy/decide', 'runtime/load', 'ledger/sqlite', 'client/line'];

/** The dependencies that nearly every start would have to find, with their licences. Others stay their own packages. */
const BUNDLED = new Map([
  ['commander', 'LICENSE'],
  ['fastest-levenshtein', 'LICENSE.md'],
  ['unbash', 'LICENSE'],
]);
/** The hook's bundle has these too. */
const LICENCES = [...BUNDLED, ['@marcbachmann/cel-js', 'LICENSE'], ['better-sqlite3', 'LICENSE']];

/** To import one of Node's modules is to load all that it exports lazily, such as streams and Web Crypto. */
const builtinsAsNeeded: Plugin = {
  name: 'builtins',
  // Commander needs `child_process`, and so `net`, only for subcommands that are programs of their own.
  transform: {
    filter: { id: /commander/ },
    handler: (code) => code.replace("require('node:child_process')", '{ get spawn() { return $&.spawn; } }'),
  },
  renderChunk: (code) =>
    code.replace(
      /^import (\{[^}]*\}) from ("node:[^"]+");$/gm,
      (_, names: string, from: string) =>
        `const ${names.replaceAll(' as ', ': ')} = globalThis.process.getBuiltinModule(${from});`,
    ),
};

/** Plain ASCII is the fastest for V8 to read. The only raw templates with other characters are patterns, which mean the same. */
export function inAscii(code: string): string {
  return code.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

const ascii: Plugin = {
  name: 'ascii',
  generateBundle(_, files) {
    for (const file of Object.values(files)) if (file.type === 'chunk') file.code = inAscii(file.code);
  },
};

/** Writes the package's JavaScript into `dist`. */
export async function bundleLibrary(): Promise<void> {
  await build({
    input: Object.fromEntries([...PUBLIC, ...SELDOM, ...TIMED].map((name) => [name, `src/${name}.ts`])),
    platform: 'node',
    external: (name) => !/^(?:\.|src\/)/.test(name) && !isAbsolute(name) && !BUNDLED.has(name),
    plugins: [builtinsAsNeeded, ascii],
    checks: { ineffectiveDynamicImport: false },
    output: {
      dir: 'dist',
      // Some modules find the package's files from their own place, one folder down.
      chunkFileNames: 'chunks/[name].js',
      minifyInternalExports: false,
      comments: false,
      codeSplitting: {
        // Each takes what its files import too, unless an earlier one has.
        groups: [
          {
            name: 'basics',
            test: /src.(?:formats.(?:errors|json|entry|badge|text|codes|release)|guards.finding)\.ts$/,
            priority: 4,
          },
          { name: 'formats', test: /src.formats./, priority: 3 },
          { name: 'guards', test: /src.guards./, priority: 2 },
          { name: 'core', test: /src.library.(?:surety|later)\.ts$/, priority: 1 },
        ],
      },
    },
  });
  writeFileSync(
    'dist/licences.txt',
    LICENCES.map(([name, file]) => `${name}\n\n${readFileSync(`node_modules/${name}/${file}`)}`).join('\n\n'),
  );
}
