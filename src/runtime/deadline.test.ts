import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { deadline } from './deadline.ts';

test('a deadline outlives a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const signal = deadline(200, new AbortController().signal);
  const aborted = once(signal, 'abort');
  await setTimeout(1);
  runInNewContext('gc')();
  await aborted;
  expect(signal.reason.name).toBe('TimeoutError');
});
