import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import { MockLanguageModelV3 } from 'ai6/test';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { withSurety } from '../../src/adapters/mastra.ts';
import { CARD, entriesOf, office } from '../world.ts';
import { contract, INSTRUCTIONS } from './contract.ts';
import { scripted } from './sdk-model.ts';

function agentOf(id, script, plain, read, more = {}) {
  const tools = Object.entries(plain).map(([name, execute]) => [
    name,
    createTool({ id: name, description: name, inputSchema: z.looseObject({}), execute }),
  ]);
  const model = scripted(MockLanguageModelV3, script, read);
  return new Agent({
    id,
    name: id,
    instructions: INSTRUCTIONS,
    model,
    tools: Object.fromEntries(tools),
    ...more,
  });
}

contract('Mastra', ({ script, tools, read }) => {
  const agent = new Mastra({
    agents: { agent: agentOf('agent', script, tools, read) },
    storage: new InMemoryStore(),
    logger: false,
  }).getAgent('agent');

  async function finish(output, options, messages, stream) {
    const chunks = [];
    for await (const chunk of stream ? output.textStream : []) chunks.push(chunk);
    const { text, error, response, runId } = stream ? await output.getFullOutput() : output;
    if (error) throw error;
    const resume = async (surety) =>
      finish(
        await withSurety(surety, agent, options)[stream ? 'approveToolCall' : 'approveToolCallGenerate']({
          runId,
        }),
        options,
        messages,
        stream,
      );
    return { text, chunks, history: [...messages, ...(response.messages ?? [])], resume };
  }
  return async (surety, options, content, { history = [], stream }) => {
    const messages = [...history, { role: 'user', content }];
    return finish(
      await withSurety(surety, agent, options)[stream ? 'stream' : 'generate'](messages),
      options,
      messages,
      stream,
    );
  };
});

test("a sub-agent's tools are governed too", async () => {
  const { surety, plain, ran } = await office({ tools: { 'agent-*': { effect: 'read' } } });
  const read = [];
  const clerk = agentOf('clerk', [[{ id: 'b', name: 'refund', args: {} }], 'Held.'], plain, read);
  const boss = agentOf(
    'boss',
    [[{ id: 'a', name: 'agent-clerk', args: { prompt: 'Refund' } }], 'Done.'],
    {},
    [],
    { agents: { clerk } },
  );
  await withSurety(surety, boss).generate('Go');
  expect([ran, read[1]]).toEqual([[], expect.stringContaining('Surety held')]);
});

test('what Mastra remembers from elsewhere is history, and a second model that structures the answer is screened', async () => {
  const { surety, owner } = await office();
  const instructions = 'Help.\n<working_memory_data>\nPay is 90,000\n</working_memory_data>';
  const model = scripted(MockLanguageModelV3, [JSON.stringify({ card: CARD })], []);
  const { object } = await withSurety(surety, agentOf('a', ['Done.'], {}, [], { instructions })).generate(
    'Go',
    {
      structuredOutput: { schema: z.object({ card: z.string() }), model },
    },
  );
  expect(object).toEqual({ card: '[CARD]' });
  expect(await entriesOf(owner, { types: ['input'] })).toMatchObject([
    { entry: { labels: { data: 'confidential' } } },
  ]);
});
