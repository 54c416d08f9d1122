// The library: tool functions, governed inside turns that follow async context.
import { AsyncLocalStorage } from 'node:async_hooks';
import { DATA_LABELS, type DataLabel } from '../formats/entry.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { HomeOptions } from '../ledger/vault.ts';
import { denial } from '../policy/decide.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicyInput } from '../policy/schema.ts';
import { booksOf } from './books.ts';
import { Gate } from './gate.ts';
import { loadPolicy } from './load.ts';
import { Places } from './places.ts';
import { Quiet } from './quiet.ts';
import { Refusal, RefusalError } from './refusal.ts';
import { findReview } from './reviews.ts';
import type { Request } from './ruling.ts';
import { type Prompt, Turn } from './turn.ts';

/** How to open Surety for one agent. */
export interface SuretyOptions extends HomeOptions {
  /** The path of the policy file, or the policy itself. */
  readonly policy: string | PolicyInput;
}

/** What a held or denied call does. */
export interface GovernOptions {
  /** Seconds to wait for the owner's answer before a held call returns. The default is not to wait. */
  readonly wait?: number;
  /** Throws a {@link RefusalError} in place of returning a {@link Refusal}. */
  readonly throws?: boolean;
}

/** How a turn starts. */
export interface TurnOptions extends Prompt {
  /** The conversation to go on with, in any process. Your server chooses it. The default is a new one. */
  readonly conversation?: string;
  /** Earlier messages that the model is shown and Surety did not see. They are untrusted, and vouch for nothing. */
  readonly history?: readonly unknown[];
}

/** The turn that is under way. */
export interface TurnHandle {
  readonly id: string;
  readonly conversation: string;
  /** Labels text that reaches the model without a governed tool, such as a retrieved document. */
  read<T>(source: string, content: T, labels?: { trusted?: boolean; data?: DataLabel }): Promise<T>;
}

/** A tool takes its arguments as one object. Further parameters are the application's own, and are passed on. */
export type ToolFunction = (args: never, ...rest: never[]) => unknown;

/** Tools with their own parameters and results, any of which may give `Else` instead. */
export type Governed<Tools, Else = Refusal> = {
  [Name in keyof Tools]: Tools[Name] extends (...args: infer Parameters) => infer Result
    ? (...args: Parameters) => Promise<Awaited<Result> | Else>
    : never;
};

/** A turn in this process. `quiet` is set when nothing but quiet will end it. */
interface Context {
  readonly turn: Turn;
  quiet?: Quiet;
  /** The turns of other agents whose tools were called in this one. */
  readonly guests: Map<Surety, Context>;
}

/** Shared by all agents, so that one which runs inside another's turn inherits its labels. */
const contexts = new AsyncLocalStorage<Context>();

/** Loads a policy and opens the ledger. */
export async function openSurety(options: SuretyOptions): Promise<Surety> {
  if (options?.policy === undefined) throw new SuretyError('bad-input', '`openSurety` needs a `policy`');
  const policy = await loadPolicy(options.policy);
  if (policy.mode !== 'off') return new Surety(policy, await Ledger.open(options));

  process.emitWarning(`Surety is off for \`${policy.agent}\`: no call is decided or recorded.`);
  return new Surety(policy, undefined);
}

/** One agent's way in. */
export class Surety {
  readonly #live: { readonly ledger: Ledger; readonly gate: Gate } | undefined;
  readonly #tools = new Map<string, (...args: unknown[]) => unknown>();
  readonly #unsealed = new Set<Quiet>();
  readonly #closing = new AbortController();
  #outside: Context | undefined;

