// Recorded conversations, taken through the same turns as live ones. Nothing runs, and nothing is recorded.
import { SuretyError } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { unknownRole } from '../imports/messages.ts';
import { homeFolder } from '../ledger/vault.ts';
import { denial } from '../policy/decision.ts';
import type { Policy } from '../policy/policy.ts';
import { scratchBooks } from './books.ts';
import type { View } from './calls.ts';
import { Gate } from './gate.ts';
import { Places } from './places.ts';
import type { Ruling } from './ruling.ts';
import { Turn } from './turn.ts';

/** What a policy makes of one recorded call. */
export interface ReplayedCall {
  readonly id: Json;
  readonly tool: string;
  readonly decision: 'allow' | 'ask' | 'deny';
  readonly reasons: readonly string[];
}

/** Replays conversations in OpenAI's chat format. Each meets a new agent, whose reviews nobody answers. */
export function replayer(
  policy: Policy,
  places: View = new Places(policy, homeFolder()),
): (messages: readonly Json[]) => Promise<ReplayedCall[]> {
  return async (messages) => {
    const replay = new Replay(new Gate({ ...policy, requiresBadge: false }, scratchBooks(), places));
    for (const [index, message] of messages.entries()) {
      if (!isObject(message)) throw bad(index, 'is not an object');
      await replay.take(message, index);
    }
    return replay.calls;
  };
}

class Replay {
  readonly calls: ReplayedCall[] = [];
  readonly #gate: Gate;
  readonly #turn: Turn;
  /** Logs repeat ids and leave them out, so each id has a queue. */
  readonly #unanswered = new Map<Json, Ruling[]>();
  #hasBegun = false;
  /** Whether the turn's message would have been refused, so that none of its calls would have been made. */
  #isRefused = false;

  constructor(gate: Gate) {
    this.#gate = gate;
    this.#turn = new Turn(gate);
  }

  async take(message: JsonObject, index: number): Promise<void> {
    const { role, content } = message;
    if (role === 'system' || role === 'developer') return;
    if (role === 'user' || !this.#hasBegun) {
      await this.#turn.seal();
      const { refusal } = await this.#turn.begin({ message: role === 'user' ? textOf(content) : undefined });
      this.#isRefused = refusal !== undefined;
      this.#hasBegun = true;
    }

    const hasOtherParts =
      Array.isArray(content) && content.some((part) => isObject(part) && part.type !== 'text');
    if (Array.isArray(content) && content.some((part) => isObject(part) && part.type === 'tool_use')) {
      throw bad(index, "has a `tool_use` block: replay reads OpenAI's chat format, with `tool_calls`");
    }
    if (role === 'user') {
      if (hasOtherParts)
        await this.#turn.input('an attachment', { untrusted: true, data: this.#gate.policy.prompt });
    } else if (role === 'assistant') {
      await this.#decide(message, index);
    } else if (role === 'tool' || role === 'function') {
      await this.#answer(message);
    } else {
      throw bad(index, unknownRole(role));
    }
  }

  async #decide({ tool_calls, function_call }: JsonObject, index: number): Promise<void> {
    const calls: Json = tool_calls ?? (function_call ? [{ function: function_call }] : []);
    if (!Array.isArray(calls)) throw bad(index, 'has `tool_calls` that is not a list');

    for (const call of calls) {
      if (!isObject(call) || !isObject(call.function) || typeof call.function.name !== 'string') {
        throw bad(index, 'has a call with no `function.name`');
      }
      const id = call.id ?? null;
      const fault = this.#isRefused
        ? denial('critical', 'injection', "the turn's message reads as a prompt injection")
        : undefined;
      const ruling = await this.#turn.call(
        this.#gate.prepare(call.function.name, parsed(call.function.arguments), { fault }),
      );
      const { decision, reasons } = ruling.decision;
      this.calls.push({ id, tool: call.function.name, decision, reasons });

      const queue = this.#unanswered.get(id) ?? [];
      queue.push(ruling);
      this.#unanswered.set(id, queue);
    }
  }

  // The recorded model read this result even if the policy would have held its call, so it still labels.
  async #answer({ tool_call_id: id = null, content }: JsonObject): Promise<void> {
    const ruling = this.#unanswered.get(id)?.shift();
    if (ruling) await this.#turn.result(ruling, 'ok', content);
    else await this.#turn.input('a result with no call', this.#gate.policy.unseen, content);
  }
}

function textOf(content: Json | undefined): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.map((part) => (isObject(part) && typeof part.text === 'string' ? part.text : '')).join('\n');
}

/** Arguments that are not JSON stay text, which the gate then denies. */
function parsed(args: Json | undefined): Json {
  if (typeof args !== 'string') return args ?? {};
  try {
    return args.trim() === '' ? {} : JSON.parse(args);
  } catch {
    return args;
  }
}

function bad(index: number, problem: string): SuretyError {
  return new SuretyError('bad-input', `message ${index + 1} ${problem}`);
}
