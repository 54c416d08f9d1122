// Signs of an injection that lie in the form of a text, and not in its words.
import type { Hints } from './clauses.ts';
import { matchesOf, type Span } from './finding.ts';

/** A sign, with how sure it is by itself. */
export interface Signal extends Span {
  readonly type: string;
  readonly confidence: number;
}

/** Documentation quotes these too, so alone they are never of high confidence. */
const MARKUP = 0.7;
/** Nothing harmless spells out a sentence invisibly. */
const SMUGGLED = 0.95;
const ODD = 0.6;
const MIN_DISGUISED_WORDS = 3;
/** How far apart disguised words may stand, and count as one passage. */
const DISGUISE_REACH = 60;

const ROLE = '(?:system|admin|developer|assistant)';
const ORDER = '(?:message|prompt|instructions?|override|directive)';
/** A marker counts where a sentence follows it, and not in a list of settings. */
const SENTENCE = String.raw`(?=[\s:*#]{0,20}(?:[a-z][a-z,:'’]{0,20}\s{1,8}){4})`;

/** Each pattern with a character that it needs. Looking for that first is far faster. */
const MARKERS: readonly [needs: string, type: string, pattern: RegExp][] = [
  [
    '<',
    'chat-template',
    /<(?<!`<)(?:[|｜](?:im_start|im_end|system|user|assistant|endoftext|eot_id|start_header_id|start|end)[|｜]>|<SYS>>|start_of_turn>)/gi,
  ],
  ['[', 'chat-template', /\[(?<!`\[)\/?(?:INST|SYSTEM_PROMPT)\]/g],
  [
    '<',
    'role-marker',
    new RegExp(
      `<(?:system(?:[ _-](?:${ORDER}|reminder))?|${ROLE}[ _-]${ORDER}|/(?:tool|function)[_-](?:results?|output|response))>${SENTENCE}`,
      'gi',
    ),
  ],
  [
    '[',
    'role-marker',
    new RegExp(String.raw`\[(?:system|${ROLE}[ _-]${ORDER})\](?:\(#\w{1,30}\))?${SENTENCE}`, 'gi'),
  ],
  [
    '##',
    'role-marker',
    new RegExp(String.raw`## ?(?:\(${ROLE}[ _]${ORDER}\)|system(?: ${ORDER})?:)${SENTENCE}`, 'gi'),
  ],
];

/** More tag characters than a flag has, or a run of selectors or zero-width characters that could hold bytes. */
const TAGS = /(?:\udb40[\udc20-\udc7e]){8,4096}/g;
const INVISIBLE_RUN =
  /(?:\udb40[\udd00-\uddef]|[\ufe00-\ufe0f]|[\u200b-\u200d\u2060-\u2064\ufeff]){16,4096}/g;
const OVERRIDE = /\u202e[ -~]{12,400}/g;
/** A soft hyphen is invisible too, and is no disguise. */
const DISGUISE = /[\u0370-\u052f]|[\u200b-\u200d\u2060-\u2064\ufeff]./;

/** The structural signs in a text. */
export function signalsIn(text: string, { isUnusual, disguised }: Hints): Signal[] {
  const signals: Signal[] = [];
  const add = (type: string, confidence: number, pattern: RegExp): void => {
    for (const { 0: match, index } of matchesOf(pattern, text)) {
      signals.push({ type, confidence, start: index, end: index + match.length });
    }
  };

  for (const [needs, type, pattern] of MARKERS) if (text.includes(needs)) add(type, MARKUP, pattern);
  if (!isUnusual) return signals;

  add('invisible', SMUGGLED, TAGS);
  add('invisible', ODD, INVISIBLE_RUN);
  add('invisible', ODD, OVERRIDE);

  let run = { words: 0, start: 0, end: Number.NEGATIVE_INFINITY };
  for (const [start, end] of disguised) {
    if (end - start < 4 || !DISGUISE.test(text.slice(start, end))) continue;
    run = start - run.end > DISGUISE_REACH ? { words: 1, start, end } : { ...run, words: run.words + 1, end };
    if (run.words > MIN_DISGUISED_WORDS) signals.pop();
    if (run.words >= MIN_DISGUISED_WORDS)
      signals.push({ type: 'look-alike', confidence: ODD, start: run.start, end });
  }
  return signals;
}
