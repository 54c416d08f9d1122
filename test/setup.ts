import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll } from 'vitest';

// No test may fall back on the home of whoever runs it.
const fallback = mkdtempSync(join(tmpdir(), 'surety-test-'));
process.env.SURETY_HOME = join(fallback, 'home');
afterAll(() => rmSync(fallback, { recursive: true, force: true }));

fc.configureGlobal({ seed: Number(process.env.SEED ?? 20270103) });
