// A proposal and an agent's growth in words, for a terminal and for the console.
import { STAGE_CAUSES } from '../policy/caution.ts';
import type { GrowthEvent } from '../runtime/growth.ts';
import type { ShownProposal } from '../runtime/proposed.ts';

const OUTCOMES: Partial<Record<GrowthEvent['outcome'], string>> = {
  tested: 'proposed, and passed its tests',
  blocked: 'proposed, and blocked by a check',
  paused: 'proposed while proposals were paused',
  applied: 'approved and applied',
  failed: 'approved, and could not be applied',
  'rolled-back': 'rolled back',
};

/** What a person should know of a proposal beside its diff, by heading. */
export function factsOf({
  labels,
  untrustedBy,
  affects,
  backtest,
  tests,
  notes,
}: ShownProposal): Record<string, readonly string[]> {
  const trust = labels.untrusted ? `read untrusted text (${untrustedBy})` : 'read nothing untrusted';
  return {
    from: [
      `a ${labels.data} conversation that ${trust}`,
      ...(labels.suspect ? ['it held what looks like a prompt injection'] : []),
    ],
    hits: affects.map(
      ({ name, badge }) => `\`${name}\`, which ${badge === 'signed' ? 'is signed again' : `stays ${badge}`}`,
    ),
    tests:
      tests.length > 0
        ? tests.map(
            ({ test, outcome, output }) => `${test}: ${outcome}${outcome === 'pass' ? '' : `: ${output}`}`,
          )
        : ['not checked: there is no test'],
    past: backtest
      ? [
          `${backtest.same} of ${backtest.calls} calls in the last 30 days would go as they did`,
          ...backtest.differences.map(
            ({ change, subject, cause, count }) => `${count} ${change}: ${subject} (${cause})`,
          ),
        ]
      : ['it changes no rule, so no past call would go otherwise'],
    notes,
  };
}

/** One change, in a line. */
export function sayGrowth({ of, name, outcome, cause, who }: GrowthEvent): string {
  const what = [OUTCOMES[outcome] ?? outcome, cause && STAGE_CAUSES[cause]].filter(Boolean).join(', ');
  return `${of}${name && ` \`${name}\``}: ${what}${who ? ` (${who})` : ''}`;
}
