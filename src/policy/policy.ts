// A policy, ready to be asked about a tool.
import type { Quorum, Terms } from '../formats/codes.ts';
import { type DataLabel, EFFECTS, type Effect, type Labels } from '../formats/entry.ts';
import type { Standing } from '../formats/standing.ts';
import type { Guards, Mode } from '../guards/scan.ts';
import type { Expectations } from '../scoring/scorer.ts';
import { folded } from './arguments.ts';
import type { Condition } from './conditions.ts';
import { isPattern, matches } from './patterns.ts';
import type { PolicyFile } from './schema.ts';
import type { Program } from './shell/programs.ts';
import type { DataScope } from './sql.ts';
import type { Voucher } from './vouched.ts';

/** How much of something there may be. */
export interface Limit {
  /** What its uses are counted under in the ledger. */
  readonly key: string;
  /** For money, in millionths. */
  readonly count: number;
  /** The default is calls. */
  readonly unit?: 'tokens' | 'money';
  /** A turn, a run, a conversation, or a sliding window in milliseconds that all of the agent's conversations share. */
  readonly per: 'turn' | 'run' | 'conversation' | number;
  readonly text: string;
}

/** What a run may do, at most. Rights only ever take away. */
export interface Rights {
  /** Whose they are, for reasons. */
  readonly of: string;
  readonly autonomy: boolean;
  readonly isReadOnly: boolean;
  readonly denied: readonly string[];
  readonly connectors?: readonly string[];
  readonly budgets: readonly Limit[];
  readonly written: PolicyFile['unattended'];
}

/** One rule. */
export interface Rule {
  readonly id: string;
  readonly verdict: 'allow' | 'ask' | 'deny';
  readonly tools: readonly string[];
  /** The commands that it names, each as its words. */
  readonly commands?: readonly (readonly string[])[];
  readonly when?: Condition;
  readonly limit?: Limit;
  readonly from?: Standing;
}

/** What the policy says of a tool, or of the tools that match a pattern. */
export interface Declaration {
  readonly effect: Effect;
  /** The labels of its results and errors. */
  readonly labels: Labels;
  readonly to: readonly string[][];
  readonly path: readonly string[][];
  readonly whenEmpty?: Effect;
  readonly isGoverned?: boolean;
  readonly isRetrieval?: boolean;
  readonly connector?: string;
  /** What a call costs, or the argument that holds its amount. */
  readonly spends?: number | readonly string[];
  /** The argument that holds a shell script, or SQL. The call's effect is then that of its strictest part. */
  readonly shell?: readonly string[];
  readonly sql?: readonly string[];
}

/** Everything that bears on calls to one tool. */
export interface Tool extends Declaration {
  readonly name: string;
  /** The name or pattern under which it is declared, if it is. */
  readonly declaredAs: string | undefined;
  readonly rules: readonly Rule[];
  readonly quorums: readonly Quorum[];
  /** The arguments that its rules read, by their {@link folded} names. */
  readonly read: ReadonlyMap<string, string>;
}

/** A place in the policy that names an argument of some tools. */
export interface Reference {
  /** `file:line`. */
  readonly where: string;
  readonly argument: readonly string[];
  readonly appliesTo: (tool: Tool) => boolean;
}

/** A knowledge folder among an agent's ingredients. */
export interface Shelf {
  /** Its path, with no links in the way. */
  readonly root: string;
  readonly sensitivity: DataLabel;
  /** Whether it is a server's copy of a folder on the agent's machine, which is then known by its name. */
  readonly isCopy?: boolean;
}

/** What a policy was loaded from, and with. */
export interface Origin {
  /** The absolute path of its file, if it has one. */
  readonly file?: string;
  /** Its text, and the path that the paths in it start beside. One that is no file has a path that is none. */
  readonly source: { readonly path: string; readonly text: string };
  /** The narrowest first. */
  readonly shelves: readonly Shelf[];
  /** Under `growth`, the paths of what the agent is made of, which it can read and not change. */
  readonly makeup?: readonly string[];
}

