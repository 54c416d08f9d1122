// A run: a turn with those that follow on from it, and its sub-agents. Rights and budgets belong to runs.
import type { Tokens } from '../formats/entry.ts';
import { demand } from '../formats/errors.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Decision } from '../policy/decision.ts';
import type { Limit, Policy, Rights } from '../policy/policy.ts';
import { haltOf } from '../policy/rights.ts';
import type { Gate } from './gate.ts';
import { chainsOf, counterOf, type RunScope, type Scope, scopeOf, stateOf } from './scope.ts';

/** What sets a run apart. */
export interface RunSetting {
  readonly unattended?: boolean;
  /** Beside those in the policy. */
  readonly rights?: Rights;
  readonly requester?: string;
  readonly goal?: string;
  /** The id of a run that this goes on with. */
  readonly run?: string;
}

/** A run that a call is made in or under. */
export interface Level {
  readonly gate: Gate;
  readonly scope: Scope;
}

/** Some uses of limits, by one run. */
export type Spending = readonly [scope: Scope, limits: readonly Limit[], amountOf: (limit: Limit) => number];

/** Whether the environment says that nobody is watching. Anything but a plain no is a yes. */
export function isUnattendedHere(): boolean {
  return !/^(?:0|false|no|off|)$/i.test(process.env.SURETY_UNATTENDED?.trim() ?? '');
}

/** Refuses a sub-agent that would enforce nothing, under an agent that does. */
export function demandEnforced({ agent, mode }: Policy, above: Policy): void {
  demand(
    mode === 'enforce' || above.mode !== 'enforce',
    `\`${agent}\` is in \`mode: ${mode}\`, so it cannot be kept within the rights of \`${above.agent}\`, which it works for`,
  );
}

/** Whether rights take anything away. */
function narrows({ autonomy, isReadOnly, denied, connectors, budgets }: Rights): boolean {
  return !autonomy || isReadOnly || denied.length > 0 || connectors !== undefined || budgets.length > 0;
}

/** A scope, as its agent's sub-agents meet it. */
export function forSubagents(scope: Scope): Scope {
  const { run, policy } = scope;
  return narrows(policy.subagents)
    ? { ...scope, run: { ...run, rights: [...run.rights, policy.subagents] } }
    : scope;
}

/** Records uses of limits. A window that two levels share, as turns of one agent do, is used once. */
export function spend(page: Page, all: readonly Spending[]): void {
  const done = new Set<string>();
  for (const [scope, limits, amountOf] of all) {
    for (const limit of limits) {
      const { per } = limit;
      const [chain, until] = typeof per === 'number' ? [scope.agent, page.now + per] : [scope.conversation];
      const [key, amount] = [counterOf(scope, limit), amountOf(limit)];
      const id = `${chain.name}\n${scope.stamp.agent}\n${key}`;
      if (amount === 0 || done.has(id)) continue;
      done.add(id);
      page.append(chain, scope.stamp, {
        type: 'spend',
        limit: key,
        until,
        amount: amount === 1 ? undefined : amount,
      });
    }
  }
}

/** The chains that a step must name to judge a call at some levels. */
export function chainsAt(levels: readonly Level[]): Chain[] {
  return levels.flatMap(({ scope }) => [scope.conversation, ...chainsOf(scope)]);
}

/** What a run with some setting may do under a policy. */
export function termsOf(
  policy: Policy,
  { unattended = false, rights, requester, goal }: RunSetting,
): Omit<RunScope, 'id'> {
  const all = [...(unattended ? [policy.unattended] : []), ...(rights ? [rights] : [])];
  return { isUnattended: unattended, rights: all.filter(narrows), requester, goal, given: rights };
}

/** One run, in this process. */
export class Run {
  readonly isUnattended: boolean;
  readonly #gate: Gate;
  readonly #conversation: string;
  readonly #setting: RunSetting & { blind?: boolean };
  readonly #parent: Run | undefined;
  #scope: Scope | undefined;
  #unpaid: Tokens = { input: 0, output: 0 };

