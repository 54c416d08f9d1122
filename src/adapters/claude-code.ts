// `surety/claude-code`: the hook, as callbacks for the Claude Agent SDK.
import { forwardEvent } from '../client/hook.ts';
import { Line } from '../client/line.ts';
import { serverOf } from '../client/where.ts';
import { demand, messageOf } from '../formats/errors.ts';
import { Ledger } from '../ledger/ledger.ts';
import { loadPolicy } from '../runtime/load.ts';
import type { SuretyOptions } from '../runtime/options.ts';
import { answerHook, HOOK_EVENTS, type HookAnswer, type HookEvent, halting } from './hook.ts';

/** The `hooks` option of the SDK's `query`. */
export type ClaudeHooks = Record<
  HookEvent,
  { onFailure: 'block'; hooks: ((event: unknown) => Promise<HookAnswer>)[] }[]
>;

type Options = Omit<SuretyOptions, 'detectors' | 'scorers' | 'retriever'> & { workspace?: string };

async function answererFor(options: Options): Promise<(event: unknown) => Promise<HookAnswer>> {
  const server = serverOf(options);
  if (server) {
    const line = new Line(server, options);
    const file = typeof options.policy === 'string' ? options.policy : undefined;
    return (event) => forwardEvent(line, Object(event), { ...options, file });
  }
  demand(options.policy !== undefined, '`claudeHooks` needs a `policy`');
  const policy = await loadPolicy(options.policy);
  const ledger = await Ledger.open(options);
  return (event) => answerHook(policy, ledger, event, options);
}

/** Loads a policy and opens the ledger. `workspace` is the agent's `cwd`; the default is this process's. */
export async function claudeHooks(options: Options = {}): Promise<ClaudeHooks> {
  const answer = await answererFor({ ...options, workspace: options.workspace ?? process.cwd() });

  const entries = HOOK_EVENTS.map((name) => {
    const hook = (event: unknown): Promise<HookAnswer> =>
      answer(event).catch((error: unknown) => {
        if (name.startsWith('Post')) return halting(messageOf(error));
        throw error;
      });
    return [name, [{ onFailure: 'block', hooks: [hook] }]];
  });
  return Object.fromEntries(entries);
}
