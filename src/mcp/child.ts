// A server that is a child process, and speaks a line at a time.

import type { ChildProcess, StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import spawn from 'cross-spawn';
import { withoutAccess } from '../client/where.ts';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { Lines, type LongLine } from '../formats/lines.ts';
import type { Launch } from '../runtime/cage.ts';
import { guessId, MAX_SERVER_BYTES } from './messages.ts';
import type { Outbox } from './outbox.ts';
import type { Relay } from './relay.ts';

/** A relay's connection to its server. */
export interface Upstream {
  /** Takes lines with their newlines. Ending it ends the connection. */
  readonly input: Writable;
  /** Resolves with the server's exit status, once all that it said has gone to the relay. */
  readonly closed: Promise<number>;
  stop(signal: NodeJS.Signals): void;
}

/** The signals that end a proxy. */
export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const SIGNAL_EXIT = 128;
/** How long a server's output may stay open after it has exited, as it does when a child of its own lives on. */
const LAST_WORDS_MS = 1000;
const NEWLINE = Buffer.from('\n');

/** Writes a line, unless its reader has gone. */
export function writeLine(stream: Writable, line: string | Buffer): void {
  if (stream.writable) stream.write(typeof line === 'string' ? `${line}\n` : Buffer.concat([line, NEWLINE]));
}

/** Feeds a stream's lines to the relay, no faster than they leave it. It resolves when the stream ends or fails. */
export async function pump(
  from: Readable,
  limit: number,
  outbox: Outbox,
  to: Writable | undefined,
  take: (line: Buffer | LongLine) => void,
): Promise<void> {
  const lines = new Lines(limit);
  from.on('data', async (chunk: Buffer) => {
    for (const line of lines.push(chunk)) take(line);
    if (!outbox.isFull && !to?.writableNeedDrain) return;

    from.pause();
    await outbox.sent;
    if (to?.writableNeedDrain) await once(to, 'drain').catch(() => {});
    from.resume();
  });
  await once(from, 'end').catch(() => {});
  for (const line of lines.end()) take(line);
}

async function start({ command: [file, ...args], env }: Launch, stdio: StdioOptions): Promise<ChildProcess> {
  try {
    const child = spawn(file, args, { stdio, env: env ?? withoutAccess() });
    await once(child, 'spawn');
    return child;
  } catch (cause) {
    throw new SuretyError('bad-input', `the server \`${file}\` could not be started: ${messageOf(cause)}`, {
      help: 'After `--`, give the command and each of its arguments as a separate word.',
      cause,
    });
  }
}

async function exitOf(child: ChildProcess): Promise<number> {
  const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return status ?? SIGNAL_EXIT + constants.signals[signal];
}

/** Runs a program on this process's own streams and signals, and gives its exit status. */
export async function runInPlace(launch: Launch): Promise<number> {
  const child = await start(launch, 'inherit');
  for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
  return exitOf(child);
}

/** Starts a server, whose lines go to a relay. `output` is where they end up, if that can fall behind. */
export async function connectChild(
  launch: Launch,
  relay: Pick<Relay, 'client' | 'fromServer' | 'abandon'>,
  output?: Writable,
): Promise<Upstream> {
  const child = await start(launch, ['pipe', 'pipe', 'inherit']);
  const said = pump(child.stdout as Readable, MAX_SERVER_BYTES, relay.client, output, (line) => {
    if (Buffer.isBuffer(line)) {
      if (line.length > 1) relay.fromServer(line);
      return;
    }
    const id = guessId(line);
    relay.abandon(
      `the server's answer is over ${MAX_SERVER_BYTES} bytes`,
      id === undefined ? undefined : JSON.parse(id),
    );
  });

  const closed = exitOf(child).then(async (status) => {
    await Promise.race([said, setTimeout(LAST_WORDS_MS, undefined, { ref: false })]);
    child.stdout?.destroy();
    return status;
  });
  // A server that has died is dealt with when it exits.
  return {
    input: (child.stdin as Writable).on('error', () => {}),
    closed,
    stop: (signal) => child.kill(signal),
  };
}
