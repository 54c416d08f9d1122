// `surety/openai-agents`: the OpenAI Agents SDK.
import { AsyncLocalStorage } from 'node:async_hooks';
import {
  Agent,
  type AgentInputItem,
  type ApplyPatchOperation,
  type Model,
  type ModelRequest,
  type RunConfig,
  Runner,
  type run,
  type StreamEvent,
  type Tool,
} from '@openai/agents';
import { parsedJson } from '../formats/json.ts';
import type { Surety } from '../library/surety.ts';
import type { Saying } from '../runtime/answer.ts';
import {
  type HostedCall,
  type HostedTurn,
  type HostOptions,
  type Piece,
  pieceOfCall,
} from '../runtime/hosted.ts';
import { isRefusal } from '../runtime/refusal.ts';
import { overriding } from './parts.ts';

export type { HostOptions };

/** The turn that is under way. Inside one of its tools, a model is a sub-agent's, and does not speak to the user. */
const runs = new AsyncLocalStorage<{ turn: HostedTurn; isInner?: boolean }>();
/** Each tool and model, and each that is governed, to the one that is governed. */
const governed = new WeakMap<object, object>();

// Handoffs, agents that are tools, MCP servers and saved runs all get their tools from this method, and nothing else
// reaches them all. What it gives acts as before outside a governed run.
const { getAllTools } = Agent.prototype;
Agent.prototype.getAllTools = async function (this: Agent, ...given) {
  if (typeof this.model === 'object' && runs.getStore()) this.model = once(this.model, governedModel);
  return (await getAllTools.apply(this, given)).map((tool) => once(tool, governedTool));
};

// A run that starts inside a governed one, as a guardrail's does, is a sub-agent's.
const { run: runAgent } = Runner.prototype;
Runner.prototype.run = function (this: Runner, ...given: unknown[]) {
  const start = () => Reflect.apply(runAgent, this, given);
  const turn = runs.getStore()?.turn;
  return turn ? runs.run({ turn, isInner: true }, start) : start();
} as typeof runAgent;

/** The SDK's `run`, governed. Each use of it is one turn. `runner` is the configuration of the `Runner` to use. */
export function withSurety(
  surety: Surety,
  options: HostOptions & { runner?: Partial<RunConfig> } = {},
): typeof run {
  const { model, modelProvider } = new Runner(options.runner).config;
  const runner = new Runner({
    ...options.runner,
    model: typeof model === 'object' ? once(model, governedModel) : model,
    modelProvider: overriding(modelProvider, {
      getModel: async (name?: string) => once(await modelProvider.getModel(name), governedModel),
    }),
  });

  const governedRun = async (...given: [unknown, unknown, { stream?: boolean }?]): Promise<unknown> => {
    const turn = surety.host(options);
    const start = (): Promise<{ completed: Promise<void> }> => Reflect.apply(runAgent, runner, given);
    if (!turn) return start();
    if (!given[2]?.stream) return turn.around(() => runs.run({ turn }, start));

    const result = await runs.run({ turn }, start);
    turn.around(() => result.completed).catch(() => {}); // Whoever reads the stream gets its error.
    return result;
  };
  return governedRun as typeof run;
}

function once<Given extends object>(given: Given, govern: (given: Given) => Given): Given {
  const known = governed.get(given) ?? govern(given);
  governed.set(given, known).set(known, known);
  return known as Given;
}

async function gated<Result>(
  call: HostedCall,
  run: (args: never) => Promise<Result>,
  refused: (message: string) => NoInfer<Result>,
): Promise<Result> {
  const turn = runs.getStore()?.turn;
  if (!turn) return run(call.args as never);
  const result = await turn.call(call, (args) => runs.run({ turn, isInner: true }, () => run(args as never)));
  return isRefusal(result) ? refused(result.message) : (result as Result);
}

async function holds(call: HostedCall): Promise<boolean> {
  return (await runs.getStore()?.turn.holds(call)) === true;
}

function governedTool(tool: Tool): Tool {
  const { name } = tool;
  if (tool.type === 'function') {
    return copyOf(tool, {
      needsApproval: async (context, args, id) =>
        (await holds({ tool: name, args, id })) || tool.needsApproval(context, args, id),
      invoke(context, input, details) {
        const parsed = parsedJson(input) ?? input;
        const invoke = (args: unknown) =>
          tool.invoke(context, args === parsed ? input : JSON.stringify(args), details);
        return gated(
          { tool: name, args: parsed, id: details?.toolCall?.callId, signal: details?.signal },
          invoke,
          (message) => message,
        );
      },
    });
  }
  if (tool.type === 'shell' && tool.shell) {
    const { shell } = tool;
    const refused = (stderr: string) => ({
      output: [{ stdout: '', stderr, outcome: { type: 'exit' as const, exitCode: 1 } }],
    });
    return copyOf(tool, {
      shell: { run: (args) => gated({ tool: name, args }, (action) => shell.run(action), refused) },
    });
  }
  if (tool.type === 'apply_patch') {
    const edit =
      (method: keyof typeof tool.editor) =>
      (args: ApplyPatchOperation, context?: Parameters<typeof tool.editor.createFile>[1]) =>
        gated(
          { tool: name, args },
          (operation) => tool.editor[method](operation, context),
          (output) => ({ status: 'failed' as const, output }),
        );
    return copyOf(tool, {
      editor: {
        createFile: edit('createFile'),
        updateFile: edit('updateFile'),
        deleteFile: edit('deleteFile'),
      },
    });
  }
  return tool;
}

