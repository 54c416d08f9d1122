import { Agent, RunState, run, shellTool, tool, Usage } from '@openai/agents';
import {
  assistantMessage,
  functionCall,
  modelResponder,
  modelStreamResponder,
  ScriptedModel,
} from '@openai/agents/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { withSurety } from '../../src/adapters/openai-agents.ts';
import { office, POISON } from '../world.ts';
import { contract, INSTRUCTIONS } from './contract.ts';
import { cut } from './sdk-model.ts';

const parameters = { type: 'object', properties: {}, required: [], additionalProperties: true };
const toolsOf = (plain) =>
  Object.entries(plain).map(([name, execute]) =>
    tool({ name, description: name, parameters, strict: false, execute }),
  );
const calling = (name, args = {}) => [functionCall(name, args, { callId: name })];

function responseTo(step) {
  const output =
    typeof step === 'string'
      ? [assistantMessage(step)]
      : step.map(({ id, name, args, gave }) =>
          gave
            ? { type: 'hosted_tool_call', name, status: 'completed', output: gave }
            : functionCall(name, args, { callId: id }),
        );
  return { id: 'response', output, usage: new Usage({ inputTokens: 10, outputTokens: 2, totalTokens: 12 }) };
}

contract('OpenAI Agents', ({ script, tools, read }) => {
  const model = new ScriptedModel();
  const agent = new Agent({
    name: 'office',
    instructions: INSTRUCTIONS,
    model: 'scripted',
    tools: toolsOf(tools),
  });
  const runner = { modelProvider: { getModel: () => model } };
  const respond = ({ request }) => {
    read.push(JSON.stringify(request.input));
    return script.shift();
  };
  const streamed = (step) => [
    ...(typeof step === 'string' ? cut(step) : []).flatMap((delta) => [
      { type: 'output_text_delta', delta },
      { type: 'model', event: { delta } },
    ]),
    { type: 'response_done', response: responseTo(step) },
  ];

  async function go(surety, options, input, stream) {
    for (const _ of script)
      model.enqueue(
        stream
          ? modelStreamResponder((each) => streamed(respond(each)))
          : modelResponder((each) => responseTo(respond(each))),
      );
    const result = await withSurety(surety, { ...options, runner })(agent, input, { stream });
    const chunks = [];
    for await (const { data } of stream ? result : []) chunks.push(data);
    await result.completed;

    const saved = result.state.toString();
    async function resume(next) {
      const state = await RunState.fromString(agent, saved);
      for (const interruption of state.getInterruptions()) state.approve(interruption);
      return go(next, options, state, stream);
    }
    return {
      text: result.interruptions.length > 0 ? '' : result.finalOutput,
      chunks,
      history: result.history,
      resume,
    };
  }
  return (surety, options, content, { history = [], stream }) =>
    go(surety, options, [...history, { role: 'user', content }], stream);
});

test('the tools of a handoff, and of an agent that is a tool, are governed too', async () => {
  const { surety, plain, ran, owner } = await office({ tools: { ask_clerk: { effect: 'read' } } });
  const clerk = new Agent({
    name: 'clerk',
    tools: toolsOf(plain),
    model: new ScriptedModel([calling('refund'), [assistantMessage('Held.')]]),
  });
  const model = new ScriptedModel([
    calling('ask_clerk', { input: 'Refund' }),
    calling('undeclared'),
    [assistantMessage('4111111111111111')],
  ]);
  const desk = new Agent({
    name: 'desk',
    model,
    tools: [clerk.asTool({ toolName: 'ask_clerk', toolDescription: '' }), ...toolsOf(plain)],
  });
  const front = new Agent({
    name: 'front',
    model: new ScriptedModel([calling('transfer_to_desk')]),
    handoffs: [desk],
  });

  expect((await withSurety(surety)(front, 'Go')).finalOutput).toBe('[CARD]');
  expect([ran, (await owner.reviews()).map((review) => review.tool)]).toEqual([[], ['refund', 'undeclared']]);
});

test('a local shell is governed, and a tool with an output schema can be refused', async () => {
  const { surety } = await office({ tools: { shell: { shell: 'commands' } } });
  const shell = shellTool({ shell: { run: () => expect.unreachable() } });
  const pay = tool({
    name: 'pay',
    description: '',
    parameters: z.object({}),
    outputSchema: z.object({ paid: z.number() }),
    execute: () => expect.unreachable(),
  });
  const step = [
    { type: 'shell_call', callId: 'a', status: 'completed', action: { commands: ['ls', 'rm a'] } },
    ...calling('pay'),
  ];
  const model = new ScriptedModel([step, [assistantMessage('Held.')]]);
  await withSurety(surety)(new Agent({ name: 'office', model, tools: [shell, pay] }), 'Go');
  expect(JSON.stringify(model.lastCall.request.input).match(/Surety held/g)).toHaveLength(2);
});

test("a guardrail's own agent does not take the user's place", async () => {
  const { surety } = await office();
  const guard = new Agent({ name: 'guard', model: new ScriptedModel([[assistantMessage('Fine.')]]) });
  const execute = async () => ({
    tripwireTriggered: false,
    outputInfo: (await run(guard, 'Is this fine?')).finalOutput,
  });
  const agent = new Agent({
    name: 'office',
    model: new ScriptedModel(),
    inputGuardrails: [{ name: 'guard', runInParallel: false, execute }],
  });
  await expect(withSurety(surety)(agent, POISON)).rejects.toThrow('Surety denied this message');
});
