// Screening what goes into the model, and a call's arguments on their way out.
import { inspect } from 'node:util';
import type { Action, Labels } from '../formats/entry.ts';
import type { JsonObject } from '../formats/json.ts';
import { type Channel, type Finding, HIGH_CONFIDENCE, type Kind } from '../guards/finding.ts';
import {
  acts,
  countsOf,
  enforces,
  FAILED,
  findingsOf,
  type Guards,
  type Place,
  parks,
} from '../guards/scan.ts';
import { contextOf, mapTexts } from '../guards/values.ts';
import type { Page } from '../ledger/batch.ts';
import { CLEAN } from '../policy/labels.ts';
import { type Report, record } from './incidents.ts';
import type { Desk } from './scope.ts';

/** A report on something that is about to reach the model. */
export interface Screening extends Report {
  /** The texts in it that were flagged. */
  readonly flagged: ReadonlySet<string>;
  /** Whether reading it makes a conversation suspect. */
  readonly isGrave: boolean;
}

/** What became of it, once dismissals were looked at. */
export interface Screened {
  /** Absent when nothing is to be done. */
  readonly action?: Action;
  readonly review?: string;
  readonly flagged?: ReadonlySet<string>;
  /** What it adds to the labels of whoever reads it. */
  readonly labels: Labels;
}

const PASSED: Screened = { labels: CLEAN };

/** A value as the text that is parked. */
export function originalOf(value: unknown): string {
  if (typeof value === 'string') return value;
  try {
    return JSON.stringify(value);
  } catch {
    return inspect(value, { depth: 64, maxArrayLength: null, maxStringLength: null }); // It is circular, or too deep.
  }
}

/** What one guard finds in the texts of a value, by text. A value that cannot be walked is a failure of the guard. */
export function findingsIn(guards: Guards, kind: Kind, value: unknown, place: Place): Map<string, Finding[]> {
  const found = new Map<string, Finding[]>();
  if (guards.modes[kind] === 'off') return found;
  try {
    mapTexts(value, (text, field) => {
      const findings =
        kind === 'injection'
          ? findingsOf(guards, kind, text, place)
          : findingsOf(guards, kind, contextOf(field) + text, { ...place, field });
      if (findings.length > 0) found.set(text, findings);
      return text;
    });
  } catch {
    found.set(originalOf(value), [{ kind, type: FAILED, start: 0, end: 0 }]);
  }
  return found;
}

function actionOn(channel: Channel, isEnforced: boolean, isHigh: boolean): Action {
  if (channel === 'document') return 'wrapped';
  if (channel === 'memory' && isEnforced) return 'quarantined';
  return channel === 'user' && isEnforced && isHigh ? 'refused' : 'flagged';
}

/**
 * Screens a value for injections. Undefined if it has none. What the model `hasRead` already, or reads whatever
 * Surety does, can only be flagged.
 */
export function screenIn(
  guards: Guards,
  value: unknown,
  place: Place,
  hasRead = false,
): Screening | undefined {
  const byText = findingsIn(guards, 'injection', value, place);
  if (byText.size === 0) return undefined;

  const findings = [...byText.values()].flat();
  const flagged = new Set(byText.keys());
  const report = { ...place, found: countsOf(findings), flagged, isGrave: false };
  if (!acts(guards, { kind: 'injection' })) return { ...report, action: 'recorded' };

  const isEnforced = enforces(guards, { kind: 'injection' });
  const isHigh = findings.some(({ confidence = 1 }) => confidence >= HIGH_CONFIDENCE);
  const hasFailed = isEnforced && findings.some(({ type }) => type === FAILED);
  const action =
    hasFailed && place.channel !== 'memory'
      ? 'withheld'
      : hasRead
        ? 'flagged'
        : actionOn(place.channel, isEnforced, isHigh);
  const isStopped = action === 'withheld' || action === 'refused';

  return {
    ...report,
    action,
    isGrave: isEnforced && isHigh,
    content: JSON.stringify([...flagged]),
    parked: isStopped && findings.some((finding) => parks(guards, finding)) ? originalOf(value) : undefined,
  };
}

/** Records a screening, if there is one. */
export function recordIn(page: Page, desk: Desk, screening: Screening | undefined): Screened {
  const review = screening && record(page, desk, screening);
  if (!review) return PASSED;

  const { action, flagged, isGrave } = screening;
  const isRead = action !== 'refused' && action !== 'withheld';
  const labels: Labels = { untrusted: true, data: 'public', suspect: isGrave ? [review] : undefined };
  return { action, review, flagged, labels: isRead ? labels : CLEAN };
}

/** Looks for secrets in the arguments of a call that sends them somewhere. */
export function screenArguments(guards: Guards, tool: string, args: JsonObject): Report | undefined {
  const place = { channel: 'arguments', source: tool } as const;
  const findings = [...findingsIn(guards, 'secret', args, place).values()].flat();
  if (findings.length === 0) return undefined;
  return {
    ...place,
    found: countsOf(findings),
    action: enforces(guards, { kind: 'secret' }) ? 'held' : 'recorded',
  };
}
