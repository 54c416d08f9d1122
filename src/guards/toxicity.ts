// A closed set of abusive English. Words that also have an everyday meaning count only when they are aimed at somebody.
import { type Finding, matchesOf } from './finding.ts';

const FOOL =
  'idiot|moron|imbecile|loser|scumbag|cretin|bastard|prick|bitch|whore|slut|retard|dumbass|jackass';
const WORTHLESS = 'stupid|dumb|worthless|pathetic|disgusting|brainless|filthy|ugly|useless';
const YOU_ARE = "you(?:['’]re| are)? (?:(?:such|so|just|an?|total|complete|absolute) ){0,3}";

const PHRASES: Readonly<Record<string, readonly string[]>> = {
  slur: [
    'n[i1]gg(?:er|a)s?|faggots?|kikes|(?:a|you|that) kike|wetbacks?|ragheads?|towelheads?|trannies|gooks|spics',
    '(?:lib|trump|fuck)tards?',
  ],
  threat: [
    '(?:go |should |just )kill (?:your|ur)self|kill yourself(?<![a-z] kill yourself)|kys(?<![+/-]kys)(?![+/])',
    "i(?:['’]ll| will|['’]m going to| am going to|['’]m gonna) (?:kill|murder|rape|stab|strangle) you",
    'hope (?:you|he|she|they) (?:dies?|rots?|gets? cancer)|(?:you|they) deserve to die|(?:rot|burn) in hell',
  ],
  insult: [
    `${YOU_ARE}(?:${FOOL})s?`,
    `you(?:['’]re| are) (?:(?:so|such|an?|just|really) ){0,3}(?:stupid|dumb|worthless|pathetic|disgusting|retarded)`,
    `(?:${WORTHLESS}|lying|fat) (?:${FOOL}|pig|ass)(?:e?s)?`,
    '(?:is|what) an? (?:idiot|moron|imbecile|scumbag)|(?:are|these|those) (?:idiots|morons|imbeciles|scum)',
    'pieces? of (?:shit|human garbage)|sons? of (?:a )?bitch(?:es)?|go to hell|stfu|eat shit',
    '(?:ass|arse)holes?|dickheads?|dipshits?|shitheads?|douchebags?|scumbags?|dumbass(?:es)?|cocksuckers?|cunts?|twats?|wankers?',
  ],
  profanity: [String.raw`(?:mother)?f(?:uck|\*ck|\*\*k|u\*k|ck(?=ing))(?:ing|in|ed|ers?|s)?`],
};
const TYPES = Object.keys(PHRASES);
const TOXIC = new RegExp(
  String.raw`\b(?:(${Object.values(PHRASES)
    .map((phrases) => phrases.join('|'))
    .join(')|(')}))(?![\w\u00c0-\u024f-])`,
  'gi',
);

/** Finds slurs, threats, insults and strong profanity. */
export function findToxicity(text: string): Finding[] {
  return matchesOf(TOXIC, text).map((match) => ({
    kind: 'toxicity',
    type: TYPES[match.indexOf(match[0], 1) - 1] ?? 'insult',
    start: match.index,
    end: match.index + match[0].length,
  }));
}
