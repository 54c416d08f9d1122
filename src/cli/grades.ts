// `surety agents`, `verdict`, `score`, `label` and `judges`.
import { serverOf } from '../client/where.ts';
import { demand } from '../formats/errors.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { Grades } from '../runtime/grades.ts';
import { Panel } from '../runtime/judges.ts';
import { Verdicts } from '../runtime/verdicts.ts';
import { hasHome, readPolicy, withOwner } from './input.ts';
import { type Common, counted, field, show, table } from './output.ts';

/** A trend smaller than this is shown as steady. */
const STEADY = 0.05;
const MAX_FAILING = 3;

/** `surety agents` */
export async function agents(options: Common): Promise<void> {
  const all = hasHome() ? await withOwner((home) => home.agents()) : [];
  const rows = all.map(({ agent, status, health, trend, turns, last, failing, standing }) => [
    agent,
    status,
    health?.toFixed(2) ?? '-',
    trend === undefined
      ? '-'
      : Math.abs(trend) < STEADY
        ? 'steady'
        : `${trend > 0 ? 'up' : 'down'} ${Math.abs(trend).toFixed(2)}`,
    standing,
    String(turns),
    last?.slice(0, 10) ?? '-',
    Object.entries(failing)
      .sort(([, a], [, b]) => b - a)
      .slice(0, MAX_FAILING)
      .map(([name, count]) => `${name} (${count})`)
      .join(', '),
  ]);
  await show(options, all, () =>
    all.length > 0
      ? table([['agent', 'status', 'health', 'trend', 'standing', 'turns', 'last', 'failing'], ...rows])
      : ['No agent has had a turn.'],
  );
}

function linesOf({ turn, trace, verdict, judges, judging }: Grades): string[] {
  const heading = `${turn}  ${trace.agent}${trace.isImported ? '  imported, not governed' : ''}`;
  if (!verdict) return [`${heading}  unevaluated`, ...field('next', 'surety score --policy FILE')];
  const rows = Object.entries(verdict.scores).map(([name, { band = 'abstains', value, reason }]) => [
    `  ${name}`,
    band,
    String(value ?? reason ?? ''),
  ]);
  const judged =
    judges === 'hidden'
      ? ['  Judges have seen it. `surety label` comes first, or `--reveal`.']
      : table(
          Object.entries(judges?.outcomes ?? {}).map(([name, outcome]) => [
            `  judges: ${name}`,
            outcome,
            judges?.gated.includes(name) ? 'fails the turn' : '',
          ]),
        );
  return [
    `${heading}  ${verdict.class}  ${verdict.passed ? 'passed' : 'failed'}`,
    ...table(rows),
    ...judged,
    ...(judges !== 'hidden' && judges?.skipped ? [`  judges: ${judges.skipped}`] : []),
    ...(judging ? [`  judges used ${counted(judging.tokens, 'token')}, USD ${judging.cost.toFixed(4)}`] : []),
  ];
}

/** `surety verdict` */
export async function verdict(id: string | undefined, options: Common & { reveal?: boolean }): Promise<void> {
  const grades = await withOwner((home) => home.verdict(id, options));
  await show(options, grades, () => linesOf(grades));
}

/** `surety score` */
export async function score(options: Common & { policy: string }): Promise<void> {
  const policy = await readPolicy(options.policy);
  const panel = await Panel.of(policy);
  let scored = 0;
  if (!serverOf() && hasHome()) {
    const ledger = await Ledger.open();
    await new Verdicts(ledger, policy, panel)
      .catchUp((count) => {
        scored += count;
      })
      .finally(() => ledger.close());
  }
  await show(options, { scored }, () => [`scored ${counted(scored, 'turn')} of ${policy.agent}`]);
}

/** `surety label` */
export async function label(
  id: string | undefined,
  labels: string[],
  options: Common & { agent?: string },
): Promise<void> {
  demand(id === undefined || labels.length > 0, 'give a label after the id, such as `correctness=pass`');
  const pairs = labels.map((text) => {
    const [, dimension = '', outcome] = /^(.+)=(pass|fail)$/.exec(text) ?? [];
    demand(
      outcome === 'pass' || outcome === 'fail',
      `\`${text}\` is not a label, such as \`correctness=pass\``,
    );
    return [dimension, outcome] as const;
  });
  const [next] = await withOwner(async (home) => {
    for (const [dimension, outcome] of pairs) await home.label(id ?? '', dimension, outcome);
    return home.unlabelled({ agent: options.agent });
  });

  await show(options, next ?? null, () => {
    if (!next) return ['No turn waits for a label.'];
    const questions = Object.entries(next.questions);
    return [
      `${next.turn}  ${next.agent}`,
      ...next.exhibit.split('\n').map((line) => `  | ${line}`),
      ...questions.map(([dimension, question]) => `  ${dimension}: ${question}`),
      ...field(
        'next',
        `surety label ${next.turn} ${questions.map(([dimension]) => `${dimension}=pass|fail`).join(' ')}`,
      ),
    ];
  });
}

/** `surety judges` */
export async function judges(options: Common): Promise<void> {
  const all = await withOwner((home) => home.calibrations());
  const rows = all.map(({ agent, dimension, judge, labels, kappa, isCalibrated }) => [
    agent,
    dimension,
    judge,
    String(labels),
    kappa?.toFixed(2) ?? '-',
    isCalibrated ? 'calibrated' : 'advisory',
  ]);
  await show(options, all, () =>
    all.length > 0
      ? table([['agent', 'dimension', 'judge', 'labels', 'kappa', 'status'], ...rows])
      : ['No judge has met a label yet, so none can fail a turn.'],
  );
}
