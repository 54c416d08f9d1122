import { setTimeout } from 'node:timers/promises';
import { shelved } from '../catalog/shelves.ts';
import type { BadgeState } from '../formats/badge.ts';
import { demand, messageOf } from '../formats/errors.ts';
import { copyJson, isObject, type JsonObject } from '../formats/json.ts';
import type { Guards } from '../guards/scan.ts';
import type { Chain } from '../ledger/chains.ts';
import { ownFiles } from '../policy/decide.ts';
import { type Call, type Decision, denial } from '../policy/decision.ts';
import type { Policy } from '../policy/policy.ts';
import { type Agent, chainOfAgent } from './agent.ts';
import type { Books } from './books.ts';
import { callTo, type View } from './calls.ts';
import { Composition } from './composition.ts';
import { Files } from './files.ts';
import type { Particulars } from './holding.ts';
import { reloadPolicy } from './load.ts';
import type { Request, Superior } from './ruling.ts';
import { isUnattendedHere, type Level } from './run.ts';
import { screenArguments } from './screening.ts';
import { surveying } from './survey.ts';
import { type Setting, Turn } from './turn.ts';
import type { Verdicts } from './verdicts.ts';

/** What a gate may have beside its policy. */
export interface Extras {
  readonly detectors?: Guards['detectors'];
  /** Without them, nothing is grounded or scored. */
  readonly verdicts?: Verdicts;
  /** Looks for sources for one sentence of an answer, before that is marked. */
  readonly retriever?: (query: string) => unknown;
  /** Whether nobody watches any of its runs. `SURETY_UNATTENDED` says so too. */
  readonly unattended?: boolean;
  /** Whether it is a server's, which takes nothing but a reviewer's word for an approval. */
  readonly isServed?: boolean;
}

/** Something that an agent asks about itself, outside any turn. A server answers it under `/v1/NAME`. */
export interface Query<Out> {
  readonly name: string;
  readonly run: (gate: Gate) => Promise<Out>;
}

const POLL_MS = 50;

/** One agent's policy, with the books that it writes in. Its turns all pass through here. */
export class Gate {
  policy: Policy;
  readonly books: Books;
  readonly places: View;
  readonly agent: Chain<Agent>;
  guards: Guards;
  composition: Composition;
  readonly isUnattended: boolean;
  readonly isServed: boolean;
  /** What this process has put on record, so that a turn need not look again. */
  readonly noted: { badge?: BadgeState; sign: number } = { sign: Number.NEGATIVE_INFINITY };
  readonly verdicts: Extras['verdicts'];
  readonly retriever: Extras['retriever'];
  #revision = -1;

  constructor(
    policy: Policy,
    books: Books,
    places: View,
    { detectors, verdicts, retriever, unattended, isServed = false }: Extras = {},
  ) {
    this.isServed = isServed;
    this.isUnattended = unattended === true || isUnattendedHere();
    this.verdicts = verdicts;
    this.retriever = retriever;
    this.policy = policy;
    this.books = books;
    this.places = places;
    this.agent = chainOfAgent(policy.agent);
    this.composition = new Composition(policy, books);
    this.guards = { ...policy.guards, detectors };
  }

  /** Makes a turn. It begins when it is first used. */
  turn(setting?: Setting): Turn {
    return new Turn(this, setting);
  }

