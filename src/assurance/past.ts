// The ledger's state as it was at one entry after another, in bounded memory. It records nothing.
import type { Codes } from '../formats/codes.ts';
import { chainOf, type Entry, type Stamp } from '../formats/entry.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Vault } from '../ledger/vault.ts';
import { chainOfConversation } from '../runtime/conversation.ts';

/** How many conversations are kept at hand. One that comes back after that is read again, as it was recorded. */
const MAX_CONVERSATIONS = 2000;

/** A page on which history is played. */
export class Past implements Page {
  now = 0;
  readonly #vault: Vault;
  readonly #shared: readonly Chain[];
  readonly #states = new Map<string, unknown>();
  /** The one that was used longest ago comes first. */
  readonly #recent = new Set<string>();

  /** It follows every conversation that it is told to {@link recall}, and these chains. */
  constructor(vault: Vault, shared: readonly Chain[]) {
    this.#vault = vault;
    this.#shared = shared;
  }

  state<State>({ name, fold }: Chain<State>): State {
    if (!this.#states.has(name)) this.#states.set(name, fold.start());
    return this.#states.get(name) as State;
  }

  /** Makes sure that an entry's conversation is at hand, up to that entry. */
  async recall({ conversation = '', n }: Entry): Promise<void> {
    const chain = chainOfConversation(conversation);
    const isKnown = this.#recent.delete(chain.name);
    this.#recent.add(chain.name);
    if (isKnown) return;

    const [oldest = ''] = this.#recent;
    if (this.#recent.size > MAX_CONVERSATIONS && this.#recent.delete(oldest)) this.#states.delete(oldest);
    if (n === 0) return;
    for await (const { entry } of this.#vault.chain(chain.name)) {
      if (entry.n >= n) return;
      chain.fold.apply(this.state(chain), entry, '');
    }
  }

  /** Whether an entry is on a chain that is being followed. */
  follows(entry: Entry): boolean {
    return this.#chainOf(entry) !== undefined;
  }

  /** Takes a recorded entry in. */
  take(entry: Entry): void {
    const chain = this.#chainOf(entry);
    chain?.fold.apply(this.state(chain), entry, '');
  }

  append(chain: Chain, stamp: Stamp, codes: Codes): number {
    chain.fold.apply(this.state(chain), { v: 0, time: this.now, n: 0, ...stamp, ...codes }, '');
    return 0;
  }

  hold(): void {}
  release(): void {}
  sync(): void {}
  after(): void {}

  #chainOf(entry: Entry): Chain | undefined {
    const name = chainOf(entry);
    return this.#recent.has(name)
      ? chainOfConversation(entry.conversation ?? '')
      : this.#shared.find((chain) => chain.name === name);
  }
}
