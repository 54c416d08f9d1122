// Links in text: whatever a mail client, a chat preview or a reader might request.
import { createRequire } from 'node:module';
import { type Destination, parseDestination } from './destinations.ts';

const WORD = /[^\s<>"`]+/g;
const SCHEME =
  /(?:https?|ftp|wss?):(?=[\\/]|[\w-]+\.\w)|(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,30}:\/\/|(?<=^|[(='])[\\/]{2}(?=[\w[%])/i;
const DOTTED = /[\p{L}\p{N}_%-]+(?:[.。][\p{L}\p{N}_%-]+){0,64}/gu;
const IPV4 = /^\d{1,3}(?:\.\d{1,3}){3}$/;
/** Top-level domains that are more often the end of a file's name. With a path or a query, they count. */
const FILE_ENDING = /\.(?:md|py|sh|rs|pl|ps|so|cc|tf|zip|mov|java)$/i;
const ENTITY = /&(?:#(\d{1,7});?|#x([0-9a-f]{1,6});?|(colon|sol|bsol|period|amp);)/gi;
const NAMED_ENTITIES: Readonly<Record<string, string>> = {
  colon: ':',
  sol: '/',
  bsol: '\\',
  period: '.',
  amp: '&',
};
const CLOSING = new Set(".,;:!?'*_)]}。，、）」");
const MAX_CODE_POINT = 0x10ffff;

let suffixes: typeof import('tldts') | undefined;

// The public suffix list is large, and most calls never need it.
function hasKnownSuffix(host: string): boolean {
  suffixes ??= createRequire(import.meta.url)('tldts') as typeof import('tldts');
  return suffixes.parse(host, { validateHostname: false }).isIcann === true;
}

/** Drops the punctuation that a sentence puts after a word. A bracket that the word itself opened stays. */
export function withoutClosing(word: string): string {
  let unopened = word.includes(')') ? word.split(')').length - word.split('(').length : 0;
  let end = word.length;
  while (CLOSING.has(word.charAt(end - 1)) && (word[end - 1] !== ')' || unopened-- > 0)) end -= 1;
  return word.slice(0, end);
}

/** The links in some text, with or without a scheme, in plain text, Markdown or HTML. */
export function linksIn(text: string): Destination[] {
  const links: Destination[] = [];
  for (const word of decodeEntities(text).match(WORD) ?? []) {
    if (!/[.:。/\\]/.test(word)) continue;
    for (const part of word.split(/(?<=\])(?=\()/)) {
      const link = linkIn(part);
      if (link) links.push(parseDestination(withoutClosing(link)));
    }
  }
  return links;
}

/** A link runs to the end of its word, so that nothing can be hidden behind one that is vouched for. */
function linkIn(word: string): string | undefined {
  const schemeAt = word.search(SCHEME);

  for (const { 0: host, index } of word.slice(0, schemeAt < 0 ? undefined : schemeAt).matchAll(DOTTED)) {
    if (!/[.。]/.test(host)) continue;
    const rest = word.slice(index + host.length, index + host.length + 8);
    const hasPath = /^\.?(?::\d+)?[/?#\\]./.test(rest);
    const isAddress = rest.startsWith('@') || word[index - 1] === '@';
    if (isAddress && !hasPath) continue;

    const isName = (hasPath || !FILE_ENDING.test(host)) && hasKnownSuffix(host);
    if (isName || /^www\./i.test(host) || (hasPath && (IPV4.test(host) || /\.[a-z]{2,}$/i.test(host)))) {
      return word.slice(index);
    }
  }
  return schemeAt < 0 ? undefined : word.slice(schemeAt);
}

function decodeEntities(text: string): string {
  return text.replace(ENTITY, (entity, decimal?: string, hex?: string, name?: string) => {
    if (name) return NAMED_ENTITIES[name.toLowerCase()] ?? entity;
    const code = decimal ? Number(decimal) : Number.parseInt(hex ?? '', 16);
    return code > MAX_CODE_POINT ? entity : String.fromCodePoint(code);
  });
}
