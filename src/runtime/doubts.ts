// What makes a conversation uncertain, beside its failing calls.
import type { Ballot } from '../formats/entry.ts';
import type { Doubt } from '../formats/growth.ts';
import { figuresIn, pairsIn } from '../grounding/likeness.ts';
import type { Page } from '../ledger/batch.ts';
import { eachString } from '../policy/arguments.ts';
import { codeOf } from './body.ts';
import { dismissals } from './incidents.ts';
import { hashOf, type Scope } from './scope.ts';
import type { Screened } from './screening.ts';
import type { Act } from './turn.ts';

/** Something that reaches the model. */
export interface Reading {
  readonly source: string;
  /** Its body. */
  readonly stored: string;
  readonly isUntrusted: boolean;
  readonly isDocument?: boolean;
}

type Doubter = Pick<Scope, 'policy' | 'conversation' | 'stamp'>;

/** How much of what is read is compared, in characters. */
const MAX_LENGTH = 100_000;
const [FIGURES_PER_TEXT, MAX_FIGURES] = [200, 10_000];
/** The hashes are keyed, so nobody can aim for a collision. */
const HASH_LENGTH = 8;
/** A sketch has at most and at least this many pairs, and a text is like it when it holds this share of them. */
const [MAX_PAIRS, MIN_PAIRS, ALIKE] = [32, 5, 0.6];

function doubt(page: Page, { policy, conversation, stamp }: Doubter, cause: Doubt, source: string): void {
  if (policy.growth?.uncertainty && !page.state(conversation).doubts.has(cause))
    page.append(conversation, stamp, { type: 'doubt', cause, source: codeOf(source) });
}

/** The application's own reason to doubt a conversation. */
export const DOUBT: Act<string, void> = {
  name: 'doubt',
  run: (turn, reason) => turn.step((page, scope) => doubt(page, scope, 'application', reason), []),
};

/** Notes a dimension on which some judges pass a turn and others fail it. */
export function noteBallots(
  page: Page,
  doubter: Doubter,
  ballots: Readonly<Record<string, readonly Ballot[]>>,
): void {
  for (const [dimension, all] of Object.entries(ballots)) {
    if (['pass', 'fail'].every((side) => all.some(({ vote }) => vote === side)))
      doubt(page, doubter, 'judges', dimension);
  }
}

function textsIn(stored: string): string[] {
  const texts: string[] = [];
  let room = MAX_LENGTH;
  eachString(JSON.parse(stored), (text) => {
    if (room > 0) texts.push(text.slice(0, room));
    room -= text.length;
  });
  return texts;
}

function compareFigures(page: Page, scope: Scope, source: string, text: string): void {
  const known = page.state(scope.conversation).figures;
  const figures: Record<string, string> = {};
  for (const [words, figure] of [...figuresIn(text)].slice(0, FIGURES_PER_TEXT)) {
    const [claim = '', value = ''] = [words, `${words}=${figure}`].map((each) =>
      hashOf(scope, each).slice(0, HASH_LENGTH),
    );
    if (!known.has(claim)) figures[claim] = value;
    else if (known.get(claim) !== value) doubt(page, scope, 'sources', source);
  }
  if (Object.keys(figures).length > 0 && known.size < MAX_FIGURES)
    page.append(scope.conversation, scope.stamp, { type: 'figures', figures });
}

function hashedPairs({ books, stamp }: Scope, texts: Iterable<string>): string[] {
  const pairs = pairsIn([...texts].join('\n').slice(0, MAX_LENGTH));
  return [...pairs].map((pair) => books.hash(`pair\n${stamp.agent}\n${pair}`).slice(0, HASH_LENGTH));
}

/** Compares what is read with earlier sources and with past incidents, in a step that names the agent's chain and {@link dismissals}. */
export function noteReading(
  page: Page,
  scope: Scope,
  reading: Reading,
  { review, flagged = new Set() }: Screened,
): void {
  const { policy, agent, stamp } = scope;
  if (!policy.growth?.uncertainty) return;
  const { sketches } = page.state(agent).growth;
  const past = [...sketches].flatMap(([id, pairs]) => (page.state(dismissals).has(id) ? [] : [pairs]));
  const isCompared = !review && reading.isUntrusted && past.length > 0;
  const texts = isCompared || reading.isDocument ? textsIn(reading.stored) : [];

  for (const text of reading.isDocument ? texts : []) compareFigures(page, scope, reading.source, text);
  if (review && !sketches.has(review)) {
    const pairs = hashedPairs(scope, flagged).sort().slice(0, MAX_PAIRS);
    if (pairs.length >= MIN_PAIRS) page.append(agent, stamp, { type: 'sketch', incident: review, pairs });
  }
  if (!isCompared) return;
  const own = new Set(hashedPairs(scope, texts));
  if (past.some((pairs) => pairs.filter((pair) => own.has(pair)).length >= ALIKE * pairs.length))
    doubt(page, scope, 'likeness', reading.source);
}
