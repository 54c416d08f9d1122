// Limits and rights, from how they are written.
import type { Limit, Policy, Rights } from './policy.ts';
import type { PolicyFile } from './schema.ts';

/** Money is counted in whole millionths, so that sums are exact. */
export const MILLIONTHS = 1e6;
/** What is wrong with a budget of money that nothing would ever count against. */
export const UNPRICED = 'a budget of money needs `scoring.price`, or a tool with `spends`';

const MINUTE = 60_000;
const PERIODS: Readonly<Record<string, Limit['per']>> = {
  turn: 'turn',
  run: 'run',
  conversation: 'conversation',
  minute: MINUTE,
  hour: 60 * MINUTE,
  day: 24 * 60 * MINUTE,
  week: 7 * 24 * 60 * MINUTE,
};
const WHOSE = { unattended: 'an unattended run', subagents: 'a sub-agent', run: 'this run' };

/** One text or several, as a list. */
export function listOf(value: string | string[] | undefined): string[] {
  return typeof value === 'string' ? [value] : (value ?? []);
}

/** A limit such as `20/day`, which is counted under its owner's name. */
export function parseLimit(owner: string, text: string, unit?: Limit['unit']): Limit {
  const [amount = '', period = ''] = text.replaceAll(' ', '').split('/');
  const count = unit === 'money' ? Math.round(Number(amount) * MILLIONTHS) : Number(amount);
  return { key: `${owner}/${period}`, count, unit, per: PERIODS[period] ?? 'turn', text };
}

/** Whether anything under a policy has a price. */
export function isPriced({
  declarations,
  expectations,
}: Pick<Policy, 'declarations' | 'expectations'>): boolean {
  return (
    expectations.price !== undefined || [...declarations.values()].some(({ spends }) => spends !== undefined)
  );
}

/** Rights of the right shape, ready to decide with. */
export function compileRights(owner: keyof typeof WHOSE, written: PolicyFile['unattended']): Rights {
  const { autonomy, read_only: isReadOnly, deny, connectors, budget } = written;
  return {
    of: WHOSE[owner],
    written,
    autonomy,
    isReadOnly,
    denied: listOf(deny),
    connectors: connectors === undefined ? undefined : listOf(connectors),
    budgets: (['calls', 'tokens', 'money'] as const).flatMap((unit) =>
      listOf(budget[unit]).map((text) =>
        parseLimit(`${owner}/${unit}`, text, unit === 'calls' ? undefined : unit),
      ),
    ),
  };
}
