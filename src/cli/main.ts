#!/usr/bin/env node
// The `surety` command. The hook runs on every tool call, so it skips the parser of commands, and loads one file.
import { createRequire } from 'node:module';

const [command, option, policy, more] = process.argv.slice(2);

if (command === 'hook' && option === '--policy' && policy !== undefined && more === undefined) {
  const { hook } = createRequire(import.meta.url)('./hook.cjs') as typeof import('./hook.ts');
  await hook({ policy });
} else {
  await import('./program.ts');
}
