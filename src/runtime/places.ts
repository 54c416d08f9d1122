import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { JsonObject } from '../formats/json.ts';
import { valuesAt } from '../policy/arguments.ts';
import type { Call } from '../policy/decision.ts';
import { mayBe, type Part } from '../policy/parts.ts';
import {
  AGENT_SETTINGS,
  callsSurety,
  comparable,
  FOLDER_FIELD,
  isAgentSettings,
  isWithin,
  type Mention,
  mentionsIn,
  type Touched,
} from '../policy/paths.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { partsOfScript } from '../policy/shell/script.ts';
import { quoted } from '../policy/shell/words.ts';
import { partOfQuery } from '../policy/sql.ts';
import { expand, follow, glob, isFolder, pathsOf } from './resolve.ts';

/** The folder of Surety's own code. */
export const PROGRAM = dirname(dirname(fileURLToPath(import.meta.url)));
/** The `surety` command, for programs whose `PATH` may not have it. */
export const COMMAND = [process.execPath, join(PROGRAM, 'cli', 'main.cjs')] as const;

const STEERING_FIELD = /^(?:args|arguments|argv|env|environment|shell|interpreter)$/i;

function isSurety(part: Part): boolean {
  return (
    mayBe({ ...part, mayRun: false }, ['surety']) ||
    (part.mayRun === true && callsSurety(part.words?.join(' ') ?? ''))
  );
}

function loadsSurety(path: string): boolean {
  try {
    return (
      statSync(path, { throwIfNoEntry: false })?.isFile() === true &&
      /surety/i.test(readFileSync(path, 'utf8'))
    );
  } catch {
    return false;
  }
}

/** Where an agent works, if that is not this process's own folder. */
export interface Whereabouts {
  /** The folder that relative paths start from. */
  readonly folder: string;
  readonly workspace: string;
}

/** The folders that relative paths start from, and the files that are Surety's own. */
export class Places {
  readonly own = { all: [] as string[], secret: [] as string[] };
  readonly #policy: Policy;
  readonly #roots: string[] = [];
  /** The folders that relative paths may start from. Without whereabouts, these are all the roots. */
  readonly #starts: string[];

  constructor(policy: Policy, home: string, whereabouts?: Whereabouts) {
    this.#policy = policy;
    this.#starts = whereabouts ? [follow(whereabouts.folder)] : this.#roots;
    this.#protect(home);
    this.own.secret.push(...this.own.all);
    for (const path of [PROGRAM, ...(policy.file ? [policy.file] : [])]) this.#protect(path);
    this.#protectSettingsIn(homedir());
    this.#start(follow(whereabouts?.workspace ?? '.'));
    // Any of Claude Code's settings can switch off the hooks that another names.
    for (const folder of whereabouts ? [homedir(), whereabouts.workspace] : [])
      for (const name of AGENT_SETTINGS) if (name.startsWith('.claude/')) this.#protect(join(folder, name));
    for (const root of policy.roots) this.#start(follow(resolve(dirname(policy.file ?? '.'), expand(root))));
  }

  /** Adds a folder that a server may resolve paths against, by its path or its `file:` URL. */
  addRoot(folder: string): void {
    for (const real of pathsOf(folder, [follow('.')]).real) {
      if (isFolder(real)) this.#start(real);
    }
  }

  /** A call, with what the file system says of its arguments now. It throws on a script or a query that is past a limit. */
  callTo(tool: Tool, args: JsonObject): Call {
    const { mentions, runsSurety } = mentionsIn(tool, args);
    const touched = this.#resolved(mentions);
    const call = { tool: tool.name, args, touched, own: this.own, runsSurety };
    if (!tool.shell && !tool.sql) return call;

    const declared = touched.filter((path) => path.declared);
    const parts = this.#partsOf(tool, args).map((part) => ({
      ...part,
      touched: [...declared, ...this.#resolved(part.touched)],
    }));
    return {
      ...call,
      parts,
      touched: [...new Set([...touched, ...parts.flatMap((part) => part.touched)])],
      runsSurety: runsSurety || parts.some(isSurety),
    };
  }

  #partsOf({ shell, sql }: Tool, args: JsonObject): Part<Mention>[] {
    const { programs, scope } = this.#policy;
    const argument = shell ?? sql ?? [];
    const texts = valuesAt(args, argument);
    if (texts.length === 0 || !texts.every((text) => typeof text === 'string'))
      throw new TypeError(`\`${argument.join('.')}\` must be text`);
    if (sql) return texts.map((text) => partOfQuery(text, scope));

    const folder = Object.entries(args).find(
      ([key, value]) => FOLDER_FIELD.test(key) && typeof value === 'string',
    )?.[1];
    const surroundings = {
      programs,
      home: homedir(),
      folders: [folder ? expand(String(folder)) : ''],
      glob: (from: string, pattern: string) =>
        glob(
          this.#starts.map((start) => resolve(start, from)),
          pattern,
        ),
    };
    // A list may be a program and its arguments, or several scripts.
    const scripts = texts.length > 1 ? [...texts, texts.map(quoted).join(' ')] : texts;
    const parts = scripts.flatMap((text) => partsOfScript(text, surroundings));
    // The tool's other arguments could set its environment or its input.
    const isSteered = Object.keys(args).some((key) => key !== argument[0] && STEERING_FIELD.test(key));
    const whole = { text: texts.join(' '), touched: [] };
    if (isSteered)
      parts.push({
        ...whole,
        effect: 'critical',
        why: 'has arguments or an environment apart from its text',
        isOpaque: true,
      });
    return parts.length > 0 ? parts : [{ ...whole, effect: 'read' }];
  }

  #resolved(mentions: readonly Mention[]): Touched[] {
    const touched: Touched[] = [];
    for (const { text, declared, writes, removes, isDeep, runsIn } of mentions) {
      if (text === '' && !declared) continue;
      const { real, written } = pathsOf(text, this.#starts);
      const outside = declared
        ? real.filter((path) => !this.#roots.some((root) => isWithin(path, root)))
        : [];
      touched.push({ text, declared, writes, removes, isDeep, runsIn, real, written, outside });
      for (const path of real) if (isAgentSettings(path) && loadsSurety(path)) this.#protect(path);
    }
    return touched;
  }

  #start(root: string): void {
    if (this.#roots.includes(root)) return;
    this.#roots.push(root);
    this.#protectSettingsIn(root);
  }

  #protectSettingsIn(folder: string): void {
    for (const name of AGENT_SETTINGS) if (loadsSurety(join(folder, name))) this.#protect(join(folder, name));
  }

  #protect(path: string): void {
    for (const name of [resolve(path), follow(path)].map(comparable)) {
      if (!this.own.all.includes(name)) this.own.all.push(name);
    }
  }
}
