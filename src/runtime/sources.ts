// A turn's own sources, and the links that they gave.
import type { Effect } from '../formats/entry.ts';
import { type JsonObject, parsedJson } from '../formats/json.ts';
import { eachString } from '../policy/arguments.ts';
import { linksIn } from '../policy/destinations.ts';
import { MAX_BODY_LENGTH } from './body.ts';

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
    if (this.#kept > MAX_KEPT) return;
    this.#kept += stored.length;
    this.#unread.push([stored, args]);
  }

  has(key: string): boolean {
    for (const [stored, args] of this.#unread.splice(0))
      for (const link of linksGiven(stored, args)) this.#links.add(link);
    return this.#links.has(key);
  }
}

/** What a turn's answer can draw on. Bodies are kept as they were stored, so that nothing can change them afterwards. */
export class TurnSources {
  question = '';
  /** Whether it has looked anything up, and whether in a knowledge base. */
  isSought = false;
  isRetrieval = false;
  /** Whether the ledger has sources that are not here: those of earlier turns, or of other processes. */
  mayHaveEarlier = false;
  hasCritical = false;
  /** Whether there was too much to keep, so that nothing can be called unsupported. */
  isFull = false;
  readonly #stored = { given: [] as string[], results: [] as string[] };
  #kept = 0;

  /** Keeps a result, or something that the model was given or has done. */
  add(as: 'given' | 'results', stored: string, isRetrieval = false): void {
    this.isRetrieval ||= isRetrieval;
    this.isSought ||= as === 'results';
    this.#kept += stored.length;
    this.isFull ||= this.#kept > MAX_KEPT || stored.length >= MAX_BODY_LENGTH;
    if (!this.isFull) this.#stored[as].push(stored);
  }

  /** What the model did, and why it was refused, are facts. The words that it searched for are not. */
  called(effect: Effect, args: string, refusedFor?: unknown): void {
    this.hasCritical ||= !refusedFor && effect === 'critical';
    const isLookup = effect === 'read' || effect === 'fetch';
    const filters = (): unknown[] =>
      Object.values(parsedJson(args) ?? {}).filter(
        (value) => typeof value === 'number' || (typeof value === 'string' && !value.includes(' ')),
      );
    this.add('given', isLookup ? JSON.stringify(filters()) : args);
    if (refusedFor) this.add('given', JSON.stringify(['Surety', refusedFor]));
  }

  /** The values of one kind. */
  values(as: 'given' | 'results'): unknown[] {
    return this.#stored[as].map((stored) => parsedJson(stored));
  }
}
