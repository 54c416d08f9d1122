// Where a call sends data. Text that two parsers could read differently is kept whole, as a name that nothing
// but the very same text vouches for.
import type { Json } from '../formats/json.ts';
import { findLinks } from '../guards/links.ts';

/** Somewhere that data can go. Two spellings of one place have the same `key`. */
export type Destination =
  | { readonly kind: 'email'; readonly key: string; readonly domain: string }
  | { readonly kind: 'url'; readonly key: string; readonly url: URL }
  | { readonly kind: 'name'; readonly key: string };

const HOST = String.raw`(?:[a-z0-9][a-z0-9-]{0,62}\.){1,20}[a-z][a-z0-9-]{1,62}`;
/** No quotes, `%` or `!`: mail servers can route `a%elsewhere@host` on to elsewhere. */
const EMAIL = new RegExp(`^(?:mailto:)?([\\w.+'&#$=-]{1,64}@(${HOST}))$`, 'i');
const NAMED_EMAIL = /^(?:"[^"@\\\r\n]{0,200}"|[^"@<>,;:()\\\r\n]{0,200}) ?<([^<>]{3,320})>$/;
const BARE_URL = new RegExp(String.raw`^${HOST}(?::\d{1,5})?(?:[/?#]|$)`, 'i');
const BARE_PATH = new RegExp(String.raw`^${HOST}(?::\d{1,5})?[/?]`, 'i');
/** A host that every parser reads alike: no user, escapes, backslashes or spaces. */
const PLAIN_URL = /^https?:\/\/[^\s\\/?#@%]+(?:[/?#][^\s\\]*)?$/i;
const HAS_SCHEME = /^[a-z][a-z0-9+.-]*:\/\//i;
/** Separators in a list of addresses. A quoted display name may hold one. */
const LIST_ITEM = /(?:"[^"@\r\n]{0,200}"|[^,;]){1,1000}/g;

/** Lower case for ASCII alone. Unicode would turn the Kelvin sign into `k`, which is another address. */
function lowerAscii(text: string): string {
  return text.replace(/[A-Z]+/g, (run) => run.toLowerCase());
}

/** Whether some text is a URL that was written without its scheme. */
export function isBareUrl(text: string): boolean {
  return BARE_URL.test(text);
}

/** Reads one destination. A URL without a scheme is taken as `https`. */
export function parseDestination(text: string): Destination {
  const [, address, domain] = EMAIL.exec(NAMED_EMAIL.exec(text)?.[1] ?? text) ?? [];
  if (address && domain) return { kind: 'email', key: address.toLowerCase(), domain: domain.toLowerCase() };

  const absolute = isBareUrl(text) ? `https://${text}` : text;
  const url = PLAIN_URL.test(absolute) ? URL.parse(absolute) : null;
  return url ? { kind: 'url', key: url.href, url } : { kind: 'name', key: lowerAscii(text) };
}

/** The destinations in the value of a `to` argument. Only a fetch is sure to take a URL for one. */
export function destinationsIn(value: Json, isFetch: boolean): Destination[] {
  if (typeof value !== 'string') return [{ kind: 'name', key: JSON.stringify(value) }];

  const text = value.trim();
  const [first, ...others] = (text.match(LIST_ITEM) ?? []).flatMap((item) => item.trim() || []);
  if (first === undefined) return [];
  if (isFetch && (HAS_SCHEME.test(text) || isBareUrl(text))) {
    // A tool that takes a list of URLs would split it.
    return [text, ...others.filter((item) => HAS_SCHEME.test(item) || BARE_PATH.test(item))].map(
      parseDestination,
    );
  }

  return [first, ...others].map((item) => {
    const to = parseDestination(item);
    // To a mail server, `acme.example/x@elsewhere.example` is a mailbox.
    return to.kind === 'url' && item.includes('@') ? { kind: 'name', key: lowerAscii(item) } : to;
  });
}

/** The links in some text, as destinations. */
export function linksIn(text: string): Destination[] {
  return findLinks(text).map(({ url }) => parseDestination(url));
}
