// `surety/claude-code`: the hook, as callbacks for the Claude Agent SDK.
import { messageOf } from '../formats/errors.ts';
import { Ledger } from '../ledger/ledger.ts';
import { loadPolicy } from '../runtime/load.ts';
import type { SuretyOptions } from '../runtime/options.ts';
import { answerHook, HOOK_EVENTS, type HookAnswer, type HookEvent, halting } from './hook.ts';

/** The `hooks` option of the SDK's `query`. */
export type ClaudeHooks = Record<
  HookEvent,
  { onFailure: 'block'; hooks: ((event: unknown) => Promise<HookAnswer>)[] }[]
>;

/** Loads a policy and opens the ledger. `workspace` is the agent's `cwd`; the default is this process's. */
export async function claudeHooks(
  options: Omit<SuretyOptions, 'detectors' | 'scorers' | 'retriever'> & { workspace?: string },
): Promise<ClaudeHooks> {
  const policy = await loadPolicy(options.policy);
  const ledger = await Ledger.open(options);

  const entries = HOOK_EVENTS.map((name) => {
    const hook = (event: unknown): Promise<HookAnswer> =>
      answerHook(policy, ledger, event, { ...options, workspace: options.workspace ?? process.cwd() }).catch(
        (error: unknown) => {
          if (name.startsWith('Post')) return halting(messageOf(error));
          throw error;
        },
      );
    return [name, [{ onFailure: 'block', hooks: [hook] }]];
  });
  return Object.fromEntries(entries);
}
