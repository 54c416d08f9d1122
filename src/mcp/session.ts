// A client on stdio knows nothing of HTTP, so Surety keeps the session with a remote server in its place.
import { once } from 'node:events';
import { Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { isObject, type Json, parsedJson } from '../formats/json.ts';
import { type Upstream, writeLine } from './child.ts';
import { keyOf, type Message, readMessage } from './messages.ts';
import type { Relay } from './relay.ts';
import { exchange, type Remote, revisionOf } from './remote.ts';

const RENEWAL_ID = 'surety-renewal';
const RETRY_MS = 1000;
/** How long answers may still take, once the client has no more to say. */
const LAST_ANSWERS_MS = 5000;

/** Connects a relay to a remote server. Its lines go to standard output. */
export function connectRemote(remote: Remote, relay: Relay): Upstream {
  const session: Record<string, string> = {};
  let [initialize, renewal] = [undefined as Message | undefined, Promise.resolve()];
  const ending = new AbortController();
  const open = new Map<string, { stop: AbortController; done: Promise<void> }>();

  async function ask(
    method: string,
    signal: AbortSignal,
    message?: Message,
    lastEvent?: string,
  ): Promise<{ lastEvent?: string; isOk: boolean }> {
    const headers = {
      accept: 'application/json, text/event-stream',
      ...(message && { 'content-type': 'application/json' }),
      ...(lastEvent !== undefined && { 'last-event-id': lastEvent }),
      ...(message?.method !== 'initialize' && session),
    };
    const sent = session['mcp-session-id'];
    let isOk = false;
    const last = await exchange(
      remote,
      relay,
      { method, headers, message, signal },
      {
        head({ statusCode, headers: { 'mcp-session-id': id } }) {
          isOk = statusCode === 200;
          const isLost =
            statusCode === 404 &&
            method === 'POST' &&
            sent !== undefined &&
            sent === session['mcp-session-id'];
          if (isLost) renewal = renew();
          if (typeof id === 'string') session['mcp-session-id'] = id;
        },
        line(line) {
          const { result } =
            message?.method === 'initialize' ? ((parsedJson(String(line)) ?? {}) as { result?: Json }) : {};
          if (isObject(result) && result.protocolVersion)
            session['mcp-protocol-version'] = String(result.protocolVersion);
          if (line.length > 0 && !(message?.value.id === RENEWAL_ID && message.method === 'initialize'))
            writeLine(process.stdout, line);
        },
        ready: async () => process.stdout.writableNeedDrain && once(process.stdout, 'drain'),
      },
    );
    return { lastEvent: last, isOk };
  }

  const pause = (signal: AbortSignal): Promise<boolean> =>
    setTimeout(RETRY_MS, true, { signal }).catch(() => false);

  /** Resuming a stream asks for the rest of an answer, and never repeats the request. */
  async function post(message: Message, signal: AbortSignal): Promise<void> {
    if (message.method === 'initialize') initialize = message;
    await renewal;
    let { lastEvent } = await ask('POST', signal, message);
    if (message.method === 'notifications/initialized') void listen();
    if (lastEvent === undefined) return;
    while (lastEvent !== undefined && (await pause(signal)))
      ({ lastEvent } = await ask('GET', signal, undefined, lastEvent));
    relay.abandon('the server ended its answer early', message.value.id ?? null);
  }

  /** The client cannot see that the server has forgotten its session, so a new one is begun for its next request. */
  async function renew(): Promise<void> {
    delete session['mcp-session-id'];
    for (const value of [
      { ...initialize?.value, id: RENEWAL_ID },
      { jsonrpc: '2.0', method: 'notifications/initialized' },
    ])
      await ask('POST', ending.signal, readMessage(JSON.stringify(value)) as Message);
    void listen();
  }

  async function listen(): Promise<void> {
    let last: string | undefined;
    do {
      const { lastEvent = last, isOk } = await ask('GET', ending.signal, undefined, last);
      if (!isOk) return;
      last = lastEvent;
    } while (await pause(ending.signal));
  }

  const input = new Writable({
    decodeStrings: false,
    write(line: string, _, next) {
      const message = readMessage(line.trimEnd()) as Message;
      // Without sessions, a request is cancelled by closing its stream.
      const cancelled = message.method === 'notifications/cancelled' && !session['mcp-protocol-version'];
      if (cancelled) open.get(keyOf(message.params.requestId))?.stop.abort();
      if (cancelled && !revisionOf(message)) return next();

      const stop = new AbortController();
      const done = post(message, AbortSignal.any([stop.signal, ending.signal]));
      // A request must not overtake the notification before it, and need not wait for another request.
      if (message.id === undefined || message.method === undefined) return void done.then(() => next());
      open.set(message.key, { stop, done });
      void done.then(() => open.get(message.key)?.done === done && open.delete(message.key));
      next();
    },
  });

  async function close(): Promise<number> {
    await once(input, 'close');
    const answers = Promise.all([...open.values()].map(({ done }) => done));
    await Promise.race([answers, setTimeout(LAST_ANSWERS_MS, undefined, { ref: false })]);
    ending.abort();
    if (session['mcp-session-id']) await ask('DELETE', AbortSignal.timeout(RETRY_MS));
    return 0;
  }

  return {
    input,
    closed: close(),
    stop() {
      ending.abort();
      input.destroy();
    },
  };
}
