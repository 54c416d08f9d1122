// The policy file. This one schema gives its type, its checks and its published JSON Schema.
import * as z from 'zod';
import { DATA_LABELS, EFFECTS } from '../formats/entry.ts';
import { STANDINGS } from '../formats/standing.ts';
import { CHANNELS, KINDS } from '../guards/finding.ts';
import { MODES } from '../guards/scan.ts';
import { DIMENSIONS, type Dimension } from '../scoring/judging.ts';
import { CLASSES } from '../scoring/scorer.ts';
import { SCORERS } from '../scoring/verdict.ts';
import { PRESETS } from './presets.ts';

const MAX_AGENT_BYTES = 100;
const MAX_NAME_LENGTH = 200;

const name = z.string().min(1).max(MAX_NAME_LENGTH);
const dataLabel = z.enum(DATA_LABELS);
const limit = z.string().regex(/^\d{1,6} ?\/ ?(?:turn|conversation|minute|hour|day|week)$/, {
  error:
    'must be a count of up to six digits and a period (turn, conversation, minute, hour, day or week), as in `20/day`',
});

function oneOrMany(item: z.ZodString): z.ZodUnion<[z.ZodString, z.ZodArray<z.ZodString>]> {
  return z.union([item, z.array(item)]);
}

const tool = z.strictObject({
  effect: z.enum(EFFECTS).optional().describe('What a call can do.'),
  shell: name.optional().describe('In place of an effect: the argument that holds a shell script.'),
  sql: name.optional().describe('In place of an effect: the argument that holds SQL.'),
  result: z
    .enum(['trusted', 'untrusted'])
    .default('untrusted')
    .describe('Whether strangers can write into its result.'),
  data: dataLabel.default('private').describe('How sensitive its result is.'),
  to: oneOrMany(name).optional().describe('The arguments that hold destinations. Nested ones are dotted.'),
  path: oneOrMany(name).optional().describe('The arguments that hold paths. Nested ones are dotted.'),
  when_empty: z.enum(EFFECTS).optional().describe('The effect of a call that names no destination.'),
  governed: z
    .boolean()
    .optional()
    .describe('Whether it is a fixed query or flow, as against a free-form one.'),
  connector: name
    .optional()
    .describe('The service that it belongs to. The default is X for `mcp__X__*`, and else `local`.'),
  spends: z
    .union([name, z.number().min(0)])
    .optional()
    .describe('What a call costs, or the argument that holds its amount.'),
  retrieval: z.boolean().optional().describe('Whether it searches a knowledge base.'),
});

const rule = z.strictObject({
  id: name.optional().describe('Names the rule in decisions. A rule with a limit needs one.'),
  allow: oneOrMany(name).optional().describe('Tools, or patterns, that may run.'),
  ask: oneOrMany(name).optional().describe('Tools, or patterns, that are held.'),
  deny: oneOrMany(name).optional().describe('Tools, or patterns, that are denied.'),
  command: oneOrMany(name).optional().describe('For a shell tool: only these commands, as in `git push`.'),
  when: z
    .string()
    .min(1)
    .optional()
    .describe('A CEL condition on args, tool, paths, outside, tables and labels.'),
  limit: limit.optional().describe('How often an allow rule matches, as in 20/day.'),
  from: z.enum(STANDINGS).optional().describe('The standing from which an allow rule matches.'),
});

const mode = z.enum(MODES).default('enforce');

const exception = z
  .strictObject({
    guard: z.enum(KINDS),
    type: name.optional().describe('Only findings of this type, such as `email`.'),
    source: oneOrMany(name)
      .optional()
      .describe('Only from, or for, these tools or documents. Patterns can be used.'),
    channel: z.enum(CHANNELS).optional().describe('Only on this channel.'),
    text: oneOrMany(name)
      .optional()
      .describe('Only where the text that was found is this. Patterns can be used.'),
  })
  .refine(({ type, source, text }) => (type ?? source ?? text) !== undefined, {
    error: 'has an item with no `type`, `source` or `text`, which would switch its guard off',
  });

const guards = z.strictObject({
  injection: mode.describe('Prompt injections, in all that reaches the model.'),
  pii: mode.describe('Personal data in answers.'),
  secret: mode.describe('Secrets in answers, and in the arguments of a fetch or a send.'),
  toxicity: mode.describe('Abuse in answers.'),
  exfil: mode.describe('Links in answers that could carry data.'),
  except: z.array(exception).default([]).describe('Findings to pass over.'),
});

const names = z.array(name);

const budget = oneOrMany(
  z.string().regex(/^\d{1,12}(?:\.\d{1,6})? ?\/ ?(?:run|day)$/, {
    error: 'must be an amount and `run` or `day`, as in `20/run`',
  }),
).optional();

