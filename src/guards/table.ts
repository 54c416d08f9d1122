/** The bits of a hash that a table goes by. An entry keeps its value in the others. */
export const KEY = ~0xff;

/** A fixed map from hashes to signed bytes. It is several times faster than a `Map`, and is read for every word. */
export class Table {
  readonly #slots: Int32Array;
  readonly #mask: number;

  /** Each entry is a hash's {@link KEY}, with a value other than zero in its low byte. */
  constructor(entries: ArrayLike<number> & Iterable<number>) {
    // At most a quarter full, so that most misses end at the first slot.
    this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(entries.length * 4 + 1)));
    this.#mask = this.#slots.length - 1;
    for (const entry of entries) {
      let slot = (entry >>> 8) & this.#mask;
      while (this.#slots[slot] !== 0) slot = (slot + 1) & this.#mask;
      this.#slots[slot] = entry;
    }
  }

  /** Zero for a hash that is not there. */
  get(hash: number): number {
    const slots = this.#slots;
    for (let slot = (hash >>> 8) & this.#mask; ; slot = (slot + 1) & this.#mask) {
      const entry = slots[slot] as number;
      if (entry === 0 || ((entry ^ hash) & KEY) === 0) return (entry << 24) >> 24;
    }
  }
}
