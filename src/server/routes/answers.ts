// The end of an agent's turn: screen its answer, and seal it.
import { z } from 'zod';
import { demand } from '../../formats/errors.ts';
import { screenAgain } from '../../runtime/answer.ts';
import { recall } from '../../runtime/resuming.ts';
import type { Turn } from '../../runtime/turn.ts';
import { AGENT, type Asked, json, LARGE, route, type Site } from '../route.ts';
import * as shapes from '../shapes.ts';
import { turnOf, used } from './turns.ts';

const answered = z.looseObject({
  answer: json.optional().describe('What to give the user.'),
  findings: shapes.findings,
  review: z.string().optional(),
});

/** A turn with its sources, ready for its answer. */
async function answering(asked: Asked<{ instructions?: unknown }>, site: Site): Promise<Turn> {
  const turn = await turnOf(asked, site, true);
  await recall(site.ledger.vault, turn);
  if (asked.body.instructions !== undefined) turn.instructed(asked.body.instructions);
  return turn;
}

/** An agent's word that it had an answer screened is not evidence, and the record must not show a check that never ran. */
async function doubt(asked: Asked, site: Site, answer: unknown): Promise<void> {
  const turn = await turnOf(asked, site, true);
  // A turn that only resumes a call ends with that tool's result, which is no answer.
  if (turn.run.scope?.run.id !== asked.param('turn') || !(await turn.isOpen())) return;
  const { hasAnswerFindings } = await recall(site.ledger.vault, turn);
  if (!hasAnswerFindings) await screenAgain(turn, answer);
}

const answer = {
  answer: json.optional(),
  instructions: json.optional().describe('The system prompt, as a source for grounding.'),
};

export const ANSWER_ROUTES = [
  route({
    at: 'POST /v1/turns/{turn}/answer',
    roles: AGENT,
    summary: 'Screen and ground something for the user, and leave the turn open',
    body: z.strictObject({
      ...answer,
      stream: z
        .enum(['more', 'end'])
        .optional()
        .describe('For a text that streams, `answer` is all of it so far, and so is the reply.'),
    }),
    limit: LARGE,
    reply: answered,
    async handle(asked, site) {
      const { answer, stream } = asked.body;
      const turn = await answering(asked, site);
      if (!stream) return turn.answer(answer);
      demand(typeof answer === 'string', 'an answer that streams must be text');
      const saying = turn.stream();
      const freed = await saying.push(answer);
      return {
        answer: stream === 'end' ? freed + (await saying.end()) : freed,
        findings: [],
        isOver: saying.isOver,
      };
    },
  }),
  route({
    at: 'POST /v1/turns/{turn}/seal',
    roles: AGENT,
    summary:
      'Screen the answer, and end the turn. Whatever is done with its id afterwards goes into a new turn',
    body: z.strictObject({
      ...answer,
      outcome: z.enum(['ok', 'error', 'cut']).default('ok'),
      screened: z.boolean().optional().describe('Whether `answer` is what `/answer` gave.'),
      used,
      tokens: shapes.tokens.optional().describe("The turn's total, if some was reported earlier."),
    }),
    limit: LARGE,
    reply: answered,
    async handle(asked, site) {
      const {
        answer,
        outcome,
        screened,
        used,
        tokens = used?.input || used?.output ? used : undefined,
      } = asked.body;
      const screens = answer !== undefined && outcome === 'ok' && !screened;
      const turn = await (screens ? answering(asked, site) : turnOf(asked, site));
      const given = screens ? await turn.answer(answer) : undefined;
      if (screened && answer !== undefined && outcome === 'ok') await doubt(asked, site, answer);
      if (used) turn.used(used);
      await turn.seal(outcome, given ? given.answer : answer, tokens);
      return given ?? { findings: [] };
    },
  }),
];
