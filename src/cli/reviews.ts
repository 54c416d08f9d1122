// `surety reviews`, `approve`, `deny` and `dismiss`.

import { SuretyError } from '../formats/errors.ts';
import { factsOf } from '../growth/telling.ts';
import type { Owner } from '../library/owner.ts';
import { BREAKER } from '../runtime/agent.ts';
import type { Review } from '../runtime/reviews.ts';
import { ANOMALY } from '../runtime/searches.ts';
import { NOTICES } from '../runtime/weighing.ts';
import { foundIn } from './entries.ts';
import { hasHome, withOwner } from './input.ts';
import { type Common, counted, field, report, show } from './output.ts';

interface Options extends Common {
  readonly agent?: string;
  readonly batch?: boolean;
  readonly forConversation?: boolean;
}

/** In JSON the arguments are a value. `exact` is their text, which alone keeps very long numbers whole. */
function dataOf(review: Review): object {
  const exact = review.arguments;
  return exact === undefined ? review : { ...review, arguments: JSON.parse(exact), exact };
}

function findingLines({
  id,
  kind,
  status,
  tool,
  channel,
  found = {},
  text,
  agent,
  opened,
  turn,
}: Review): string[] {
  const isParked = kind === 'text';
  const next = isParked
    ? [`surety approve ${id} releases it, and surety deny ${id} upholds the guard`]
    : [
        `surety log --turn ${turn} --json shows what was read`,
        ...(found[ANOMALY] ? ['surety quarantine FOLDER FILE keeps it from retrieval'] : []),
        `surety dismiss ${id} if it is harmless, or else surety deny ${id}`,
      ];
  const words: Partial<Record<Review['status'], string>> = {
    pending: isParked ? 'parked' : kind,
    approved: 'released',
    denied: 'upheld',
  };
  return [
    `${words[status] ?? status}  ${id}  ${tool}  (${channel}, ${agent}, ${opened})`,
    ...field(
      'found',
      found[ANOMALY]
        ? `it was retrieved for ${found[ANOMALY]} unrelated queries: a statistical anomaly, and no proof of poisoning`
        : foundIn(found),
    ),
    ...(text === undefined || status === 'denied' ? [] : field('text', ...text.split('\n'))),
    ...(status === 'pending' ? field('next', ...next) : []),
  ];
}

function noticeLines({ id, status, agent, opened }: Review, notice: string): string[] {
  const next =
    notice === BREAKER
      ? `surety agent ${agent} says why, and surety reset ${agent} lets it start again`
      : 'surety back';
  return [
    `notice  ${id}  (${opened})`,
    ...field('why', `\`${agent}\` ${NOTICES[notice]}`),
    ...(status === 'pending' ? field('next', next) : []),
  ];
}

function proposalLines({ id, status, tool, agent, opened, proposal }: Review): string[] {
  const head = `${status === 'pending' ? 'proposal' : status}  ${id}  ${tool}  (class C, ${agent}, ${opened})`;
  const next: Partial<Record<Review['status'], string>> = {
    pending: `surety approve ${id} applies exactly this, or surety deny ${id}`,
    applied: `surety rollback ${id} takes it back`,
  };
  return [
    head,
    ...(proposal
      ? [
          ...field('says', proposal.reason),
          ...field('diff', ...proposal.diff.replace(/\n$/, '').split('\n')),
          ...Object.entries(factsOf(proposal)).flatMap(([label, lines]) => field(label, ...lines)),
        ]
      : []),
    ...field('next', ...[next[status] ?? []].flat()),
  ];
}

function linesOf(review: Review): string[] {
  const notice = Object.keys(NOTICES).find((each) => review.found?.[each]);
  if (notice) return noticeLines(review, notice);
  if (review.kind === 'proposal') return proposalLines(review);
  if (review.kind !== 'call') return findingLines(review);
  const { id, status, reasons = [], unvouched = [], definition } = review;
  const widen =
    unvouched.length > 0
      ? [`surety approve ${id} --for-conversation also vouches for ${unvouched.join(', ')}`]
      : [];
  return [
    `${status === 'pending' ? 'held' : status}  ${id}  ${review.tool}  (class ${review.class}, ${review.agent}, ${review.opened})`,
    ...(review.arguments === undefined ? [] : field('args', review.arguments)),
    ...(definition === undefined ? [] : field('tool', `is now ${JSON.stringify(definition)}`)),
    ...field('why', ...reasons),
    ...field('votes', ...(review.votes ?? []).map(({ approver, outcome }) => `${approver} ${outcome}`)),
    ...(status === 'pending'
      ? field(
          'next',
          ...(review.voting?.quorums.length
            ? [`surety ballot ${id} for its approvers, or surety deny ${id}`]
            : [`surety approve ${id}, or surety deny ${id}`, ...widen]),
        )
      : []),
  ];
}

async function pending(home: Owner, agent: string | undefined): Promise<Review[]> {
  return (await home.reviews()).filter((review) => agent === undefined || review.agent === agent);
}

/** `surety reviews` */
export async function reviews(id: string | undefined, options: Options): Promise<void> {
  if (id !== undefined) {
    const review = await withOwner((home) => home.review(id));
    return show(options, [dataOf(review)], () => linesOf(review));
  }
  const list = hasHome() ? await withOwner((home) => pending(home, options.agent)) : [];
  const lines = (): string[] => list.flatMap((review) => [...linesOf(review), '']);
  return show(options, list.map(dataOf), () => [...lines(), `${counted(list.length, 'review')} waiting`]);
}

/** One bad id does not keep the others from being answered. */
async function answerEach(
  ids: readonly string[],
  options: Options,
  answer: (id: string) => Promise<Review>,
): Promise<void> {
  const answered: Review[] = [];
  for (const id of ids) await answer(id).then((review) => answered.push(review), report);
  if (answered.length === 0 && ids.length > 0) return;
  await show(options, answered.map(dataOf), () =>
    ids.length === 0
      ? ['no call of class B is waiting']
      : answered.flatMap((review) => linesOf({ ...review, reasons: [], proposal: undefined })),
  );
}

/** `surety approve` */
export async function approve(ids: string[], options: Options): Promise<void> {
  const { forConversation, agent } = options;
  if (ids.length === 0 && !options.batch) {
    throw new SuretyError('bad-input', 'give the id of a review, or `--batch`', {
      help: '`surety reviews` lists them.',
    });
  }

  await withOwner(async (home) => {
    const batch = options.batch === true || ids.length > 1;
    const all = ids.length > 0 ? [] : await pending(home, agent);
    const chosen = [...ids, ...all.filter((review) => review.class === 'B').map(({ id }) => id)];
    await answerEach(chosen, options, (id) => home.approve(id, { batch, forConversation }));
  });
}

/** `surety deny` */
export function deny(ids: string[], options: Options): Promise<void> {
  return withOwner((home) => answerEach(ids, options, (id) => home.deny(id)));
}

/** `surety dismiss` */
export function dismiss(ids: string[], options: Options): Promise<void> {
  return withOwner((home) => answerEach(ids, options, (id) => home.dismiss(id)));
}
