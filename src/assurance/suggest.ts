// Fewer prompts, on evidence: what a person has approved again and again, as something for the policy. Nothing is applied.
import { hash } from 'node:crypto';
import { canonicalJson, type Json, type JsonObject } from '../formats/json.ts';
import type { Vault } from '../ledger/vault.ts';
import { amended } from '../policy/compile.ts';
import { compileCondition } from '../policy/conditions.ts';
import type { Call, Decision } from '../policy/decision.ts';
import { parseDestination } from '../policy/destinations.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicyFile } from '../policy/schema.ts';
import { parseVoucher } from '../policy/vouched.ts';
import { type Backtest, backtest } from './backtest.ts';
import { narrowest } from './narrowest.ts';
import { rerun } from './rerun.ts';

/** One item for a policy's `vouched` or its `rules`. */
export interface Suggestion {
  readonly vouched?: string;
  readonly rule?: PolicyFile['rules'][number];
  /** The arguments that the rule does not bound. */
  readonly free?: readonly string[];
  /** How many conversations it was approved in, and the ids of the first few reviews. */
  readonly approvals: number;
  readonly reviews: readonly string[];
  readonly backtest: Backtest;
}

/** How to suggest. */
export interface SuggestOptions {
  /** The fewest conversations in which something must have been approved. */
  readonly least?: number;
  readonly onProgress?: (share: number) => void;
}

interface Held {
  readonly call: Pick<Call, 'tool' | 'args'>;
  readonly decision: Decision;
  readonly wasUntrusted: boolean;
  readonly review: string;
}

/** What was answered about one destination, or one tool. Approvals are by conversation, so a loop counts once. */
interface Answers {
  readonly destination?: string;
  readonly approved: Map<string, Held>;
  readonly denied: Held[];
}

type Draft = Omit<Suggestion, 'backtest'>;

const DEFAULT_LEAST = 3;
const [MAX_SUGGESTIONS, MAX_TOPICS, MAX_ANSWERS, MAX_CITED] = [20, 10_000, 200, 5];
const OF_A_RULE = ['critical', 'no-destination'];
const OF_A_VOUCH = ['unvouched', 'unvouched-untrusted'];

function topicsOf(policy: Policy, { call, decision }: Held): [key: string, destination?: string][] {
  const { shell, sql, declaredAs } = policy.tool(call.tool);
  // An undeclared tool needs a declaration, and a script is only ever allowed word for word.
  if (OF_A_RULE.includes(decision.cause) && declaredAs !== undefined)
    return [
      [
        `tool ${call.tool} ${shell || sql ? canonicalJson(call.args[(shell ?? sql)?.[0] ?? ''] ?? null) : ''}`,
      ],
    ];
  return OF_A_VOUCH.includes(decision.cause) ? decision.unvouched.map((key) => [`to ${key}`, key]) : [];
}

async function answersIn(
  vault: Vault,
  policy: Policy,
  progress?: (share: number) => void,
): Promise<Answers[]> {
  const [waiting, topics] = [new Map<string, Held>(), new Map<string, Answers>()];
  await rerun(vault, policy, {
    progress,
    call({ review, decision: then }, { tool, args }, decision, wasUntrusted) {
      if (review && then === 'ask')
        waiting.set(review, { call: { tool, args }, decision, wasUntrusted, review });
    },
    entry(entry) {
      if (entry.type === 'settle') waiting.delete(entry.review);
      const held = entry.type === 'answer' ? waiting.get(entry.review) : undefined;
      if (entry.type !== 'answer' || !held) return;
      for (const [key, destination] of topicsOf(policy, held)) {
        const answers: Answers = topics.get(key) ?? { destination, approved: new Map(), denied: [] };
        if (topics.size < MAX_TOPICS) topics.set(key, answers);
        if (entry.outcome === 'denied') answers.denied.push(held);
        else if (answers.approved.size < MAX_ANSWERS) answers.approved.set(entry.conversation ?? '', held);
      }
    },
  });
  return [...topics.values()];
}

