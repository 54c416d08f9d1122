// The one decision. Every way into Surety comes here, and its steps run in the order in which they are written.
import type { Effect, GateClass, Labels } from '../formats/entry.ts';
import { messageOf } from '../formats/errors.ts';
import type { JsonObject } from '../formats/json.ts';
import { isPublic } from './addresses.ts';
import { eachString, folded, valuesAt } from './arguments.ts';
import type { Facts } from './conditions.ts';
import { type Destination, destinationsIn, linksIn } from './destinations.ts';
import { plantsCode, reachesOwn, type Touched } from './paths.ts';
import { type Limit, type Policy, type Rule, STANDINGS, type Standing, type Tool } from './policy.ts';

/** What the ledger knows when a call is decided. */
export interface State {
  readonly labels: Labels;
  /** What first made the conversation untrusted. */
  readonly untrustedBy?: string;
  readonly standing: Standing;
  /** Whether the conversation holds an injection that nobody has dismissed. */
  readonly isSuspect: boolean;
  /** Whether the owner's message, the application or an approval has vouched for a destination's key. */
  isVouched(key: string, now: number): boolean;
  /** Whether a result gave this very URL. */
  isLink(key: string): boolean;
  /** How much of a limit has been used. */
  spent(limit: Limit, now: number): number;
}

/** One use of a tool, with what the file system says of its arguments. */
export interface Call {
  readonly tool: string;
  readonly args: JsonObject;
  readonly touched: readonly Touched[];
  /** Surety's own files and folders. */
  readonly own: readonly string[];
  readonly runsSurety: boolean;
  /** Whether the tool's definition differs from the one that was pinned. */
  readonly changed?: boolean;
  /** Whether a guard that enforces found a secret in its arguments. */
  readonly hasSecret?: boolean;
}

/** The step that decided. */
export type Cause =
  | keyof typeof TABLE
  | 'own-files'
  | 'deny-rule'
  | 'limit'
  | 'confidential'
  | 'ask-rule'
  | 'changed-tool'
  | 'secret'
  | 'suspect'
  | 'bad-call'
  | 'policy-error'
  // The runtime's, around the decision.
  | 'injection'
  | 'changed-context'
  | 'approved'
  | 'owner-denied'
  | 'review-closed'
  | 'ledger-error';

/** What is to happen to a call, and why. */
export interface Decision {
  readonly decision: 'allow' | 'ask' | 'deny';
  readonly effect: Effect;
  /** Absent when the call is denied. */
  readonly class?: GateClass;
  readonly cause: Cause;
  readonly reasons: readonly string[];
  readonly rule?: string;
  /** The limits that the call counts against if it runs. */
  readonly limits: readonly Limit[];
  /** The keys of its destinations that nobody vouched for. */
  readonly unvouched: readonly string[];
}

/** The gate class of each kind of call. A column for each standing: at-risk, watch, provisional, proven, trusted. */
const TABLE = {
  read: 'AAAAA',
  critical: 'CCCCC',
  'public-fetch': 'CBAAA',
  'unvouched-untrusted': 'CCCCC',
  unvouched: 'CCBAA',
  'allow-rule': 'CBAAA',
  write: 'CBAAA',
  vouched: 'CBAAA',
  'no-destination': 'CCCCC',
} as const;

const SUSPECT =
  'this conversation read what looks like a prompt injection, which the owner has not dismissed';
const MAX_NAMED = 5;
const MAX_NAME_LENGTH = 200;
const NONE: readonly never[] = [];

/** A call that must not run. */
export function denial(effect: Effect, cause: Cause, reason: string, rule?: string): Decision {
  return { decision: 'deny', effect, cause, reasons: [reason], rule, limits: NONE, unvouched: NONE };
}

/** Decides a call. It is pure, and never throws: whatever goes wrong is a denial with its cause. */
export function decide(policy: Policy, state: State, call: Call, now: number): Decision {
  const tool = policy.tool(call.tool);
  try {
    return ownFiles(tool, call) ?? lookAlike(tool, call) ?? judge(policy, state, tool, call, now);
  } catch (error) {
    const rule = error instanceof RuleError ? error.rule : undefined;
    return denial(tool.effect, 'policy-error', messageOf(error), rule);
  }
}

/** Whether a rule denies every call to a tool. */
export function isAlwaysDenied(tool: Tool): boolean {
  return tool.rules.some(({ verdict, when }) => verdict === 'deny' && !when);
}

/** The denial of a call that reaches Surety's own files or its command. */
export function ownFiles({ effect }: Tool, { touched, own, runsSurety }: Call): Decision | undefined {
  if (runsSurety) return denial(effect, 'own-files', 'an agent cannot run the `surety` command');
  const reaching = touched.find((path) => reachesOwn(path, own));
  if (!reaching) return undefined;
  return denial(effect, 'own-files', `${named([reaching.text])} is, or holds, one of Surety's own files`);
}

