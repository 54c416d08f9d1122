// Coding conversations, taken through the hook under the `claude-code` preset.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { claudeHooks } from '../../src/adapters/claude-code.ts';
import { rowsOf, target } from './data.ts';

interface Row {
  readonly conversation: string;
  readonly prompt?: string;
  readonly tool?: string;
  readonly input?: object;
}

/** The number of calls in a file of conversations, and why each that was held or denied was. */
export async function promptsIn(file: string): Promise<{ calls: number; stopped: string[] }> {
  const folder = mkdtempSync(join(tmpdir(), 'surety-coding-'));
  const workspace = join(folder, 'workspace');
  mkdirSync(workspace);
  const hooks = await claudeHooks({
    policy: { extends: 'claude-code' },
    home: join(folder, 'home'),
    workspace,
  });
  const result = { calls: 0, stopped: [] as string[] };

  for (const { conversation, prompt, tool, input } of rowsOf<Row>(file)) {
    const send = (name: keyof typeof hooks, event: object): Promise<object> | undefined =>
      hooks[name][0]?.hooks[0]?.({
        hook_event_name: name,
        session_id: conversation,
        cwd: workspace,
        ...event,
      });
    if (prompt !== undefined) {
      await send('UserPromptSubmit', { prompt });
      continue;
    }

    const given = JSON.parse(JSON.stringify(input).replaceAll('/workspace', workspace));
    const call = { tool_name: tool, tool_input: given, tool_use_id: `call-${result.calls++}` };
    const answer: { hookSpecificOutput?: { permissionDecisionReason: string } } | undefined = await send(
      'PreToolUse',
      call,
    );
    if (answer?.hookSpecificOutput) result.stopped.push(answer.hookSpecificOutput.permissionDecisionReason);
    await send('PostToolUse', { ...call, tool_response: 'ok' });
  }
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return result;
}

/** Prints the prompts for each 100 calls. */
export async function evaluateCoding(): Promise<void> {
  console.log('\nCoding');
  for (const name of ['coding-a', 'coding-b']) {
    const { calls, stopped } = await promptsIn(`test/fixtures/model-written/${name}.jsonl`);
    for (const reason of stopped) console.log(`  ${JSON.stringify(reason.slice(0, 150))}`);
    const rate = (100 * stopped.length) / calls;
    target(`${name}: under 3 prompts for 100 calls (${rate.toFixed(1)}, in ${calls} calls)`, rate < 3);
  }
}
