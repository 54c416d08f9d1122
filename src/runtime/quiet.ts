/** How long a turn that nobody ends stays open with nothing happening. */
const QUIET_MS = 60_000;

/** Seals a turn that has no visible end, once it has gone quiet. */
export class Quiet {
  readonly #turn: { seal(): Promise<void> };
  readonly #ms: number;
  readonly #onSealed: () => void;
  #timer: NodeJS.Timeout | undefined;
  #busy = 0;

  constructor(turn: { seal(): Promise<void> }, onSealed: () => void = () => {}, ms = QUIET_MS) {
    this.#ms = ms;
    this.#turn = turn;
    this.#onSealed = onSealed;
  }

  /** Keeps the turn open until the matching {@link leave}. */
  enter(): void {
    this.#busy += 1;
  }

  leave(): void {
    this.#busy -= 1;
    this.#timer =
      this.#timer?.refresh() ?? setTimeout(() => this.#busy === 0 && this.seal(), this.#ms).unref();
  }

  /** Seals now. If that fails, nothing is lost: the turn is sealed as `cut` when its receipt is asked for. */
  async seal(): Promise<void> {
    this.end();
    await this.#turn.seal().catch(() => {});
  }

  /** Stops watching a turn that is being sealed in another way. */
  end(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#onSealed();
  }
}
