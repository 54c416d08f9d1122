// What an agent can propose. These schemas check the library's input and the API's, and describe the MCP tools.
import * as z from 'zod';
import { isFitName } from '../catalog/files.ts';
import { SuretyError } from '../formats/errors.ts';

/** The settings of a policy that a proposal can touch. The rest say what governs the agent, and are the owner's alone. */
const SETTINGS = [
  'tools',
  'rules',
  'vouched',
  'commands',
  'limits',
  'follow_links',
  'guards',
  'unattended',
  'subagents',
] as const;
const ONLY = `a proposal can change only ${SETTINGS.join(', ')}`;
/** The most that one proposal can write, in characters. A person has to read it. */
export const MAX_PROPOSAL_LENGTH = 200_000;
const MAX_FILES = 50;

const reason = z.string().trim().min(1).max(2000).describe('Why, for the owner.');
const slug = z
  .string()
  .max(64)
  .regex(/^[a-z\d]+(?:-[a-z\d]+)*$/, 'must be lower-case letters and digits, with single hyphens between');
const text = z
  .string()
  .max(MAX_PROPOSAL_LENGTH)
  .refine((each) => each.isWellFormed() && !each.includes('\0'), 'must be text');
const path = z
  .string()
  .max(200)
  .refine(
    (each) =>
      each.split('/').every((name) => isFitName(name) && /^[\w][\w .-]*$/.test(name)) &&
      !/^surety\./i.test(each),
    'must be a path inside the skill, of letters, digits, dots and hyphens',
  );
const setting = z.enum(SETTINGS, ONLY);

/** Each kind's schema, with what it is for. */
export const PROPOSALS = {
  skill: z
    .strictObject({
      name: slug.describe("The skill's name, as its SKILL.md gives it."),
      files: z
        .record(path, text.nullable())
        .refine((all) => Object.keys(all).length <= MAX_FILES, `can have up to ${MAX_FILES} files`)
        .describe(
          'By path, the whole new text of each file that changes, or null to delete it. A new skill needs SKILL.md, with `name` and `description` as front matter.',
        ),
      test: z
        .string()
        .regex(/\.(?:[cm]?js|py|sh)$/, 'must be a file in JavaScript, Python or shell')
        .optional()
        .describe('One of its files, which is run with no network and must exit 0.'),
      reason,
    })
    .describe('Propose a new skill, or a change to one of yours.'),
  tool: z
    .strictObject({
      tools: z
        .unknown()
        .describe('A list of {name, description, inputSchema}, or an OpenAPI document, as JSON or as text.'),
      only: z.array(z.string()).optional().describe('The names of those that you need. The default is all.'),
      reason,
    })
    .describe('Propose tools for your policy to declare.'),
  instructions: z
    .strictObject({
      text: text.describe(
        'The whole new text of your adaptive instructions, or of the experiment. An empty one ends an experiment.',
      ),
      experiment: slug
        .optional()
        .describe('Makes it an experiment of this name, which expires unless you propose it again.'),
      reason,
    })
    .describe('Propose a change to your instructions. Their core cannot be changed.'),
  policy: z
    .strictObject({
      add: z
        .partialRecord(setting, z.unknown())
        .optional()
        .describe('By setting, what to append or set, as in {"vouched": ["*@acme.example"]}.'),
      remove: z
        .partialRecord(setting, z.array(z.unknown()))
        .optional()
        .describe("By setting, the items, rules' ids or keys to take out."),
      reason,
    })
    .describe('Propose a change to your policy.'),
};

/** Any proposal. */
export const proposalSchema = z.discriminatedUnion(
  'kind',
  [
    PROPOSALS.skill.extend({ kind: z.literal('skill') }),
    PROPOSALS.tool.extend({ kind: z.literal('tool') }),
    PROPOSALS.instructions.extend({ kind: z.literal('instructions') }),
    PROPOSALS.policy.extend({ kind: z.literal('policy') }),
  ],
  'must be skill, tool, instructions or policy',
);

/** A change that an agent asks for. */
export type Proposal = z.infer<typeof proposalSchema>;

/** What an agent is told of its proposal. */
export interface Proposed {
  readonly status: 'pending' | 'blocked' | 'paused';
  /** Why it is blocked or paused. */
  readonly problems: readonly string[];
  /** What else was noticed, such as a tool that does the job already. */
  readonly notes: readonly string[];
  /** The review's id, for the application alone. */
  readonly review?: string;
}

/** Checks a proposal's shape. */
export function parseProposal(given: unknown): Proposal {
  const { data, error } = proposalSchema.safeParse(given);
  if (data) return data;
  const [issue] = error.issues;
  const isSetting = issue?.code === 'unrecognized_keys' && issue.path.length === 1;
  const { message } = (issue?.code === 'invalid_key' ? issue.issues[0] : issue) ?? {};
  throw new SuretyError(
    'bad-input',
    `\`${['proposal', ...(issue?.path ?? [])].join('.')}\`: ${isSetting ? ONLY : message}`,
  );
}
