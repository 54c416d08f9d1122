// `surety init`: drafts a policy.
import { existsSync, writeFileSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { Document, isCollection } from 'yaml';
import { EFFECTS } from '../formats/entry.ts';
import { demand } from '../formats/errors.ts';
import { listTools } from '../mcp/listing.ts';
import { toolsIn } from '../policy/catalogs.ts';
import { DECLARABLE, type Inference, infer } from '../policy/inference.ts';
import { loadPolicy } from '../runtime/load.ts';
import { type Common, counted, print, show } from './output.ts';
import { readTools } from './policy.ts';

interface Options extends Common {
  readonly tools?: string;
  readonly out: string;
  readonly agent?: string;
  readonly user: 'owner' | 'stranger';
  readonly force?: boolean;
}

function flow(value: unknown): string {
  const document = new Document(value);
  if (isCollection(document.contents)) document.contents.flow = true;
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true, blockQuote: false })
    .trim()
    .replace(/\[ | \]/g, (bracket) => bracket.trim());
}

function draftOf(agent: string, user: string, tools: readonly (Inference & { name: string })[]): string[] {
  const rank = ({ declaration }: Inference): number =>
    EFFECTS.findIndex((effect) => effect === (declaration.effect ?? 'critical'));
  const lines = tools
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap(({ name, declaration, checks }, index, all) => [
      ...(index > 0 && rank(all[index - 1] as Inference) !== rank({ declaration, checks }) ? [''] : []),
      `  ${flow(name)}: ${flow(declaration)}${checks.length > 0 ? ` # CHECK: ${checks.join('; ')}` : ''}`,
    ]);

  return [
    "# Drafted from the tools' names and arguments. Read each line that says CHECK.",
    `agent: ${flow(agent)}`,
    "# An `owner`'s message vouches for the destinations that it names, and a `stranger`'s does not.",
    `user: ${user}`,
    '',
    '# Where data may always go, such as "*@acme.example" or "https://docs.acme.example".',
    'vouched: []',
    '',
    '# read and write run. fetch and send run if their destinations are vouched for. critical is held, as is any tool',
    '# that is not here. Add `result: trusted` where no stranger can write into a result.',
    'tools:',
    ...lines,
    '',
    'rules:',
    '  # - { id: small-refunds, allow: refund, when: "args.amount <= 50", limit: 20/day }',
  ];
}

/** `surety init` */
export async function init([program, ...args]: string[], options: Options): Promise<void> {
  const { out, user, tools: file } = options;
  demand(
    (program === undefined) !== (file === undefined),
    'give either `--tools FILE`, or `--` and the command of an MCP server',
  );
  demand(
    out === '-' || options.force === true || !existsSync(out),
    `\`${out}\` exists. \`--force\` replaces it`,
  );

  const described = program
    ? toolsIn(await listTools({ command: [program, ...args] }), program)
    : await readTools(file ?? '');
  const once = described.filter(
    ({ name }) => DECLARABLE.test(name) && described.filter((each) => each.name === name).length === 1,
  );
  const tools = once.map((tool) => ({ name: tool.name, ...infer(tool) }));
  const agent =
    options.agent ??
    (file && file !== '-' ? basename(file, extname(file)) : basename(process.cwd()) || 'agent');
  const lines = draftOf(agent, user, tools);
  const text = `${lines.join('\n')}\n`;
  await loadPolicy(Buffer.from(text));
  if (out === '-') return options.json ? show(options, { policy: text }, () => []) : print(lines);

  writeFileSync(out, text);
  const check = tools.filter(({ checks }) => checks.length > 0).map(({ name }) => name);
  const undeclared = [...new Set(described.filter((tool) => !once.includes(tool)).map(({ name }) => name))];
  await show(options, { file: out, tools: tools.length, check, undeclared }, () => [
    `wrote ${out}: ${counted(tools.length, 'tool')}, ${check.length} to check`,
    ...(undeclared.length > 0
      ? [`listed twice or oddly named, and so critical: ${undeclared.join(', ')}`]
      : []),
  ]);
}
