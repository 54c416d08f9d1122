// Claude Code's HTTP hook, and OpenTelemetry's traces.
import { z } from 'zod';
import { answerAt, halting } from '../../adapters/hook.ts';
import { messageOf } from '../../formats/errors.ts';
import { Gate } from '../../runtime/gate.ts';
import { conversationOf } from '../../runtime/ids.ts';
import { surveyAt } from '../../runtime/survey.ts';
import { PROTOBUF, postSpans, readExport } from '../otlp.ts';
import { AGENT, LARGE, name, route } from '../route.ts';
import * as shapes from '../shapes.ts';

/** Claude Code goes on after an error's status, unless its settings say otherwise, so a failure is an answer. */
function closed(hookEventName: string, error: unknown): object {
  const reason = `Surety could not decide: ${messageOf(error)}`;
  if (hookEventName.startsWith('Post')) return halting(messageOf(error));
  if (hookEventName.startsWith('Pre'))
    return {
      hookSpecificOutput: { hookEventName, permissionDecision: 'deny', permissionDecisionReason: reason },
    };
  return hookEventName === 'UserPromptSubmit' ? { decision: 'block', reason } : { systemMessage: reason };
}

export const INTAKE_ROUTES = [
  route({
    at: 'POST /v1/hooks/claude-code',
    roles: AGENT,
    summary: "Answer one of Claude Code's hook events",
    body: z.looseObject({
      hook_event_name: z.string(),
      session_id: name,
      cwd: z.string().optional(),
      transcript_path: z.string().optional(),
      survey: shapes.survey.optional(),
    }),
    query: z.strictObject({ unattended: z.stringbool().optional() }),
    limit: LARGE,
    reply: z.looseObject({}),
    async handle({ token, body: event, query: { unattended } }, { served, log }) {
      try {
        const { policy, books, verdicts } = await served.gate(token.name);
        const home = /^(\/.*?)\/\.claude\//.exec(event.transcript_path ?? '')?.[1];
        const view = served.view(
          event.survey ?? surveyAt(policy.roots, event.cwd?.startsWith('/') ? event.cwd : undefined, home),
        );
        const gate = new Gate(policy, books, view, { verdicts, unattended, isServed: true });
        return await answerAt(gate, event, conversationOf(token.name, event.session_id));
      } catch (error) {
        log('hook failed', { agent: token.name, problem: messageOf(error) });
        return closed(event.hook_event_name, error);
      }
    },
  }),
  route({
    at: 'POST /v1/traces',
    roles: AGENT,
    summary:
      'Take spans by OTLP/HTTP. Each trace is recorded and scored as an imported turn, once it is whole',
    takes: [PROTOBUF, 'application/json'],
    limit: LARGE,
    reply: z.object({}),
    async handle({ token, bytes, header }, { ledger }) {
      const isProtobuf = header('content-type')?.startsWith(PROTOBUF) === true;
      await postSpans(
        ledger.vault,
        token.name,
        await readExport(bytes, isProtobuf, header('content-encoding') === 'gzip'),
      );
      return isProtobuf ? new Response('', { headers: { 'content-type': PROTOBUF } }) : {};
    },
  }),
];