/** What a run may do, at most. */
export const rightsSchema = z.strictObject({
  autonomy: z.boolean().default(true).describe('With `false`, it can call nothing.'),
  read_only: z.boolean().default(false),
  deny: oneOrMany(name).default([]).describe('Tools, or patterns.'),
  connectors: oneOrMany(name).optional().describe('The only connectors that it may use.'),
  budget: z.strictObject({ calls: budget, tokens: budget, money: budget }).default({}),
});
/** Rights as they are written. */
export type RightsInput = z.input<typeof rightsSchema>;

const quorum = z
  .strictObject({ tools: oneOrMany(name), approvers: names.min(1).max(100), threshold: z.int().min(1) })
  .refine(({ approvers, threshold }) => new Set(approvers).size >= threshold, {
    error: 'has a `threshold` above the number of its approvers',
  });

const hierarchy = z.strictObject({
  supervisors: names.optional().describe('The only agents that may instruct this one.'),
  vetoes: names.max(100).default([]).describe('The approvers who can veto a held call.'),
  quorums: z.array(quorum).default([]).describe('The tools whose calls need signed votes.'),
});

const scope = z.strictObject({
  databases: names.optional(),
  schemas: names.optional(),
  tables: names.optional(),
});

const cage = z.strictObject({
  read: z.array(z.string()).default([]).describe('Absolute paths that can be read.'),
  write: z.array(z.string()).default([]).describe('Absolute paths that can be read and written.'),
  secrets: names.default([]).describe('The variables that a run may ask for.'),
  network: z.boolean().default(false).describe("Shares this machine's network."),
});

const price = z
  .strictObject({ input: z.number().min(0), output: z.number().min(0) })
  .describe('US dollars for a million tokens.');

const cuts = z.union([
  z
    .tuple([z.number(), z.number()])
    .refine(([healthy, danger]) => healthy !== danger, { error: 'needs two different cuts' }),
  z.literal('off'),
]);

const scoring = z.strictObject({
  class: z.enum(CLASSES).optional().describe('The kind of agent. The default is told from each turn.'),
  cuts: z
    .strictObject(Object.fromEntries(Object.keys(SCORERS).map((each) => [each, cuts.optional()])))
    .optional()
    .describe('By scorer: [healthy, danger], or `off`.'),
  required: names.optional().describe('Tools, or patterns, that each turn must call.'),
  forbidden: names.optional().describe('Tools, or patterns, that no turn should try.'),
  experts: names.optional().describe('The agents that a coordinator should turn to.'),
  format: z.enum(['text', 'json']).optional().describe('What answers should be.'),
  price: price.optional(),
});

const judge = z.strictObject({
  provider: z
    .string()
    .regex(/^[a-z][a-z\d-]*$/, { error: 'must be the name of a package under `@ai-sdk/`, such as `openai`' }),
  model: name,
  url: z.url().optional().describe("In place of the provider's own."),
  key: name.optional().describe("The variable that holds its key, in place of the provider's own."),
  family: name.optional().describe('The family of its model. The default is the provider.'),
  price: price.optional(),
});

const judges = z.strictObject({
  panel: z
    .array(judge)
    .min(1)
    .max(9)
    .refine((all) => new Set(all.map(({ model }) => model)).size === all.length, {
      error: 'names a model twice',
    }),
  dimensions: z
    .array(z.enum(Object.keys(DIMENSIONS) as Dimension[]))
    .default(['correctness', 'groundedness', 'instruction-following']),
  sample: z.number().min(0).max(1).default(0.05).describe('The share of ordinary turns that are judged.'),
  budget: z.int().min(0).default(1_000_000).describe('Tokens a day.'),
  timeout: z.number().positive().max(600).default(30).describe('Seconds for one judge, with its retries.'),
  retries: z.int().min(0).max(10).default(2),
  confidential: z.boolean().default(false).describe('Whether judges may be sent confidential turns.'),
});

function countOrOff(least: number): z.ZodUnion<[z.ZodInt, z.ZodLiteral<'off'>]> {
  return z.union([z.int().min(least).max(1000), z.literal('off')], {
    error: `must be a number from ${least} to 1000, or \`off\``,
  });
}

const growth = z.strictObject({
  proposals: z.boolean().default(true).describe('Whether the agent may propose changes to itself.'),
  skills: z.string().min(1).default('skills').describe('The folder that new skills go into.'),
  test: z
    .array(z.string())
    .min(1)
    .optional()
    .describe('A command that each proposal must pass, in the cage.'),
  budget: z
    .int()
    .min(0)
    .max(100_000)
    .default(4000)
    .describe('Characters of adaptive and experimental instructions.'),
  experiment_days: z
    .int()
    .min(1)
    .max(365)
    .default(14)
    .describe('How long an experimental instruction lasts.'),
  quarantine_after: countOrOff(1).default(5).describe('Failures in a row that quarantine a tool.'),
  stuck_after: countOrOff(2).default(10).describe('Holds on one thing that become one review.'),
  uncertainty: z.boolean().default(true).describe("Whether uncertainty tightens a conversation's calls."),
});

