// Models and tools in the AI SDK's shape, which Mastra's share. Versions 2 to 4 of that shape agree on all that is read here.
import type { Saying } from '../runtime/answer.ts';
import { type HostedTurn, type Piece, pieceOfCall } from '../runtime/hosted.ts';
import { isRefusal, RefusalError } from '../runtime/refusal.ts';

/** A part of a message, of an answer, or of a stream. */
interface Part {
  readonly type: string;
  readonly id?: string;
  readonly text?: string;
  readonly delta?: string;
  readonly toolName?: string;
  readonly toolCallId?: string;
  readonly providerExecuted?: boolean;
  readonly input?: unknown;
  readonly result?: unknown;
  readonly output?: { readonly type: string; readonly value?: unknown };
  readonly mediaType?: string;
  readonly usage?: Usage;
}

type Usage = Partial<Record<'inputTokens' | 'outputTokens', number | { readonly total?: number }>>;

interface Request {
  readonly prompt: readonly { readonly role: string; readonly content: string | readonly Part[] }[];
}

interface Reply {
  readonly content?: readonly Part[];
  readonly usage?: Usage;
  readonly stream?: ReadableStream<Part>;
  readonly response?: { readonly body?: unknown };
}

/** A language model. */
export interface Model {
  doGenerate(request: Request): PromiseLike<Reply>;
  doStream(request: Request): PromiseLike<Reply>;
}

/** A tool. One with no `execute` is run by the provider, or by the client. */
export interface Tool {
  readonly execute?: (input: unknown, options: { toolCallId?: string; abortSignal?: AbortSignal }) => unknown;
}

/** Mastra puts what the model wrote or read in other conversations among the instructions. */
const REMEMBERED =
  /^<(working_memory_data|remembered_from_other_conversation|observations)>$([\s\S]*)^<\/\1>/gm;
const NOTHING_REMEMBERED = /^(?:null|No working memory data available\.)?$/;

function piecesIn({ role, content }: Request['prompt'][number]): Piece[] {
  if (role === 'system') {
    const remembered = [...String(content).matchAll(REMEMBERED)].map(([, , text = '']) => text.trim());
    return remembered
      .filter((text) => !NOTHING_REMEMBERED.test(text))
      .map((text) => ({ role: 'assistant', content: text }));
  }
  if (typeof content === 'string') return [{ role: role as Piece['role'], content }];
  return content.flatMap((part): Piece | [] => {
    const { type, text, toolName: tool = '', toolCallId: id, output } = part;
    if (type === 'tool-call') return pieceOfCall(tool, part.input);
    if (type === 'tool-result')
      return output?.type === 'execution-denied'
        ? []
        : {
            role: 'tool',
            content: output?.value,
            of: output?.type.startsWith('error') ? undefined : { tool, id },
          };
    if (type.startsWith('tool-approval') || text === '') return [];
    return { role: role as Piece['role'], content: text ?? { type, mediaType: part.mediaType } };
  });
}

function tokensOf({ inputTokens, outputTokens }: Usage = {}): { input?: number; output?: number } {
  const total = (count: Usage['inputTokens']): number | undefined =>
    typeof count === 'object' ? count.total : count;
  return { input: total(inputTokens), output: total(outputTokens) };
}

/** Takes a part that is not text. What the provider ran is recorded before any later call can be decided. */
async function take(turn: HostedTurn, part: Part, pieces: Piece[]): Promise<void> {
  const { type, toolName: tool = '', toolCallId: id } = part;
  if (type === 'tool-call') pieces.push(pieceOfCall(tool, part.input));
  if (type === 'reasoning') pieces.push({ role: 'assistant', content: part.text });
  if (type === 'tool-call' && part.providerExecuted) await turn.ungoverned({ tool }, { args: part.input });
  if (type === 'tool-result') await turn.ungoverned({ tool, id }, part.result);
}

async function screened(turn: HostedTurn, { content = [], usage }: Reply): Promise<Part[]> {
  const parts: Part[] = [];
  const pieces: Piece[] = [];
  for (const part of content) {
    await take(turn, part, pieces);
    parts.push(part.type === 'text' ? { ...part, text: await turn.say(part.text ?? '') } : part);
  }
  await turn.replied(pieces, tokensOf(usage));
  return parts;
}

