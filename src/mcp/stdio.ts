// The proxy for a client on Surety's own standard input and output.
import type { Writable } from 'node:stream';
import type { Gate } from '../runtime/gate.ts';
import { connectChild, pump, SIGNALS, writeLine } from './child.ts';
import { guessId, INVALID_REQUEST, MAX_CLIENT_BYTES } from './messages.ts';
import type { ProxyOptions } from './proxy.ts';
import { Relay } from './relay.ts';

const BLANK = /^\s*$/;

/** Relays until the server ends, and gives its exit status. */
export async function serveStdio(gate: Gate, options: ProxyOptions): Promise<number> {
  let input: Writable | undefined;
  const relay = await Relay.open(gate, {
    ...options,
    toServer: (line) => input && writeLine(input, line),
    toClient: (line) => writeLine(process.stdout, line),
  });

  try {
    const { server } = options;
    const upstream =
      'url' in server
        ? (await import('./session.ts')).connectRemote(server, relay)
        : await connectChild(server, relay, process.stdout);
    input = upstream.input;
    for (const signal of SIGNALS) process.on(signal, () => upstream.stop(signal));
    process.stdout.on('error', () => upstream.input.end());

    void pump(process.stdin, MAX_CLIENT_BYTES, relay.server, input, (line) => {
      if (!Buffer.isBuffer(line))
        return relay.reject(guessId(line), INVALID_REQUEST, `the message is over ${MAX_CLIENT_BYTES} bytes`);
      const text = line.toString();
      if (!BLANK.test(text)) relay.fromClient(text);
    })
      .then(() => relay.drain())
      .then(() => upstream.input.end());

    const status = await upstream.closed;
    process.stdin.destroy();
    if (status !== 0) options.warn(`the server exited with status ${status}`);
    return status;
  } finally {
    await relay.close();
  }
}
