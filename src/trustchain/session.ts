// The Surety behind a layer. It opens when it is first needed, and a chain's layers share one.
import { demand } from '../formats/errors.ts';
import { openSurety, type Surety } from '../library/surety.ts';
import type { SuretyOptions } from '../runtime/options.ts';

/** Whose a layer is, and where it records. */
export interface LayerOptions extends Partial<Pick<SuretyOptions, 'home' | 'policy'>> {
  readonly agentId: string;
  /** Set by the builder. */
  readonly session?: Session;
}

/** Refuses a layer that is nobody's. */
export function agentIdOf(options: Pick<LayerOptions, 'agentId'>): string {
  demand(typeof options?.agentId === 'string' && options.agentId !== '', '`agentId` is needed');
  return options.agentId;
}

/** A Surety that may not be open yet. */
export class Session {
  readonly #options: SuretyOptions;
  #opened: Promise<Surety> | undefined;

  constructor(options: LayerOptions) {
    const agent = agentIdOf(options);
    const { home, policy = { agent, subagents: { own_tools: true } } } = options;
    demand(typeof policy === 'string' || policy.agent === agent, "`agentId` must be the policy's `agent`");
    this.#options = { home, policy };
  }

  get surety(): Promise<Surety> {
    this.#opened ??= openSurety(this.#options);
    return this.#opened;
  }

  async close(): Promise<void> {
    const opened = this.#opened;
    this.#opened = undefined;
    await (await opened)?.close();
  }
}
