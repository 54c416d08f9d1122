// `surety rollback`, `tools`, `memory tidy` and `instructions`.
import { demand } from '../formats/errors.ts';
import type { TidyOptions } from '../growth/tidy.ts';
import { STAGE_CAUSES } from '../policy/caution.ts';
import type { TOOL_MOVES } from '../runtime/controls.ts';
import { readPolicy, withOwner } from './input.ts';
import { type Common, counted, field, show, table } from './output.ts';

const TIDIED = { archived: 'stale', merged: 'a duplicate', skipped: 'in use', restored: '' };

/** `surety rollback` */
export async function rollback(id: string, options: Common): Promise<void> {
  const review = await withOwner((home) => home.rollback(id));
  await show(options, review, () => [`rolled back  ${review.id}  ${review.tool}  (${review.agent})`]);
}

/** `surety tools` */
export async function tools(
  agent: string,
  options: Common & Partial<Record<keyof typeof TOOL_MOVES, string>>,
): Promise<void> {
  const moves = (['quarantine', 'release', 'retire'] as const).filter((move) => options[move] !== undefined);
  demand(moves.length < 2, 'give one of `--quarantine`, `--release` and `--retire`');
  const [move] = moves;
  const report = await withOwner((home) =>
    move ? home.tool(agent, options[move] ?? '', move) : home.agent(agent),
  );
  const rows = report.tools.map(({ tool, stage, cause, failures }) => [
    tool,
    stage,
    stage === 'approved' && cause === 'person' ? '' : STAGE_CAUSES[cause],
    failures > 0 ? `${counted(failures, 'failure')} in a row` : '',
  ]);
  await show(options, report.tools, () =>
    rows.length > 0 ? table(rows) : [`\`${agent}\` has used no tool under a policy with \`growth\``],
  );
}

/** `surety memory tidy` */
export async function tidy(options: Common & TidyOptions): Promise<void> {
  const tidying = await withOwner((home) => home.tidy(options));
  const { id, changes } = tidying;
  const rows = changes.map(({ agent, key = '(erased)', change, into }) => [
    change,
    agent,
    key,
    TIDIED[change] + (into ? ` of ${into}` : ''),
  ]);
  await show(options, tidying, () => [
    ...(rows.length > 0 ? table(rows) : ['nothing is stale, and nothing is there twice']),
    ...(options.dryRun ? ['This was a dry run: nothing was changed.'] : []),
    ...(id ? field('undo', `surety memory tidy --undo ${id}`) : []),
  ]);
}

/** `surety instructions` */
export async function instructions(options: Common & { policy: string }): Promise<void> {
  const { instructionsOf } = await import('../growth/self.ts');
  const found = await instructionsOf(await readPolicy(options.policy), Date.now());
  await show(options, found, () => found.text.trimEnd().replaceAll('\t', '    ').split('\n'));
}
