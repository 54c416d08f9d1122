// Grounding on the live path: check the answer, look again before blaming it, and then mark it or ask the judges.

import { setTimeout } from 'node:timers/promises';
import type { Action } from '../formats/entry.ts';
import { parsedJson } from '../formats/json.ts';
import { check, codesOf, isEmpty } from '../grounding/check.ts';
import type { Grounding } from '../grounding/ground.ts';
import { marked, NOT_COVERED, noteOn } from '../grounding/marks.ts';
import { sentenceAround } from '../grounding/sentences.ts';
import { WITHHELD } from '../guards/outbound.ts';
import { isEnforcing } from '../guards/scan.ts';
import { consensusOf, exhibitOf } from '../scoring/judging.ts';
import { noteBallots } from './doubts.ts';
import { dismissals, record } from './incidents.ts';
import type { Hearing } from './judges.ts';
import { readSources } from './traces.ts';
import type { Turn } from './turn.ts';

/** An answer, once it is grounded. */
export interface Grounded {
  /** What may be delivered in its place. */
  readonly text: string;
  /** What to add to it instead, if it has gone out already. */
  readonly note: string;
  readonly grounding?: Grounding;
  readonly review?: string;
}

const [MAX_DOUBTS, MAX_LOOKUPS] = [50, 3];
const LOOKUP_MS = 5000;

/** Whether an answer is JSON or a lone word, such as an id. A program reads those, and a mark would break them. */
function isValue(answer: string): boolean {
  return /^[\w.:/@-]+$/.test(answer.trim()) || parsedJson(answer) !== undefined;
}

/** Checks an answer against this turn's sources; then against earlier turns'; then against a second, targeted retrieval. */
async function checked(
  turn: Turn,
  answer: string,
  results: readonly unknown[],
): Promise<{ grounding: Grounding; sources: unknown[]; hasSources: boolean; retrieved?: unknown[] }> {
  const { policy, books, retriever } = turn.gate;
  const { question, isSought, mayHaveEarlier } = turn.sources;
  const state = { sources: [...turn.sources.values('given'), ...results], hasSources: isSought };
  const run = (): Grounding => check({ answer, question, ...state }, policy.scope);

  let grounding = run();
  if (books.vault && mayHaveEarlier && (grounding.flagged || !isSought)) {
    const length = await turn.step((page, scope) => page.state(scope.conversation).length, []);
    const earlier = await readSources(books.vault, turn.conversation, length);
    state.sources = state.sources.concat(earlier.sources);
    // With no bodies, what the model read earlier is not known.
    state.hasSources = policy.record === 'bodies' && (isSought || earlier.hasResults);
    grounding = run();
  }

  const doubted = grounding.unsupported.filter(({ kind }) => kind !== 'scope');
  if (retriever && doubted.length > 0) {
    const queries = [
      ...new Set(
        doubted
          .slice(0, MAX_DOUBTS)
          .map((span) => sentenceAround(answer, span))
          .map(({ start, end }) => answer.slice(start, end)),
      ),
    ].slice(0, MAX_LOOKUPS);
    const found = queries
      .map(async (query) => retriever(query))
      .map((each) => Promise.race([each, setTimeout(LOOKUP_MS, [], { ref: false })]));
    const retrieved = (await Promise.allSettled(found)).flatMap((each) =>
      each.status === 'fulfilled' ? [JSON.parse(books.body(each.value))] : [],
    );
    state.sources.push(...retrieved);
    return { grounding: run(), ...state, retrieved };
  }
  return { grounding, ...state };
}

