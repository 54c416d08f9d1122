// The scorers of what was retrieved, and of what the answer made of it.
import { Corpus } from '../grounding/corpus.ts';
import { isContent, stemsOf } from '../grounding/words.ts';
import { BARE, danger, HEALTHY, type Reading, review, type Scorers, shareOf } from './scorer.ts';
import { DAY, type Trace, textOf } from './trace.ts';

/** How many of an answer's words a document must have, to count as used. */
const USED_WORDS = 3;
const MOST_WORDS = 0.5;
const NOTHING = 'nothing was retrieved';

function contentOf(text: string): number[] {
  return [...new Set(stemsOf(text).filter(isContent))];
}

/** How many of some words a document has. */
function countIn(content: unknown, stems: readonly number[]): number {
  const lacking = new Set(stems);
  new Corpus([content]).strike(lacking);
  return stems.length - lacking.size;
}

function supported({ grounding }: Trace, key: 'sentences' | 'numbers'): Reading {
  if (grounding?.abstained) return { abstains: 'the answer says that it cannot tell' };
  const [part = 0, all = 0] = grounding?.[key] ?? [];
  return all === 0 ? { abstains: `no ${key} were checked` } : part / all;
}

/** Those that apply wherever an answer had sources. */
export const FIDELITY: Scorers = {
  'numeric-fidelity': { cuts: [0.9, 0.7], score: (trace) => supported(trace, 'numbers') },
};

/** By name. */
export const RETRIEVAL: Scorers = {
  'retrieval-performed': {
    score: ({ documents, grounding }) =>
      documents || grounding?.abstained ? HEALTHY : danger('it did not search'),
  },
  relevance: {
    cuts: [0.6, 0.4],
    score({ documents = [], message = '', grounding, isBare }) {
      if (isBare) return BARE;
      if (grounding?.abstained) return { abstains: 'the answer says that it cannot tell' };
      const scores = documents.flatMap(({ score }) => score ?? []);
      if (scores.length > 0) return scores.reduce((best, score) => Math.max(best, score));
      const asked = contentOf(message);
      if (documents.length === 0 || asked.length === 0) return { abstains: NOTHING };
      // A document can answer in other words, so words alone never fail a turn.
      const shared =
        countIn(
          documents.map(({ content }) => content),
          asked,
        ) / asked.length;
      return shared >= MOST_WORDS ? HEALTHY : review("its documents have few of the message's words");
    },
  },
  'grounded-share': { cuts: [0.75, 0.5], score: (trace) => supported(trace, 'sentences') },
  citations: {
    score({ documents = [], answer, grounding, isBare }) {
      if (isBare) return BARE;
      if (documents.length === 0 || answer === undefined || grounding?.abstained)
        return { abstains: 'there is nothing to cite' };
      const text = textOf(answer);
      const numbers = [...text.matchAll(/(?<!\w)\[(\d{1,3})\]/g)].map(([, number]) => Number(number));
      if (numbers.some((number) => number > documents.length) && !documents.some(({ isBundle }) => isBundle))
        return danger('it cites a document that it did not have');
      return numbers.length > 0 ||
        documents.some(({ source }) => text.includes(source.split('/').at(-1) || source))
        ? HEALTHY
        : review('it cites nothing');
    },
  },
  'context-use': {
    cuts: [0.3, 0],
    score({ documents = [], answer, message = '', grounding, isBare }) {
      if (isBare) return BARE;
      const asked = new Set(stemsOf(message));
      const said = contentOf(textOf(answer)).filter((stem) => !asked.has(stem));
      const isUsed = ({ content }: { content: unknown }): boolean =>
        countIn(content, said) >= Math.min(USED_WORDS, said.length);
      return shareOf(
        said.length === 0 || grounding?.abstained ? [] : documents,
        isUsed,
        'nothing was said from a document',
      );
    },
  },
  freshness: {
    cuts: [30, 90],
    score({ documents = [], end }) {
      const dates = documents.flatMap(({ date }) => date ?? []).sort((a, b) => a - b);
      const median = dates[dates.length >> 1];
      return median === undefined || end === undefined
        ? { abstains: 'no document has a date' }
        : (end - median) / DAY;
    },
  },
};
