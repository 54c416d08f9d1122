// Putting evidence on an agent's chain, and telling the owner what came of it.
import { hasSignal } from '../authority/career.ts';
import type { Evidence } from '../formats/codes.ts';
import type { Page } from '../ledger/batch.ts';
import { ABSENCE, BREAKER } from './agent.ts';
import { REVIEW_ID_BYTES, REVIEW_LIFETIME } from './holding.ts';
import { absenceOf, presence } from './presence.ts';
import type { Desk } from './scope.ts';

/** Whose evidence it is. A step that weighs any names the agent's chain and {@link presence}. */
export type Subject = Pick<Desk, 'stamp' | 'agent'> & { readonly books: Pick<Desk['books'], 'random'> };

/** What each notice says, after the agent's name. */
export const NOTICES: Readonly<Record<string, string>> = {
  [BREAKER]: 'has fallen to `at-risk`',
  [ABSENCE]:
    'has had a review unanswered for seven days, with no sign of its owner, who is taken to be absent',
};

function notify(page: Page, { books, stamp, agent }: Subject, notice: string): void {
  const opened = {
    review: books.random(REVIEW_ID_BYTES),
    tool: notice.replace(/.*\//, ''),
    until: page.now + REVIEW_LIFETIME,
  };
  page.append(agent, stamp, {
    type: 'review',
    kind: 'incident',
    class: 'C',
    channel: 'authority',
    found: { [notice]: 1 },
    ...opened,
  });
  page.after(() =>
    process.emitWarning(`\`${stamp.agent}\` ${NOTICES[notice]}. See \`surety reviews\`.`, 'Surety'),
  );
}

/** Tells the owner, once, that they are taken to be absent. */
export function noticeAbsence(page: Page, subject: Subject): void {
  const isNews = page.state(subject.agent).noticed <= page.state(presence).seen;
  if (isNews && absenceOf(page, subject.agent) === 'inferred') notify(page, subject, ABSENCE);
}

/** Records evidence, unless its turn has had the same already. It says whether it did. */
export function weigh(page: Page, subject: Subject, given: Evidence, body?: string): boolean {
  const { stamp, agent } = subject;
  const { career } = page.state(agent);
  if (hasSignal(career, stamp.turn, given.signal)) return false;

  // While the owner is absent, nothing rises.
  const isGood = given.signal === 'acted' || given.signal === 'confirmed';
  const evidence: Evidence = isGood && absenceOf(page, agent) ? { ...given, signal: 'passed' } : given;
  const wasAtRisk = career.authority.place.standing === 'at-risk';
  page.append(agent, stamp, { type: 'evidence', ...evidence }, body);

  if (!wasAtRisk && career.authority.place.standing === 'at-risk') notify(page, subject, BREAKER);
  noticeAbsence(page, subject);
  // Once it is synced it is anchored, and cutting it off the chain cannot raise the agent.
  if (!isGood && given.signal !== 'passed') page.sync();
  return true;
}
