// Which of a call's strings may be paths, and what a path means once the runtime has resolved it.
import type { JsonObject } from '../formats/json.ts';
import { eachString, valuesAt } from './arguments.ts';
import type { Tool } from './policy.ts';

/** A string that a server might take for a path. */
export interface Mention {
  readonly text: string;
  /** Whether the policy says that it is a path. */
  readonly declared: boolean;
  /** Whether the call may write to it. */
  readonly writes: boolean;
  /** Whether the call may move or delete it, with everything below. */
  readonly removes: boolean;
  /** Whether the call may read everything below it. */
  readonly isDeep?: boolean;
  /** Whether it is the folder that a program is run in. */
  readonly runsIn?: boolean;
}

/** A mention with the absolute paths that it can stand for. */
export interface Touched extends Mention {
  /** After following every link. */
  readonly real: readonly string[];
  /** As written, where that differs. */
  readonly written: readonly string[];
  /** Those of `real` that are below none of the roots. */
  readonly outside: readonly string[];
}

/** Surety's own files and folders, each {@link comparable}. Those that are `secret` cannot be searched from above either. */
export interface Own {
  readonly all: readonly string[];
  readonly secret: readonly string[];
  /** What the agent is made of, which can be read and not changed. */
  readonly fixed?: readonly string[];
}

/** Where MCP clients and coding agents keep the settings that can load Surety. */
export const AGENT_SETTINGS = [
  '.mcp.json',
  '.claude.json',
  '.claude/settings.json',
  '.claude/settings.local.json',
  '.codex/config.toml',
  '.cursor/mcp.json',
  '.cursor/hooks.json',
  '.gemini/settings.json',
  '.vscode/mcp.json',
  '.vscode/settings.json',
  '.config/zed/settings.json',
  '.codeium/windsurf/mcp_config.json',
  '.config/Claude/claude_desktop_config.json',
  'Library/Application Support/Claude/claude_desktop_config.json',
];

const SETTINGS_NAME =
  /\/(?:\.?mcp(?:_config|_settings)?|claude_desktop_config|managed-settings|managed-mcp)\.json$/;

const RUNS_BY_ITSELF = new RegExp(
  [
    // A folder with a `HEAD` is a repository to git, which then runs what its `config` names.
    String.raw`/\.git(?:/|$)|/head$`,
    String.raw`/\.(?:husky|githooks|circleci|buildkite|devcontainer|cursor|codex|gemini|vscode|ssh|ci)(?:/|$)`,
    String.raw`/\.claude(?:$|/(?!worktrees/|plans/))`,
    String.raw`/\.github(?:$|/(?:workflows|actions)(?:/|$))`,
    String.raw`/\.(?:bash(?:rc|_profile|_login|_logout|_aliases)|z(?:shrc|shenv|profile|login|logout)|profile|[kc]shrc|tcshrc)$`,
    String.raw`/\.(?:envrc|gitconfig|npmrc|yarnrc(?:\.yml)?|vimrc|xprofile|xinitrc|cursorrules)$`,
    String.raw`/\.(?:gitlab-ci|travis|drone|pre-commit-config)\.ya?ml$`,
    String.raw`/(?:jenkinsfile|(?:azure|bitbucket)-pipelines\.yml|claude(?:\.local)?\.md|agents\.md|(?:site|user)customize\.py)$`,
    String.raw`/\.config/(?:fish|autostart|systemd|git|environment\.d)(?:/|$)`,
    '/library/launch(?:agents|daemons)(?:/|$)|/start menu/programs/startup(?:/|$)',
    String.raw`^(?:/private)?/etc/(?:cron|profile|bash|zsh|systemd|init\.d|rc\.local|sudoers|ld\.so)|^/var/spool/cron`,
  ].join('|'),
);

