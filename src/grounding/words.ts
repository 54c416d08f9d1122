// Words, as numbers: the same for forms that differ only in case, accents or an ending.

/** Called with each word's stem and its place. */
export type OnWord = (stem: number, start: number, end: number) => void;

/** How many letters of a word make its stem. A word with a digit is an identifier, and counts whole. */
const STEM_LENGTH = 5;
const [SEPARATOR, ALONE] = [1, 2];
const [ZERO, NINE, S, E, D, G, Y] = [48, 57, 115, 101, 100, 103, 121];

/** Each UTF-16 unit in lower case and without its accent, worked out when it is first seen. */
const folded = new Uint16Array(0x10000);

function fold(unit: number): number {
  const character = String.fromCharCode(unit);
  // Scripts with no spaces are read a character at a time.
  if (/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(character)) return ALONE;
  return /[\p{L}\p{N}\p{M}]/u.test(character)
    ? character.normalize('NFKD').toLowerCase().charCodeAt(0)
    : SEPARATOR;
}

function foldedAt(text: string, index: number): number {
  const unit = text.charCodeAt(index);
  folded[unit] ||= fold(unit);
  return folded[unit] as number;
}

/** Where a word ends without `s`, `ed`, `ing`, `e` or `y`. */
function endOfStem(text: string, start: number, end: number): number {
  let at = end;
  if (at - start > 3 && foldedAt(text, at - 1) === S && foldedAt(text, at - 2) !== S) at -= 1;
  const last = foldedAt(text, at - 1);
  if (at - start > 5 && last === G && text.startsWith('in', at - 3)) return at - 3;
  if (at - start > 4 && last === D && foldedAt(text, at - 2) === E) return at - 2;
  return at - start > 3 && (last === E || last === Y) ? at - 1 : at;
}

/** Reads the words of a text. */
export function eachWord(text: string, onWord: OnWord): void {
  for (let index = 0; index < text.length; index++) {
    let code = foldedAt(text, index);
    if (code === SEPARATOR) continue;
    if (code === ALONE) {
      onWord(text.charCodeAt(index), index, index + 1);
      continue;
    }

    const start = index;
    let hasDigit = false;
    for (; code > ALONE; code = ++index < text.length ? foldedAt(text, index) : SEPARATOR)
      hasDigit ||= code >= ZERO && code <= NINE;
    const end = hasDigit ? index : Math.min(endOfStem(text, start, index), start + STEM_LENGTH);

    let stem = 0;
    for (let at = start; at < end; at++) stem = Math.imul(stem ^ foldedAt(text, at), 0x01000193) + 1;
    onWord(stem | 0, start, index);
    index -= 1;
  }
}

/** The stems of a text's words. */
export function stemsOf(text: string): number[] {
  const stems: number[] = [];
  eachWord(text, (stem) => stems.push(stem));
  return stems;
}

/** Two words in a row, as one number. */
export function pairOf(first: number, second: number): number {
  return (Math.imul(first, 0x9e3779b1) + second) | 0;
}

/** English words that claim nothing: grammar, and talk of the sources and of the answer itself. */
const EMPTY = `a an the and or but nor so yet if then than as of in on at to for from by with without within into onto about over
  under between among through during before after since until while because although though however also too very more most less
  such some any each every both either neither other another all no not only just even still well this that these those there here
  it its he him his she her they them their we us our you your i me my who whom whose which what when where why how is are was were
  be been being am do does did done have has had will would shall should can could may might must s t d ll re ve m one up out off
  including include like example etc per via due despite according additionally furthermore moreover therefore thus overall finally
  first second third next last based given provide passage article text source context document information mention state describe
  discuss report note summary summarize word question answer follow sure please let know help hope need use make get take way step
  specific various several different certain general typically usually often important additional further unable sorry yes`;

/** A test of whether a stem is that of one of some words, which are read when it is first used. */
export function among(words: string): (stem: number) => boolean {
  let stems: ReadonlySet<number> | undefined;
  return (stem) => {
    stems ??= new Set(stemsOf(words));
    return stems.has(stem);
  };
}

const isEmpty = among(EMPTY);

/** Whether a word says anything that a source could support. */
export function isContent(stem: number): boolean {
  return !isEmpty(stem);
}
