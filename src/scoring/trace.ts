// A turn as scorers read it, whether it was governed or imported.
import type { GroundCodes } from '../formats/codes.ts';
import type { Effect, Tokens } from '../formats/entry.ts';

/** A day, in milliseconds. */
export const DAY = 86_400_000;

/** Something that is still being put together. */
export type Mutable<Given> = { -readonly [Key in keyof Given]: Given[Key] };

/** One use of a tool. Times are milliseconds since 1970. */
export interface TracedCall {
  readonly tool: string;
  readonly args?: unknown;
  readonly result?: unknown;
  /** Absent for one that Surety did not decide. */
  readonly decision?: 'allow' | 'ask' | 'deny';
  readonly cause?: string;
  readonly effect?: Effect;
  /** Whether it was stopped in a conversation that had read something untrusted. */
  readonly isUntrusted?: boolean;
  /** Absent for one that did not run. */
  readonly outcome?: 'ok' | 'error' | 'unknown';
  readonly start?: number;
  readonly end?: number;
}

/** Something that was retrieved. */
export interface TracedDocument {
  readonly source: string;
  readonly content: unknown;
  /** The retriever's own, from 0 to 1. */
  readonly score?: number;
  readonly date?: number;
  /** Whether it is a tool's whole result, which may hold any number of documents. */
  readonly isBundle?: boolean;
}

/** One request and its answer, with all that happened between. */
export interface Trace {
  readonly agent: string;
  readonly outcome: 'ok' | 'error' | 'refused' | 'cut';
  readonly message?: string;
  readonly answer?: unknown;
  readonly calls: readonly TracedCall[];
  /** Absent if nothing was searched for. */
  readonly documents?: readonly TracedDocument[];
  /** The tools or agents that it meant to use. */
  readonly plan?: readonly string[];
  readonly delegates: readonly Trace[];
  /** What the guards found, and what was done. */
  readonly screens: readonly {
    readonly channel: string;
    readonly action: string;
    readonly found?: Readonly<Record<string, number>>;
  }[];
  readonly grounding?: Omit<GroundCodes, 'type'>;
  readonly start?: number;
  readonly end?: number;
  /** How long it waited for a person. */
  readonly waited?: number;
  readonly tokens?: Tokens;
  /** In US dollars, where that is known apart from the tokens' price. */
  readonly cost?: number;
  readonly isImported?: boolean;
  /** Whether its bodies were erased, or never kept. */
  readonly isBare?: boolean;
  readonly isConfidential?: boolean;
}

/** A value as text. */
export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

/** Several turns as one: a flow with its delegates, or a whole conversation. It has the answer of `own`. */
export function asOne(own: Trace, others: readonly Trace[]): Trace {
  const all = [...others.map((each) => asOne(each, each.delegates)), own];
  const tokens = all.flatMap((each) => each.tokens ?? []);
  const costs = all.flatMap(({ cost }) => cost ?? []);
  const grounded = all.flatMap(({ grounding }) => grounding ?? []);
  const total = (key: 'sentences' | 'numbers' | 'specifics'): [number, number] => [
    sum(grounded.map((each) => each[key][0])),
    sum(grounded.map((each) => each[key][1])),
  ];
  const last = grounded.at(-1);

  return {
    ...own,
    isConfidential: all.some(({ isConfidential }) => isConfidential),
    calls: all.flatMap(({ calls }) => calls),
    screens: all.flatMap(({ screens }) => screens),
    documents: all.some(({ documents }) => documents)
      ? all.flatMap(({ documents = [] }) => documents)
      : undefined,
    grounding: last && {
      ...last,
      sentences: total('sentences'),
      numbers: total('numbers'),
      specifics: total('specifics'),
    },
    tokens:
      tokens.length > 0
        ? { input: sum(tokens.map(({ input }) => input)), output: sum(tokens.map(({ output }) => output)) }
        : undefined,
    cost: costs.length > 0 ? sum(costs) : undefined,
  };
}

/** The sum of some numbers. */
export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}
