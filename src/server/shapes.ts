// The schemas of what several routes take or give. A reply may gain fields.
import { z } from 'zod';
import { ARTEFACT_KINDS } from '../formats/badge.ts';
import { TOKEN_ROLES } from '../formats/codes.ts';
import { DATA_LABELS } from '../formats/entry.ts';
import { STANDINGS } from '../formats/standing.ts';
import { CHANNELS } from '../guards/finding.ts';
import { json, name } from './route.ts';

const text = z.string();
const texts = z.array(text);
const path = text.max(8192);
const paths = z.array(path).max(10_000);
const count = z.int().min(0);
const badgeState = z.enum(['signed', 'changed', 'unsigned']);
const standing = { agent: text, authority: z.number(), standing: z.enum(STANDINGS), badge: badgeState };

export const tokens = z.strictObject({ input: count, output: count });
export const labels = z.strictObject({ untrusted: z.boolean(), data: z.enum(DATA_LABELS) });
export const channel = z.enum(CHANNELS);

/** What a guard on the agent's side found. It cannot pass for one of the server's own notices. */
export const report = z.strictObject({
  channel: z.enum([...CHANNELS, 'context']),
  source: text.optional(),
  found: z.record(
    text.regex(/^(?:injection|pii|secret|toxicity|exfil|source|context)\/[\w -]{1,50}$/),
    count,
  ),
  action: z.enum(['recorded', 'flagged', 'quarantined', 'refused']),
  content: text.optional(),
  parked: text.optional(),
});

export const survey = z
  .strictObject({
    own: z.strictObject({ all: paths, secret: paths, fixed: paths.optional() }),
    roots: paths,
    starts: z
      .array(path.startsWith('/').or(path.regex(/^\w:/)))
      .min(1)
      .max(1000),
    home: path,
    paths: z.array(z.tuple([text, z.strictObject({ real: paths, written: paths })])),
    globs: z.array(z.tuple([text, paths])),
    expansions: z.array(z.tuple([text, path])),
  })
  .describe("What the agent's file system says of the call's paths. Surety's own clients send it.");

export const findings = z.array(z.looseObject({ kind: text, type: text, start: count, end: count }));
export const spans = z.array(z.looseObject({ kind: text, start: count, end: count }));

export const review = z.looseObject({
  id: text,
  kind: text.describe('`call`, `text`, `incident` or `proposal`.'),
  status: z.enum([
    'pending',
    'approved',
    'denied',
    'used',
    'expired',
    'replaced',
    'erased',
    'dismissed',
    'applied',
    'failed',
    'rolled-back',
  ]),
  tool: text,
  class: z.enum(['B', 'C']),
  agent: text,
  turn: text,
  opened: z.iso.datetime(),
  arguments: text.optional().describe('The exact arguments, as JSON text.'),
  reasons: texts.optional(),
  text: text.optional(),
  proposal: z.looseObject({ kind: text, name: text, reason: text, diff: text }).optional(),
});

export const agentSummary = z.looseObject({
  ...standing,
  status: text,
  health: z.number().optional(),
  turns: count,
});
export const agentReport = z.looseObject({
  ...standing,
  frozen: z.boolean(),
  tripped: z.boolean(),
  history: z.array(z.object({ day: z.iso.date(), authority: z.number() })),
  changes: z.array(
    z.looseObject({
      time: z.iso.datetime(),
      cause: text,
      from: z.number(),
      to: z.number(),
      turn: text.optional(),
    }),
  ),
  next: texts,
});

export const logged = z.looseObject({
  position: count,
  id: text.optional(),
  entry: z.looseObject({ type: text }),
  body: json.optional(),
});
export const verification = z.looseObject({ ok: z.boolean(), problems: texts });
const badge = z.looseObject({ kind: z.enum(ARTEFACT_KINDS), digest: text, badge: badgeState });
export const listing = badge.extend({ id: text, name: text });
export const token = z.looseObject({
  id: text,
  role: z.enum(TOKEN_ROLES),
  name,
  expires: z.iso.datetime().optional(),
});
export const secret = token.extend({ secret: text });
export const failure = z.object({ error: z.object({ code: text, message: text, help: text.optional() }) });
