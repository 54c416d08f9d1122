// The library: tool functions, governed inside turns that follow async context.

import { serverOf } from '../client/where.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { copyJson, type Json } from '../formats/json.ts';
import type { Proposal, Proposed } from '../growth/proposal.ts';
import type { Self } from '../growth/self.ts';
import { offExit, onExit } from '../ledger/exit.ts';
import { denial } from '../policy/decision.ts';
import type { Policy } from '../policy/policy.ts';
import type { rightsSchema } from '../policy/schema.ts';
import { openBackend } from '../runtime/backends.ts';
import { type GovernOptions, refuse, runCall } from '../runtime/calling.ts';
import { Context, contexts, idleHandle, type TurnHandle } from '../runtime/context.ts';
import type { Feedback, FeedbackOptions } from '../runtime/controls.ts';
import { type Document, type Ingested, ingest, type Registry, registryOf } from '../runtime/documents.ts';
import type { AgentReport } from '../runtime/explaining.ts';
import type { Gate } from '../runtime/gate.ts';
import { HostedTurn, type HostOptions } from '../runtime/hosted.ts';
import { loadPolicy } from '../runtime/load.ts';
import { Memory } from '../runtime/memory.ts';
import { recordHistory } from '../runtime/opening.ts';
import {
  checkOpening,
  checkTurn,
  type RunOptions,
  runSettingOf,
  type SuretyOptions,
  type TurnOptions,
} from '../runtime/options.ts';
import { spaceOf } from '../runtime/pinning.ts';
import { definitionOf, PIN } from '../runtime/proxies.ts';
import { Quiet } from '../runtime/quiet.ts';
import { type Records, recordsAtHome } from '../runtime/records.ts';
import { Refusal } from '../runtime/refusal.ts';
import { demandEnforced } from '../runtime/run.ts';
import type { Turn } from '../runtime/turn.ts';

/** A tool takes its arguments as one object. Further parameters are the application's own, and are passed on. */
export type ToolFunction = (args: never, ...rest: never[]) => unknown;

/** Tools with their own parameters and results, any of which may give `Else` instead. */
export type Governed<Tools, Else = Refusal> = {
  [Name in keyof Tools]: Tools[Name] extends (...args: infer Parameters) => infer Result
    ? (...args: Parameters) => Promise<Awaited<Result> | Else>
    : never;
};

const MEMORY_ID_BYTES = 12;
/** A model can think for many minutes, with nothing for Surety to see. */
const HOSTED_QUIET_MS = 30 * 60_000;

/** Loads a policy and opens the ledger, or connects to a server. */
export async function openSurety(options: SuretyOptions = {}): Promise<Surety> {
  checkOpening(options);
  const { rightsSchema: schema } = await import('../policy/schema.ts');
  const server = serverOf(options);
  if (server) {
    const records = await (await import('../client/records.ts')).recordsAt(server, options);
    return new Surety(records.gate.policy, schema, records);
  }

  demand(options.policy !== undefined, '`openSurety` needs a `policy`');
  const policy = await loadPolicy(options.policy);
  if (policy.mode === 'off') {
    process.emitWarning(`Surety is off for \`${policy.agent}\`: no call is decided or recorded.`);
    return new Surety(policy, schema);
  }

  return new Surety(policy, schema, await recordsAtHome(policy, options));
}

/** One agent's way in. */
export class Surety {
  readonly #policy: Policy;
  readonly #schema: typeof rightsSchema;
  readonly #live: Records | undefined;
  readonly #tools = new Map<string, (...args: unknown[]) => unknown>();
  readonly #memories: Memory[] = [];
  readonly #unsealed = new Set<Quiet>();
  readonly #closing = new AbortController();
  #outside: Context | undefined;

