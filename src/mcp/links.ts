// A conversation on the listening side: its relay, and the way from its HTTP requests to the server and back.
import type { IncomingMessage } from 'node:http';
import { isObject, parsedJson } from '../formats/json.ts';
import type { Launch } from '../runtime/cage.ts';
import type { Gate } from '../runtime/gate.ts';
import { connectChild, writeLine } from './child.ts';
import { keyOf, type Message } from './messages.ts';
import type { ProxyOptions } from './proxy.ts';
import { Relay } from './relay.ts';
import { exchange, type Remote } from './remote.ts';
import { passed, type Reply } from './reply.ts';

/** One conversation's way to the server. */
export interface Link {
  readonly relay: Relay;
  /** Takes an HTTP request, with its message if it is a POST. */
  take(request: IncomingMessage, reply: Reply, message?: Message): void;
  /** Ends the conversation. */
  close(): Promise<void>;
}

const SUBSCRIPTION = 'io.modelcontextprotocol/subscriptionId';
const STOP_AFTER_MS = 2000;
const BAD_GATEWAY = 502;
const ACCEPTED = 202;

/** Whether a message wants an answer. */
export function isRequest({ method, id }: Message): boolean {
  return method !== undefined && id !== undefined;
}

/** A link to a remote server. Each request is passed on as one request, with its headers, and so is its answer. */
export async function remoteLink(gate: Gate, options: ProxyOptions, remote: Remote): Promise<Link> {
  const relay = await Relay.open(gate, { ...options, toServer() {}, toClient() {} });

  function take(request: IncomingMessage, reply: Reply, given?: Message): void {
    let isSent = false;
    const forward = (message?: Message): void => {
      const asking = {
        method: request.method ?? '',
        headers: passed(request.headers),
        message,
        signal: reply.signal,
      };
      isSent = true;
      reply.start(BAD_GATEWAY);
      void exchange(remote, relay, asking, reply).then(() => reply.end());
    };
    if (!given) {
      forward();
      return;
    }

    if (isRequest(given))
      reply.signal.addEventListener('abort', () => isSent || relay.cancel(given.value.id));
    if (relay.fromClient(given, { toServer: forward, toClient: reply.last })) return;
    reply.start(ACCEPTED);
    reply.end();
  }
  return { relay, take, close: () => relay.close() };
}

/** A link to a server of its own, on stdio. `onExit` is called if that ends by itself. */
export async function childLink(
  gate: Gate,
  options: ProxyOptions,
  launch: Launch,
  onExit: () => void,
): Promise<Link> {
  /** The open streams, each with its request. One that a GET opened has none. */
  const streams = new Map<Reply, Message | undefined>();

  /** What is no answer goes with the request that it names, and otherwise on any stream that the session has. */
  function route(line: string | Buffer): void {
    const value = parsedJson(String(line));
    const params = isObject(value) && isObject(value.params) ? value.params : {};
    const subscription = isObject(params._meta) ? params._meta[SUBSCRIPTION] : undefined;
    const open = [...streams];
    const named = open.find(([, message]) => {
      const token = isObject(message?.params._meta) ? message.params._meta.progressToken : undefined;
      return (
        (subscription !== undefined && message?.key === keyOf(subscription)) ||
        (token !== undefined && token === params.progressToken)
      );
    });
    (named ?? open.find(([, message]) => !message) ?? (open.length === 1 ? open[0] : undefined))?.[0].line(
      line,
    );
  }

  const toServer = (line: string | Buffer): void => writeLine(child.input, line);
  const relay = await Relay.open(gate, { ...options, toServer, toClient: route });
  const child = await connectChild(launch, relay).catch(async (error: unknown) => {
    await relay.close();
    throw error;
  });
  const closed = child.closed.then(async () => {
    onExit();
    await relay.close();
    for (const reply of streams.keys()) reply.end();
  });

  function take(request: IncomingMessage, reply: Reply, message?: Message): void {
    if (message && !isRequest(message)) {
      relay.fromClient(message);
      reply.start(ACCEPTED);
      reply.end();
      return;
    }

    let isAnswered = false;
    if (!message || request.headers.accept?.includes('text/event-stream')) {
      reply.stream();
      streams.set(reply, message);
    }
    reply.signal.addEventListener('abort', () => {
      streams.delete(reply);
      if (!message || isAnswered) return;
      relay.fromClient(
        `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":${message.id}}}`,
      );
    });
    const toClient = (line: string | Buffer): void => {
      isAnswered = true;
      reply.last(line);
    };
    if (message) relay.fromClient(message, { toServer: ({ text }) => toServer(text), toClient });
  }

  async function close(): Promise<void> {
    await relay.drain();
    child.input.end();
    const timer = setTimeout(() => child.stop('SIGKILL'), STOP_AFTER_MS);
    await closed;
    clearTimeout(timer);
  }
  return { relay, take, close };
}
