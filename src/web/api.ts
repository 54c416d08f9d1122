// The console's requests. Its token is in local storage, which unlike a cookie no other port of this host can read.
import { createParser } from 'eventsource-parser';

const TOKEN = 'surety-token';
const [RETRY_MS, THROTTLE_MS] = [1000, 300];

/** What a live event says of an entry. */
export interface Happening {
  readonly type: string;
  readonly agent?: string;
  readonly turn?: string;
}

/** Whether anybody is signed in, and whether events are arriving. A `change` event follows each change. */
export const session = Object.assign(new EventTarget(), { isLive: false });

export function tokenNow(): string | null {
  return localStorage.getItem(TOKEN);
}

export function keepToken(token: string | null): void {
  if (token) localStorage.setItem(TOKEN, token);
  else localStorage.removeItem(TOKEN);
  session.dispatchEvent(new Event('change'));
}

/** Sends a request such as `GET /v1/agents`. It throws the server's own message. */
export async function request(at: string, body?: object, signal?: AbortSignal): Promise<Response> {
  const [method, path = ''] = at.split(' ');
  const headers = { authorization: `Bearer ${tokenNow()}`, 'content-type': 'application/json' };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal }).catch(
    () => {
      throw new Error('The server cannot be reached.');
    },
  );
  if (response.ok) return response;
  if (response.status === 401 && path.startsWith('/v1')) keepToken(null);
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error?.message ?? `The server answered with status ${response.status}.`);
}

export async function ask<Reply>(at: string, body?: object): Promise<Reply> {
  return (await request(at, body)).json();
}

type Listener = (happening?: Happening) => void;
const listeners = new Set<Listener>();

/** Has everything that is shown read again. */
export function refreshAll(): void {
  for (const listener of listeners) listener();
}

/** Calls `refresh` soon after anything that `matters`, and after any gap in the events. */
export function watch(matters: (happening: Happening) => boolean, refresh: () => void): () => void {
  let timer: number | undefined;
  const listener: Listener = (happening) => {
    if (!happening) return refresh();
    if (!matters(happening)) return;
    timer ??= window.setTimeout(() => {
      timer = undefined;
      refresh();
    }, THROTTLE_MS);
  };
  listeners.add(listener);
  return () => {
    clearTimeout(timer);
    listeners.delete(listener);
  };
}

function setLive(isLive: boolean): void {
  session.isLive = isLive;
  session.dispatchEvent(new Event('change'));
  if (isLive) refreshAll();
}

async function follow(signal: AbortSignal): Promise<void> {
  const reader = (await request('GET /v1/events', undefined, signal)).body
    ?.pipeThrough(new TextDecoderStream())
    .getReader();
  setLive(true);
  const parser = createParser({
    onEvent({ data }) {
      for (const listener of listeners) listener(JSON.parse(data));
    },
  });
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read())
    parser.feed(read.value);
}

/** Follows the server's events until `signal` is aborted. */
export async function listen(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await follow(signal).catch(() => {});
    if (signal.aborted) return;
    setLive(false);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
