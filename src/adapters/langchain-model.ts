// A chat model that stands in for another, since LangChain streams a model's tokens past every middleware.
import type { CallbackManagerForLLMRun } from '@langchain/core/callbacks/manager';
import type { LanguageModelLike } from '@langchain/core/language_models/base';
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import {
  AIMessage,
  AIMessageChunk,
  type BaseMessage,
  type MessageContent,
  ToolMessage,
} from '@langchain/core/messages';
import { ChatGenerationChunk, type ChatResult } from '@langchain/core/outputs';
import { RunnableBinding } from '@langchain/core/runnables';
import type { Saying } from '../runtime/answer.ts';
import { type HostedTurn, type Piece, pieceOfCall } from '../runtime/hosted.ts';

type Block = Exclude<MessageContent, string>[number];
type Options = BaseChatModel['ParsedCallOptions'];

/** The pieces of a message. */
export function piecesIn(message: BaseMessage): Piece[] {
  const { type, content } = message;
  if (type === 'system') return [];
  if (ToolMessage.isInstance(message))
    return [
      {
        role: 'tool',
        content,
        of: message.status === 'error' ? undefined : { tool: message.name ?? '', id: message.tool_call_id },
      },
    ];

  const texts: Piece[] =
    message.text === '' ? [] : [{ role: type === 'human' ? 'user' : 'assistant', content: message.text }];
  if (AIMessage.isInstance(message))
    return [...texts, ...(message.tool_calls ?? []).map(({ name, args }) => pieceOfCall(name, args))];
  const others = typeof content === 'string' ? [] : content.filter((block) => block.type !== 'text');
  return [...texts, ...others.map(({ type }): Piece => ({ role: 'user', content: { type } }))];
}

async function mapped(
  content: MessageContent,
  edit: (text: string, block?: Block) => Promise<string>,
): Promise<MessageContent> {
  if (typeof content === 'string') return content === '' ? '' : edit(content);
  const blocks: Block[] = [];
  for (const block of content)
    blocks.push(
      block.type === 'text' && typeof block.text === 'string'
        ? { ...block, text: await edit(block.text, block) }
        : block,
    );
  return blocks;
}

/** What a message has besides its content and its calls. */
function fieldsOf(
  message: AIMessage,
): Pick<AIMessage, 'id' | 'name' | 'additional_kwargs' | 'response_metadata' | 'usage_metadata'> {
  const { id, name, additional_kwargs, response_metadata, usage_metadata } = message;
  // These two hold the text as it was.
  const { parsed: _, ...kwargs } = additional_kwargs;
  const { output: __, ...metadata } = response_metadata;
  return { id, name, additional_kwargs: kwargs, response_metadata: metadata, usage_metadata };
}

function chunkOf(message: AIMessage, content: MessageContent): AIMessageChunk {
  const { tool_calls = [] } = message;
  const tool_call_chunks = AIMessageChunk.isInstance(message)
    ? message.tool_call_chunks
    : tool_calls.map(({ id, name, args }, index) => ({ id, name, index, args: JSON.stringify(args) }));
  return new AIMessageChunk({ ...fieldsOf(message), content, tool_call_chunks });
}

function bound(
  model: LanguageModelLike,
  given: Parameters<NonNullable<BaseChatModel['bindTools']>>,
): LanguageModelLike {
  if (!RunnableBinding.isRunnableBinding(model) || 'bindTools' in model)
    return (model as Required<BaseChatModel>).bindTools(...given);
  return new RunnableBinding({
    bound: bound(model.bound, given) as RunnableBinding<never, never>,
    config: model.config,
    kwargs: model.kwargs,
  });
}

/** A model whose answers are screened before the agent's callbacks, streams or state see them. */
export class ScreenedModel extends BaseChatModel {
  readonly #turn: HostedTurn;
  readonly #model: LanguageModelLike;
  readonly #base: LanguageModelLike;

  constructor(turn: HostedTurn, model: LanguageModelLike, base = model) {
    super({});
    this.#turn = turn;
    this.#model = model;
    this.#base = base;
  }

  _llmType(): string {
    return 'surety';
  }

  override get profile(): BaseChatModel['profile'] {
    return (this.#base as Partial<BaseChatModel>).profile ?? {};
  }

  override bindTools(...given: Parameters<NonNullable<BaseChatModel['bindTools']>>): ScreenedModel {
    return new ScreenedModel(this.#turn, bound(this.#model, given), this.#base);
  }

  async _generate(messages: BaseMessage[], options: Options): Promise<ChatResult> {
    const given = (await this.#model.invoke(messages, { ...options, callbacks: [] })) as AIMessage;
    const content = await mapped(given.content, (text) => this.#turn.say(text));
    const { tool_calls, invalid_tool_calls } = given;
    const message = new AIMessage({ ...fieldsOf(given), content, tool_calls, invalid_tool_calls });
    await this.#replied(message);
    return { generations: [{ text: message.text, message }] };
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: Options,
    manager?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    let whole: AIMessageChunk | undefined;
    for await (const message of this.#screened(messages, options)) {
      whole = whole?.concat(message) ?? message;
      const chunk = new ChatGenerationChunk({ text: message.text, message });
      yield chunk;
      await manager?.handleLLMNewToken(message.text, undefined, undefined, undefined, undefined, { chunk });
    }
    if (whole) await this.#replied(whole);
  }

  /** Providers cut one text into several blocks, so all of an answer's text is screened as one stream. */
  async *#screened(messages: BaseMessage[], options: Options): AsyncGenerator<AIMessageChunk> {
    let text: Saying | undefined;
    let last: Block | undefined;
    let id: string | undefined;

    for await (const given of await this.#model.stream(messages, { ...options, callbacks: [] })) {
      const message = given as AIMessage;
      id ??= message.id;
      const content = await mapped(message.content, (delta, block) => {
        text ??= this.#turn.saying();
        last = block;
        return text.push(delta);
      });
      yield chunkOf(message, content);
    }
    const rest = await text?.end();
    if (rest)
      yield new AIMessageChunk({
        id,
        content: last ? [{ type: 'text', index: last.index, text: rest }] : rest,
      });
  }

  async #replied(message: AIMessage): Promise<void> {
    const names = new Map<unknown, string>();
    for (const block of message.contentBlocks) {
      if (block.type === 'server_tool_call') names.set(block.id, block.name);
      if (block.type === 'server_tool_call')
        await this.#turn.ungoverned({ tool: block.name }, { args: block.args });
      if (block.type === 'server_tool_call_result')
        await this.#turn.ungoverned(
          { tool: names.get(block.toolCallId) ?? "a provider's tool" },
          block.output,
        );
    }
    const { input_tokens: input, output_tokens: output } = message.usage_metadata ?? {};
    await this.#turn.replied(piecesIn(message), { input, output });
  }
}