/** A loaded policy. */
export interface Policy extends Origin {
  /** SHA-256 of its content, whatever its layout and comments. */
  readonly digest: string;
  readonly written: PolicyFile;
  readonly agent: string;
  readonly user: 'owner' | 'stranger';
  readonly mode: 'enforce' | 'observe' | 'off';
  readonly record: 'bodies' | 'digests';
  /** Whether it names instructions or ingredients. */
  readonly hasParts: boolean;
  readonly requiresBadge: boolean;
  readonly ceiling: DataLabel;
  readonly terms: Omit<Terms, 'badge'>;
  readonly unattended: Rights;
  readonly subagents: Rights & { readonly hasOwnTools: boolean };
  readonly supervisors?: readonly string[];
  readonly vetoes: readonly string[];
  readonly prompt: DataLabel;
  readonly resources: DataLabel;
  /** The labels of anything that Surety did not see: untrusted, at the highest data label in the policy. */
  readonly unseen: Labels;
  readonly followLinks: boolean;
  readonly roots: readonly string[];
  readonly vouched: readonly Voucher[];
  /** The keys of the phone numbers on the `vouched` list. */
  readonly contacts: ReadonlySet<string>;
  readonly guards: Guards;
  readonly grounding: Mode;
  readonly expectations: Expectations;
  readonly judges?: PolicyFile['judges'];
  readonly growth?: PolicyFile['growth'];
  readonly pseudonyms?: { readonly restore: readonly string[] };
  /** The policy's own rows of the table of commands. */
  readonly programs: ReadonlyMap<string, Program>;
  readonly scope?: DataScope;
  readonly cage?: PolicyFile['cage'];
  readonly limits: readonly Limit[];
  readonly declarations: ReadonlyMap<string, Declaration>;
  readonly rules: readonly Rule[];
  readonly references: readonly Reference[];
  tool(name: string): Tool;
}

const UNDECLARED: Declaration = {
  effect: 'critical',
  labels: { untrusted: true, data: 'private' },
  to: [],
  path: [],
};
/** The model chooses tool names, so the index cannot grow with each new one. */
const MAX_INDEXED_TOOLS = 10_000;

/** Indexes declarations and rules by tool, so that a decision costs the same however long the policy is. */
export function toolIndex(
  declarations: Policy['declarations'],
  rules: readonly Rule[],
  quorums: readonly (Quorum & { tools: readonly string[] })[],
): Policy['tool'] {
  const index = new Map<string, Tool>();

  return (name) => {
    let tool = index.get(name);
    if (tool) return tool;

    const declaredAs = declarations.has(name) ? name : bestPattern(declarations, name);
    const own = rules.filter((rule) => rule.tools.some((pattern) => matches(pattern, name)));
    const declaration = declarations.get(declaredAs ?? '') ?? UNDECLARED;
    const read = own
      .flatMap<readonly string[]>((rule) => rule.when?.reads ?? [])
      .concat(typeof declaration.spends === 'object' ? [declaration.spends] : [])
      .map(([first = '']) => [folded(first), first] as const);
    tool = {
      ...declaration,
      name,
      declaredAs,
      rules: own,
      quorums: quorums.flatMap(({ tools, ...quorum }) =>
        tools.some((pattern) => matches(pattern, name)) ? quorum : [],
      ),
      read: new Map(read),
    };

    if (index.size >= MAX_INDEXED_TOOLS) index.clear();
    index.set(name, tool);
    return tool;
  };
}

/** A pattern beats one that covers it, as `get_user_*` does `get_*`. Between others, the stricter effect wins. */
function bestPattern(declarations: Policy['declarations'], name: string): string | undefined {
  const fitting = [...declarations].filter(([pattern]) => isPattern(pattern) && matches(pattern, name));
  const narrowest = fitting.filter(
    ([wide]) => !fitting.some(([other]) => matches(wide, other) && !matches(other, wide)),
  );
  return narrowest.sort(([, a], [, b]) => EFFECTS.indexOf(b.effect) - EFFECTS.indexOf(a.effect))[0]?.[0];
}
