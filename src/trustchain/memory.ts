// A guarded memory, with snapshots.
import { hasCode } from '../formats/errors.ts';
import type { Json } from '../formats/json.ts';
import type { Memory } from '../runtime/memory.ts';
import type { Operation } from '../runtime/pinning.ts';
import type { NodeAttestor } from './attestor.ts';
import { type Alerting, MemoryPoisoningError, type Violation, violated, violationOf } from './errors.ts';
import { agentIdOf, type LayerOptions, Session } from './session.ts';

/** One operation on a memory. */
export type MemoryAuditEntry = Operation;

/** How to guard a memory. */
export interface MemoryOptions extends LayerOptions, Alerting {
  /** `memory://`, which is the default, `sqlite:///PATH` or `redis://HOST`. */
  readonly backend?: string;
  readonly onViolation?: Violation;
  /** Set by the builder. */
  readonly attestor?: NodeAttestor;
}

/** Finds what was written to a memory behind its agent's back, or since a snapshot. */
export class MemoryGuard {
  readonly agentId: string;
  readonly #options: MemoryOptions;
  readonly #session: Session;
  readonly #onViolation: Violation;
  readonly #since = new Date().toISOString();
  #opened: Promise<Memory> | undefined;
  #latest: string | undefined;

  constructor(options: MemoryOptions) {
    this.agentId = agentIdOf(options);
    this.#options = options;
    this.#onViolation = violationOf(options.onViolation ?? 'raise', 'onViolation');
    this.#session = options.session ?? new Session(options);
  }

  /** Marks the memory as it stands, and gives the mark's id. */
  async snapshot(): Promise<string> {
    this.#latest = await (await this.#memory()).snapshot();
    return this.#latest;
  }

  /** Whether the memory is as a snapshot has it, or with none as the ledger has it. By default, it throws if it is not. */
  async verify(snapshotId?: string): Promise<boolean> {
    const { tampered, changed } = await (await this.#memory()).verify(snapshotId);
    const keys = [...new Set([...tampered, ...changed])];
    return keys.length === 0 || this.#violated('the memory has changed', keys);
  }

  /** A value, once it has been checked against the ledger and the latest snapshot. One that fails is never given. */
  async readSafe(key: string): Promise<Json | undefined> {
    const memory = await this.#memory();
    const isChanged = this.#latest !== undefined && (await memory.verify(this.#latest)).changed.includes(key);
    if (isChanged) return void this.#violated('the memory has changed since its snapshot', [key]);
    try {
      const value = await memory.read(key);
      this.#options.attestor?.attest('memory_read', { key, value });
      return value;
    } catch (error) {
      if (!hasCode(error, 'tampered')) throw error;
      return void this.#violated("the memory was changed behind its agent's back", [key]);
    }
  }

  /** Stores a value, which the next snapshot includes. One that holds an injection is kept from being read. */
  async write(key: string, value: unknown): Promise<void> {
    const { quarantined } = await (await this.#memory()).write(key, value);
    if (quarantined) this.#violated('a value holds an injection, and is quarantined', [key]);
  }

  /** Every operation since this guard was made. */
  async auditLog(): Promise<MemoryAuditEntry[]> {
    const entries: MemoryAuditEntry[] = [];
    for await (const entry of (await this.#memory()).log())
      if (entry.time >= this.#since) entries.push(entry);
    return entries;
  }

  close(): Promise<void> {
    this.#opened = undefined;
    return this.#session.close();
  }

  #memory(): Promise<Memory> {
    this.#opened ??= this.#session.surety.then((surety) => surety.memory(this.#options.backend));
    return this.#opened;
  }

  #violated(problem: string, keys: string[]): false {
    return violated(new MemoryPoisoningError(problem, keys), this.#onViolation, this.#options);
  }
}
