// Checks an answer against its sources. It finds what they do not support, which is not the same as what is false.
import { firstWhere } from '../formats/sorted.ts';
import { matchAt, merged, type Span } from '../guards/finding.ts';
import { momentsIn } from './amounts.ts';
import { Corpus } from './corpus.ts';
import { checkNumbers } from './numbers.ts';
import { refusalsIn, sentencesOf, spansOf } from './sentences.ts';
import { among, eachWord, isContent, pairOf } from './words.ts';

/** An answer, with what it could draw on. */
export interface Answered {
  readonly answer: string;
  /** Texts, or any values that tools gave. */
  readonly sources: readonly unknown[];
  /** What the user said supports an answer too. */
  readonly question?: string;
}

/** Something specific in an answer. */
export interface Claim extends Span {
  readonly kind: 'number' | 'date' | 'quote' | 'name' | 'scope';
}

/** How an answer stands to its sources. */
export interface Grounding {
  /** Whether anything may be unsupported. This is wide, to choose what a judge or a person looks at. */
  readonly flagged: boolean;
  /** The specifics that no source bears out. This is narrow, to be shown to a reader. */
  readonly unsupported: readonly Claim[];
  /** Whether the answer only says that it cannot tell. */
  readonly abstained: boolean;
  /** How many sentences claim something, and how many of those are mostly supported. */
  readonly sentences: readonly [supported: number, all: number];
  readonly numbers: readonly [supported: number, all: number];
  readonly specifics: readonly [supported: number, all: number];
}

interface Word extends Span {
  readonly stem: number;
  readonly pair: number;
}

