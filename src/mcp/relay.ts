// The proxy, apart from its transport. It translates between JSON-RPC and a turn, and decides nothing itself.
import { messageOf } from '../formats/errors.ts';
import { isObject, type Json, parsedJson } from '../formats/json.ts';
import { refusalOf } from '../runtime/calling.ts';
import type { Gate } from '../runtime/gate.ts';
import { joinPeers, LEAVE } from '../runtime/proxies.ts';
import { restore, restoresFor } from '../runtime/pseudonyms.ts';
import { Quiet } from '../runtime/quiet.ts';
import type { Ruling } from '../runtime/ruling.ts';
import type { Turn } from '../runtime/turn.ts';
import { Catalog } from './catalog.ts';
import { type Asked, Inbound } from './inbound.ts';
import {
  errorLine,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  INVALID_REQUEST,
  keyOf,
  type Message,
  readMessage,
  refusalLine,
  resultLine,
  rewriteOfLine,
  rootsIn,
} from './messages.ts';
import { type Line, Outbox } from './outbox.ts';
import { PausedCalls } from './paused.ts';

/** What a relay is connected to. */
export interface Wiring {
  toServer(line: string | Buffer): void;
  toClient(line: string | Buffer): void;
  /** Tells the owner something. The text may quote the model or the server. */
  warn(problem: string): void;
  /** Tells the owner of a call that did not run. */
  refused(ruling: Ruling): void;
  /** How many seconds a held call waits for its answer. */
  readonly wait: number;
}

/** The way of one message and its answer, where each has its own, as on HTTP. */
export interface Route {
  toServer(message: Message): void;
  toClient(line: string | Buffer): void;
}

/** A client's request that has had no answer. */
interface Pending extends Asked {
  readonly route?: Route;
  /** Set while a call is held. */
  waiting?: AbortController;
  isCancelled?: boolean;
}

const MAY_HAVE_RUN = 'The request may have had its effect, and has not been repeated';

/** One client's connection to one server, which is one conversation. */
export class Relay {
  readonly server: Outbox;
  readonly client: Outbox;
  readonly #wiring: Wiring;
  readonly #turn: Turn;
  readonly #quiet: Quiet;
  readonly #catalog: Catalog;
  readonly #inbound: Inbound;
  readonly #paused = new PausedCalls();
  readonly #pending = new Map<string, Pending>();
  readonly #waits = new Set<Promise<void>>();
  #isEnding = false;

