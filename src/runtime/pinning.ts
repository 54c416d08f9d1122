// The ledger's side of a guarded memory. Each thing that it does is an act, so that a server can do it for a store elsewhere.

import type { MemoryCodes } from '../formats/codes.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { MemoryKind } from '../formats/growth.ts';
import { isObject, type Json } from '../formats/json.ts';
import { changedIn, type Pins } from '../guards/pins.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Vault } from '../ledger/vault.ts';
import { joined } from '../policy/labels.ts';
import { codeOf } from './body.ts';
import { healthOf } from './growth.ts';
import { dismissals, record } from './incidents.ts';
import { inherit, type Scope } from './scope.ts';
import { recordIn, screenIn } from './screening.ts';
import type { Act, Turn } from './turn.ts';
import { noteGoal } from './upkeep.ts';
import { ageOf, chainOfMemory, isArchived, latestOf, pinsOf, type Versions, versionsOf } from './versions.ts';
import { wordingOf } from './wording.ts';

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

/** What is written with a value. */
export interface WriteOptions {
  /** It gives the half-life. The default is `note`, which has none. */
  readonly kind?: MemoryKind;
  /** Whether the owner said so, in this turn. Only what they state next then replaces it. */
  readonly stated?: boolean;
}

/** What came of a write. */
export interface Written {
  readonly quarantined: boolean;
  readonly review?: string;
  /** Set where it counts as the owner's word. */
  readonly stated?: true;
  /** Set where nothing was written, since the key holds what the owner stated. */
  readonly outranked?: true;
}

/** What the ledger knows of a value's age. */
export interface Age {
  readonly kind: MemoryKind;
  readonly stated: boolean;
  /** ISO 8601. */
  readonly written: string;
  /** In days. */
  readonly halfLife?: number;
  /** From 1 down. Below a half, it is stale. */
  readonly freshness: number;
  readonly stale: boolean;
  readonly archived: boolean;
  /** For a duplicate, the key that stands for it. */
  readonly into?: string;
  /** For a goal. */
  readonly health?: number;
  readonly dormant?: boolean;
}

/** Which of an agent's memories is meant: where its store is, and its name there. */
export interface Address {
  readonly place: string;
  readonly name: string;
}

/** A key, with what its store holds or is to hold. */
interface Stored {
  readonly key: string;
  readonly text?: string;
}

interface Reading extends Stored {
  readonly attempt: number;
  readonly recalled?: true;
}

/** A write can come between reading the store and reading the ledger. Only what stays wrong has been tampered with. */
const ATTEMPTS = 4;
const LOG_PAGE = 500;

/** What keeps one agent's memory apart from others in the same store. */
export function spaceOf(agent: string, name: string): string {
  return [agent, name].map(encodeURIComponent).join(':');
}

class Pinning {
  readonly #turn: Turn;
  readonly #vault: Vault;
  readonly #chain: Chain<Versions>;

  constructor(turn: Turn, { place, name }: Address) {
    const { books, policy } = turn.gate;
    demand(books.vault !== undefined, 'a guarded memory needs a ledger');
    this.#turn = turn;
    this.#vault = books.vault;
    this.#chain = chainOfMemory(books.hash(`memory\n${place}\n${spaceOf(policy.agent, name)}`));
  }

