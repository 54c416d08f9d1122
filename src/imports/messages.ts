// Conversations in OpenAI's or Anthropic's format, as turns.
import { demand } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { check, codesOf, isEmpty } from '../grounding/check.ts';
import type { DataScope } from '../policy/sql.ts';
import { type Mutable, sum, type Trace, type TracedCall, textOf } from '../scoring/trace.ts';
import { countOf, demandShallow, unpacked } from './fields.ts';

/** How much of a conversation's earlier turns an answer is checked against, in characters. */
const MAX_EARLIER = 256 * 1024;
const MAX_ROLE = 40;
const LOOKS_FAILED = /^\s*(?:\{\s*"error"\s*:\s*(?!null|false)|error\b|exception\b|traceback\b)/i;

/** What is wrong with a message whose role is not known. */
export function unknownRole(role: Json | undefined): string {
  const has =
    typeof role === 'string' ? `the \`role\` ${JSON.stringify(role.slice(0, MAX_ROLE))}` : 'no `role`';
  return `has ${has}. Give it system, developer, user, assistant or tool`;
}

/** The text in a message's content. */
export function textIn(content: Json | undefined): string {
  if (!Array.isArray(content)) return textOf(content ?? '');
  return content
    .flatMap((part) =>
      typeof part === 'string' ? part : isObject(part) && typeof part.text === 'string' ? part.text : [],
    )
    .join('\n');
}

/** The first of some fields that is a number. */
export function countIn(fields: Json | undefined, ...names: string[]): number {
  return countOf(
    names.map((name) => (isObject(fields) ? fields[name] : undefined)).find((each) => each !== undefined),
  );
}

/** A trace, with its answer checked against its own sources and `earlier` ones. */
export function grounded(
  trace: Trace,
  earlier: readonly unknown[],
  scope: DataScope | undefined,
  hadSources = false,
): Trace {
  const { answer, message: question, calls, documents } = trace;
  const own = [
    ...calls.flatMap(({ outcome, result }) => (outcome === 'unknown' ? [] : [result])),
    ...(documents ?? []).map(({ content }) => content),
  ];
  const isSought = own.length > 0 || documents !== undefined;
  if (typeof answer !== 'string' || !(isSought || hadSources || scope)) return trace;
  const grounding = check(
    { answer, question, sources: [...earlier, ...own], hasSources: isSought || hadSources },
    scope,
  );
  return { ...trace, grounding: codesOf(grounding, isSought && isEmpty(own)) };
}

/** Takes a conversation's messages one by one, and gives each turn as the next begins. */
export class Transcript {
  readonly #agent: string;
  readonly #scope: DataScope | undefined;
  readonly #instructions: string[] = [];
  readonly #earlier: string[] = [];
  #hadResults = false;
  #turn: (Mutable<Trace> & { calls: Mutable<TracedCall>[] }) | undefined;
  #waiting: [id: Json | undefined, call: Mutable<TracedCall>][] = [];

  constructor(agent: string, scope?: DataScope) {
    this.#agent = agent;
    this.#scope = scope;
  }

  /** Takes a message. If it begins a turn, this gives the one before. */
  take(message: JsonObject, time?: number): Trace | undefined {
    const { role, type, content } = message;
    const blocks = (Array.isArray(content) ? content : []).filter((block) => isObject(block));
    if (role === 'system' || role === 'developer') {
      this.#instructions.push(textIn(content));
      return undefined;
    }

    const results = blocks.filter((block) => block.type === 'tool_result');
    const ended = role === 'user' && results.length === 0 ? this.end() : undefined;
    this.#turn ??= {
      agent: this.#agent,
      outcome: 'ok',
      calls: [],
      delegates: [],
      screens: [],
      isImported: true,
      start: time,
    };
    const turn = this.#turn;
    turn.end = time;

    if (role === 'user' && results.length === 0) turn.message = textIn(content);
    else if (role === 'user')
      for (const each of results)
        this.#answer(each.tool_use_id, textIn(each.content), each.is_error === true, time);
    else if (role === 'tool' || role === 'function')
      this.#answer(message.tool_call_id, textIn(content), undefined, time);
    else if (type === 'function_call_output')
      this.#answer(message.call_id, textIn(message.output), undefined, time);
    else if (type === 'function_call') this.#call(message.call_id, message, time);
    else if (role === 'assistant') this.#reply(message, blocks, time);
    else demand(typeof type === 'string', `a message ${unknownRole(role)}`);
    return ended;
  }

  /** Adds a request's tokens, as either vendor reports them, to the turn that is under way. */
  count(usage: Json | undefined): void {
    if (!isObject(usage) || !this.#turn) return;
    const { input = 0, output = 0 } = this.#turn.tokens ?? {};
    const cached = countIn(usage, 'cache_read_input_tokens') + countIn(usage, 'cache_creation_input_tokens');
    this.#turn.tokens = {
      input: input + cached + countIn(usage, 'input_tokens', 'prompt_tokens'),
      output: output + countIn(usage, 'output_tokens', 'completion_tokens'),
    };
  }

  /** Ends the turn that is under way, and gives it. A message that nothing follows is no turn. */
  end(): Trace | undefined {
    const turn = this.#turn;
    [this.#turn, this.#waiting] = [undefined, []];
    if (!turn) return undefined;
    const trace = grounded(turn, [...this.#instructions, ...this.#earlier], this.#scope, this.#hadResults);

    this.#hadResults ||= turn.calls.length > 0;
    this.#earlier.push(turn.message ?? '', ...turn.calls.map(({ result }) => textOf(result)));
    let over = sum(this.#earlier.map(({ length }) => length)) - MAX_EARLIER;
    while (over > 0) over -= this.#earlier.shift()?.length ?? over;
    return turn.answer === undefined && turn.calls.length === 0 ? undefined : trace;
  }

  #reply(message: JsonObject, blocks: readonly JsonObject[], time: number | undefined): void {
    const { content, tool_calls: calls, function_call: call } = message;
    const text = content === null || content === undefined ? '' : textIn(content);
    if (this.#turn && text !== '') this.#turn.answer = text;
    for (const each of Array.isArray(calls) ? calls : [])
      if (isObject(each)) this.#call(each.id, each.function, time);
    if (call) this.#call(undefined, call, time);
    for (const block of blocks) if (block.type === 'tool_use') this.#call(block.id, block, time);
    this.count(message.usage);
  }

  #call(id: Json | undefined, given: Json | undefined, start: number | undefined): void {
    demand(isObject(given) && typeof given.name === 'string', 'a call has no `name`');
    const call = {
      tool: given.name,
      args: unpacked(given.arguments ?? given.input),
      outcome: 'unknown' as const,
      start,
    };
    this.#turn?.calls.push(call);
    this.#waiting.push([id, call]);
    // What the model said before a call is not yet its answer.
    if (this.#turn) this.#turn.answer = undefined;
  }

  #answer(id: Json | undefined, result: string, isError: boolean | undefined, end: number | undefined): void {
    const index = this.#waiting.findIndex(([each]) => each === id);
    const [[, call] = []] = index < 0 ? [] : this.#waiting.splice(index, 1);
    if (call)
      Object.assign(call, { result, end, outcome: (isError ?? LOOKS_FAILED.test(result)) ? 'error' : 'ok' });
  }
}

/** The turns in a list of messages, or in a log of `{system, messages, usage}`. */
export function tracesOf(log: unknown, agent = 'agent', scope?: DataScope): Trace[] {
  demandShallow(log);
  const { system, messages, usage, response } = (
    Array.isArray(log) ? { messages: log } : isObject(log) ? log : {}
  ) as JsonObject;
  demand(
    Array.isArray(messages) && messages.every((each) => isObject(each)),
    'a conversation needs a list of `messages`',
  );
  const [choice] = isObject(response) && Array.isArray(response.choices) ? response.choices : [];
  const last = isObject(choice) ? choice.message : response;
  const output = isObject(last) && Array.isArray(last.output) ? last.output : undefined;

  const transcript = new Transcript(agent, scope);
  const all = [
    ...(system ? [{ role: 'system', content: system }] : []),
    ...messages,
    ...(output ?? [last]).filter((each) => isObject(each)),
  ];
  const traces = all.flatMap((message) => transcript.take(message) ?? []);
  transcript.count(
    usage ?? ((isObject(choice) || output) && isObject(response) ? response.usage : undefined),
  );
  return [...traces, ...[transcript.end() ?? []].flat()];
}
