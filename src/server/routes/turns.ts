// An agent's turn: begin it, decide each call, and report each result.
import { z } from 'zod';
import { conversationChain, DATA_LABELS } from '../../formats/entry.ts';
import { demand, SuretyError } from '../../formats/errors.ts';
import { isObject, parsedJson } from '../../formats/json.ts';
import { LONG_NUMBER } from '../../mcp/messages.ts';
import { scan } from '../../mcp/scan.ts';
import { denial } from '../../policy/decision.ts';
import { rightsSchema } from '../../policy/schema.ts';
import { prepareCall, refusalOf } from '../../runtime/calling.ts';
import { readDocument } from '../../runtime/documents.ts';
import { conversationOf } from '../../runtime/ids.ts';
import { recordHistory } from '../../runtime/opening.ts';
import { runSettingOf } from '../../runtime/options.ts';
import { concealer, rewriteOf } from '../../runtime/pseudonyms.ts';
import type { Refusal } from '../../runtime/refusal.ts';
import { resumedFrom } from '../../runtime/resuming.ts';
import { surveyAt } from '../../runtime/survey.ts';
import type { Setting, Turn } from '../../runtime/turn.ts';
import { AGENT, type Asked, json, LARGE, name, route, type Site } from '../route.ts';
import * as shapes from '../shapes.ts';
import { ownReview } from './waiting.ts';

const ID_BYTES = 8;

const beginning = z.strictObject({
  message: z.string().optional().describe("The user's own words."),
  conversation: name.optional().describe('The conversation to go on with. The default is a new one.'),
  user: z.enum(['owner', 'stranger']).optional(),
  vouch: z.array(z.string()).optional().describe('Destinations that your code vouches for.'),
  history: z.array(json).optional().describe('Earlier messages that Surety did not see.'),
  unattended: z.boolean().optional(),
  rights: rightsSchema.optional(),
  requester: name.optional(),
  goal: name.optional().describe('The key of the goal that it works for.'),
  blind: z.boolean().optional().describe('Whether the model also reads what Surety is not told of.'),
  parent: z.string().optional().describe("For a sub-agent, the `delegation` of its parent's turn."),
  resumes: z
    .string()
    .optional()
    .describe('A review whose call is to be made in its own conversation and run.'),
});

/** Where a call's paths are, for the call and for its result. */
const whereabouts = {
  folder: z.string().startsWith('/').max(4096).optional().describe("The agent's working folder."),
  survey: shapes.survey.optional(),
};
/** What a model has used, in a request. */
export const used = shapes.tokens
  .optional()
  .describe('What the model has used since that was last reported.');
const refusal = z.looseObject({ status: z.enum(['held', 'denied']), cause: z.string(), message: z.string() });

/** A refusal as JSON, for the application. */
export function refusalJson({ status, cause, reasons, message, review }: Refusal): object {
  return { status, cause, reasons, message, review };
}

/** The turn in a request's path. */
export function turnOf({ token, param }: Asked, { served }: Site, isFresh = false): Promise<Turn> {
  return served.turn(token.name, param('turn'), isFresh);
}

/** Proof that a turn's own agent gave it to a sub-agent. A turn's id alone is in logs and receipts. */
function delegationOf({ ledger }: Site, turn: string): string {
  return `${turn}.${ledger.vault.keyring.hash(`delegation\n${turn}`)}`;
}

async function settingOf({ token, body }: Asked<z.output<typeof beginning>>, site: Site): Promise<Setting> {
  const { served, ledger } = site;
  const { vault } = ledger;
  if (body.resumes) return resumedFrom(vault, (await ownReview(site, token, body.resumes)).turn, served.gate);

  const [above = ''] = body.parent?.split('.') ?? [];
  demand(
    body.parent === undefined || body.parent === delegationOf(site, above),
    '`parent` is not the `delegation` of a turn',
  );
  return {
    ...runSettingOf(body, (await served.gate(token.name)).policy, rightsSchema),
    conversation: conversationOf(token.name, body.conversation ?? vault.sources.random(ID_BYTES)),
    blind: body.blind,
    parent: body.parent === undefined ? undefined : await served.parent(above),
  };
}

/** A call's arguments as they were written, if parsing may have rounded a number in them. */
function exactIn(bytes: Buffer): string | undefined {
  const text = bytes.toString();
  if (!/[\d.]{16}/.test(text)) return undefined;
  let [exact, isRounded] = [undefined as string | undefined, false];
  scan(text, (path, start, end) => {
    if (path[0] !== 'args') return;
    if (path.length > 1) isRounded ||= LONG_NUMBER.test(text.slice(start, end));
    else if (isRounded) exact = text.slice(start, end);
  });
  return exact;
}

function viewIn(
  { folder, survey }: z.output<z.ZodObject<typeof whereabouts>>,
  { gate }: Turn,
  { served }: Site,
) {
  const given = survey ?? (folder && surveyAt(gate.policy.roots, folder));
  return given ? served.view(given) : undefined;
}

