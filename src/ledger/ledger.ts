import { setImmediate, setTimeout } from 'node:timers/promises';
import type { Checkpoint } from '../formats/checkpoint.ts';
import { hasCode, SuretyError } from '../formats/errors.ts';
import { Batch, heldLabel, type Page } from './batch.ts';
import { type Chain, type Head, Heads } from './chains.ts';
import { offExit, onExit } from './exit.ts';
import { Tree } from './tree.ts';
import { type HomeOptions, Vault } from './vault.ts';

interface Step {
  readonly chains: readonly Chain[];
  readonly plan: (page: Page) => unknown;
  readonly sure: Chain | undefined;
  readonly resolve: (value: never) => void;
  readonly reject: (error: unknown) => void;
  value?: unknown;
  /** When the step first lost a race to another writer. */
  contendedSince?: number;
}

const MAX_BATCH_STEPS = 256;
const CONTENTION_TIMEOUT_MS = 10_000;
const MAX_BACKOFF_MS = 4;
/** A checkpoint is signed this long after an entry is appended, or after this many entries. */
const CHECKPOINT_DELAY_MS = 1000;
const CHECKPOINT_EVERY = 8192;

/** The append-only record. Any number of processes can append to one at once. */
export class Ledger {
  readonly vault: Vault;
  readonly tree: Tree;
  readonly #heads: Heads;
  readonly #queue: Step[] = [];
  #draining: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #unsigned = 0;
  #timer: NodeJS.Timeout | undefined;

  /** Opens a home's ledger. One that contradicts its latest checkpoint opens with effects stopped. */
  static async open(options: HomeOptions = {}): Promise<Ledger> {
    const ledger = new Ledger(await Vault.open(options));
    try {
      await ledger.tree.check();
    } catch (error) {
      if (!hasCode(error, 'ledger-damaged')) {
        await ledger.vault.close();
        throw error;
      }
    }
    return ledger;
  }

  private constructor(vault: Vault) {
    this.vault = vault;
    this.tree = new Tree(vault);
    this.#heads = new Heads(vault);
  }

