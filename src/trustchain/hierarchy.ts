// Who may instruct whom, and the actions that need signed votes.
import { AsyncLocalStorage } from 'node:async_hooks';
import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { matches } from '../policy/patterns.ts';
import type { PolicyInput } from '../policy/schema.ts';
import { contexts } from '../runtime/context.ts';
import { isRefusal } from '../runtime/refusal.ts';
import { Layer, type Step } from './agents.ts';
import { type Alerting, HierarchyViolationError, QuorumNotMetError, violated } from './errors.ts';
import { Session } from './session.ts';

/** How to enforce a hierarchy. */
export interface HierarchyOptions extends Alerting {
  /** Whether a violation throws, which is the default, or is only reported. */
  readonly strict?: boolean;
  /** The home whose pinned approvers vote. */
  readonly home?: string;
}

interface Place {
  readonly supervisors: Set<string>;
  readonly vetoes: Set<string>;
  readonly quorums: { tools: string[]; approvers: string[]; threshold: number }[];
  layer?: Layer;
  session?: Session;
}

function checkNames(...lists: readonly (readonly string[])[]): void {
  demand(
    lists.every(
      (names) => Array.isArray(names) && names.every((name) => typeof name === 'string' && name !== ''),
    ),
    'agents and actions are named by texts, in lists',
  );
}

/** Supervisors, vetoes and quorums among several agents. */
export class AgentHierarchy {
  readonly #options: HierarchyOptions;
  readonly #places = new Map<string, Place>();
  /** The agent whose code is running. */
  readonly #caller = new AsyncLocalStorage<string>();
  readonly #sessions: Session[] = [];
  #isStrict: boolean;

  constructor(options: HierarchyOptions = {}) {
    this.#options = options;
    this.#isStrict = options.strict !== false;
  }

  setSupervisor(agentId: string, workers: readonly string[]): void {
    checkNames([agentId], workers);
    for (const worker of workers) this.#place(worker).supervisors.add(agentId);
  }

  /** Lets the approver of this name stop these agents' actions that wait for a quorum, with one vote against. */
  grantVeto(agentId: string, over: readonly string[]): void {
    checkNames([agentId], over);
    for (const agent of over) this.#place(agent, true).vetoes.add(agentId);
  }

  /** Makes some of an agent's tools or methods wait for the signed votes of so many of these approvers. */
  requireQuorum(
    agent: string,
    actions: readonly string[],
    approvers: readonly string[],
    threshold: number,
  ): void {
    checkNames([agent], actions, approvers);
    const others = new Set(approvers.filter((name) => name !== agent)).size;
    demand(
      Number.isInteger(threshold) && threshold >= 1 && threshold <= others,
      `\`threshold\` must be from 1 to ${others}, the number of other approvers`,
    );
    this.#place(agent, true).quorums.push({ tools: [...actions], approvers: [...approvers], threshold });
  }

  enforce(strict = true): void {
    this.#isStrict = strict !== false;
  }

  /** Whether one agent is a supervisor of another. */
  checkPermission(callerId: string, calleeId: string): boolean {
    return this.#places.get(calleeId)?.supervisors.has(callerId) === true;
  }

  /** Checks who instructs an agent, and holds its actions that need votes. Your own code may always instruct it. */
  wrap<Agent>(agentId: string, agent: Agent): Agent {
    checkNames([agentId]);
    const place = this.#place(agentId);
    place.layer ??= new Layer((step) => this.#around(agentId, place, step));
    return place.layer.on(agent);
  }

  async close(): Promise<void> {
    for (const place of this.#places.values()) place.session = undefined;
    await Promise.all(this.#sessions.splice(0).map((session) => session.close()));
  }

  #place(agent: string, isChanging = false): Place {
    const place = this.#places.get(agent) ?? { supervisors: new Set(), vetoes: new Set(), quorums: [] };
    this.#places.set(agent, place);
    if (isChanging) place.session = undefined;
    return place;
  }

  #around(agent: string, place: Place, step: Step): unknown {
    const caller = this.#caller.getStore() ?? agent;
    if (caller !== agent && !this.checkPermission(caller, agent))
      this.#violated(new HierarchyViolationError(`\`${caller}\` is not a supervisor of \`${agent}\``));
    const needsVotes = place.quorums.some(({ tools }) =>
      tools.some((pattern) => matches(pattern, step.name)),
    );
    return this.#caller.run(agent, () =>
      needsVotes ? this.#voted(agent, place, step) : step.proceed(...step.args),
    );
  }

  async #voted(agent: string, place: Place, { name, args, proceed }: Step): Promise<unknown> {
    if (!place.session) {
      const policy: PolicyInput = { agent, hierarchy: { vetoes: [...place.vetoes], quorums: place.quorums } };
      place.session = new Session({ agentId: agent, home: this.#options.home, policy });
      this.#sessions.push(place.session);
    }
    // The votes are bound to a copy of every argument, and it is that copy which runs.
    const isOne = args.length === 1 && isObject(args[0]);
    const inside = AsyncLocalStorage.snapshot();
    const tool = (judged: { args: unknown[] }): unknown =>
      inside(proceed, ...(isOne ? [judged] : judged.args));
    const governed = (await place.session.surety).govern({ [name]: tool })[name];
    // The vote is no sub-agent of the turn that waits for it.
    const result = await contexts.exit(() => governed?.((isOne ? args[0] : { args }) as { args: unknown[] }));
    if (!isRefusal(result)) return result;

    const { status, review = '', reasons } = result;
    const problem = `\`${name}\` of \`${agent}\` did not run: ${reasons.join('; ')}`;
    this.#violated(
      status === 'held' ? new QuorumNotMetError(problem, review) : new HierarchyViolationError(problem),
    );
    return proceed(...args);
  }

  #violated(error: HierarchyViolationError | QuorumNotMetError): void {
    violated(error, this.#isStrict ? 'raise' : 'alert', this.#options);
  }
}
