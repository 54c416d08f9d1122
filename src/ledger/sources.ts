import { randomFillSync } from 'node:crypto';

/** Time and randomness, which tests and simulations replace. */
export interface Sources {
  /** Milliseconds since 1970. */
  now(): number;
  /** Up to 64 random bytes, in hex. */
  random(bytes: number): string;
}

// Every entry needs a salt, and asking the system for each one costs more than hashing the entry.
const pool = Buffer.alloc(4096);
let used = pool.length;

/** The system's clock and random generator. */
export const systemSources: Sources = {
  now: () => Date.now(),
  random(bytes) {
    if (used + bytes > pool.length) {
      randomFillSync(pool);
      used = 0;
    }
    used += bytes;
    return pool.toString('hex', used - bytes, used);
  },
};
