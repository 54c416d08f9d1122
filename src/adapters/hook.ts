// Claude Code's hook events. Each may come in a process of its own, so all that they share is in the ledger.
import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { screenAnswer } from '../runtime/answer.ts';
import { booksOf } from '../runtime/books.ts';
import { cagedCommand } from '../runtime/cage.ts';
import { prepareCall, refusalOf } from '../runtime/calling.ts';
import { Gate } from '../runtime/gate.ts';
import { placesOfEvent } from '../runtime/places.ts';
import { concealer, rewriteOf } from '../runtime/pseudonyms.ts';
import { report } from '../runtime/reported.ts';
import type { Request } from '../runtime/ruling.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Verdicts } from '../runtime/verdicts.ts';

type Event = Readonly<Record<string, unknown>>;

/** What a hook prints. An empty one is no objection, and leaves the call to Claude Code's own permissions. */
export interface HookAnswer {
  readonly continue?: false;
  readonly stopReason?: string;
  readonly decision?: 'block';
  readonly reason?: string;
  readonly hookSpecificOutput?: never;
}

/** A file that a prompt names this way reaches the model with no call. */
const MENTION = /(?:^|\s)@\S/;
const SUSPECT_HELP = '`surety reviews` shows the finding, and how to dismiss it.';

const HANDLERS = {
  SessionStart: start,
  UserPromptSubmit: submit,
  PreToolUse: decide,
  PreSkillShellCommand: decide,
  PostToolUse: finish,
  PostToolUseFailure: finish,
  Stop: stop,
} satisfies Record<string, (turn: Turn, event: Event) => Promise<object>>;

/** An event that Surety answers. */
export type HookEvent = keyof typeof HANDLERS;
/** All of them. */
export const HOOK_EVENTS = Object.keys(HANDLERS) as HookEvent[];

/** The answer that stops Claude Code when a result could not be recorded. Blocking would not keep it from the model. */
export function halting(problem: string): HookAnswer {
  return { continue: false, stopReason: `Surety could not record a result: ${problem}` };
}

/** The name of an event. */
export function nameOf(event: unknown): string {
  demand(
    isObject(event) && typeof event.hook_event_name === 'string',
    "a hook's event must be JSON, with a `hook_event_name`",
  );
  return event.hook_event_name;
}

/** Answers an event. The workspace is Claude Code's project folder, if that is known. */
export async function answerHook(
  policy: Policy,
  ledger: Ledger,
  given: unknown,
  { workspace, unattended }: { workspace?: string; unattended?: boolean } = {},
): Promise<HookAnswer> {
  const name = HOOK_EVENTS.find((each) => each === nameOf(given));
  if (!name || policy.mode === 'off') return {};

  const event = given as Event;
  const verdicts =
    name === 'UserPromptSubmit' || name === 'Stop' ? await verdictsFor(name, policy, ledger) : undefined;
  const gate = new Gate(
    policy,
    booksOf(ledger),
    placesOfEvent(policy, ledger.vault.folder, event, workspace),
    {
      verdicts,
      unattended,
    },
  );
  return answerAt(gate, event, textIn(event, 'session_id')).finally(verdicts?.settle);
}

/** Answers an event at a gate. */
export async function answerAt(gate: Gate, event: Event, conversation: string): Promise<HookAnswer> {
  const name = HOOK_EVENTS.find((each) => each === nameOf(event));
  if (!name) return {};
  if (name === 'UserPromptSubmit' || name === 'Stop') await gate.verdicts?.enrol();
  const turn = gate.turn({ conversation });
  const isNew = name === 'UserPromptSubmit' || event.source === 'startup' || event.source === 'clear';
  if (!(await turn.join()) && !isNew) await turn.input('earlier messages', gate.policy.unseen);
  return HANDLERS[name](turn, event);
}

/** Only the events that end a turn load the scorers, and a prompt never waits for a judge. */
async function verdictsFor(name: HookEvent, policy: Policy, ledger: Ledger): Promise<Verdicts> {
  const [{ Verdicts }, { Panel }] = await Promise.all([
    import('../runtime/verdicts.ts'),
    import('../runtime/judges.ts'),
  ]);
  return new Verdicts(ledger, policy, name === 'Stop' ? await Panel.of(policy) : undefined);
}