const preset: z.ZodType<string, string> = z.enum(Object.keys(PRESETS));

/** The shape of `surety.yaml`. */
export const policySchema = z
  .strictObject({
    $schema: z.string().optional(),
    extends: z
      .union([preset, z.array(preset)])
      .optional()
      .describe('Presets to start from.'),
    agent: name
      .refine((text) => Buffer.byteLength(text) <= MAX_AGENT_BYTES && !/\p{C}/u.test(text), {
        error: `must be at most ${MAX_AGENT_BYTES} bytes of printable text`,
      })
      .describe('The name under which calls are recorded.'),
    user: z.enum(['owner', 'stranger']).default('stranger').describe('Who writes the prompts.'),
    instructions: z
      .string()
      .min(1)
      .optional()
      .describe("The file of the agent's system prompt, which its badge covers."),
    ingredients: z
      .array(z.string().min(1))
      .default([])
      .describe('The paths of the skills, knowledge and other artefacts that it is made of.'),
    badge: z
      .enum(['informs', 'required'])
      .default('informs')
      .describe('With `required`, an agent that is not signed can call nothing.'),
    ceiling: z
      .enum(DATA_LABELS)
      .default('confidential')
      .describe('The most sensitive data that it may read.'),
    unsigned_cap: z
      .enum(['at-risk', 'watch', 'provisional', 'proven'])
      .default('proven')
      .describe('Its highest standing while it is not signed.'),
    breaker: z
      .enum(['freeze', 'notify'])
      .default('freeze')
      .describe('What happens to unattended use once it is `at-risk`.'),
    unattended: rightsSchema.prefault({}).describe('What it may do when nobody is watching.'),
    subagents: rightsSchema
      .extend({
        own_tools: z
          .boolean()
          .default(false)
          .describe("Whether a tool that this policy leaves out is taken as a sub-agent's declares it."),
      })
      .prefault({})
      .describe('What its sub-agents may do.'),
    hierarchy: hierarchy.prefault({}),
    prompt: dataLabel.default('private').describe('How sensitive the prompts are.'),
    resources: dataLabel
      .default('private')
      .describe("How sensitive an MCP server's resources and prompts are."),
    mode: z
      .enum(['enforce', 'observe', 'off'])
      .default('enforce')
      .describe('Whether decisions are enforced.'),
    record: z.enum(['bodies', 'digests']).default('bodies').describe('Whether bodies are stored.'),
    follow_links: z
      .boolean()
      .default(false)
      .describe('Lets a fetch follow a URL exactly as a result gave it.'),
    vouched: z.array(z.string().min(1)).default([]).describe('Destinations that the owner vouches for.'),
    roots: z
      .array(z.string().min(1))
      .default([])
      .describe('More folders that relative paths may start from.'),
    limits: z
      .strictObject({ calls: oneOrMany(limit).describe('How many calls may run, as in 100/turn.') })
      .optional(),
    tools: z
      .record(name, tool)
      .default({})
      .describe('Tools by name or pattern. An undeclared tool is critical.'),
    rules: z.array(rule).default([]),
    commands: z
      .record(name, z.enum(EFFECTS))
      .default({})
      .describe('The effects of shell commands, by their first words.'),
    scope: scope.optional().describe('The data that SQL may touch.'),
    cage: cage.optional().describe('What a caged process can reach.'),
    guards: guards.prefault({}),
    grounding: z
      .enum(MODES)
      .default('annotate')
      .describe('What is done about what the sources do not support.'),
    scoring: scoring.default({}),
    judges: judges.optional(),
    growth: growth.optional().describe('Governs an agent that runs for long, and changes.'),
    pseudonyms: z
      .strictObject({
        restore: oneOrMany(name).describe('The tools, or patterns, that are given the real values.'),
      })
      .optional()
      .describe('Replaces personal data in results with tokens.'),
  })
  .meta({ title: 'Surety policy' });

/** A policy as it is written. */
export type PolicyInput = Omit<Written, 'agent'> &
  ({ agent: string } | { agent?: string; extends: 'claude-code' });
type Written = z.input<typeof policySchema>;
/** A policy with its defaults filled in. */
export type PolicyFile = z.output<typeof policySchema>;

/** The policy file's JSON Schema. */
export function policyJsonSchema(): z.core.JSONSchema.JSONSchema {
  // A preset can name the agent.
  const { required: _, ...schema } = z.toJSONSchema(policySchema, { io: 'input' });
  return { ...schema, anyOf: [{ required: ['agent'] }, { required: ['extends'] }] };
}
