// The links that a turn's own sources gave.
import type { JsonObject } from '../formats/json.ts';
import { eachString } from '../policy/arguments.ts';
import { linksIn } from '../policy/destinations.ts';

/** How many characters of sources a turn keeps. Links in later ones are not known, and so are defanged. */
const MAX_KEPT = 32 * 2 ** 20;

/** The URLs in a stored body, less those that the model itself put in the call, which a tool may merely echo. */
export function linksGiven(stored: string, args: JsonObject = {}): Set<string> {
  const links = new Set<string>();
  eachString(JSON.parse(stored), (text) => {
    for (const { kind, key } of linksIn(text)) if (kind === 'url') links.add(key);
  });
  eachString(args, (text) => {
    for (const { key } of linksIn(text)) links.delete(key);
  });
  return links;
}

/** A turn's sources. They are searched only once an answer has a link, which few do. */
export class SourceLinks {
  readonly #unread: [stored: string, args?: JsonObject][] = [];
  readonly #links = new Set<string>();
  #kept = 0;

  add(stored: string, args?: JsonObject): void {
    if (this.#kept > MAX_KEPT || !/[a-z]\.[a-z]|\/\//i.test(stored)) return;
    this.#kept += stored.length;
    this.#unread.push([stored, args]);
  }

  has(key: string): boolean {
    for (const [stored, args] of this.#unread.splice(0))
      for (const link of linksGiven(stored, args)) this.#links.add(link);
    return this.#links.has(key);
  }
}