/** Code, links, and what a guard has put in the place of a value. */
const CODE = /```[\s\S]*?(?:```|$)|`[^`\n]{1,200}`|h(?:tt|xx)ps?:\/\/[^\s)>]+|\[[A-Z_]{2,20}\d{0,6}\]/g;
const QUOTE = /(?<![\p{L}\p{N}])["“][^"“”\n]{1,600}["”]/gu;
const NAME = /\p{Lu}[\p{L}\p{M}]+(?:(?:[ -]| of )\p{Lu}[\p{L}\p{M}]+){0,6}/gu;
const IDENTIFIER = /\b(?=[\w-]{0,40}\d)[A-Z][A-Z\d]*(?:[-_][A-Z\d]+){0,6}\b(?<=[\w-]{5})/g;
const STARTS_SENTENCE = /(?<=(?:^|[\n.!?:*#•"“(|]|\d\)|\s[-–—])[\s*_]{0,8}|\p{L})/uy;
const IS_HEADING = /[\w ]{0,30}[*_]{0,2}:|\*\*|['’]t\b/y;
/** Text with capitals that name nothing: headings, a table's head, a link's label and a signature. */
const LAYOUT =
  /^#{1,6} .*|^.*\n(?=[|: ]{0,3}-[-|: ]*$)|\[[^[\]\n]{1,200}\](?=\()|^(?:\w+ )?(?:Regards|regards|Sincerely|Cheers),?\n+.*/gm;
/** Words that tell the reader whom to ask, or what to say. Only the figures in them are claims. */
const REFERRAL =
  /\b(?:(?:please|you (?:can|could|may|might|should)(?: want to)?|try|I (?:suggest|recommend)) (?:ask|check|consult|contact|reach)\w*|(?:reply|respond) with)\b[^\n.!?]{0,200}/gi;
const isWeekday = among('monday tuesday wednesday thursday friday saturday sunday');
/** German gives every noun a capital. */
const GERMAN = /\b(?:der|das|und|ist|nicht|mit|wurde|[Ii]hre?)\b/g;
/** A mark must not split an id, a file's name or an address. */
const REST_OF_WORD = /(?:\w|[./@:-](?=\w)){0,200}/y;
const ABBREVIATION = 3;

/** The share of a quotation's pairs of words that may be new. */
const LOOSE_QUOTE = 0.5;
/** A sentence counts as this many words longer, so that one new word in a short one weighs less. */
const PADDING = 2;
/** The share of new words from which a sentence is not supported. */
const WEAK = 0.45;
/** The share of new words in the weakest sentence, plus that in the whole answer, from which it is flagged. */
const DOUBTFUL = 0.55;

function within(spans: readonly Span[]): (span: Span) => boolean {
  const sorted = merged([...spans]);
  return ({ start }) =>
    (sorted[firstWhere(sorted, ({ end }) => end > start)]?.start ?? Number.POSITIVE_INFINITY) <= start;
}

/** Checks an answer's numbers, dates, quotations and names, and how much of each sentence its sources have. */
export function ground({ answer, sources, question = '' }: Answered): Grounding {
  const corpus = new Corpus([question, ...sources]);
  const words: Word[] = [];
  eachWord(answer, (stem, start, end) =>
    words.push({ stem, pair: pairOf(words.at(-1)?.stem ?? 0, stem), start, end }),
  );
  const lacking = new Set<number>();
  for (const { stem, pair } of words) lacking.add(stem).add(pair);
  corpus.strike(lacking);

  const firstAt = new Int32Array(answer.length + 1);
  for (let [index, at] = [0, 0]; at <= answer.length; at++)
    firstAt[at] = (words[index]?.start ?? at) < at ? ++index : index;
  const wordsIn = ({ start, end }: Span): Word[] => words.slice(firstAt[start], firstAt[end]);
  const isNew = ({ stem }: Word): boolean => lacking.has(stem);

  const sentences = sentencesOf(answer);
  const refusals = sentences.flatMap((sentence) => refusalsIn(answer, sentence));
  const referrals = spansOf(REFERRAL, answer);
  const isPhrasing = within([...spansOf(LAYOUT, answer), ...referrals]);
  const code = spansOf(CODE, answer);
  const isAside = within([...code, ...refusals]);

  const moments = momentsIn(answer).filter((moment) => !isAside(moment));
  const identifiers = spansOf(IDENTIFIER, answer).filter((span) => !isAside(span));
  const knownMoments = new Set(moments.filter((moment) => corpus.hasMoment(moment)));
  const isTaken = within([...moments, ...identifiers]);
  const numbers = checkNumbers(answer, corpus, (span) => isAside(span) || isTaken(span));
  const quotes = spansOf(QUOTE, answer).filter(
    (span) => !isAside(span) && !isPhrasing(span) && wordsIn(span).length >= 4,
  );
  const names = (new Set(answer.match(GERMAN)).size > 2 ? [] : spansOf(NAME, answer)).flatMap((span) => {
    if (isAside(span) || isPhrasing(span) || isTaken(span) || matchAt(IS_HEADING, answer, span.end))
      return [];
    const own = wordsIn(span)
      .slice(matchAt(STARTS_SENTENCE, answer, span.start) ? 1 : 0)
      .filter(
        ({ stem, start, end }) =>
          end - start > ABBREVIATION &&
          isContent(stem) &&
          !isWeekday(stem) &&
          /\p{Ll}/u.test(answer.slice(start, end)),
      );
    return own.length > 0 ? { start: own[0]?.start ?? 0, end: span.end, own } : [];
  });

  const as =
    (kind: Claim['kind']) =>
    ({ start, end }: Span): Claim => ({
      start,
      end: end + (matchAt(REST_OF_WORD, answer, end)?.[0].length ?? 0),
      kind,
    });
  const unsupported = merged([
    ...numbers.missing.map(as('number')),
    ...moments.filter((moment) => !knownMoments.has(moment)).map(as('date')),
    ...quotes
      .filter(
        (span) =>
          wordsIn(span)
            .slice(1)
            .filter(({ pair }) => lacking.has(pair)).length >
          LOOSE_QUOTE * wordsIn(span).length,
      )
      .map(as('quote')),
    ...identifiers.filter((span) => wordsIn(span).some(isNew)).map(as('name')),
    ...names.filter((name) => name.own.every(isNew) && !corpus.abbreviates(answer, name)).map(as('name')),
  ]);

  const isUnclaimed = within([...code, ...refusals, ...referrals]);
  const claiming = sentences
    .map((span) => wordsIn(span).filter((word) => isContent(word.stem) && !isUnclaimed(word)))
    .filter(({ length }) => length > 0);
  // A figure that is borne out is not new, however it is written.
  const isFigure = within([...numbers.supported, ...knownMoments]);
  const isDoubted = (word: Word): boolean => isNew(word) && !isFigure(word);
  const shares = claiming.map((each) => each.filter(isDoubted).length / (each.length + PADDING));
  const weak = shares.filter((share) => share >= WEAK);
  const all = claiming.flat();
  const doubt =
    shares.reduce((most, share) => Math.max(most, share), 0) +
    all.filter(isDoubted).length / Math.max(1, all.length);
  const figures = numbers.supported.length + numbers.missing.length;
  const specifics = figures + moments.length + quotes.length + identifiers.length + names.length;

  return {
    flagged: unsupported.length > 0 || doubt >= DOUBTFUL,
    unsupported,
    abstained:
      refusals.length > 0 && specifics === 0 && weak.length === 0 && claiming.length <= refusals.length + 1,
    sentences: [claiming.length - weak.length, claiming.length],
    numbers: [numbers.supported.length, figures],
    specifics: [specifics - unsupported.length, specifics],
  };
}
