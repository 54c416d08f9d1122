// `surety install`: puts Surety into a client's settings, or takes it out again.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { HOOK_EVENTS, type HookEvent, halting } from '../adapters/hook.ts';
import { Line } from '../client/line.ts';
import { serverOf } from '../client/where.ts';
import { demand } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { replaceFile } from '../ledger/files.ts';
import { homeFolder } from '../ledger/vault.ts';
import { quoted } from '../policy/shell/words.ts';
import { loadPolicy } from '../runtime/load.ts';
import { COMMAND } from '../runtime/places.ts';
import { type Common, counted, show } from './output.ts';
import { Settings } from './settings.ts';

interface Options extends Common {
  readonly policy?: string;
  readonly undo?: boolean;
}

const MARK = ' # surety';
const HOOK_SECONDS = 30;
/** Holds what a wrapped server's entry was, apart from its arguments and its headers. */
const WAS = 'SURETY_WAS';
const HEADER = 'SURETY_HEADER_';
const LOCAL_URL = /^http:\/\/(?:localhost|127\.0\.0\.1)[:/]/;

/** What the hook or the proxy needs in its environment. A token goes in the home, since settings are often shared. */
function environment(): Record<string, string> {
  const [home, server] = [homeFolder(), serverOf()];
  if (!server) return { SURETY_HOME: home };
  const { token } = new Line(server);
  const file = join(home, `token-${hash('sha256', token, 'hex').slice(0, 12)}`);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  replaceFile(file, token);
  return { SURETY_HOME: home, SURETY_URL: server, SURETY_TOKEN_FILE: file };
}

/** If Surety cannot even start, the shell fails closed in its place. */
function hookOf(event: HookEvent, policy: string): JsonObject {
  const command = [
    'env',
    ...Object.entries(environment()).map((pair) => pair.join('=')),
    ...COMMAND,
    'hook',
    '--policy',
    policy,
  ]
    .map(quoted)
    .join(' ');
  if (event === 'Stop') return { type: 'command', command: command + MARK, timeout: HOOK_SECONDS };
  const fallback = event.startsWith('Post')
    ? `echo ${quoted(JSON.stringify(halting('it did not start')))}`
    : 'exit 2';
  return {
    type: 'command',
    command: `${command} || ${fallback}${MARK}`,
    timeout: HOOK_SECONDS,
    onFailure: 'block',
  };
}

function removeHooks(settings: Settings): void {
  const { hooks = {} } = settings.value;
  demand(
    isObject(hooks) && Object.values(hooks).every(Array.isArray),
    '`hooks` in these settings must hold a list for each event',
  );
  const isOurs = (hook: Json): boolean => isObject(hook) && String(hook.command).endsWith(MARK);
  const hooksIn = (group: Json): Json[] => (isObject(group) && Array.isArray(group.hooks) ? group.hooks : []);

  for (const [event, groups] of Object.entries(hooks as Record<string, Json[]>)) {
    if (!groups.some((group) => hooksIn(group).some(isOurs))) continue;
    const kept = groups.flatMap((group) => {
      const others = hooksIn(group).filter((hook) => !isOurs(hook));
      if (others.length === hooksIn(group).length) return [group];
      return others.length > 0 ? [{ ...(group as JsonObject), hooks: others }] : [];
    });
    settings.set(['hooks', event], kept.length > 0 ? kept : undefined);
    if (Object.keys(settings.value.hooks ?? {}).length === 0) settings.set(['hooks'], undefined);
  }
}

/** `surety install claude-code` */
export async function claudeCode(options: Options & { global?: boolean; settings?: string }): Promise<void> {
  const folder = options.global
    ? process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude')
    : resolve('.claude');
  // The hooks hold this machine's paths, so they do not go in the settings that a team shares.
  const file = resolve(
    options.settings ?? join(folder, options.global ? 'settings.json' : 'settings.local.json'),
  );
  const settings = new Settings(file);
  removeHooks(settings);
  if (options.undo) {
    settings.save();
    return show(options, { file }, () => [`Surety's hooks are not in ${file}`]);
  }

  demand(
    settings.value.disableAllHooks !== true,
    `\`disableAllHooks\` is set in ${file}, so no hook would run`,
  );
  const policy = resolve(options.policy ?? join(folder, 'surety.yaml'));
  if (!options.policy && !existsSync(policy)) {
    mkdirSync(dirname(policy), { recursive: true });
    writeFileSync(
      policy,
      'extends: claude-code\n\n# Sites that it may fetch from without asking.\nvouched: []\n',
    );
  }
  await loadPolicy(policy);
  for (const event of HOOK_EVENTS) settings.set(['hooks', event, -1], { hooks: [hookOf(event, policy)] });
  settings.save();
  await show(options, { file, policy }, () => [
    `added hooks to ${file}`,
    serverOf()
      ? `the server's policy is in force. An admin replaces it with \`surety policy push ${policy}\``
      : `the policy is ${policy}`,
    'Start Claude Code again. `--undo` removes the hooks.',
  ]);
}

