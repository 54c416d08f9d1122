import { hash } from 'node:crypto';
import type { Json, JsonObject } from '../formats/json.ts';
import type { Ruling } from '../runtime/ruling.ts';
import type { Message } from './messages.ts';

const MAX_PAUSED = 1000;

/**
 * Calls that the server has paused with `input_required`. The client repeats such a call under a new id, with its
 * answers, and that is the same call going on: it needs no second decision, and uses no second approval.
 */
export class PausedCalls {
  readonly #rulings = new Map<string, Ruling[]>();

  pause(message: Message, result: JsonObject, ruling: Ruling): void {
    const key = keyOf(message, result.requestState);
    this.#rulings.set(key, [...(this.#rulings.get(key) ?? []), ruling]);
    const [oldest] = this.#rulings.keys();
    if (oldest !== undefined && this.#rulings.size > MAX_PAUSED) this.#rulings.delete(oldest);
  }

  /** The call that a message goes on with, if it does. Each pause is taken once. */
  take(message: Message): Ruling | undefined {
    const { requestState, inputResponses } = message.params;
    if (requestState === undefined && inputResponses === undefined) return undefined;

    const key = keyOf(message, requestState);
    const [ruling, ...others] = this.#rulings.get(key) ?? [];
    if (others.length > 0) this.#rulings.set(key, others);
    else this.#rulings.delete(key);
    return ruling;
  }
}

function keyOf({ params, exact }: Message, state: Json | undefined): string {
  return hash('sha256', JSON.stringify([params.name, exact ?? params.arguments ?? {}, state]), 'base64');
}
