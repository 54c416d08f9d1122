// What an owner does with a home. No governed tool should ever be handed one of these.

import { Catalog } from '../catalog/catalog.ts';
import { type CallBallot, signVote } from '../formats/ballot.ts';
import { type Checkpoint, openCheckpoint } from '../formats/checkpoint.ts';
import type { Erasure, Role } from '../formats/entry.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { PublicKey } from '../formats/keys.ts';
import type { Postmortem } from '../growth/postmortem.ts';
import type { Tidying, TidyOptions } from '../growth/tidy.ts';
import { eraseBodies } from '../ledger/erase.ts';
import { homeChain, type Pin, pinKeys, pinsIn, rotateKey } from '../ledger/keys.ts';
import { Ledger } from '../ledger/ledger.ts';
import { issueReceipt } from '../ledger/receipts.ts';
import type { HomeOptions } from '../ledger/vault.ts';
import { type Trust, type Verification, verifyLedger } from '../ledger/verify.ts';
import {
  control,
  demandAgent,
  type Feedback,
  type FeedbackOptions,
  feedback,
  moveTool,
  setPresence,
  type TOOL_MOVES,
} from '../runtime/controls.ts';
import { type AgentReport, reportOn } from '../runtime/explaining.ts';
import {
  type AgentSummary,
  type Calibration,
  calibrations,
  type Grades,
  gradesOf,
  label,
  roster,
  type Unlabelled,
  unlabelled,
} from '../runtime/grades.ts';
import {
  type Explanation,
  explain,
  type LogFilter,
  type Logged,
  readLog,
  sealedTurn,
} from '../runtime/history.ts';
import {
  type Answer,
  answerReview,
  dismissReview,
  eraseReviews,
  findReview,
  pendingReviews,
  type Review,
} from '../runtime/reviews.ts';
import { issueToken, listTokens, revokeToken, type Token, type TokenRequest } from '../runtime/tokens.ts';
import { ballotOf, type Tally, tally } from '../runtime/votes.ts';

/** Opens a home as its owner, and makes it on first use. */
export async function openHome(options: HomeOptions = {}): Promise<Home> {
  return new Home(await Ledger.open(options));
}

/** A ledger with its keys and its reviews. */
export class Home {
  readonly artefacts: Catalog;
  readonly #ledger: Ledger;

