// The record: turns, the log, receipts, verification, keys and erasure.
import { z } from 'zod';
import { ROLES } from '../../formats/entry.ts';
import { demand } from '../../formats/errors.ts';
import { verifyEvidence } from '../../formats/evidence.ts';
import { parsePublicKeys } from '../../formats/keys.ts';
import { keysBelieved } from '../../runtime/believed.ts';
import { chainOfConversation } from '../../runtime/conversation.ts';
import { findTurns, searchBack, textsOf } from '../../runtime/finding.ts';
import { findTurn, logged, sealedTurn } from '../../runtime/history.ts';
import { Stories } from '../../runtime/story.ts';
import { eventsFrom } from '../events.ts';
import {
  ADMIN,
  AUDITORS,
  LARGE,
  name,
  nothing,
  pageOf,
  paging,
  READERS,
  REVIEWERS,
  route,
} from '../route.ts';
import * as shapes from '../shapes.ts';

export const LEDGER_ROUTES = [
  route({
    at: 'GET /v1/turns',
    roles: READERS,
    summary: 'Turns, the latest first. A page of a search may be short or empty, and still have a next',
    query: z.strictObject({
      ...paging,
      agent: name.optional(),
      q: name.optional().describe("Words, or a turn's or a conversation's id."),
    }),
    reply: pageOf(
      z.looseObject({
        turn: z.string(),
        agent: z.string(),
        conversation: z.string(),
        time: z.iso.datetime(),
      }),
    ),
    handle: ({ query: { agent, q, cursor, limit } }, { ledger }) =>
      findTurns(ledger.vault, { agent, words: q, before: cursor, limit }),
  }),
  route({
    at: 'GET /v1/turns/{turn}',
    roles: READERS,
    summary: 'One turn: its stages, steps, verdict, findings and reviews',
    reply: z.looseObject({
      turn: z.string(),
      strip: z.array(z.object({ name: z.string(), state: z.string(), text: z.string() })),
      unsupported: shapes.spans,
    }),
    handle: ({ param }, { ledger, served }) => new Stories(ledger, served.policy).of(param('turn')),
  }),
  route({
    at: 'GET /v1/turns/{turn}/verdict',
    roles: READERS,
    summary: "A turn's whole trace, with its grades",
    reply: z.looseObject({ turn: z.string(), trace: z.looseObject({}) }),
    handle: ({ param }, { home }) => home.verdict(param('turn')),
  }),
  route({
    at: 'GET /v1/turns/{turn}/receipt',
    roles: READERS,
    summary: "A sealed turn's receipt",
    query: z.strictObject({ bodies: z.stringbool().default(true) }),
    reply: z.looseObject({ format: z.string(), entries: z.array(z.looseObject({})) }),
    async handle({ param, query }, { ledger, home }) {
      const { conversation = '', turn = '' } = (await findTurn(ledger.vault, param('turn'))).entry;
      const chain = chainOfConversation(conversation);
      demand(
        !(await ledger.step([chain], (page) => page.state(chain).turns.has(turn))),
        `turn ${turn} is still open: wait for it, or cut it`,
      );
      return new Response(await home.receipt(turn, query), {
        headers: { 'content-type': 'application/json' },
      });
    },
  }),
  route({
    at: 'POST /v1/turns/{turn}/cut',
    roles: REVIEWERS,
    summary: 'Seal a turn that its agent has left open',
    reply: nothing,
    handle: async ({ param }, { ledger }) => void (await sealedTurn(ledger, param('turn'))),
  }),
  route({
    at: 'GET /v1/calls/{call}',
    roles: READERS,
    summary: 'Explain a decision',
    reply: z.looseObject({ call: shapes.logged, review: z.array(shapes.logged) }),
    handle: ({ param }, { home }) => home.why(param('call')),
  }),
  route({
    at: 'GET /v1/log',
    roles: READERS,
    summary:
      'Entries with their bodies, the latest first. A page may be short or empty, and still have a next',
    query: z.strictObject({
      ...paging,
      from: z.coerce
        .number()
        .int()
        .min(0)
        .optional()
        .describe('Gives every entry from this position on, the oldest first.'),
      ...Object.fromEntries(
        ['agent', 'conversation', 'turn', 'type', 'tool', 'decision'].map((key) => [key, name.optional()]),
      ),
    }),
    reply: pageOf(shapes.logged),
    async handle({ query: { cursor, limit, from, ...codes } }, { ledger: { vault } }) {
      const texts = textsOf(codes);
      demand(from === undefined || texts.length === 0, '`from` takes no filter');
      const { items, next } =
        from === undefined
          ? await searchBack(vault, { texts, limit }, cursor)
          : {
              items: (await vault.store.readRows(from, limit)).map((row) => vault.read(row)),
              next: undefined,
            };
      return { items: await Promise.all(items.map((placed) => logged(vault, placed))), next };
    },
  }),
  route({
    at: 'GET /v1/events',
    roles: READERS,
    summary:
      'Server-sent events: the codes of each new entry, with its position as the id. `Last-Event-ID` goes on from one',
    reply: 'text/event-stream',
    handle: eventsFrom,
  }),
  route({
    at: 'POST /v1/trust/verify',
    roles: READERS,
    summary: 'Check a receipt, an audit report or a signed statement',
    body: z.strictObject({
      evidence: z.string().describe('The text of its file.'),
      key: z
        .string()
        .optional()
        .describe("The public keys to trust. The default is the server's own, and those that it has pinned."),
    }),
    limit: LARGE,
    reply: shapes.verification,
    handle: async ({ body: { evidence, key } }, { home }) =>
      verifyEvidence(evidence, key === undefined ? await keysBelieved(home, evidence) : parsePublicKeys(key)),
  }),
  route({
    at: 'POST /v1/ledger/verify',
    roles: AUDITORS,
    summary: 'Check every entry and body',
    body: z.strictObject({
      checkpoint: z.string().optional().describe('One that was kept elsewhere.'),
      key: z.string().optional().describe('The public keys that must have signed.'),
    }),
    reply: shapes.verification,
    handle: ({ body: { checkpoint, key } }, { home }) =>
      home.verify({ checkpoint, keys: key === undefined ? key : parsePublicKeys(key) }),
  }),
  route({
    at: 'POST /v1/ledger/checkpoint',
    roles: READERS,
    summary: 'Sign the ledger as it stands',
    body: z.strictObject({
      since: z.string().optional().describe('An earlier checkpoint, which this one is proven to extend.'),
    }),
    reply: z.looseObject({
      size: z.int(),
      root: z.string(),
      note: z.string(),
      proof: z.array(z.string()).optional(),
    }),
    async handle({ body: { since } }, { home }) {
      const { origin, size, root, note, proof } = since
        ? await home.checkpointSince(since)
        : { ...(await home.checkpoint()), proof: undefined };
      return {
        origin,
        size,
        root: root.toString('base64'),
        note,
        proof: proof?.map((node) => node.toString('base64')),
      };
    },
  }),
  route({
    at: 'POST /v1/ledger/erase',
    roles: ADMIN,
    summary: 'Delete the bodies that match every field given',
    body: z.strictObject({
      conversation: name.optional(),
      agent: name.optional(),
      before: z.int().optional().describe('Milliseconds since 1970.'),
    }),
    reply: z.object({ bodies: z.int(), reviews: z.int() }),
    handle: ({ body }, { home }) => home.erase(body),
  }),
  route({
    at: 'GET /v1/keys',
    roles: READERS,
    summary: 'The public key, those that it replaced, and those that are pinned',
    reply: z.object({
      key: z.string(),
      retired: z.array(z.string()),
      pins: z.array(z.looseObject({ key: z.string() })),
    }),
    async handle(_, { home }) {
      const [key, ...retired] = home.keys().map(({ text }) => text);
      return { key, retired, pins: (await home.pins()).map((pin) => ({ ...pin, key: pin.key.text })) };
    },
  }),
  route({
    at: 'POST /v1/keys/pins',
    roles: ADMIN,
    summary: "Set the roles of somebody else's keys. No roles unpins them",
    body: z.strictObject({
      key: z.string(),
      roles: z.array(z.enum(ROLES)),
      name: name.optional(),
      stages: z.array(name).optional(),
    }),
    reply: nothing,
    handle: ({ body }, { home }) => home.pin(parsePublicKeys(body.key), body.roles, body.name, body.stages),
  }),
  route({
    at: 'POST /v1/keys/rotate',
    roles: ADMIN,
    summary: 'Replace the signing key, on SQLite',
    reply: z.object({ key: z.string() }),
    async handle(_, { home, ledger }) {
      demand(
        !ledger.vault.store.isShared,
        'other servers would not have the new key: stop them, run `surety key rotate`, and copy `key.json`',
      );
      return { key: (await home.rotate()).text };
    },
  }),
];
