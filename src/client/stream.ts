// An answer that streams through a server. That keeps nothing between requests, so it is sent all the text so far:
// the guards give the same text however it is split.
import { demand } from '../formats/errors.ts';
import type { Saying } from '../runtime/answer.ts';

/** The server is asked again after this many more characters, or this share more, so that the work stays linear. */
const [STEP, GROWTH] = [60, 1 / 16];

type Screen = (text: string, stream: 'more' | 'end') => Promise<{ answer: string; isOver: boolean }>;

/** One answer. */
export class RemoteStream implements Saying {
  original = '';
  delivered = '';
  isOver = false;
  readonly #screen: Screen;
  readonly #onEnd: ((delivered: string) => void) | undefined;
  #sent = 0;

  constructor(screen: Screen, onEnd?: (delivered: string) => void) {
    this.#screen = screen;
    this.#onEnd = onEnd;
  }

  async push(chunk: string): Promise<string> {
    demand(typeof chunk === 'string', 'a screened stream must give text: decode its bytes first');
    this.original += chunk;
    return this.original.length - this.#sent < Math.max(STEP, this.#sent * GROWTH) ? '' : this.#freed('more');
  }

  async end(): Promise<string> {
    const rest = await this.#freed('end');
    this.#onEnd?.(this.delivered);
    return rest;
  }

  async #freed(stream: 'more' | 'end'): Promise<string> {
    this.#sent = this.original.length;
    const { answer, isOver } = await this.#screen(this.original, stream);
    const freed = answer.slice(this.delivered.length);
    this.delivered += freed;
    this.isOver = isOver;
    return freed;
  }
}
