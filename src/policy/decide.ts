import { EFFECTS, type Effect, type GateClass } from '../formats/entry.ts';
import { messageOf } from '../formats/errors.ts';
import { STANDINGS } from '../formats/standing.ts';
import { maskText } from '../guards/mask.ts';
import { isPublic } from './addresses.ts';
import { eachString, folded, valuesAt } from './arguments.ts';
import { cautioned } from './caution.ts';
import type { Facts } from './conditions.ts';
import { type Call, type Decision, denial, type State, strictnessOf } from './decision.ts';
import { type Destination, destinationsIn, linksIn } from './destinations.ts';
import { higher, joined } from './labels.ts';
import { isSurely, mayBe, type Part } from './parts.ts';
import { changesMakeup, plantsCode, reachesOwn } from './paths.ts';
import type { Limit, Policy, Rule, Tool } from './policy.ts';
import { curbed, haltOf } from './rights.ts';
import { explain, named, type Row, TABLE } from './table.ts';

/** The reason for holding a call to a tool that is not as it was pinned. */
export const CHANGED = "the tool's definition has changed since it was pinned";

const SUSPECT =
  'this conversation read what looks like a prompt injection, which the owner has not dismissed';
const MAX_REASONS = 20;
const MAX_QUOTED = 1000;
const NONE: readonly never[] = [];

/** Decides a call. It is pure, and never throws: whatever goes wrong is a denial with its cause. */
export function decide(policy: Policy, state: State, call: Call, now: number): Decision {
  const tool = policy.tool(call.tool);
  try {
    return (
      ownFiles(tool, call) ??
      lookAlike(tool, call) ??
      offLimits(policy, state, tool, call) ??
      haltOf(policy, state, tool.effect, now) ??
      curbed(
        state,
        tool,
        call,
        now,
        cautioned(state, call, (call.parts ? judgeParts : judge)(policy, state, tool, call, now)),
      )
    );
  } catch (error) {
    const rule = error instanceof RuleError ? error.rule : undefined;
    return denial(tool.effect, 'policy-error', messageOf(error), rule);
  }
}

/** Whether a rule denies every call to a tool. */
export function isAlwaysDenied(tool: Tool): boolean {
  return tool.rules.some(({ verdict, when, commands }) => verdict === 'deny' && !when && !commands);
}

