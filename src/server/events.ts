// Live events. They come from the ledger, so every server gives the same, and a reader that was away misses none.
import { ReadableStream } from 'node:stream/web';
import { setTimeout } from 'node:timers/promises';
import { PAGE_ROWS } from '../ledger/vault.ts';
import { isStillInForce } from '../runtime/tokens.ts';
import type { Asked, Site } from './route.ts';

const POLL_MS = 200;
/** A proxy in between closes a stream that is silent for long. */
const HEARTBEAT_MS = 15_000;
const SHOWN = [
  'type',
  'time',
  'agent',
  'conversation',
  'turn',
  'review',
  'kind',
  'tool',
  'decision',
  'outcome',
];

async function* events({ token, signal }: Asked, { ledger }: Site, from: number): AsyncGenerator<Buffer> {
  const { vault } = ledger;
  const ending = signal();
  let [next, spoke] = [from, Number.NEGATIVE_INFINITY];

  while (!ending.aborted) {
    const rows = await vault.store.readRows(next, PAGE_ROWS);
    if (rows.length > 0 || performance.now() - spoke > HEARTBEAT_MS) {
      if (!(await isStillInForce(ledger, token))) return;
      const lines = rows.map(
        (row) => `id: ${row.position}\ndata: ${JSON.stringify(vault.read(row).entry, SHOWN)}\n\n`,
      );
      yield Buffer.from(lines.join('') || ':\n\n');
      [next, spoke] = [next + rows.length, performance.now()];
    }
    await setTimeout(rows.length < PAGE_ROWS ? POLL_MS : 0);
  }
}

/** The stream of entries from now on, or from after `Last-Event-ID`. It ends when its token does. */
export async function eventsFrom(asked: Asked, site: Site): Promise<Response> {
  const last = asked.header('last-event-id') ?? '';
  const from = /^\d{1,15}$/.test(last) ? Number(last) + 1 : await site.ledger.vault.store.size();
  return new Response(ReadableStream.from(events(asked, site, from)), {
    headers: { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' },
  });
}
