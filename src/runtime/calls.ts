// A call, with what the file system says of its arguments.
import type { JsonObject } from '../formats/json.ts';
import { valuesAt } from '../policy/arguments.ts';
import type { Call } from '../policy/decision.ts';
import { mayBe, type Part } from '../policy/parts.ts';
import {
  callsSurety,
  FOLDER_FIELD,
  isWithin,
  type Mention,
  mentionsIn,
  type Own,
  type Touched,
} from '../policy/paths.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { quoted } from '../policy/shell/words.ts';
import { partOfQuery } from '../policy/sql.ts';

/** An agent's machine, as far as a decision needs to know it. */
export interface View {
  readonly own: Own;
  readonly roots: readonly string[];
  /** The folders that relative paths may start from. */
  readonly starts: readonly string[];
  /** The user's own folder. */
  readonly home: string;
  pathsOf(text: string): Pick<Touched, 'real' | 'written'>;
  glob(from: string, pattern: string): string[] | undefined;
  expand(text: string): string;
  addRoot?(folder: string): void;
}

const STEERING_FIELD = /^(?:args|arguments|argv|env|environment|shell|interpreter)$/i;

let shellParser: typeof import('../policy/shell/script.ts') | undefined;

/** Loads the parser of scripts, which only a policy with a shell needs. */
export async function loadShellParser(): Promise<void> {
  shellParser ??= await import('../policy/shell/script.ts');
}

function isSurety(part: Part): boolean {
  return (
    mayBe({ ...part, mayRun: false }, ['surety']) ||
    (part.mayRun === true && callsSurety(part.words?.join(' ') ?? ''))
  );
}

/** It throws on a script or a query that is past a limit. */
export function callTo(policy: Policy, view: View, tool: Tool, args: JsonObject): Call {
  const { mentions, runsSurety } = mentionsIn(tool, args);
  const touched = resolved(view, mentions);
  const call = { tool: tool.name, args, touched, own: view.own, runsSurety };
  if (!tool.shell && !tool.sql) return call;

  const declared = touched.filter((path) => path.declared);
  const parts = partsOf(policy, view, tool, args).map((part) => ({
    ...part,
    touched: [...declared, ...resolved(view, part.touched)],
  }));
  return {
    ...call,
    parts,
    touched: [...new Set([...touched, ...parts.flatMap((part) => part.touched)])],
    runsSurety: runsSurety || parts.some(isSurety),
  };
}

function partsOf(
  { programs, scope }: Policy,
  view: View,
  { shell, sql }: Tool,
  args: JsonObject,
): Part<Mention>[] {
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
    home: view.home,
    folders: [folder ? view.expand(String(folder)) : ''],
    glob: (from: string, pattern: string) => view.glob(from, pattern),
  };
  // A list may be a program and its arguments, or several scripts.
  const scripts = texts.length > 1 ? [...texts, texts.map(quoted).join(' ')] : texts;
  const { partsOfScript } = shellParser as NonNullable<typeof shellParser>;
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

function resolved(view: View, mentions: readonly Mention[]): Touched[] {
  const touched: Touched[] = [];
  for (const { text, declared, writes, removes, isDeep, runsIn } of mentions) {
    if (text === '' && !declared) continue;
    const { real, written } = view.pathsOf(text);
    const outside = declared ? real.filter((path) => !view.roots.some((root) => isWithin(path, root))) : [];
    touched.push({ text, declared, writes, removes, isDeep, runsIn, real, written, outside });
  }
  return touched;
}
