// `surety/mastra`: Mastra's agents.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Agent } from '@mastra/core/agent';
import { resolveModelConfig } from '@mastra/core/llm';
import { demand } from '../formats/errors.ts';
import type { Surety } from '../library/surety.ts';
import type { HostedTurn, HostOptions } from '../runtime/hosted.ts';
import { governedExecute, governedModel, type Tool } from './parts.ts';

export type { HostOptions };

/** The methods that are governed, each with the place of its options among its parameters. */
const METHODS = {
  generate: 1,
  stream: 1,
  resumeGenerate: 1,
  resumeStream: 1,
  approveToolCall: 0,
  approveToolCallGenerate: 0,
  declineToolCall: 0,
  declineToolCallGenerate: 0,
} as const;

type Method = keyof typeof METHODS;
type Tools = Record<
  string,
  Tool & { requireApproval?: boolean; needsApprovalFn?: (args: unknown, context: unknown) => unknown }
>;
type Step = { model?: unknown; tools?: Tools };
type Options = {
  prepareStep?: (step: Step) => Promise<Step | undefined>;
  structuredOutput?: { model?: unknown };
};
type Defaults = { getDefaultOptions(options: Options): Promise<Options> };

const turns = new AsyncLocalStorage<HostedTurn>();
const gated = new WeakSet<object>();

// Mastra's hooks cannot change a result, and its steps do not run again for a call that is resumed. Every tool of an
// agent and of its sub-agents passes through this method, which changes nothing outside a governed run.
const prototype = Agent.prototype as unknown as { convertTools?: (...given: unknown[]) => Promise<Tools> };
const { convertTools } = prototype;
demand(convertTools !== undefined, 'this version of Mastra cannot be governed');
prototype.convertTools = async function (...given) {
  const turn = turns.getStore();
  const tools = await convertTools.apply(this, given);
  return turn ? governedTools(turn, tools) : tools;
};

function governedTools(turn: HostedTurn, tools: Tools): Tools {
  const entries = Object.entries(tools).map(([name, tool]) => {
    if (!tool.execute || gated.has(tool.execute)) return [name, tool];
    const inside = governedExecute(turn, name, tool);
    const execute: Tool['execute'] = (input, options) => turns.run(turn, () => inside?.(input, options));
    gated.add(execute);
    if (!turn.pauses) return [name, { ...tool, execute }];

    const needsApprovalFn = async (args: unknown, context: unknown): Promise<unknown> =>
      (await turn.holds({ tool: name, args })) ||
      (tool.needsApprovalFn?.(args, context) ?? tool.requireApproval);
    return [name, { ...tool, execute, needsApprovalFn }];
  });
  return Object.fromEntries(entries);
}

/** An agent's ways to run, governed. Each use of one is a turn. */
export function withSurety<Given extends Record<Method, (...given: never[]) => unknown>>(
  surety: Surety,
  agent: Given,
  options: HostOptions = {},
): Pick<Given, Method> {
  const governed =
    (method: Method) =>
    async (...given: unknown[]): Promise<unknown> => {
      const run = (): Promise<unknown> => Reflect.apply(agent[method], agent, given) as Promise<unknown>;
      const turn = surety.host(options);
      if (!turn) return run();

      const own = (given[METHODS[method]] ?? {}) as Options;
      const { prepareStep } = own.prepareStep
        ? own
        : await (agent as unknown as Defaults).getDefaultOptions(own);
      const structuring = own.structuredOutput?.model
        ? await resolveModelConfig(own.structuredOutput.model as never)
        : undefined;
      given[METHODS[method]] = {
        ...own,
        ...(structuring && {
          structuredOutput: {
            ...own.structuredOutput,
            model: governedModel(turn, structuring, { rewords: true }),
          },
        }),
        async prepareStep(step) {
          const prepared = await prepareStep?.(step);
          const { model, tools } = { ...step, ...prepared };
          return {
            ...prepared,
            model: governedModel(turn, await resolveModelConfig(model as never)),
            tools: tools && governedTools(turn, tools),
          };
        },
      } satisfies Options;
      if (/generate$/i.test(method)) return turn.around(() => turns.run(turn, run));

      const output = (await turns.run(turn, run)) as { getFullOutput(): Promise<unknown> };
      turn.around(() => output.getFullOutput()).catch(() => {}); // Whoever reads the stream gets its error.
      return output;
    };
  return Object.fromEntries(
    Object.keys(METHODS).map((method) => [method, governed(method as Method)]),
  ) as unknown as Pick<Given, Method>;
}
