import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { AGENT_SETTINGS, comparable, isAgentSettings } from '../policy/paths.ts';
import type { Policy } from '../policy/policy.ts';
import type { View } from './calls.ts';
import { expand, follow, glob, isFolder, pathsOf } from './resolve.ts';

/** The folder of Surety's own code. */
export const PROGRAM = dirname(dirname(fileURLToPath(import.meta.url)));
/** The `surety` command, for programs whose `PATH` may not have it. */
export const COMMAND = [process.execPath, join(PROGRAM, 'cli', 'main.cjs')] as const;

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

function namesOf(path: string): string[] {
  return [...new Set([resolve(path), follow(path)].map(comparable))];
}

/** Surety's home, its program and some more files. */
export function ownOf(home: string, more: readonly string[] = []): View['own'] {
  const [secret = [], ...others] = [home, PROGRAM, ...more].map(namesOf);
  return { all: [...secret, ...others.flat()], secret };
}

/** Where an agent works, if that is not this process's own folder. */
export interface Whereabouts {
  /** The folder that relative paths start from. */
  readonly folder: string;
  readonly workspace: string;
}

/** The folders that relative paths start from, and the files that are Surety's own. */
export class Places implements View {
  readonly own: View['own'] & { all: string[] };
  readonly home = homedir();
  readonly expand = expand;
  readonly roots: string[] = [];
  /** Without whereabouts, these are all the roots. */
  readonly starts: string[];

  constructor(policy: Policy, home: string, whereabouts?: Whereabouts) {
    this.starts = whereabouts ? [follow(whereabouts.folder)] : this.roots;
    const { all, secret } = ownOf(home);
    this.own = { all: [...all], secret, fixed: policy.makeup?.flatMap(namesOf) };
    for (const file of [policy.file, process.env.SURETY_TOKEN_FILE]) if (file) this.#protect(file);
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

  pathsOf(text: string): ReturnType<View['pathsOf']> {
    const paths = pathsOf(text, this.starts);
    for (const path of paths.real) if (isAgentSettings(path) && loadsSurety(path)) this.#protect(path);
    return paths;
  }

  glob(from: string, pattern: string): string[] | undefined {
    return glob(
      this.starts.map((start) => resolve(start, from)),
      pattern,
    );
  }

  #start(root: string): void {
    if (this.roots.includes(root)) return;
    this.roots.push(root);
    this.#protectSettingsIn(root);
  }

  #protectSettingsIn(folder: string): void {
    for (const name of AGENT_SETTINGS) if (loadsSurety(join(folder, name))) this.#protect(join(folder, name));
  }

  #protect(path: string): void {
    for (const name of namesOf(path)) {
      if (!this.own.all.includes(name)) this.own.all.push(name);
    }
  }
}

/** This machine, as the call in one of Claude Code's events meets it. The workspace is its project's folder, if that is known. */
export function placesOfEvent(
  policy: Policy,
  home: string,
  { cwd }: { cwd?: unknown },
  workspace?: string,
): Places {
  const folder = typeof cwd === 'string' ? cwd : '.';
  return new Places(policy, home, { folder, workspace: workspace || folder });
}