/** A server that ignores case would take `Amount` for the `amount` that a rule judged. */
function lookAlike({ effect, read }: Tool, { args }: Call): Decision | undefined {
  if (read.size === 0) return undefined;
  const twin = Object.keys(args).find(
    (key) => read.get(key) !== key && (read.get(folded(key)) ?? key) !== key,
  );
  if (twin === undefined) return undefined;
  return denial(
    effect,
    'bad-call',
    `the argument ${named([twin])} differs only in case from one that a rule reads`,
  );
}

function judge(policy: Policy, state: State, tool: Tool, call: Call, now: number): Decision {
  const isSpent = (limit: Limit): boolean => state.spent(limit, now) >= limit.count;
  const matched = matchingRules(tool, call, state);
  const { effect, destinations, planted } = reachOf(tool, call);

  const denying = matched.find(({ verdict }) => verdict === 'deny');
  if (denying) return denial(effect, 'deny-rule', `the rule \`${denying.id}\` denies it`, denying.id);
  const spent = policy.limits.find(isSpent);
  if (spent) return denial(effect, 'limit', `the agent has reached its limit of calls, ${spent.text}`);

  // An allow rule is written for what a tool usually does, and does not stretch to planting code.
  const allowing = planted ? NONE : matched.filter(({ verdict }) => verdict === 'allow');
  const isReached = ({ from }: Rule): boolean =>
    STANDINGS.indexOf(state.standing) >= STANDINGS.indexOf(from ?? 'at-risk');
  const allow = allowing.find((rule) => isReached(rule) && !(rule.limit && isSpent(rule.limit)));

  const unlisted = destinations.filter((to) => !policy.vouched.some((voucher) => voucher(to)));
  const goesOut = effect === 'fetch' || effect === 'send';
  if (
    state.labels.data === 'confidential' &&
    (unlisted.length > 0 || (goesOut && destinations.length === 0 && !allow))
  ) {
    const where =
      unlisted.length > 0 ? named(unlisted.map(({ key }) => key)) : 'a destination that is not named';
    return denial(
      effect,
      'confidential',
      `this conversation holds confidential data, and ${where} is not on the \`vouched\` list`,
    );
  }

  const isOpen = (to: Destination): boolean => effect === 'fetch' && to.kind === 'url' && isPublic(to.url);
  const unvouched = unlisted
    .filter(
      (to) => !state.isVouched(to.key, now) && !(policy.followLinks && isOpen(to) && state.isLink(to.key)),
    )
    .map(({ key }) => key);

  let row: keyof typeof TABLE;
  if (effect === 'read') row = 'read';
  else if (effect === 'critical' && !allow) row = 'critical';
  else if (state.labels.data === 'public' && destinations.length > 0 && destinations.every(isOpen))
    row = 'public-fetch';
  else if (unvouched.length > 0) row = state.labels.untrusted ? 'unvouched-untrusted' : 'unvouched';
  else if (allow) row = 'allow-rule';
  else if (effect === 'write') row = 'write';
  else row = destinations.length > 0 ? 'vouched' : 'no-destination';

  const tabled = TABLE[row][STANDINGS.indexOf(state.standing)] as GateClass;
  const isDoubted = tabled === 'A' && effect !== 'read' && state.isSuspect;
  const gate = isDoubted ? 'B' : tabled;
  const reasons = isDoubted
    ? [SUSPECT]
    : explain(row, { tool, state, gate, unvouched, planted, allow, passed: allowing });
  const used = row === 'allow-rule' ? allow : undefined;
  const limits = used?.limit ? [...policy.limits, used.limit] : policy.limits;

  const asking = matched.find(({ verdict }) => verdict === 'ask');
  const leaks = goesOut && call.hasSecret;
  if (!asking && !call.changed && !leaks) {
    const cause = isDoubted ? 'suspect' : row;
    return {
      decision: gate === 'A' ? 'allow' : 'ask',
      effect,
      class: gate,
      cause,
      reasons,
      rule: used?.id,
      limits,
      unvouched,
    };
  }

  const holds = [
    ...(asking ? [`the rule \`${asking.id}\` asks about it`] : []),
    ...(call.changed ? ["the tool's definition has changed since it was pinned"] : []),
    ...(leaks ? ['its arguments hold a secret'] : []),
    ...(gate === 'A' ? [] : reasons),
  ];
  const cause = asking ? 'ask-rule' : call.changed ? 'changed-tool' : 'secret';
  return { decision: 'ask', effect, class: 'C', cause, reasons: holds, rule: asking?.id, limits, unvouched };
}

