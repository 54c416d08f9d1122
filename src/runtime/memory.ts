// An agent's memory: a key-value store whose every value is pinned in the ledger.
import type { MemoryCodes } from '../formats/codes.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { copyJson, isObject, type Json } from '../formats/json.ts';
import { changedIn, type Pins } from '../guards/pins.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Vault } from '../ledger/vault.ts';
import { joined } from '../policy/labels.ts';
import type { Backend } from './backends.ts';
import { dismissals, record } from './incidents.ts';
import { concealer, restored, rewriteOf } from './pseudonyms.ts';
import { inherit, type Scope } from './scope.ts';
import { recordIn, screenIn } from './screening.ts';
import type { Turn } from './turn.ts';
import { chainOfMemory, pinsOf, type Versions, versionsOf } from './versions.ts';

/** One line of a memory's log. */
export interface Operation {
  readonly operation: MemoryCodes['operation'];
  /** Absent once its conversation has been erased. */
  readonly key?: string;
  /** ISO 8601. */
  readonly time: string;
  readonly conversation?: string;
  readonly outcome?: MemoryCodes['outcome'];
}

/** How a store compares with the ledger. */
export interface MemoryCheck {
  readonly ok: boolean;
  /** The keys that were written, added or deleted behind Surety's back. */
  readonly tampered: string[];
  /** The keys that differ from the snapshot, whoever changed them. */
  readonly changed: string[];
}

/** What a memory is guarded by. It has nothing where Surety is off. */
export interface Guard {
  readonly id: string;
  readonly vault: Vault;
  /** Runs `work` in the turn that is under way. */
  within<T>(work: (turn: Turn) => Promise<T>): Promise<T>;
}