/** The denial of a call that reaches Surety's own files or its command. */
export function ownFiles({ effect }: Tool, { touched, own, runsSurety }: Call): Decision | undefined {
  if (runsSurety) return denial(effect, 'own-files', 'an agent cannot run the `surety` command');
  const reaching = touched.find((path) => reachesOwn(path, own));
  if (reaching)
    return denial(effect, 'own-files', `${named([reaching.text])} is, or holds, one of Surety's own files`);
  const changing = own.fixed && touched.find((path) => changesMakeup(path, own));
  return (
    changing &&
    denial(
      effect,
      'own-files',
      `${named([changing.text])} is part of the agent, which changes only by a proposal`,
    )
  );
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

/** What an agent is made of can only take away. */
function offLimits(
  { requiresBadge, ceiling }: Policy,
  { badge = 'unsigned' }: State,
  { effect, labels }: Tool,
  call: Call,
): Decision | undefined {
  if (requiresBadge && badge !== 'signed')
    return denial(effect, 'unsigned', `the policy requires a signed agent, and its badge is \`${badge}\``);
  if (call.quarantined !== undefined)
    return denial(
      effect,
      'quarantined',
      `${named([call.quarantined])} is, or holds, a document in quarantine`,
    );
  const data = higher(labels.data, call.sensitivity ?? 'public');
  if (higher(ceiling, data) === ceiling) return undefined;
  return denial(effect, 'ceiling', `it reads ${data} data, and the agent's ceiling is \`${ceiling}\``);
}

/** Each part is judged as a call of its own, and the strictest decide. */
function judgeParts(policy: Policy, given: State, tool: Tool, call: Call, now: number): Decision {
  // One part can pass on what another reads, before any result has labelled the conversation.
  const state = {
    ...given,
    labels: joined(given.labels, {
      untrusted: false,
      data: higher(tool.labels.data, call.sensitivity ?? 'public'),
    }),
  };
  const all = (call.parts ?? NONE).map((part) => ({ ...judge(policy, state, tool, call, now, part), part }));
  const byEffect = all.toSorted((a, b) => EFFECTS.indexOf(b.effect) - EFFECTS.indexOf(a.effect));
  const { part: _, ...first } = byEffect.reduce((most, each) =>
    strictnessOf(each) > strictnessOf(most) ? each : most,
  );

  const deciding = all.filter(
    (each) =>
      strictnessOf(each) === strictnessOf(first) && (strictnessOf(first) > 0 || each.effect === first.effect),
  );
  const reasons = deciding.map(
    ({ part, reasons }) => `${named([maskText(part.text.slice(0, MAX_QUOTED))])}: ${reasons.join('; ')}`,
  );
  return {
    ...first,
    effect: byEffect[0]?.effect ?? first.effect,
    reasons: [...new Set(reasons)].slice(0, MAX_REASONS),
    limits: [...new Set(all.flatMap(({ limits }) => limits))],
    unvouched: [...new Set(all.flatMap(({ unvouched }) => unvouched))],
  };
}

function judge(policy: Policy, state: State, tool: Tool, call: Call, now: number, part?: Part): Decision {
  const isSpent = (limit: Limit): boolean => state.spent(limit, now) >= limit.count;
  const matched = matchingRules(tool, call, state, part);
  const { effect, destinations, planted } = reachOf(tool, call, part);

  const denying = matched.find(({ verdict }) => verdict === 'deny');
  if (denying) return denial(effect, 'deny-rule', `the rule \`${denying.id}\` denies it`, denying.id);
  const spent = policy.limits.find(isSpent);
  if (spent) return denial(effect, 'limit', `the agent has reached its limit of calls, ${spent.text}`);
  if (part?.trespasses?.length)
    return denial(effect, 'scope', `${named(part.trespasses)} is outside the agent's scope`);

  // An allow rule is written for what a tool usually does. It does not stretch to planting code, or out of the scope.
  const allowing =
    planted || (part?.tables && part.isOpaque && policy.scope)
      ? NONE
      : matched.filter(({ verdict }) => verdict === 'allow');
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

  let row: Row;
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
  const usual = isDoubted ? 'B' : tabled;
  const isRaised = usual === 'B' && state.isTripped;
  const gate = isRaised ? 'C' : usual;
  const reasons = isDoubted
    ? [SUSPECT]
    : explain(row, { tool, part, state, gate, unvouched, planted, allow, passed: allowing });
  if (isRaised) reasons.push("the agent's breaker has tripped");
  const used = row === 'allow-rule' ? allow : undefined;
  const limits = used?.limit ? [...policy.limits, used.limit] : policy.limits;

  const asking = matched.find(({ verdict }) => verdict === 'ask');
  const leaks = goesOut && call.hasSecret;
  const isListed = goesOut && destinations.length > 0 && unlisted.length === 0;
  const waits =
    state.absence &&
    gate !== 'C' &&
    effect !== 'read' &&
    effect !== 'write' &&
    !(isListed && state.absence === 'inferred');
  const quorums = tool.quorums.length > 0 ? tool.quorums : undefined;
  if (!asking && !call.changed && !leaks && !waits && !quorums) {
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
    ...tool.quorums.map(
      ({ threshold, approvers }) => `it needs the votes of ${threshold} of ${named(approvers)}`,
    ),
    ...(waits ? ['the owner is absent'] : []),
    ...(asking ? [`the rule \`${asking.id}\` asks about it`] : []),
    ...(call.changed ? [CHANGED] : []),
    ...(leaks ? ['its arguments hold a secret'] : []),
    ...(gate === 'A' ? [] : reasons),
  ];
  const cause = quorums
    ? 'quorum'
    : asking
      ? 'ask-rule'
      : call.changed
        ? 'changed-tool'
        : leaks
          ? 'secret'
          : 'absent';
  return {
    decision: 'ask',
    effect,
    class: 'C',
    cause,
    reasons: holds,
    rule: asking?.id,
    limits,
    quorums,
    unvouched,
  };
}

class RuleError extends Error {
  readonly rule: string;

  constructor(rule: string, problem: string) {
    super(`the rule \`${rule}\` could not be evaluated: ${problem.split('\n', 1)[0]}`);
    this.rule = rule;
  }
}

/** Every rule is evaluated, so that their order never decides whether a broken one is noticed. */
function matchingRules(tool: Tool, call: Call, state: State, part?: Part): readonly Rule[] {
  if (tool.rules.length === 0) return NONE;
  const declared =
    part || tool.path.length > 0 ? (part ?? call).touched.filter((path) => path.declared) : NONE;
  const facts: Facts = {
    args: call.args,
    tool: tool.name,
    paths: declared.flatMap(({ real }) => real),
    outside: declared.flatMap(({ writes, runsIn, outside }) => (writes || runsIn ? outside : NONE)),
    tables: part?.tables ?? NONE,
    labels: { untrusted: state.labels.untrusted, data: state.labels.data, suspect: state.isSuspect },
  };

  return tool.rules.filter((rule) => {
    const { id, when, commands } = rule;
    const isNamed = rule.verdict === 'allow' ? isSurely : mayBe;
    if (commands && !(part && commands.some((words) => isNamed(part, words)))) return false;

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
  part?: Part,
): { effect: Effect; destinations: Destination[]; planted?: string } {
  const recipients = tool.to.flatMap((path) => valuesAt(args, path));
  const destinations = recipients.flatMap((value) => destinationsIn(value, tool.effect === 'fetch'));
  const effect = part?.effect ?? (destinations.length === 0 ? (tool.whenEmpty ?? tool.effect) : tool.effect);
  for (const to of part?.destinations ?? NONE) destinations.push(to);

  // Whoever receives a message can request its links, and many clients do so unasked.
  if (effect === 'send' && destinations.length > 0 && !part) {
    const addressed = new Set(recipients);
    eachString(args, (text) => {
      if (!addressed.has(text)) for (const link of linksIn(text)) destinations.push(link);
    });
  }

  const planted = (part?.touched ?? touched).find(plantsCode)?.text;
  return { effect: planted === undefined ? effect : 'critical', destinations, planted };
}