/** The SDK keeps a tool's namespace in members that spreading would leave out. */
function copyOf<Given extends object>(given: Given, changes: Partial<Given>): Given {
  return Object.defineProperties(
    {},
    { ...Object.getOwnPropertyDescriptors(given), ...Object.getOwnPropertyDescriptors(changes) },
  ) as Given;
}

function piecesIn(item: AgentInputItem): Piece[] {
  if (item.type === 'function_call') return [pieceOfCall(item.name, item.arguments)];
  if (item.type === 'function_call_result') {
    const { output } = item;
    // Each function's result has passed the gate. Any other is the SDK's own, for a handoff or a rejection.
    return [{ role: 'tool', content: typeof output === 'object' && 'text' in output ? output.text : output }];
  }
  if (!('role' in item)) {
    const { id: _, providerData: __, ...content } = item;
    const isResult = /_(?:result|output)$/.test(item.type);
    return [
      {
        role: isResult ? 'tool' : 'assistant',
        content,
        of: item.type === 'computer_call_result' ? { tool: 'computer' } : undefined,
      },
    ];
  }
  if (item.role === 'system') return [];

  const { role, content } = item;
  if (typeof content === 'string') return [{ role, content }];
  return content.map((part) => ({ role, content: 'text' in part ? part.text : { type: part.type } }));
}

function prompt(
  turn: HostedTurn,
  { input, systemInstructions, previousResponseId, conversationId }: ModelRequest,
): Promise<void> {
  const items: AgentInputItem[] = typeof input === 'string' ? [{ role: 'user', content: input }] : [...input];
  const last = items.at(-1);
  const own = last && 'role' in last && last.role === 'user' ? items.splice(-1) : [];
  // History that OpenAI keeps is known only if it ends in an answer that was seen here.
  const kept = [previousResponseId, conversationId].flatMap((id): Piece[] =>
    id ? [{ role: 'assistant', content: { id } }] : [],
  );
  turn.instructed([systemInstructions, ...items.filter((item) => 'role' in item && item.role === 'system')]);
  return turn.prompt([...kept, ...items.flatMap(piecesIn)], own.flatMap(piecesIn));
}

/** Records an answer, and gives its items with each text as `say` gives it. */
async function replied<Item extends AgentInputItem>(
  turn: HostedTurn,
  { output, usage }: { output: Item[]; usage: { inputTokens: number; outputTokens: number } },
  id: string | undefined,
  say: (text: string) => Promise<string>,
): Promise<Item[]> {
  const items: Item[] = [];
  for (const item of output) {
    if (item.type === 'hosted_tool_call')
      await turn.ungoverned({ tool: item.name }, item.output ?? item.providerData);
    if (!('role' in item) || item.role !== 'assistant') {
      items.push(item);
      continue;
    }
    const content = [];
    for (const part of item.content)
      content.push(part.type === 'output_text' ? { ...part, text: await say(part.text) } : part);
    items.push({ ...item, content });
  }
  await turn.replied([...items.flatMap(piecesIn), { role: 'assistant', content: { id } }], {
    input: usage.inputTokens,
    output: usage.outputTokens,
  });
  return items;
}

function governedModel(model: Model): Model {
  const asIs = async (text: string): Promise<string> => text;
  return overriding(model, {
    async getResponse(request) {
      const { turn, isInner } = runs.getStore() ?? {};
      if (turn && !isInner) await prompt(turn, request);
      const response = await model.getResponse(request);
      return turn
        ? {
            ...response,
            providerData: undefined, // It holds the text as it was.
            output: await replied(
              turn,
              response,
              response.responseId,
              isInner ? asIs : (text) => turn.say(text),
            ),
          }
        : response;
    },

    async *getStreamedResponse(request): AsyncGenerator<StreamEvent> {
      const { turn, isInner } = runs.getStore() ?? {};
      if (!turn) return yield* model.getStreamedResponse(request);
      if (!isInner) await prompt(turn, request);

      let text: Saying | undefined;
      let last: StreamEvent | undefined;
      for await (const event of model.getStreamedResponse(request)) {
        if (event.type === 'output_text_delta' && !isInner) {
          text ??= turn.saying();
          last = event;
          yield { ...event, providerData: undefined, delta: await text.push(event.delta) };
        } else if (event.type === 'response_done') {
          if (text)
            yield { ...last, type: 'output_text_delta', providerData: undefined, delta: await text.end() };
          const { response } = event;
          const say = async (whole: string): Promise<string> =>
            whole === text?.original ? text.delivered : turn.say(whole);
          const output = await replied(turn, response, response.id, isInner ? asIs : say);
          yield { ...event, providerData: undefined, response: { ...response, output } };
        } else if (event.type !== 'model' || isInner) {
          yield event; // The provider's own events hold the text as it was.
        }
      }
    },
  } satisfies Model);
}