const MAX_KEY_LENGTH = 1000;
/** A write can come between reading the store and reading the ledger. Only what stays wrong has been tampered with. */
const ATTEMPTS = 4;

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
  readonly #chain: Chain<Versions>;

  /** Use `surety.memory`. */
  constructor(backend: Backend, guard: Guard | undefined) {
    this.#backend = backend;
    this.#guard = guard;
    this.#chain = chainOfMemory(guard?.id ?? '');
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
      const outcome = this.#guard
        ? await this.#step((page, scope) => this.#recall(page, scope, key, text, attempt))
        : 'ok';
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
    const isShort =
      this.#guard &&
      (await this.#step((page, { policy }) => {
        const stored = new Set(keys.map((key) => this.#hash(key)));
        const pins = [...pinsOf(page.state(this.#chain))];
        return (
          policy.mode !== 'observe' &&
          pins.some(([hash, digests]) => !stored.has(hash) && !digests.includes(undefined))
        );
      }));
    if (isShort && !(await this.verify()).ok) throw tampering();
    const values = await Promise.all(keys.map((key) => this.read(key)));
    return new Map(keys.flatMap((key, index) => (values[index] === undefined ? [] : [[key, values[index]]])));
  }

  /** Marks the memory as it stands, and gives the id to {@link verify} against. */
  async snapshot(): Promise<string> {
    return String(await this.#step((page, scope) => this.#note(page, scope, { operation: 'snapshot' })));
  }

  /** Compares the whole store with the ledger, and with a snapshot if one is given. */
  async verify(snapshot?: string): Promise<MemoryCheck> {
    const then = snapshot === undefined ? undefined : await this.#pinsAt(snapshot);
    for (let attempt = 1; ; attempt++) {
      const texts = [...(await this.#backend.all())];
      const names = new Map(texts.map(([key]) => [this.#hash(key), key]));
      const digests = new Map(texts.map(([key, text]) => [this.#hash(key), this.#hash(key, text)]));

      const tampered = await this.#step((page, scope) => {
        const keys = changedIn(pinsOf(page.state(this.#chain)), digests);
        if (keys.length > 0 && attempt < ATTEMPTS) return undefined;
        for (const key of keys) this.#alarm(page, scope, key, digests.get(key));
        this.#note(page, scope, { operation: 'verify', outcome: keys.length > 0 ? 'tampered' : 'ok' });
        return keys;
      });
      if (!tampered) continue;

      const changed = then ? changedIn(then, digests) : tampered;
      if ([...tampered, ...changed].some((hash) => !names.has(hash))) {
        for await (const { key } of this.log()) if (key !== undefined) names.set(this.#hash(key), key);
      }
      const named = (hashes: string[]): string[] => hashes.map((hash) => names.get(hash) ?? hash).sort();
      return {
        ok: tampered.length + changed.length === 0,
        tampered: named(tampered),
        changed: named(changed),
      };
    }
  }

  /** Every operation, by any process, oldest first. */
  async *log(): AsyncGenerator<Operation> {
    const { vault } = this.#guarded();
    for await (const placed of vault.chain(this.#chain.name)) {
      const { entry } = placed;
      if (entry.type !== 'memory' || entry.operation === 'stored') continue;
      const body: Json = JSON.parse((await vault.bodyOf(placed))?.body ?? 'null');
      const { operation, conversation, outcome } = entry;
      yield {
        operation,
        key: isObject(body) ? String(body.key) : undefined,
        time: new Date(entry.time).toISOString(),
        conversation,
        outcome,
      };
    }
  }

  async close(): Promise<void> {
    await this.#backend.close();
  }

  async #put(key: string, value: Json | undefined): Promise<string | undefined> {
    checkKey(key);
    const text = value === undefined ? undefined : JSON.stringify(value);
    if (!this.#guard) return void (await this.#backend.set(key, text));

    const { write, review } = await this.#step((page, scope, { gate }) => {
      const screened = recordIn(
        page,
        scope,
        value === undefined ? undefined : screenIn(gate.guards, [key, value], { channel: 'memory' }),
      );
      const review = screened.action === 'quarantined' ? screened.review : undefined;
      const labels = joined(page.state(scope.conversation).labels, screened.labels);
      const codes =
        text === undefined
          ? ({ operation: 'delete' } as const)
          : ({ operation: 'write', digest: this.#hash(key, text), labels, review } as const);
      page.sync();
      return {
        review,
        write: this.#note(page, scope, { ...codes, outcome: review ? 'quarantined' : 'ok' }, key),
      };
    });
    await this.#backend.set(key, text);
    await this.#step((page, { stamp }) =>
      page.append(this.#chain, stamp, { type: 'memory', operation: 'stored', key: this.#hash(key), write }),
    );
    return review;
  }

  #recall(
    page: Page,
    scope: Scope,
    key: string,
    text: string | undefined,
    attempt: number,
  ): MemoryCodes['outcome'] {
    const digest = text === undefined ? undefined : this.#hash(key, text);
    const versions = versionsOf(page.state(this.#chain), this.#hash(key)).filter(
      (version) => version.digest === digest,
    );
    if (versions.length === 0 && attempt < ATTEMPTS) return undefined;

    const isQuarantined = versions.some(
      ({ quarantine }) => quarantine && !page.state(dismissals).has(quarantine),
    );
    const outcome = versions.length === 0 ? 'tampered' : isQuarantined ? 'quarantined' : 'ok';
    this.#note(page, scope, { operation: 'read', outcome }, key);
    if (outcome === 'tampered') this.#alarm(page, scope, this.#hash(key), digest);
    if (outcome !== 'ok' && scope.policy.mode !== 'observe') return outcome;

    for (const { labels } of outcome === 'tampered' ? [{ labels: scope.policy.unseen }] : versions)
      inherit(page, scope, 'a memory', labels);
    return 'ok';
  }

  #alarm(page: Page, scope: Scope, key: string, digest: string | undefined): void {
    record(page, scope, {
      channel: 'memory',
      found: { 'memory/tampered': 1 },
      action: 'refused',
      content: `${key} ${digest}`,
    });
  }

  #note(page: Page, { stamp, books }: Scope, codes: Omit<MemoryCodes, 'type'>, key?: string): number {
    if (key === undefined) return page.append(this.#chain, stamp, { type: 'memory', ...codes });
    return page.append(
      this.#chain,
      stamp,
      { type: 'memory', ...codes, key: this.#hash(key) },
      books.body({ key }),
    );
  }

  async #pinsAt(snapshot: string): Promise<Pins> {
    const versions: Versions = new Map();
    for await (const { entry } of this.#guarded().vault.chain(this.#chain.name)) {
      if (String(entry.n) === snapshot && entry.type === 'memory' && entry.operation === 'snapshot')
        return pinsOf(versions);
      this.#chain.fold.apply(versions, entry, '');
    }
    throw new SuretyError('not-found', `this memory has no snapshot \`${snapshot}\``);
  }

  /** The keyed hash of a key, or of a key with its value. */
  #hash(...parts: string[]): string {
    return this.#guarded().vault.keyring.hash(`${this.#chain.name}\n${JSON.stringify(parts)}`);
  }

  #step<T>(plan: (page: Page, scope: Scope, turn: Turn) => T): Promise<T> {
    return this.#guarded().within((turn) =>
      turn.step((page, scope) => plan(page, scope, turn), [this.#chain, turn.gate.agent, dismissals]),
    );
  }

  #guarded(): Guard {
    demand(this.#guard !== undefined, 'Surety is off, so this memory has no record');
    return this.#guard;
  }
}
