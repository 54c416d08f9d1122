// A hook's event, answered by a server, which is told what this machine's files say of its paths.
import { isObject, type JsonObject } from '../formats/json.ts';
import { homeFolder } from '../ledger/vault.ts';
import { callTo } from '../runtime/calls.ts';
import { loadPolicy } from '../runtime/load.ts';
import { placesOfEvent } from '../runtime/places.ts';
import { isUnattendedHere } from '../runtime/run.ts';
import { surveying } from '../runtime/survey.ts';
import type { Line } from './line.ts';
import { differing, servedPolicy } from './records.ts';

/** Sends an event on. `file` is this machine's copy of the policy. */
export async function forwardEvent(
  line: Line,
  event: Readonly<Record<string, unknown>>,
  { file, workspace, unattended }: { file?: string; workspace?: string; unattended?: boolean },
): Promise<object> {
  const at = `POST /v1/hooks/claude-code?unattended=${unattended === true || isUnattendedHere()}`;
  const { tool_name: tool, tool_input: args } = event;
  if (event.hook_event_name === 'SessionStart' && file) {
    const [own, { agent, servedDigest }] = await Promise.all([loadPolicy(file), servedPolicy(line, file)]);
    const answer = await line.ask<object>(at, event);
    return own.digest === servedDigest
      ? answer
      : { ...answer, systemMessage: `${file}: ${differing(agent)}` };
  }
  if (typeof tool !== 'string' || !isObject(args)) return line.ask(at, event);

  const policy = await servedPolicy(line, file);
  const view = surveying(placesOfEvent(policy, homeFolder(), event, workspace));
  try {
    callTo(policy, view, policy.tool(tool), args as JsonObject);
  } catch {
    // The server meets the same fault, and denies the call.
  }
  return line.ask(at, { ...event, survey: view.survey });
}