  /** Use {@link openSurety}. */
  constructor(policy: Policy, ledger: Ledger | undefined) {
    this.#live = ledger && {
      ledger,
      gate: new Gate(policy, booksOf(ledger), new Places(policy, ledger.vault.folder)),
    };
  }

  /** Wraps tool functions, each under its key as its name. */
  govern<Tools extends Record<keyof Tools, ToolFunction>>(
    tools: Tools,
    options: GovernOptions & { throws: true },
  ): Governed<Tools, never>;
  govern<Tools extends Record<keyof Tools, ToolFunction>>(
    tools: Tools,
    options?: GovernOptions,
  ): Governed<Tools>;
  govern(tools: Record<string, ToolFunction>, options: GovernOptions = {}): Record<string, ToolFunction> {
    const entries = Object.entries(tools).map(([name, tool]) => {
      if (typeof tool !== 'function')
        throw new SuretyError('bad-input', `the tool \`${name}\` is not a function`);
      const run = (tool as (...args: unknown[]) => unknown).bind(tools);
      this.#tools.set(name, run);

      const governed = async (...given: unknown[]): Promise<unknown> => {
        const gate = this.#live?.gate;
        if (!gate) return run(...given);
        const request = gate.prepare(name, given[0] === undefined ? {} : given[0]);
        // Observing changes nothing, so it passes on even arguments that could not be copied.
        if (given[0] !== undefined && gate.policy.mode !== 'observe') given[0] = request.call.args;
        return this.#call(this.#context(gate), request, () => run(...given), options);
      };
      return [name, governed];
    });
    return Object.fromEntries(entries);
  }

  /** Runs `work` as one turn. The governed calls that it makes, however deep, belong to that turn. */
  async turn<T>(options: TurnOptions, work: (turn: TurnHandle) => T): Promise<Awaited<T>> {
    const { conversation, history = [], message = '', user = 'owner', vouch = [] } = options;
    demand(typeof message === 'string', "a turn's `message` must be text");
    demand(user === 'owner' || user === 'stranger', "a turn's `user` must be `owner` or `stranger`");
    demand(Array.isArray(history), "a turn's `history` must be a list");
    demand(
      Array.isArray(vouch) && vouch.every((to) => typeof to === 'string'),
      "a turn's `vouch` must be a list of texts",
    );
    const gate = this.#live?.gate;
    if (!gate)
      return await work({ id: '', conversation: conversation ?? '', read: async (_, content) => content });

    const turn = new Turn(gate, { conversation, parent: contexts.getStore()?.turn });
    const id = await turn.begin(options);
    if (history.length > 0) await turn.input('earlier messages', gate.policy.unseen, history);

    return this.#within(turn, () =>
      work({
        id,
        conversation: turn.conversation,
        async read(source, content, { trusted = false, data = 'private' } = {}) {
          demand(DATA_LABELS.includes(data), `\`data\` must be one of ${DATA_LABELS.join(', ')}`);
          await turn.input(source, { untrusted: trusted !== true, data }, content);
          return content;
        },
      }),
    );
  }

  /** Runs a held call that has been approved, once, in its own conversation. Its tool must be governed here. */
  async resume(id: string, options: GovernOptions = {}): Promise<unknown> {
    if (!this.#live) throw new SuretyError('bad-input', 'Surety is off, so there is nothing to resume');
    const { ledger, gate } = this.#live;
    const review = await findReview(ledger, id);
    const run = review.agent === gate.policy.agent ? this.#tools.get(review.tool) : undefined;
    if (!run)
      throw new SuretyError('not-found', `\`${review.tool}\` of \`${review.agent}\` is not governed here`);

    if (review.arguments === undefined) {
      const cause = review.status === 'denied' ? 'owner-denied' : 'review-closed';
      const decision = denial(
        gate.policy.tool(review.tool).effect,
        cause,
        `its review's status is \`${review.status}\``,
      );
      return refuse(new Refusal(review.tool, decision, { review: review.id }), options);
    }

    const request = gate.prepare(review.tool, JSON.parse(review.arguments), { review: review.id });
    const current = contexts.getStore()?.turn;
    const turn = new Turn(gate, { conversation: review.conversation, parent: current });
    return this.#within(turn, (context) =>
      this.#call(context, request, () => run(request.call.args), options),
    );
  }

  /** Ends any waits, seals what is open, signs a checkpoint and closes the ledger. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#sealAll();
    await this.#live?.ledger.close();
  }

  readonly #sealAll = async (): Promise<void> => {
    await Promise.all([...this.#unsealed].map((quiet) => quiet.seal()));
  };

  async #within<T>(turn: Turn, work: (context: Context) => T): Promise<Awaited<T>> {
    const context: Context = { turn, guests: new Map() };
    const seal = async (outcome: 'ok' | 'error', answer: unknown): Promise<void> => {
      this.#watch(context);
      for (const guest of context.guests.values()) await guest.quiet?.seal();
      await turn.seal(outcome, answer);
    };

    let answer: Awaited<T>;
    try {
      answer = await contexts.run(context, work, context);
    } catch (error) {
      await seal('error', error).catch(() => {}); // The application's own error is the one to report.
      throw error;
    }
    await seal('ok', answer);
    return answer;
  }

  /** Outside a turn Surety cannot see what the model has read, so such calls share one untrusted conversation. */
  #context(gate: Gate): Context {
    const host = contexts.getStore();
    if (host?.turn.gate === gate) return host;

    let context = host ? host.guests.get(this) : this.#outside;
    if (!context) {
      context = this.#watch({
        turn: new Turn(gate, { parent: host?.turn, blind: !host }),
        guests: new Map(),
      });
      if (host) host.guests.set(this, context);
      else this.#outside = context;
    }
    return context;
  }

  #watch(context: Context): Context {
    const quiet = new Quiet(context.turn, () => {
      this.#unsealed.delete(quiet);
      if (this.#unsealed.size === 0) process.off('beforeExit', this.#sealAll);
    });
    context.quiet = quiet;
    return context;
  }

  async #call(
    context: Context,
    request: Request,
    run: () => unknown,
    options: GovernOptions,
  ): Promise<unknown> {
    const { turn, quiet } = context;
    if (quiet) {
      if (this.#unsealed.size === 0) process.on('beforeExit', this.#sealAll);
      this.#unsealed.add(quiet);
      quiet.enter();
    }

    try {
      let ruling = await turn.call(request);
      if (ruling.decision.decision === 'ask' && ruling.review && options.wait) {
        if (await turn.gate.answered(ruling.review, options.wait, this.#closing.signal))
          ruling = await turn.retry(ruling);
      }
      if (!ruling.runs) return refuse(new Refusal(request.call.tool, ruling.decision, ruling), options);

      let result: unknown;
      try {
        result = await (contexts.getStore() === context ? run() : contexts.run(context, run));
      } catch (error) {
        await turn.result(ruling, 'error', error).catch(withheld);
        throw error;
      }
      await turn.result(ruling, 'ok', result).catch(withheld);
      return result;
    } finally {
      quiet?.leave();
    }
  }
}

function refuse(refusal: Refusal, { throws }: GovernOptions): Refusal {
  if (throws) throw new RefusalError(refusal);
  return refusal;
}

function withheld(cause: unknown): never {
  throw new SuretyError(
    'store-failed',
    'the tool ran, but its result could not be recorded and is withheld',
    {
      help: 'Do not repeat the call without checking what it did.',
      cause,
    },
  );
}
