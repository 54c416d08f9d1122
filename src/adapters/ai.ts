// `surety/ai`: the Vercel AI SDK, versions 6 and 7.

import type { Surety } from '../library/surety.ts';
import type { HostedTurn, HostOptions } from '../runtime/hosted.ts';
import { governedExecute, governedModel, type Tool } from './parts.ts';

export type { HostOptions };

type Callback = (event: { error?: unknown }) => unknown;
type Asking = (input: unknown, options: { toolCallId: string }) => boolean | PromiseLike<boolean>;

interface Settings {
  readonly tools?: Readonly<Record<string, Tool & { readonly needsApproval?: boolean | Asking }>>;
  readonly prepareStep?: (step: { model: object }) => PromiseLike<{ model?: object | string } | undefined>;
  readonly experimental_prepareStep?: Settings['prepareStep'];
  readonly onFinish?: Callback;
  readonly onEnd?: Callback;
  readonly onAbort?: Callback;
  readonly onError?: Callback;
}

/** `generateText` or `streamText`, governed. Each use of what this gives is one turn. */
export function withSurety<Generate extends (settings: never) => unknown>(
  surety: Surety,
  generate: Generate,
  options: HostOptions = {},
): Generate {
  const governedGenerate = (settings: Settings): unknown => {
    const turn = surety.host(options);
    const result = generate((turn ? settingsFor(turn, settings) : settings) as never);
    return turn && result instanceof Promise ? turn.around(() => result) : result;
  };
  return governedGenerate as unknown as Generate;
}

/** One call's settings, governed as one turn. Give it as a `ToolLoopAgent`'s `prepareCall`. */
export function governed<Given extends object>(
  surety: Surety,
  settings: Given,
  options: HostOptions = {},
): Given {
  const turn = surety.host(options);
  // An agent puts its own `onEnd` in the place of ours.
  return turn ? (settingsFor(turn, settings, () => turn.seal()) as Given) : settings;
}

function settingsFor(turn: HostedTurn, settings: Settings, onLast?: () => Promise<void>): Settings {
  const { tools, prepareStep = settings.experimental_prepareStep, onAbort, onError } = settings;
  const onEnd: Callback = async (event) => {
    await turn.seal();
    await (settings.onEnd ?? settings.onFinish)?.(event);
  };

  return {
    ...settings,
    tools:
      tools &&
      Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, governedTool(turn, name, tool)])),
    // By here the SDK has turned a model's name into a model.
    async prepareStep(step) {
      const prepared = await prepareStep?.(step);
      const model = prepared?.model ?? step.model;
      if (typeof model === 'string')
        throw new TypeError('Under Surety, `prepareStep` must give a model, and not its name.');
      return { ...prepared, model: governedModel(turn, model, { onLast }) };
    },
    onEnd,
    onFinish: onEnd,
    onAbort: (event) => turn.seal('aborted').then(() => onAbort?.(event)),
    onError: (event) =>
      turn.seal(event.error).then(() => (onError ? onError(event) : console.error(event.error))),
  };
}

function governedTool(
  turn: HostedTurn,
  name: string,
  tool: NonNullable<Settings['tools']>[string],
): typeof tool {
  if (!tool.execute) return tool;
  const { needsApproval = false } = tool;
  return {
    ...tool,
    execute: governedExecute(turn, name, tool),
    async needsApproval(args, options) {
      // On resuming, the SDK asks again, and drops an approved call that needs no approval.
      const isHeld = turn.isResuming || (await turn.holds({ tool: name, args, id: options.toolCallId }));
      return isHeld || (typeof needsApproval === 'function' ? needsApproval(args, options) : needsApproval);
    },
  };
}
