// An entry, in a line for people.
import type { CallCodes } from '../formats/codes.ts';
import type { Entry, Labels } from '../formats/entry.ts';
import { isObject, type Json } from '../formats/json.ts';
import { VERBS } from '../formats/text.ts';
import { DAY } from '../scoring/trace.ts';
import { counted } from './output.ts';

/** The types of entry that tell the story. The rest are bookkeeping. */
export const STORY: readonly Entry['type'][] = [
  'turn',
  'call',
  'result',
  'input',
  'screen',
  'dismiss',
  'ground',
  'seal',
  'verdict',
  'answer',
  'erase',
  'key',
  'pin',
  'artefact',
  'vote',
  'control',
  'proposal',
  'stage',
  'doubt',
];

const EXCERPT_LENGTH = 100;
const WORD_WIDTH = 9;
const DIGEST_LENGTH = 16;

/** What was decided, and whether it was enforced. */
export function verbOf({ decision, mode }: CallCodes & Pick<Entry, 'mode'>): string {
  return mode === 'observe' && decision !== 'allow' ? `would have ${VERBS[decision]}` : VERBS[decision];
}

/** A field of a body. */
export function partOf(body: Json | undefined, name: string): Json | undefined {
  return isObject(body) ? body[name] : undefined;
}

function excerpt(value: Json | undefined): string {
  const text = value === undefined ? '' : JSON.stringify(value);
  return text.length > EXCERPT_LENGTH ? `${text.slice(0, EXCERPT_LENGTH)}…` : text;
}

/** Counts of findings, in words. */
export function foundIn(found: Readonly<Record<string, number>>): string {
  return (
    Object.entries(found)
      .map(([name, count]) => `${count} ${name}`)
      .join(', ') || 'nothing'
  );
}

function labelled({ untrusted, data, suspect }: Labels): string {
  return `[${suspect ? 'suspect, ' : ''}${untrusted ? 'untrusted, ' : ''}${data}]`;
}

/** Worded so that nobody takes a source's badge for the answer's. */
function sourceOf({ provenance, document, time }: Entry & { type: 'input' }): string | undefined {
  if (!provenance) return undefined;
  const { badge, signed, sensitivity } = provenance;
  const ago = (then: number): string =>
    `${counted(Math.max(0, Math.floor((time - then) / DAY)), 'day')} earlier`;
  const state = {
    signed: 'was signed',
    changed: 'had changed since it was signed',
    unsigned: 'was unsigned',
  }[badge];
  const written = document?.date ? `; the document was written ${ago(document.date)}` : '';
  return `its source is ${sensitivity}, and ${state}${signed ? ` ${ago(signed)}` : ''}${written}`;
}

function wordsOf(entry: Entry, body: Json | undefined): (string | undefined)[] {
  switch (entry.type) {
    case 'turn':
      return [
        entry.imported ? 'imported' : entry.unattended ? 'unattended' : 'turn',
        entry.turn,
        `conversation ${entry.conversation}`,
        labelled(entry.labels),
        entry.composition && `agent ${entry.composition.slice(0, DIGEST_LENGTH)}, ${entry.badge}`,
        excerpt(partOf(body, 'message')),
      ];
    case 'call':
      return [
        verbOf(entry),
        `${entry.turn}.${entry.n}`,
        entry.tool,
        entry.by && `by ${entry.by}`,
        excerpt(partOf(body, 'args')),
        `(${entry.rule ?? entry.cause})`,
      ];
    case 'result':
      return ['result', `of .${entry.call}`, entry.tool, entry.outcome, labelled(entry.labels)];
    case 'input':
      return [
        entry.ungoverned ? 'ungoverned' : 'input',
        entry.source,
        labelled(entry.labels),
        sourceOf(entry),
      ];
    case 'screen':
      return [
        entry.action,
        entry.source ?? entry.channel,
        foundIn(entry.found),
        entry.review && `review ${entry.review}`,
      ];
    case 'ground':
      return ['grounded', `${foundIn(entry.unsupported)} unsupported`, entry.action];
    case 'verdict':
      return [
        'verdict',
        entry.turn,
        entry.danger ? `failed ${entry.danger.join(', ')}` : 'passed',
        entry.flagged && `flagged ${entry.flagged.join(', ')}`,
      ];
    case 'dismiss':
      return ['dismissed', `review ${entry.review}`];
    case 'memory':
      return [
        'memory',
        entry.operation,
        excerpt(partOf(body, 'key')),
        entry.outcome,
        entry.tidy && `tidying ${entry.tidy}`,
      ];
    case 'proposal':
      return [
        entry.outcome,
        entry.of,
        entry.name,
        entry.review && `review ${entry.review}`,
        excerpt(partOf(body, 'problems')),
      ];
    case 'stage':
      return [entry.stage, entry.tool, `(${entry.cause})`];
    case 'doubt':
      return ['uncertain', entry.source, `(${entry.cause})`];
    case 'seal':
      return ['sealed', entry.turn, entry.outcome, excerpt(partOf(body, 'answer'))];
    case 'review':
      return ['opened', `review ${entry.review}`, entry.tool, `class ${entry.class}`];
    case 'answer':
    case 'settle':
      return [entry.outcome, `review ${entry.review}`];
    case 'tool':
      return [entry.outcome, entry.tool];
    case 'artefact':
      return [entry.operation, entry.kind, entry.path, entry.digest.slice(0, DIGEST_LENGTH)];
    case 'vote':
      return ['vote', `review ${entry.review}`, entry.approver, entry.outcome];
    case 'evidence':
      return [
        'evidence',
        entry.turn,
        entry.signal,
        `by ${entry.by}`,
        entry.checks?.join(', '),
        excerpt(partOf(body, 'note')),
      ];
    case 'control':
    case 'presence':
      return [entry.outcome];
    case 'erase':
      return ['erased', JSON.stringify(entry.erased)];
    case 'key':
      return ['new key', entry.key];
    case 'pin':
      return ['pinned', entry.key, entry.roles.join() || 'no roles'];
    default:
      return [entry.type];
  }
}

/** An entry's time, agent and gist. */
export function lineOf({ entry, body }: { entry: Entry; body?: Json }): string {
  const [word = '', ...rest] = wordsOf(entry, body);
  const time = `${new Date(entry.time).toISOString().slice(0, 19)}Z`;
  return [time, entry.agent ?? '-', word.padEnd(WORD_WIDTH), ...rest].filter(Boolean).join('  ').trimEnd();
}