  async write({
    key,
    text,
    kind,
    stated: isClaimed,
  }: Stored & WriteOptions): Promise<Omit<Written, 'quarantined'> & { write: number }> {
    const value: Json | undefined = text === undefined ? text : JSON.parse(text);
    const screening =
      value === undefined ? value : screenIn(this.#turn.gate.guards, [key, value], { channel: 'memory' });
    const wording = kind === 'episode' || kind === 'fact' ? wordingOf(key, value) : undefined;

    return this.#step((page, scope) => {
      const screened = recordIn(page, scope, screening);
      const review = screened.action === 'quarantined' ? screened.review : undefined;
      // Where an attacker may be writing, nothing is the owner's word.
      const { turns, labels: own } = page.state(scope.conversation);
      const stated =
        (isClaimed && !review && !own.untrusted && turns.get(scope.stamp.turn ?? '')?.isOwners) || undefined;
      const known = versionsOf(page.state(this.#chain), this.#hash(key));
      if (!stated && known.some((each) => each.stated) && scope.policy.mode !== 'observe')
        return {
          outranked: true,
          write: this.#note(page, scope, { operation: 'attempt', outcome: 'outranked' }, key),
        };

      if (kind === 'goal' && stated) noteGoal(page, scope, codeOf(key), 'interest');
      if (kind !== 'goal' && known.some((each) => each.kind === 'goal'))
        page.append(scope.agent, scope.stamp, { type: 'goal', goal: codeOf(key), outcome: 'dropped' });
      const labels = joined(own, screened.labels);
      const alike = wording && this.#hash('', kind ?? '', wording);
      const codes =
        text === undefined
          ? ({ operation: 'delete' } as const)
          : ({
              operation: 'write',
              digest: this.#hash(key, text),
              labels,
              review,
              kind,
              stated,
              alike,
            } as const);
      page.sync();
      return {
        review,
        stated,
        write: this.#note(page, scope, { ...codes, outcome: review ? 'quarantined' : 'ok' }, key),
      };
    });
  }

  async stored({ key, write }: { key: string; write: number }): Promise<void> {
    await this.#step((page, { stamp }) =>
      page.append(this.#chain, stamp, { type: 'memory', operation: 'stored', key: this.#hash(key), write }),
    );
  }

  read(reading: Reading): Promise<MemoryCodes['outcome']> {
    return this.#step((page, scope) => this.#recall(page, scope, reading));
  }

  ages({ keys }: { keys: readonly string[] }): Promise<(Age | null)[]> {
    const names = new Map(keys.map((key) => [this.#hash(key), key]));
    return this.#step((page, { agent }) =>
      [...names].map(([hash, key]) => {
        const versions = page.state(this.#chain);
        const version = latestOf(versions, hash);
        if (!version) return null;
        const { kind = 'note', stated = false, time } = version;
        const archived = isArchived(versions, version);
        return {
          ...{ kind, stated, written: new Date(time).toISOString(), ...ageOf(version, page.now), archived },
          into: archived ? names.get(version.archived?.into ?? '') : undefined,
          ...(kind === 'goal' && healthOf(page.state(agent).growth.goals.get(codeOf(key)), page.now)),
        };
      }),
    );
  }

  isShort({ keys }: { keys: readonly string[] }): Promise<boolean> {
    const stored = new Set(keys.map((key) => this.#hash(key)));
    return this.#step(
      (page, { policy }) =>
        policy.mode !== 'observe' &&
        [...pinsOf(page.state(this.#chain))].some(
          ([hash, digests]) => !stored.has(hash) && !digests.includes(undefined),
        ),
    );
  }

  snapshot(): Promise<number> {
    return this.#step((page, scope) => this.#note(page, scope, { operation: 'snapshot' }));
  }

  async verify({
    texts,
    snapshot,
    attempt,
  }: {
    texts: readonly (readonly [string, string])[];
    snapshot?: string;
    attempt: number;
  }): Promise<MemoryCheck | undefined> {
    const then = snapshot === undefined ? undefined : await this.#pinsAt(snapshot);
    const names = new Map(texts.map(([key]) => [this.#hash(key), key]));
    const digests = new Map(texts.map(([key, text]) => [this.#hash(key), this.#hash(key, text)]));

    const tampered = await this.#step((page, scope) => {
      const keys = changedIn(pinsOf(page.state(this.#chain)), digests);
      if (keys.length > 0 && attempt < ATTEMPTS) return undefined;
      for (const key of keys) this.#alarm(page, scope, key, digests.get(key));
      this.#note(page, scope, { operation: 'verify', outcome: keys.length > 0 ? 'tampered' : 'ok' });
      return keys;
    });
    if (!tampered) return undefined;

    const changed = then ? changedIn(then, digests) : tampered;
    if ([...tampered, ...changed].some((hash) => !names.has(hash))) {
      for await (const [, { key }] of this.#operations(0))
        if (key !== undefined) names.set(this.#hash(key), key);
    }
    const named = (hashes: string[]): string[] => hashes.map((hash) => names.get(hash) ?? hash).sort();
    return { ok: tampered.length + changed.length === 0, tampered: named(tampered), changed: named(changed) };
  }

  async log({ from }: { from: number }): Promise<{ operations: Operation[]; next?: number }> {
    const operations: Operation[] = [];
    for await (const [n, operation] of this.#operations(from)) {
      if (operations.length === LOG_PAGE) return { operations, next: n };
      operations.push(operation);
    }
    return { operations };
  }

  async *#operations(from: number): AsyncGenerator<[n: number, Operation]> {
    for await (const placed of this.#vault.chain(this.#chain.name, from)) {
      const { entry } = placed;
      if (entry.type !== 'memory' || entry.operation === 'stored') continue;
      const body: Json = JSON.parse((await this.#vault.bodyOf(placed))?.body ?? 'null');
      const { n, operation, conversation, outcome } = entry;
      const key = isObject(body) ? String(body.key) : undefined;
      yield [n, { operation, key, time: new Date(entry.time).toISOString(), conversation, outcome }];
    }
  }

  #recall(page: Page, scope: Scope, { key, text, attempt, recalled }: Reading): MemoryCodes['outcome'] {
    const digest = text === undefined ? undefined : this.#hash(key, text);
    const versions = versionsOf(page.state(this.#chain), this.#hash(key)).filter(
      (version) => version.digest === digest,
    );
    if (versions.length === 0 && attempt < ATTEMPTS) return undefined;

    const isQuarantined = versions.some(
      ({ quarantine }) => quarantine && !page.state(dismissals).has(quarantine),
    );
    const outcome = versions.length === 0 ? 'tampered' : isQuarantined ? 'quarantined' : 'ok';
    this.#note(page, scope, { operation: 'read', outcome, recalled }, key);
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
    for await (const { entry } of this.#vault.chain(this.#chain.name)) {
      if (String(entry.n) === snapshot && entry.type === 'memory' && entry.operation === 'snapshot')
        return pinsOf(versions);
      this.#chain.fold.apply(versions, entry, '');
    }
    throw new SuretyError('not-found', `this memory has no snapshot \`${snapshot}\``);
  }

  /** The keyed hash of a key, or of a key with its value. */
  #hash(...parts: string[]): string {
    return this.#vault.keyring.hash(`${this.#chain.name}\n${JSON.stringify(parts)}`);
  }

  #step<T>(plan: (page: Page, scope: Scope) => T): Promise<T> {
    return this.#turn.step(plan, [this.#chain, this.#turn.gate.agent, dismissals]);
  }
}

function act<In, Out>(
  name: string,
  method: (this: Pinning, input: In) => Promise<Out>,
): Act<In & Address, Out> {
  return { name: `memory-${name}`, run: (turn, input) => method.call(new Pinning(turn, input), input) };
}

/** What a memory asks of the ledger. A `read` or a `verify` that gives nothing is to be tried again. */
export const MEMORY = {
  write: act('write', Pinning.prototype.write),
  stored: act('stored', Pinning.prototype.stored),
  read: act('read', Pinning.prototype.read),
  ages: act('ages', Pinning.prototype.ages),
  isShort: act('short', Pinning.prototype.isShort),
  snapshot: act<object, number>('snapshot', Pinning.prototype.snapshot),
  verify: act('verify', Pinning.prototype.verify),
  log: act('log', Pinning.prototype.log),
};
