// What each adapter adds to its framework, with a mock model that makes some calls and then answers. It lies outside
// `bench/`, whose peers bring other versions of these frameworks.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { fakeModel } from '@langchain/core/testing';
import { Agent as MastraAgent } from '@mastra/core/agent';
import type { MastraModelConfig } from '@mastra/core/llm';
import { createTool } from '@mastra/core/tools';
import * as agents from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { AIMessage, createAgent, tool } from 'langchain';
import * as z from 'zod';
import { INPUTS } from '../bench/guards.ts';
import { POLICY } from '../bench/opening.ts';
import { awaited, race, table } from '../bench/timing.ts';
import { withSurety as aroundAi } from '../dist/adapters/ai.js';
import { suretyMiddleware } from '../dist/adapters/langchain.js';
import { withSurety as aroundMastra } from '../dist/adapters/mastra.js';
import { withSurety as aroundAgents } from '../dist/adapters/openai-agents.js';
import { openSurety, type Surety } from '../dist/index.js';

/** Runs one turn of so many calls, one a step, and gives the answer. Without Surety, it is the framework alone. */
type Driver = (calls: number, execute: () => string, surety?: Surety) => Promise<unknown>;

const [NAME, PROMPT, ANSWER] = ['get_ticket', 'Sum up the tickets', 'They are all open.'];
const schema = z.object({ id: z.number() });
const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

function modelOf(calls: number): MockLanguageModelV3 {
  let id = 0;
  return new MockLanguageModelV3({
    doGenerate: async () =>
      id++ < calls
        ? {
            content: [{ type: 'tool-call', toolCallId: `c${id}`, toolName: NAME, input: `{"id":${id}}` }],
            finishReason: { unified: 'tool-calls', raw: '' },
            usage,
            warnings: [],
          }
        : {
            content: [{ type: 'text', text: ANSWER }],
            finishReason: { unified: 'stop', raw: '' },
            usage,
            warnings: [],
          },
  });
}

const DRIVERS: Record<string, Driver> = {
  async 'AI SDK'(calls, execute, surety) {
    const generate = surety ? aroundAi(surety, generateText) : generateText;
    return (
      await generate({
        model: modelOf(calls),
        tools: { [NAME]: { inputSchema: schema, execute } },
        prompt: PROMPT,
        stopWhen: stepCountIs(calls + 1),
      })
    ).text;
  },
  async 'OpenAI Agents'(calls, execute, surety) {
    const steps = Array.from({ length: calls }, (_, id) => [
      functionCall(NAME, { id }, { callId: `c${id}` }),
    ]);
    const model = new ScriptedModel([...steps, [assistantMessage(ANSWER)]]);
    const agent = new agents.Agent({
      name: 'bench',
      model,
      tools: [agents.tool({ name: NAME, description: NAME, parameters: schema, execute })],
    });
    const [runner, options] = [{ tracingDisabled: true }, { maxTurns: calls + 1 }];
    return (
      await (surety
        ? aroundAgents(surety, { runner })(agent, PROMPT, options)
        : new agents.Runner(runner).run(agent, PROMPT, options))
    ).finalOutput;
  },
  async LangChain(calls, execute, surety) {
    const model = fakeModel();
    for (let id = 0; id < calls; id++)
      model.respond(new AIMessage({ content: '', tool_calls: [{ id: `c${id}`, name: NAME, args: { id } }] }));
    const middleware = surety ? [suretyMiddleware(surety)] : [];
    const agent = createAgent({
      model: model.respond(new AIMessage(ANSWER)),
      tools: [tool(execute, { name: NAME, schema })],
      middleware,
    });
    return (await agent.invoke({ messages: PROMPT }, { recursionLimit: 10 * calls + 10 })).messages.at(-1)
      ?.text;
  },
  async Mastra(calls, execute, surety) {
    const tools = {
      [NAME]: createTool({
        id: NAME,
        description: NAME,
        inputSchema: schema,
        execute: async () => execute(),
      }),
    };
    const agent = new MastraAgent({
      id: 'bench',
      name: 'bench',
      instructions: 'Help.',
      model: modelOf(calls) as MastraModelConfig,
      tools,
    });
    return (await (surety ? aroundMastra(surety, agent) : agent).generate(PROMPT, { maxSteps: calls + 1 }))
      .text;
  },
};

/** Times a usual turn, one with ten times the calls, and one with ten times the result. */
export async function benchAdapters(folder: string): Promise<void> {
  const surety = await openSurety({ policy: POLICY, home: join(folder, 'adapters') });
  const [text = ''] = INPUTS.prose ?? [];
  for (const [calls, result] of [
    [3, text],
    [30, text],
    [3, text.repeat(10)],
  ] as const) {
    const rows: Record<string, number> = {};
    for (const [name, drive] of Object.entries(DRIVERS)) {
      const turn = (given?: Surety) =>
        awaited(async () => assert.equal(await drive(calls, () => result, given), ANSWER));
      const { alone, governed } = await race(
        { alone: turn(), governed: async (count) => [await turn(surety)(count), await surety.authority()] },
        100,
      );
      Object.assign(rows, { [`${name} alone`]: alone / calls, [`${name} with Surety`]: governed / calls });
    }
    table(`Each of ${calls} calls in a turn, with results of ${result.length} characters`, rows);
  }
  await surety.close();
}
