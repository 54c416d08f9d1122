// `surety log`, `why` and `erase`.
import type { Erasure } from '../formats/entry.ts';
import type { Explanation, LogFilter } from '../runtime/history.ts';
import { lineOf, partOf, STORY, verbOf } from './entries.ts';
import { hasHome, withOwner } from './input.ts';
import { type Common, counted, field, show } from './output.ts';

type LogOptions = Common &
  Omit<LogFilter, 'follow' | 'types'> & { readonly all?: boolean; readonly follow?: boolean };

/** `surety log` */
export async function log(options: LogOptions): Promise<void> {
  if (!hasHome() && !options.follow) return;
  const stop = new AbortController();
  if (options.follow) process.once('SIGINT', () => stop.abort());
  const filter = {
    ...options,
    types: options.all ? undefined : STORY,
    follow: options.follow ? stop.signal : undefined,
  };

  await withOwner(
    async (home) => {
      for await (const logged of home.log(filter)) await show(options, logged, () => [lineOf(logged)]);
    },
    { makes: true },
  );
}

function linesOf({ call: { id, entry, body }, review, outcome }: Explanation): string[] {
  if (entry.type !== 'call') return [];
  const args = partOf(body, 'args');
  const reasons = partOf(body, 'reasons');
  const step = [
    entry.cause,
    entry.rule && `rule ${entry.rule}`,
    `effect ${entry.effect}`,
    entry.class && `class ${entry.class}`,
  ];
  const isPending = review.at(-1)?.entry.type === 'review';

  return [
    `${verbOf(entry)}  ${id}  ${entry.tool}`,
    ...field('args', args === undefined ? 'erased, or never kept' : JSON.stringify(args)),
    ...field('why', ...(Array.isArray(reasons) ? reasons.map(String) : [])),
    ...field('step', step.filter(Boolean).join(', ')),
    ...field(
      'when',
      `${new Date(entry.time).toISOString()}, ${entry.agent}, conversation ${entry.conversation}`,
    ),
    ...field('under', `policy ${entry.policy}, mode ${entry.mode}`),
    ...field('owner', ...review.map(lineOf)),
    ...(outcome ? field('ended', outcome) : []),
    ...(isPending ? field('next', `surety reviews ${entry.review}`) : []),
  ];
}

/** `surety why` */
export async function why(id: string | undefined, options: Common): Promise<void> {
  const explanation = await withOwner((home) => home.why(id));
  await show(options, explanation, () => linesOf(explanation));
}

/** `surety erase` */
export async function erase(options: Common & Erasure & { olderThan?: number }): Promise<void> {
  const { bodies, reviews } = await withOwner((home) =>
    home.erase({ ...options, before: options.olderThan }),
  );
  await show(options, { bodies, reviews }, () => [
    `erased ${counted(bodies, 'body', 'bodies')}, and what was kept for ${counted(reviews, 'review')}`,
  ]);
}
