// The smaller things that the library and the proxy do in a turn. Each can only record, label or tighten.

import { z } from 'zod';
import { DATA_LABELS } from '../../formats/entry.ts';
import { HALF_LIVES, type MemoryKind } from '../../formats/growth.ts';
import { parsedJson } from '../../formats/json.ts';
import { codeOf } from '../../runtime/body.ts';
import { REPORT } from '../../runtime/documents.ts';
import { DOUBT } from '../../runtime/doubts.ts';
import { SEE, WERE_SEEN } from '../../runtime/hosted.ts';
import { ADMIT } from '../../runtime/knowledge.ts';
import { MEMORY } from '../../runtime/pinning.ts';
import { JOIN, LEAVE, PEERS, PIN } from '../../runtime/proxies.ts';
import { ISSUE, LOOK_UP } from '../../runtime/pseudonyms.ts';
import { SEARCH } from '../../runtime/searches.ts';
import type { Act } from '../../runtime/turn.ts';
import { AGENT, json, LARGE, name, type Route, route } from '../route.ts';
import * as shapes from '../shapes.ts';
import { refusalJson, turnOf } from './turns.ts';

const text = z.string();
const texts = z.array(text);
const count = z.int().min(0);
const address = z.strictObject({ place: text, name: text });

function acting<In>({ name, run }: Act<NoInfer<In>, unknown>, summary: string, input: z.ZodType<In>): Route {
  return route({
    at: `POST /v1/turns/{turn}/acts/${name}`,
    roles: AGENT,
    summary: `For Surety's own clients: ${summary}`,
    body: z.strictObject({ input }),
    limit: LARGE,
    reply: z.object({ output: json.optional() }),
    handle: async (asked, site) => ({ output: await run(await turnOf(asked, site), asked.body.input as In) }),
  });
}

export const ACT_ROUTES = [
  acting(
    {
      name: 'input',
      async run(turn, { source, labels, content, channel, ungoverned, document, isKnowledge }) {
        const { provenance } = isKnowledge ? await turn.act(ADMIT, { source, data: labels.data }) : {};
        const screened = await turn.input(source, labels, content, channel, {
          ungoverned,
          document,
          provenance,
        });
        return { ...screened, flagged: screened.flagged && [...screened.flagged] };
      },
    },
    'record something that reaches the model',
    z.strictObject({
      source: text,
      labels: shapes.labels,
      content: json.optional(),
      channel: shapes.channel.nullable(),
      ungoverned: z.literal(true).optional(),
      document: z
        .strictObject({ score: z.number().min(0).max(1).optional(), date: z.int().optional() })
        .optional(),
      isKnowledge: z.boolean().optional(),
    }),
  ),
  acting(
    { name: 'screen', run: (turn, { source, content, channel }) => turn.screen(source, content, channel) },
    'screen something that the model reads as it is',
    z.strictObject({ source: text, content: json.optional(), channel: shapes.channel }),
  ),
  acting(
    {
      name: 'note',
      run: (turn, codes) =>
        turn.note(codes.type === 'plan' ? { ...codes, steps: codes.steps.map(codeOf) } : codes),
    },
    'record a plan or a retrieval',
    z.discriminatedUnion('type', [
      z.strictObject({ type: z.literal('plan'), steps: texts.max(200) }),
      z.strictObject({ type: z.literal('retrieval'), count }),
    ]),
  ),
  acting(
    {
      name: 'halt',
      async run(turn, used) {
        turn.used(used);
        const refusal = await turn.halt();
        return refusal && refusalJson(refusal);
      },
    },
    'count tokens, and say whether the run must stop',
    shapes.tokens,
  ),
  acting(DOUBT, 'say why the conversation is uncertain', text.min(1)),
  acting(WERE_SEEN, 'say which messages the conversation has recorded', texts),
  acting(SEE, 'note messages as recorded', texts),
  acting(
    ADMIT,
    'say whether a document may be read',
    z.strictObject({ source: text, data: z.enum(DATA_LABELS).optional() }),
  ),
  acting(REPORT, 'record what a check of a document found', shapes.report),
  acting(SEARCH, 'note what a query found', z.strictObject({ query: text, sources: texts })),
  acting(
    ISSUE,
    'issue pseudonyms',
    z.array(z.strictObject({ type: text.regex(/^[\w-]{0,40}$/), value: text, keepsForm: z.boolean() })),
  ),
  acting(LOOK_UP, 'restore pseudonyms', texts),
  acting(
    PIN,
    "pin tools' definitions",
    z.array(z.strictObject({ name: text, digest: name, value: z.json() })),
  ),
  acting(PEERS, "list the agent's proxies on a host", name),
  acting(JOIN, 'join them', z.strictObject({ host: name, pid: count, ended: z.array(count) })),
  acting(
    MEMORY.write,
    "pin a memory's new value",
    address.extend({
      key: text,
      text: text.refine((each) => parsedJson(each) !== undefined, 'must be JSON').optional(),
      kind: z.enum(Object.keys(HALF_LIVES) as MemoryKind[]).optional(),
      stated: z.boolean().optional(),
    }),
  ),
  acting(MEMORY.stored, 'note that its store took it', address.extend({ key: text, write: count })),
  acting(
    MEMORY.read,
    'check a value that was read',
    address.extend({
      key: text,
      text: text.optional(),
      attempt: count,
      recalled: z.literal(true).optional(),
    }),
  ),
  acting(MEMORY.ages, "give values' kinds and ages", address.extend({ keys: texts })),
  acting(MEMORY.isShort, 'say whether a key is missing', address.extend({ keys: texts })),
  acting(MEMORY.snapshot, 'mark a memory as it stands', address),
  acting(
    MEMORY.verify,
    'check a whole store',
    address.extend({ texts: z.array(z.tuple([text, text])), snapshot: text.optional(), attempt: count }),
  ),
  acting(MEMORY.log, "list a memory's operations", address.extend({ from: count })),
  acting(LEAVE, 'leave them', z.null()),
];
