// What a run's rights, a freeze, the breaker and the owner's absence take away from a decision.
import { EFFECTS, type Effect } from '../formats/entry.ts';
import { valuesAt } from './arguments.ts';
import { type Call, type Decision, denial, type State, strictnessOf } from './decision.ts';
import { MILLIONTHS } from './limits.ts';
import { matches } from './patterns.ts';
import type { Limit, Policy, Rights, Tool } from './policy.ts';

const DECIMAL = /^\d{1,15}(?:\.\d{1,15})?$/;

function overBudget({ of }: Rights, { unit, text }: Limit, effect: Effect): Decision {
  return denial(effect, 'budget', `${of} has a budget of ${unit ?? 'calls'}, ${text}, which this would pass`);
}

/** Why a run can do nothing at all, if that is so. */
export function haltOf(
  { supervisors, agent }: Policy,
  state: State,
  effect: Effect,
  now: number,
): Decision | undefined {
  if (!state.run) return undefined;
  const { isUnattended, rights, parent = agent } = state.run;
  if (parent !== agent && supervisors && !supervisors.includes(parent))
    return denial(effect, 'hierarchy', `\`${parent}\` is not among those who may instruct \`${agent}\``);
  if (isUnattended && state.isTripped)
    return denial(
      effect,
      'breaker',
      "the agent's breaker has tripped, and it cannot run unattended until a person resets it",
    );

  for (const each of rights) {
    if (!each.autonomy) return denial(effect, 'rights', `${each.of} has no autonomy`);
    // What a model uses is known only afterwards, so it stops once there is none left.
    const spent = each.budgets.find(
      (limit) => limit.unit && state.spent(limit, now) >= limit.count + (limit.unit === 'money' ? 1 : 0),
    );
    if (spent) return overBudget(each, spent, effect);
  }
  return undefined;
}

/** What a call costs, in millionths. NaN if its amount cannot be read. */
export function costOf({ spends = 0 }: Tool, { args }: Call): number {
  const amounts = typeof spends === 'number' ? [spends] : valuesAt(args, spends);
  const each = amounts.map((amount) =>
    typeof amount === 'string' && DECIMAL.test(amount) ? Number(amount) : amount,
  );
  const isKnown = each.length > 0 && each.every((amount) => typeof amount === 'number' && amount >= 0);
  return isKnown
    ? each.reduce((sum: number, amount) => sum + Math.round(Number(amount) * MILLIONTHS), 0)
    : Number.NaN;
}

function withinRights(
  rights: Rights,
  state: State,
  tool: Tool,
  effect: Effect,
  cost: number,
  now: number,
): Decision | undefined {
  const { of, isReadOnly, denied, connectors, budgets } = rights;
  const connector = tool.connector ?? /^mcp__(.+?)__/.exec(tool.name)?.[1] ?? 'local';
  if (isReadOnly && effect !== 'read') return denial(effect, 'rights', `${of} may only read`);
  if (denied.some((pattern) => matches(pattern, tool.name)))
    return denial(effect, 'rights', `${of} may not use this tool`);
  if (connectors && !connectors.some((pattern) => matches(pattern, connector)))
    return denial(effect, 'rights', `${of} may not use the connector \`${connector}\``);

  if (Number.isNaN(cost) && budgets.some(({ unit }) => unit === 'money'))
    return denial(
      effect,
      'budget',
      `${of} has a budget of money, and this call's amount is not a number from 0 up`,
    );
  const passed = budgets.find((limit) => state.spent(limit, now) + amountFor(limit, cost) > limit.count);
  return passed && overBudget(rights, passed, effect);
}

/** How much of a limit a call takes, given what it costs. */
export function amountFor({ unit }: Limit, cost = 0): number {
  return unit === 'tokens' ? 0 : unit === 'money' ? cost : 1;
}

/** A decision, or a denial in its place. It is never milder. */
export function curbed(state: State, tool: Tool, call: Call, now: number, decision: Decision): Decision {
  const { effect } = decision;
  if (decision.decision === 'deny') return decision;
  if (state.isFrozen && effect !== 'read') return denial(effect, 'frozen', 'a person has frozen the agent');
  if (state.absence === 'away' && decision.decision === 'ask')
    return denial(
      effect,
      'absent',
      'the owner is away, so only reads and reversible writes that need no approval go on',
    );
  if (!state.run?.rights.length) return decision;

  const cost = costOf(tool, call);
  for (const rights of state.run.rights) {
    const refusal = withinRights(rights, state, tool, effect, cost, now);
    if (refusal) return refusal;
  }
  return {
    ...decision,
    cost,
    limits: [...decision.limits, ...state.run.rights.flatMap(({ budgets }) => budgets)],
  };
}

/** A sub-agent's decision, made at least as strict as the one that an agent above it would get. Its limits stay its own. */
export function under(own: Decision, above: Decision, agent: string): Decision {
  const effect = EFFECTS.indexOf(above.effect) > EFFECTS.indexOf(own.effect) ? above.effect : own.effect;
  const quorums =
    own.quorums || above.quorums
      ? [...new Set([...(own.quorums ?? []), ...(above.quorums ?? [])])]
      : undefined;
  const unvouched = [...new Set([...own.unvouched, ...above.unvouched])];
  const isStricter = strictnessOf(above) > strictnessOf(own) || (own.class && above.quorums && !own.quorums);
  if (!isStricter) return { ...own, effect, quorums, unvouched };

  const reasons = above.reasons.map((reason) => `it works for \`${agent}\`, and there ${reason}`);
  return { ...above, effect, quorums, unvouched, reasons, limits: own.limits, cost: own.cost };
}
