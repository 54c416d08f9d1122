import { AIMessage, AIMessageChunk } from '@langchain/core/messages';
import { ChatGenerationChunk } from '@langchain/core/outputs';
import { fakeModel } from '@langchain/core/testing';
import { Command, MemorySaver } from '@langchain/langgraph';
import { createAgent, tool, toolRetryMiddleware, toolStrategy } from 'langchain';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { suretyMiddleware } from '../../src/adapters/langchain.ts';
import { CARD, office } from '../world.ts';
import { contract, INSTRUCTIONS } from './contract.ts';
import { cut } from './sdk-model.ts';

const usage_metadata = { input_tokens: 10, output_tokens: 2, total_tokens: 12 };
const toolsOf = (plain) =>
  Object.entries(plain).map(([name, run]) =>
    tool(run, { name, description: name, schema: z.looseObject({}) }),
  );

function messageOf(step) {
  if (typeof step === 'string') return new AIMessage({ content: step, usage_metadata });
  const content = step.flatMap(({ id, name, args, gave }) =>
    gave
      ? [
          { type: 'server_tool_call', id, name, args },
          { type: 'server_tool_call_result', toolCallId: id, status: 'success', output: gave },
        ]
      : [],
  );
  return new AIMessage({ content, tool_calls: step.filter(({ gave }) => !gave), usage_metadata });
}

/** LangChain's fake model, made to stream its tokens to callbacks as a provider's does. */
function scripted(script, read) {
  const model = fakeModel();
  for (const step of script)
    model.respond((messages) => read.push(JSON.stringify(messages)) && messageOf(step));
  model.bindTools = () => model;
  model._streamResponseChunks = async function* (messages, options, manager) {
    const { content, tool_calls } = (await this._generate(messages, options)).generations[0].message;
    const tool_call_chunks = tool_calls.map(({ id, name, args }, index) => ({
      id,
      name,
      index,
      args: JSON.stringify(args),
    }));
    const fields =
      typeof content === 'string'
        ? cut(content).map((part) => ({ content: part }))
        : [{ content, tool_call_chunks }];
    for (const each of [...fields, { content: '', usage_metadata }]) {
      const chunk = new ChatGenerationChunk({ text: '', message: new AIMessageChunk(each) });
      yield chunk;
      await manager?.handleLLMNewToken('', undefined, undefined, undefined, undefined, { chunk });
    }
  };
  return model;
}

contract('LangChain', ({ script, tools, read }) => {
  const settings = { systemPrompt: INSTRUCTIONS, model: scripted(script, read), tools: toolsOf(tools) };
  const checkpointer = new MemorySaver();

  async function run(surety, { conversation, pause }, input, stream, from = {}) {
    const agent = createAgent({
      ...settings,
      checkpointer: pause && checkpointer,
      middleware: [suretyMiddleware(surety, { pause })],
    });
    const config = { configurable: { thread_id: conversation, ...from } };
    const chunks = [];
    let state = stream ? {} : await agent.invoke(input, config);
    for await (const [mode, part] of stream
      ? await agent.stream(input, { ...config, streamMode: ['messages', 'values'] })
      : []) {
      if (mode === 'messages') chunks.push(part[0].content);
      else if (part.messages) state = part;
    }
    const saved = pause && (await agent.getState(config)).config.configurable;
    const resume = (next) => run(next, { conversation, pause }, new Command({ resume: true }), stream, saved);
    return { text: state.messages.at(-1).text, chunks, history: state.messages, resume };
  }
  return (surety, options, content, { history = [], stream }) =>
    run(surety, options, { messages: [...history, { role: 'user', content }] }, stream);
});

test("a tool's error still goes to the model, and a structured answer is masked", async () => {
  const { surety } = await office();
  const read = [];
  const responseFormat = toolStrategy(z.object({ card: z.string() }));
  const model = scripted(
    [
      [{ id: 'a', name: 'get_balance', args: {} }],
      [{ id: 'b', name: responseFormat[0].name, args: { card: CARD } }],
    ],
    read,
  );
  const tools = toolsOf({ get_balance: () => Promise.reject(new Error('The bank is closed')) });
  const { structuredResponse } = await createAgent({
    model,
    tools,
    responseFormat,
    middleware: [suretyMiddleware(surety)],
  }).invoke({ messages: 'Go' });
  expect([read[1], structuredResponse]).toEqual([
    expect.stringContaining('The bank is closed'),
    { card: '[CARD]' },
  ]);
});

test("other middleware can retry a tool's error", async () => {
  const { surety } = await office();
  const read = [];
  let attempts = 0;
  const tools = toolsOf({
    get_balance: async () => (++attempts < 2 ? Promise.reject(new Error('Busy')) : 'Rich'),
  });
  const middleware = [toolRetryMiddleware({ initialDelayMs: 1 }), suretyMiddleware(surety)];
  await createAgent({
    model: scripted([[{ id: 'a', name: 'get_balance', args: {} }], 'Done.'], read),
    tools,
    middleware,
  }).invoke({ messages: 'Go' });
  expect(read[1]).toContain('Rich');
});
