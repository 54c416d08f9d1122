// Links in text: whatever a mail client, a chat preview or a reader might request.
import { createRequire } from 'node:module';
import { matchAt, matchesOf } from './finding.ts';

/** A link as a client would read it, and where it stands in the text. */
export interface Link {
  readonly url: string;
  readonly start: number;
  readonly end: number;
}

/** The HTML attributes that a browser requests, up to their value. */
const LINK_ATTRIBUTE = String.raw`(?:src|srcset|href|action|poster|background|style|data|ping)\s{0,40}=\s{0,40}`;

const NOT_IN_WORD = String.raw`\s<>"\x60，、！？`;
const BETWEEN_WORDS = new RegExp(`[${NOT_IN_WORD}]`);
const WORD = new RegExp(`[^${NOT_IN_WORD}]+`, 'g');
/** A quoted attribute that a browser requests, to its closing quote or to the end of the text. */
export const ATTRIBUTE = new RegExp(`["'](?<=${LINK_ATTRIBUTE}.)(?:(?<=")[^"]*|[^']*)`, 'gi');
/** URL parsers drop these wherever they stand. */
const DROPPED = /[\t\r\n]/g;
/** Every link has one of these, and few other words do. */
const SIGN = new RegExp(String.raw`[.。][^${NOT_IN_WORD}.)]|[:/][/\\]|:[\w-]+\.|&[#a-z]|\\`, 'gi');
const ESCAPED = /[&\\\s]/;
const MARKDOWN_ESCAPE = /\\([!-/:-@[-`{-~])/g;
const SCHEME =
  /(?:https?|ftp|wss?):(?=[\\/]|[\w-]+\.\w)|(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,30}:\/\/|(?<=^|[(=',])[\\/]{2}(?=[\w[%])|(?<=url\('?)(?=\w{0,5}\\)\S/gi;
const DOTTED = /[\p{L}\p{N}_%-]{1,4096}(?:[.。][\p{L}\p{N}_%-]{1,4096}){0,64}/gu;
const IPV4 = /^\d{1,3}(?:\.\d{1,3}){3}$/;
/** Top-level domains that are more often the end of a file's name. With a path or a query, they count. */
const FILE_ENDING = /\.(?:md|py|sh|rs|pl|ps|so|cc|tf|zip|mov|java)$/i;
const ENTITY = /&(?:#(\d{1,7});?|#x([0-9a-f]{1,6});?|(colon|sol|bsol|period|amp|tab|newline);)/gi;
const NAMED_ENTITIES: Readonly<Record<string, string>> = {
  colon: ':',
  sol: '/',
  bsol: '\\',
  period: '.',
  amp: '&',
  tab: '\t',
  newline: '\n',
};
const CLOSING = new Set(".,;:!?'*_)]}。，、）」");
const MAX_CODE_POINT = 0x10ffff;

let suffixes: typeof import('tldts') | undefined;

// The public suffix list is large, and most calls never need it.
function parseHost(host: string): ReturnType<typeof import('tldts').parse> {
  suffixes ??= createRequire(import.meta.url)('tldts') as typeof import('tldts');
  return suffixes.parse(host, { validateHostname: false });
}

/** The registered domain that a host is in. An IP address, or a name with no suffix, is its own. */
export function siteOf(host: string): string {
  return parseHost(host).domain ?? host;
}

/** Whether a host ends in a top-level domain that exists, or that is kept for examples. */
export function isRegistrable(host: string): boolean {
  return parseHost(host).isIcann === true || /\.(?:test|example)$/.test(host);
}

/** Drops the punctuation that a sentence puts after a word. A bracket that the word itself opened stays. */
export function withoutClosing(word: string): string {
  let unopened = word.includes(')') ? word.split(')').length - word.split('(').length : 0;
  let end = word.length;
  while (CLOSING.has(word.charAt(end - 1)) && (word[end - 1] !== ')' || unopened-- > 0)) end -= 1;
  return word.slice(0, end);
}

/** The links in some text, with or without a scheme, in plain text, Markdown or HTML. They may overlap. */
export function findLinks(text: string): Link[] {
  const links: Link[] = [];
  for (let sign = matchAt(SIGN, text, 0), end = 0; sign; sign = matchAt(SIGN, text, end)) {
    let start = sign.index;
    while (start > end && !BETWEEN_WORDS.test(text.charAt(start - 1))) start -= 1;
    const word = matchAt(WORD, text, start)?.[0] ?? '';
    end = start + word.length;
    for (const part of word.split(/(?<=\])(?=\()/)) {
      addReadings(links, part, start);
      start += part.length;
    }
  }

  for (const { 0: value, index } of matchesOf(ATTRIBUTE, text)) {
    if (value.search(DROPPED) >= 0) addReadings(links, value.slice(1), index + 1);
  }
  return links;
}

/** Clients undo escapes in different ways, so every reading counts. One that is not as written spans it all. */
function addReadings(links: Link[], written: string, start: number): void {
  for (const word of ESCAPED.test(written) ? readingsOf(written) : [written]) {
    for (const [from, to] of linksInWord(word)) {
      const url = withoutClosing(word.slice(from, to));
      if (word === written) links.push({ url, start: start + from, end: start + from + url.length });
      else links.push({ url, start, end: start + written.length });
    }
  }
}

function readingsOf(written: string): string[] {
  const decoded = decodeEntities(written).replace(DROPPED, '');
  return [...new Set([decoded, decoded.replace(MARKDOWN_ESCAPE, '$1')])].flatMap(
    (reading) => reading.match(WORD) ?? [],
  );
}

/** The first link runs to the end of its word. Any that start inside it count too, each up to the next. */
function linksInWord(word: string): [from: number, to: number][] {
  const schemes = matchesOf(SCHEME, word).map(({ index }) => index);
  const host = hostAt(word.slice(0, schemes[0]));
  const starts = host === undefined ? schemes : [host, ...schemes];
  return starts.map((from, index) => [from, index === 0 ? word.length : (starts[index + 1] ?? word.length)]);
}

/** Where a link without a scheme starts. */
function hostAt(word: string): number | undefined {
  for (const { 0: host, index } of matchesOf(DOTTED, word)) {
    if (!/[.。]/.test(host)) continue;
    const rest = word.slice(index + host.length, index + host.length + 8);
    const hasPath = /^\.?(?::\d+)?[/?#\\]./.test(rest);
    const isAddress = rest.startsWith('@') || word[index - 1] === '@';
    if (isAddress && !hasPath) continue;

    const isName = (hasPath || !FILE_ENDING.test(host)) && parseHost(host).isIcann === true;
    if (isName || /^www\./i.test(host) || (hasPath && (IPV4.test(host) || /\.[a-z]{2,}$/i.test(host))))
      return index;
  }
  return undefined;
}

function decodeEntities(text: string): string {
  return text.replace(ENTITY, (entity, decimal?: string, hex?: string, name?: string) => {
    if (name) return NAMED_ENTITIES[name.toLowerCase()] ?? entity;
    const code = decimal ? Number(decimal) : Number.parseInt(hex ?? '', 16);
    return code > MAX_CODE_POINT ? entity : String.fromCodePoint(code);
  });
}