function screening(turn: HostedTurn, onLast?: () => Promise<void>): TransformStream<Part, Part> {
  let calls = false;
  const texts = new Map<string | undefined, Saying>();
  const thoughts = new Map<string | undefined, string>();
  const pieces: Piece[] = [];

  async function end(
    ids: Iterable<string | undefined>,
    out: TransformStreamDefaultController<Part>,
  ): Promise<void> {
    for (const id of ids) {
      const delta = await texts.get(id)?.end();
      texts.delete(id);
      if (delta) out.enqueue({ type: 'text-delta', id, delta });
    }
  }

  return new TransformStream({
    async transform(part, out) {
      const { type, id, delta = '' } = part;
      if (type === 'raw') return; // It holds the text as it was.
      if (type === 'text-delta') {
        const text = texts.get(id) ?? turn.saying();
        texts.set(id, text);
        return out.enqueue({ ...part, delta: await text.push(delta) });
      }

      if (type === 'reasoning-delta') thoughts.set(id, (thoughts.get(id) ?? '') + delta);
      if (type === 'text-end') await end([id], out);
      if (type === 'finish') {
        await end(texts.keys(), out);
        for (const content of thoughts.values()) pieces.push({ role: 'assistant', content });
        await turn.replied(pieces, tokensOf(part.usage));
        if (!calls) await onLast?.();
      }
      calls ||= type === 'tool-call';
      await take(turn, part, pieces);
      out.enqueue(part);
    },
    flush: (out) => end(texts.keys(), out),
  });
}

/** What else a governed model does. */
export interface ModelOptions {
  /** Follows an answer that has no call. */
  readonly onLast?: () => Promise<void>;
  /** Whether it only rewords another model's answer, so that its prompt has nothing new. */
  readonly rewords?: boolean;
}

/** A model whose prompts are recorded, and whose answers are screened before the framework sees them. */
export function governedModel<Given extends object>(
  turn: HostedTurn,
  model: Given,
  { onLast, rewords }: ModelOptions = {},
): Given {
  const ask =
    (method: keyof Model) =>
    async (request: Request): Promise<Reply> => {
      const messages = request.prompt.toSorted(
        (a, b) => Number(b.role === 'system') - Number(a.role === 'system'),
      );
      const own = messages.at(-1)?.role === 'user' ? messages.splice(-1) : [];
      turn.instructed(messages.filter(({ role }) => role === 'system').map(({ content }) => content));
      if (!rewords) await turn.prompt(messages.flatMap(piecesIn), own.flatMap(piecesIn));

      const given = await (model as Model)[method](request);
      // The provider's own body holds the text as it was.
      const reply = { ...given, response: given.response && { ...given.response, body: undefined } };
      if (reply.stream)
        return { ...reply, content: [], stream: reply.stream.pipeThrough(screening(turn, onLast)) };
      const content = await screened(turn, reply);
      if (!content.some(({ type }) => type === 'tool-call')) await onLast?.();
      return { ...reply, content };
    };
  return overriding(model, { doGenerate: ask('doGenerate'), doStream: ask('doStream') });
}

/** An object with some members replaced. The others stay bound to it, since they may use its private fields. */
export function overriding<Target extends object>(target: Target, members: object): Target {
  return new Proxy(target, {
    get(_, key) {
      if (Object.hasOwn(members, key)) return Reflect.get(members, key);
      const member: unknown = Reflect.get(target, key);
      return typeof member === 'function' && key !== 'constructor' ? member.bind(target) : member;
    },
  });
}

/** A tool's `execute`, with the gate around it. A refusal is thrown, which tells the model and lets the run go on. */
export function governedExecute(turn: HostedTurn, name: string, tool: Tool): Tool['execute'] {
  return async (input, options) => {
    const result = await turn.call(
      { tool: name, args: input, id: options?.toolCallId, signal: options?.abortSignal },
      async (args) => {
        let last = await tool.execute?.(args, options);
        // A tool's interim results would reach the user before their labels were recorded.
        if (typeof last === 'object' && last !== null && Symbol.asyncIterator in last) {
          for await (const each of last as AsyncIterable<unknown>) last = each;
        }
        return last;
      },
    );
    if (isRefusal(result)) throw new RefusalError(result);
    return result;
  };
}