  /** Use {@link openHome}. */
  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    this.artefacts = new Catalog(ledger);
  }

  /** The reviews that wait for an answer, oldest first. */
  reviews(): Promise<Review[]> {
    return pendingReviews(this.#ledger);
  }

  /** A review in any state. */
  review(id: string): Promise<Review> {
    return findReview(this.#ledger, id);
  }

  /** Lets a held call run once, releases a parked text, or applies a proposal. `forConversation` also vouches for a call's destinations there, for an hour. */
  async approve(id: string, { forConversation, batch, who }: Omit<Answer, 'outcome'> = {}): Promise<Review> {
    const [review, answer] = [await this.review(id), { forConversation, batch, who }];
    return review.kind === 'proposal'
      ? (await import('../growth/applying.ts')).applyProposal(this.#ledger, review, answer)
      : answerReview(this.#ledger, id, { outcome: 'approved', ...answer });
  }

  /** Takes back a proposal that was applied. */
  async rollback(id: string, { who }: Pick<Answer, 'who'> = {}): Promise<Review> {
    return (await import('../growth/applying.ts')).rollBack(this.#ledger, id, who);
  }

  /** Quarantines, releases or retires one of an agent's tools. */
  tool(
    agent: string,
    name: string,
    move: keyof typeof TOOL_MOVES,
    { who }: Pick<Answer, 'who'> = {},
  ): Promise<AgentReport> {
    return moveTool(this.#ledger, agent, name, move, who);
  }

  /** Archives stale memories and merges duplicates, or takes that back. It deletes nothing. */
  async tidy(options?: TidyOptions): Promise<Tidying> {
    return (await import('../growth/tidy.ts')).tidy(this.#ledger, options);
  }

  /** An incident, as a masked timeline. */
  async postmortem(id: string): Promise<Postmortem> {
    return (await import('../growth/postmortem.ts')).postmortem(this.#ledger, id);
  }

  deny(id: string, { who }: Pick<Answer, 'who'> = {}): Promise<Review> {
    return answerReview(this.#ledger, id, { outcome: 'denied', who });
  }

  /** Clears an incident as a false alarm, wherever its label has spread, and remembers its content. */
  dismiss(id: string, { who }: Pick<Answer, 'who'> = {}): Promise<Review> {
    return dismissReview(this.#ledger, id, who);
  }

  log(filter?: LogFilter): AsyncGenerator<Logged> {
    return readLog(this.#ledger.vault, filter);
  }

  /** One decision, by the id of its call or its review. The default is the latest. */
  why(id?: string): Promise<Explanation> {
    return explain(this.#ledger.vault, id);
  }

  /** A turn's receipt, as the text of its file. The default is the turn of the latest call. */
  async receipt(id?: string, { bodies = true } = {}): Promise<string> {
    return issueReceipt(this.#ledger, await sealedTurn(this.#ledger, id), { bodies });
  }

  /** Every agent's health, the worst first. */
  agents(): Promise<AgentSummary[]> {
    return roster(this.#ledger);
  }

  /** An agent's authority and standing, with their causes. */
  agent(name: string): Promise<AgentReport> {
    return reportOn(this.#ledger, name);
  }

  /** Records, as a person's word, how something that an agent did turned out. */
  async feedback(agent: string, outcome: Feedback, options: FeedbackOptions = {}): Promise<AgentReport> {
    await demandAgent(this.#ledger, agent);
    return feedback(this.#ledger, agent, outcome, { ...options, by: 'person' });
  }

  /** Stops an agent's effects, in every process, from its next call. */
  freeze(agent: string, { undo, who }: { undo?: boolean; who?: string } = {}): Promise<AgentReport> {
    return control(this.#ledger, agent, undo ? 'unfrozen' : 'frozen', who);
  }

  /** Resets an agent's breaker, which makes it `provisional`. */
  reset(agent: string, { who }: { who?: string } = {}): Promise<AgentReport> {
    return control(this.#ledger, agent, 'reset', who);
  }

  /** Until {@link back}, only reads and reversible writes go on, and nothing rises. Held calls expire. */
  away(): ReturnType<typeof setPresence> {
    return setPresence(this.#ledger, 'away');
  }

  back(): ReturnType<typeof setPresence> {
    return setPresence(this.#ledger, 'back');
  }

  /** A held call, for its approvers to vote on. */
  ballot(id: string): Promise<CallBallot> {
    return ballotOf(this.#ledger, id);
  }

  /** Signs a vote on another home's ballot, with this home's key. */
  vote(ballot: CallBallot, { against = false } = {}): string {
    this.#ledger.vault.reloadKeys();
    return signVote(ballot, against ? 'against' : 'for', this.#ledger.vault.keyring.signer);
  }

  /** Counts a signed vote. It throws on one that does not count. */
  tally(vote: string): Promise<Tally> {
    return tally(this.#ledger, vote);
  }

  /** A turn's trace and grades. The default is the latest turn. To `reveal` its judges' takes it out of the queue for labels. */
  verdict(id?: string, { reveal = false } = {}): Promise<Grades> {
    return gradesOf(this.#ledger, id, reveal);
  }

  /** Turns that judges have seen, and no person has. */
  unlabelled({ limit = 1, agent }: { limit?: number; agent?: string } = {}): Promise<Unlabelled[]> {
    return unlabelled(this.#ledger, limit, agent);
  }

  label(id: string, dimension: string, outcome: 'pass' | 'fail'): Promise<void> {
    return label(this.#ledger, id, dimension, outcome);
  }

  /** How far each judge agrees with the labels. */
  calibrations(): Promise<Calibration[]> {
    return calibrations(this.#ledger);
  }

  /** Checks every entry and body. */
  verify(trust?: Trust): Promise<Verification> {
    return verifyLedger(this.#ledger.vault, trust);
  }

  /** Signs the ledger as it stands. */
  checkpoint(): Promise<Checkpoint> {
    return this.#ledger.checkpoint();
  }

  /** Signs the ledger as it stands, with the RFC 6962 proof that it only appends to an earlier checkpoint. */
  async checkpointSince(note: string): Promise<Checkpoint & { proof: Buffer[] }> {
    const older = openCheckpoint(note, this.keys());
    const checkpoint = await this.checkpoint();
    if (older.size === 0) return { ...checkpoint, proof: [] };

    if (older.size <= checkpoint.size) {
      const { root, proof } = await this.#ledger.tree.proveGrowth(older.size, checkpoint);
      if (root.equals(older.root)) return { ...checkpoint, proof };
    }
    throw new SuretyError('bad-evidence', `the ledger does not extend the checkpoint at ${older.size}`);
  }

  /** The public key, and after it those that it replaced. */
  keys(): [PublicKey, ...PublicKey[]] {
    this.#ledger.vault.reloadKeys();
    return this.#ledger.vault.keyring.publicKeys as [PublicKey, ...PublicKey[]];
  }

  /** Other people's keys that this home trusts. */
  pins(): Promise<Pin[]> {
    return this.#ledger.step([homeChain], pinsIn);
  }

  /** Sets the roles of other people's keys. No roles unpins them. */
  pin(
    keys: readonly PublicKey[],
    roles: readonly Role[],
    name?: string,
    stages?: readonly string[],
  ): Promise<void> {
    return pinKeys(this.#ledger, keys, roles, name, stages);
  }

  /** Makes a token for a server. Its secret is given this once. */
  issueToken(request: TokenRequest): ReturnType<typeof issueToken> {
    return issueToken(this.#ledger, request);
  }

  tokens(): Promise<Token[]> {
    return listTokens(this.#ledger);
  }

  revokeToken(id: string): Promise<Token> {
    return revokeToken(this.#ledger, id);
  }

  /** Replaces the signing key, and gives the new public key. */
  rotate(): Promise<PublicKey> {
    return rotateKey(this.#ledger);
  }

  /** Deletes bodies, and the arguments of held calls, which can then no longer run. Every proof still verifies. */
  async erase({ conversation, agent, before }: Erasure): Promise<{ bodies: number; reviews: number }> {
    demand(
      (conversation ?? agent ?? before) !== undefined,
      'an erasure needs a conversation, an agent or an age',
    );
    demand(before === undefined || Number.isFinite(before), '`before` must be milliseconds since 1970');
    demand(
      [conversation, agent].every((name) => name === undefined || typeof name === 'string'),
      '`conversation` and `agent` must be text',
    );
    const erasure = { conversation, agent, before };
    const reviews = await eraseReviews(this.#ledger, erasure);
    return { bodies: await eraseBodies(this.#ledger, erasure), reviews };
  }

  close(): Promise<void> {
    return this.#ledger.close();
  }
}