  /** Starts a conversation. It fails if the ledger cannot be written. */
  static async open(gate: Gate, wiring: Wiring): Promise<Relay> {
    const relay = new Relay(gate, wiring);
    relay.#quiet.enter();
    await joinPeers(relay.#turn);
    relay.#quiet.leave();
    return relay;
  }

  private constructor(gate: Gate, wiring: Wiring) {
    this.#wiring = wiring;
    this.server = new Outbox(wiring.toServer);
    this.client = new Outbox(wiring.toClient);
    this.#turn = gate.turn({ blind: true });
    this.#quiet = new Quiet(this.#turn);
    this.#catalog = new Catalog(this.#turn, wiring.warn);
    this.#inbound = new Inbound(this.#turn, this.#catalog, this.#paused);
  }

  /** Takes a message from the client. False if nothing will come of it, since it only cancels a call that is held. */
  fromClient(given: string | Message, route?: Route): boolean {
    const message = typeof given === 'string' ? readMessage(given) : given;
    if ('problem' in message) {
      this.reject(message.id, message.code, message.problem, route);
      return true;
    }

    const { method, id, params, text } = message;
    for (const root of rootsIn(message)) this.#turn.gate.places.addRoot?.(root);
    if (method === 'notifications/cancelled' && this.cancel(params.requestId)) return false;

    if (method === undefined || id === undefined) {
      this.#toServer({ message, route }, text);
    } else if (this.#pending.has(message.key)) {
      this.reject(id, INVALID_REQUEST, `the id ${id} is already in use`, route);
    } else {
      const pending = { message, method, route };
      this.#toServer(pending, this.#request(pending));
    }
    return true;
  }

  /** Takes a line from the server. Nothing in it reaches the client until its labels are recorded. True if it is an answer. */
  fromServer(line: Buffer, toClient?: Route['toClient']): boolean {
    const text = line.toString();
    const value = parsedJson(text);
    const isAnswer = isObject(value) && value.method === undefined;
    const pending = isAnswer ? this.#pending.get(keyOf(value.id)) : undefined;
    if (value === undefined || (pending?.method === 'tools/call' && !pending.ruling)) {
      this.#wiring.warn('the server wrote a line that is not JSON, or that answers a call it was never sent');
      return false;
    }

    this.#quiet.enter();
    if (pending) this.#forget(pending);
    const recorded =
      pending && isAnswer
        ? this.#inbound.answer(pending, value, text)
        : this.#inbound.unasked(
            value,
            [...this.#pending.values()].flatMap(({ ruling }) => ruling ?? []),
          );

    const withheld = (error: unknown): Line => {
      const problem = `what the server sent is withheld: ${messageOf(error)}`;
      this.#wiring.warn(problem);
      return pending && errorLine(pending.message.id, INTERNAL_ERROR, `${problem}. ${MAY_HAVE_RUN}`);
    };
    this.client.post(
      recorded.then((edited) => edited ?? line, withheld).finally(() => this.#quiet.leave()),
      toClient ?? pending?.route?.toClient,
    );
    return pending !== undefined;
  }

  /** The schema of a tool's arguments, if the server has listed it. */
  schemaOf(tool: string): Json | undefined {
    return this.#catalog.schemaOf(tool);
  }

  /** Answers the client with an error. */
  reject(id: string | undefined, code: number, problem: string, route?: Route): void {
    this.#wiring.warn(problem);
    this.client.post(errorLine(id, code, problem), route?.toClient);
  }

  /** Fails a request that the server has been sent, or all of them. Whether a call had its effect is unknown. */
  abandon(problem: string, id?: Json): void {
    for (const [key, pending] of this.#pending) {
      const { ruling, method, message, isCancelled } = pending;
      if ((method === 'tools/call' && !ruling) || (id !== undefined && key !== keyOf(id))) continue;
      this.#forget(pending);
      const recorded = ruling && this.#turn.result(ruling, 'unknown', problem).catch(() => {});
      const line = isCancelled
        ? undefined
        : errorLine(message.id, INTERNAL_ERROR, `${problem}. ${MAY_HAVE_RUN}`);
      this.client.post(
        Promise.resolve(recorded).then(() => line),
        pending.route?.toClient,
      );
    }
  }

  /** Stops waiting for approvals, and resolves when all that the client sent has been dealt with. */
  async drain(): Promise<void> {
    this.#isEnding = true;
    await this.server.sent;
    for (const { waiting } of this.#pending.values()) waiting?.abort();
    await Promise.all(this.#waits);
    await this.server.sent;
  }

  /** Ends the conversation, once the server has gone. */
  async close(): Promise<void> {
    await this.drain();
    this.abandon('the server ended before it answered');
    await this.client.sent;
    await this.#quiet.seal();
    await this.#turn.act(LEAVE, null).catch(() => {}); // The next proxy to start notices that this one has gone.
  }

  #toServer(pending: Pick<Pending, 'message' | 'route'>, line: Line | Promise<Line>): void {
    const { route } = pending;
    this.server.post(line, route && (() => route.toServer(pending.message)));
  }

  #request(pending: Pending): Line | Promise<Line> {
    const { method, message } = pending;
    this.#pending.set(message.key, pending);
    this.#quiet.enter();
    if (method === 'tools/call') return this.#call(pending, String(message.params.name));
    return method.startsWith('resources/') && message.params.uri ? this.#read(pending) : message.text;
  }

  async #call(pending: Pending, name: string): Promise<Line> {
    if (this.#catalog.isOwn(name)) return this.#aside(this.#offer(pending, name));
    // If the ledger cannot be read for this, it cannot be written for the call, which is then denied.
    if (restoresFor(this.#turn, name)) await this.#restore(pending).catch(() => {});
    const ruling =
      this.#paused.take(pending.message) ??
      (await this.#turn.call(this.#catalog.request(name, pending.message)));
    if (ruling.runs) return this.#send(pending, ruling);

    this.#wiring.refused(ruling);
    const mayWait = ruling.decision.decision === 'ask' && !pending.isCancelled && !this.#isEnding;
    return mayWait ? this.#aside(this.#await(pending, ruling)) : this.#refuse(pending, ruling);
  }

  /** A call that takes long gives up its place in the queue, so that the rest of the conversation goes on. */
  #aside(work: Promise<void>): undefined {
    const wait: Promise<void> = work.finally(() => this.#waits.delete(wait));
    this.#waits.add(wait);
  }

  async #offer(pending: Pending, name: string): Promise<void> {
    const { message, route } = pending;
    const result = await (await import('./offered.ts')).runOffered(
      this.#turn,
      name,
      message.params.arguments,
    );
    this.#forget(pending);
    if (route || !pending.isCancelled) this.client.post(resultLine(message, result), route?.toClient);
  }

  async #restore(pending: Pending): Promise<void> {
    const rewrite = rewriteOfLine(
      pending.message.text,
      ([part, field]) => part === 'params' && field === 'arguments' && { keepsForm: false },
    );
    const { value, restored } = await restore(this.#turn, rewrite);
    const message = readMessage(value);
    if (!('problem' in message)) Object.assign(pending, { message, restored });
  }

  async #await(pending: Pending, held: Ruling): Promise<void> {
    pending.waiting = new AbortController();
    const isAnswered = await this.#turn.gate.answered(
      held.review ?? '',
      this.#wiring.wait,
      pending.waiting.signal,
    );
    pending.waiting = undefined;

    const retried = isAnswered ? this.#turn.retry(held) : Promise.resolve(held);
    this.#toServer(
      pending,
      retried.then((ruling) => (ruling.runs ? this.#send(pending, ruling) : this.#refuse(pending, ruling))),
    );
  }

  #send(pending: Pending, ruling: Ruling): Line {
    pending.ruling = ruling;
    return pending.message.text;
  }

  #refuse(pending: Pending, ruling: Ruling): undefined {
    this.#forget(pending);
    // On HTTP the request is still open, and only an answer ends it.
    if (pending.isCancelled && !pending.route) return;
    this.client.post(
      refusalOf(this.#turn, ruling, pending.restored).then((refusal) =>
        refusalLine(pending.message, refusal),
      ),
      pending.route?.toClient,
    );
  }

  /** A resource can be a file, and Surety's own are no more to be read that way than by a tool. */
  async #read(pending: Pending): Promise<Line> {
    const { message, method } = pending;
    const request = this.#turn.gate.prepareTrespass(method, { uri: message.params.uri ?? null });
    const ruling = request && (await this.#turn.call(request));
    if (!ruling || ruling.runs) return message.text;

    this.#forget(pending);
    this.reject(message.id, INVALID_PARAMS, ruling.decision.reasons.join('; '), pending.route);
    return undefined;
  }

  /** Notes that the client no longer wants an answer. True if the call was being held, so that the server knows nothing of it. */
  cancel(id: Json | undefined): boolean {
    const pending = this.#pending.get(keyOf(id));
    if (!pending || pending.isCancelled) return false;
    pending.isCancelled = true;
    this.#quiet.leave();
    pending.waiting?.abort();
    return pending.waiting !== undefined;
  }

  #forget({ message, isCancelled }: Pending): void {
    if (this.#pending.delete(message.key) && !isCancelled) this.#quiet.leave();
  }
}
