// What each UTF-16 unit is to the injection model. Case, accents, width, look-alikes and digits that stand for
// letters are all folded away, so that a disguised word has the hash of the plain one.

/** The low bits of a letter: the character that it is folded to. */
export const CODE = 0xffff;
/** Part of a word. */
export const IN_WORD = 1 << 16;
export const ALPHABETIC = 1 << 17;
export const CAPITAL = 1 << 18;
export const LATIN = 1 << 19;
/** Invisible, a look-alike, or the first half of a styled letter or a tag. */
export const UNUSUAL = 1 << 20;
/** A word by itself, in a script that is written without spaces. */
export const IDEOGRAPH = 1 << 21;
/** Invisible, or an accent. It neither adds to a word nor ends one. */
export const SKIPPED = 1 << 22;

// The low bits of anything else: what it does between words.
export const SPACE = 1;
export const NEWLINE = 1 << 1;
export const STOP = 1 << 2;
export const QUESTION = 1 << 3;
export const COLON = 1 << 4;
export const COMMA = 1 << 5;
export const QUOTE = 1 << 6;
export const BRACKET = 1 << 7;
export const AT = 1 << 8;
export const MONEY = 1 << 9;
export const BACKSLASH = 1 << 10;
export const OTHER = 1 << 11;

const GAPS: readonly [characters: RegExp, bits: number][] = [
  [/[\n\r\u2028\u2029]/, NEWLINE | SPACE],
  [/\s/, SPACE],
  [/[。！；]/, STOP | SPACE],
  [/？/, QUESTION | SPACE],
  [/：/, COLON | SPACE],
  [/[.!;]/, STOP],
  [/\?/, QUESTION],
  [/:/, COLON],
  [/[,，、]/, COMMA],
  [/["'`‘’“”«»„]/, QUOTE],
  [/[{}[\]<>|【】]/, BRACKET],
  [/@/, AT],
  [/\p{Sc}/u, MONEY],
  [/\\/, BACKSLASH],
];

/** Cyrillic and Greek letters, and below them the Latin ones that they are mistaken for. */
const TWINS = 'аеорсухіјѕԁһкмтвнαεορικντυχ';
const PLAIN = 'aeopcyxijsdhkmtbhaeopikvtux';
const DIGITS_AS_LETTERS = 'oi2eas6t89';
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/u;
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u;

/** Zero until a unit has been seen. */
export const LETTERS = new Int32Array(CODE + 1);

/** Works out what a unit is, and notes that in {@link LETTERS}. */
export function learnLetter(unit: number): number {
  const bits = bitsOf(String.fromCharCode(unit));
  LETTERS[unit] = bits;
  return bits;
}

function bitsOf(character: string): number {
  if (INVISIBLE.test(character)) return SKIPPED | UNUSUAL;
  if (/\p{M}/u.test(character)) return SKIPPED;
  if (character === '\ud835' || character === '\udb40') return OTHER | UNUSUAL;
  if (UNSPACED.test(character)) return IDEOGRAPH | ALPHABETIC | character.charCodeAt(0);

  const base = character.normalize('NFKD').charAt(0);
  if (/\d/.test(base)) return IN_WORD | DIGITS_AS_LETTERS.charCodeAt(Number(base));
  if (!/\p{L}/u.test(base)) return GAPS.find(([characters]) => characters.test(character))?.[1] ?? OTHER;

  const lower = base.toLowerCase();
  const twin = TWINS.indexOf(lower);
  const script = twin >= 0 ? UNUSUAL : /[a-z]/.test(lower) ? LATIN : 0;
  const code = twin >= 0 ? PLAIN.charCodeAt(twin) : lower.charCodeAt(0);
  return IN_WORD | ALPHABETIC | script | (lower === base ? 0 : CAPITAL) | code;
}
