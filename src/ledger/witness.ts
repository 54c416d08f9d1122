import {
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { SuretyError } from '../formats/errors.ts';
import { readIfPresent, replaceFile } from './files.ts';

/** Why effects are stopped. */
export interface Halt {
  readonly problem: string;
  /** A checkpoint from elsewhere that the ledger contradicted. It is checked until the two agree. */
  readonly checkpoint?: string;
}

const LENGTH_BYTES = 6;

/** The error for a ledger that does not add up. */
export function damaged(problem: string): SuretyError {
  return new SuretyError('ledger-damaged', `the ledger failed verification: ${problem}`);
}

/**
 * What a home remembers outside its database, where somebody who can write only the database cannot reach: the
 * latest checkpoint, how long the chains that grant power have been, and whether verification has failed.
 */
export class Witness {
  readonly #checkpoint: string;
  readonly #halt: string;
  readonly #anchors: string;
  readonly #descriptors = new Map<string, number>();
  readonly #length = Buffer.alloc(LENGTH_BYTES);
  /** A halt that could not be written down still binds this process. */
  #unwritten: Halt | undefined;

  constructor(folder: string) {
    this.#checkpoint = join(folder, 'checkpoint');
    this.#halt = join(folder, 'halted');
    this.#anchors = join(folder, 'anchors');
  }

  get checkpoint(): string | undefined {
    return readIfPresent(this.#checkpoint);
  }

  keep(note: string): void {
    replaceFile(this.#checkpoint, note);
  }

  get halt(): Halt | undefined {
    const text = existsSync(this.#halt) ? readIfPresent(this.#halt) : undefined;
    return text === undefined ? this.#unwritten : JSON.parse(text);
  }

  /** Stops effects in every process, and gives the error to throw. */
  stop(problem: string, checkpoint = this.halt?.checkpoint): SuretyError {
    try {
      if (checkpoint !== this.halt?.checkpoint || !this.halt) {
        replaceFile(this.#halt, JSON.stringify({ problem, checkpoint }));
      }
    } catch {
      this.#unwritten = { problem, checkpoint };
    }
    return damaged(problem);
  }

  /** Lets effects go on, once the whole ledger has verified. */
  resume(): void {
    this.#unwritten = undefined;
    rmSync(this.#halt, { force: true });
  }

  /** The chains that have an anchor. */
  get anchored(): string[] {
    const names = existsSync(this.#anchors) ? readdirSync(this.#anchors) : [];
    return names
      .filter((name) => /^[0-9a-f]+$/.test(name))
      .map((name) => Buffer.from(name, 'hex').toString());
  }

  /** A length that this chain is known to have reached. Cutting a chain's end would bring a used approval back. */
  anchorOf(chain: string): number {
    const read = readSync(this.#open(chain), this.#length, 0, LENGTH_BYTES, 0);
    return read === LENGTH_BYTES ? this.#length.readUIntBE(0, LENGTH_BYTES) : 0;
  }

  /** Notes a length that is on disk. Losing a race or a write here leaves the anchor low, and never wrong. */
  anchor(chain: string, length: number): void {
    if (this.anchorOf(chain) >= length) return;
    this.#length.writeUIntBE(length, 0, LENGTH_BYTES);
    writeSync(this.#open(chain), this.#length, 0, LENGTH_BYTES, 0);
  }

  close(): void {
    for (const descriptor of this.#descriptors.values()) closeSync(descriptor);
    this.#descriptors.clear();
  }

  #open(chain: string): number {
    let descriptor = this.#descriptors.get(chain);
    if (descriptor === undefined) {
      mkdirSync(this.#anchors, { recursive: true, mode: 0o700 });
      const file = join(this.#anchors, Buffer.from(chain).toString('hex'));
      descriptor = openSync(file, constants.O_RDWR | constants.O_CREAT, 0o600);
      this.#descriptors.set(chain, descriptor);
    }
    return descriptor;
  }
}
