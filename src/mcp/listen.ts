// The proxy for clients on Streamable HTTP. It listens on loopback alone, since it has no credentials of its own to check.
import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, SuretyError } from '../formats/errors.ts';
import type { Gate } from '../runtime/gate.ts';
import { SIGNALS } from './child.ts';
import { childLink, isRequest, type Link, remoteLink } from './links.ts';
import { errorLine, INVALID_REQUEST, MAX_CLIENT_BYTES, type Message, readMessage } from './messages.ts';
import type { ProxyOptions } from './proxy.ts';
import { bodyOf, oneLine } from './remote.ts';
import { Reply } from './reply.ts';

/** A link, with how much it is being used. */
interface Kept {
  readonly link: Promise<Link>;
  /** The keys of the requests that are open on it. */
  readonly open: Set<string | Reply>;
  usedAt: number;
}

/** A request that is not passed on. */
class Rejection extends Error {
  readonly status: number;
  readonly line: string;

  constructor(
    status: number,
    problem: string,
    { id, code = INVALID_REQUEST }: { id?: string; code?: number } = {},
  ) {
    super(problem);
    this.status = status;
    this.line = errorLine(id, code, problem);
  }
}

const LOOPBACK = /^(?:https?:\/\/)?(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/i;
const SESSION = 'mcp-session-id';
const MAX_LINKS = { remote: 1000, child: 64 };
const IDLE_MS = 3_600_000;
const SWEEP_MS = 60_000;

/** A page on another site can send requests to loopback, and by DNS can even pass for the same origin. */
async function messageIn(request: IncomingMessage): Promise<Message | undefined> {
  const { host = '', origin = host, 'content-type': type = '' } = request.headers;
  if (!LOOPBACK.test(host) || !LOOPBACK.test(origin))
    throw new Rejection(403, 'this `Host` or `Origin` is not allowed');
  if (request.url?.split('?')[0] !== '/mcp') throw new Rejection(404, 'MCP is at /mcp');
  if (request.method === 'GET' || request.method === 'DELETE') return undefined;
  if (request.method !== 'POST') throw new Rejection(405, 'use POST, GET or DELETE');
  if (!/^application\/json(?:; ?charset="?utf-8"?)?$/i.test(type))
    throw new Rejection(415, 'the body must be `application/json`, in UTF-8');

  const body = await bodyOf(request, MAX_CLIENT_BYTES);
  if (body === undefined) throw new Rejection(413, `the message is over ${MAX_CLIENT_BYTES} bytes`);
  const message = readMessage(oneLine(body));
  if ('problem' in message) throw new Rejection(400, message.problem, message);
  return message;
}

/** The conversations: one for each session, and without sessions one for each credential. */
class Links {
  readonly #gate: Gate;
  readonly #options: ProxyOptions;
  readonly #kept = new Map<string, Kept>();
  readonly #closing = new Set<Promise<unknown>>();

  constructor(gate: Gate, options: ProxyOptions) {
    this.#gate = gate;
    this.#options = options;
  }

  async serve(request: IncomingMessage, response: ServerResponse, reply: Reply): Promise<void> {
    const message = await messageIn(request);
    const isChild = 'command' in this.#options.server;
    let session = request.headers[SESSION];
    const caller = hash('sha256', request.headers.authorization ?? '', 'hex');

    if (isChild && message?.method === 'initialize') {
      session = randomUUID();
      response.setHeader(SESSION, session);
    } else if (isChild && (session ? !this.#kept.has(`session ${session}`) : !message)) {
      throw new Rejection(session ? 404 : 405, 'there is no such session');
    }

    // Callers with no session choose their ids alone, so a request whose id is taken goes to another link.
    const use = message && isRequest(message) ? message.key : reply;
    let key = session ? `session ${session}` : caller;
    while (!session && this.#kept.get(key)?.open.has(use)) key += '+';

    if (isChild && request.method === 'DELETE') {
      this.close((each) => each === key);
      return reply.end();
    }
    const kept = this.#kept.get(key) ?? this.#open(key);
    kept.open.add(use);
    reply.signal.addEventListener('abort', () => {
      kept.open.delete(use);
      kept.usedAt = performance.now();
      if (request.method === 'DELETE' && response.statusCode < 300) this.close((each) => each === key);
    });
    const link = await kept.link;
    if (!reply.signal.aborted) link.take(request, reply, message);
  }

  /** Ends some conversations. It resolves when all that are ending have. */
  close(chooses: (key: string, kept: Kept) => boolean): Promise<unknown> {
    for (const [key, kept] of this.#kept) {
      if (!chooses(key, kept)) continue;
      this.#kept.delete(key);
      const closing: Promise<unknown> = kept.link
        .then((link) => link.close())
        .catch(() => {})
        .finally(() => this.#closing.delete(closing));
      this.#closing.add(closing);
    }
    return Promise.all(this.#closing);
  }

  #open(key: string): Kept {
    const { server } = this.#options;
    if (this.#kept.size >= MAX_LINKS['url' in server ? 'remote' : 'child']) {
      const [idlest] = [...this.#kept.values()]
        .filter(({ open }) => open.size === 0)
        .sort((a, b) => a.usedAt - b.usedAt);
      if (!idlest) throw new Rejection(503, 'too many clients are connected');
      this.close((_, kept) => kept === idlest);
    }

    const forget = (): void => void (this.#kept.get(key) === kept && this.#kept.delete(key));
    const link =
      'url' in server
        ? remoteLink(this.#gate, this.#options, server)
        : childLink(this.#gate, this.#options, server, forget);
    const kept: Kept = { link, open: new Set(), usedAt: performance.now() };
    link.catch(forget);
    this.#kept.set(key, kept);
    return kept;
  }
}

/** Listens until a signal comes, and gives the exit status. */
export async function serveHttp(gate: Gate, options: ProxyOptions): Promise<number> {
  const links = new Links(gate, options);
  const server = createServer((request, response) => {
    const reply = new Reply(response);
    links.serve(request, response, reply).catch((error: unknown) => {
      const { status, line, message } =
        error instanceof Rejection ? error : new Rejection(502, messageOf(error));
      if (status === 502) options.warn(message);
      reply.start(status, { connection: 'close' });
      reply.last(line);
    });
  });

  await once(server.listen(options.listen, '127.0.0.1'), 'listening').catch((cause: unknown) => {
    throw new SuretyError('bad-input', `port ${options.listen} cannot be used: ${messageOf(cause)}`, {
      cause,
    });
  });
  const stopped = Promise.race(SIGNALS.map((signal) => once(process, signal)));
  options.warn(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`);
  const sweep = setInterval(
    () => links.close((_, { open, usedAt }) => open.size === 0 && performance.now() - usedAt > IDLE_MS),
    SWEEP_MS,
  );

  await stopped;
  clearInterval(sweep);
  server.close();
  await links.close(() => true);
  server.closeAllConnections();
  return 0;
}
