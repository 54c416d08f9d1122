// What an agent is made of, as each of its turns begins.
import { existsSync } from 'node:fs';
import { STATEMENT_SUFFIX } from '../artefacts/names.ts';
import type { Composed } from '../catalog/running.ts';
import { digestOfFile, ITSELF, manifestOf } from '../formats/badge.ts';
import type { Policy } from '../policy/policy.ts';
import type { Books } from './books.ts';

/** An agent with more than this is too slow to read for every turn. */
const [LARGE_FILES, LARGE_BYTES] = [200, 4 * 2 ** 20];
const LARGE_REUSE_MS = 10_000;

/** One agent's composition. */
export class Composition {
  readonly #policy: Policy;
  readonly #books: Books;
  #bare: Composed | undefined;
  #latest: { composed: Composed; until: number } | undefined;

  constructor(policy: Policy, books: Books) {
    this.#policy = policy;
    this.#books = books;
  }

  /** Reads it afresh, unless it is large and was read a moment ago. */
  async current(): Promise<Composed> {
    const { hasParts, source } = this.#policy;
    const { vault, step } = this.#books;
    if (!vault || !(hasParts || existsSync(source.path + STATEMENT_SUFFIX))) return this.#alone();
    if (this.#latest && performance.now() < this.#latest.until) return this.#latest.composed;

    const composed = await (await import('../catalog/running.ts')).compose(this.#policy, { vault, step });
    const isLarge = composed.files > LARGE_FILES || composed.bytes > LARGE_BYTES;
    this.#latest = { composed, until: isLarge ? performance.now() + LARGE_REUSE_MS : 0 };
    return composed;
  }

  /** As it was last read. */
  async latest(): Promise<Composed> {
    return this.#latest?.composed ?? this.current();
  }

  /** A policy that names nothing is all of its agent, and needs no parser. */
  #alone(): Composed {
    if (!this.#bare) {
      const own = { name: ITSELF, digest: digestOfFile(Buffer.from(this.#policy.source.text)) };
      const integrity = { composition: manifestOf('agent', [own]).digest, badge: 'unsigned' } as const;
      this.#bare = { integrity, knowledge: new Map(), files: 1, bytes: 0 };
    }
    return this.#bare;
  }
}
