// The guards by their names, and what a policy has made of them.
import { findExfil, findExfilBait } from './exfil.ts';
import { byPosition, type Channel, type Finding, type Kind } from './finding.ts';
import { findInjections } from './injection.ts';
import { findPii } from './pii.ts';
import { findSecrets } from './secrets.ts';
import { findToxicity } from './toxicity.ts';

/** What a guard may do, from the least to the most. */
export const MODES = ['off', 'observe', 'annotate', 'review', 'enforce'] as const;
/** One of {@link MODES}. */
export type Mode = (typeof MODES)[number];

/** Where a text is. */
export interface Place {
  readonly channel: Channel;
  /** The tool or the document that it is from, or for arguments the tool that they are for. */
  readonly source?: string;
  /** The field that it is the value of, whose name then stands before it. */
  readonly field?: string;
  /** For an answer: whether a link is one of the turn's own. */
  readonly isKnown?: (url: string) => boolean;
}

/** Finds spans in a text. An application's own run beside the built-in one, so they can only add findings. */
export type Detector = (text: string, channel: Channel) => readonly Omit<Finding, 'kind'>[];

/** How the guards are set. */
export interface Guards {
  readonly modes: Readonly<Record<Kind, Mode>>;
  /** Whether the owner has made an exception for a finding, given the text in its span. */
  isExcepted(finding: Finding, value: string, place: Place): boolean;
  readonly detectors?: Partial<Record<Kind, Detector>>;
}

/** The type of the finding that stands for a detector that threw. It spans the text, none of which was checked. */
export const FAILED = 'failed';

const DETECTORS: Readonly<Record<Kind, (text: string, place: Place) => Finding[]>> = {
  injection: (text, { channel }) => findInjections(text, channel),
  pii: (text) => findPii(text),
  secret: (text, { field }) => findSecrets(text, field),
  toxicity: (text) => findToxicity(text),
  exfil: (text, { channel, isKnown = () => false }) =>
    channel === 'answer' ? findExfil(text, isKnown) : findExfilBait(text),
};

/** What some guards find in a text, in order of position. */
export function detect(kinds: readonly Kind[], text: string, place: Place): Finding[] {
  let findings: Finding[] = [];
  for (const kind of kinds) findings = findings.concat(DETECTORS[kind](text, place));
  return findings.sort(byPosition);
}

/** What one guard finds as it is set, less the exceptions. It never throws. */
export function findingsOf(guards: Guards, kind: Kind, text: string, place: Place): Finding[] {
  if (guards.modes[kind] === 'off') return [];
  try {
    const findings = DETECTORS[kind](text, place);
    for (const { type, start, end, confidence } of guards.detectors?.[kind]?.(text, place.channel) ?? []) {
      if (!(typeof type === 'string' && start >= 0 && start < end && end <= text.length))
        throw new RangeError('no span');
      findings.push({ kind, type, start, end, confidence });
    }
    return findings.length === 0
      ? findings
      : findings.filter(
          (finding) => !guards.isExcepted(finding, text.slice(finding.start, finding.end), place),
        );
  } catch {
    return [{ kind, type: FAILED, start: 0, end: text.length }];
  }
}

/** Whether a mode changes or stops what is found. */
export function isEnforcing(mode: unknown): boolean {
  return mode === 'enforce' || mode === 'review';
}

/** Whether a guard changes or stops what it finds. */
export function enforces({ modes }: Guards, { kind }: Pick<Finding, 'kind'>): boolean {
  return isEnforcing(modes[kind]);
}

/** Whether a guard does more than record what it finds. */
export function acts(guards: Guards, finding: Pick<Finding, 'kind'>): boolean {
  return enforces(guards, finding) || guards.modes[finding.kind] === 'annotate';
}

/** Whether the text that a finding is in has to be kept for the owner. */
export function parks(guards: Guards, finding: Finding): boolean {
  return guards.modes[finding.kind] === 'review' || (finding.type === FAILED && enforces(guards, finding));
}

/** How many findings there are of each `kind/type`. This is all that is ever recorded of them. */
export function countsOf(findings: readonly Finding[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { kind, type } of findings) counts[`${kind}/${type}`] = (counts[`${kind}/${type}`] ?? 0) + 1;
  return counts;
}
