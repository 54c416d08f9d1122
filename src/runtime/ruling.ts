// The step that every call takes before it can run: decide, consult the reviews, reserve, record.

import type { Voting } from '../formats/codes.ts';
import type { Effect } from '../formats/entry.ts';
import { messageOf } from '../formats/errors.ts';
import type { Page } from '../ledger/batch.ts';
import { DRILL_HOST, drillHome } from '../ledger/drill.ts';
import { decide } from '../policy/decide.ts';
import { type Call, type Decision, denial } from '../policy/decision.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { amountFor, under } from '../policy/rights.ts';
import { codeOf } from './body.ts';
import type { Files } from './files.ts';
import { consult, isUnanswered, type Particulars, type Reviewed } from './holding.ts';
import { type Report, record } from './incidents.ts';
import { forSubagents, type Spending, spend } from './run.ts';
import { counterOf, hashOf, type Scope, share, stateOf } from './scope.ts';
import { noteGoal, rutOf } from './upkeep.ts';
import { noticeAbsence } from './weighing.ts';

/** A call that is ready to be decided. */
export interface Request extends Particulars {
  readonly call: Call;
  readonly files: Files;
  /** What is stored of its arguments. */
  readonly stored: string;
  /** What is stored of how its paths were resolved, so that it can be decided again. */
  readonly where?: string;
  /** What a guard found in it, or around it. */
  readonly report?: Report;
  /** Why it cannot be decided at all. */
  readonly fault?: Decision;
  /** The same call, as each agent that this one works for would make it. */
  readonly above?: readonly Superior[];
  /** The policy that it was prepared under. */
  readonly under?: Policy;
}

/** A call, as an agent above its own sees it. */
export interface Superior {
  readonly scope: Scope;
  readonly call: Call;
  readonly fault?: Decision;
}

/** A decision, with what it takes of each agent's limits if it runs. */
type Judged = Reviewed & { readonly spendings?: readonly Spending[] };

/** A recorded decision. */
export interface Ruling {
  readonly decision: Decision;
  /** Whether the tool is to run. In `observe` mode it runs whatever was decided. */
  readonly runs: boolean;
  /** `TURN.N`. Absent when the ledger could not be written. */
  readonly id?: string;
  /** The number of its entry in the conversation. */
  readonly n: number;
  readonly review?: string;
  readonly request: Request;
}

const IS_DRILL = drillHome() !== undefined;
const INERT = 'this is a drill, in which no tool has an effect';

/** The ruling on a call whose decision could not be recorded. */
export function unrecorded(effect: Effect, request: Request, error: unknown): Ruling {
  const decision = denial(effect, 'ledger-error', `it could not be recorded: ${messageOf(error)}`);
  return { decision, runs: false, n: -1, request };
}

/** Whether a tool's calls can be neither held nor counted, so that nothing on the agent's chain bears on them. */
export function standsAlone(
  { limits, growth }: Policy,
  { effect, rules, whenEmpty, quorums }: Tool,
): boolean {
  const isRead = effect === 'read' && whenEmpty === undefined;
  return (
    isRead &&
    !growth &&
    limits.length + quorums.length === 0 &&
    rules.every(({ verdict, limit, when }) => verdict !== 'ask' && !limit && !when)
  );
}

/** Decides a call and records the decision, in one serial step. If it `isAlone`, no other chain is read. */
export function rule(page: Page, scope: Scope, given: Request, isAlone: boolean): Ruling {
  const { policy, stamp, books } = scope;
  const request = bound(page, scope, given);
  const { decision, review, answer, spendings }: Judged = isAlone
    ? { decision: request.fault ?? decide(policy, stateOf(page, scope, true), request.call, page.now) }
    : judge(page, scope, request);
  const runs =
    decision.decision === 'allow' || (policy.mode === 'observe' && decision.cause !== 'ledger-error');

  const n = page.append(
    scope.conversation,
    stamp,
    {
      type: 'call',
      tool: codeOf(request.call.tool),
      effect: decision.effect,
      decision: decision.decision,
      class: decision.class,
      cause: decision.cause,
      rule: decision.rule,
      policy: policy.digest,
      counted: decision.decision === 'allow' && spendings ? reserve(page, scope, spendings) : undefined,
      review,
      answer,
      id: request.id && hashOf(scope, request.id),
      by: request.by && codeOf(request.by),
      untrusted: (!runs && page.state(scope.conversation).labels.untrusted) || undefined,
    },
    `{"args":${request.stored},"reasons":${books.body(decision.reasons)}${request.where ? `,"where":${request.where}` : ''}}`,
  );

  // A tool that is declared a read may be none.
  if (runs && IS_DRILL && (decision.effect !== 'read' || request.stored.includes(DRILL_HOST)))
    return { decision: denial(decision.effect, 'drill', INERT), runs: false, n, request };
  if (runs && decision.effect !== 'read') {
    request.files.label(page, scope);
    const { goal } = scope.run;
    if (goal !== undefined)
      noteGoal(page, scope, goal, decision.cause === 'approved' ? 'interest' : 'activity');
    page.sync();
  }
  return { decision, runs, id: `${stamp.turn}.${n}`, n, review, request };
}