/** Why a server is left as it is, if it is. One that signs in through its client would no longer be able to. */
function obstacleIn(
  { command, url, type, headers, oauth, headersHelper }: JsonObject,
  isChosen: boolean,
): string | undefined {
  if (typeof command === 'string') return undefined;
  if (typeof url !== 'string' || (type === undefined ? /\/sse\/?$/.test(url) : !/http/i.test(String(type))))
    return 'it is on neither stdio nor Streamable HTTP';
  if (oauth ?? headersHelper) return 'its client signs in to it';
  return isChosen || headers || LOCAL_URL.test(url)
    ? undefined
    : 'it may need a sign-in. If it does not, name it with `--server`';
}

function wrapped(entry: JsonObject, policy: string): JsonObject {
  const { command, args = [], url, headers, type, env, ...rest } = entry;
  demand(
    Array.isArray(args) && isObject(env ?? {}) && isObject(headers ?? {}),
    '`args` must be a list, and `env` and `headers` objects',
  );
  const sent = Object.entries(command ? {} : (headers ?? {}));
  const server = command
    ? ['--', command, ...args]
    : ['--url', url ?? '', ...sent.flatMap(([name], index) => ['--header', `${name}=${HEADER}${index}`])];
  const values = Object.fromEntries(sent.map(([, value], index) => [HEADER + index, value]));
  const was = JSON.stringify({
    keys: Object.keys(entry),
    type,
    ownHome: isObject(env) && 'SURETY_HOME' in env,
  });

  return {
    ...(type && { type: 'stdio' }),
    command: COMMAND[0],
    args: [COMMAND[1], 'mcp', '--policy', policy, ...server],
    env: { ...environment(), ...(env as JsonObject), ...values, [WAS]: was },
    ...rest,
  };
}

function unwrapped({ command: _, args, env, ...rest }: JsonObject): JsonObject {
  const { [WAS]: was, ...variables } = env as JsonObject;
  const { keys, type, ownHome }: { keys: string[]; type?: string; ownHome: boolean } = JSON.parse(
    String(was),
  );
  const words = (args as Json[]).map(String);
  const [command, ...given] = words.includes('--') ? words.slice(words.indexOf('--') + 1) : [];
  const named = words.flatMap((word, index) => (words[index - 1] === '--header' ? [word.split('=')] : []));
  const own = Object.entries(variables).filter(
    ([name]) =>
      !name.startsWith(HEADER) &&
      !/^SURETY_(?:URL|TOKEN_FILE)$/.test(name) &&
      (ownHome || name !== 'SURETY_HOME'),
  );

  const original = {
    ...rest,
    type,
    env: Object.fromEntries(own),
    ...(command
      ? { command, args: given }
      : {
          url: words[words.indexOf('--url') + 1],
          headers: Object.fromEntries(named.map(([name, variable = '']) => [name, variables[variable]])),
        }),
  };
  const kept = new Set([
    ...keys,
    ...Object.keys(rest),
    ...(own.length > 0 ? ['env'] : []),
    ...(given.length > 0 ? ['args'] : []),
  ]);
  return Object.fromEntries([...kept].map((key) => [key, Reflect.get(original, key)]));
}

/** `surety install mcp` */
export async function mcp(file: string, options: Options & { server?: string[] }): Promise<void> {
  demand(
    existsSync(file),
    `\`${file}\` does not exist`,
    'Add the server to your MCP client first, and name the file in which the client keeps its servers.',
  );
  const settings = new Settings(file);
  const policy = resolve(options.policy ?? 'surety.yaml');
  if (!options.undo) await loadPolicy(policy);

  const { value } = settings;
  const key = ['mcpServers', 'servers'].find((each) => isObject(value[each]));
  demand(key !== undefined, `\`${file}\` has no \`mcpServers\` or \`servers\``);
  const servers = value[key] as JsonObject;
  const changed: string[] = [];
  const skipped: { server: string; why: string }[] = [];

  for (const name of options.server ?? Object.keys(servers)) {
    const entry = servers[name];
    demand(isObject(entry), `\`${file}\` has no server \`${name}\``);
    const isWrapped = isObject(entry.env) && WAS in entry.env;
    const plain = isWrapped ? unwrapped(entry) : entry;
    const isOwn = /(?:surety[@\w.]*|main\.cjs) mcp .*--policy/.test(
      [plain.command, plain.args].flat().join(' '),
    );
    const why = isOwn
      ? 'it is behind Surety already'
      : obstacleIn(plain, isWrapped || options.server !== undefined);

    if (!options.undo && why) skipped.push({ server: name, why });
    if (options.undo ? !isWrapped : why) continue;
    settings.change([key, name], entry, options.undo ? plain : wrapped(plain, policy));
    changed.push(name);
  }
  settings.save();
  await show(options, { file, changed, skipped }, () => [
    `${options.undo ? 'unwrapped' : 'wrapped'} ${counted(changed.length, 'server')} in ${file}${changed.length > 0 ? ': ' : ''}${changed.join(', ')}`,
    ...skipped.map(({ server, why }) => `left ${server} as it is: ${why}`),
  ]);
}
