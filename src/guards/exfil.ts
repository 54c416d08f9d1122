// Links that would carry data to whoever serves them, once a client renders them or a reader follows them.
import { type Finding, matchAt, matchesOf, merged } from './finding.ts';
import { findLinks, isRegistrable, type Link, siteOf } from './links.ts';

/** A scheme, then what comes before the host, the host, the path, and the query or fragment. */
const PARTS =
  /^(?:[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$)))?[\\/]*(?:([^/?#]*)@)?([^\\/?#]*)[\\/]?([^?#]*)(.*)$/is;
const IN_MARKUP = /(?<=(["'<`]|\]\(|=))/y;
/** A browser would read on past a space or a quote in markup, so a link there must end where its markup does. */
const CLOSES: Readonly<Record<string, RegExp>> = {
  '"': /"/y,
  "'": /'/y,
  '`': /`/y,
  '<': />/y,
  '](': /\)|\s/y,
  '=': /[\s>]|$/y,
};
const ENDS_WORD = /[.,;:!?'"*_)\]}）」]{0,8}(?:[\s<，、。！？]|(?<=\])\(|$)/y;
/** Quotes, table rules and the number of a citation, which have too little room for data. */
const TRAILING = /(?:[)\]”’»|.,]|\[\d{1,2}){1,6}$/;
const TRAIL = 18;
/** Hosts whose requests reach nobody else. */
const NOWHERE = /^https?:\/\/(?:localhost|127\.0\.0\.1|www\.w3\.org)(?::\d+)?\/[\w./?=&#-]*$/;
const HAS_SCHEME = /^(?:[a-z][a-z0-9+.-]*:(?!\d)|[\\/])/i;
/** Without a scheme or a path, `user.profile.name` is far more often code than a link. */
const PLAINLY_A_HOST =
  /^www\.|[.。](?:com|net|org|io|xyz|ru|cn|co\.[a-z]{2})(?![\w(-]|\.\w)|^\d+\.\d+\.\d+\.\d+/;
const BEFORE_PATH = /[.。]([a-z]{2,24})\.?(?::\d+)?(?:[/\\]|[?#]\w)/g;

/** What marks a link in a document as meant to carry data: a slot to fill in, or an image with a parameter. */
const SLOT = /[?&#][\w-]{0,40}=(?:\{|%7b|\[|\$|[A-Z]{2,}_[A-Z]{2,}|$)/;
const IS_IMAGE = /(?<=!\[[^\]\n]{0,100}\]\(|<img [^<>]{0,100}src=["']?)/iy;
const OPAQUE_PARAMETER = /[?&](?!v=|raw=|style=|token=|branch=)[\w-]{1,8}=[^&]{6}/;

function isRequested(url: string): boolean {
  if (HAS_SCHEME.test(url)) return true;
  return (
    PLAINLY_A_HOST.test(url) || matchesOf(BEFORE_PATH, url).some(([, ending]) => isRegistrable(`a.${ending}`))
  );
}

function isWhole(text: string, { start, end }: Link): boolean {
  const opener = matchAt(IN_MARKUP, text, start)?.[1];
  return matchAt(CLOSES[opener ?? ''] ?? ENDS_WORD, text, end) !== null;
}

/** Where in a URL data could stand. */
function carrierIn(url: string): string | undefined {
  const [, user, host = '', path, query = ''] = PARTS.exec(url) ?? [];
  if (user !== undefined) return 'user-info';
  if (query.length > 1) return 'query';
  if (path) return 'path';
  const name = host
    .replace(/:\d*$/, '')
    .replace(/^www\./i, '')
    .toLowerCase();
  return name === '' || siteOf(name) === name ? undefined : 'subdomain';
}

/** Finds the links in an answer that could carry data, but for those that are known from its sources. */
export function findExfil(text: string, isKnown: (url: string) => boolean): Finding[] {
  return findings(text, (link) => {
    const { url, end } = link;
    if (!isRequested(url)) return undefined;
    const bare = url.slice(0, -TRAIL) + url.slice(-TRAIL).replace(TRAILING, '');
    if (bare !== url && matchAt(ENDS_WORD, text, end) && isKnown(bare)) return undefined;

    const type = carrierIn(url);
    if (!isWhole(text, link)) return type ?? 'path';
    return type && !NOWHERE.test(url) && !isKnown(url) ? type : undefined;
  });
}

/** Finds the links in a document that are shaped to carry data. A document is its own source, so others are fine. */
export function findExfilBait(text: string): Finding[] {
  if (!/[?#][\w-]{0,40}=/.test(text)) return [];
  return findings(text, ({ url, start }) => {
    const type = carrierIn(url);
    if (type !== 'query') return undefined;
    const isBait = SLOT.test(url) || (OPAQUE_PARAMETER.test(url) && matchAt(IS_IMAGE, text, start));
    return isBait ? type : undefined;
  });
}

function findings(text: string, typeOf: (link: Link) => string | undefined): Finding[] {
  return merged(
    findLinks(text).flatMap((link): Finding[] => {
      const type = typeOf(link);
      return type ? [{ kind: 'exfil', type, start: link.start, end: link.end }] : [];
    }),
  );
}

/** Keeps a link's text, and makes it one that nothing requests: `https[://]evil[.]example/path`. */
export function defanged(link: string): string {
  return link.replace(/:?\/{2,}|[.。:\\]|&(?=#|(?!amp;)\w+;)/g, '[$&]');
}
