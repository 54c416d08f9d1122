// What a request must pass before a route sees it: its host and origin, its token and role, its rate and its size.
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { packages } from '../catalog/packages.ts';
import type { TokenCodes } from '../formats/codes.ts';
import { SuretyError } from '../formats/errors.ts';
import { holderOf, tokens } from '../runtime/tokens.ts';
import type { Route, Site } from './route.ts';

/** The requests a second that an address may make without a good token. */
const STRANGERS_RATE = 20;
const MAX_BUCKETS = 10_000;
const DEFAULT_LIMIT = 2 ** 20;

/** One server's checks. */
export class Door {
  readonly #site: Site;
  readonly #rate: number;
  readonly #url: URL | undefined;
  #gathering: Promise<void> | undefined;
  readonly #buckets = new Map<string, { left: number; time: number }>();

  /** `rate` is the requests a second that one token may make, and `url` where people reach the server. */
  constructor(site: Site, rate: number, url: URL | undefined) {
    [this.#site, this.#rate, this.#url] = [site, rate, url];
  }

  /** A page on another site can have its own name point here, or post here. Neither works on a bare address. */
  checkOrigin({ headers: { host = '', origin } }: IncomingMessage): void {
    const name = host.replace(/:\d+$/, '').toLowerCase();
    if (name !== 'localhost' && name !== this.#url?.hostname && !isIP(name.replace(/^\[|\]$/g, '')))
      throw new SuretyError('forbidden', 'the server does not answer to this host name', {
        help: 'Start it with `--url`.',
      });
    if (origin !== undefined && origin !== `http://${host}` && origin !== this.#url?.origin)
      throw new SuretyError('forbidden', "the request is from another site's page");
  }

  /** Counts a request that has no good token. */
  countStranger({ socket }: IncomingMessage): void {
    this.#count(socket.remoteAddress ?? '', STRANGERS_RATE);
  }

  /** The request's token, if that may call the route. */
  async admit(request: IncomingMessage, { roles }: Pick<Route, 'roles'>): Promise<TokenCodes> {
    const { ledger, served } = this.#site;
    const [, secret] = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '') ?? [];
    this.#gathering ??= setImmediate().then(() => {
      this.#gathering = undefined;
    });
    await this.#gathering; // Requests that came together then share their reads, and their commit.
    const token =
      secret &&
      (await ledger.step([tokens, packages], (page) => {
        served.follow(page);
        return holderOf(page, secret);
      }));
    if (!token || token.once) {
      this.countStranger(request);
      throw new SuretyError(
        'unauthorized',
        secret ? 'the token is not known, has expired or was revoked' : 'the request needs a token',
        {
          help: 'An admin makes one with `surety token create`. Send it as `Authorization: Bearer TOKEN`.',
        },
      );
    }
    this.#count(token.digest, this.#rate);
    if (!roles.includes(token.role))
      throw new SuretyError(
        'forbidden',
        `this needs a token of the role ${roles.join(' or ')}, and not ${token.role}`,
      );
    return token;
  }

  /** A bucket holds two seconds' worth. */
  #count(key: string, rate: number): void {
    const time = performance.now();
    if (this.#buckets.size >= MAX_BUCKETS) this.#buckets.clear();
    const bucket = this.#buckets.get(key) ?? { left: 2 * rate, time };
    const left = Math.min(2 * rate, bucket.left + ((time - bucket.time) * rate) / 1000);
    if (left < 1) throw new SuretyError('busy', `there have been over ${rate} requests a second`);
    this.#buckets.set(key, { left: left - 1, time });
  }
}

/** A request's body. Past its limit, no more of it is kept. */
export function readBody(request: IncomingMessage, limit = DEFAULT_LIMIT): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void => reject(new SuretyError('too-large', `the body is over ${limit} bytes`));
    if (Number(request.headers['content-length']) > limit) return refuse();
    const chunks: Buffer[] = [];
    let length = 0;
    request
      .on('data', (chunk: Buffer) => {
        length += chunk.length;
        if (length > limit) refuse();
        else chunks.push(chunk);
      })
      .on('end', () => resolve(Buffer.concat(chunks)))
      .on('error', () => reject(new SuretyError('bad-input', 'the body was cut short')));
  });
}
