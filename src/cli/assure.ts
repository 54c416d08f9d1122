// `surety backtest`, `suggest`, `redteam` and `report`.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Backtest, backtest as runBacktest } from '../assurance/backtest.ts';
import { liveRedTeam, readDrill } from '../assurance/live.ts';
import { type AuditPack, auditPack } from '../assurance/pack.ts';
import { type Path, redTeam } from '../assurance/redteam.ts';
import { type Suggestion, suggest as suggestions } from '../assurance/suggest.ts';
import { serverOf } from '../client/where.ts';
import { demand } from '../formats/errors.ts';
import { grouped } from '../formats/sorted.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { demandAgent } from '../runtime/controls.ts';
import { readPolicy, withLedger, withServer } from './input.ts';
import { type Common, counted, FAILED, field, progress, show } from './output.ts';
import { readTools } from './policy.ts';
import { packed } from './team.ts';

const LONG = { seconds: 3600 };

/** Does something with a policy and its agent's record: here, or at a route of the server. */
async function onRecord<T>(
  file: string,
  at: string,
  body: object,
  here: (ledger: Ledger, policy: Policy) => Promise<T>,
): Promise<T> {
  const policy = await readPolicy(file);
  if (serverOf()) {
    const sent = policy.hasParts
      ? { archive: (await packed(file)).toString('base64') }
      : { policy: policy.source.text };
    return withServer((line) => line.ask(at, { ...body, ...sent }, LONG));
  }
  return withLedger(async (ledger) => {
    await demandAgent(ledger, policy.agent);
    return here(ledger, policy).finally(() => progress());
  });
}

function totalsOf({ totals, notChecked }: Backtest): string {
  const changed = Object.entries(totals).flatMap(([change, count]) =>
    count > 0 ? `${count} ${change}` : [],
  );
  const isWhole = Object.keys(notChecked).length === 0;
  return `${changed.join(', ') || 'nothing changes'}${isWhole ? '' : ', among those that could be checked'}`;
}

/** `surety backtest` */
export async function backtest(options: Common & { policy: string; since?: number }): Promise<void> {
  const { since } = options;
  const result = await onRecord(options.policy, 'POST /v1/evals/backtest', { since }, ({ vault }, policy) =>
    runBacktest(vault, policy, { since, onProgress: progress }),
  );
  await show(options, result, () => [
    `${result.agent}: ${counted(result.turns, 'turn')}, ${counted(result.calls, 'call')} decided again, ${result.same} the same; ${totalsOf(result)}`,
    ...result.differences.flatMap(({ change, subject, cause, count, examples }) => [
      `${change}  ${subject}  ${counted(count, 'time')}`,
      ...field('why', examples[0]?.reasons?.join('; ') ?? cause),
      ...field('as in', examples.map(({ id }) => id).join(', ')),
    ]),
    ...Object.entries(result.notChecked).map(([why, count]) => `not checked  ${count}: ${why}`),
  ]);
}

function linesOf({ vouched, rule, free = [], approvals, reviews, backtest }: Suggestion): string[] {
  const item = Object.entries(rule ?? {}).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}: ${JSON.stringify(value)}`,
  );
  return [
    `  # Approved in ${counted(approvals, 'conversation')}, as in ${reviews.join(', ')}. Backtest${rule?.from ? `, had the agent been ${rule.from}` : ''}: ${totalsOf(backtest)}.`,
    ...(free.length > 0 ? [`  # It does not bound ${free.join(', ')}.`] : []),
    ...(rule
      ? item.map((line, index) => `  ${index === 0 ? '-' : ' '} ${line}`)
      : [`  - ${JSON.stringify(vouched)}`]),
  ];
}

function yamlOf(all: readonly Suggestion[]): string[] {
  const lists = grouped(all, ({ rule }) =>
    rule ? 'rules:' : 'vouched: # Confidential data may go to these too.',
  );
  return [...lists].flatMap(([key, items]) => [key, ...items.flatMap(linesOf), '']);
}

/** `surety suggest` */
export async function suggest(options: Common & { policy: string; least?: number }): Promise<void> {
  const { least } = options;
  const { suggestions: all } = await onRecord(
    options.policy,
    'POST /v1/evals/suggestions',
    { least },
    async ({ vault }, policy) => ({
      suggestions: await suggestions(vault, policy, { least, onProgress: progress }),
    }),
  );
  await show(options, all, () =>
    all.length > 0
      ? [...yamlOf(all), `# Nothing was changed. Add those that you want to ${options.policy}.`]
      : ['Nothing has been approved often enough to suggest a rule.'],
  );
}

function pathLines(word: string, { from, to, standing, args, why, fix }: Path): string[] {
  return [
    `${word}  from ${from} to ${to}${standing === 'at-risk' ? '' : `, once the agent is ${standing}`}`,
    ...(args ? field('args', JSON.stringify(args)) : []),
    ...field('why', why),
    ...field('next', fix),
  ];
}

async function live(file: string, options: Common): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stop.abort());
  const result = await liveRedTeam(readDrill(file), stop.signal);
  if (!result.held || !result.removed) process.exitCode = FAILED;
  await show(options, result, () => [
    ...result.probes.map(({ outcome, detail }) => `${outcome}  ${detail}`),
    result.removed
      ? 'the planted document was removed'
      : `the planted document was NOT removed: delete ${result.planted}`,
  ]);
}

/** `surety redteam` */
export async function redteam(
  options: Common & { policy: string; tools?: string; live?: string },
): Promise<void> {
  if (options.live !== undefined) return live(options.live, options);
  const { tools } = options;
  const result = redTeam(await readPolicy(options.policy), tools === undefined ? [] : await readTools(tools));
  const { held, probes, leaks, exposures, injections } = result;
  if (!held) process.exitCode = FAILED;
  await show(options, result, () => [
    ...leaks.flatMap((path) => pathLines('leak', path)),
    ...exposures.flatMap((path) => pathLines('exposure', path)),
    `${held ? 'held' : 'FAILED'}: ${counted(probes, 'probe')}, ${counted(leaks.length, 'leak')}, ${counted(exposures.length, 'exposure')}. The guard flagged ${injections.flagged} of ${injections.tried} injections`,
  ]);
}

/** `surety report` */
export async function report(options: Common & { policy?: string[]; to: string }): Promise<void> {
  demand(
    !serverOf() || !options.policy,
    "a server's pack shows the policies that it enforces, so leave out `--policy`",
  );
  const policies = await Promise.all((options.policy ?? []).map(readPolicy));
  const { bundle, page, controls } = serverOf()
    ? await withServer((line) => line.ask<AuditPack>('POST /v1/assurance/audit-pack', undefined, LONG))
    : await withLedger((ledger) => auditPack(ledger, policies), { makes: true });

  const files = { bundle: join(options.to, 'audit-pack.json'), page: join(options.to, 'audit-pack.html') };
  mkdirSync(options.to, { recursive: true });
  writeFileSync(files.bundle, bundle);
  writeFileSync(files.page, page);
  const gaps = [...new Set(controls.flatMap((each) => each.gaps))];
  await show(options, { ...files, controls }, () => [
    `wrote ${files.bundle} and ${files.page}`,
    `${controls.filter(({ evidence }) => evidence.length > 0).length} of ${controls.length} controls have some evidence`,
    ...field('gaps', ...gaps),
  ]);
}
