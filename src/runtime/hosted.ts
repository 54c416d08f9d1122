// A turn whose loop a framework runs. An adapter tells it what goes to the model, what comes back, and what is called.
import type { Tokens } from '../formats/entry.ts';
import { parsedJson } from '../formats/json.ts';
import { digestOf } from '../guards/pins.ts';
import type { Saying } from './answer.ts';
import { type GovernOptions, prepareCall, runCall } from './calling.ts';
import type { Context } from './context.ts';
import { type Prompt, recordHistory } from './opening.ts';
import type { RunOptions } from './options.ts';
import { isRefusal, RefusalError } from './refusal.ts';
import type { Request } from './ruling.ts';
import { hashOf, vouch } from './scope.ts';
import type { Act } from './turn.ts';

/** How a framework's run is governed. */
export interface HostOptions extends Omit<Prompt, 'message'>, RunOptions, Pick<GovernOptions, 'wait'> {
  /** The conversation to go on with, in any process. Your server chooses it. The default is a new one. */
  readonly conversation?: string;
  /** Pauses the run at a held call, in the framework's own way. The default is to tell the model that it was held. */
  readonly pause?: boolean;
}

/** One thing in a model's context: a message's text, an attachment, a call or a result. */
export interface Piece {
  readonly role: 'user' | 'assistant' | 'tool';
  readonly content: unknown;
  /** For a result: its call. It has none if the framework made it up, as it does for arguments that do not fit. */
  readonly of?: Pick<HostedCall, 'tool' | 'id'>;
}

/** A call that a framework is about to make. */
export interface HostedCall {
  readonly tool: string;
  readonly args: unknown;
  /** The framework's id for it. */
  readonly id?: string;
  /** Ends its wait for the owner, once the run no longer wants it. */
  readonly signal?: AbortSignal;
}

/** What keeps a hosted turn open while it works, and what ends its waits. */
export interface Host {
  using<T>(work: () => Promise<T>): Promise<T>;
  readonly closing: AbortSignal;
}

/** How many words a stopped stream's client may be behind. */
const MAX_UNDELIVERED = 200;

/** Says which of some pieces, by their keys, the conversation has recorded. */
export const WERE_SEEN: Act<readonly string[], boolean[]> = {
  name: 'were-seen',
  run: (turn, keys) =>
    turn.step(
      (page, scope) => keys.map((key) => page.state(scope.conversation).seen.has(hashOf(scope, key))),
      [],
    ),
};

/** Records pieces, by their keys, as seen. */
export const SEE: Act<readonly string[], void> = {
  name: 'see',
  run: (turn, keys) => turn.step((page, scope) => vouch(page, scope, 'seen', keys), []),
};

/** The piece that stands for a call. */
export function pieceOfCall(tool: string, args: unknown): Piece {
  return { role: 'assistant', content: [tool, typeof args === 'string' ? (parsedJson(args) ?? args) : args] };
}

/** A schema can turn text into a date before the call is made. */
function withDatesAsText(args: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(args));
  } catch {
    return args; // The gate says why it cannot be judged.
  }
}