function textIn(event: Event, key: string): string {
  const value = event[key];
  demand(typeof value === 'string', `this event needs a \`${key}\``);
  return value;
}

function requestIn({ gate }: Turn, event: Event): Request {
  const { tool_use_id: id, agent_type: by } = event;
  const particulars = {
    id: typeof id === 'string' ? id : undefined,
    by: typeof by === 'string' ? by : undefined,
  };
  return gate.prepare(textIn(event, 'tool_name'), event.tool_input ?? {}, particulars);
}

async function start(): Promise<object> {
  return {};
}

async function submit(turn: Turn, event: Event): Promise<object> {
  const message = textIn(event, 'prompt');
  await turn.seal('cut'); // A turn that the person interrupts has no `Stop`.

  // Other prompts are written by the model, or relay what other programs sent.
  if (event.source !== undefined && event.source !== 'user' && event.source !== 'sdk') {
    await turn.input(
      'a prompt that the user did not write',
      { untrusted: true, data: turn.gate.policy.prompt },
      message,
      'description',
    );
    return {};
  }
  const { refusal } = await turn.begin({ message });
  if (refusal) return { decision: 'block', reason: refusal.message };
  if (event.attachments || MENTION.test(message))
    await turn.input('an attachment', { untrusted: true, data: 'private' });
  return {};
}

async function decide(turn: Turn, event: Event): Promise<object> {
  const hookEventName = event.hook_event_name;
  const { policy } = turn.gate;
  const { request, restored } = await prepareCall(turn, requestIn(turn, event));
  const ruling = await turn.call(request);
  const { decision, cause, reasons } = ruling.decision;
  const tool = policy.tool(request.call.tool);
  const updatedInput = restored?.size ? request.call.args : undefined;

  if (ruling.runs) {
    // Git runs what a repository's configuration names, and caged code can write one.
    const runsCode = request.call.parts?.some(
      ({ effect, words }) => effect === 'critical' || words?.[0] === 'git',
    );
    const needsCage = runsCode && cause !== 'approved' && policy.mode === 'enforce' && policy.cage;
    demand(!needsCage || !turn.gate.isServed, "a server cannot put a script in the policy's cage");
    const caged = needsCage ? cagedCommand(policy, tool, request.call.args) : undefined;
    // No later event gives what a skill's command prints.
    if (hookEventName === 'PreSkillShellCommand') await turn.input(tool.name, tool.labels);
    return (caged ?? updatedInput)
      ? { hookSpecificOutput: { hookEventName, updatedInput: caged ?? updatedInput } }
      : {};
  }

  // Claude Code's own prompt would let one person stand in for a quorum, or an agent's token for a reviewer's.
  const permissionDecision = ruling.decision.quorums || turn.gate.isServed ? 'deny' : decision;
  const permissionDecisionReason =
    permissionDecision === 'ask' && !restored?.size
      ? `Surety: ${reasons.join('; ')}.${cause === 'suspect' ? ` ${SUSPECT_HELP}` : ''}`
      : (await refusalOf(turn, ruling, restored)).message;
  return {
    hookSpecificOutput: {
      hookEventName,
      permissionDecision,
      permissionDecisionReason,
      updatedInput,
    },
  };
}

async function finish(turn: Turn, event: Event): Promise<object> {
  const request = requestIn(turn, event);
  const { hook_event_name: hookEventName, tool_response: given, error } = event;
  if (hookEventName === 'PostToolUseFailure') {
    await report(turn, request, 'error', error);
    return {};
  }

  await report(turn, request, 'ok', given);
  // Claude Code ignores a result in another shape than the tool's, and lets the last hook's rewrite win.
  const updatedToolOutput =
    (await concealer(turn, { source: request.call.tool })?.(rewriteOf(given))) ?? given;
  return updatedToolOutput === given ? {} : { hookSpecificOutput: { hookEventName, updatedToolOutput } };
}

/** The answer has been shown already, so what is found in it can only be recorded. */
async function stop(turn: Turn, { last_assistant_message: answer }: Event): Promise<object> {
  await screenAnswer(turn, answer, { isDelivered: true });
  await turn.seal('ok', answer);
  return {};
}
