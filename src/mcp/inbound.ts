import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { concealer, type Restored } from '../runtime/pseudonyms.ts';
import type { Ruling } from '../runtime/ruling.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Catalog } from './catalog.ts';
import { channelOf, labelsOf } from './channels.ts';
import { type Message, rewriteOfLine } from './messages.ts';
import type { PausedCalls } from './paused.ts';

/** A client's request. */
export interface Asked {
  message: Message;
  readonly method: string;
  /** Set once a call has been sent on. */
  ruling?: Ruling;
  /** The pseudonyms that were restored in its arguments. */
  restored?: Restored;
}

/** The methods whose results get pseudonyms. */
const GIVES_DATA = /^(?:tools\/call|resources\/read|tasks\/(?:get|result))$/;
/** Fields that are for the client, and not for the model. */
const NOT_READ = new Set<unknown>(['_meta', 'requestState', 'taskId']);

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
    { method, message, ruling, restored }: Asked,
    { result, error }: JsonObject,
    text: string,
  ): Promise<string | undefined> {
    const turn = this.#turn;
    const fields = isObject(result) ? result : {};
    const content = error === undefined ? result : { error, result };
    if (method === 'tools/list') return this.#catalog.take(text, fields);

    if (!ruling) {
      await this.#other(method, content);
    } else if (fields.resultType === 'input_required') {
      await this.#fromTool(ruling, content);
      this.#paused.pause(message, fields, ruling);
    } else {
      await turn.result(ruling, error !== undefined || fields.isError === true ? 'error' : 'ok', content);
    }

    const source = ruling?.request.call.tool ?? method;
    const conceal = GIVES_DATA.test(method) ? concealer(turn, { source, restored }) : undefined;
    const isStrict = this.#catalog.isStrict(source);
    return conceal?.(
      rewriteOfLine(
        text,
        ([part, field]) =>
          (part === 'result' || part === 'error') &&
          !NOT_READ.has(field) && { keepsForm: isStrict && field === 'structuredContent' },
      ),
    );
  }

  /** Records a server's own request or notification, or an answer to nothing. Any running tool may be behind it. */
  async unasked(value: Json, running: readonly Ruling[]): Promise<undefined> {
    const method =
      isObject(value) && typeof value.method === 'string' ? value.method : 'an answer to no request';
    await Promise.all([...running.map((ruling) => this.#fromTool(ruling)), this.#other(method, value)]);
  }

  #other(method: string, content: unknown): Promise<unknown> {
    const labels = labelsOf(this.#turn.gate.policy, method);
    const channel = channelOf(method);
    return labels
      ? this.#turn.input(method, labels, content, channel)
      : this.#turn.screen(method, content, channel);
  }

  #fromTool({ request }: Ruling, content?: unknown): Promise<unknown> {
    const { name, labels } = this.#turn.gate.policy.tool(request.call.tool);
    return this.#turn.input(name, labels, content);
  }
}
