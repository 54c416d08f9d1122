// `npm run bench [-- NAME…]`: Surety beside its peers and its floors, in one run. Only the ratios mean anything.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { benchBacktest } from './backtest.ts';
import { benchBadges } from './badges.ts';
import { benchEffects, benchReads } from './calls.ts';
import { benchDecisions } from './decisions.ts';
import { benchGrowth, benchGuards } from './guards.ts';
import { benchOpening } from './opening.ts';
import { benchHook, benchProxy } from './processes.ts';
import { benchImport, benchScoring } from './scoring.ts';
import { benchPages, benchServer } from './server.ts';

const BENCHES = {
  decisions: benchDecisions,
  reads: benchReads,
  effects: benchEffects,
  opening: benchOpening,
  proxy: benchProxy,
  hook: benchHook,
  server: benchServer,
  pages: benchPages,
  guards: benchGuards,
  growth: benchGrowth,
  scoring: benchScoring,
  import: benchImport,
  badges: benchBadges,
  backtest: benchBacktest,
};
for (const name of ['SURETY_URL', 'SURETY_DATABASE_URL']) delete process.env[name];
const chosen = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), 'surety-bench-'));

try {
  for (const [name, bench] of Object.entries(BENCHES)) {
    if (chosen.length === 0 || chosen.includes(name)) await bench(folder);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