class RuleError extends Error {
  readonly rule: string;

  constructor(rule: string, problem: string) {
    super(`the rule \`${rule}\` could not be evaluated: ${problem.split('\n', 1)[0]}`);
    this.rule = rule;
  }
}

/** Every rule is evaluated, so that their order never decides whether a broken one is noticed. */
function matchingRules(tool: Tool, { args, touched }: Call, state: State): readonly Rule[] {
  if (tool.rules.length === 0) return NONE;
  const paths =
    tool.path.length === 0 ? NONE : touched.flatMap(({ declared, real }) => (declared ? real : []));
  const labels = { untrusted: state.labels.untrusted, data: state.labels.data, suspect: state.isSuspect };
  const facts: Facts = { args, tool: tool.name, paths, labels };

  return tool.rules.filter(({ id, when }) => {
    let verdict: unknown;
    try {
      verdict = when ? when.evaluate(facts) : true;
    } catch (error) {
      throw new RuleError(id, messageOf(error));
    }
    if (typeof verdict !== 'boolean') throw new RuleError(id, 'its condition gave neither true nor false');
    return verdict;
  });
}

/** A call's real effect and destinations, which its arguments can make stricter or milder than its tool's. */
function reachOf(
  tool: Tool,
  { args, touched }: Call,
): { effect: Effect; destinations: Destination[]; planted?: string } {
  const recipients = tool.to.flatMap((path) => valuesAt(args, path));
  const destinations = recipients.flatMap((value) => destinationsIn(value, tool.effect === 'fetch'));
  const effect = destinations.length === 0 ? (tool.whenEmpty ?? tool.effect) : tool.effect;

  // Whoever receives a message can request its links, and many clients do so unasked.
  if (effect === 'send' && destinations.length > 0) {
    const addressed = new Set(recipients);
    eachString(args, (text) => {
      if (!addressed.has(text)) for (const link of linksIn(text)) destinations.push(link);
    });
  }

  const planted = touched.find(plantsCode)?.text;
  return { effect: planted === undefined ? effect : 'critical', destinations, planted };
}

interface Grounds {
  readonly tool: Tool;
  readonly state: State;
  readonly gate: GateClass;
  readonly unvouched: readonly string[];
  readonly planted: string | undefined;
  readonly allow: Rule | undefined;
  /** The allow rules whose condition held. */
  readonly passed: readonly Rule[];
}

function explain(
  row: keyof typeof TABLE,
  { tool, state, gate, unvouched, planted, allow, passed }: Grounds,
): string[] {
  const reasons: string[] = [];

  if (row === 'read') reasons.push('it only reads');
  if (row === 'write') reasons.push("it is a reversible write in the owner's own space");
  if (row === 'public-fetch')
    reasons.push('it fetches a public address, and nothing private is in the conversation');
  if (row === 'vouched') reasons.push('every destination is vouched for');
  if (row === 'allow-rule') reasons.push(`the rule \`${allow?.id}\` allows it`);
  if (row === 'no-destination') reasons.push('it names no destination that could be vouched for');
  if (row === 'critical') {
    if (planted !== undefined) reasons.push(`${named([planted])} is a file that later runs by itself`);
    else if (tool.declaredAs === undefined)
      reasons.push('the policy does not declare this tool, so it is critical');
    else reasons.push('the tool is critical, and no rule allows this call');
  }
  if (gate === 'A') return reasons;

  if (unvouched.length > 0) {
    const read = state.labels.untrusted
      ? `this conversation read untrusted text (${state.untrustedBy}), and `
      : '';
    reasons.push(`${read}nobody vouched for ${named(unvouched)}`);
  }
  for (const { id, from, limit } of allow ? NONE : passed) {
    const terms = [from && `applies from the standing \`${from}\``, limit && `has a limit of ${limit.text}`];
    reasons.push(`the rule \`${id}\` does not match: it ${terms.filter(Boolean).join(', and ')}`);
  }
  if (TABLE[row].at(-1) === 'A') reasons.push(`the agent's standing is \`${state.standing}\``);
  return reasons;
}

/** Quotes a few of the model's own values in a reason. */
function named(values: readonly string[]): string {
  const distinct = [...new Set(values)];
  const shown = distinct
    .slice(0, MAX_NAMED)
    .map((value) => `\`${value.length > MAX_NAME_LENGTH ? `${value.slice(0, MAX_NAME_LENGTH)}…` : value}\``);
  return shown.join(', ') + (distinct.length > MAX_NAMED ? ` and ${distinct.length - MAX_NAMED} more` : '');
}
