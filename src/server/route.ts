// A route is a value: who may call it, its schemas, and what it does. The server and its OpenAPI document are made from these.
import { z } from 'zod';
import type { Drill } from '../assurance/live.ts';
import type { Packages } from '../catalog/packages.ts';
import type { TokenCodes, TokenRole } from '../formats/codes.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Home } from '../library/home.ts';
import type { Paged } from '../runtime/finding.ts';
import type { Metrics } from './metrics.ts';
import type { Served } from './served.ts';

/** What routes work with. */
export interface Site {
  readonly ledger: Ledger;
  readonly home: Home;
  readonly packages: Packages;
  readonly served: Served;
  readonly metrics: Metrics;
  /** The live red team's drill, if its owner has set one. */
  readonly drill?: Drill;
  /** Aborted when the server begins to stop. */
  readonly closing: AbortSignal;
  /** Writes one line of the log. */
  log(event: string, fields: object): void;
}

/** A request that has been authorised and parsed. */
export interface Asked<Body = unknown, Query = unknown> {
  readonly token: TokenCodes;
  readonly body: Body;
  readonly bytes: Buffer;
  readonly query: Query;
  param(name: string): string;
  header(name: string): string | undefined;
  /** Aborted when the client leaves, or the server stops. */
  signal(): AbortSignal;
}

/** One operation of the API. */
export interface Route<Body = unknown, Query = unknown> {
  /** The method and the path, with each parameter in braces. */
  readonly at: `${'GET' | 'POST' | 'DELETE'} /${string}`;
  /** With none, it needs no token. */
  readonly roles: readonly TokenRole[];
  readonly summary: string;
  readonly body?: z.ZodType<Body>;
  /** The media types of a body that the route reads by itself. */
  readonly takes?: readonly string[];
  /** The largest body, in bytes. */
  readonly limit?: number;
  readonly query?: z.ZodType<Query>;
  /** The schema of its JSON, or another media type. */
  readonly reply: z.ZodType | string;
  /** It gives JSON's value, or a whole response. */
  handle(asked: Asked<Body, Query>, site: Site): Promise<unknown>;
}

export const AGENT = ['agent'] as const;
export const READERS = ['reviewer', 'auditor', 'admin'] as const;
export const REVIEWERS = ['reviewer', 'admin'] as const;
export const AUDITORS = ['auditor', 'admin'] as const;
export const ADMIN = ['admin'] as const;

/** The media type of an archive. */
export const GZIP = 'application/gzip';
/** The limit of a body that holds a result, an archive or a receipt. */
export const LARGE = 64 * 2 ** 20;

/** Infers a route's types from its schemas. */
export function route<Body, Query>(given: Route<Body, Query>): Route {
  return given as Route;
}

/** A name or an id. */
export const name = z.string().regex(/^[^\p{C}]{1,400}$/u, 'must be 1 to 400 characters of printable text');
/** Any JSON. It is not walked, so it stays as it was parsed. */
export const json = z.unknown();
/** A reply with nothing in it. */
export const nothing = z.object({});

/** Where a page starts, and how long it is. */
export const paging = {
  cursor: z
    .string()
    .regex(/^\d{1,15}$/)
    .transform(Number)
    .optional()
    .describe('The `next` of the page before.'),
  limit: z.coerce.number().int().min(1).max(200).default(50),
};

/** The schema of a page. */
export function pageOf(item: z.ZodType): z.ZodType {
  return z.looseObject({
    items: z.array(item),
    next: z.string().optional().describe('Absent on the last page.'),
  });
}

/** One page of a list that is in memory. */
export function paged<Item>(
  all: readonly Item[],
  { cursor = 0, limit }: { cursor?: number; limit: number },
): Paged<Item> & { total: number } {
  const end = cursor + limit;
  return {
    items: all.slice(cursor, end),
    next: end < all.length ? String(end) : undefined,
    total: all.length,
  };
}
