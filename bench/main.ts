// `npm run bench [-- NAME…]`: Surety beside its peers and its floors, in one run. Only the ratios mean anything.
import { inDraft } from '../src/ledger/files.ts';

/** Each is loaded when it runs, so that no framework's hooks or heap weigh on the others. */
const BENCHES: Record<string, (folder: string) => Promise<unknown>> = {
  decisions: async () => (await import('./decisions.ts')).benchDecisions(),
  guards: async () => (await import('./guards.ts')).benchGuards(),
  lengths: async () => (await import('./guards.ts')).benchLengths(),
  reads: async (folder) => (await import('./calls.ts')).benchReads(folder),
  governed: async (folder) => (await import('./calls.ts')).benchGoverned(folder),
  effects: async (folder) => (await import('./calls.ts')).benchEffects(folder),
  start: async () => (await import('./processes.ts')).benchStart(),
  hook: async (folder) => (await import('./processes.ts')).benchHook(folder),
  commands: async (folder) => (await import('./commands.ts')).benchCommands(folder),
  opening: async (folder) => (await import('./opening.ts')).benchOpening(folder),
  verify: async (folder) => (await import('./millions.ts')).benchVerify(folder),
  endurance: async (folder) => (await import('./millions.ts')).benchEndurance(folder),
  proxy: async (folder) => (await import('./processes.ts')).benchProxy(folder),
  server: async (folder) => (await import('./server.ts')).benchServer(folder),
  pages: async (folder) => (await import('./server.ts')).benchPages(folder),
  scoring: async (folder) => (await import('./scoring.ts')).benchScoring(folder),
  import: async (folder) => (await import('./scoring.ts')).benchImport(folder),
  badges: async (folder) => (await import('./badges.ts')).benchBadges(folder),
  backtest: async (folder) => (await import('./backtest.ts')).benchBacktest(folder),
  adapters: async (folder) => (await import('../scripts/bench-adapters.ts')).benchAdapters(folder),
};

for (const name of ['SURETY_URL', 'SURETY_DATABASE_URL']) delete process.env[name];
const chosen = process.argv.slice(2);
for (const name of chosen.length > 0 ? chosen : Object.keys(BENCHES)) {
  const bench = BENCHES[name];
  if (!bench)
    throw new Error(`There is no benchmark \`${name}\`. Choose from ${Object.keys(BENCHES).join(', ')}.`);
  await inDraft(bench);
}
