const NEWLINE = 0x0a;

const EDGE_BYTES = 256;

/** A line that was over the limit. Only its two ends were kept. */
export interface LongLine {
  readonly head: string;
  readonly tail: string;
}

/** Cuts a stream of bytes into lines, and never holds more of one than the limit. */
export class Lines {
  readonly #limit: number;
  #parts: Buffer[] = [];
  #length = 0;
  #head: string | undefined;
  #tail = '';

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Whether the line under way is already over the limit. */
  get isOver(): boolean {
    return this.#length > this.#limit;
  }

  /** The lines that this chunk ends, without their newlines. */
  push(chunk: Buffer): (Buffer | LongLine)[] {
    const lines: (Buffer | LongLine)[] = [];
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      this.#add(chunk.subarray(start, newline < 0 ? chunk.length : newline));
      if (newline < 0) break;
      lines.push(...this.end());
      start = newline + 1;
    }
    return lines;
  }

  /** Ends the line under way, if there is one. */
  end(): (Buffer | LongLine)[] {
    const parts = this.#parts;
    const long = this.#head === undefined ? undefined : { head: this.#head, tail: this.#tail };
    this.#parts = [];
    this.#length = 0;
    this.#head = undefined;
    this.#tail = '';
    if (long) return [long];
    return parts.length > 1 ? [Buffer.concat(parts)] : parts;
  }

  #add(part: Buffer): void {
    this.#parts.push(part);
    this.#length += part.length;
    if (this.#length <= this.#limit) return;

    const held = Buffer.concat(this.#parts);
    this.#parts = [];
    this.#head ??= held.toString('utf8', 0, EDGE_BYTES);
    this.#tail = (this.#tail + held.subarray(-EDGE_BYTES).toString()).slice(-EDGE_BYTES);
  }
}