  /**
   * Reads the state of some chains and appends to them, as one serial step. It resolves once the entries are
   * committed. `plan` runs again if another process appended first, so it must act only through its page.
   *
   * `sure` is one of the chains that the step is sure to append to, and that other processes seldom do. It is not
   * read again first: if it has moved, the append loses its race, and the step runs again.
   */
  step<T>(chains: readonly Chain[], plan: (page: Page) => T, sure?: Chain): Promise<T> {
    if (this.#closing) return Promise.reject(new SuretyError('store-failed', 'the ledger has been closed'));
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ chains, plan, sure, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  /** What {@link Page.hold} kept for a review, unless it has been released. */
  async held(review: string): Promise<string | undefined> {
    const sealed = await this.vault.store.readItem('held', review);
    if (!sealed) return undefined;
    this.vault.reloadKeys();
    return this.vault.keyring.decrypt(heldLabel(review), sealed, 0)?.toString();
  }

  /** Signs everything that has been appended so far. */
  checkpoint(): Promise<Checkpoint> {
    this.#unsigned = 0;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    offExit(this.#signQuietly);
    return this.tree.sign();
  }

  /** Finishes the steps under way, signs them, and closes the store. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.#draining;
      await this.#signQuietly();
      await this.tree.settled;
      await this.vault.close();
    })();
    return this.#closing;
  }

  // Nothing is lost when this fails: the entries are committed, a later checkpoint covers them, and damage halts.
  readonly #signQuietly = async (): Promise<void> => {
    if (this.#unsigned > 0) await this.checkpoint().catch(() => {});
  };

  async #drain(): Promise<void> {
    await undefined; // Steps that start in the same tick share a batch.
    while (this.#queue.length > 0) {
      await this.#commit();
      if (this.#unsigned < CHECKPOINT_EVERY) continue;
      const signed = this.#signQuietly();
      if (!this.vault.store.isShared) await signed;
    }
    this.#draining = undefined;
  }

  async #commit(): Promise<void> {
    const batch = new Batch(this.vault);
    const steps: Step[] = [];
    let isCommitted = false;

    try {
      let isWhole = await this.#plan(batch, steps);
      if (isWhole && batch.durable) {
        await setImmediate(); // A sync is dear: whatever else is ready shares it.
        isWhole = await this.#plan(batch, steps);
      }
      isCommitted = isWhole && (await this.#write(batch));
      if (!isCommitted) return await this.#retry(steps);

      for (const step of steps) step.resolve(step.value as never);
      for (const work of batch.afterwards) work();
    } catch (error) {
      for (const step of steps) step.reject(error);
    } finally {
      if (!isCommitted) for (const head of batch.advanced) this.#heads.forget(head);
    }
  }

  /** Runs waiting steps. False if one failed half-way, which spoils the batch for the others. */
  async #plan(batch: Batch, steps: Step[]): Promise<boolean> {
    const fresh = new Set<Head>();
    // A step that comes while heads are being read must not be decided on them.
    const most = this.vault.store.isShared
      ? await this.#readAhead(batch, fresh, steps.length)
      : MAX_BATCH_STEPS;
    let hasLooked = false;
    for (let taken = steps.length; taken < most; taken++) {
      const step = this.#queue.shift();
      if (!step) break;

      const written = batch.rows.length + batch.items.length;
      try {
        const looks = !this.vault.store.isShared && step.chains.length > 2;
        if (looks && !hasLooked) await this.#heads.look();
        hasLooked ||= looks;
        for (const chain of step.chains) {
          const known = batch.heads.get(chain.name);
          // A head that the batch has appended to is checked by that append. Any other has to be fresh.
          if (known && (batch.advanced.has(known) || fresh.has(known))) continue;
          const assumed = chain === step.sure ? this.#heads.cached(chain) : undefined;
          const head =
            assumed ?? (looks ? this.#heads.still(chain) : undefined) ?? (await this.#heads.current(chain));
          if (!assumed) fresh.add(head);
          batch.heads.set(chain.name, head);
        }
        batch.now = this.vault.sources.now();
        step.value = step.plan(batch);
        steps.push(step);
      } catch (error) {
        step.reject(error);
        if (batch.rows.length + batch.items.length > written) return false;
      }
    }
    return true;
  }

  /** Reads at once the heads that the waiting steps need, and says how many steps the batch may then have. */
  async #readAhead(batch: Batch, fresh: Set<Head>, taken: number): Promise<number> {
    const waiting = this.#queue.slice(0, MAX_BATCH_STEPS - taken);
    const needed = new Map<string, Chain>();
    for (const { chains, sure } of waiting) {
      for (const chain of chains) {
        const known = batch.heads.get(chain.name);
        const isChecked = known ? batch.advanced.has(known) : chain === sure && this.#heads.cached(chain);
        if (!isChecked) needed.set(chain.name, chain);
      }
    }
    try {
      // A chain that is damaged is read again by its own step, which then gets the error.
      for (const read of await Promise.allSettled(await this.#heads.currents([...needed.values()]))) {
        if (read.status === 'rejected' && hasCode(read.reason, 'store-failed')) throw read.reason;
        if (read.status === 'rejected') continue;
        fresh.add(read.value);
        batch.heads.set(read.value.chain.name, read.value);
      }
    } catch (error) {
      for (const step of this.#queue.splice(0, waiting.length)) step.reject(error);
      return taken;
    }
    return taken + waiting.length;
  }

  async #write(batch: Batch): Promise<boolean> {
    if (batch.rows.length + batch.items.length === 0) return true;
    for (const head of batch.advanced) {
      const snapshot = this.#heads.snapshotOf(head);
      if (snapshot) batch.items.push(snapshot);
    }
    if (!(await this.vault.store.write(batch))) return false;

    for (const { chain, length } of batch.durable ? batch.advanced : []) {
      if (chain.fold.anchored) this.vault.witness.anchor(chain.name, length);
    }
    this.#heads.wrote(batch.rows.length);
    this.tree.expect(batch.rows);
    this.#unsigned += batch.rows.length;
    if (!this.#timer) {
      this.#timer = globalThis.setTimeout(this.#signQuietly, CHECKPOINT_DELAY_MS).unref();
      onExit(this.#signQuietly);
    }
    return true;
  }

  async #retry(steps: readonly Step[]): Promise<void> {
    this.vault.reloadKeys();
    for (const step of steps.toReversed()) {
      step.contendedSince ??= performance.now();
      if (performance.now() - step.contendedSince < CONTENTION_TIMEOUT_MS) this.#queue.unshift(step);
      else
        step.reject(
          new SuretyError('store-failed', 'the ledger is too busy: other writers kept coming first'),
        );
    }
    await setTimeout(Math.random() * MAX_BACKOFF_MS);
  }
}
