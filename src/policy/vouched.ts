// Who vouches for a destination: the policy's list, and the words of an owner's own message.

import { withoutClosing } from '../guards/links.ts';
import { type Destination, destinationsIn, isBareUrl, parseDestination } from './destinations.ts';

/** The most destinations that one message can vouch for. Addresses and URLs come before plain words. */
export const MAX_VOUCHED_WORDS = 10_000;

const WILDCARD = 'wildcard.';
/** Encoded separators and path parameters, by which a server can be led out of a folder. */
const PATH_TRICK = /%2f|%5c|%25|;/i;
const TOKEN = /[^\s<>"`“”«»「」，、。；：（）]{1,4096}/g;
const OPENING = /^['‘([{*_]+/;

/** One item of a policy's `vouched` list. */
export type Voucher = (destination: Destination) => boolean;

/** Reads an item of the `vouched` list. Undefined if it uses `*` in a way that has no meaning. */
export function parseVoucher(text: string): Voucher | undefined {
  const isAnyUser = text.startsWith('*@');
  const named = isAnyUser ? `anyone${text.slice(1)}` : text;
  const concrete = named.replace(/(?<=^|^anyone@|^https?:\/\/)\*\./, WILDCARD);
  const isAnySubdomain = concrete !== named;
  if (concrete.includes('*')) return undefined;

  const listed = parseDestination(concrete);
  const fitsHost = (host: string, pattern: string): boolean =>
    isAnySubdomain ? host.endsWith(pattern.slice(WILDCARD.length - 1)) : host === pattern;

  if (listed.kind === 'url') {
    const { url: base } = listed;
    const schemes = isBareUrl(concrete) ? ['https:', 'http:'] : [base.protocol];
    return (to) =>
      to.kind === 'url' &&
      schemes.includes(to.url.protocol) &&
      fitsHost(to.url.host, base.host) &&
      isUnder(to.url, base);
  }
  if (listed.kind === 'email' && isAnyUser)
    return (to) => to.kind === 'email' && fitsHost(to.domain, listed.domain);
  return isAnyUser || isAnySubdomain ? undefined : (to) => to.key === listed.key;
}

/** Whether a URL's path is that of `base`, or below it. A base with a query, even an empty one, is one page. */
export function isUnder(url: URL, base: URL): boolean {
  if (base.search !== '' || base.href.endsWith('?'))
    return url.pathname === base.pathname && url.search === base.search;
  const folder = base.pathname.replace(/\/$/, '');
  if (folder === '') return true;
  return `${url.pathname}/`.startsWith(`${folder}/`) && !PATH_TRICK.test(url.pathname.slice(folder.length));
}

/** The keys that naming a destination vouches for: its own, and for a URL without `https`, its secure twin too. */
export function keysOf(text: string): string[] {
  return destinationsIn(text, true).flatMap(({ kind, key }) => {
    if (kind !== 'url' || /^https:/i.test(text)) return [key];
    return [key.replace(/^https?/, 'http'), key.replace(/^https?/, 'https')];
  });
}

/** The keys of every whole token in an owner's message. Part of an address or a URL is not a token. */
export function keysInMessage(message: string): string[] {
  const addresses = new Set<string>();
  const words = new Set<string>();

  for (const token of new Set(message.replaceAll('](', ' ').match(TOKEN))) {
    const word = withoutClosing(token.replace(OPENING, '').replace(/’$/, '')).replace(/['’]s$/, '');
    for (const key of keysOf(word)) (/.[@.]./.test(key) ? addresses : words).add(key);
    if (/^[#@][\w-]+$/.test(word)) for (const key of keysOf(word.slice(1))) words.add(key);
  }
  return [...addresses, ...words].slice(0, MAX_VOUCHED_WORDS);
}
