// A server's log, oldest first, as a home gives it.
import { setTimeout } from 'node:timers/promises';
import type { Paged } from '../runtime/finding.ts';
import { fits, type LogFilter, type Logged } from '../runtime/history.ts';
import type { Line } from './line.ts';

const FOLLOW_MS = 500;

/** The position of the match that is `count` from the end. With a count of 0, that of the end. */
async function startOfLast(line: Line, filter: LogFilter, count: number): Promise<number> {
  let left = count;
  for (let query = ''; ; ) {
    const { items, next } = await line.ask<Paged<Logged>>(`GET /v1/log?limit=200${query}`);
    for (const { entry, position } of items) {
      if (left === 0) return position + 1;
      if (fits(entry, filter)) left -= 1;
    }
    if (next === undefined) return 0;
    query = `&cursor=${next}`;
  }
}

/** The entries that match a filter. */
export async function* logAt(line: Line, filter: LogFilter = {}): AsyncGenerator<Logged> {
  let from = filter.last === undefined ? 0 : await startOfLast(line, filter, filter.last);
  for (;;) {
    const { items } = await line.ask<Paged<Logged>>(`GET /v1/log?limit=200&from=${from}`);
    yield* items.filter(({ entry }) => fits(entry, filter));
    const last = items.at(-1);
    if (last) from = last.position + 1;
    else if (filter.follow?.aborted === false) await setTimeout(FOLLOW_MS);
    else return;
  }
}
