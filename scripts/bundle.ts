// Bundles the source into a few files. Node takes far longer to find and link two hundred modules than to run them.
import { isAbsolute } from 'node:path';
import { build } from 'rolldown';

/** The package's exports, and the command. */
const PUBLIC = [
  ...['index', 'guards', 'scoring', 'verify', 'trustchain/index', 'cli/program'],
  ...['ai', 'openai-agents', 'langchain', 'mastra', 'claude-code'].map((name) => `adapters/${name}`),
];
/** What the hook's own bundle seldom needs, and so loads from these. */
export const SELDOM = ['policy/source', 'catalog/ingredients', 'catalog/running', 'ledger/postgres'];
/** What the benchmarks time by themselves. */
const TIMED = ['policy/decide', 'runtime/load', 'ledger/sqlite', 'client/line'];

/** Writes the package's JavaScript into `dist`. Its dependencies stay their own packages. */
export async function bundleLibrary(): Promise<void> {
  await build({
    input: Object.fromEntries([...PUBLIC, ...SELDOM, ...TIMED].map((name) => [name, `src/${name}.ts`])),
    platform: 'node',
    external: (name) => !name.startsWith('.') && !name.startsWith('src/') && !isAbsolute(name),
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
            test: /src.(?:formats.(?:errors|json|entry|badge|text)|guards.finding)\.ts$/,
            priority: 4,
          },
          { name: 'formats', test: /src.formats./, priority: 3 },
          { name: 'guards', test: /src.guards./, priority: 2 },
          { name: 'core', test: /src.(?:library.(?:home|surety)|catalog.catalog)\.ts$/, priority: 1 },
        ],
      },
    },
  });
}