/** How JSON starts, or all of a number or a word of it. To throw on other text takes longer than to hash it. */
const MAY_BE_JSON = /^(?:[[{"]|[\w.+-]+$)/;

/** Frameworks turn results into JSON text and back, and trim texts. */
function digestOfText(text: string): string {
  const trimmed = text.trim();
  return digestOf([(MAY_BE_JSON.test(trimmed) ? parsedJson(text) : undefined) ?? trimmed]);
}

/** One run of a framework's agent. */
export class HostedTurn {
  readonly #context: Context;
  readonly #options: HostOptions;
  readonly #host: Host;
  /** The keys of the pieces that are accounted for, and those of them that the ledger does not have yet. */
  readonly #seen = new Set<string>();
  readonly #unwritten: string[] = [];
  /** Each step's prompt has all the earlier texts again. */
  readonly #digests = new Map<string, string>();
  /** The ids of the calls whose results have been recorded. */
  readonly #answered = new Set<string | undefined>();
  readonly #tokens = { input: 0, output: 0 };
  readonly #streams = new Set<Saying>();
  #begun: Promise<void> | undefined;
  #hasPrompted = false;
  #said: string[] = [];

  /** Use `surety.host`. */
  constructor(context: Context, options: HostOptions, host: Host) {
    this.#context = context;
    this.#options = options;
    this.#host = host;
  }

  /** Whether the run is to pause at a held call. */
  get pauses(): boolean {
    return this.#options.pause === true;
  }

  /** Whether the model has not been asked yet, so that any call is one from a run that was paused. */
  get isResuming(): boolean {
    return !this.#hasPrompted;
  }

  /** Takes all that the model is about to read, but for its instructions. `message` is what the user wrote last, if that ends it. */
  prompt(pieces: readonly Piece[], message: readonly Piece[] = []): Promise<void> {
    return this.#host.using(async () => {
      const isFirst = !this.#hasPrompted;
      this.#hasPrompted = true;
      this.#said = [];
      const own = this.#begun ? [] : message;
      const texts = own.flatMap(({ content }) => (typeof content === 'string' ? content : []));
      await this.#begin(own.length > 0 ? texts.join('\n') : undefined);

      const { turn } = this.#context;
      const halt = isFirst ? undefined : await turn.halt();
      if (halt) throw new RefusalError(halt);
      if (texts.length < own.length)
        await turn.input('an attachment', { untrusted: true, data: turn.gate.policy.prompt });
      for (const piece of own) this.#note(piece);

      const history: Piece[] = [];
      for (const piece of await this.#unseen([...pieces, ...message])) {
        if (piece.of?.id !== undefined && this.#answered.has(piece.of.id)) continue;
        if (isFirst || piece.role === 'user') history.push(piece);
        else if (piece.of) await turn.ungoverned(piece.of.tool, piece.content);
        else if (piece.role === 'tool') await turn.screen('a framework', piece.content, 'tool_result');
      }
      if (history.length > 0)
        await recordHistory(
          turn,
          history.map(({ role, content }) => ({ role, content })),
        );
    });
  }

  /** Takes the model's instructions, which support an answer as any source does. */
  instructed(instructions: unknown): void {
    this.#context.turn.instructed(instructions);
  }

  /** A text of the model's, as it may be delivered. */
  async say(text: string): Promise<string> {
    const delivered = await this.screen(text);
    this.#delivered(delivered);
    return delivered;
  }

  /** The same for a text that streams. */
  saying(): Saying {
    const stream = this.#context.turn.stream((delivered) => {
      this.#streams.delete(stream);
      this.#delivered(delivered);
    });
    this.#streams.add(stream);
    return stream;
  }

  /** A structured answer, as it may be delivered. */
  screen<T>(answer: T): Promise<T> {
    return this.#host.using(async () => (await this.#context.turn.answer(answer)).answer);
  }

  /** Takes the rest of what the model gave, and what it used. */
  replied(pieces: readonly Piece[], { input = 0, output = 0 }: Partial<Tokens> = {}): Promise<void> {
    this.#tokens.input += input;
    this.#tokens.output += output;
    this.#context.turn.used({ input, output });
    for (const piece of pieces) this.#note(piece);
    return this.#begun ? this.#host.using(() => this.#write()) : Promise.resolve();
  }

  /** Records a tool that the provider or the client runs, and labels the conversation with what it may give. */
  ungoverned({ tool, id }: Pick<HostedCall, 'tool' | 'id'>, content: unknown): Promise<void> {
    this.#answered.add(id);
    this.#note({ role: 'tool', content });
    return this.#host.using(() => this.#context.turn.ungoverned(tool, content));
  }

  /** Whether to pause for a call. If so it is recorded as held, and otherwise nothing is: it is decided when it is made. */
  async holds(call: HostedCall): Promise<boolean> {
    if (!this.pauses) return false;
    return this.#host.using(async () => {
      const { turn } = this.#context;
      await this.#before(call);
      const { request } = await prepareCall(turn, this.#request(call));
      return turn.hold(request);
    });
  }

  /** Decides a call, and runs it if it may. It gives its result, or a `Refusal`. */
  call(call: HostedCall, run: (args: unknown) => unknown): Promise<unknown> {
    return this.#host.using(async () => {
      await this.#before(call);
      const request = this.#request(call);
      // A schema's own types, such as dates, would not survive the copy that was judged.
      const judged = (args: unknown): unknown => run(args === request.call.args ? call.args : args);
      try {
        const result = await runCall(
          this.#context,
          request,
          judged,
          { wait: this.#options.wait },
          call.signal ? AbortSignal.any([call.signal, this.#host.closing]) : this.#host.closing,
        );
        this.#note({ role: 'tool', content: isRefusal(result) ? result.message : result });
        return result;
      } finally {
        this.#answered.add(call.id);
      }
    });
  }

  /** Ends the turn. With an error, it is that which is recorded. */
  seal(...failure: [error?: unknown]): Promise<void> {
    return this.#seal(failure.length > 0 ? 'error' : 'ok', failure[0]);
  }

  /** Ends a turn whose framework has not said how it ended. */
  cut(): Promise<void> {
    return this.#seal('cut');
  }

  async #seal(outcome: 'ok' | 'error' | 'cut', error?: unknown): Promise<void> {
    // A client that stops a stream keeps it up to wherever it had got.
    for (const { delivered } of this.#streams) {
      const ends = [...delivered.matchAll(/\S(?=\s|$)/g)].slice(-MAX_UNDELIVERED);
      for (const { index } of ends) this.#note({ role: 'assistant', content: delivered.slice(0, index + 1) });
    }
    this.#streams.clear();
    await this.#write();

    const tokens = { ...this.#tokens };
    Object.assign(this.#tokens, { input: 0, output: 0 });
    this.#context.quiet?.end();
    await this.#context.seal(outcome, error ?? (this.#said.join('') || undefined), tokens);
  }

  /** Runs `work`, and then ends the turn. The work's own error is the one to report. */
  async around<T>(work: () => PromiseLike<T>): Promise<T> {
    let result: T;
    try {
      result = await work();
    } catch (error) {
      await this.seal(error).catch(() => {});
      throw error;
    }
    await this.seal();
    return result;
  }

  #begin(message?: string): Promise<void> {
    const { user, vouch, instructions } = this.#options;
    this.#begun ??= this.#context.turn.begin({ message, user, vouch, instructions }).then(({ refusal }) => {
      if (refusal) throw new RefusalError(refusal);
    });
    return this.#begun;
  }

  /** A call that comes before any prompt is from a run that was resumed, whose state a browser may have written. */
  async #before({ tool, args }: HostedCall): Promise<void> {
    await this.#begin();
    const piece = pieceOfCall(tool, args);
    if (this.#hasPrompted) this.#note(piece);
    else if ((await this.#unseen([piece])).length > 0) await recordHistory(this.#context.turn, [piece]);
  }

  #request({ tool, args, id }: HostedCall): Request {
    // Some providers number their calls from zero in each answer.
    return this.#context.turn.gate.prepare(tool, withDatesAsText(args ?? {}), {
      id: id && digestOf([id, tool, args]),
      hostId: id,
    });
  }

  /** The pieces that this conversation has not recorded. They count as seen from here on. */
  async #unseen(pieces: readonly Piece[]): Promise<Piece[]> {
    const keyed = pieces
      .map((piece) => ({ piece, key: this.#keyOf(piece) }))
      .filter(({ key }) => !this.#seen.has(key));
    if (keyed.length === 0) return [];
    const known = await this.#context.turn.act(
      WERE_SEEN,
      keyed.map(({ key }) => key),
    );
    const unseen = keyed.filter((_, index) => !known[index]);

    for (const { key } of keyed) this.#seen.add(key);
    for (const { key } of unseen) this.#unwritten.push(key);
    return unseen.map(({ piece }) => piece);
  }

  #keyOf({ role, content }: Piece): string {
    if (typeof content !== 'string') return `${role}\n${digestOf([content])}`;
    const digest = this.#digests.get(content) ?? digestOfText(content);
    this.#digests.set(content, digest);
    return `${role}\n${digest}`;
  }

  #delivered(text: string): void {
    this.#said.push(text);
    this.#note({ role: 'assistant', content: text });
  }

  #note(piece: Piece): void {
    const key = this.#keyOf(piece);
    if (!this.#seen.has(key)) this.#unwritten.push(key);
    this.#seen.add(key);
  }

  async #write(): Promise<void> {
    const keys = this.#unwritten.splice(0);
    if (keys.length > 0) await this.#context.turn.act(SEE, keys);
  }
}
