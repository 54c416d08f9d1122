// One decision, with the same rules written for each engine: ten for each tool, each with a condition.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { decide } from '../dist/policy/decide.js';
import type { State } from '../dist/policy/decision.js';
import { loadPolicy } from '../dist/runtime/load.js';
import { race, ratio, repeated, table } from './timing.ts';

interface Toolkit {
  PolicyEngine: new () => {
    loadPolicy(policy: object): void;
    evaluatePolicy(agent: string, context: object): { allowed: boolean };
  };
}

interface Cedar {
  preparsePolicySet(id: string, policies: { staticPolicies: string }): { type: string };
  statefulIsAuthorized(call: object): { response?: { decision: string } };
}

interface Rule {
  readonly tool: string;
  readonly verdict: 'allow' | 'deny';
  readonly operator: '>' | '<=';
  readonly amount: number;
}

/** Says whether a call is allowed. */
type Decider = (tool: string, amount: number) => boolean;

const require = createRequire(import.meta.url);
const RULES_PER_TOOL = 10;
const ALLOWED = 50;
const DENIED = 50_000;

function rulesOf(count: number): Rule[] {
  return Array.from({ length: count }, (_, index) => {
    const tool = `tool_${Math.floor(index / RULES_PER_TOOL)}`;
    const place = index % RULES_PER_TOOL;
    return place < RULES_PER_TOOL - 1
      ? { tool, verdict: 'deny', operator: '>', amount: 1000 * (place + 1) }
      : { tool, verdict: 'allow', operator: '<=', amount: 100 };
  });
}

async function surety(rules: readonly Rule[]): Promise<Decider> {
  const policy = await loadPolicy({
    agent: 'bench',
    rules: rules.map(({ tool, verdict, operator, amount }) => ({
      [verdict]: tool,
      when: `args.amount ${operator} ${amount}`,
    })),
  });
  const state: State = {
    labels: { untrusted: true, data: 'private' },
    standing: 'provisional',
    isSuspect: false,
    isVouched: () => false,
    isLink: () => false,
    spent: () => 0,
  };
  return (tool, amount) =>
    decide(
      policy,
      state,
      { tool, args: { amount }, touched: [], own: { all: [], secret: [] }, runsSurety: false },
      0,
    ).decision === 'allow';
}

function toolkit(rules: readonly Rule[]): Decider {
  const engine = new (require('@microsoft/agent-governance-sdk') as Toolkit).PolicyEngine();
  engine.loadPolicy({
    name: 'bench',
    agents: ['*'],
    default_action: 'deny',
    rules: rules.map(({ tool, verdict, operator, amount }, index) => ({
      name: `rule-${index}`,
      condition: `tool == '${tool}' and args.amount ${operator} ${amount}`,
      ruleAction: verdict,
    })),
  });
  return (tool, amount) => engine.evaluatePolicy('bench', { tool, args: { amount } }).allowed;
}

function cedar(rules: readonly Rule[]): Decider {
  const wasm = require('@cedar-policy/cedar-wasm/nodejs') as Cedar;
  const id = String(rules.length);
  const policies = rules.map(({ tool, verdict, operator, amount }) => {
    const head = `${verdict === 'allow' ? 'permit' : 'forbid'}(principal, action == Action::"${tool}", resource)`;
    return `${head} when { context.amount ${operator} ${amount} };`;
  });
  assert.equal(wasm.preparsePolicySet(id, { staticPolicies: policies.join('\n') }).type, 'success');

  const fixed = {
    principal: { type: 'Agent', id: 'bench' },
    resource: { type: 'Tool', id: 'any' },
    entities: [],
  };
  return (tool, amount) => {
    const call = {
      ...fixed,
      action: { type: 'Action', id: tool },
      context: { amount },
      preparsedPolicySetId: id,
    };
    return wasm.statefulIsAuthorized(call).response?.decision === 'allow';
  };
}

/** Times decisions at 10, 100 and 1,000 rules. Calls go round all of the tools, and one in four is denied. */
export async function benchDecisions(): Promise<void> {
  const works: Record<string, (times: number) => unknown> = {};
  for (const count of [10, 100, 1000]) {
    const rules = rulesOf(count);
    const tools = [...new Set(rules.map(({ tool }) => tool))];
    const deciders = { Surety: await surety(rules), AGT: toolkit(rules), Cedar: cedar(rules) };

    for (const [name, allows] of Object.entries(deciders)) {
      for (const tool of tools)
        assert(allows(tool, ALLOWED) && !allows(tool, DENIED), `${name} decides wrongly`);
      works[`${name}, ${count} rules`] = repeated((index) =>
        allows(tools[index % tools.length] ?? '', index % 4 === 3 ? DENIED : ALLOWED),
      );
    }
  }

  const times = await race(works, 100);
  const of = (name: string, count: number): number => times[`${name}, ${count} rules`] ?? Number.NaN;
  table('A decision', times);
  ratio('faster than AGT at 100 rules', of('AGT', 100) / of('Surety', 100), { min: 20 });
  ratio('faster than Cedar at 100 rules', of('Cedar', 100) / of('Surety', 100), { min: 20 });
  ratio('1,000 rules against 10', of('Surety', 1000) / of('Surety', 10), { max: 2 });
}