export const TURN_ROUTES = [
  route({
    at: 'POST /v1/turns',
    roles: AGENT,
    summary: 'Begin a turn. With a `refusal`, the model must not be given the message',
    body: beginning,
    limit: LARGE,
    reply: z.looseObject({
      turn: z.string(),
      conversation: z.string(),
      delegation: z.string(),
      refusal: refusal.optional(),
    }),
    async handle(asked, site) {
      const { history = [], resumes, ...prompt } = asked.body;
      const turn = (await site.served.gate(asked.token.name)).turn({
        ...(await settingOf(asked, site)),
        isShared: true,
      });
      const { id, refusal } = await turn.begin(resumes ? { user: 'owner' } : prompt);
      if (!refusal && history.length > 0) await recordHistory(turn, history);
      if (!resumes) site.served.keep(id, turn);
      return {
        turn: id,
        conversation: turn.conversation,
        delegation: delegationOf(site, id),
        refusal: refusal && refusalJson(refusal),
      };
    },
  }),
  route({
    at: 'POST /v1/turns/{turn}/calls',
    roles: AGENT,
    summary: 'Decide a call. Run it only if `runs` is true; otherwise give the model `message`',
    body: z.strictObject({
      tool: z.string().min(1),
      args: json.optional().meta({ type: 'object' }),
      review: z
        .string()
        .optional()
        .describe('The review that held it. It then runs on that approval or not at all.'),
      id: z
        .string()
        .optional()
        .describe('Your id for it. Once it is held, that id runs only on its own review.'),
      used,
      ...whereabouts,
      hostId: name.optional().describe("A framework's id for it, to show to the reviewer."),
      definition: z
        .strictObject({ digest: name, value: z.json().optional() })
        .optional()
        .describe("The tool's definition, from an MCP server."),
      fault: z
        .strictObject({
          cause: z.enum(['bad-call', 'policy-error', 'own-files', 'changed-context']),
          reason: z.string(),
          report: shapes.report.optional(),
        })
        .optional()
        .describe('Why the client itself denies it.'),
      onlyIfHeld: z.boolean().optional().describe('Record it if it would be held, and otherwise do nothing.'),
    }),
    limit: LARGE,
    reply: z.looseObject({
      runs: z.boolean(),
      decision: z.enum(['allow', 'ask', 'deny']).optional(),
      call: z.string().optional(),
      cause: z.string().optional(),
      reasons: z.array(z.string()).optional(),
      message: z.string().optional(),
      review: z.string().optional().describe('Keep it from the model.'),
      args: json.optional().describe('What to run it with, where pseudonyms were restored.'),
    }),
    async handle(asked, site) {
      const turn = await turnOf(asked, site);
      const { tool, args = {}, review, id, hostId, definition, fault, used, onlyIfHeld } = asked.body;
      if (used) turn.used(used);
      const particulars = {
        review,
        id,
        hostId,
        definition,
        exact: exactIn(asked.bytes),
        view: viewIn(asked.body, turn, site),
      };
      const prepared = await prepareCall(turn, turn.gate.prepare(tool, args, particulars));
      const request = fault
        ? {
            ...prepared.request,
            fault: denial(turn.gate.policy.tool(tool).effect, fault.cause, fault.reason),
            report: fault.report,
          }
        : prepared.request;
      if (onlyIfHeld) return { runs: false, decision: (await turn.hold(request)) ? 'ask' : undefined };

      const ruling = await turn.call(request);
      const { decision, effect, cause, reasons } = ruling.decision;
      const refused = ruling.runs ? undefined : await refusalOf(turn, ruling, prepared.restored);
      site.metrics.decided(asked.token.name, decision);
      return {
        runs: ruling.runs,
        decision,
        call: ruling.id,
        effect,
        class: ruling.decision.class,
        cause,
        reasons: refused?.reasons ?? reasons,
        message: refused?.message,
        review: ruling.review,
        args: ruling.runs && prepared.restored?.size ? request.call.args : undefined,
      };
    },
  }),
  route({
    at: 'POST /v1/calls/{call}/result',
    roles: AGENT,
    summary: 'Report how a call ended. The model may read its result only once this has succeeded',
    body: z.strictObject({
      result: json.optional(),
      outcome: z.enum(['ok', 'error', 'unknown']).default('ok'),
      args: json.optional().describe("The call's arguments. Needed only under `record: digests`."),
      ...whereabouts,
    }),
    limit: LARGE,
    reply: z.looseObject({
      result: json.optional().describe('What to give the model in its place, under pseudonyms.'),
    }),
    async handle({ token, body, param }, site) {
      const { vault } = site.ledger;
      const [, id = '', n = ''] = /^(\w+)\.(\d{1,15})$/.exec(param('call')) ?? [];
      const turn = await site.served.turn(token.name, id);
      const [row] = await vault.store.readChain(conversationChain(turn.conversation), Number(n), 1);
      const placed = row && vault.read(row);
      const call = placed?.entry;
      if (
        !placed ||
        call?.type !== 'call' ||
        call.turn !== id ||
        (call.decision !== 'allow' && call.mode !== 'observe')
      )
        throw new SuretyError('not-found', `no call \`${param('call')}\` has been allowed`);

      const stored = body.args === undefined ? parsedJson((await vault.bodyOf(placed))?.body ?? '') : body;
      demand(
        isObject(stored) || turn.gate.policy.tool(call.tool).path.length === 0,
        'under `record: digests`, the result of a call with paths needs its `args`',
      );
      const request = turn.gate.prepare(call.tool, isObject(stored) ? stored.args : {}, {
        view: viewIn(body, turn, site),
      });
      await turn.result({ request, n: call.n }, body.outcome, body.result);
      const result = await concealer(turn, { source: call.tool })?.(rewriteOf(body.result));
      return { result: result === body.result ? undefined : result };
    },
  }),
  route({
    at: 'POST /v1/turns/{turn}/documents',
    roles: AGENT,
    summary: 'Label and screen something that reaches the model with no call',
    body: z.strictObject({
      source: z.string(),
      content: json,
      trusted: z.boolean().optional(),
      data: z.enum(DATA_LABELS).optional(),
    }),
    limit: LARGE,
    reply: z.object({ content: json.describe('What to give the model.') }),
    handle: async (asked, site) => ({
      content: await readDocument(
        await turnOf(asked, site),
        asked.body.source,
        asked.body.content,
        asked.body,
      ),
    }),
  }),
];
