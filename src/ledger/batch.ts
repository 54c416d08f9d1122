import type { Codes } from '../formats/codes.ts';
import {
  commitmentTo,
  conversationChain,
  ENTRY_VERSION,
  type Entry,
  entryHash,
  MAX_ENTRY_BYTES,
  type Stamp,
} from '../formats/entry.ts';
import { SuretyError } from '../formats/errors.ts';
import { canonicalJson } from '../formats/json.ts';
import { advance, type Chain, type Head } from './chains.ts';
import type { Body, Item, Row, Write } from './store.ts';
import { refOf, type Vault } from './vault.ts';

/** What a step reads state from and appends to. All of a step is written, or none of it. */
export interface Page {
  readonly now: number;
  /** A chain's state, with this step's own entries so far. The step must have named the chain. */
  state<State>(chain: Chain<State>): State;
  /** Appends an entry, and gives its number on the chain. */
  append(chain: Chain, stamp: Stamp, codes: Codes, body?: string): number;
  /** Keeps a review's exact content, encrypted. */
  hold(review: string, text: string): void;
  /** Deletes what {@link hold} kept. */
  release(review: string): void;
  /** Asks for the step to be on disk before it resolves. */
  sync(): void;
  /** Runs `work` once the step has been written. */
  after(work: () => void): void;
}

const SALT_BYTES = 16;
const MAX_UTF8_BYTES_PER_UNIT = 3;

/** The label under which a review's content is encrypted. */
export function heldLabel(review: string): string {
  return `held ${review}`;
}

/** Steps that are written in one transaction, and share one sync. */
export class Batch implements Page, Write {
  now = 0;
  durable = false;
  readonly rows: (Row & Body & { hash: string })[] = [];
  readonly items: Item[] = [];
  readonly afterwards: (() => void)[] = [];
  /** The chains that the steps named. */
  readonly heads = new Map<string, Head>();
  /** The heads that have moved past what the store holds. */
  readonly advanced = new Set<Head>();
  readonly #vault: Vault;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  state<State>(chain: Chain<State>): State {
    return this.#head(chain).state as State;
  }

  append(chain: Chain, stamp: Stamp, codes: Codes, body?: string): number {
    const { keyring, sources } = this.#vault;
    const head = this.#head(chain);
    const salt = body === undefined ? null : sources.random(SALT_BYTES);

    const { agent, conversation, turn, mode, record } = stamp;
    const entry: Entry = {
      v: ENTRY_VERSION,
      time: this.now,
      chain: chain.name === conversationChain(conversation) ? undefined : chain.name,
      n: head.length,
      prev: head.hash,
      body: salt === null ? undefined : commitmentTo(salt, body ?? ''),
      agent,
      conversation,
      turn,
      mode,
      record,
      ...codes,
    };
    const text = canonicalJson(entry);
    if (
      text.length * MAX_UTF8_BYTES_PER_UNIT > MAX_ENTRY_BYTES &&
      Buffer.byteLength(text) > MAX_ENTRY_BYTES
    ) {
      throw new SuretyError('bad-input', `an entry would be over ${MAX_ENTRY_BYTES} bytes`);
    }

    const hash = entryHash(text);
    this.rows.push({
      hash,
      chain: chain.name,
      n: entry.n,
      ref: refOf(entry),
      generation: keyring.generation,
      mac: keyring.mac(text),
      text,
      salt,
      body: record === 'digests' ? null : (body ?? null),
    });
    this.advanced.add(head);
    advance(head, entry, hash);
    return entry.n;
  }

  hold(review: string, text: string): void {
    const { keyring, sources } = this.#vault;
    const value = keyring.encrypt(heldLabel(review), Buffer.from(text), sources);
    this.items.push({ shelf: 'held', id: review, value });
  }

  release(review: string): void {
    this.items.push({ shelf: 'held', id: review, value: null });
  }

  sync(): void {
    this.durable = true;
  }

  after(work: () => void): void {
    this.afterwards.push(work);
  }

  #head({ name }: Chain): Head {
    const head = this.heads.get(name);
    if (!head) throw new Error(`the step did not name the chain \`${name}\``);
    return head;
  }
}
