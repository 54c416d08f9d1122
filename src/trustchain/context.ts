// Snapshots of an agent's context, and checks that it has only grown since.
import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { type ContextSnapshot as Pins, snapshotContext, verifyContext } from '../guards/pins.ts';
import { afterwards, Layer, type Step } from './agents.ts';
import type { NodeAttestor } from './attestor.ts';
import { type Alerting, ContextMutationError, type Violation, violated, violationOf } from './errors.ts';
import { agentIdOf } from './session.ts';

/** A context as it stood. It holds digests, and no text. */
export interface ContextSnapshot {
  readonly agentId: string;
  readonly timestamp: string;
  readonly keys: Pins;
}

/** One snapshot or check. */
export interface IntegrityRecord {
  readonly operation: 'snapshot' | 'verify';
  readonly timestamp: string;
  readonly ok: boolean;
  readonly changed: readonly string[];
}

const EVENTS = ['tool_call', 'llm_response'] as const;

/** How to guard a context. */
export interface ContextOptions extends Alerting {
  readonly agentId: string;
  /** The default is both. */
  readonly snapshotOn?: readonly (typeof EVENTS)[number][];
  readonly onMutation?: Violation;
  /** Set by the builder. */
  readonly attestor?: NodeAttestor;
}

/** Finds changes to a context, other than messages being appended to it. */
export class ContextGuard {
  readonly agentId: string;
  readonly #options: ContextOptions;
  readonly #events: readonly string[];
  readonly #onMutation: Violation;
  readonly #log: IntegrityRecord[] = [];
  readonly #latest = new WeakMap<object, ContextSnapshot>();
  readonly #layer = new Layer((step, agent) => this.#around(step, agent));

  constructor(options: ContextOptions) {
    this.agentId = agentIdOf(options);
    const { snapshotOn = EVENTS, onMutation = 'raise' } = options;
    demand(
      Array.isArray(snapshotOn) && snapshotOn.every((event) => EVENTS.includes(event)),
      `\`snapshotOn\` must be a list of ${EVENTS.join(', ')}`,
    );
    [this.#options, this.#events, this.#onMutation] = [
      options,
      snapshotOn,
      violationOf(onMutation, 'onMutation'),
    ];
  }

  /** Checks an agent's `context` around each of its tools' calls, and when it answers. */
  wrap<Agent>(agent: Agent): Agent {
    return this.#layer.on(agent);
  }

  snapshot(context: object): ContextSnapshot {
    const snapshot = {
      agentId: this.agentId,
      timestamp: new Date().toISOString(),
      keys: snapshotContext(context),
    };
    this.#log.push({ operation: 'snapshot', timestamp: snapshot.timestamp, ok: true, changed: [] });
    this.#options.attestor?.attest('context_snapshot', snapshot.keys);
    return snapshot;
  }

  /** Whether a context is as a snapshot has it. By default, it throws if it is not. */
  verify(snapshot: ContextSnapshot, context: object): boolean {
    demand(isObject(snapshot?.keys), 'the first argument must be a snapshot');
    const changed = verifyContext(snapshot.keys, context);
    this.#log.push({
      operation: 'verify',
      timestamp: new Date().toISOString(),
      ok: changed.length === 0,
      changed,
    });
    if (changed.length === 0) return true;

    const present = snapshotContext(context);
    const how = (key: string) =>
      !Object.hasOwn(snapshot.keys, key) ? 'added' : Object.hasOwn(present, key) ? 'changed' : 'removed';
    return violated(
      new ContextMutationError(Object.fromEntries(changed.map((key) => [key, how(key)]))),
      this.#onMutation,
      this.#options,
    );
  }

  /** Every snapshot and check of this session. */
  integrityLog(): readonly IntegrityRecord[] {
    return this.#log;
  }

  #around({ kind, args, proceed }: Step, agent: object): unknown {
    const contextOf = (): object | undefined =>
      'context' in agent && isObject(agent.context) ? agent.context : undefined;
    const check = (isRenewed: boolean): void => {
      const [latest, context] = [this.#latest.get(agent), contextOf()];
      if (latest) this.verify(latest, context ?? {});
      if (context && isRenewed) this.#latest.set(agent, this.snapshot(context));
    };
    if (kind === 'method') return proceed(...args);

    // Between two runs, the context is the application's to change.
    if (kind === 'run') this.#latest.delete(agent);
    check(kind === 'run' || this.#events.includes('tool_call'));
    return afterwards(proceed(...args), (output) => {
      check(kind === 'run' && this.#events.includes('llm_response'));
      return output;
    });
  }
}
