// What an owner does with a home, done through a server.
import { demand } from '../formats/errors.ts';
import type { Paged } from '../runtime/finding.ts';
import type { Home } from '../runtime/home.ts';
import type { Line } from './line.ts';

/** The part of a home that a server's token can stand in for. */
export type Owner = Pick<
  Home,
  | (
      | 'reviews'
      | 'review'
      | 'approve'
      | 'deny'
      | 'dismiss'
      | 'ballot'
      | 'tally'
      | 'label'
      | 'unlabelled'
      | 'calibrations'
    )
  | (
      | 'agents'
      | 'agent'
      | 'feedback'
      | 'freeze'
      | 'reset'
      | 'away'
      | 'back'
      | 'issueToken'
      | 'tokens'
      | 'revokeToken'
    )
  | ('why' | 'verdict' | 'receipt' | 'erase')
>;

const REVIEWS = '/v1/assurance/reviews';
const part = encodeURIComponent;

/** Every item of a list that comes in pages. */
export async function everything<Item>(line: Line, path: string): Promise<Item[]> {
  const items: Item[] = [];
  for (let cursor: string | undefined = '0'; cursor !== undefined; ) {
    const page: Paged<Item> = await line.ask(`GET ${path}?limit=200&cursor=${cursor}`);
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

function named(id: string | undefined): string {
  demand(id !== undefined, 'through a server, give the id: there is no one latest turn');
  return part(id);
}

/** The owner's side of a server. */
export function ownerAt(line: Line): Owner {
  return {
    reviews: () => everything(line, REVIEWS),
    review: (id) => line.ask(`GET ${REVIEWS}/${part(id)}`),
    approve: (id, { forConversation, batch } = {}) =>
      line.ask(`POST ${REVIEWS}/${part(id)}/approve`, { forConversation, batch }),
    deny: (id) => line.ask(`POST ${REVIEWS}/${part(id)}/reject`),
    dismiss: (id) => line.ask(`POST ${REVIEWS}/${part(id)}/dismiss`),
    ballot: (id) => line.ask(`GET ${REVIEWS}/${part(id)}/ballot`),
    tally: (vote) => line.ask('POST /v1/assurance/votes', { vote }),
    label: (id, dimension, outcome) => line.ask(`POST /v1/turns/${part(id)}/labels`, { dimension, outcome }),
    unlabelled: async ({ limit = 1, agent } = {}) =>
      (
        await line.ask<{ items: [] }>(
          `GET /v1/assurance/labels?${new URLSearchParams({ limit: `${limit}`, ...(agent && { agent }) })}`,
        )
      ).items,
    calibrations: () => everything(line, '/v1/assurance/judges'),
    agents: () => everything(line, '/v1/agents'),
    agent: (name) => line.ask(`GET /v1/trust/agent/${part(name)}`),
    feedback: (name, outcome, { turn, note } = {}) =>
      line.ask(`POST /v1/agents/${part(name)}/feedback`, { outcome, turn, note }),
    freeze: (name, { undo } = {}) => line.ask(`POST /v1/agents/${part(name)}/freeze`, { undo }),
    reset: (name) => line.ask(`POST /v1/agents/${part(name)}/reset`),
    away: () => line.ask('POST /v1/presence', { away: true }),
    back: () => line.ask('POST /v1/presence', { away: false }),
    issueToken: ({ role, name, days, link }) => line.ask('POST /v1/tokens', { role, name, days, link }),
    tokens: () => everything(line, '/v1/tokens'),
    revokeToken: (id) => line.ask(`DELETE /v1/tokens/${part(id)}`),
    why: async (id) => line.ask(`GET /v1/calls/${named(id)}`),
    verdict: async (id, { reveal } = {}) =>
      line.ask(reveal ? `POST /v1/turns/${named(id)}/reveal` : `GET /v1/turns/${named(id)}/verdict`),
    receipt: async (id, { bodies = true } = {}) =>
      String(await line.bytes(`GET /v1/turns/${named(id)}/receipt?bodies=${bodies}`)),
    erase: ({ conversation, agent, before }) =>
      line.ask('POST /v1/ledger/erase', { conversation, agent, before }, { seconds: 3600 }),
  };
}
