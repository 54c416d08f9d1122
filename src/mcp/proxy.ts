// The proxy: a client on stdio or HTTP, and a server on either.
import { KINDS } from '../guards/finding.ts';
import { homeFolder } from '../ledger/vault.ts';
import type { Policy } from '../policy/policy.ts';
import { scratchBooks } from '../runtime/books.ts';
import type { Launch } from '../runtime/cage.ts';
import { Gate } from '../runtime/gate.ts';
import { Places } from '../runtime/places.ts';
import { type Records, recordsAtHome } from '../runtime/records.ts';
import { runInPlace } from './child.ts';
import type { Wiring } from './relay.ts';
import type { Remote } from './remote.ts';
import { serveStdio } from './stdio.ts';

/** How to run the proxy. */
export interface ProxyOptions extends Pick<Wiring, 'wait' | 'warn' | 'refused'> {
  readonly policy: Policy;
  /** The agent's record, if a server keeps it. */
  readonly records?: Records;
  readonly server: Launch | Remote;
  /** The words of the server's own command, any of which may be a folder that it resolves paths against. */
  readonly words: readonly string[];
  /** The port to listen on. The default is to speak on stdio. */
  readonly listen?: number;
}

/** Runs the proxy until it ends, and gives its exit status. */
export async function runProxy(options: ProxyOptions): Promise<number> {
  const { policy, server, listen, warn } = options;
  const serve = listen === undefined ? serveStdio : (await import('./listen.ts')).serveHttp;

  if (policy.mode === 'off') {
    warn('the policy says `mode: off`, so no call is decided or recorded');
    if (listen === undefined && 'command' in server) return runInPlace(server);
    // Two transports still need a relay between them. This one enforces nothing, and writes nowhere.
    const modes = Object.fromEntries(KINDS.map((kind) => [kind, 'off'])) as Policy['guards']['modes'];
    const idle: Policy = { ...policy, mode: 'observe', guards: { ...policy.guards, modes } };
    return serve(new Gate(idle, scratchBooks(), new Places(policy, homeFolder())), options);
  }
  if (policy.mode === 'observe')
    warn('the policy says `mode: observe`, so every call runs, whatever is decided');

  const { gate, close } = options.records ?? (await recordsAtHome(policy, {}));
  try {
    for (const word of options.words) gate.places.addRoot?.(word.replace(/^--[\w-]+=/, ''));
    return await serve(gate, options);
  } finally {
    await close();
  }
}
