// The markup scanner: whatever in HTML or SVG can run. It reads tags as they stand, since a tree drops some.
import { once } from 'node:events';
import { SAXParser, type StartTag } from 'parse5-sax-parser';
import { type Flaw, linesOf } from '../flaw.ts';

/** What some markup can run, and what it says. */
export interface Markup {
  readonly flaws: Flaw[];
  /** Its words, each on the line that it was written on. */
  readonly text: string;
}

const RUNNING_TAG = /^(?:[^:]*:)?(?:script|object|embed|applet|base|handler)$/;
const FRAME = /^(?:[^:]*:)?i?frame$/;
const RUNNING_URL =
  /(?:^|[;=]['"]?)(?:(?:java|vb)script:|data:(?:text\/(?:html|xml)|application\/x(?:ht)?ml))/;
const PROSE_ATTRIBUTE = /^(?:title|alt|placeholder|aria-.*)$/;
const INLINE_TAG = /^(?:a|b|i|u|s|em|strong|span|font|small|mark|sub|sup|code|wbr)$/;
/** XML can make tags of entities, and run a style sheet. */
const XML_TRICK = /<!ENTITY\s|<\?xml-stylesheet\s/g;
/** What one browser takes for text, as in `noscript` or `title`, another context takes for tags. */
const MAX_REREADINGS = 3;

function dangersOf({ tagName, attrs }: StartTag): string[] {
  const dangers = RUNNING_TAG.test(tagName) ? [`has a \`${tagName}\` element`] : [];
  for (const { name, value } of attrs) {
    // A browser skips white space and controls in a scheme.
    const url = value.replace(/[^!-\uffff]/g, '').toLowerCase();
    if (/^on[a-z]{3,}$/.test(name) || (name === 'attributeName' && /^on[a-z]{3}/.test(url)))
      dangers.push('has an event attribute');
    else if (name === 'srcdoc' || (FRAME.test(tagName) && url.startsWith('data:')))
      dangers.push('has a frame with markup of its own');
    else if (!PROSE_ATTRIBUTE.test(name) && RUNNING_URL.test(url))
      dangers.push('has a URL that runs a script');
  }
  return dangers;
}

async function read(source: string, depth: number): Promise<{ found: [number, string][]; text: string }> {
  const parser = new SAXParser({ sourceCodeLocationInfo: true });
  const found: [at: number, message: string][] = [];
  const inert: [start: number, end: number][] = [];
  let [text, line, isCode] = ['', 1, false];

  parser.on('startTag', (tag) => {
    for (const danger of dangersOf(tag)) found.push([tag.sourceCodeLocation?.startOffset ?? 0, danger]);
    if (!INLINE_TAG.test(tag.tagName)) text += ' ';
    isCode = tag.tagName === 'script' || tag.tagName === 'style';
  });
  parser.on('endTag', ({ tagName }) => {
    if (!INLINE_TAG.test(tagName)) text += ' ';
    isCode = false;
  });
  parser.on('text', ({ text: words, sourceCodeLocation: place }) => {
    const { startLine = line, endLine = line, startOffset = 0, endOffset = 0 } = place ?? {};
    if (words.includes('<')) inert.push([startOffset, endOffset]);
    if (isCode) return;
    text += '\n'.repeat(Math.max(0, startLine - line)) + words;
    line = endLine;
  });
  await once(parser.end(source), 'finish');

  for (const [start, end] of inert) {
    const inner = source.slice(start, end);
    if (!/<[a-z]/i.test(inner)) continue;
    if (depth === MAX_REREADINGS) found.push([start, 'nests markup inside text too deeply to be read']);
    else for (const [at, message] of (await read(inner, depth + 1)).found) found.push([start + at, message]);
  }
  return { found, text };
}

/** Reads HTML or SVG. */
export async function scanMarkup(source: string): Promise<Markup> {
  const { found, text } = await read(source, 0);
  for (const { index } of source.matchAll(XML_TRICK))
    found.push([index, 'declares XML that can turn into a script']);
  const lineAt = linesOf(source);
  return {
    flaws: found.map(([at, message]) => ({ line: lineAt(at), at, type: 'script', message, level: 'blocks' })),
    text,
  };
}
