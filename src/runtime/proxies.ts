// What the runtime does for a proxy beyond turns: it pins tools' definitions, and knows which proxies are live.

import { hash } from 'node:crypto';
import { hostname } from 'node:os';
import { hasCode } from '../formats/errors.ts';
import { isObject, type Json } from '../formats/json.ts';
import { joined } from '../policy/labels.ts';
import { codeOf } from './body.ts';
import type { Act, Turn } from './turn.ts';
import { stage } from './upkeep.ts';

/** A tool's definition, as its server gave it. */
export interface Definition {
  readonly name: string;
  readonly digest: string;
  readonly value: Json;
}

/** A definition with its digest. Unlike canonical JSON, this takes whatever a server can send. */
export function definitionOf(name: string, value: Json): Definition {
  const text = JSON.stringify(value, (_, item: Json) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
  return { name, value, digest: hash('sha256', text, 'base64') };
}

/** Pins the definitions that are new, records those that differ from the last seen, and names the unaccepted. */
export const PIN: Act<readonly Definition[], string[]> = { name: 'pin', run: pinDefinitions };

function pinDefinitions(turn: Turn, definitions: readonly Definition[]): Promise<string[]> {
  return turn.step(
    (page, { agent, stamp, books, policy }) =>
      definitions.flatMap(({ name, digest, value }) => {
        const tool = codeOf(name);
        const pins = page.state(agent).tools.get(tool);
        const isAccepted = pins?.accepted.has(digest) ?? true;
        if (pins?.latest !== digest) {
          const outcome = isAccepted ? 'pinned' : 'changed';
          page.append(
            agent,
            stamp,
            { type: 'tool', tool, definition: digest, outcome },
            books.body({ definition: value }),
          );
          if (!isAccepted && policy.growth)
            stage(page, { agent, stamp }, { tool, stage: 'quarantined', cause: 'changed' });
          page.sync();
        }
        return isAccepted ? [] : [name];
      }),
    [turn.gate.agent],
  );
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}

/** Gives the process ids of the agent's proxies on a host. */
export const PEERS: Act<string, number[]> = {
  name: 'peers',
  run: ({ gate: { books, agent } }, host) =>
    books.step([agent], (page) =>
      [...page.state(agent).peers.values()].flatMap((peer) =>
        peer.host === books.hash(`host\n${host}`) ? peer.pid : [],
      ),
    ),
};

/** Joins the agent's proxies, and forgets those on its host that have `ended`. */
export const JOIN: Act<{ host: string; pid: number; ended: readonly number[] }, void> = {
  name: 'join',
  run: (turn, { host: name, pid, ended }) =>
    turn.step(
      (page, { agent, stamp, books, conversation }) => {
        const host = books.hash(`host\n${name}`);
        let { labels } = page.state(conversation);

        for (const [id, peer] of page.state(agent).peers) {
          if (peer.host !== host || !ended.includes(peer.pid)) labels = joined(labels, peer.labels);
          else page.append(agent, { ...stamp, conversation: id, turn: undefined }, { type: 'leave' });
        }
        page.append(agent, stamp, { type: 'join', host, pid, labels });
      },
      [turn.gate.agent],
    ),
};

/** Leaves them again. */
export const LEAVE: Act<null, void> = {
  name: 'leave',
  run: ({ gate: { books, agent, policy }, conversation }) =>
    books.step([agent], (page) => {
      if (!page.state(agent).peers.has(conversation)) return;
      page.append(
        agent,
        { agent: policy.agent, conversation, mode: policy.mode === 'observe' ? 'observe' : 'enforce' },
        { type: 'leave' },
      );
    }),
};

/** Joins the agent's live proxies, which feed one model and so share their labels. */
export async function joinPeers(turn: Turn): Promise<void> {
  const host = hostname();
  const ended = (await turn.act(PEERS, host)).filter((pid) => !isRunning(pid));
  await turn.act(JOIN, { host, pid: process.pid, ended });
}
