// An agent's memory: a key-value store whose every value is pinned in the ledger.
import { demand, SuretyError } from '../formats/errors.ts';
import { copyJson, type Json } from '../formats/json.ts';
import type { Backend } from './backends.ts';
import { type Address, MEMORY, type MemoryCheck, type Operation } from './pinning.ts';
import { concealer, restored, rewriteOf } from './pseudonyms.ts';
import type { Act, Turn } from './turn.ts';

/** What a memory is guarded by. It has nothing where Surety is off. */
export interface Guard {
  readonly address: Address;
  /** Runs `work` in the turn that is under way. */
  within<T>(work: (turn: Turn) => Promise<T>): Promise<T>;
}

const MAX_KEY_LENGTH = 1000;

function tampering(): SuretyError {
  return new SuretyError('tampered', "a memory was changed behind Surety's back", {
    help: '`verify` names the keys. Write or delete each, to go on.',
  });
}

function checkKey(key: string): void {
  demand(
    typeof key === 'string' && key.length <= MAX_KEY_LENGTH && key.isWellFormed(),
    `a memory's key must be text of at most ${MAX_KEY_LENGTH} characters`,
  );
}

/** A guarded key-value store. */
export class Memory {
  readonly #backend: Backend;
  readonly #guard: Guard | undefined;

  /** Use `surety.memory`. */
  constructor(backend: Backend, guard: Guard | undefined) {
    this.#backend = backend;
    this.#guard = guard;
  }

  /** Stores a value, with the labels of the conversation. A poisoned one is stored too, but is kept from recall. */
  async write(key: string, value: unknown): Promise<{ quarantined: boolean; review?: string }> {
    // A token would stand for somebody else in the conversation that reads it.
    const copy = copyJson(value);
    const review = await this.#put(
      key,
      this.#guard ? await this.#guard.within((turn) => restored(turn, copy)) : copy,
    );
    return { quarantined: review !== undefined, review };
  }

  async delete(key: string): Promise<void> {
    await this.#put(key, undefined);
  }

  /** A value, once it has been checked against the ledger. It passes its labels on. A quarantined one is not there. */
  async read(key: string): Promise<Json | undefined> {
    checkKey(key);
    for (let attempt = 1; ; attempt++) {
      const text = await this.#backend.get(key);
      const outcome = this.#guard ? await this.#ask(MEMORY.read, { key, text, attempt }) : 'ok';
      if (outcome === 'tampered') throw tampering();
      if (outcome === undefined) continue;
      if (outcome !== 'ok' || text === undefined) return undefined;

      const value: Json = JSON.parse(text);
      return (
        (await this.#guard?.within(async (turn) =>
          concealer(turn, { source: 'memory' })?.(rewriteOf(value)),
        )) ?? value
      );
    }
  }

  /** Every key with its value, each as {@link read} gives it. */
  async recall(): Promise<Map<string, Json>> {
    const keys = [...(await this.#backend.all()).keys()];
    const isShort = this.#guard && (await this.#ask(MEMORY.isShort, { keys }));
    if (isShort && !(await this.verify()).ok) throw tampering();
    const values = await Promise.all(keys.map((key) => this.read(key)));
    return new Map(keys.flatMap((key, index) => (values[index] === undefined ? [] : [[key, values[index]]])));
  }

  /** Marks the memory as it stands, and gives the id to {@link verify} against. */
  async snapshot(): Promise<string> {
    return String(await this.#ask(MEMORY.snapshot, {}));
  }

  /** Compares the whole store with the ledger, and with a snapshot if one is given. */
  async verify(snapshot?: string): Promise<MemoryCheck> {
    for (let attempt = 1; ; attempt++) {
      const check = await this.#ask(MEMORY.verify, {
        texts: [...(await this.#backend.all())],
        snapshot,
        attempt,
      });
      if (check) return check;
    }
  }

  /** Every operation, by any process, oldest first. */
  async *log(): AsyncGenerator<Operation> {
    for (let from: number | undefined = 0; from !== undefined; ) {
      const page: { operations: Operation[]; next?: number } = await this.#ask(MEMORY.log, { from });
      yield* page.operations;
      from = page.next;
    }
  }

  async close(): Promise<void> {
    await this.#backend.close();
  }

  async #put(key: string, value: Json | undefined): Promise<string | undefined> {
    checkKey(key);
    const text = value === undefined ? undefined : JSON.stringify(value);
    if (!this.#guard) return void (await this.#backend.set(key, text));

    const { write, review } = await this.#ask(MEMORY.write, { key, text });
    await this.#backend.set(key, text);
    await this.#ask(MEMORY.stored, { key, write });
    return review;
  }

  #ask<In extends Address, Out>(act: Act<In, Out>, input: Omit<In, keyof Address>): Promise<Out> {
    demand(this.#guard !== undefined, 'Surety is off, so this memory has no record');
    const { address, within } = this.#guard;
    return within((turn) => turn.act(act, { ...input, ...address } as In));
  }
}
