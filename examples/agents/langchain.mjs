import { fakeModel } from '@langchain/core/testing';
import { AIMessage, createAgent, tool } from 'langchain';
import { openSurety } from 'surety';
import { suretyMiddleware } from 'surety/langchain';
import * as z from 'zod';

// A mock model asks for a refund, and then repeats what it is told. Put your own in its place.
const model = fakeModel()
  .respondWithTools([{ id: crypto.randomUUID(), name: 'refund', args: { amount: 500 } }])
  .respond((messages) => new AIMessage(messages.at(-1).text));
const refund = tool(() => 'refunded', { name: 'refund', schema: z.object({ amount: z.number() }) });

const surety = await openSurety({ policy: { agent: 'till', tools: { refund: { effect: 'critical' } } } });
const agent = createAgent({ model, tools: [refund], middleware: [suretyMiddleware(surety)] });

const { messages } = await agent.invoke(
  { messages: 'Refund my order' },
  { configurable: { thread_id: 'chat-1' } },
);
console.log(messages.at(-1).text);
