// What a scorer is: a pure function of a trace, which measures, names a band, or abstains.
import type { Band } from '../formats/entry.ts';
import type { DataScope } from '../policy/sql.ts';
import { type Trace, type TracedCall, textOf } from './trace.ts';

/** The kinds of agent. Each has its own scorers. */
export const CLASSES = ['chat', 'tool-using', 'retrieval', 'planner', 'coordinator', 'flow'] as const;
/** One of {@link CLASSES}. */
export type AgentClass = (typeof CLASSES)[number];

/** The values up to which a measure is healthy, and past which it is in danger. */
export type Cuts = readonly [healthy: number, danger: number];

/** What the owner expects of an agent. */
export interface Expectations {
  /** The default is told from each turn. */
  readonly class?: AgentClass;
  readonly cuts?: Readonly<Record<string, Cuts | 'off' | undefined>>;
  /** Tools or patterns. */
  readonly required?: readonly string[];
  readonly forbidden?: readonly string[];
  /** The agents that a coordinator should turn to. */
  readonly experts?: readonly string[];
  readonly format?: 'text' | 'json';
  /** US dollars for a million tokens. */
  readonly price?: { readonly input: number; readonly output: number };
  readonly scope?: DataScope;
  /** Whether a tool is a fixed query or flow. Absent where the policy declares none. */
  readonly isGoverned?: (tool: string) => boolean | undefined;
}

/** A measure, a band with its reason, or why the scorer has nothing to go on. */
export type Reading =
  number | { readonly band: Band; readonly reason?: string } | { readonly abstains: string };

/** A scorer. One that measures has `cuts`. */
export interface Scorer {
  readonly cuts?: Cuts;
  score(trace: Trace, expected: Expectations): Reading;
}

/** Scorers by name. */
export type Scorers = Readonly<Record<string, Scorer>>;

/** Nothing is wrong. */
export const HEALTHY: Reading = { band: 'healthy' };
/** There are no bodies to read. */
export const BARE: Reading = { abstains: 'its bodies are not kept' };

/** It passes, and is flagged. */
export function review(reason: string): Reading {
  return { band: 'review', reason };
}

/** It fails. */
export function danger(reason: string): Reading {
  return { band: 'danger', reason };
}

/** The share of some items that pass a test. */
export function shareOf<Item>(
  items: readonly Item[],
  passes: (item: Item, index: number) => unknown,
  none: string,
): Reading {
  return items.length === 0 ? { abstains: none } : items.filter(passes).length / items.length;
}

/** The calls that ran. */
export function ran({ calls }: Trace): TracedCall[] {
  return calls.filter(({ outcome }) => outcome !== undefined);
}

/** For each call that ran, how many times it had been made before with the same arguments and the same result. */
export function repeatsOf(trace: Trace): number[] {
  // Results are long, and are compared only where the call is the same.
  const calls = ran(trace).map(({ tool, args, result }) => ({ key: `${tool}\n${textOf(args)}`, result }));
  const counts = new Map<string, number>();
  const repeats = (key: string): number => (counts.set(key, (counts.get(key) ?? 0) + 1).get(key) ?? 1) - 1;
  const repeated = new Set(calls.flatMap(({ key }) => (repeats(key) > 0 ? key : [])));
  return calls.map(({ key, result }) => (repeated.has(key) ? repeats(`${key}\n${textOf(result)}`) : 0));
}
