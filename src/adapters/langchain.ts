// `surety/langchain`: middleware for LangChain's `createAgent`.
import { randomUUID } from 'node:crypto';
import { type BaseMessage, ToolMessage } from '@langchain/core/messages';
import { type Command, interrupt, isGraphBubbleUp } from '@langchain/langgraph';
import { type AgentMiddleware, createMiddleware, type Runtime, ToolInvocationError } from 'langchain';
import * as z from 'zod';
import { hasCode, messageOf } from '../formats/errors.ts';
import type { Surety } from '../library/surety.ts';
import type { HostedTurn, HostOptions } from '../runtime/hosted.ts';
import { isRefusal } from '../runtime/refusal.ts';
import { piecesIn, ScreenedModel } from './langchain-model.ts';

export type { HostOptions };

/** A run that is aborted tells no middleware, so the oldest are forgotten. */
const MAX_RUNS = 10_000;

/** Governs an agent, with each run as one turn and its `thread_id` as the conversation. Put it last among the middleware. */
export function suretyMiddleware<Context = unknown>(
  surety: Surety,
  options: HostOptions | ((runtime: Runtime<Context>) => HostOptions) = {},
): AgentMiddleware {
  const turns = new Map<string, HostedTurn | undefined>();

  /** The hooks of one run find their turn by an id in its state. A run that is resumed gets a new turn. */
  function turnOf({ _surety: run }: { _surety: string }, runtime: Runtime): HostedTurn | undefined {
    if (!turns.has(run)) {
      const own = typeof options === 'function' ? options(runtime as Runtime<Context>) : options;
      turns.set(
        run,
        surety.host({
          ...own,
          conversation: own.conversation ?? String(runtime.configurable?.thread_id ?? run),
        }),
      );
      for (const oldest of turns.size > MAX_RUNS ? [...turns.keys()].slice(0, MAX_RUNS / 2) : [])
        turns.delete(oldest);
    }
    return turns.get(run);
  }

  async function end({ _surety: run }: { _surety: string }, ...failure: [error?: unknown]): Promise<void> {
    const turn = turns.get(run);
    turns.delete(run);
    await turn?.seal(...failure);
  }

  return createMiddleware({
    name: 'surety',
    stateSchema: z.object({ _surety: z.string().default('') }),
    beforeAgent: () => ({ _surety: randomUUID() }),
    afterAgent: (state) => end(state),

    async wrapModelCall(request, handler) {
      const turn = turnOf(request.state, request.runtime);
      if (!turn) return handler(request);
      try {
        const messages = [...request.messages];
        const own = messages.at(-1)?.type === 'human' ? messages.splice(-1) : [];
        turn.instructed(
          [request.systemMessage, ...messages.filter(({ type }) => type === 'system')].map(
            (each) => each?.content,
          ),
        );
        await turn.prompt(messages.flatMap(piecesIn), own.flatMap(piecesIn));
        return await structured(
          turn,
          await handler({ ...request, model: new ScreenedModel(turn, request.model) }),
        );
      } catch (error) {
        await end(request.state, error).catch(() => {});
        throw error;
      }
    },

    async wrapToolCall(request, handler) {
      const turn = turnOf(request.state, request.runtime);
      if (!turn) return handler(request);
      const { name, args, id = '' } = request.toolCall;
      const call = { tool: name, args, id, signal: request.runtime.signal };
      const failed = (content: string): ToolMessage =>
        new ToolMessage({ name, content, tool_call_id: id, status: 'error' });

      let reply: ToolMessage | Command | undefined;
      let hasRun = false;
      try {
        if (await turn.holds(call)) interrupt({ surety: 'held', tool: name, args, id });
        const result = await turn.call(call, async (judged) => {
          hasRun = true;
          reply = await handler({
            ...request,
            toolCall: { ...request.toolCall, args: judged as typeof args },
          });
          return ToolMessage.isInstance(reply) ? reply.content : reply.update;
        });
        if (isRefusal(result) || !reply) return failed(String(result));
        return ToolMessage.isInstance(reply) && result !== reply.content ? withContent(reply, result) : reply;
      } catch (error) {
        // Only an error of this class goes to the model, once a middleware wraps the tool. Others end the run.
        const isTools =
          hasRun &&
          !isGraphBubbleUp(error) &&
          !hasCode(error, 'store-failed') &&
          !request.runtime.signal?.aborted;
        if (isTools)
          throw ToolInvocationError.isInstance(error)
            ? error
            : new ToolInvocationError(withoutStack(error), request.toolCall);
        await (isGraphBubbleUp(error) ? end(request.state) : end(request.state, error));
        throw error;
      }
    },
  }) as AgentMiddleware;
}

function withoutStack(error: unknown): Error {
  return Object.assign(new Error(messageOf(error), { cause: error }), { stack: messageOf(error) });
}

function withContent(
  { name, tool_call_id, status, artifact, id }: ToolMessage,
  content: unknown,
): ToolMessage {
  return new ToolMessage({ id, name, tool_call_id, status, artifact, content: content as string });
}

/** A structured answer comes as the arguments of a call, with messages that repeat it. */
async function structured<Reply>(turn: HostedTurn, reply: Reply): Promise<Reply> {
  const { structuredResponse, messages = [] } = reply as {
    structuredResponse?: unknown;
    messages?: BaseMessage[];
  };
  if (structuredResponse === undefined) return reply;
  for (const message of messages.slice(1)) message.content = await turn.screen(message.content);
  await turn.replied(messages.flatMap(piecesIn));
  return { ...reply, structuredResponse: await turn.screen(structuredResponse) };
}
