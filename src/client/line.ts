// Requests to a server. It uses Node's own client, which a hook can load in far less time than `fetch`.

import { readFileSync } from 'node:fs';
import type { Agent, IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { demand, type ErrorCode, hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText, isObject, parsedJson } from '../formats/json.ts';
import type { ServerOptions } from './where.ts';

/** One request. A body that is text or bytes is sent as it is. */
export interface Sending {
  readonly body?: unknown;
  readonly type?: string;
  readonly signal?: AbortSignal;
  /** How long the server may be silent. */
  readonly seconds?: number;
}

/** How long to wait before asking again, in milliseconds, given a reply and how many have come. Undefined gives up. */
export type Patience = (
  status: number,
  retryAfter: string | undefined,
  attempt: number,
) => number | undefined;

const DEFAULT_SECONDS = 20;
const [MAX_BUSY, BUSY_MS] = [5, 250];

/** A call is waiting, so only a short rush is waited out. */
const briefly: Patience = (status, _, attempt) =>
  status === 429 && attempt <= MAX_BUSY ? BUSY_MS * attempt : undefined;

function tokenOf({ token }: ServerOptions): string {
  const { SURETY_TOKEN: variable = '', SURETY_TOKEN_FILE: file } = process.env;
  const secret = (token ?? (file ? decodeText(readFileSync(file)) : variable)).trim();
  if (!/^\w+$/.test(secret))
    throw new SuretyError('unauthorized', 'a server needs a token', {
      help: 'Set SURETY_TOKEN to what `surety token create` printed.',
    });
  return secret;
}

/** A token's line to its server. */
export class Line {
  readonly url: URL;
  readonly token: string;
  readonly #http: Pick<typeof import('node:http'), 'request' | 'Agent'>;
  readonly #agent: Agent;
  readonly #patience: Patience;

  constructor(server: string, options: ServerOptions = {}, patience = briefly) {
    this.#patience = patience;
    const url = URL.parse(server);
    demand(
      url !== null && /^https?:$/.test(url.protocol),
      "a server's URL must start with https:// or http://",
    );
    this.url = url;
    this.token = tokenOf(options);
    this.#http = process.getBuiltinModule(url.protocol === 'https:' ? 'node:https' : 'node:http');
    this.#agent = new this.#http.Agent({ keepAlive: true });
  }

  /** Sends a request such as `GET /v1/policy`, and gives its JSON. */
  async ask<Reply>(at: string, body?: unknown, sending?: Sending): Promise<Reply> {
    const reply = parsedJson(decodeText(await this.bytes(at, { ...sending, body })));
    if (!isObject(reply)) throw this.#unreachable('its reply is not JSON');
    return reply as Reply;
  }

  /** The same, for a reply's bytes. */
  async bytes(at: string, sending: Sending = {}): Promise<Buffer> {
    for (let attempt = 1; ; attempt++) {
      const {
        status = 0,
        retryAfter,
        bytes,
      } = await this.#exchange(at, sending).catch((error: unknown) => {
        throw this.#unreachable(messageOf(error));
      });
      if (status === 200) return bytes;
      const wait = this.#patience(status, retryAfter, attempt);
      if (wait !== undefined) {
        await sleep(wait);
        continue;
      }
      const { error } = (parsedJson(decodeText(bytes)) ?? {}) as {
        error?: { code: ErrorCode; message: string; help?: string };
      };
      throw typeof error?.message === 'string'
        ? new SuretyError(error.code, error.message, error)
        : this.#unreachable(`it answered with status ${status}`);
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  #unreachable(problem: string): SuretyError {
    return new SuretyError('unreachable', `the server at ${this.url.origin} cannot be reached: ${problem}`, {
      help: 'Check SURETY_URL, and that the server is up.',
    });
  }

  #exchange(
    at: string,
    sending: Sending,
    isRetry = false,
  ): Promise<{ status?: number; retryAfter?: string; bytes: Buffer }> {
    const { body, type = 'application/json', signal, seconds = DEFAULT_SECONDS } = sending;
    const [method, path = ''] = at.split(' ');
    const sent = typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': type };

    return new Promise((resolve, reject) => {
      const take = (response: IncomingMessage): void => {
        const chunks: Buffer[] = [];
        response.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
        response.on('end', () =>
          resolve({
            status: response.statusCode,
            retryAfter: response.headers['retry-after'],
            bytes: Buffer.concat(chunks),
          }),
        );
      };
      const request = this.#http.request(
        this.url,
        { method, path, headers, signal, agent: this.#agent, timeout: seconds * 1000 },
        take,
      );
      request.on('timeout', () => request.destroy(new Error(`it was silent for ${seconds} seconds`)));
      // A kept connection may have been closed at the other end. A call that is decided twice still runs only once.
      request.on('error', (error) =>
        request.reusedSocket && !isRetry && hasCode(error, 'ECONNRESET')
          ? resolve(this.#exchange(at, sending, true))
          : reject(error),
      );
      request.end(sent);
    });
  }
}
