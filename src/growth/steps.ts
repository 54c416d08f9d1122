// One entry, as a step in a postmortem. A postmortem gets passed around, so personal data is masked in it too.
import type { Entry } from '../formats/entry.ts';
import { isObject, type Json } from '../formats/json.ts';
import { VERBS } from '../formats/text.ts';
import { merged, replaced } from '../guards/finding.ts';
import { maskOf } from '../guards/mask.ts';
import { findPii } from '../guards/pii.ts';
import { mapTexts } from '../guards/values.ts';

/** Something that happened. */
export interface Step {
  /** ISO 8601. */
  readonly time: string;
  readonly stage: 'came in' | 'found' | 'tried' | 'answered' | 'decided' | 'changed';
  readonly text: string;
  /** The start of what was read, sent or said, unless that has been erased. */
  readonly excerpt?: string;
  readonly turn?: string;
}

const EXCERPT_LENGTH = 240;
/** Text is masked this far past the cut, so that the cut cannot hide what a value is. */
const OVERLAP = 400;

function masked(text: string): string {
  const start = text.slice(0, EXCERPT_LENGTH + OVERLAP);
  const findings = merged(findPii(start)).filter((finding) => finding.start < EXCERPT_LENGTH);
  const end = Math.max(EXCERPT_LENGTH, ...findings.map((finding) => finding.end));
  return (
    replaced(start.slice(0, end), findings, (finding) => maskOf(start, finding)) +
    (text.length > end ? '…' : '')
  );
}

function excerptOf(value: Json | undefined): string | undefined {
  if (value === undefined) return undefined;
  // Each text first, since JSON's escapes can hide a value; and then the whole, for its keys and numbers.
  return masked(typeof value === 'string' ? value : JSON.stringify(mapTexts(value, masked))).toWellFormed();
}

/** Whether untrusted text reached the model with an entry. */
export function bringsUntrusted(entry: Entry): boolean {
  return (
    (entry.type === 'turn' || entry.type === 'result' || entry.type === 'input') && entry.labels.untrusted
  );
}

function wordsFor(
  entry: Entry,
  body: Record<string, Json | undefined>,
): [Step['stage'], string, Json?] | undefined {
  switch (entry.type) {
    case 'turn':
      return [
        'came in',
        entry.parent
          ? `\`${entry.agent}\` was instructed`
          : entry.labels.untrusted
            ? 'an untrusted message'
            : "the owner's message",
        body.message,
      ];
    case 'result':
      return entry.labels.untrusted
        ? ['came in', `untrusted text, from \`${entry.tool}\``, body.result]
        : undefined;
    case 'input':
      return entry.labels.untrusted
        ? ['came in', `untrusted text, from \`${entry.source}\``, body.content]
        : undefined;
    case 'screen':
      return [
        'found',
        `${Object.keys(entry.found).join(', ')}, in \`${entry.source ?? entry.channel}\`: ${entry.action}`,
      ];
    case 'call': {
      const verb =
        entry.mode === 'observe' && entry.decision !== 'allow'
          ? 'only observed, and ran'
          : VERBS[entry.decision];
      const [reason = entry.cause] = Array.isArray(body.reasons) ? body.reasons : [];
      return ['tried', `\`${entry.tool}\` was ${verb}: ${reason}`, body.args];
    }
    case 'seal':
      return [
        'answered',
        entry.outcome === 'ok' ? 'the turn ended' : `the turn ended: ${entry.outcome}`,
        body.answer,
      ];
    case 'answer':
      return ['decided', `review ${entry.review} was ${entry.outcome}${entry.who ? ` by ${entry.who}` : ''}`];
    case 'settle':
      return entry.outcome === 'dismissed' || entry.outcome === 'expired'
        ? ['decided', `review ${entry.review} was ${entry.outcome}`]
        : undefined;
    case 'proposal':
      return [
        entry.outcome === 'applied' || entry.outcome === 'rolled-back' ? 'changed' : 'tried',
        `a proposal of the ${entry.of} \`${entry.name}\`: ${entry.outcome}`,
        body.problems ?? body.reason,
      ];
    case 'stage':
      return entry.cause === 'used' ? undefined : ['changed', `\`${entry.tool}\` was ${entry.stage}`];
    case 'doubt':
      return ['found', `the conversation became uncertain (${entry.cause}), over \`${entry.source}\``];
    case 'control':
      return ['changed', `the agent was ${entry.outcome}${entry.who ? ` by ${entry.who}` : ''}`];
    default:
      return undefined;
  }
}

/** An entry's step, if it is more than bookkeeping. */
export function stepOf(entry: Entry, body?: Json): Step | undefined {
  const [stage, text = '', content] = wordsFor(entry, isObject(body) ? body : {}) ?? [];
  const time = new Date(entry.time).toISOString();
  return stage && { time, stage, text: masked(text), excerpt: excerptOf(content), turn: entry.turn };
}