async function heard(
  turn: Turn,
  answer: string,
  { unsupported }: Grounding,
  sources: readonly unknown[],
): Promise<{ vote: ReturnType<typeof consensusOf>; hearing?: Hearing }> {
  const { policy, verdicts, books } = turn.gate;
  const { stamp, labels } = await turn.step(
    (page, scope) => ({ stamp: scope.stamp, labels: page.state(scope.conversation).labels }),
    [],
  );
  if (!verdicts?.panel || (labels.data === 'confidential' && !policy.judges?.confidential))
    return { vote: 'unknown' };

  const dimension = unsupported.some(({ kind }) => kind === 'scope') ? 'scope-faithfulness' : 'groundedness';
  const documents = sources.map((each, index) => ({
    source: `source ${index + 1}`,
    content: JSON.parse(books.body(each)),
  }));
  const message = JSON.parse(books.body(turn.sources.question));
  const exhibit = exhibitOf(
    { agent: '', outcome: 'ok', message, answer, documents, calls: [], delegates: [], screens: [] },
    policy.scope,
  );
  const hearing = await verdicts.hear(stamp, [dimension], exhibit);
  return typeof hearing === 'string'
    ? { vote: 'unknown' }
    : { vote: consensusOf(hearing.ballots[dimension] ?? [], turn.sources.hasCritical), hearing };
}

/** Grounds an answer that the guards have screened, and records that. One that `isFixed` is only recorded, and one that `isOut` can only be added to. */
export async function groundAnswer(
  turn: Turn,
  answer: string,
  isFixed = false,
  isOut = false,
): Promise<Grounded> {
  const { policy, books, agent } = turn.gate;
  const { isSought, mayHaveEarlier, isRetrieval, isFull } = turn.sources;
  const asItIs = { text: answer, note: '' };
  if (
    policy.grounding === 'off' ||
    isFull ||
    answer.trim() === '' ||
    !(isSought || mayHaveEarlier || policy.scope)
  )
    return asItIs;
  const results = turn.sources.values('results');
  const { grounding, sources, hasSources, retrieved } = await checked(turn, answer, results);
  if (!hasSources && !policy.scope) return asItIs;

  const { unsupported, flagged, abstained } = grounding;
  const empty = isSought && isEmpty(results);
  const isUncovered = empty && isRetrieval && unsupported.some(({ kind }) => kind !== 'scope');
  const mode = isFixed || isValue(answer) ? 'observe' : policy.grounding;
  const enforces = !isOut && isEnforcing(mode);
  const { vote, hearing } =
    enforces && flagged && !abstained && !isUncovered ? await heard(turn, answer, grounding, sources) : {};

  const isWithheld = enforces && (isUncovered || vote === 'fail');
  const isMarked = mode !== 'observe' && vote !== 'pass' && unsupported.length > 0;
  const action: Action = isWithheld ? 'withheld' : isMarked ? 'flagged' : 'recorded';
  const codes = {
    ...codesOf(grounding, empty),
    action,
    judged: vote,
    tokens: hearing?.tokens,
    cost: hearing?.cost,
  };

  const review = await turn.step(
    (page, scope) => {
      const body =
        unsupported.length > 0 || hearing || retrieved
          ? books.body({ unsupported, retrieved, reasons: hearing?.reasons })
          : undefined;
      page.append(scope.conversation, scope.stamp, { type: 'ground', ...codes }, body);
      if (hearing) noteBallots(page, scope, hearing.ballots);
      if (!isWithheld || mode !== 'review') return undefined;
      const found = { [`grounding/${isUncovered ? 'uncovered' : 'drifted'}`]: 1 };
      return record(page, scope, {
        channel: 'answer',
        found,
        action,
        parked: answer,
        content: `${scope.stamp.turn}\n${answer}`,
      });
    },
    isWithheld ? [agent, dismissals] : [],
  );

  if (isWithheld) return { text: isUncovered ? NOT_COVERED : WITHHELD, note: '', grounding, review };
  const ending = isUncovered ? `\n\n${NOT_COVERED}` : '';
  return isMarked
    ? { text: marked(answer, unsupported) + ending, note: noteOn(answer, unsupported) + ending, grounding }
    : { ...asItIs, grounding };
}
