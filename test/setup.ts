import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll } from 'vitest';

// No test may fall back on the home of whoever runs it.
const fallback = mkdtempSync(join(tmpdir(), 'surety-test-'));
process.env.SURETY_HOME = join(fallback, 'home');
for (const name of ['URL', 'TOKEN', 'DATABASE_URL']) delete process.env[`SURETY_${name}`];
afterAll(() => rmSync(fallback, { recursive: true, force: true }));

// These frameworks report home unless they are told not to.
Object.assign(process.env, {
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  MASTRA_TELEMETRY_DISABLED: '1',
  LANGSMITH_TRACING: 'false',
});

fc.configureGlobal({ seed: Number(process.env.SEED ?? 20270103) });