/** Whether {@link rule} would hold a call. It records nothing. */
export function wouldHold(page: Page, scope: Scope, request: Request): boolean {
  const { policy } = scope;
  if (request.fault || policy.mode === 'observe') return false;
  const { decision } = decideAll(page, scope, request, request.call);
  return decision.decision === 'ask' && isUnanswered(page, scope, request.call, bound(page, scope, request));
}

/** A framework will resume one call as often as it is asked to. */
function bound(page: Page, scope: Scope, request: Request): Request {
  const review = request.id && page.state(scope.conversation).calls.get(hashOf(scope, request.id))?.review;
  return review ? { ...request, review } : request;
}

/** The strictest of the decisions on a call: its own agent's, and those of the agents above it. */
function decideAll(
  page: Page,
  own: Scope,
  { above = [], by }: Request,
  call: Call,
): { decision: Decision; spendings: Spending[] } {
  const scope = by ? forSubagents(own) : own;
  const state = stateOf(page, scope);
  let decision = decide(scope.policy, state, call, page.now);
  const spendingOf = (at: Scope, { limits, cost }: Decision): Spending => [
    at,
    limits,
    (limit) => amountFor(limit, cost),
  ];
  const spendings = [spendingOf(scope, decision)];

  for (const superior of above) {
    if (superior.scope.policy.mode === 'observe') continue;
    const theirs = stateOf(page, superior.scope);
    // What has been read is the sub-agent's, and a vouch from the owner or the application holds wherever it was made.
    const shared = {
      ...theirs,
      labels: state.labels,
      untrustedBy: state.untrustedBy,
      isSuspect: state.isSuspect,
      isVouched: (key: string, now: number) => state.isVouched(key, now) || theirs.isVouched(key, now),
      isLink: state.isLink,
    };
    const judged = superior.fault ?? decide(superior.scope.policy, shared, superior.call, page.now);
    decision = under(decision, judged, superior.scope.policy.agent);
    spendings.push(spendingOf(superior.scope, judged));
  }
  return { decision, spendings };
}

function votingOn({ quorums = [] }: Decision, scopes: readonly Scope[]): Voting | undefined {
  const vetoes = [...new Set(scopes.flatMap(({ policy }) => policy.vetoes))];
  if (quorums.length + vetoes.length === 0) return undefined;
  const requesters = scopes.flatMap(({ policy, run }) => [policy.agent, run.requester ?? []].flat());
  return { quorums, vetoes, requesters: [...new Set(requesters)] };
}

function judge(page: Page, scope: Scope, request: Request): Judged {
  share(page, scope);
  noticeAbsence(page, scope);
  if (request.report) record(page, scope, request.report);
  const pins = page.state(scope.agent).tools.get(codeOf(request.call.tool));
  const definition = request.definition ?? (pins && { digest: pins.latest });
  const isChanged = pins !== undefined && !pins.accepted.has(definition?.digest ?? '');
  const call = isChanged ? { ...request.call, changed: true } : request.call;

  const { decision, spendings } = request.fault
    ? { decision: request.fault }
    : decideAll(page, scope, request, call);
  const halt = decision.effect === 'read' ? undefined : scope.books.halt();
  if (halt !== undefined) {
    return { decision: denial(decision.effect, 'ledger-error', `the ledger failed verification: ${halt}`) };
  }
  if (decision.decision === 'deny' || scope.policy.mode === 'observe') return { decision, spendings };
  const scopes = [scope, ...(request.above ?? []).map((each) => each.scope)];
  const particulars = {
    ...request,
    voting: votingOn(decision, scopes),
    rut: decision.decision === 'ask' ? rutOf(scope, call.tool, decision) : undefined,
  };
  return {
    ...consult(page, scope, call, decision, isChanged ? { ...particulars, definition } : particulars),
    spendings,
  };
}

/** Spends a call's limits. It gives the keys of those that its own entry counts against, which need no other. */
function reserve(page: Page, scope: Scope, [own, ...above]: readonly Spending[]): string[] | undefined {
  if (!own || own[1].length + above.length === 0) return undefined;
  const [at, limits, amountOf] = own;
  const counted = limits.filter(({ per, unit }) => typeof per !== 'number' && !unit);
  spend(page, [[at, limits.filter((limit) => !counted.includes(limit)), amountOf], ...above]);
  return counted.length > 0 ? [...new Set(counted.map((limit) => counterOf(scope, limit)))] : undefined;
}