function covers(when: string, tool: string, args: JsonObject): boolean {
  const condition = compileCondition(when);
  const labels = { untrusted: false, data: 'public', suspect: false } as const;
  return (
    typeof condition !== 'string' &&
    condition.evaluate({ args, tool, labels, paths: [], outside: [], tables: [] }) === true
  );
}

function isProse(value: Json | undefined): boolean {
  return value === undefined || (typeof value === 'string' && /\p{L}/u.test(value));
}

function ruleFor(
  policy: Policy,
  approved: readonly Held[],
  denied: readonly Held[],
): Pick<Suggestion, 'rule' | 'free'> | undefined {
  const { name, effect, to, shell, sql } = policy.tool(approved[0]?.call.tool ?? '');
  const { clauses, free } = narrowest(approved.map(({ call }) => call.args));
  const isClean = !approved.some(({ wasUntrusted }) => wasUntrusted);
  const isCritical = effect === 'critical' || approved.some(({ decision }) => decision.effect === 'critical');

  // Only a message's words may be left free: where they go to those who are vouched for, or no injection can have written them.
  const mayBeFree = (key: string): boolean => {
    const values = approved.map(({ call }) => call.args[key]);
    const isMessage = values.every(isProse) && values.some((value) => /\p{L} \p{L}/u.test(String(value)));
    return (
      to.some(([first]) => first === key) ||
      (isMessage && !shell && !sql && (to.length > 0 || (isClean && !isCritical)))
    );
  };
  const when = [...clauses, ...(isClean ? ['!labels.untrusted'] : [])].join(' && ');
  const isCovered = ({ call }: Held): boolean => covers(when, name, call.args);
  if (!free.every(mayBeFree) || !approved.every(isCovered) || denied.some(isCovered)) return undefined;
  const id = `approved-${hash('sha256', name + when, 'hex').slice(0, 6)}`;
  return { rule: { id, allow: name, when, from: isCritical ? 'proven' : undefined }, free };
}

function draftOf(policy: Policy, { destination, approved, denied }: Answers): Draft[] {
  const all = [...approved.values()];
  const cited = { approvals: all.length, reviews: all.slice(0, MAX_CITED).map(({ review }) => review) };
  if (destination !== undefined) {
    // Without a query, a URL would cover all that is below it.
    const vouched =
      parseDestination(destination).kind === 'url'
        ? destination.replace(/^([^?#]*)(?:#.*)?$/, '$1?')
        : destination;
    const isExact = !vouched.includes('*') && parseVoucher(vouched) !== undefined;
    return isExact && denied.length === 0 ? [{ vouched, ...cited }] : [];
  }
  const found = ruleFor(policy, all, denied);
  return found && !policy.rules.some(({ id }) => id === found.rule?.id) ? [{ ...found, ...cited }] : [];
}

/** A policy with some suggestions taken. */
export function withSuggestions(
  policy: Policy,
  taken: readonly Pick<Suggestion, 'vouched' | 'rule'>[],
): Policy {
  const { written } = policy;
  const vouched = [...written.vouched, ...taken.flatMap((each) => each.vouched ?? [])];
  const rules = [...written.rules, ...taken.flatMap((each) => each.rule ?? [])];
  return amended(policy, { vouched, rules });
}

/** Suggestions for a policy, the most often approved first. Each has the backtest of that policy with it alone, as if the agent had been proven. */
export async function suggest(
  vault: Vault,
  policy: Policy,
  { least = DEFAULT_LEAST, onProgress }: SuggestOptions = {},
): Promise<Suggestion[]> {
  const drafts = (await answersIn(vault, policy, onProgress))
    .filter(({ approved }) => approved.size >= Math.max(least, 1))
    .flatMap((answers) => draftOf(policy, answers))
    .sort((a, b) => b.approvals - a.approvals)
    .slice(0, MAX_SUGGESTIONS);

  const suggestions: Suggestion[] = [];
  for (const draft of drafts)
    suggestions.push({
      ...draft,
      backtest: await backtest(
        vault,
        withSuggestions(policy, [{ ...draft, rule: draft.rule && { ...draft.rule, from: undefined } }]),
        { onProgress },
      ),
    });
  return suggestions;
}
