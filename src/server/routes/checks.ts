// Checks on what is sent, as the commands of the same names make them.
import { z } from 'zod';
import { hasCode, messageOf } from '../../formats/errors.ts';
import { ground } from '../../grounding/ground.ts';
import { KINDS } from '../../guards/finding.ts';
import { scan } from '../../guards.ts';
import { LogReader } from '../../imports/reader.ts';
import { Importer } from '../../runtime/importing.ts';
import { loadSentPolicy } from '../../runtime/load.ts';
import { replayer } from '../../runtime/replay.ts';
import { surveyAt } from '../../runtime/survey.ts';
import { ADMIN, json, LARGE, name, READERS, route } from '../route.ts';
import * as shapes from '../shapes.ts';

const policy = z.string().describe('Its text.');

export const CHECK_ROUTES = [
  route({
    at: 'POST /v1/scan',
    roles: READERS,
    summary: 'Run the guards on a text',
    body: z.strictObject({
      text: z.string(),
      channel: shapes.channel.optional(),
      guards: z.array(z.enum(KINDS)).optional(),
      sources: z.array(z.string()).optional(),
    }),
    reply: z.object({ findings: shapes.findings }),
    handle: async ({ body }) => ({ findings: scan(body.text, body) }),
  }),
  route({
    at: 'POST /v1/ground',
    roles: READERS,
    summary: 'Check an answer against its sources',
    body: z.strictObject({ answer: z.string(), sources: z.array(json), question: z.string().optional() }),
    reply: z.looseObject({ flagged: z.boolean(), unsupported: shapes.spans }),
    handle: async ({ body }) => ground(body),
  }),
  route({
    at: 'POST /v1/policies/check',
    roles: READERS,
    summary: 'Check a policy',
    body: z.strictObject({ policy }),
    reply: shapes.verification,
    handle: ({ body }) =>
      loadSentPolicy(body.policy).then(
        ({ agent, digest }) => ({ ok: true, problems: [], agent, digest }),
        (error: unknown) =>
          hasCode(error, 'bad-policy')
            ? { ok: false, problems: messageOf(error).split('\n') }
            : Promise.reject(error),
      ),
  }),
  route({
    at: 'POST /v1/replay',
    roles: READERS,
    summary:
      "Show what a policy makes of a conversation in OpenAI's chat format. Nothing runs or is recorded",
    body: z.strictObject({ policy, messages: z.array(z.json()) }),
    reply: z.object({ calls: z.array(z.looseObject({ tool: z.string(), decision: z.string() })) }),
    async handle({ body }, { served }) {
      const loaded = await loadSentPolicy(body.policy);
      return { calls: await replayer(loaded, served.view(surveyAt(loaded.roots)))(body.messages) };
    },
  }),
  route({
    at: 'POST /v1/imports',
    roles: ADMIN,
    summary: 'Record and score message logs, or the rows of a Claude Code transcript',
    body: z.strictObject({ agent: name, records: z.array(z.json()) }),
    limit: LARGE,
    reply: z.object({ imported: z.int(), known: z.int() }),
    async handle({ body: { agent, records } }, { ledger, served }) {
      const known = await served.policy(agent);
      const [importer, reader] = [new Importer(ledger, known), new LogReader(agent, known?.scope)];
      await importer.add([...records.flatMap((record) => reader.take(record)), ...reader.end()]);
      await importer.flush();
      return importer.counts;
    },
  }),
];
