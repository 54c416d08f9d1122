// What a policy would have changed in what has been recorded.
import type { Entry } from '../formats/entry.ts';
import type { Vault } from '../ledger/vault.ts';
import { amended } from '../policy/compile.ts';
import type { Policy } from '../policy/policy.ts';
import type { Unchecked } from './calls.ts';
import { rerun } from './rerun.ts';
import type { Change, Of } from './texts.ts';

/** Some things that would go otherwise, for one cause. */
export interface Difference {
  readonly change: Change;
  /** A tool, `the message` or `the answer`. */
  readonly subject: string;
  readonly cause: string;
  count: number;
  /** The first few, by the id of their call or their turn. */
  readonly examples: { readonly id: string; readonly reasons?: readonly string[] }[];
}

/** The result of a backtest. */
export interface Backtest {
  readonly agent: string;
  readonly policy: string;
  readonly turns: number;
  /** The calls that were decided again, and those of them that came out the same. */
  readonly calls: number;
  readonly same: number;
  readonly totals: Readonly<Record<Change, number>>;
  /** The most frequent first. */
  readonly differences: readonly Difference[];
  readonly notChecked: Partial<Record<Unchecked, number>>;
}

/** How to run one. */
export interface BacktestOptions {
  /** Counts only what happened from this time on, in milliseconds since 1970. */
  readonly since?: number;
  readonly onProgress?: (share: number) => void;
}

const CHANGES = { allow: 'let through', ask: 'held', deny: 'denied' } as const;
/** Such an entry is the second attempt of a call that was held. */
const ANSWERS = ['approved', 'owner-denied', 'review-closed'];
/** A model chooses the names of tools. */
const MAX_DIFFERENCES = 1000;
const MAX_EXAMPLES = 3;

/** Replays an agent's record under a policy. Nothing runs, and nothing is recorded. */
export async function backtest(
  vault: Vault,
  policy: Policy,
  { since = 0, onProgress }: BacktestOptions = {},
): Promise<Backtest> {
  const counts = { turns: 0, calls: 0, same: 0 };
  const totals = { held: 0, denied: 0, masked: 0, 'would escalate': 0, 'let through': 0 };
  const notChecked: Backtest['notChecked'] = {};
  const differences = new Map<string, Difference>();

  function note(
    what: Pick<Difference, 'change' | 'subject' | 'cause'>,
    example: Difference['examples'][number],
  ): void {
    totals[what.change] += 1;
    const key = JSON.stringify(what);
    const known = differences.get(key) ?? { ...what, count: 0, examples: [] };
    if (differences.size < MAX_DIFFERENCES) differences.set(key, known);
    known.count += 1;
    if (known.examples.length < MAX_EXAMPLES) known.examples.push(example);
  }
  const isRecent = ({ time }: Entry): boolean => time >= since;

  const { mode } = policy;
  const played = mode === 'off' ? amended(policy, { mode: 'observe' }) : policy;
  await rerun(vault, played, {
    progress: onProgress,
    entry(entry) {
      if (entry.type === 'turn' && !entry.imported && isRecent(entry)) counts.turns += 1;
    },
    unchecked(entry, why) {
      if (isRecent(entry)) notChecked[why] = (notChecked[why] ?? 0) + 1;
    },
    text(entry, subject, { change, cause }) {
      if (isRecent(entry)) note({ change, subject, cause }, { id: entry.turn ?? '' });
    },
    call(entry: Of<'call'>, _, { decision, cause, reasons }) {
      if (!isRecent(entry) || ANSWERS.includes(entry.cause)) return;
      counts.calls += 1;
      // Where only one of the two enforces, what counts is whether the call runs.
      const [was, is] = [entry.mode !== 'observe', mode === 'enforce'];
      const [then, now] = [is && !was ? 'allow' : entry.decision, was && !is ? 'allow' : decision];
      const why =
        now === decision
          ? { cause, reasons }
          : { cause: 'mode', reasons: [`\`mode: ${mode}\` stops nothing`] };
      if (now === then) counts.same += 1;
      else
        note(
          { change: CHANGES[now], subject: entry.tool, cause: why.cause },
          { id: `${entry.turn}.${entry.n}`, reasons: why.reasons },
        );
    },
  });
  const sorted = [...differences.values()].sort((a, b) => b.count - a.count);
  return { agent: policy.agent, policy: policy.digest, ...counts, totals, differences: sorted, notChecked };
}
