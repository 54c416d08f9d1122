// Cuts a stream where no finding can lie across the cut, so that screening it gives the same text however it was split.
import { demand } from '../formats/errors.ts';
import { matchAt } from './finding.ts';
import { ATTRIBUTE } from './links.ts';
import { AFTER_SIGN, BEFORE_SIGN, IN_KEY, SECRET_NAME } from './secrets.ts';

/** Text that can be screened, with enough of what came before for the guards to read it rightly. */
export interface Piece {
  readonly text: string;
  readonly before: string;
}

/** The guards read at most this far back, and the text before a piece starts at a cut at least this far away. */
const CONTEXT = 120;
/** More than this is held back only inside a key or an attribute. It is then looked at again only as it grows. */
const SHORT = 1024;
const GROWTH = 1.25;

/** White space that can be inside a finding, each taken up to its end or to the end of the text. Then any other. */
const UNBROKEN_OR_CUT = new RegExp(
  [
    `-----BEGIN[A-Z ]{0,40}(?:-----(?!BEGIN)${IN_KEY}{0,16000}(?:-----END[A-Z ]{0,41})?)?`,
    ATTRIBUTE.source,
    String.raw`["'\x60](?<=(?:${SECRET_NAME})${BEFORE_SIGN}[:=]${AFTER_SIGN}\\?.)[^\n"'\x60]{0,256}`,
    String.raw`[ \u00a0\u2009\u202f](?<=(?:[\d)+]|\d ?ext\.?|[a-z]{2}\d\d(?:[ -][a-z0-9]{4}){1,7}).)`,
    String.raw`([\s，、！？]|。(?<=[\u3040-\u9fff].)(?=[\u3040-\u9fff]))`,
  ].join('|'),
  'gi',
);

/** Takes a stream's chunks, and holds back only what a later one could still change. */
export class Pieces {
  /** What has been given out, as far back as it is needed, and then what is held back. */
  #text = '';
  /** Cuts in that text. What follows the last is held back. */
  #cuts = [0];
  #lookAgainAt = 0;

  /** The text that this chunk frees, if any. */
  push(chunk: string): Piece | undefined {
    demand(typeof chunk === 'string', 'a screened stream must give text: decode its bytes first');
    this.#text += chunk;
    if (this.#text.length < this.#lookAgainAt) return undefined;

    const text = this.#text;
    const from = this.#cuts.at(-1) ?? 0;
    for (let match = matchAt(UNBROKEN_OR_CUT, text, from); match; match = UNBROKEN_OR_CUT.exec(text)) {
      if (match[1] !== undefined) this.#cuts.push(match.index + 1);
    }

    const to = this.#cuts.at(-1) ?? 0;
    const keep = this.#cuts.findLast((cut) => cut <= to - CONTEXT) ?? 0;
    this.#text = text.slice(keep);
    this.#cuts = this.#cuts.flatMap((cut) => (cut < keep ? [] : cut - keep));
    this.#lookAgainAt = text.length - to > SHORT ? this.#text.length * GROWTH : 0;
    return to > from ? { text: text.slice(from, to), before: text.slice(0, from) } : undefined;
  }

  /** The rest, once the stream has ended. */
  end(): Piece {
    const from = this.#cuts.at(-1) ?? 0;
    return { text: this.#text.slice(from), before: this.#text.slice(0, from) };
  }
}

/** The pieces of a stream of text. */
export async function* piecesOf(chunks: AsyncIterable<string> | Iterable<string>): AsyncGenerator<Piece> {
  const pieces = new Pieces();
  for await (const chunk of chunks) {
    const piece = pieces.push(chunk);
    if (piece) yield piece;
  }
  yield pieces.end();
}
