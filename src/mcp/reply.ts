// The answer to one HTTP request of a client's: JSON, or a stream of events that are written as they come.
import { once } from 'node:events';
import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Sink } from './remote.ts';

/** Headers that belong to one connection, or to a body as it was sent. */
const NOT_PASSED =
  /^(?:host|origin|connection|keep-alive|te|trailer|upgrade|expect|proxy-.*|transfer-encoding|content-(?:length|encoding)|access-control-.*)$/;

/** The headers that pass through the proxy. */
export function passed(headers: IncomingHttpHeaders): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_PASSED.test(name)));
}

/** A response that is under way. */
export class Reply implements Sink {
  /** Aborted when it has ended, or the client has gone. */
  readonly signal: AbortSignal;
  readonly #response: ServerResponse;
  #isStream = false;

  constructor(response: ServerResponse) {
    const closing = new AbortController();
    this.signal = closing.signal;
    this.#response = response.on('close', () => closing.abort());
  }

  head({ statusCode = 0, headers }: IncomingMessage): void {
    this.start(statusCode, passed(headers));
  }

  /** Sets the status and the headers. A stream's are sent at once. */
  start(status: number, headers: OutgoingHttpHeaders = {}): void {
    this.#response.statusCode = status;
    for (const [name, value = ''] of Object.entries(headers)) this.#response.setHeader(name, value);
    this.#isStream = status < 300 && String(headers['content-type']).includes('text/event-stream');
    if (this.#isStream) this.#response.flushHeaders();
  }

  /** Starts a stream of events. */
  stream(headers: OutgoingHttpHeaders = {}): void {
    this.start(200, { ...headers, 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
  }

  readonly line: Sink['line'] = (line, { id, event } = {}) => {
    if (this.#response.writableEnded) return;
    if (!this.#isStream) {
      this.#response.setHeader('content-type', 'application/json').end(line);
      return;
    }
    const fields = [
      id !== undefined && `id: ${id}`,
      event && `event: ${event}`,
      line.length > 0 || id !== undefined ? `data: ${line}` : ':',
    ];
    this.#response.write(`${fields.filter(Boolean).join('\n')}\n\n`);
  };

  /** Writes the last line. */
  readonly last = (line: string | Buffer): void => {
    this.line(line);
    this.end();
  };

  failure(body: string): void {
    if (!this.#response.writableEnded) this.#response.end(body);
  }

  async ready(): Promise<void> {
    if (this.#response.writableNeedDrain) await once(this.#response, 'drain', { signal: this.signal });
  }

  end(): void {
    this.#response.end();
  }
}
