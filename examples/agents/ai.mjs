import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { openSurety } from 'surety';
import { withSurety } from 'surety/ai';
import * as z from 'zod';

// A mock model asks for a refund, and then repeats what it is told. Put your own in its place.
const toolCallId = crypto.randomUUID();
const call = { type: 'tool-call', toolCallId, toolName: 'refund', input: '{"amount":500}' };
const ending = { finishReason: { unified: 'stop' }, usage: { inputTokens: {}, outputTokens: {} } };
const reply = (part) => ({ content: [part], ...ending });
const told = (prompt) => ({ type: 'text', text: prompt.at(-1).content[0].output.value });
const model = new MockLanguageModelV3({ doGenerate: ({ prompt }) => reply(prompt[1] ? told(prompt) : call) });
const tools = { refund: { inputSchema: z.object({ amount: z.number() }), execute: () => 'refunded' } };

const surety = await openSurety({ policy: { agent: 'till', tools: { refund: { effect: 'critical' } } } });
const generate = withSurety(surety, generateText, { conversation: 'chat-1' });

const { text } = await generate({ model, tools, prompt: 'Refund my order', stopWhen: stepCountIs(5) });
console.log(text);
