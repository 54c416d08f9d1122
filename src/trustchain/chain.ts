// The layers, put together around one agent.
import { demand, hasCode } from '../formats/errors.ts';
import { verifyReceipt } from '../formats/receipt.ts';
import { type Home, openHome } from '../library/home.ts';
import { Layer, runAgent, type Step } from './agents.ts';
import { type AttestationRecord, type AttestorOptions, NodeAttestor } from './attestor.ts';
import { ContextGuard, type ContextOptions, type IntegrityRecord } from './context.ts';
import { AttestationError } from './errors.ts';
import { AgentHierarchy, type HierarchyOptions } from './hierarchy.ts';
import { type MemoryAuditEntry, MemoryGuard, type MemoryOptions } from './memory.ts';
import { type QuarantineRecord, RAGTrustLayer, type RetrievalOptions } from './retrieval.ts';
import { type LayerOptions, Session } from './session.ts';

/** All that was recorded of one run. */
export interface AuditBundle {
  readonly agentId: string;
  readonly turn: string;
  /** The run's receipt, which `surety verify` checks offline. */
  readonly receipt: string;
  /** The attestor's chain up to the run's end. The run's own records are those from `first` on. */
  readonly records: readonly AttestationRecord[];
  readonly first: number;
  readonly integrity: readonly IntegrityRecord[];
  readonly quarantined: readonly QuarantineRecord[];
  readonly memory: readonly MemoryAuditEntry[];
}

/** Whose chain it is. With a `policy`, the agent's tools are governed by it too. */
export interface ChainOptions extends Omit<LayerOptions, 'session'> {
  readonly memoryBackend?: string;
}

type Own<Options> = Omit<Options, keyof LayerOptions | 'attestor'>;

/** The layers that were chosen, each with its options. */
export interface Layers {
  attestation?: Own<AttestorOptions>;
  context?: Own<ContextOptions>;
  retrieval?: Own<RetrievalOptions>;
  memory?: Own<MemoryOptions>;
  hierarchy?: HierarchyOptions | AgentHierarchy;
}

/** How long each log was at some time. */
type Mark = Record<'records' | 'integrity' | 'quarantined', number> & { time: string };

/** Runs an agent as one of Surety's turns, inside its layers. */
export class TrustChain {
  readonly agentId: string;
  readonly attestor: NodeAttestor | undefined;
  readonly contextGuard: ContextGuard | undefined;
  readonly ragTrust: RAGTrustLayer | undefined;
  readonly memoryGuard: MemoryGuard | undefined;
  readonly hierarchy: AgentHierarchy | undefined;
  readonly #options: ChainOptions;
  readonly #session: Session;
  readonly #governing: Layer | undefined;
  #latest: { turn: string; start: Mark; end: Mark } | undefined;

  /** Use `TrustChainBuilder`. */
  constructor(options: ChainOptions, { attestation, context, retrieval, memory, hierarchy }: Layers) {
    this.agentId = options.agentId;
    this.#options = options;
    this.#session = new Session(options);
    this.attestor = attestation && new NodeAttestor({ ...options, ...attestation });
    const shared = { ...options, session: this.#session, attestor: this.attestor };
    this.contextGuard = context && new ContextGuard({ ...shared, ...context });
    this.ragTrust = retrieval && new RAGTrustLayer({ ...shared, ...retrieval });
    this.memoryGuard = memory && new MemoryGuard({ ...shared, backend: options.memoryBackend, ...memory });
    this.hierarchy =
      !hierarchy || hierarchy instanceof AgentHierarchy
        ? hierarchy
        : new AgentHierarchy({ home: options.home, ...hierarchy });
    this.#governing = options.policy ? new Layer((step) => this.#governed(step)) : undefined;
  }

  /** Screens the input, runs the agent, and gives its screened answer. An input that is refused throws. */
  async run(agent: unknown, input: string): Promise<unknown> {
    let wrapped = this.#governing?.on(agent) ?? agent;
    wrapped = this.contextGuard?.wrap(wrapped) ?? wrapped;
    wrapped = this.attestor?.attach(wrapped) ?? wrapped;
    wrapped = this.hierarchy?.wrap(this.agentId, wrapped) ?? wrapped;

    const start = this.#mark();
    return (await this.#session.surety).turn({ message: input, throws: true }, async ({ id: turn }) => {
      try {
        await this.memoryGuard?.verify();
        return await runAgent(wrapped, input);
      } finally {
        this.#latest = { turn, start, end: this.#mark() };
      }
    });
  }

  /** All that was recorded of the latest run. */
  async exportAudit(): Promise<AuditBundle> {
    demand(this.#latest !== undefined, 'nothing has been run yet');
    const { turn, start, end } = this.#latest;
    return {
      agentId: this.agentId,
      turn,
      receipt: await this.#withHome((home) => home.receipt(turn)),
      records: this.attestor?.exportChain(end.records) ?? [],
      first: start.records,
      integrity: this.contextGuard?.integrityLog().slice(start.integrity, end.integrity) ?? [],
      quarantined: this.ragTrust?.quarantineLog().slice(start.quarantined, end.quarantined) ?? [],
      memory:
        (await this.memoryGuard?.auditLog())?.filter(({ time }) => time >= start.time && time <= end.time) ??
        [],
    };
  }

  /** Whether the latest run's receipt and records verify, and its context stayed as it was. False if there was none. */
  async verify(): Promise<boolean> {
    if (!this.#latest) return false;
    try {
      const { receipt, records, integrity } = await this.exportAudit();
      if (records.length > 0) this.attestor?.verifyChain(records);
      return (
        integrity.every(({ ok }) => ok) &&
        (await this.#withHome(async (home) => verifyReceipt(receipt, home.keys()).ok))
      );
    } catch (error) {
      if (error instanceof AttestationError || hasCode(error, 'ledger-damaged')) return false;
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.hierarchy?.close();
    await (this.memoryGuard ?? this.#session).close();
  }

  #mark(): Mark {
    return {
      time: new Date().toISOString(),
      records: this.attestor?.length ?? 0,
      integrity: this.contextGuard?.integrityLog().length ?? 0,
      quarantined: this.ragTrust?.quarantineLog().length ?? 0,
    };
  }

  #governed({ kind, name, args, proceed }: Step): unknown {
    if (kind !== 'tool') return proceed(...args);
    return this.#session.surety.then((surety) => surety.govern({ [name]: proceed })[name]?.(...args));
  }

  async #withHome<T>(work: (home: Home) => Promise<T>): Promise<T> {
    const home = await openHome({ home: this.#options.home });
    return work(home).finally(() => home.close());
  }
}
