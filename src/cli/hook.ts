// `surety hook`. It runs twice for each call, so the build bundles it, and it keeps the checked policy in the home.
import { hash } from 'node:crypto';
import { statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { answerHook, halting, nameOf } from '../adapters/hook.ts';
import { serverOf } from '../client/where.ts';
import { demand, messageOf } from '../formats/errors.ts';
import { decodeText, parsedJson } from '../formats/json.ts';
import { harmless } from '../formats/text.ts';
import { readIfPresent, readUpTo, replaceFile } from '../ledger/files.ts';
import { Ledger } from '../ledger/ledger.ts';
import { loadPolicy, type PolicyCache } from '../runtime/load.ts';
import { BAD_USAGE, FAILED, report } from './output.ts';

/** The largest event, in bytes. */
const MAX_EVENT_BYTES = 64 * 2 ** 20;

// Node's streams for these take longer to load than the decision takes.
const [STDIN, STDOUT] = [0, 1];

function print(answer: object): void {
  writeFileSync(STDOUT, `${harmless(JSON.stringify(answer))}\n`);
}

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

/** Opens a home, and answers one event. */
export async function answerEvent(event: unknown, file: string, home?: string): Promise<object> {
  const ledger = await Ledger.open({ home });
  try {
    const policy = await loadPolicy(file, cacheIn(ledger.vault.folder, file));
    const answer = await answerHook(policy, ledger, event, { workspace: process.env.CLAUDE_PROJECT_DIR });
    const isAnnounced = policy.mode !== 'enforce' && nameOf(event) === 'SessionStart';
    return isAnnounced
      ? { systemMessage: `Surety is in \`mode: ${policy.mode}\`, and enforces nothing.` }
      : answer;
  } finally {
    await ledger.close();
  }
}

async function answer(event: unknown, file: string | undefined): Promise<object> {
  const server = serverOf();
  if (server) {
    const [{ Line }, { forwardEvent }] = await Promise.all([
      import('../client/line.ts'),
      import('../client/hook.ts'),
    ]);
    const line = new Line(server);
    return forwardEvent(line, Object(event), { file, workspace: process.env.CLAUDE_PROJECT_DIR }).finally(
      () => line.close(),
    );
  }
  demand(file !== undefined, 'give a `--policy`, or set SURETY_URL');
  return answerEvent(event, file);
}

/** `surety hook` */
export async function hook({ policy }: { policy?: string }): Promise<void> {
  let name = '';
  try {
    const bytes = readUpTo(STDIN, MAX_EVENT_BYTES);
    demand(bytes.length <= MAX_EVENT_BYTES, `the event is over ${MAX_EVENT_BYTES} bytes`);
    const event = parsedJson(decodeText(bytes));
    name = nameOf(event);
    print(await answer(event, policy));
  } catch (error) {
    if (name.startsWith('Post')) return print(halting(messageOf(error)));
    report(error);
    // To Claude Code, 2 blocks. Blocking a `Stop` would make the model go on.
    process.exitCode = name === 'Stop' ? FAILED : BAD_USAGE;
  }
}
