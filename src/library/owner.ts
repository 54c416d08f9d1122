// What an owner does with a home, done through a server.

import type { Line } from '../client/line.ts';
import { logAt } from '../client/log.ts';
import type { Checkpoint } from '../formats/checkpoint.ts';
import { demand } from '../formats/errors.ts';
import { parsePublicKeys } from '../formats/keys.ts';
import type { Pin } from '../ledger/keys.ts';
import type { Paged } from '../runtime/finding.ts';
import type { Home } from './home.ts';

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
  | ('rollback' | 'tool' | 'tidy' | 'postmortem')
  | ('why' | 'verdict' | 'receipt' | 'erase' | 'log' | 'verify' | 'pins' | 'pin' | 'rotate')
> & {
  keys(): Keys | Promise<Keys>;
  checkpoint(): Promise<Signed>;
  checkpointSince(note: string): Promise<Signed>;
};

type Keys = ReturnType<Home['keys']>;
type Signed = Omit<Checkpoint, 'signer'> & { readonly proof?: Buffer[] };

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

async function keysAt(line: Line): Promise<{ own: Keys; pins: Pin[] }> {
  const { key, retired, pins } = await line.ask<{
    key: string;
    retired: string[];
    pins: (Omit<Pin, 'key'> & { key: string })[];
  }>('GET /v1/keys');
  return {
    own: parsePublicKeys([key, ...retired].join('\n')) as Keys,
    pins: pins.flatMap((pin) => parsePublicKeys(pin.key).map((key) => ({ ...pin, key }))),
  };
}

async function checkpointAt(line: Line, since?: string): Promise<Signed> {
  const { root, proof, ...rest } = await line.ask<
    Omit<Signed, 'root' | 'proof'> & { root: string; proof?: string[] }
  >('POST /v1/ledger/checkpoint', { since });
  const bytes = (text: string): Buffer => Buffer.from(text, 'base64');
  return { ...rest, root: bytes(root), proof: proof?.map(bytes) };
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
    rollback: (id) => line.ask(`POST ${REVIEWS}/${part(id)}/rollback`),
    tool: (agent, tool, move) => line.ask(`POST /v1/agents/${part(agent)}/tools`, { tool, move }),
    tidy: ({ agent, dryRun, undo } = {}) =>
      line.ask('POST /v1/memory/tidy', { agent, dryRun, undo }, { seconds: 3600 }),
    postmortem: (id) => line.ask(`GET /v1/postmortems/${part(id)}`),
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
    log: (filter) => logAt(line, filter),
    async verify({ keys, checkpoint } = {}) {
      const key = keys?.map(({ text }) => text).join('\n');
      return line.ask('POST /v1/ledger/verify', { key, checkpoint }, { seconds: 3600 });
    },
    checkpoint: () => checkpointAt(line),
    checkpointSince: (note) => checkpointAt(line, note),
    keys: async () => (await keysAt(line)).own,
    pins: async () => (await keysAt(line)).pins,
    pin: (keys, roles, name, stages) =>
      line.ask('POST /v1/keys/pins', { key: keys.map(({ text }) => text).join('\n'), roles, name, stages }),
    async rotate() {
      await line.ask('POST /v1/keys/rotate');
      return (await keysAt(line)).own[0];
    },
    erase: ({ conversation, agent, before }) =>
      line.ask('POST /v1/ledger/erase', { conversation, agent, before }, { seconds: 3600 }),
  };
}
