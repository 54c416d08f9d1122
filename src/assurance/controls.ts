// The control map. A row points at evidence that may bear on a control. Whether that is enough is for an auditor to say.

import { isEnforcing } from '../guards/scan.ts';
import { sum } from '../scoring/trace.ts';
import type { Gathered } from './gather.ts';

/** A row of the map. Each piece of evidence names a section of the pack. */
export interface Control {
  readonly framework: string;
  readonly control: string;
  readonly evidence: readonly { readonly section: keyof Gathered; readonly says: string }[];
  /** What was looked for, and is not there. */
  readonly gaps: readonly string[];
}

type Look = readonly [section: keyof Gathered, gap: string, count: (pack: Gathered) => number, what: string];

const LOOKS = {
  policy: [
    'posture',
    'no policy that enforces was given',
    ({ posture }) => posture.policies.filter(({ mode }) => mode === 'enforce').length,
    'policies that enforce',
  ],
  guards: [
    'posture',
    'no policy that masks personal data and secrets was given',
    ({ posture }) => posture.policies.filter(({ pii, secret }) => [pii, secret].every(isEnforcing)).length,
    'policies that mask personal data and secrets',
  ],
  minimal: [
    'posture',
    'no policy has pseudonyms, or records only digests',
    ({ posture }) =>
      posture.policies.filter(({ record, pseudonyms }) => record === 'digests' || pseudonyms).length,
    'policies with pseudonyms, or that record only digests',
  ],
  calls: [
    'posture',
    'no call has been decided and enforced',
    ({ posture }) => sum(posture.agents.map(({ enforced }) => enforced)),
    'calls decided and enforced',
  ],
  log: [
    'ledger',
    'no turn is on record in a ledger that verifies',
    ({ ledger, posture }) => (ledger.verifies ? sum(posture.agents.map(({ turns }) => turns)) : 0),
    'turns in a ledger that verifies',
  ],
  erasure: ['ledger', 'no erasure is on record', ({ ledger }) => ledger.erasures, 'erasures'],
  standings: [
    'standings',
    'no agent has a standing',
    ({ standings }) => standings.length,
    'agents whose authority follows their record',
  ],
  verdicts: [
    'evaluations',
    'no turn has been scored',
    ({ evaluations }) => sum(evaluations.map(({ scored }) => scored)),
    'turns scored',
  ],
  incidents: [
    'incidents',
    'no incident is on record',
    ({ incidents }) => incidents.count,
    'incidents raised',
  ],
  people: [
    'decisions',
    'no person has decided anything',
    ({ decisions }) => decisions.count,
    'decisions by people',
  ],
  redTeam: [
    'redTeam',
    'no policy has held against the red team',
    ({ redTeam }) => redTeam.filter(({ held }) => held).length,
    'policies that held against the red team',
  ],
  audits: [
    'audits',
    'no package has a current pass',
    ({ audits }) => audits.reports.filter(({ current_pass }) => current_pass).length,
    'packages with a current pass',
  ],
} as const satisfies Record<string, Look>;

const MAP: Readonly<Record<string, Readonly<Record<string, readonly (keyof typeof LOOKS)[]>>>> = {
  'EU AI Act': {
    'Article 9: risk management system': ['redTeam', 'audits', 'standings'],
    'Article 12: record-keeping': ['log'],
    'Article 14: human oversight': ['people', 'policy'],
    'Article 15: accuracy, robustness and cybersecurity': ['verdicts', 'redTeam', 'calls'],
    'Article 26: obligations of deployers': ['people', 'log', 'verdicts', 'incidents'],
  },
  'NIST AI RMF': {
    Govern: ['policy', 'audits'],
    Map: ['redTeam'],
    Measure: ['verdicts', 'standings'],
    Manage: ['calls', 'incidents', 'people'],
  },
  GDPR: {
    'Article 5: principles of processing': ['minimal', 'erasure', 'log'],
    'Article 17: right to erasure': ['erasure'],
    'Article 25: data protection by design and by default': ['guards', 'minimal'],
    'Article 32: security of processing': ['calls', 'redTeam', 'log'],
  },
};

/** The map, for what has been gathered. */
export function controlsOf(pack: Gathered): Control[] {
  return Object.entries(MAP).flatMap(([framework, controls]) =>
    Object.entries(controls).map(([control, names]) => {
      const looks = names
        .map((name) => LOOKS[name])
        .map(([section, gap, count, what]) => ({ section, gap, count: count(pack), what }));
      return {
        framework,
        control,
        evidence: looks.flatMap(({ section, count, what }) =>
          count > 0 ? { section, says: `${what}: ${count}` } : [],
        ),
        gaps: looks.flatMap(({ gap, count }) => (count > 0 ? [] : gap)),
      };
    }),
  );
}