  constructor(gate: Gate, conversation: string, setting: RunSetting & { blind?: boolean }, parent?: Run) {
    demand(
      !parent || parent.#gate.books.vault?.folder === gate.books.vault?.folder,
      "a sub-agent must use its parent's home, or nothing could keep it within its parent's rights",
    );
    if (parent) demandEnforced(gate.policy, parent.#gate.policy);
    this.isUnattended = setting.unattended === true || gate.isUnattended || parent?.isUnattended === true;
    [this.#gate, this.#conversation, this.#setting, this.#parent] = [gate, conversation, setting, parent];
  }

  /** That of its latest turn, once it has had one. */
  get scope(): Scope | undefined {
    return this.#scope && this.current(this.#scope);
  }

  /** One of its scopes, under the policy that is in force now. */
  current(scope: Scope): Scope {
    const { policy } = this.#gate;
    return scope.policy === policy ? scope : { ...scope, policy, run: this.#termsOf(scope.run.id) };
  }

  /** Whether anything can deny its calls beyond what its policy says of each. */
  get isBound(): boolean {
    const { rights } = this.#setting;
    return this.isUnattended || this.#parent !== undefined || (rights !== undefined && narrows(rights));
  }

  /** The runs that it works for, the nearest first. */
  get above(): Level[] {
    const parent = this.#parent;
    if (!parent) return [];
    demand(parent.scope !== undefined, "a sub-agent's parent has not begun its turn");
    return [{ gate: parent.#gate, scope: forSubagents(parent.scope) }, ...parent.above];
  }

  /** Makes a turn its latest, and gives that turn's scope. */
  enter(turn: string): Scope {
    const run = this.scope?.run ?? this.#termsOf(this.#setting.run ?? turn);
    this.#scope = scopeOf(this.#gate, this.#conversation, turn, this.#setting.blind, run);
    return this.#scope;
  }

  /** Notes what a model used. It is recorded before the next decision. */
  used({ input, output }: Tokens): void {
    this.#unpaid = { input: this.#unpaid.input + input, output: this.#unpaid.output + output };
  }

  /** Counts what models have used against every budget of tokens and money, its own and those above it. */
  async pay(): Promise<void> {
    await Promise.all([this.#parent?.pay(), this.#payOwn()]);
  }

  /** Why it can do nothing more, if that is so. */
  async halt(): Promise<Decision | undefined> {
    const { policy, books } = this.#gate;
    if (!this.isBound || policy.mode === 'observe') return undefined;
    await this.pay();
    const levels = this.#levels().filter(({ scope }) => scope.policy.mode !== 'observe');
    return books.step(chainsAt(levels), (page) =>
      levels.map(({ scope }) => haltOf(scope.policy, stateOf(page, scope), 'read', page.now)).find(Boolean),
    );
  }

  #termsOf(id: string): RunScope {
    const terms = termsOf(this.#gate.policy, { ...this.#setting, unattended: this.isUnattended });
    return { ...terms, id, parent: this.#parent ? this.#parent.#gate.policy.agent : undefined };
  }

  #levels(): Level[] {
    return [...(this.scope ? [{ gate: this.#gate, scope: this.scope }] : []), ...this.above];
  }

  async #payOwn(): Promise<void> {
    const tokens = this.#unpaid;
    if (!this.isBound || tokens.input + tokens.output === 0) return;
    this.#unpaid = { input: 0, output: 0 };
    const levels = this.#levels();
    const price = levels.map(({ scope }) => scope.policy.expectations.price).find(Boolean);
    const spendings = levels.map(
      ({ scope }): Spending => [
        scope,
        scope.run.rights.flatMap(({ budgets }) => budgets),
        (limit) => usageOf(limit, tokens, price),
      ],
    );
    try {
      await this.#gate.books.step(chainsAt(levels), (page) => spend(page, spendings));
    } catch (error) {
      this.used(tokens);
      throw error;
    }
  }
}

/** A price is for a million tokens, so this is in millionths. */
function usageOf({ unit }: Limit, { input, output }: Tokens, price: Policy['expectations']['price']): number {
  if (unit === 'money') return price ? Math.ceil(input * price.input + output * price.output) : 0;
  return unit === 'tokens' ? input + output : 0;
}
