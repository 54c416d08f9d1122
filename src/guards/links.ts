// Links in text: whatever a mail client, a chat preview or a reader might request.
import { createRequire } from 'node:module';
import { matchesOf } from './finding.ts';

/** A link as a client would read it, and where it stands in the text. */
export interface Link {
  readonly url: string;
  readonly start: number;
  readonly end: number;
}

/** The HTML attributes that a browser requests, up to their value. */
export const LINK_ATTRIBUTE = String.raw`(?:src|srcset|href|action|poster|background|style|data|ping)\s{0,40}=\s{0,40}`;

const WORD = /[^\s<>"`，、！？]+/g;
const ATTRIBUTE = new RegExp(`(${LINK_ATTRIBUTE})(?:"([^"]*)|'([^']*))`, 'gi');
/** URL parsers drop these wherever they stand. */
const DROPPED = /[\t\r\n]/g;
const MAY_BE_LINK = /[.。:&].|[/\\]{2}|\(.?\\/;
const MARKDOWN_ESCAPE = /\\([!-/:-@[-`{-~])/g;
const SCHEME =
  /(?:https?|ftp|wss?):(?=[\\/]|[\w-]+\.\w)|(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,30}:\/\/|(?<=^|[(=',])[\\/]{2}(?=[\w[%])|(?<=url\('?)(?=\w{0,5}\\)\S/gi;
const DOTTED = /[\p{L}\p{N}_%-]+(?:[.。][\p{L}\p{N}_%-]+){0,64}/gu;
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
  for (const { 0: word, index } of matchesOf(WORD, text)) {
    if (!MAY_BE_LINK.test(word)) continue;
    let start = index;
    for (const part of word.split(/(?<=\])(?=\()/)) {
      addReadings(links, part, start);
      start += part.length;
    }
  }

  for (const { 1: name = '', 2: double, 3: single = '', index } of matchesOf(ATTRIBUTE, text)) {
    const value = double ?? single;
    if (value.search(DROPPED) >= 0) addReadings(links, value, index + name.length + 1);
  }
  return links;
}

/** Clients undo escapes in different ways, so every reading counts. One that is not as written spans it all. */
function addReadings(links: Link[], written: string, start: number): void {
  const decoded = decodeEntities(written).replace(DROPPED, '');
  for (const reading of new Set([decoded, decoded.replace(MARKDOWN_ESCAPE, '$1')])) {
    for (const word of reading.match(WORD) ?? []) {
      for (const [from, to] of linksInWord(word)) {
        const url = withoutClosing(word.slice(from, to));
        if (word === written) links.push({ url, start: start + from, end: start + from + url.length });
        else links.push({ url, start, end: start + written.length });
      }
    }
  }
}

/** The first link runs to the end of its word. Any that start inside it count too, each up to the next. */
function linksInWord(word: string): [from: number, to: number][] {
  const schemes = matchesOf(SCHEME, word).map(({ index }) => index);
  const starts = [hostAt(word.slice(0, schemes[0])) ?? [], schemes].flat();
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