  /** Takes up the policy that a proposal or a rollback has left in its file. A server is given a new gate instead. */
  async follow(): Promise<void> {
    if (!this.policy.growth || this.isServed || !this.books.vault) return;
    const revision = await this.books.step([this.agent], (page) => page.state(this.agent).growth.revision);
    if (revision === this.#revision) return;
    const policy = await reloadPolicy(this.policy);
    if (revision < this.#revision) return;
    demand(
      policy.agent === this.policy.agent && policy.mode === this.policy.mode,
      "the policy's `agent` or `mode` has changed, which needs a restart",
    );
    [this.#revision, this.policy, this.composition] = [revision, policy, new Composition(policy, this.books)];
    this.guards = { ...policy.guards, detectors: this.guards.detectors };
    this.verdicts?.adopt(policy);
  }

  /** A request as the policy that is now in force would have prepared it. */
  async renewed(request: Request): Promise<Request> {
    await this.follow();
    if (request.fault || request.under === this.policy) return request;
    const { call, exact, definition, review, id, hostId, by, view } = request;
    return this.prepare(call.tool, call.args, { exact, definition, review, id, hostId, by, view });
  }

  ask<Out>({ run }: Query<Out>): Promise<Out> {
    return run(this);
  }

  /** Freezes a call: from here on it is a copy of the arguments that is judged, recorded and run. */
  prepare(name: string, args: unknown, particulars?: Particulars & { fault?: Decision }): Request {
    const tool = this.policy.tool(name);
    const given = particulars?.view ?? this.places;
    const noting = tool.path.length > 0 || tool.shell ? surveying(given) : undefined;
    let call: Call;
    try {
      if (!isObject(args)) throw new TypeError('they must be one object, with a name for each');
      call = shelved(
        this.policy.shelves,
        callTo(this.policy, noting ?? given, tool, copyJson(args) as JsonObject),
      );
    } catch (error) {
      const fault = denial(tool.effect, 'bad-call', `its arguments cannot be judged: ${messageOf(error)}`);
      const empty = { tool: name, args: {}, touched: [], own: { all: [], secret: [] }, runsSurety: false };
      return { call: empty, files: new Files(this.books), stored: this.books.body(args), fault };
    }
    const effects = [tool.effect, tool.whenEmpty, ...(call.parts ?? []).map(({ effect }) => effect)];
    const goesOut = effects.some((effect) => effect === 'fetch' || effect === 'send');
    const report = goesOut ? screenArguments(this.guards, name, call.args) : undefined;
    if (report?.action === 'held') call = { ...call, hasSecret: true };
    return {
      call,
      report,
      under: this.policy,
      files: new Files(this.books, call.touched),
      stored: this.books.body(call.args),
      where: noting && this.books.body({ ...noting.survey, own: undefined }),
      ...particulars,
    };
  }

  /** One of its calls, as an agent that it works for would make it. */
  callUnder({ gate, scope }: Level, { call, view }: Request): Superior {
    if (gate === this) return { scope, call };
    const { policy } = scope;
    const theirs = policy.tool(call.tool);
    if (theirs.declaredAs === undefined && policy.subagents.hasOwnTools) {
      const tool = { ...this.policy.tool(call.tool), rules: theirs.rules, quorums: theirs.quorums };
      // Only the agent above knows its own files.
      const { fault } = gate.prepareTrespass(call.tool, call.args, view) ?? {};
      return { scope: { ...scope, policy: { ...policy, tool: () => tool } }, call, fault };
    }
    const prepared = gate.prepare(call.tool, call.args, { view });
    return { scope, call: prepared.call, fault: prepared.fault };
  }

  /** Prepares something that is no tool call, but only if it reaches Surety's own files and so must be denied. */
  prepareTrespass(name: string, args: JsonObject, view = this.places): Request | undefined {
    const tool = {
      ...this.policy.tool(name),
      effect: 'read',
      path: [],
      shell: undefined,
      sql: undefined,
    } as const;
    const call = callTo(this.policy, view, tool, args);
    const fault = ownFiles(tool, call);
    return fault && { call, files: new Files(this.books), stored: this.books.body(args), fault };
  }

  /** Waits for a review to be answered or closed. False if the time ran out, or the wait was aborted. */
  async answered(review: string, seconds: number, signal?: AbortSignal): Promise<boolean> {
    const deadline = performance.now() + seconds * 1000;
    for (let left = seconds * 1000; left > 0; left = deadline - performance.now()) {
      try {
        await setTimeout(Math.min(POLL_MS, left), undefined, { signal });
        const isWaiting = await this.books.step([this.agent], (page) => {
          const open = page.state(this.agent).reviews.get(review);
          return open !== undefined && !open.answer && open.until > page.now;
        });
        if (!isWaiting) return signal?.aborted !== true;
      } catch {
        return false; // The call stays held, which is as true of a ledger that cannot be read.
      }
    }
    return false;
  }
}
