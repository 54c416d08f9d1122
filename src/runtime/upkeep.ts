// What calls and their results do to a tool's stage, to a goal, and to an agent's being stuck.
import type { StageCodes } from '../formats/growth.ts';
import type { Page } from '../ledger/batch.ts';
import type { Decision } from '../policy/decision.ts';
import { codeOf } from './body.ts';
import { healthOf, MAX_FOLLOWED } from './growth.ts';
import { HOUR, type Rut } from './holding.ts';
import type { Desk, Scope } from './scope.ts';
import type { Outcome } from './turn.ts';

/** Moves a tool to a stage. Only a person takes it out of retirement or quarantine. */
export function stage(
  page: Page,
  { agent, stamp }: Pick<Desk, 'agent' | 'stamp'>,
  codes: Omit<StageCodes, 'type'>,
): void {
  const now = page.state(agent).growth.lives.get(codes.tool)?.stage;
  const isByItself = codes.cause === 'used' || codes.cause === 'changed' || codes.cause === 'failing';
  if (now === codes.stage || (isByItself && (now === 'retired' || now === 'quarantined'))) return;
  page.append(agent, stamp, { type: 'stage', ...codes });
  if (codes.cause !== 'used') page.sync();
}

/** Counts how a call ended towards its tool's stage. */
export function noteResult(page: Page, scope: Scope, name: string, outcome: Outcome): void {
  const { policy, agent, stamp } = scope;
  const { lives } = page.state(agent).growth;
  const tool = codeOf(name);
  const { stage: now = 'approved', failures = 0 } = lives.get(tool) ?? {};
  const isFollowed =
    lives.has(tool) || (lives.size < MAX_FOLLOWED && policy.tool(name).declaredAs !== undefined);
  if (!isFollowed || now === 'quarantined' || now === 'retired') return;

  const most = policy.growth?.quarantine_after;
  if (outcome === 'ok' && now === 'approved') stage(page, scope, { tool, stage: 'active', cause: 'used' });
  else if (outcome === 'ok' && failures > 0) page.append(agent, stamp, { type: 'health', tool, outcome });
  if (outcome === 'ok' || typeof most !== 'number' || policy.mode === 'observe') return;
  if (failures + 1 >= most) stage(page, scope, { tool, stage: 'quarantined', cause: 'failing' });
  else page.append(agent, stamp, { type: 'health', tool, outcome: 'error' });
}

/** Notes a sign of life in a goal, at most once an hour. An agent's own activity cannot wake one. */
export function noteGoal(
  page: Page,
  { agent, stamp }: Desk,
  goal: string,
  outcome: 'activity' | 'interest',
): void {
  const { goals } = page.state(agent).growth;
  const known = goals.get(goal);
  if (known ? page.now - known[outcome] < HOUR : goals.size >= MAX_FOLLOWED) return;
  if (outcome === 'interest' || !healthOf(known, page.now).dormant)
    page.append(agent, stamp, { type: 'goal', goal, outcome });
}

/** Notes that the agent got something done, if a review would otherwise count towards its being stuck. */
export function noteProgress(page: Page, { agent, stamp }: Desk): void {
  const { reviews, growth } = page.state(agent);
  if ([...reviews.values()].some(({ opened }) => opened.subject && opened.n > growth.progressed))
    page.append(agent, stamp, { type: 'progress' });
}

/** What a call is held on. Attended conversations are different people's requests, unless they name the same stranger. */
export function rutOf(
  { policy, books, run, stamp }: Scope,
  tool: string,
  { cause, unvouched }: Decision,
): Rut | undefined {
  const most = policy.growth?.stuck_after;
  if (typeof most !== 'number') return undefined;
  const where = run.isUnattended || unvouched.length > 0 ? '' : stamp.conversation;
  return {
    most,
    subject: books.hash(
      `subject\n${JSON.stringify([stamp.agent, tool, cause, unvouched.toSorted(), where])}`,
    ),
  };
}
