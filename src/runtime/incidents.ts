// Recording what a guard found, and putting it before the owner.
import { hash } from 'node:crypto';
import type { Action, Labels } from '../formats/entry.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import { codeOf } from './body.ts';
import { expire, MAX_REVIEWS, REVIEW_ID_BYTES, REVIEW_LIFETIME, settle } from './holding.ts';
import type { Desk } from './scope.ts';

/** What a guard found in one place, and what was done about it. */
export interface Report {
  readonly channel: string;
  readonly source?: string;
  /** How many of each `kind/type`. */
  readonly found: Readonly<Record<string, number>>;
  readonly action: Action;
  /** What was flagged, if the owner is to hear of it. Only its keyed hash is kept, so the same content is one review. */
  readonly content?: string;
  /** The original, if it is to be kept for the owner. */
  readonly parked?: string;
}

/** The ids of the reviews whose content a person has cleared. Labels cross agents, so all agents share this chain. */
export const dismissals: Chain<Set<string>> = {
  name: 'dismissals',
  fold: {
    version: 1,
    start: () => new Set(),
    apply(ids, entry) {
      if (entry.type === 'dismiss') ids.add(entry.review);
    },
  },
};

/** Whether some labels hold a finding that nobody has dismissed. */
export function isSuspect(page: Page, { suspect = [] }: Labels): boolean {
  return suspect.some((id) => !page.state(dismissals).has(id));
}

/**
 * Records a report, and opens its review unless that is open already. A step that does this names the agent's chain
 * and {@link dismissals}. It gives the review's id, and nothing where there is none or the content was dismissed.
 */
export function record(page: Page, desk: Desk, report: Report): string | undefined {
  const { books, stamp, agent, conversation } = desk;
  const { channel, found, content, parked } = report;
  const source = report.source === undefined ? undefined : codeOf(report.source);
  const id =
    content &&
    hash('sha256', books.hash(`content\n${stamp.agent}\n${content}`), 'hex').slice(0, 2 * REVIEW_ID_BYTES);

  const review = id && !page.state(dismissals).has(id) ? id : undefined;
  const action = id && !review ? 'dismissed' : report.action;
  page.append(conversation, stamp, { type: 'screen', channel, source, found, action, review });
  if (!review) return undefined;

  expire(page, agent);
  const { reviews } = page.state(agent);
  const kind = parked === undefined ? 'incident' : 'text';
  if (reviews.has(review)) return review;

  // A flood must not keep new ones out. An incident that is closed this way can still be dismissed.
  const same = [...reviews.values()].filter(({ opened }) => opened.kind === kind);
  if (same[0] && same.length >= MAX_REVIEWS) settle(page, agent, same[0], 'expired');

  const until = page.now + REVIEW_LIFETIME;
  page.append(agent, stamp, {
    type: 'review',
    review,
    kind,
    tool: source ?? channel,
    class: 'C',
    channel,
    found,
    until,
  });
  if (parked !== undefined) {
    page.hold(review, JSON.stringify({ text: parked }));
    page.sync();
  }
  return review;
}
