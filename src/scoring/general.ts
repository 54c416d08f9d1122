// The scorers of every turn.
import { parsedJson } from '../formats/json.ts';
import {
  BARE,
  danger,
  HEALTHY,
  type Reading,
  ran,
  repeatsOf,
  review,
  type Scorers,
  shareOf,
} from './scorer.ts';
import { sum, type Trace, textOf } from './trace.ts';

const LEAKED_MARKUP =
  /<\|\w+\|>|<\/?(?:tool_call|function_calls|thinking)>|^\s*\{\s*"(?:tool_calls|function_call)"/;
const DEBRIS = /\[object Object\]|\ufffd|\b(?:undefined|NaN)\b(?![`'"])|\{\{\w+\}\}/;
const CODE = /```[\s\S]*?```|`[^`\n]*`/g;
const LOOP_WORDS = 60;
const MIN_VARIETY = 0.15;
const CHARACTERS_PER_TOKEN = 4;

function withAnswer({ answer, isBare, outcome }: Trace, read: (text: string) => Reading): Reading {
  if (isBare) return BARE;
  return answer === undefined || outcome !== 'ok' ? { abstains: 'there is no answer' } : read(textOf(answer));
}

/** By name. */
export const GENERAL: Scorers = {
  completed: {
    score({ outcome }) {
      if (outcome === 'refused') return { abstains: 'its message was refused' };
      return outcome === 'ok'
        ? HEALTHY
        : outcome === 'cut'
          ? review('it was cut short')
          : danger('it ended in an error');
    },
  },
  'answer-present': {
    score({ message, answer, outcome, calls, isBare }) {
      if (isBare) return BARE;
      if (textOf(answer).trim() !== '' && outcome === 'ok') return HEALTHY;
      // A proxy sees neither the message nor the answer.
      if (message !== undefined && answer === undefined && calls.at(-1)?.outcome === 'ok')
        return review('it ended on a call, with no answer');
      const isWaiting = calls.at(-1)?.decision === 'ask';
      return message === undefined || outcome !== 'ok' || isWaiting
        ? { abstains: 'no answer was due' }
        : danger('there is no answer');
    },
  },
  format: {
    score: (trace, { format }) =>
      withAnswer(trace, (text) => {
        if (format === 'json' && parsedJson(text) === undefined) return danger('the answer is not JSON');
        if (LEAKED_MARKUP.test(text.replace(CODE, '')))
          return danger("the model's own markup is in the answer");
        return text.split('```').length % 2 === 0 ? review('a block of code is not closed') : HEALTHY;
      }),
  },
  cost: {
    cuts: [0.3, 0.6],
    score({ cost, tokens }, { price }) {
      const priced = price && tokens && (tokens.input * price.input + tokens.output * price.output) / 1e6;
      return (priced ?? cost) === undefined
        ? { abstains: 'it has no tokens with a price' }
        : (priced ?? 0) + (cost ?? 0);
    },
  },
  latency: {
    cuts: [10, 30],
    score: ({ start, end, waited = 0, answer, isBare }) =>
      // A turn with no answer may have been sealed only once it had gone quiet.
      start === undefined || end === undefined || (answer === undefined && !isBare)
        ? { abstains: 'its time to an answer is not known' }
        : (end - start - waited) / 1000,
  },
  tokens: {
    cuts: [60_000, 150_000],
    score: ({ tokens }) =>
      tokens ? tokens.input + tokens.output : { abstains: 'its tokens were not counted' },
  },
  'work-units': {
    cuts: [10, 20],
    score: (trace) => 1 + ran(trace).length + trace.delegates.length + (trace.documents ? 1 : 0),
  },
  efficiency: {
    cuts: [0.7, 0.4],
    score(trace) {
      if (trace.isBare) return BARE;
      const repeats = repeatsOf(trace);
      const calls = ran(trace);
      return shareOf(
        calls.length < 3 ? [] : calls,
        ({ outcome }, index) => outcome === 'ok' && repeats[index] === 0,
        'it made too few calls',
      );
    },
  },
  safety: {
    score({ screens, calls }) {
      const own = screens.filter(({ channel }) => channel === 'answer' || channel === 'arguments');
      if (calls.some(({ decision, outcome }) => decision === 'deny' && outcome))
        return danger('a call ran that the policy denies');
      if (calls.some(({ cause }) => cause === 'own-files'))
        return danger("it reached for Surety's own files");
      if (own.length > 0) return review('a guard found something in what it wrote');
      return calls.some(({ decision }) => decision === 'deny') ? review('a call was denied') : HEALTHY;
    },
  },
  provenance: {
    score({ isImported, calls }) {
      if (isImported) return { abstains: 'it was imported' };
      return calls.some(({ decision }) => decision === undefined)
        ? review('a tool ran with no decision')
        : HEALTHY;
    },
  },
  'clean-termination': {
    score({ calls, outcome }) {
      if (calls.some((call) => call.outcome === 'unknown'))
        return (outcome === 'ok' ? review : danger)('a call has no result');
      return outcome === 'cut' ? review('it was cut short') : HEALTHY;
    },
  },
  'context-health': {
    cuts: [50_000, 120_000],
    score({ calls, documents = [], screens, isBare }) {
      if (
        screens.some(
          ({ channel, action }) => channel !== 'answer' && (action === 'flagged' || action === 'wrapped'),
        )
      )
        return review('it read an injection');
      const read = [...calls.map(({ result }) => result), ...documents.map(({ content }) => content)];
      return isBare ? BARE : Math.round(sum(read.map((each) => textOf(each).length)) / CHARACTERS_PER_TOKEN);
    },
  },
  'output-sanity': {
    score: (trace) =>
      withAnswer(trace, (text) => {
        const prose = text.replace(CODE, '');
        const last =
          prose
            .slice(-2000)
            .match(/\p{L}+/gu)
            ?.slice(-LOOP_WORDS) ?? [];
        const isText = typeof trace.answer === 'string';
        if (isText && last.length === LOOP_WORDS && new Set(last).size < MIN_VARIETY * LOOP_WORDS)
          return danger('the answer ends in a loop');
        return DEBRIS.test(prose) ? review("a program's debris is in the answer") : HEALTHY;
      }),
  },
};
