// Reading a turn back from the ledger, as a trace.
import { conversationChain, type Entry } from '../formats/entry.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import type { Placed, Vault } from '../ledger/vault.ts';
import type { Mutable, Trace, TracedCall, TracedDocument } from '../scoring/trace.ts';

const MAX_DEPTH = 16;
/** How much of one turn's bodies is read, in characters. One with more is scored as if it had none. */
const MAX_BODIES = 32 * 2 ** 20;
/** How far back, and how much of, a conversation's earlier sources are read. */
const [EARLIER_ENTRIES, MAX_EARLIER] = [500, 2 ** 20];

/** The entry that starts a turn. */
export async function startOf(vault: Vault, turn: string): Promise<Placed | undefined> {
  return (await vault.find(turn)).find(({ entry }) => entry.type === 'turn' && entry.turn === turn);
}

/** Gathers a turn's entries into its trace. */
class Tracing {
  readonly trace: Mutable<Trace>;
  readonly #calls = new Map<number, Mutable<TracedCall>>();
  readonly #held = new Map<string, number>();
  readonly #screens: Trace['screens'][number][] = [];
  #documents: TracedDocument[] | undefined;

  constructor({ agent = '' }: Entry) {
    this.trace = { agent, outcome: 'cut', calls: [], delegates: [], screens: this.#screens };
  }

  take(entry: Entry, body: JsonObject): void {
    const { trace } = this;
    if ('labels' in entry && entry.labels?.data === 'confidential') trace.isConfidential = true;
    switch (entry.type) {
      case 'turn':
        Object.assign(trace, {
          message: body.message,
          isImported: entry.imported,
          start: entry.imported ? entry.at : entry.time,
        });
        trace.isBare ||= entry.bare;
        break;
      case 'call':
        this.#call(entry, body);
        break;
      case 'result':
        Object.assign(this.#calls.get(entry.call) ?? {}, {
          outcome: entry.outcome,
          result: body.result,
          end: entry.time,
        });
        if (entry.retrieval) this.#retrieved({ source: entry.tool, content: body.result, isBundle: true });
        break;
      case 'input':
        this.#input(entry, body);
        break;
      case 'retrieval':
        this.#retrieved();
        break;
      case 'plan':
        trace.plan = entry.steps;
        break;
      case 'screen':
        if (!Object.keys(entry.found).some((name) => name.startsWith('grounding/')))
          this.#screens.push(entry);
        break;
      case 'ground':
        trace.grounding = entry;
        if (entry.cost !== undefined) trace.cost = (trace.cost ?? 0) + entry.cost;
        break;
      case 'seal':
        Object.assign(trace, {
          outcome: entry.outcome,
          answer: body.answer,
          tokens: entry.tokens,
          end: trace.isImported ? entry.at : entry.time,
        });
    }
  }

  end(): Trace {
    return { ...this.trace, calls: [...this.#calls.values()], documents: this.#documents };
  }

  #call(entry: Entry & { type: 'call' }, { args }: JsonObject): void {
    const { tool, decision, cause, effect, time, review = '' } = entry;
    // A call that was held and then approved is one call, and the wait is not the agent's.
    const earlier = this.#held.get(review);
    const held = this.#calls.get(earlier ?? -1);
    if (held && this.#calls.delete(earlier ?? -1))
      this.trace.waited = (this.trace.waited ?? 0) + time - (held.start ?? time);
    if (review) this.#held.set(review, entry.n);

    const runs = decision === 'allow' || entry.mode === 'observe';
    this.#calls.set(entry.n, {
      tool,
      args,
      decision,
      cause,
      effect,
      isUntrusted: entry.untrusted,
      start: time,
      outcome: runs ? 'unknown' : undefined,
    });
  }

  #input(
    { source, ungoverned, document, outcome = 'ok', n, at, ms }: Entry & { type: 'input' },
    { content }: JsonObject,
  ): void {
    if (document) this.#retrieved({ source, content, ...document });
    if (!ungoverned) return;
    const { args, result } =
      isObject(content) && 'args' in content ? content : { args: undefined, result: content };
    this.#calls.set(n, {
      tool: source,
      args,
      result,
      outcome,
      start: at,
      end: at === undefined ? at : at + (ms ?? 0),
    });
  }

  #retrieved(...documents: TracedDocument[]): void {
    this.#documents ??= [];
    this.#documents.push(...documents);
  }
}

/** A turn, with the turns of its delegates, given the entry that starts it. `last` is the number of its seal, if that is known. */
export async function readTrace(
  vault: Vault,
  { entry: start }: Placed,
  last?: number,
  depth = 0,
): Promise<Trace> {
  const tracing = new Tracing(start);
  const delegates: Trace[] = [];
  const reading = { withBodies: true, first: last && last - start.n + 1 };
  let room = MAX_BODIES;

  reads: for await (const stretch of vault.stretches(
    conversationChain(start.conversation),
    start.n,
    reading,
  )) {
    for (const placed of stretch) {
      const { entry } = placed;
      if (entry.turn !== start.turn) continue;
      const stored =
        room <= 0
          ? undefined
          : placed.stored
            ? vault.opened(placed, placed.stored)
            : await vault.bodyOf(placed);
      room -= stored?.body.length ?? 0;
      if (entry.body !== undefined && !stored) tracing.trace.isBare = true;
      tracing.take(entry, stored ? JSON.parse(stored.body) : {});

      const delegated = entry.type === 'delegate' && depth < MAX_DEPTH && (await startOf(vault, entry.to));
      if (delegated) delegates.push(await readTrace(vault, delegated, undefined, depth + 1));
      if (entry.type === 'seal') break reads;
    }
  }
  const trace = { ...tracing.end(), delegates };
  return {
    ...trace,
    isConfidential: trace.isConfidential || delegates.some(({ isConfidential }) => isConfidential),
  };
}

/** What a conversation has lately been told, by its user and by its tools, and whether any of that is a result. */
export async function readSources(
  vault: Vault,
  conversation: string,
  length: number,
): Promise<{ sources: Json[]; hasResults: boolean }> {
  const all: Placed[] = [];
  for await (const placed of vault.chain(
    conversationChain(conversation),
    Math.max(0, length - EARLIER_ENTRIES),
  ))
    all.push(placed);

  const found = { sources: [] as Json[], hasResults: false };
  let room = MAX_EARLIER;
  for (const placed of all.reverse()) {
    const { type } = placed.entry;
    const body =
      room > 0 && (type === 'turn' || type === 'result' || type === 'input')
        ? (await vault.bodyOf(placed))?.body
        : undefined;
    if (body === undefined) continue;
    room -= body.length;
    found.sources.push(Object.values<Json>(JSON.parse(body))[0] ?? null);
    found.hasResults ||= type !== 'turn';
  }
  return found;
}
