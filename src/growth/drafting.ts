// A proposal, turned into the exact edits that it would make.
import { existsSync, statSync } from 'node:fs';
import { posix } from 'node:path';
import { parseData } from '../artefacts/data.ts';
import { demand } from '../formats/errors.ts';
import { copyJson, type Json, parsedJson } from '../formats/json.ts';
import { type Amendment, amendedText } from '../policy/amending.ts';
import { toolsIn } from '../policy/catalogs.ts';
import { DECLARABLE, infer } from '../policy/inference.ts';
import { fileOf, liveOn, regionsOf, revised, sizeOf } from '../policy/instructions.ts';
import { overlapsAmong } from '../policy/overlap.ts';
import { isPattern } from '../policy/patterns.ts';
import type { Policy } from '../policy/policy.ts';
import { dateOf } from '../runtime/explaining.ts';
import { DAY } from '../scoring/trace.ts';
import { type Edit, type Makeup, pathOf, plain, savedLike, textAt } from './makeup.ts';
import { MAX_PROPOSAL_LENGTH, type Proposal } from './proposal.ts';

/** What a proposal comes to. */
export interface Draft {
  readonly edits: readonly Edit[];
  readonly notes?: readonly string[];
  /** The tools that it declares. */
  readonly tools?: readonly string[];
}

/** What it is drafted against. */
export interface Ground {
  readonly policy: Policy;
  readonly growth: NonNullable<Policy['growth']>;
  readonly makeup: Makeup;
  /** The names of the tools that the agent has been seen with. */
  readonly known: readonly string[];
  readonly now: number;
}

type Of<Kind> = Proposal & { kind: Kind };

const MAX_TOOLS = 50;

function edit({ makeup }: Ground, part: 'policy' | 'instructions', change: (text: string) => string): Edit {
  const before = textAt(pathOf(makeup, { part }));
  demand(before !== null, `the file of the ${part} is missing`);
  const text = change(plain(before));
  return { part, before, after: text === plain(before) ? before : savedLike(before, text) };
}

function amend(ground: Ground, amendment: Amendment): Edit {
  return edit(ground, 'policy', (text) => amendedText(text, amendment));
}

function skill({ name, files }: Of<'skill'>, ground: Ground): Draft {
  const { makeup, growth } = ground;
  demand(
    makeup.skill !== undefined || !existsSync(makeup.folder),
    `there is a folder called \`${name}\` already, which is not one of the agent's skills`,
  );
  // Some file systems would take these for one file, and none can have a file and a folder of one name.
  const names = [
    ...new Set([...Object.keys(files), ...(makeup.skill?.files.map((each) => each.name) ?? [])]),
  ].map((each) => each.toLowerCase());
  const all = new Set(names);
  const folders = names.flatMap((each) =>
    each.split('/').map((_, depth, steps) => steps.slice(0, depth).join('/')),
  );
  demand(
    all.size === names.length && !folders.some((each) => all.has(each)),
    'two of its files have the same name, or one has the name of a folder',
  );

  const edits = Object.entries(files).map(([file, after]): Edit => {
    const target = { part: 'skill', file } as const;
    const path = pathOf(makeup, target);
    return {
      ...target,
      before: textAt(path),
      after,
      mode: after === null ? statSync(path, { throwIfNoEntry: false })?.mode : undefined,
    };
  });
  return {
    edits: makeup.skill
      ? edits
      : [...edits, amend(ground, { add: { ingredients: [posix.join(growth.skills, name)] } })],
  };
}

function tool({ tools: given, only }: Of<'tool'>, ground: Ground): Draft {
  const { policy, known } = ground;
  const document =
    typeof given === 'string'
      ? (parsedJson(given) ?? (parseData(given).value as Json))
      : copyJson(given ?? null);
  const all = toolsIn(document, 'tools');
  const missing = only?.find((name) => !all.some((each) => each.name === name));
  demand(missing === undefined, `there is no tool \`${missing}\` among those that are described`);
  const chosen = all.filter(({ name }) => only?.includes(name) ?? true);
  demand(
    chosen.length <= MAX_TOOLS,
    `a proposal can have up to ${MAX_TOOLS} tools: name those that are needed in \`only\``,
  );

  const overlapsOf = overlapsAmong(
    [...policy.declarations.keys(), ...known].filter(
      (name) => !isPattern(name) && policy.tool(name).declaredAs !== undefined,
    ),
  );
  const notes: string[] = [];
  const declared = new Map<string, Json>();
  for (const each of chosen) {
    const { name } = each;
    demand(
      DECLARABLE.test(name) && !declared.has(name),
      "a tool's name must be printable, be given once, and hold no `*`",
    );
    const { declaredAs } = policy.tool(name);
    if (declaredAs !== undefined) {
      notes.push(`\`${name}\` is left out: the policy declares it already, as \`${declaredAs}\``);
      continue;
    }
    const { declaration, checks } = infer(each);
    declared.set(name, declaration);
    notes.push(
      ...overlapsOf(name).map((other) => `\`${other}\` may already do the job of \`${name}\``),
      ...checks.map((check) => `check \`${name}\`: ${check}`),
    );
  }
  return {
    notes,
    tools: [...declared.keys()],
    edits: declared.size > 0 ? [amend(ground, { add: { tools: Object.fromEntries(declared) } })] : [],
  };
}

function instructions({ text, experiment: name }: Of<'instructions'>, ground: Ground): Draft {
  const { budget, experiment_days: days } = ground.growth;
  const today = Math.floor(ground.now / DAY);
  const change = (old: string): string => {
    const before = liveOn(dateOf(today), regionsOf(old));
    const after = revised(before, {
      text: plain(text),
      ...(name ? { region: 'experimental', name, until: dateOf(today + days) } : { region: 'adaptive' }),
    });
    demand(
      sizeOf(after) <= Math.max(budget, sizeOf(before) - 1),
      `the adaptive and experimental instructions would take ${sizeOf(after)} characters, and their budget is ${budget}`,
    );
    return fileOf(after);
  };
  return { edits: [edit(ground, 'instructions', change)] };
}

function byKind(proposal: Proposal, ground: Ground): Draft {
  switch (proposal.kind) {
    case 'skill':
      return skill(proposal, ground);
    case 'tool':
      return tool(proposal, ground);
    case 'instructions':
      return instructions(proposal, ground);
    case 'policy':
      return {
        edits: [
          amend(ground, copyJson({ add: proposal.add ?? {}, remove: proposal.remove ?? {} }) as Amendment),
        ],
      };
  }
}

/** Drafts a proposal. It throws on one that cannot be made. */
export function draftOf(proposal: Proposal, ground: Ground): Draft {
  const draft = byKind(proposal, ground);
  const edits = draft.edits.filter(({ before, after }) => before !== after);
  const written = edits.reduce(
    (sum, { part, before, after }) =>
      sum + (after?.length ?? 0) - (part === 'skill' ? 0 : (before?.length ?? 0)),
    0,
  );
  demand(written <= MAX_PROPOSAL_LENGTH, `a proposal can write up to ${MAX_PROPOSAL_LENGTH} characters`);
  return { ...draft, edits };
}
