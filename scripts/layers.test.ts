import { expect, test } from 'vitest';
import { layerProblems } from './layers.ts';

test.each([
  ['ledger/a.ts', "import { b } from '../runtime/b.ts';", /above it/],
  ['runtime/a.ts', "await import('../cli/b.ts');", /above it/],
  ['policy/a.ts', "import { readFileSync } from 'node:fs';", /no I\/O/],
  ['formats/a.ts', "import * as z from 'zod';", /only Node/],
  ['verify.ts', "export { b } from './ledger/b.ts';", /above it/],
  ['utils/a.ts', '', /no layer/],
])('%s may not have %j', (file, source, problem) => {
  expect(layerProblems(file, source)).toEqual([expect.stringMatching(problem)]);
});

test('an import may point down', () => {
  expect(layerProblems('runtime/a.ts', "import { b } from '../policy/b.ts';")).toEqual([]);
});
