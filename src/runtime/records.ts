// What the library needs of the place where an agent's record is kept: a home, or a server.
import { SuretyError } from '../formats/errors.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { booksOf } from './books.ts';
import { type Feedback, type FeedbackOptions, feedback } from './controls.ts';
import { type AgentReport, reportOn } from './explaining.ts';
import { Gate } from './gate.ts';
import { Panel } from './judges.ts';
import type { SuretyOptions } from './options.ts';
import { Places } from './places.ts';
import { resumedFrom } from './resuming.ts';
import { findReview, type Review, takeReleased } from './reviews.ts';
import type { Turn } from './turn.ts';
import { Verdicts } from './verdicts.ts';

/** One agent's record. */
export interface Records {
  readonly gate: Gate;
  review(id: string): Promise<Review>;
  /** Closes the review of a text that was released. False if it was not, or has been taken. */
  take(review: Review): Promise<boolean>;
  /** A new turn, in the run that a call was held in. */
  resuming(review: Review): Promise<Turn>;
  feedback(outcome: Feedback, options: FeedbackOptions): Promise<AgentReport>;
  authority(): Promise<AgentReport>;
  close(): Promise<void>;
}

/** The gates that are open in this process, since a sub-agent's call is resumed under its parent's too. */
const open = new Set<WeakRef<Gate>>();

/** Opens an agent's record in a home. */
export async function recordsAtHome(policy: Policy, options: SuretyOptions): Promise<Records> {
  const panel = await Panel.of(policy);
  const ledger = await Ledger.open(options);
  const { vault } = ledger;
  const verdicts = new Verdicts(ledger, policy, panel, options.scorers);
  const gate = new Gate(policy, booksOf(ledger), new Places(policy, vault.folder), { ...options, verdicts });
  const held = new WeakRef(gate);
  open.add(held);

  async function gateOf(agent: string): Promise<Gate> {
    const found = [gate, ...[...open].reverse().map((each) => each.deref())].find(
      (each) => each?.policy.agent === agent && each.books.vault?.folder === vault.folder,
    );
    if (found) return found;
    throw new SuretyError('not-found', `the call was made under \`${agent}\`, whose rights still bind it`, {
      help: 'Open that agent in this process too.',
    });
  }

  return {
    gate,
    review: (id) => findReview(ledger, id),
    take: (review) => takeReleased(ledger, review),
    resuming: async ({ turn }) => gate.turn(await resumedFrom(vault, turn, gateOf)),
    feedback: (outcome, given) => feedback(ledger, policy.agent, outcome, { ...given, by: 'application' }),
    authority: () => verdicts.settle().then(() => reportOn(ledger, policy.agent)),
    async close() {
      open.delete(held);
      await verdicts.settle();
      await ledger.close();
    },
  };
}
