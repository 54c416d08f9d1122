import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { JsonObject } from '../formats/json.ts';
import type { Call } from '../policy/decide.ts';
import { AGENT_SETTINGS, comparable, isAgentSettings, mentionsIn, type Touched } from '../policy/paths.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { expand, follow, isFolder, pathsOf } from './resolve.ts';

const PROGRAM = dirname(dirname(fileURLToPath(import.meta.url)));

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

/** The folders that relative paths start from, and the files that are Surety's own. */
export class Places {
  readonly #roots: string[] = [];
  readonly #own: string[] = [];

  constructor(policy: Policy, home: string) {
    for (const path of [home, PROGRAM, ...(policy.file ? [policy.file] : [])]) this.#protect(path);
    this.#protectSettingsIn(homedir());
    this.#start(follow('.'));
    for (const root of policy.roots) this.#start(follow(resolve(dirname(policy.file ?? '.'), expand(root))));
  }

  /** Adds a folder that a server may resolve paths against, by its path or its `file:` URL. */
  addRoot(folder: string): void {
    for (const real of pathsOf(folder, [follow('.')]).real) {
      if (isFolder(real)) this.#start(real);
    }
  }

  /** A call, with what the file system says of its arguments now. */
  callTo(tool: Tool, args: JsonObject): Call {
    const { mentions, runsSurety } = mentionsIn(tool, args);
    const touched: Touched[] = [];

    for (const { text, declared, writes, removes } of mentions) {
      if (text === '' && !declared) continue;
      const { real, written } = pathsOf(text, this.#roots);
      touched.push({ text, declared, writes, removes, real, written });
      for (const path of real) if (isAgentSettings(path) && loadsSurety(path)) this.#protect(path);
    }
    return { tool: tool.name, args, touched, own: this.#own, runsSurety };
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
      if (!this.#own.includes(name)) this.#own.push(name);
    }
  }
}
