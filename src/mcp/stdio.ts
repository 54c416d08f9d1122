// The proxy on stdio: Surety's own streams face the client, and a child process is the server.
import type { ChildProcess, StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import spawn from 'cross-spawn';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { Lines, type LongLine } from '../formats/lines.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { booksOf } from '../runtime/books.ts';
import { Gate } from '../runtime/gate.ts';
import { Places } from '../runtime/places.ts';
import { guessId, INVALID_REQUEST, MAX_CLIENT_BYTES, MAX_SERVER_BYTES } from './messages.ts';
import type { Outbox } from './outbox.ts';
import { Relay, type Wiring } from './relay.ts';

/** How to run the proxy. */
export interface ProxyOptions extends Pick<Wiring, 'wait' | 'warn' | 'refused'> {
  readonly policy: Policy;
  readonly command: readonly [string, ...string[]];
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const SIGNAL_EXIT = 128;
/** How long a server's output may stay open after it has exited, as it does when a child of its own lives on. */
const LAST_WORDS_MS = 1000;
const NEWLINE = Buffer.from('\n');
const BLANK = /^\s*$/;

/** Runs a server behind the proxy until it ends, and gives its exit status. */
export async function runProxy(options: ProxyOptions): Promise<number> {
  const { policy, command, warn } = options;
  if (policy.mode === 'off') {
    warn('the policy says `mode: off`, so no call is decided or recorded');
    return exitOf(await start(command, 'inherit'));
  }
  if (policy.mode === 'observe')
    warn('the policy says `mode: observe`, so every call runs, whatever is decided');

  const ledger = await Ledger.open();
  try {
    const places = new Places(policy, ledger.vault.folder);
    for (const argument of command.slice(1)) places.addRoot(argument.replace(/^--[\w-]+=/, ''));
    return await relayTo(new Gate(policy, booksOf(ledger), places), options);
  } finally {
    await ledger.close();
  }
}

async function relayTo(gate: Gate, options: ProxyOptions): Promise<number> {
  let input: Writable | undefined;
  const relay = await Relay.open(gate, {
    ...options,
    toServer: (line) => input && writeLine(input, line),
    toClient: (line) => writeLine(process.stdout, line),
  });

  try {
    const server = await start(options.command, ['pipe', 'pipe', 'inherit']);
    const exited = exitOf(server);
    const stdin = server.stdin as Writable;
    input = stdin.on('error', () => {}); // A server that has died is dealt with when it exits.
    process.stdout.on('error', () => stdin.end());

    void pump(process.stdin, MAX_CLIENT_BYTES, relay.server, stdin, (line) => fromClient(relay, line))
      .then(() => relay.drain())
      .then(() => stdin.end());
    const said = pump(server.stdout as Readable, MAX_SERVER_BYTES, relay.client, process.stdout, (line) =>
      fromServer(relay, line),
    );

    const status = await exited;
    process.stdin.destroy();
    await Promise.race([said, setTimeout(LAST_WORDS_MS, undefined, { ref: false })]);
    server.stdout?.destroy();
    if (status !== 0) options.warn(`the server exited with status ${status}`);
    return status;
  } finally {
    await relay.close();
  }
}

function fromClient(relay: Relay, line: Buffer | LongLine): void {
  if (!Buffer.isBuffer(line)) {
    relay.reject(guessId(line), INVALID_REQUEST, `the message is over ${MAX_CLIENT_BYTES} bytes`);
    return;
  }
  const text = line.toString();
  if (!BLANK.test(text)) relay.fromClient(text);
}

function fromServer(relay: Relay, line: Buffer | LongLine): void {
  if (Buffer.isBuffer(line)) {
    if (line.length > 1) relay.fromServer(line);
    return;
  }
  const id = guessId(line);
  const problem = `the server's answer is over ${MAX_SERVER_BYTES} bytes`;
  relay.abandon(problem, id === undefined ? undefined : JSON.parse(id));
}

function writeLine(stream: Writable, line: string | Buffer): void {
  if (stream.writable) stream.write(typeof line === 'string' ? `${line}\n` : Buffer.concat([line, NEWLINE]));
}

/** Feeds a stream's lines to the relay, no faster than they leave it. It resolves when the stream ends or fails. */
async function pump(
  from: Readable,
  limit: number,
  outbox: Outbox,
  to: Writable,
  take: (line: Buffer | LongLine) => void,
): Promise<void> {
  const lines = new Lines(limit);
  from.on('data', async (chunk: Buffer) => {
    for (const line of lines.push(chunk)) take(line);
    if (!outbox.isFull && !to.writableNeedDrain) return;

    from.pause();
    await outbox.sent;
    if (to.writableNeedDrain) await once(to, 'drain').catch(() => {});
    from.resume();
  });
  await once(from, 'end').catch(() => {});
  for (const line of lines.end()) take(line);
}

async function start([file, ...args]: ProxyOptions['command'], stdio: StdioOptions): Promise<ChildProcess> {
  try {
    const server = spawn(file, args, { stdio });
    await once(server, 'spawn');
    return server;
  } catch (cause) {
    throw new SuretyError('bad-input', `the server \`${file}\` could not be started: ${messageOf(cause)}`, {
      help: 'After `--`, give the command and each of its arguments as a separate word.',
      cause,
    });
  }
}

async function exitOf(server: ChildProcess): Promise<number> {
  const forward = (signal: NodeJS.Signals): void => void server.kill(signal);
  for (const signal of SIGNALS) process.on(signal, forward);
  const [status, signal] = (await once(server, 'exit')) as [number | null, NodeJS.Signals];
  return status ?? SIGNAL_EXIT + constants.signals[signal];
}
