// The step that every call takes before it can run: decide, consult the reviews, reserve, record.
import type { Page } from '../ledger/batch.ts';
import { type Call, type Decision, decide, denial } from '../policy/decide.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { codeOf } from './body.ts';
import type { Files } from './files.ts';
import { consult, isUnanswered, type Particulars, type Reviewed } from './holding.ts';
import { type Report, record } from './incidents.ts';
import { hashOf, type Scope, share, stateOf } from './scope.ts';

/** A call that is ready to be decided. */
export interface Request extends Particulars {
  readonly call: Call;
  readonly files: Files;
  /** What is stored of its arguments. */
  readonly stored: string;
  /** What a guard found in it, or around it. */
  readonly report?: Report;
  /** Why it cannot be decided at all. */
  readonly fault?: Decision;
}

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

/** Whether a tool's calls can be neither held nor counted, so that nothing on the agent's chain bears on them. */
export function standsAlone({ limits }: Policy, { effect, rules, whenEmpty }: Tool): boolean {
  const isRead = effect === 'read' && whenEmpty === undefined;
  return (
    isRead &&
    limits.length === 0 &&
    rules.every(({ verdict, limit, when }) => verdict !== 'ask' && !limit && !when)
  );
}

/** Decides a call and records the decision, in one serial step. If it `isAlone`, no other chain is read. */
export function rule(page: Page, scope: Scope, given: Request, isAlone: boolean): Ruling {
  const { policy, stamp, books } = scope;
  const request = bound(page, scope, given);
  const { decision, review, answer }: Reviewed = isAlone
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
      counted: decision.decision === 'allow' ? reserve(page, scope, decision) : undefined,
      review,
      answer,
      id: request.id && hashOf(scope, request.id),
      by: request.by && codeOf(request.by),
    },
    `{"args":${request.stored},"reasons":${books.body(decision.reasons)}}`,
  );

  if (runs && decision.effect !== 'read') {
    request.files.label(page, scope);
    page.sync();
  }
  return { decision, runs, id: `${stamp.turn}.${n}`, n, review, request };
}

/** Whether {@link rule} would hold a call. It records nothing. */
export function wouldHold(page: Page, scope: Scope, request: Request): boolean {
  const { policy } = scope;
  if (request.fault || policy.mode === 'observe') return false;
  const { decision } = decide(policy, stateOf(page, scope), request.call, page.now);
  return decision === 'ask' && isUnanswered(page, scope, request.call, bound(page, scope, request));
}

/** A framework will resume one call as often as it is asked to. */
function bound(page: Page, scope: Scope, request: Request): Request {
  const review = request.id && page.state(scope.conversation).calls.get(hashOf(scope, request.id))?.review;
  return review ? { ...request, review } : request;
}

function judge(page: Page, scope: Scope, request: Request): Reviewed {
  share(page, scope);
  if (request.report) record(page, scope, request.report);
  const pins = page.state(scope.agent).tools.get(codeOf(request.call.tool));
  const definition = request.definition ?? (pins && { digest: pins.latest });
  const isChanged = pins !== undefined && !pins.accepted.has(definition?.digest ?? '');
  const call = isChanged ? { ...request.call, changed: true } : request.call;

  const decision = request.fault ?? decide(scope.policy, stateOf(page, scope), call, page.now);
  const halt = decision.effect === 'read' ? undefined : scope.books.halt();
  if (halt !== undefined) {
    return { decision: denial(decision.effect, 'ledger-error', `the ledger failed verification: ${halt}`) };
  }
  if (decision.decision === 'deny' || scope.policy.mode === 'observe') return { decision };
  return consult(page, scope, call, decision, isChanged ? { ...request, definition } : request);
}

/** Spends the limits that all of the agent's conversations share, and gives the keys of the others. */
function reserve(page: Page, { agent, stamp }: Scope, { limits }: Decision): string[] | undefined {
  if (limits.length === 0) return undefined;
  const counted: string[] = [];
  for (const [key, per] of new Map(limits.map(({ key, per }) => [key, per]))) {
    if (typeof per === 'number')
      page.append(agent, stamp, { type: 'spend', limit: key, until: page.now + per });
    else counted.push(key);
  }
  return counted.length > 0 ? counted : undefined;
}
