import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import type { Ruling } from '../runtime/ruling.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Catalog } from './catalog.ts';
import { labelsOf } from './channels.ts';
import type { Message } from './messages.ts';
import type { PausedCalls } from './paused.ts';

/** A client's request. */
export interface Asked {
  readonly message: Message;
  readonly method: string;
  /** Set once a call has been sent on. */
  ruling?: Ruling;
}

/** Records what a server sends, by whatever channel it could reach the model. */
export class Inbound {
  readonly #turn: Turn;
  readonly #catalog: Catalog;
  readonly #paused: PausedCalls;

  constructor(turn: Turn, catalog: Catalog, paused: PausedCalls) {
    this.#turn = turn;
    this.#catalog = catalog;
    this.#paused = paused;
  }

  /** Records the answer to a request, and gives its new text if it has to change. */
  async answer(
    { method, message, ruling }: Asked,
    { result, error }: JsonObject,
    text: string,
  ): Promise<string | undefined> {
    const turn = this.#turn;
    const fields = isObject(result) ? result : {};
    const content = error === undefined ? result : { error, result };
    if (method === 'tools/list') return this.#catalog.take(text, fields);

    if (!ruling) {
      const labels = labelsOf(turn.gate.policy, method);
      if (labels) await turn.input(method, labels, content);
    } else if (fields.resultType === 'input_required') {
      await this.#fromTool(ruling, content);
      this.#paused.pause(message, fields, ruling);
    } else {
      await turn.result(ruling, error !== undefined || fields.isError === true ? 'error' : 'ok', content);
    }
    return undefined;
  }

  /** Records a server's own request or notification, or an answer to nothing. Any running tool may be behind it. */
  async unasked(value: Json, running: readonly Ruling[]): Promise<undefined> {
    const method =
      isObject(value) && typeof value.method === 'string' ? value.method : 'an answer to no request';
    const labels = labelsOf(this.#turn.gate.policy, method);
    await Promise.all([
      ...running.map((ruling) => this.#fromTool(ruling)),
      labels && this.#turn.input(method, labels, value),
    ]);
  }

  #fromTool({ request }: Ruling, content?: unknown): Promise<void> {
    const { name, labels } = this.#turn.gate.policy.tool(request.call.tool);
    return this.#turn.input(name, labels, content);
  }
}
