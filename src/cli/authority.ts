// `surety agent`, `feedback`, `freeze`, `reset`, `away` and `back`.

import { causeOf } from '../authority/causes.ts';
import { sayGrowth } from '../growth/telling.ts';
import type { Feedback } from '../runtime/controls.ts';
import type { AgentReport } from '../runtime/explaining.ts';
import { DAY } from '../scoring/trace.ts';
import { withOwner } from './input.ts';
import { type Common, counted, field, show, table, warn } from './output.ts';

const BARS = '▁▂▃▄▅▆▇█';
const CHART_WIDTH = 60;
const LATEST = 10;

/** A column for each day, or for several, which then shows their lowest. */
function chartOf({ history }: AgentReport): string[] {
  const [first, last] = [history[0], history.at(-1)];
  if (!first || !last || first === last) return [];
  const known = new Map(
    history.map(({ day, authority }) => [(Date.parse(day) - Date.parse(first.day)) / DAY, authority]),
  );
  const length = (Date.parse(last.day) - Date.parse(first.day)) / DAY + 1;
  const each = Math.ceil(length / CHART_WIDTH);

  let latest = first.authority;
  const days = Array.from({ length }, (_, day) => (latest = known.get(day) ?? latest));
  const columns = days.flatMap((_, day) =>
    day % each === 0 ? Math.min(...days.slice(day, day + each)) : [],
  );
  const bars = columns.map((value) => BARS[Math.min(BARS.length - 1, Math.floor(value * BARS.length))]);
  return [`${first.day} ${bars.join('')} ${last.day}`];
}

function headOf({
  agent,
  authority,
  standing,
  earned,
  badge,
  frozen,
  tripped,
  absence,
}: AgentReport): string[] {
  const states = [
    earned !== standing && `it has earned \`${earned}\`, and is capped`,
    frozen && `it is frozen: surety freeze ${agent} --undo`,
    tripped && 'its breaker has tripped, so it cannot run unattended',
    absence && (absence === 'away' ? 'its owner is away' : 'its owner is taken to be absent'),
  ];
  // Rounded down, so that it never seems to have reached a threshold that it has not.
  return [
    `${agent}  ${(Math.floor(authority * 100 + 1e-6) / 100).toFixed(2)}  ${standing}  (${badge})`,
    ...field('now', ...states.filter((each) => typeof each === 'string')),
  ];
}

function linesOf(report: AgentReport, isAll = false): string[] {
  const rows = report.changes
    .slice(isAll ? 0 : -LATEST)
    .map(({ time, from, to, standing, cause, by, checks, turn }) => [
      `${time.slice(0, 16)}Z`,
      `${from.toFixed(3)} > ${to.toFixed(3)}`,
      standing ?? '',
      causeOf({ cause, checks, by }),
      turn ? `turn ${turn}` : '',
    ]);
  const grown = report.growth
    .slice(isAll ? 0 : -LATEST)
    .map((each) => [
      `${each.time.slice(0, 16)}Z`,
      sayGrowth(each),
      each.review ? `review ${each.review}` : each.turn ? `turn ${each.turn}` : '',
    ]);
  return [
    ...headOf(report),
    ...field('chart', ...chartOf(report)),
    ...field('why', ...table(rows)),
    ...field('grew', ...table(grown)),
    ...field('next', ...report.next),
  ];
}

/** `surety agent` */
export async function agent(name: string, options: Common & { all?: boolean }): Promise<void> {
  const report = await withOwner((home) => home.agent(name), { makes: true });
  if (report.isNew) warn(`surety: no agent called \`${name}\` has run here, so this is where it would start`);
  await show(options, report, () => linesOf(report, options.all));
}

/** `surety feedback` */
export async function feedback(
  name: string,
  outcome: Feedback,
  options: Common & { turn?: string; note?: string },
): Promise<void> {
  const report = await withOwner((home) => home.feedback(name, outcome, options));
  await show(options, report, () => headOf(report));
}

/** `surety freeze` */
export async function freeze(name: string, options: Common & { undo?: boolean }): Promise<void> {
  const report = await withOwner((home) => home.freeze(name, options));
  await show(options, report, () => headOf(report));
}

/** `surety reset` */
export async function reset(name: string, options: Common): Promise<void> {
  const report = await withOwner((home) => home.reset(name));
  await show(options, report, () => headOf(report));
}

/** `surety away` */
export async function away(options: Common): Promise<void> {
  const state = await withOwner((home) => home.away());
  await show(options, state, () => [
    `away: ${counted(state.expired, 'held call')} expired. Only reads and reversible writes go on, and no authority rises.`,
    ...field('next', 'surety back'),
  ]);
}

/** `surety back` */
export async function back(options: Common): Promise<void> {
  await show(options, await withOwner((home) => home.back()), () => [
    'back: calls are held for you again, and authority can rise',
  ]);
}
