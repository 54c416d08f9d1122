/** A line without its newline, or nothing to send. */
export type Line = string | Buffer | undefined;

const MAX_WAITING = 256;

/** Sends lines in the order in which they were posted, although each takes its own time to be recorded. */
export class Outbox {
  readonly #send: (line: string | Buffer) => void;
  #last: Promise<void> = Promise.resolve();
  #waiting = 0;

  constructor(send: (line: string | Buffer) => void) {
    this.#send = send;
  }

  /** Resolves when everything that has been posted so far is sent. */
  get sent(): Promise<void> {
    return this.#last;
  }

  /** Whether the sender should pause. */
  get isFull(): boolean {
    return this.#waiting >= MAX_WAITING;
  }

  /** The promise must not reject. */
  post(line: Line | Promise<Line>, send = this.#send): void {
    if (this.#waiting === 0 && !(line instanceof Promise)) {
      if (line !== undefined) send(line);
      return;
    }

    this.#waiting += 1;
    this.#last = this.#last.then(async () => {
      const ready = await line;
      this.#waiting -= 1;
      if (ready !== undefined) send(ready);
    });
  }
}
