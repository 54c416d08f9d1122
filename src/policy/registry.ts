// Where documents may come from, and what they must be.
import { demand } from '../formats/errors.ts';
import { digestOf, fits } from '../guards/pins.ts';
import { isUnder } from './vouched.ts';

const TRUST = ['low', 'medium', 'high'] as const;
/** `high` leaves a conversation trusted, `medium` does not, and `low` is also always wrapped as untrusted data. */
export type Trust = (typeof TRUST)[number];

/** The locations that are trusted. */
export interface Locations {
  /** Locations, each of which covers what is below it. The narrowest decides. */
  readonly sources?: Readonly<Record<string, Trust>>;
  /** By location, the SHA-256 in hex that a document's text must have. That registers it, as `medium` by default. */
  readonly hashes?: Readonly<Record<string, string>>;
}

function locate(location: string): URL | undefined {
  return URL.parse(location, 'file:///relative/') ?? undefined;
}

/** Checks some locations, and gives what judges a document by them. One that `isKnown` needs no other registration. */
export function judgeOf({
  sources = {},
  hashes = {},
}: Locations): (source: string, text: string, isKnown?: boolean) => Trust | 'unregistered' | 'changed' {
  const bases = Object.entries(sources).map(([location, trust]) => {
    const base = locate(location);
    demand(
      base !== undefined && TRUST.includes(trust),
      `\`${location}\` must be a URL or a path, with the trust high, medium or low`,
    );
    return { base, trust };
  });
  bases.sort((a, b) => b.base.href.length - a.base.href.length);
  const pins = new Map(
    Object.entries(hashes).map(([location, digest]) => [
      locate(location)?.href ?? location,
      [digest.toLowerCase()],
    ]),
  );

  return (source, text, isKnown) => {
    const url = locate(source);
    if (!url) return 'unregistered';
    url.hash = '';
    const isPinned = pins.has(url.href);
    if (isPinned && !fits(pins, url.href, digestOf(text))) return 'changed';
    const covering = bases.find(
      ({ base }) => base.protocol === url.protocol && base.host === url.host && isUnder(url, base),
    );
    return covering?.trust ?? (isPinned || isKnown ? 'medium' : 'unregistered');
  };
}
