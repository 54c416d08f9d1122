// What a person or the application tells Surety about an agent, and about themselves.

import type { Stamp } from '../formats/entry.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { suggest } from '../policy/suggest.ts';
import { ABSENCE, AGENT_CHAINS, BREAKER, chainOfAgent } from './agent.ts';
import { codeOf } from './body.ts';
import { booksOf } from './books.ts';
import { type AgentReport, reportIn } from './explaining.ts';
import { findTurn } from './history.ts';
import { expire, settle, stampOf } from './holding.ts';
import { noteSign, presence } from './presence.ts';
import { stage } from './upkeep.ts';
import { weigh } from './weighing.ts';

/** How something turned out. `harm` drops a standing, and a confirmed `breach` drops to the floor. */
export const FEEDBACK = ['good', 'bad', 'harm', 'breach'] as const;
/** One of {@link FEEDBACK}. */
export type Feedback = (typeof FEEDBACK)[number];

/** What feedback is about. */
export interface FeedbackOptions {
  /** The id of a turn, or of one of its calls. The same feedback on one turn counts once. */
  readonly turn?: string;
  readonly note?: string;
}

/** The names of the agents that have a record. */
async function agentsIn({ vault }: Ledger): Promise<string[]> {
  return (await vault.store.listChains(AGENT_CHAINS)).map((name) => name.slice(AGENT_CHAINS.length));
}

/** A freeze or a harm that went to a misspelt name would leave the real agent as it was. */
export async function demandAgent(ledger: Ledger, agent: string): Promise<void> {
  const known = await agentsIn(ledger);
  if (!known.includes(agent))
    throw new SuretyError('not-found', `no agent called \`${agent}\` has run here`, {
      help: known.length > 0 ? suggest(String(agent), known) : undefined,
    });
}

/** Records an outcome. */
export async function feedback(
  ledger: Ledger,
  agent: string,
  outcome: Feedback,
  { turn, note, by }: FeedbackOptions & { by: 'person' | 'application' },
): Promise<AgentReport> {
  demand(FEEDBACK.includes(outcome), `an outcome is one of ${FEEDBACK.join(', ')}`);
  demand(
    [turn, note].every((each) => each === undefined || typeof each === 'string'),
    '`turn` and `note` must be text',
  );
  const start = turn === undefined ? undefined : (await findTurn(ledger.vault, turn)).entry;
  demand(
    !start || start.agent === agent,
    `turn ${turn} is one of \`${start?.agent}\`, and not of \`${agent}\``,
  );

  const stamp: Stamp = start ? stampOf(start) : { agent };
  const subject = { books: booksOf(ledger), stamp, agent: chainOfAgent(agent) };
  const body = note === undefined ? undefined : subject.books.body({ note });
  return ledger.step([subject.agent, presence], (page) => {
    if (by === 'person') noteSign(page);
    weigh(page, subject, { signal: outcome === 'good' ? 'confirmed' : outcome, by }, body);
    page.sync();
    return reportIn(page, agent);
  });
}

/** Freezes an agent's effects, lets them go on, or resets an agent that has fallen to `at-risk`. */
export async function control(
  ledger: Ledger,
  agent: string,
  outcome: 'frozen' | 'unfrozen' | 'reset',
  who?: string,
): Promise<AgentReport> {
  await demandAgent(ledger, agent);
  const chain = chainOfAgent(agent);
  return ledger.step([chain, presence], (page) => {
    const { career, reviews } = page.state(chain);
    if (outcome === 'reset') {
      const { isTripped, place } = career.authority;
      demand(
        isTripped || place.standing === 'at-risk',
        `the breaker of \`${agent}\` has not tripped, so there is nothing to reset`,
      );
      demand(!page.state(presence).isAway, 'nothing rises while the owner is away: run `surety back` first');
      for (const review of reviews.values())
        if (review.opened.found?.[BREAKER]) settle(page, chain, review, 'used');
    }
    noteSign(page);
    page.append(chain, { agent }, { type: 'control', outcome, who });
    page.sync();
    return reportIn(page, agent);
  });
}

/** What a person can do with a tool, and the stage that each leads to. */
export const TOOL_MOVES = { quarantine: 'quarantined', release: 'active', retire: 'retired' } as const;

/** Moves one of an agent's tools to another stage. */
export async function moveTool(
  ledger: Ledger,
  agent: string,
  name: string,
  move: keyof typeof TOOL_MOVES,
  who?: string,
): Promise<AgentReport> {
  await demandAgent(ledger, agent);
  demand(
    typeof name === 'string' && Object.hasOwn(TOOL_MOVES, move),
    `a tool is given by its name, with one of ${Object.keys(TOOL_MOVES).join(', ')}`,
  );
  const [chain, tool] = [chainOfAgent(agent), codeOf(name)];
  return ledger.step([chain, presence], (page) => {
    const { career, growth, tools } = page.state(chain);
    demand(
      career.terms?.grows === true,
      `the tools of \`${agent}\` have no stages: its policy needs \`growth: {}\``,
    );
    // A misspelt name would leave the real tool as it was.
    const known = [...growth.lives.keys(), ...tools.keys()];
    if (!known.includes(tool))
      throw new SuretyError('not-found', `\`${agent}\` has not been seen with a tool called \`${name}\``, {
        help: `${suggest(tool, known)} A \`deny\` rule stops any tool.`.trim(),
      });
    noteSign(page);
    stage(page, { agent: chain, stamp: { agent } }, { tool, stage: TOOL_MOVES[move], cause: 'person', who });
    return reportIn(page, agent);
  });
}

/** Records that the owner is away, which closes the held calls, or is back. It says how many it closed. */
export async function setPresence(
  ledger: Ledger,
  outcome: 'away' | 'back',
): Promise<{ away: boolean; expired: number }> {
  const chains = (await agentsIn(ledger)).map(chainOfAgent);
  return ledger.step([presence, ...chains], (page) => {
    let expired = 0;
    for (const chain of chains) {
      expire(page, chain);
      for (const review of page.state(chain).reviews.values()) {
        const isHeld =
          outcome === 'away' && review.opened.kind === 'call' && review.answer?.outcome !== 'denied';
        if (isHeld || review.opened.found?.[ABSENCE])
          settle(page, chain, review, isHeld ? 'expired' : 'used');
        if (isHeld) expired += 1;
      }
    }
    page.append(presence, {}, { type: 'presence', outcome });
    page.sync();
    return { away: outcome === 'away', expired };
  });
}
