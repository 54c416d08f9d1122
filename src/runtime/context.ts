// A turn in this process: which one a call belongs to, and when it is sealed.

import { AsyncLocalStorage } from 'node:async_hooks';
import { Readable } from 'node:stream';
import type { Tokens } from '../formats/entry.ts';
import { demand } from '../formats/errors.ts';
import { type ContextSnapshot, snapshotContext, verifyContext } from '../guards/pins.ts';
import { denial } from '../policy/decision.ts';
import { type Answer, screenStream } from './answer.ts';
import { codeOf } from './body.ts';
import { type ReadOptions, readDocument } from './documents.ts';
import { DOUBT } from './doubts.ts';
import type { Gate } from './gate.ts';
import type { Quiet } from './quiet.ts';
import { isRefusal } from './refusal.ts';
import type { Request } from './ruling.ts';
import type { Turn } from './turn.ts';

/** The turn that is under way. */
export interface TurnHandle {
  readonly id: string;
  readonly conversation: string;
  /** Labels and screens what reaches the model without a governed tool. Give the model what this returns. */
  read<T>(source: string, content: T, options?: ReadOptions): Promise<T>;
  /** Screens something that goes to the user now. What the turn returns is screened without this. */
  screen<T>(answer: T): Promise<Answer<T>>;
  /** Screens an answer that streams. The turn stays open until the stream ends. */
  stream(chunks: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string>;
  /** Denies the turn's further calls if this object changes, other than by messages being appended to its lists. */
  pin(context: object): void;
  /** Records the tools or agents that the turn means to use, for the scorers of plans. */
  plan(steps: readonly string[]): Promise<void>;
  /** Says why the conversation is uncertain, which tightens its calls under a policy with `growth`. */
  doubt(reason: string): Promise<void>;
  /** Adds what one request to a model used. */
  used(tokens: Tokens): void;
}

/** Shared by all agents, so that one which runs inside another's turn inherits its labels. */
export const contexts = new AsyncLocalStorage<Context>();

const MAX_STEPS = 200;

function isStream(value: unknown): value is AsyncIterable<string> {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value;
}

/** A turn, with what only this process knows of it. */
export class Context {
  readonly turn: Turn;
  /** Set when nothing but quiet will end it. */
  quiet: Quiet | undefined;
  /** The turns of other agents whose tools were called in this one. */
  readonly guests = new Map<Gate, Context>();
  /** What was last screened for the user. */
  #delivered: unknown;
  #tokens: Tokens | undefined;
  #streams = 0;
  #sealing: (() => Promise<void>) | undefined;
  #pinned: { context: object; snapshot: ContextSnapshot } | undefined;

  constructor(turn: Turn) {
    this.turn = turn;
  }

  /** What the application holds of the turn. */
  handle(id: string): TurnHandle {
    return {
      id,
      conversation: this.turn.conversation,
      read: (source, content, options) => readDocument(this.turn, source, content, options),
      screen: async (given) => {
        const screened = await this.turn.answer(given);
        this.#delivered = screened.answer;
        return screened;
      },
      stream: (chunks) => this.#screening(chunks),
      pin: (context) => {
        this.#pinned = { context, snapshot: snapshotContext(context) };
      },
      plan: async (steps) => {
        demand(
          Array.isArray(steps) &&
            steps.length <= MAX_STEPS &&
            steps.every((step) => typeof step === 'string'),
          `a plan is a list of up to ${MAX_STEPS} names`,
        );
        await this.turn.note({ type: 'plan', steps: steps.map(codeOf) });
      },
      doubt: async (reason) => {
        demand(typeof reason === 'string' && reason !== '', 'a doubt needs a reason');
        await this.turn.act(DOUBT, reason);
      },
      used: ({ input, output }) => {
        demand(
          [input, output].every((count) => Number.isSafeInteger(count) && count >= 0),
          '`input` and `output` must be counts of tokens',
        );
        this.turn.used({ input, output });
        this.#tokens = {
          input: input + (this.#tokens?.input ?? 0),
          output: output + (this.#tokens?.output ?? 0),
        };
      },
    };
  }

  /** An answer as it may be delivered. */
  async deliverable(answer: unknown): Promise<unknown> {
    if (isStream(answer) && this.#streams === 0) {
      const screened = this.#screening(answer);
      if (answer instanceof Readable) return Readable.from(screened);
      return answer instanceof ReadableStream ? ReadableStream.from(screened) : screened;
    }
    if (isRefusal(answer)) return answer.saying((await this.turn.answer(answer.reasons)).answer);
    const isScreened = answer === undefined || (typeof answer === 'string' && answer === this.#delivered);
    return isScreened ? answer : (await this.turn.answer(answer)).answer;
  }

  /** Seals the turn: now, or if it is still streaming, when that ends. */
  async seal(outcome: 'ok' | 'error' | 'cut', answer: unknown, tokens = this.#tokens): Promise<void> {
    if (this.#streams > 0 && outcome === 'ok') {
      this.#sealing = () => this.seal(outcome, undefined);
      return;
    }
    for (const guest of this.guests.values()) await guest.quiet?.seal();
    await this.turn.seal(outcome, answer ?? this.#delivered, tokens);
  }

  /** A request, made one that is denied if the pinned context has changed. */
  checked(request: Request): Request {
    if (!this.#pinned) return request;
    const { context, snapshot } = this.#pinned;
    const changed = verifyContext(snapshot, context);
    if (changed.length === 0) {
      this.#pinned = { context, snapshot: snapshotContext(context) };
      return request;
    }

    const { effect } = this.turn.gate.policy.tool(request.call.tool);
    const content = JSON.stringify([this.turn.conversation, changed]);
    return {
      ...request,
      fault: denial(effect, 'changed-context', `the pinned context has changed, in ${changed.join(', ')}`),
      report: {
        channel: 'context',
        found: { 'context/changed': changed.length },
        action: 'refused',
        content,
      },
    };
  }

  #screening(chunks: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
    this.#streams += 1;
    return this.#stream(screenStream(this.turn, chunks));
  }

  // Whoever reads the stream may be outside the turn, and the tools that it sets off belong inside.
  async *#stream(screened: AsyncGenerator<string>): AsyncGenerator<string> {
    let delivered = '';
    try {
      for (;;) {
        const { done, value } = await contexts.run(this, () => screened.next());
        if (done) return;
        delivered += value;
        yield value;
      }
    } finally {
      await screened.return(undefined);
      this.#delivered = delivered;
      this.#streams -= 1;
      if (this.#streams === 0) await this.#sealing?.();
    }
  }
}

/** The handle of a turn while Surety is off. */
export function idleHandle(conversation = ''): TurnHandle {
  return {
    id: '',
    conversation,
    read: async (_, content) => content,
    screen: async (answer) => ({ answer, findings: [] }),
    async *stream(chunks) {
      yield* chunks;
    },
    pin() {},
    async plan() {},
    async doubt() {},
    used() {},
  };
}
