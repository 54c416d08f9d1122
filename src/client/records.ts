// An agent whose record a server keeps. Its machine holds a token, and no key.
import { setTimeout as sleep } from 'node:timers/promises';
import { demand, SuretyError } from '../formats/errors.ts';
import { systemSources } from '../ledger/sources.ts';
import { homeFolder } from '../ledger/vault.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicyFile } from '../policy/schema.ts';
import { type Books, scratchBooks } from '../runtime/books.ts';
import { Gate, type Query } from '../runtime/gate.ts';
import { conversationOf } from '../runtime/ids.ts';
import { loadPolicy, loadServedPolicy } from '../runtime/load.ts';
import type { SuretyOptions } from '../runtime/options.ts';
import { Places } from '../runtime/places.ts';
import type { Records } from '../runtime/records.ts';
import type { Review } from '../runtime/reviews.ts';
import type { Request } from '../runtime/ruling.ts';
import { surveying } from '../runtime/survey.ts';
import type { Setting, Turn } from '../runtime/turn.ts';
import { Line } from './line.ts';
import { RemoteTurn } from './turn.ts';

const ID_BYTES = 8;
const [MAX_WAIT_SECONDS, MARGIN_SECONDS, RETRY_MS] = [30, 20, 500];

/** Whatever would write in these has no server's form, and fails. */
const NO_BOOKS: Books = {
  ...scratchBooks(),
  step: () =>
    Promise.reject(new SuretyError('bad-input', 'this needs a home, and cannot be done through a server')),
};

class RemoteGate extends Gate {
  readonly #line: Line;

  constructor(line: Line, policy: Policy, { home, unattended }: Partial<SuretyOptions>) {
    super(policy, NO_BOOKS, new Places(policy, homeFolder({ home })), { unattended });
    this.#line = line;
  }

  override turn(setting: Setting = {}, resumes?: string): Turn {
    const { conversation = systemSources.random(ID_BYTES) } = setting;
    demand(typeof conversation === 'string' && conversation !== '', "a conversation's id must be text");
    return new RemoteTurn(
      this.#line,
      this,
      { ...setting, conversation: conversationOf(this.policy.agent, conversation) },
      resumes,
    );
  }

  override prepare(name: string, given: unknown, particulars?: Parameters<Gate['prepare']>[2]): Request {
    return super.prepare(name, given, { ...particulars, view: surveying(this.places) });
  }

  override ask<Out>({ name }: Query<Out>): Promise<Out> {
    return this.#line.ask(`GET /v1/${name}`);
  }

  /** The wait outlasts a server that restarts. */
  override async answered(review: string, seconds: number, signal?: AbortSignal): Promise<boolean> {
    const deadline = performance.now() + seconds * 1000;
    for (let left = seconds; left > 0 && !signal?.aborted; left = (deadline - performance.now()) / 1000) {
      const wait = Math.min(left, MAX_WAIT_SECONDS);
      const reply = await this.#line
        .ask<Review>(`GET /v1/reviews/${review}?wait=${wait.toFixed(3)}`, undefined, {
          signal,
          seconds: wait + MARGIN_SECONDS,
        })
        .catch(() => undefined);
      if (reply && reply.status !== 'pending') return true;
      if (!reply && !signal?.aborted) await sleep(RETRY_MS);
    }
    return false;
  }
}

/** The policy that a server enforces for a token's agent. `file` is a copy on this machine. */
export async function servedPolicy(line: Line, file?: string): Promise<Policy & { servedDigest: string }> {
  const { policy, digest } = await line.ask<{ policy: PolicyFile; digest: string }>('GET /v1/policy');
  return { ...(await loadServedPolicy(policy, file)), servedDigest: digest };
}

/** What to say when this machine's copy of a policy is not the server's. */
export function differing(agent: string): string {
  return `The server's policy for \`${agent}\` is in force, and differs from this one. An admin can send it with \`surety policy push\`.`;
}

/** Opens an agent's record on a server. A `policy` of its own is only compared with the server's. */
export async function recordsAt(server: string, options: Partial<SuretyOptions>): Promise<Records> {
  const { detectors, scorers, retriever } = options;
  demand(
    !(detectors ?? scorers ?? retriever),
    '`detectors`, `scorers` and `retriever` are functions, which a server cannot run',
  );
  const line = new Line(server, options);
  const own = options.policy === undefined ? undefined : await loadPolicy(options.policy);
  const policy = await servedPolicy(line, own?.file);
  const { agent } = policy;
  demand(
    (own?.agent ?? agent) === agent,
    `the token is that of \`${agent}\`, and the policy that of \`${own?.agent}\``,
  );
  if (own && own.digest !== policy.servedDigest) process.emitWarning(differing(agent), 'Surety');

  const gate = new RemoteGate(line, policy, options);
  return {
    gate,
    review: (id) => line.ask(`GET /v1/reviews/${encodeURIComponent(id)}`),
    take: async ({ id }) =>
      (await line.ask<{ text?: string }>(`POST /v1/reviews/${id}/take`)).text !== undefined,
    resuming: async ({ id, conversation }) => gate.turn({ conversation }, id),
    feedback: (outcome, { turn, note }) => line.ask('POST /v1/outcomes', { outcome, turn, note }),
    authority: () => line.ask(`GET /v1/trust/agent/${encodeURIComponent(agent)}`),
    close: async () => line.close(),
  };
}
