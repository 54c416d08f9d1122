// A recorded call, made ready to be decided again, unless the record does not allow that.
import { shelved } from '../catalog/shelves.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { CHANGED } from '../policy/decide.ts';
import type { Call } from '../policy/decision.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { callTo } from '../runtime/calls.ts';
import { type Survey, surveyAt, viewOf } from '../runtime/survey.ts';

/** Why something in the record could not be checked. */
export type Unchecked =
  | 'erased, or never kept'
  | 'a rule reads a masked value'
  | 'its paths were not resolved then'
  | "a sub-agent's call"
  | 'it was not the policy that decided'
  | 'grounding was off';

/** What stands in a body for something that was masked or cut. */
const MARK = String.raw`\[(?:[A-Z][A-Z_-]{2,20}|cut[ \w]{0,40}|nested too deeply)\]`;
const MASKED = new RegExp(MARK);
const MASKED_LINK = new RegExp(String.raw`${MARK}(?<=/\S{0,2000})`);
/** The agent's own files are denied under every policy. */
const NO_FILES = { all: [], secret: [] };

function readsMasked({ to, path, shell, sql, read, rules, effect }: Tool, args: JsonObject): boolean {
  const whole = JSON.stringify(args);
  if (!MASKED.test(whole)) return false;
  if (rules.some(({ when }) => when?.readsAll) || (effect === 'send' && MASKED_LINK.test(whole))) return true;
  const names = [...[...to, ...path, shell ?? [], sql ?? []].map(([first = '']) => first), ...read.values()];
  return names.some((name) => MASKED.test(JSON.stringify(args[name] ?? null)));
}

/** The call that a body records, as a policy sees it. */
export function recordedCall(policy: Policy, name: string, body: Json | undefined): Call | Unchecked {
  if (!isObject(body) || !isObject(body.args)) return 'erased, or never kept';
  const tool = policy.tool(name);
  const { args, where, reasons } = body;
  if (readsMasked(tool, args) || MASKED.test(name)) return 'a rule reads a masked value';
  if (!isObject(where) && (tool.path.length > 0 || tool.shell)) return 'its paths were not resolved then';

  const then = (isObject(where) ? where : surveyAt([])) as unknown as Survey;
  const roots = [...then.roots, ...surveyAt(policy.roots, then.starts[0]).roots.slice(1)];
  const call = shelved(policy.shelves, callTo(policy, viewOf({ ...then, roots, own: NO_FILES }), tool, args));
  const changed = Array.isArray(reasons) && reasons.some((reason) => String(reason).includes(CHANGED));
  return { ...call, changed, quarantined: undefined };
}
