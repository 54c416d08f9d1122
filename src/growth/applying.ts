// The owner's side of a proposal: approving applies exactly what was reviewed, and a rollback takes exactly that back.

import { basename } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Packages } from '../catalog/packages.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { ProposalCodes, ProposalKind } from '../formats/growth.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { chainOfAgent } from '../runtime/agent.ts';
import { type Books, booksOf } from '../runtime/books.ts';
import { stampOf } from '../runtime/holding.ts';
import { noteSign, presence } from '../runtime/presence.ts';
import { type Answer, answerReview, findReview, type Review } from '../runtime/reviews.ts';
import { stage } from '../runtime/upkeep.ts';
import { type Edit, type Makeup, makeupAt, type SkillPlace } from './makeup.ts';
import { changedSince, checkedEdits, sharersOf, writeEdits } from './writing.ts';

/** What is kept of a proposal, encrypted: until it is settled, and once it is applied until it is rolled back or erased. */
export interface Change {
  readonly kind: ProposalKind;
  readonly name: string;
  readonly edits: readonly Edit[];
  readonly place: SkillPlace;
  readonly tools?: readonly string[];
  /** The path of the agent's policy. Absent where a server keeps that. */
  readonly policy?: string;
  /** The digest of the skill that it changes, as that was tested. */
  readonly base?: string;
  /** The paths of the other agents and packs that the review named. */
  readonly others: readonly string[];
}

const CLAIM = 'work/proposals';
/** A claim outlives a process that dies by this much, and another is waited for this long. */
const [CLAIM_MS, WAIT_MS, POLL_MS] = [120_000, 30_000, 20];

/** One change at a time is written, among all the processes that share a ledger. */
async function alone<T>({ vault: { store, sources } }: Ledger, work: () => Promise<T>): Promise<T> {
  const self = Buffer.from(sources.random(8));
  const deadline = performance.now() + WAIT_MS;
  while (!(await store.board.claim(CLAIM, self, sources.now(), sources.now() + CLAIM_MS))) {
    if (performance.now() > deadline)
      throw new SuretyError('busy', 'another proposal is being applied', {
        help: 'Try again in two minutes.',
      });
    await setTimeout(POLL_MS);
  }
  return work().finally(() => store.board.claim(CLAIM, self, 0, 0).catch(() => {}));
}

/** What binds a review to a change. */
export function fingerprintOf({ hash }: Pick<Books, 'hash'>, change: Change): string {
  return hash(`proposal\n${JSON.stringify(change)}`);
}

async function changeOf(ledger: Ledger, { id }: Review): Promise<Change> {
  const change: Change | undefined = JSON.parse((await ledger.held(id)) ?? '{}').change;
  const opened = (await ledger.vault.find(id)).find(({ entry }) => entry.type === 'review')?.entry;
  if (change && opened?.type === 'review' && opened.fingerprint === fingerprintOf(booksOf(ledger), change))
    return change;
  throw new SuretyError('tampered', `the content of proposal ${id} is missing, or is not what was reviewed`);
}

/** Gives `work` the agent's files: its owner's own, or a copy that a server then keeps. */
async function withMakeup(
  ledger: Ledger,
  agent: string,
  { policy, place }: Change,
  work: (makeup: Makeup) => Promise<void>,
): Promise<void> {
  if (policy !== undefined) return work(await makeupAt(policy, place));
  const packages = new Packages(ledger);
  const codes = (await packages.all()).find(({ use, name }) => use === 'policy' && name === agent);
  demand(codes !== undefined, `the server has no policy for \`${agent}\``);
  return packages.amend(codes, await packages.pathOf(codes), async (path) =>
    work(await makeupAt(path, place)),
  );
}

function conclude(
  ledger: Ledger,
  review: Review,
  { kind, name, tools }: Change,
  outcome: ProposalCodes['outcome'],
  who?: string,
): Promise<Review> {
  const agent = chainOfAgent(review.agent);
  return ledger.step([agent, presence], (page) => {
    const stamp = stampOf({ agent: review.agent, conversation: review.conversation, turn: review.turn });
    noteSign(page);
    if (outcome !== 'rolled-back')
      page.append(agent, stamp, { type: 'settle', review: review.id, outcome: 'used' });
    if (outcome !== 'applied') page.release(review.id);
    page.append(agent, stamp, { type: 'proposal', review: review.id, of: kind, name, outcome, who });
    const codes =
      outcome === 'applied'
        ? ({ stage: 'approved', cause: 'proposal' } as const)
        : ({ stage: 'retired', cause: 'rollback' } as const);
    for (const tool of outcome === 'failed' ? [] : (tools ?? []))
      stage(page, { agent, stamp }, { tool, ...codes, who });
    page.sync();
    return { ...review, status: outcome as Review['status'] };
  });
}

/** Approves a proposal, applies it and signs it. The answer is on record before any file is written. */
export function applyProposal(
  ledger: Ledger,
  review: Review,
  answer: Omit<Answer, 'outcome'>,
): Promise<Review> {
  return alone(ledger, async () => {
    const approve = (): Promise<Review> =>
      answerReview(ledger, review.id, { ...answer, outcome: 'approved' });
    if ((await findReview(ledger, review.id)).status !== 'pending') return approve(); // It says why not.
    const change = await changeOf(ledger, review);
    let isApproved = false;
    try {
      await withMakeup(ledger, review.agent, change, async (makeup) => {
        const check = (): Edit[] => checkedEdits(makeup, change.edits, change.policy === undefined);
        if (makeup.skill?.digest !== change.base) throw changedSince(change.name);
        check();
        await approve();
        isApproved = true;
        await writeEdits(ledger, makeup, check(), change.others);
      });
    } catch (error) {
      if (isApproved) await conclude(ledger, review, change, 'failed', answer.who);
      throw error;
    }
    return conclude(ledger, review, change, 'applied', answer.who);
  });
}

/** Puts back what a proposal replaced, unless its files have changed again since. */
export function rollBack(ledger: Ledger, id: string, who?: string): Promise<Review> {
  return alone(ledger, async () => {
    const review = await findReview(ledger, id);
    demand(
      review.status === 'applied',
      `review ${review.id} is no proposal that can be rolled back: its status is \`${review.status}\``,
      '`surety agent NAME` lists the changes that were applied.',
    );
    const change = await changeOf(ledger, review);
    const edits = change.edits.map((edit) => ({ ...edit, before: edit.after, after: edit.before }));
    await withMakeup(ledger, review.agent, change, async (makeup) => {
      const checked = checkedEdits(makeup, edits, change.policy === undefined);
      const others = change.policy === undefined ? [] : await sharersOf(ledger, makeup, edits);
      const isDeleted = change.kind === 'skill' && change.base === undefined;
      const user = isDeleted && others.find(({ kind }) => kind === 'agent');
      if (user)
        throw new SuretyError(
          'conflict',
          `\`${basename(user.path)}\` has come to use the skill \`${change.name}\`, so nothing was changed`,
          {
            help: "Take it out of that agent's `ingredients` first.",
          },
        );
      if (isDeleted && makeup.skill?.files.some(({ name }) => !edits.some(({ file }) => file === name)))
        throw changedSince(change.name);
      await writeEdits(
        ledger,
        makeup,
        checked,
        others.map(({ path }) => path),
        true,
      );
    });
    return conclude(ledger, review, change, 'rolled-back', who);
  });
}
