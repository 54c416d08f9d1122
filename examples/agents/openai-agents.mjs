import { Agent, tool } from '@openai/agents';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing';
import { openSurety } from 'surety';
import { withSurety } from 'surety/openai-agents';
import * as z from 'zod';

// A mock model asks for a refund, and then repeats what it is told. Put your own in its place.
const model = new ScriptedModel([
  [functionCall('refund', { amount: 500 }, { callId: crypto.randomUUID() })],
  modelResponder(({ request }) => [assistantMessage(request.input.at(-1).output.text)]),
]);
const parameters = z.object({ amount: z.number() });
const refund = tool({
  name: 'refund',
  description: 'Refunds an order',
  parameters,
  execute: () => 'refunded',
});
const agent = new Agent({ name: 'till', model, tools: [refund] });

const surety = await openSurety({ policy: { agent: 'till', tools: { refund: { effect: 'critical' } } } });
const run = withSurety(surety, { conversation: 'chat-1', runner: { tracingDisabled: true } });

console.log((await run(agent, 'Refund my order')).finalOutput);
