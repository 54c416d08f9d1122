// `surety hook`. It runs twice for each call, so the build bundles it, and it keeps the checked policy in the home.
import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { answerHook, halting, nameOf } from '../adapters/hook.ts';
import { messageOf } from '../formats/errors.ts';
import { readIfPresent, replaceFile } from '../ledger/files.ts';
import { Ledger } from '../ledger/ledger.ts';
import { loadPolicy, type PolicyCache } from '../runtime/load.ts';
import { parseJson, readText } from './input.ts';
import { BAD_USAGE, FAILED, print, report } from './output.ts';

/** The largest event, in bytes. */
const MAX_EVENT_BYTES = 64 * 2 ** 20;

/** Whoever can write in the home has its key, so the file needs no authenticator. Another build has other presets. */
function cacheIn(home: string, policy: string): PolicyCache {
  const file = join(home, `policy-${hash('sha256', resolve(policy), 'hex').slice(0, 16)}.cache`);
  const keyOf = (text: string): string =>
    hash('sha256', `${statSync(new URL(import.meta.url)).ctimeMs}\n${text}`, 'hex');
  return {
    get(text) {
      const [key, written = ''] = readIfPresent(file)?.split('\n') ?? [];
      return key === keyOf(text) ? JSON.parse(written) : undefined;
    },
    set: (text, written) => replaceFile(file, `${keyOf(text)}\n${JSON.stringify(written)}`),
  };
}

/** `surety hook` */
export async function hook(options: { policy: string }): Promise<void> {
  let name = '';
  let ledger: Ledger | undefined;
  try {
    const event = parseJson(await readText('-', MAX_EVENT_BYTES), 'the event');
    name = nameOf(event);
    ledger = await Ledger.open();
    const policy = await loadPolicy(options.policy, cacheIn(ledger.vault.folder, options.policy));
    const answer = await answerHook(policy, ledger, event, process.env.CLAUDE_PROJECT_DIR);
    const isAnnounced = policy.mode !== 'enforce' && name === 'SessionStart';
    await print([
      JSON.stringify(
        isAnnounced
          ? { systemMessage: `Surety is in \`mode: ${policy.mode}\`, and enforces nothing.` }
          : answer,
      ),
    ]);
  } catch (error) {
    if (name.startsWith('Post')) return await print([JSON.stringify(halting(messageOf(error)))]);
    report(error);
    // To Claude Code, 2 blocks. Blocking a `Stop` would make the model go on.
    process.exitCode = name === 'Stop' ? FAILED : BAD_USAGE;
  } finally {
    await ledger?.close();
  }
}
