// An agent's memory: a key-value store whose every value is pinned in the ledger.

import { demand, SuretyError } from '../formats/errors.ts';
import { HALF_LIVES } from '../formats/growth.ts';
import { copyJson, type Json } from '../formats/json.ts';
import type { Backend } from './backends.ts';
import {
  type Address,
  type Age,
  MEMORY,
  type MemoryCheck,
  type Operation,
  type WriteOptions,
  type Written,
} from './pinning.ts';
import { concealer, restored, rewriteOf } from './pseudonyms.ts';
import type { Act, Turn } from './turn.ts';

/** What a memory is guarded by. It has nothing where Surety is off. */
export interface Guard {
  readonly address: Address;
  /** Runs `work` in the turn that is under way. */
  within<T>(work: (turn: Turn) => Promise<T>): Promise<T>;
}

/** A value, with its age. It has none while Surety is off. */
export interface Remembered extends Partial<Age> {
  readonly key: string;
  readonly value: Json;
}

/** Values by key, with the keys of those that are stale. */
export type Recalled = Map<string, Json> & { readonly stale: ReadonlySet<string> };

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
  async write(key: string, value: unknown, { kind, stated }: WriteOptions = {}): Promise<Written> {
    demand(
      kind === undefined || Object.hasOwn(HALF_LIVES, kind),
      `a memory's \`kind\` is one of ${Object.keys(HALF_LIVES).join(', ')}`,
    );
    // A token would stand for somebody else in the conversation that reads it.
    const copy = copyJson(value);
    return this.#put(key, this.#guard ? await this.#guard.within((turn) => restored(turn, copy)) : copy, {
      kind,
      stated,
    });
  }

  /** False if the key holds what the owner stated, and this is not their word. */
  async delete(key: string, { stated }: Pick<WriteOptions, 'stated'> = {}): Promise<boolean> {
    return !(await this.#put(key, undefined, { stated })).outranked;
  }

  /** A value, once it has been checked against the ledger. It passes its labels on. A quarantined one is not there. */
  read(key: string): Promise<Json | undefined> {
    return this.#read(key);
  }

  async #read(key: string, recalled?: true): Promise<Json | undefined> {
    checkKey(key);
    for (let attempt = 1; ; attempt++) {
      const text = await this.#backend.get(key);
      const outcome = this.#guard ? await this.#ask(MEMORY.read, { key, text, attempt, recalled }) : 'ok';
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

  /** Every key that is not archived with its value, each as {@link read} gives it. */
  async recall(): Promise<Recalled> {
    const entries = await this.entries();
    const stale = new Set(entries.flatMap((each) => (each.stale ? each.key : [])));
    return Object.defineProperty(new Map(entries.map(({ key, value }) => [key, value])), 'stale', {
      value: stale,
    }) as Recalled;
  }

  /** The same, each with its kind and its age. */
  async entries({ archived = false } = {}): Promise<Remembered[]> {
    const keys = [...(await this.#backend.all()).keys()];
    const isShort = this.#guard && (await this.#ask(MEMORY.isShort, { keys }));
    if (isShort && !(await this.verify()).ok) throw tampering();

    const ages = this.#guard ? await this.#ask(MEMORY.ages, { keys }) : [];
    const entries = keys.map(async (key, index) => {
      const value = ages[index]?.archived && !archived ? undefined : await this.#read(key, true);
      return value === undefined ? [] : [{ key, value, ...ages[index] }];
    });
    return (await Promise.all(entries)).flat();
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

  async #put(key: string, value: Json | undefined, options: WriteOptions): Promise<Written> {
    checkKey(key);
    const text = value === undefined ? undefined : JSON.stringify(value);
    const { write, ...written } = this.#guard ? await this.#ask(MEMORY.write, { key, text, ...options }) : {};
    if (!('outranked' in written)) {
      await this.#backend.set(key, text);
      if (write !== undefined) await this.#ask(MEMORY.stored, { key, write });
    }
    return { ...written, quarantined: 'review' in written && written.review !== undefined };
  }

  #ask<In extends Address, Out>(act: Act<In, Out>, input: Omit<In, keyof Address>): Promise<Out> {
    demand(this.#guard !== undefined, 'Surety is off, so this memory has no record');
    const { address, within } = this.#guard;
    return within((turn) => turn.act(act, { ...input, ...address } as In));
  }
}
