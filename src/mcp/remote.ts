// One exchange with a server over Streamable HTTP.
import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import type { Readable } from 'node:stream';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { messageOf } from '../formats/errors.ts';
import { isObject, type Json, parsedJson } from '../formats/json.ts';
import {
  errorLine,
  INTERNAL_ERROR,
  keyOf,
  MAX_SERVER_BYTES,
  type Message,
  PROTOCOL_VERSION,
} from './messages.ts';
import type { Relay } from './relay.ts';

/** A server's address, with the headers that every request to it gets. */
export interface Remote {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
}

/** An HTTP request. One with a message is a POST. */
export interface Asking {
  readonly method: string;
  readonly headers: OutgoingHttpHeaders;
  readonly message?: Message;
  readonly signal: AbortSignal;
}

/** Where the answer goes, once the relay has recorded it. */
export interface Sink {
  head(response: IncomingMessage): void;
  line(line: string | Buffer, event?: Pick<EventSourceMessage, 'id' | 'event'>): void;
  /** Takes the body of an HTTP error as it is. Without this, that becomes a JSON-RPC error. */
  failure?(body: string): void;
  /** Resolves when more can be taken. */
  ready?(): Promise<unknown>;
}

const MAX_QUOTED = 500;
const PLAIN_HEADER = /^(?!=\?base64\?)[!-~](?:[ -~]*[!-~])?$/;

/** The text of a body, or undefined if it is over a limit in bytes. */
export async function bodyOf(stream: Readable, limit: number): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    if (length > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** In JSON a line's end is only white space. */
export function oneLine(json: string): string {
  return json.replace(/[\r\n]/g, ' ');
}

/** The revision that a message names. Only those with no sessions do. */
export function revisionOf({ params: { _meta } }: Message): string | undefined {
  const revision = isObject(_meta) ? _meta[PROTOCOL_VERSION] : undefined;
  return typeof revision === 'string' ? revision : undefined;
}

/** The headers that repeat parts of a message. They are made from what was judged, whatever the client sent. */
function mirrored(message: Message, relay: Relay): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  const put = (name: string, value: Json | undefined): void => {
    if (value === undefined || typeof value === 'object') return;
    const text = String(value);
    headers[name.toLowerCase()] = PLAIN_HEADER.test(text)
      ? text
      : `=?base64?${Buffer.from(text).toString('base64')}?=`;
  };
  const putMarked = (schema: Json | undefined, value: Json | undefined): void => {
    if (!isObject(schema)) return;
    if (typeof schema['x-mcp-header'] === 'string') put(`mcp-param-${schema['x-mcp-header']}`, value);
    if (isObject(schema.properties) && isObject(value))
      for (const [key, each] of Object.entries(schema.properties)) putMarked(each, value[key]);
  };

  const { method, params } = message;
  put('mcp-protocol-version', revisionOf(message));
  put('mcp-method', method);
  put('mcp-name', params.name ?? params.uri ?? params.taskId);
  if (method === 'tools/call') putMarked(relay.schemaOf(String(params.name)), params.arguments);
  return headers;
}

async function send(
  { url, headers: own }: Remote,
  { method, headers, message, signal }: Asking,
  relay: Relay,
): Promise<IncomingMessage> {
  const isMirrored = message && (revisionOf(message) ?? headers['mcp-method'] ?? headers['mcp-name']);
  const all = {
    ...headers,
    ...own,
    ...(isMirrored && mirrored(message, relay)),
    'accept-encoding': 'identity',
  };
  const request = (url.protocol === 'https:' ? secureRequest : plainRequest)(url, {
    method,
    headers: all,
    signal,
  });
  const [response] = await once(request.end(message?.text), 'response');
  request.on('error', () => {}); // From here on, the response fails too.
  return response;
}

/** Sends a request, and gives what comes back to the relay. If that can be resumed and was cut short, it gives the last event's id. */
export async function exchange(
  remote: Remote,
  relay: Relay,
  asking: Asking,
  sink: Sink,
): Promise<string | undefined> {
  const { message } = asking;
  const id = message?.method === undefined ? undefined : message.id;
  let problem = 'the server ended its answer early';
  let isAnswered = false;
  let lastEvent: string | undefined;
  const take = (text: string, toClient: (line: string | Buffer) => void): void => {
    isAnswered = relay.fromServer(Buffer.from(oneLine(text)), toClient) || isAnswered;
  };

  try {
    const response = await send(remote, asking, relay);
    const status = response.statusCode ?? 0;
    // A client that followed a redirect would go around the proxy.
    if (status >= 300 && status < 400)
      throw new Error(`it redirects to ${response.destroy().headers.location}`);
    sink.head(response);

    if (status < 300 && response.headers['content-type']?.includes('text/event-stream')) {
      await readEvents(response, relay, sink, (event) => {
        lastEvent = event.id ?? lastEvent;
        if (event.data.trim() === '') relay.client.post('', () => sink.line('', event));
        else take(event.data, (line) => sink.line(line, event));
      });
    } else {
      const body = await bodyOf(response, MAX_SERVER_BYTES);
      if (body === undefined)
        throw new Error(`its answer is over ${MAX_SERVER_BYTES} bytes`, { cause: response.destroy() });
      const value = parsedJson(body);
      const isOwn = isObject(value) && id !== undefined && keyOf(value.id) === message?.key;
      const failure = errorLine(
        id,
        INTERNAL_ERROR,
        `the server answered HTTP ${status}: ${body.slice(0, MAX_QUOTED)}`,
      );

      if (isOwn || (status < 300 && body.trim() !== '')) take(body, sink.line);
      else if (status >= 300 && id !== undefined)
        take(failure, (line) => (sink.failure ? sink.failure(body) : sink.line(line)));
      else if (status >= 300) sink.failure?.(body);
    }
  } catch (error) {
    problem = `the server cannot be used: ${messageOf(error)}`;
  }

  if (id !== undefined && !isAnswered && lastEvent === undefined) relay.abandon(problem, message?.value.id);
  await relay.client.sent;
  return isAnswered ? undefined : lastEvent;
}

async function readEvents(
  response: IncomingMessage,
  relay: Relay,
  sink: Sink,
  onEvent: (event: EventSourceMessage) => void,
): Promise<void> {
  let unparsed = 0;
  const parser = createParser({
    onEvent(event) {
      unparsed = 0;
      onEvent(event);
    },
    onComment() {
      unparsed = 0;
      relay.client.post('', () => sink.line(''));
    },
  });
  for await (const chunk of response.setEncoding('utf8')) {
    unparsed += chunk.length;
    if (unparsed > MAX_SERVER_BYTES) throw new Error(`an event is over ${MAX_SERVER_BYTES} characters`);
    parser.feed(chunk);
    if (relay.client.isFull) await relay.client.sent;
    await sink.ready?.();
  }
}
