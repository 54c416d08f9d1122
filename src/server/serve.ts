// Starting a server, and stopping it without dropping a request.
import { once, setMaxListeners } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createAdaptorServer } from '@hono/node-server';
import { readDrill } from '../assurance/live.ts';
import { Packages } from '../catalog/packages.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { HomeOptions } from '../ledger/vault.ts';
import { Home } from '../library/home.ts';
import { appOf } from './app.ts';
import { Door } from './door.ts';
import { Metrics } from './metrics.ts';
import type { Site } from './route.ts';
import { Served } from './served.ts';
import { Webhook } from './webhooks.ts';
import { Worker } from './work.ts';

/** How to serve. */
export interface ServeOptions extends HomeOptions, Pick<Site, 'log'> {
  readonly port: number;
  readonly host?: string;
  /** Where people reach it, if that is through a name or a proxy. */
  readonly url?: string;
  /** The requests a second that one token may make. */
  readonly rate?: number;
  /** Policy files to put in force. */
  readonly policies?: readonly string[];
  /** The file of the live red team's drill. */
  readonly redteam?: string;
  readonly webhooks?: readonly string[];
}

/** A server that is listening. */
export interface Running {
  readonly url: string;
  readonly home: Home;
  close(): Promise<void>;
}

const DEFAULT_RATE = 2000;
/** Longer than a load balancer keeps an idle connection. */
const KEEP_ALIVE_MS = 75_000;
const [GRACE_MS, IDLE_CHECK_MS] = [10_000, 50];

async function listen(server: Server, port: number, host: string): Promise<string> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    throw new SuretyError('bad-input', `the server cannot listen: ${messageOf(cause)}`, {
      help: 'Give another `--port`.',
      cause,
    });
  }
  const { address, port: taken } = server.address() as AddressInfo;
  return `http://${/^(?:0\.0\.0\.0|::)$/.test(address) ? '127.0.0.1' : address.includes(':') ? `[${address}]` : address}:${taken}`;
}

/** Lets the requests under way end. A connection is closed as soon as it is idle. */
async function drain(server: Server): Promise<void> {
  const closed = once(server.close(), 'close');
  const timers = [
    setInterval(() => server.closeIdleConnections(), IDLE_CHECK_MS),
    setTimeout(() => server.closeAllConnections(), GRACE_MS),
  ];
  await closed;
  timers.forEach(clearTimeout);
}

/** Opens a home, and serves it. */
export async function serve(options: ServeOptions): Promise<Running> {
  const { port, host = '127.0.0.1', rate = DEFAULT_RATE, policies = [], log } = options;
  const given = options.url === undefined ? undefined : URL.parse(options.url);
  demand(
    given !== null && /^(?:https?:\/|undefined)$/.test(String(given && given.protocol + given.pathname)),
    '`--url` must be like https://surety.example, with no path',
  );
  demand(rate > 0, '`--rate` must be 1 or more');

  const ledger = await Ledger.open(options);
  try {
    const closing = new AbortController();
    setMaxListeners(0, closing.signal);
    const packages = new Packages(ledger);
    const site: Site = {
      ledger,
      packages,
      log,
      home: new Home(ledger),
      served: new Served(ledger, packages, policies.concat(options.redteam ?? [])),
      drill: options.redteam === undefined ? undefined : readDrill(options.redteam),
      metrics: new Metrics(),
      closing: closing.signal,
    };
    const webhooks = (options.webhooks ?? []).map((each) => new Webhook(each, site));
    for (const file of policies) {
      const { name, atStart } = await site.served.push(file, { atStart: true });
      log('policy', { agent: name, inForce: atStart ? file : `what was sent after ${file} last changed` });
    }

    const server = createAdaptorServer({ fetch: appOf(site, new Door(site, rate, given)).fetch }) as Server;
    server.keepAliveTimeout = KEEP_ALIVE_MS;
    const local = await listen(server, port, host);
    const url = given?.origin ?? local;
    const working = new Worker(site).run(webhooks, url);

    let closed: Promise<void> | undefined;
    async function close(): Promise<void> {
      closing.abort();
      await Promise.all([drain(server), working]);
      await ledger.close();
    }
    return { url, home: site.home, close: () => (closed ??= close()) };
  } catch (error) {
    await ledger.close();
    throw error;
  }
}
