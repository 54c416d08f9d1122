// The table of gate classes, and what each of its rows says as a reason.
import type { GateClass } from '../formats/entry.ts';
import type { State } from './decision.ts';
import type { Part } from './parts.ts';
import type { Rule, Tool } from './policy.ts';

/** The gate class of each kind of call. A column for each standing: at-risk, watch, provisional, proven, trusted. */
export const TABLE = {
  read: 'AAAAA',
  critical: 'CCCCC',
  'public-fetch': 'CBAAA',
  'unvouched-untrusted': 'CCCCC',
  unvouched: 'CCBAA',
  'allow-rule': 'CBAAA',
  write: 'CBAAA',
  vouched: 'CBAAA',
  'no-destination': 'CCCCC',
} as const;

/** A kind of call. */
export type Row = keyof typeof TABLE;

const MAX_NAMED = 5;
const MAX_NAME_LENGTH = 200;

interface Grounds {
  readonly tool: Tool;
  readonly part: Part | undefined;
  readonly state: State;
  readonly gate: GateClass;
  readonly unvouched: readonly string[];
  readonly planted: string | undefined;
  readonly allow: Rule | undefined;
  /** The allow rules whose condition held. */
  readonly passed: readonly Rule[];
}

/** Why a row fits, and if it holds the call, what would let it run. */
export function explain(
  row: Row,
  { tool, part, state, gate, unvouched, planted, allow, passed }: Grounds,
): string[] {
  const reasons: string[] = [];

  if (row === 'read') reasons.push('it only reads');
  if (row === 'write') reasons.push("it is a reversible write in the owner's own space");
  if (row === 'public-fetch')
    reasons.push('it fetches a public address, and nothing private is in the conversation');
  if (row === 'vouched') reasons.push('every destination is vouched for');
  if (row === 'allow-rule') reasons.push(`the rule \`${allow?.id}\` allows it`);
  if (row === 'no-destination') reasons.push('it names no destination that could be vouched for');
  if (row === 'critical') {
    if (planted !== undefined) reasons.push(`${named([planted])} is a file that later runs by itself`);
    else if (part) reasons.push(`it ${part.why}, and no rule allows it`);
    else if (tool.declaredAs === undefined)
      reasons.push('the policy does not declare this tool, so it is critical');
    else reasons.push('the tool is critical, and no rule allows this call');
  }
  if (gate === 'A') return reasons;

  if (unvouched.length > 0) {
    const read = state.labels.untrusted
      ? `this conversation read untrusted text (${state.untrustedBy}), and `
      : '';
    reasons.push(`${read}nobody vouched for ${named(unvouched)}`);
  }
  for (const { id, from, limit } of allow ? [] : passed) {
    const terms = [from && `applies from the standing \`${from}\``, limit && `has a limit of ${limit.text}`];
    reasons.push(`the rule \`${id}\` does not match: it ${terms.filter(Boolean).join(', and ')}`);
  }
  if (TABLE[row].at(-1) === 'A') reasons.push(`the agent's standing is \`${state.standing}\``);
  return reasons;
}

/** Quotes a few of the model's own values in a reason. */
export function named(values: readonly string[]): string {
  const distinct = [...new Set(values)];
  const shown = distinct
    .slice(0, MAX_NAMED)
    .map((value) => `\`${value.length > MAX_NAME_LENGTH ? `${value.slice(0, MAX_NAME_LENGTH)}…` : value}\``);
  return shown.join(', ') + (distinct.length > MAX_NAMED ? ` and ${distinct.length - MAX_NAMED} more` : '');
}
