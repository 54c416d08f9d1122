import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { MockLanguageModelV3 } from 'ai/test';
import { openSurety } from 'surety';
import { withSurety } from 'surety/mastra';
import * as z from 'zod';

// A mock model asks for a refund, and then repeats what it is told. Put your own in its place.
const toolCallId = crypto.randomUUID();
const call = { type: 'tool-call', toolCallId, toolName: 'refund', input: '{"amount":500}' };
const usage = { inputTokens: {}, outputTokens: {} };
const told = ({ role, content }) => role === 'tool' && { type: 'text', text: content[0].output.value };
const reply = (text) => ({
  content: [text || call],
  finishReason: { unified: text ? 'stop' : 'tool-calls' },
  usage,
});
const model = new MockLanguageModelV3({ doGenerate: ({ prompt }) => reply(told(prompt.at(-1))) });

const inputSchema = z.object({ amount: z.number() });
const refund = createTool({ id: 'refund', description: 'Refunds', inputSchema, execute: () => 'refunded' });
const agent = new Agent({ id: 'till', name: 'till', instructions: 'Help.', model, tools: { refund } });

const surety = await openSurety({ policy: { agent: 'till', tools: { refund: { effect: 'critical' } } } });
const { text } = await withSurety(surety, agent, { conversation: 'chat-1' }).generate('Refund my order');
console.log(text);