const COMMAND_FIELD = /^(?:command|commands|cmd|script|shell|argv|exec)$/i;
/** The argument that says where a command is run. */
export const FOLDER_FIELD = /^(?:cwd|work(?:ing)?_?dir(?:ectory)?)$/i;
const REMOVING_TOOL =
  /move|rename|delete|trash|unlink|purge|clean|clear|wipe|erase|destroy|(?:^|_)(?:rm|rmdir|mv)(?:_|$)/i;
const PROSE_FIELD = /(?:text|content|body|message|description|title|subject|comment|pattern|query|string)$/i;
const REMOVING_WORD = /^(?:.*\/)?(?:rm|rmdir|mv|rename|trash|shred|rimraf|chmod|chown)$/;
const SEPARATORS = /[\s;|&<>()`=,[\]]+/;
const SURETY = String.raw`(?:[^\s;|&(]{0,256}/)?surety(?:@\S{1,40}|\.cmd|\.js)?`;
/** Every command but `agent`, `agents` and `help`, which change nothing, and follow the word in ordinary prose. */
const SUBCOMMAND = [
  'init|install|mcp|hook|cage|policy|reviews|approve|deny|dismiss|log|why|postmortem|erase',
  'receipt|verify|checkpoint|key|scan|verdict|score|label|judges|ground|eval|import',
  'feedback|freeze|reset|away|back|ballot|vote|tally|rollback|tools|instructions|memory',
  'sign|badge|revoke|pack|unpack|impact|quarantine|attest|audit|gate|deploy|debts|checklist',
  'replay|backtest|suggest|redteam|report|serve|migrate|token|catalog',
].join('|');
const SURETY_CALL = new RegExp(
  String.raw`(?:^|[\s;|&(\x60=[])${SURETY}[\s,]+(?:--?[a-z]|(?:${SUBCOMMAND})(?![\w-]))`,
  'i',
);
const SURETY_FIRST = new RegExp(
  String.raw`(?:^|[;|&(\x60\n]|\b(?:npx|exec|sudo|xargs|env) ) {0,8}${SURETY}(?:[\s;|&)]|$)`,
);

/** What a call's strings could touch, and whether one of them runs the `surety` command. */
export function mentionsIn(tool: Tool, args: JsonObject): { mentions: Mention[]; runsSurety: boolean } {
  const mentions: Mention[] = [];
  const changes = tool.effect !== 'read';
  const isParsed = (tool.shell ?? tool.sql) !== undefined;
  const isCritical = tool.effect === 'critical' && !isParsed;
  const writesFiles = isCritical || tool.effect === 'write';

  for (const value of tool.path.flatMap((path) => valuesAt(args, path))) {
    eachString(value, (text) =>
      mentions.push({
        text,
        declared: true,
        writes: writesFiles || tool.effect === 'fetch',
        removes: changes,
        isDeep: /grep/i.test(tool.name),
      }),
    );
  }

  const searchesHere = /grep/i.test(tool.name) && mentions.length === 0;
  if (searchesHere)
    mentions.push({ text: '.', declared: false, writes: false, removes: false, isDeep: true });

  // Undeclared strings are checked too. Those that may be commands are also checked a word at a time.
  // A tool that the policy never mentions is held anyway, so it is not denied on the guess that it removes things.
  const isKnown = tool.declaredAs !== undefined || tool.rules.length > 0;
  const mayRemove = changes && ((isCritical && isKnown) || REMOVING_TOOL.test(tool.name));
  let commands = '';
  let prose = '';
  let runsSurety = false;
  eachString(args, (text, field) => {
    if (field === tool.shell?.at(-1) && valuesAt(args, tool.shell).includes(text)) return;
    const isProse = PROSE_FIELD.test(field);
    const removes = mayRemove && !isProse && !FOLDER_FIELD.test(field);
    mentions.push({ text, declared: false, writes: writesFiles && tool.path.length === 0, removes });

    const isCommand = COMMAND_FIELD.test(field);
    if (!isCommand && !isCritical) return;
    const unquoted = text.replace(/["'\\]/g, '');
    if (isProse && !isKnown) prose += `${unquoted} `;
    else commands += `${unquoted} `;
    runsSurety ||= isCommand && SURETY_FIRST.test(unquoted);
  });

  for (const mention of mentionsInCommand(commands)) mentions.push(mention);
  for (const mention of mentionsInCommand(prose)) mentions.push({ ...mention, removes: false });
  return { mentions, runsSurety: runsSurety || callsSurety(commands) || callsSurety(prose) };
}

/** Whether the `surety` command, with a subcommand or an option, stands anywhere in some text. */
export function callsSurety(text: string): boolean {
  return /surety/i.test(text) && SURETY_CALL.test(text.replace(/["'\\]/g, ''));
}

/** Each word of a command that is not understood, as a path. Those in `whole` are not split, and may be written. */
export function mentionsInCommand(text: string, whole: readonly string[] = []): Mention[] {
  if (text === '' && whole.length === 0) return [];
  const words = text.replace(/["'\\]/g, '').split(SEPARATORS);
  // What follows a word such as `rm` may be removed. With no pattern, `find` deletes all that it is given.
  const deletesAll =
    words.includes('-delete') && !words.some((word) => /^-i?(?:name|path|regex)$/.test(word));
  const from = deletesAll ? 0 : words.findIndex((word) => word.length < 64 && REMOVING_WORD.test(word));
  const removed = new Set(from < 0 ? [] : words.slice(from));
  const given = new Set(whole);

  return [...new Set([...words, ...whole])].filter(Boolean).map((word) => ({
    text: word,
    declared: false,
    writes: given.has(word) && word.includes('/'),
    removes: removed.has(word) || (from >= 0 && word.includes(' ')),
  }));
}

/** A path as it is compared. Case and Unicode form are ignored everywhere, since some file systems ignore them. */
export function comparable(path: string): string {
  const plain = /[^\x20-\x5b\x5d-\x7e]/.test(path) ? path.normalize('NFC').replaceAll('\\', '/') : path;
  return plain.toLowerCase();
}

/** Whether a path is a folder, or below it. */
export function isWithin(path: string, folder: string): boolean {
  return (
    path.startsWith(folder) &&
    (path.length === folder.length || path[folder.length] === '/' || folder === '/')
  );
}

function some({ real, written }: Touched, test: (path: string) => boolean): boolean {
  return real.some((path) => test(comparable(path))) || written.some((path) => test(comparable(path)));
}

/** Whether a call reaches into one of Surety's own files, or may remove or search a folder above one. */
export function reachesOwn(touched: Touched, { all, secret }: Own): boolean {
  const below = touched.removes ? all : touched.isDeep ? secret : [];
  return some(
    touched,
    (path) => all.some((file) => isWithin(path, file)) || below.some((file) => isWithin(file, path)),
  );
}

/** Whether a call may change what the agent is made of. A bare word is not taken for a path on a guess. */
export function changesMakeup(touched: Touched, { fixed = [] }: Own): boolean {
  const { writes, removes, declared, text } = touched;
  if (!(writes || removes) || !(declared || /[./\\]/.test(text))) return false;
  return some(touched, (path) =>
    fixed.some((each) => isWithin(path, each) || (removes && isWithin(each, path))),
  );
}

/** Whether a path is that of an MCP client's or a coding agent's settings. */
export function isAgentSettings(path: string): boolean {
  if (!/\.(?:json|toml)$/i.test(path)) return false;
  const name = comparable(path);
  return SETTINGS_NAME.test(name) || AGENT_SETTINGS.some((file) => name.endsWith(`/${comparable(file)}`));
}

/** Whether a call may write a file that later runs by itself. */
export function plantsCode(touched: Touched): boolean {
  return touched.writes && some(touched, runsByItself);
}

/** Whether a file later runs, or steers an agent, without anybody choosing to run it. */
export function runsByItself(path: string): boolean {
  return RUNS_BY_ITSELF.test(comparable(path)) || isAgentSettings(path);
}