  /** Use {@link openSurety}. */
  constructor(policy: Policy, schema: typeof rightsSchema, records?: Records) {
    this.#schema = schema;
    this.#policy = policy;
    this.#live = records;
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
      demand(typeof tool === 'function', `the tool \`${name}\` is not a function`);
      const run = (tool as (...args: unknown[]) => unknown).bind(tools);
      this.#tools.set(name, run);

      const governed = async (...given: unknown[]): Promise<unknown> => {
        const gate = this.#gate();
        if (!gate) return run(...given);
        const request = gate.prepare(name, given[0] === undefined ? {} : given[0]);
        // Observing changes nothing, so it passes on even arguments that could not be copied.
        const isAsGiven = given[0] === undefined || gate.policy.mode === 'observe';
        const judged = (args: unknown): unknown => (isAsGiven ? run(...given) : run(args, ...given.slice(1)));
        return this.#using(this.#context(gate), (context) =>
          runCall(context, request, judged, options, this.#closing.signal),
        );
      };
      return [name, governed];
    });
    return Object.fromEntries(entries);
  }

  /**
   * Runs `work` as one turn, unless its message is refused. The governed calls that it makes, however deep, belong to
   * that turn, and what it returns is screened as the answer.
   */
  turn<T>(options: TurnOptions & { throws: true }, work: (turn: TurnHandle) => T): Promise<Awaited<T>>;
  turn<T>(options: TurnOptions, work: (turn: TurnHandle) => T): Promise<Awaited<T> | Refusal>;
  async turn(options: TurnOptions, work: (turn: TurnHandle) => unknown): Promise<unknown> {
    checkTurn(options);
    const { conversation, history = [] } = options;
    const gate = this.#gate();
    if (!gate) return work(idleHandle(conversation));

    const turn = this.#turn(gate, options);
    const { id, refusal } = await turn.begin(options);
    if (refusal) return refuse(refusal, options);

    return this.#within(turn, async (context) => {
      if (history.length > 0) await recordHistory(turn, history);
      return context.deliverable(await work(context.handle(id)));
    });
  }

  /** Starts a turn whose loop a framework runs. Adapters are built on this. While Surety is off, there is none. */
  host(options: HostOptions = {}): HostedTurn | undefined {
    checkTurn(options);
    const gate = this.#gate();
    if (!gate) return undefined;
    const turn = this.#turn(gate, options);
    const context = new Context(turn);
    const hosted = new HostedTurn(context, options, {
      using: (work) => this.#using(context, work),
      closing: this.#closing.signal,
    });
    this.#watch(context, { seal: () => hosted.cut() }, HOSTED_QUIET_MS);
    return hosted;
  }

  /** Runs an approved call, in its own conversation, or gives a parked text that was released. Either happens once. */
  async resume(id: string, options: GovernOptions = {}): Promise<unknown> {
    demand(this.#live !== undefined, 'Surety is off, so there is nothing to resume');
    const { gate } = this.#live;
    const review = await this.#live.review(id);
    const run = review.kind === 'call' ? this.#tools.get(review.tool) : undefined;
    if (review.agent !== this.#policy.agent || (review.kind === 'call' && !run)) {
      throw new SuretyError('not-found', `\`${review.tool}\` of \`${review.agent}\` is not governed here`);
    }
    if (review.kind === 'text' && (await this.#live.take(review))) return review.text;

    if (!run || review.arguments === undefined) {
      const cause = review.status === 'denied' ? 'owner-denied' : 'review-closed';
      const decision = denial(
        gate.policy.tool(review.tool).effect,
        cause,
        `its review's status is \`${review.status}\``,
      );
      const isWaiting = review.status === 'pending';
      return refuse(
        new Refusal(review.tool, isWaiting ? { ...decision, decision: 'ask' } : decision, {
          review: review.id,
        }),
        options,
      );
    }

    const request = gate.prepare(review.tool, JSON.parse(review.arguments), { review: review.id });
    const turn = await this.#live.resuming(review);
    return this.#within(turn, (context) => runCall(context, request, run, options, this.#closing.signal));
  }

  /** Wraps a retriever. Each document that it finds is checked against a registry, labelled and screened. */
  retriever<Given extends unknown[], Found>(
    retrieve: (...given: Given) => Promise<readonly Found[]> | readonly Found[],
    registry: Registry<Found> = {},
  ): (...given: Given) => Promise<Found[]> {
    const admit = registryOf(registry);
    return async (...given) => {
      const found = await retrieve(...given);
      return this.#live
        ? this.#using(this.#context(this.#live.gate), ({ turn }) => admit(turn, found, given[0]))
        : [...found];
    };
  }

  /** Screens documents as they are indexed, and records what was found in each. It stops none. */
  async ingest(documents: Iterable<Document> | AsyncIterable<Document>): Promise<Ingested[]> {
    const turn = this.#live?.gate.turn();
    const ingested: Ingested[] = [];
    try {
      for await (const document of documents)
        ingested.push(turn ? await ingest(turn, document) : { source: document.source, found: {} });
    } finally {
      await turn?.seal();
    }
    return ingested;
  }

  /** Opens a guarded key-value store at `memory://`, `sqlite:///PATH` or `redis://HOST`. `name` keeps several apart. */
  async memory(url = 'memory://', { name = 'default' } = {}): Promise<Memory> {
    const backend = await openBackend(url, spaceOf(this.#policy.agent, name));
    const gate = this.#live?.gate;
    const memory = new Memory(
      backend,
      gate && {
        address: { name, place: backend.place ?? gate.books.random(MEMORY_ID_BYTES) },
        within: (work) => this.#using(this.#context(gate), ({ turn }) => work(turn)),
      },
    );
    this.#memories.push(memory);
    return memory;
  }

  /** Asks the owner for a change to the agent's skills, tools, instructions or policy. It changes nothing itself. */
  async propose(proposal: Proposal): Promise<Proposed> {
    demand(this.#live !== undefined, 'Surety is off, so nothing can be proposed');
    const { PROPOSE } = await import('../growth/propose.ts');
    return this.#using(this.#context(this.#live.gate), ({ turn }) => turn.act(PROPOSE, proposal));
  }

  /** The text of the agent's instructions, with no experiment that has expired. Ask again for each turn. */
  async instructions(): Promise<string> {
    const { INSTRUCTIONS, instructionsOf } = await import('../growth/self.ts');
    return (await (this.#live?.gate.ask(INSTRUCTIONS) ?? instructionsOf(this.#policy, Date.now()))).text;
  }

  /** The agent's instructions by region, its skills with their files, its tools' stages and its latest proposals. */
  async self(): Promise<Self> {
    demand(this.#live !== undefined, 'Surety is off, so it has no record of the agent');
    return this.#live.gate.ask((await import('../growth/self.ts')).SELF);
  }

  /** Pins tools' definitions, as the proxy does for a server's. It names those that have changed, whose calls are held. */
  async define(tools: readonly { readonly name: string }[]): Promise<string[]> {
    demand(
      Array.isArray(tools) && tools.every((tool) => typeof tool?.name === 'string'),
      '`define` takes a list of tools, each with a `name`',
    );
    demand(this.#policy.growth !== undefined, '`define` needs a policy with `growth: {}`');
    const definitions = tools.map((tool) => definitionOf(tool.name, copyJson(tool) as Json));
    return this.#live
      ? this.#using(this.#context(this.#live.gate), ({ turn }) => turn.act(PIN, definitions))
      : [];
  }

  /** Records how something that the agent did turned out. It is for your own code, and never for a tool. */
  async feedback(outcome: Feedback, options: FeedbackOptions = {}): Promise<AgentReport | undefined> {
    return this.#live?.feedback(outcome, options);
  }

  /** The agent's authority and standing, with all that its sealed turns have given. */
  async authority(): Promise<AgentReport | undefined> {
    return this.#live?.authority();
  }

  /** Ends any waits, seals and scores what is open, signs a checkpoint, and closes the ledger and the memories. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#sealAll();
    await Promise.all([this.#live, ...this.#memories].map((each) => each?.close()));
  }

  readonly #sealAll = async (): Promise<void> => {
    await Promise.all([...this.#unsealed].map((quiet) => quiet.seal()));
  };

  /** There is none while Surety is off. */
  #gate(): Gate | undefined {
    const above = this.#live ? undefined : contexts.getStore()?.turn.gate.policy;
    if (above) demandEnforced(this.#policy, above);
    return this.#live?.gate;
  }

  #turn(gate: Gate, options: RunOptions & { conversation?: string }): Turn {
    const setting = runSettingOf(options, gate.policy, this.#schema);
    return gate.turn({
      ...setting,
      conversation: options.conversation,
      parent: contexts.getStore()?.turn,
    });
  }

  async #within(turn: Turn, work: (context: Context) => Promise<unknown>): Promise<unknown> {
    const context = new Context(turn);
    let answer: unknown;
    try {
      answer = await contexts.run(context, work, context);
    } catch (error) {
      // The application's own error is the one to report.
      await this.#watch(context)
        .seal('error', error)
        .catch(() => {});
      throw error;
    }
    await this.#watch(context).seal('ok', answer);
    return answer;
  }

  /** Outside a turn Surety cannot see what the model has read, so such calls share one untrusted conversation. */
  #context(gate: Gate): Context {
    const host = contexts.getStore();
    if (host?.turn.gate === gate) return host;

    let context = host ? host.guests.get(gate) : this.#outside;
    if (!context) {
      context = this.#watch(new Context(gate.turn({ parent: host?.turn, blind: !host })));
      if (host) host.guests.set(gate, context);
      else this.#outside = context;
    }
    return context;
  }

  #watch(context: Context, turn: { seal(): Promise<void> } = context.turn, ms?: number): Context {
    const quiet = new Quiet(
      turn,
      () => {
        this.#unsealed.delete(quiet);
        if (this.#unsealed.size === 0) offExit(this.#sealAll);
      },
      ms,
    );
    context.quiet = quiet;
    return context;
  }

  /** Keeps a turn that only quiet will end open while `work` runs. */
  #using<T>(context: Context, work: (context: Context) => Promise<T>): Promise<T> {
    const { quiet } = context;
    if (!quiet) return work(context);
    onExit(this.#sealAll);
    this.#unsealed.add(quiet);
    quiet.enter();
    return work(context).finally(() => quiet.leave());
  }
}
