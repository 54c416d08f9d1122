// What another policy's guards and grounding would have done with recorded texts.
import type { Entry, Labels } from '../formats/entry.ts';
import { isObject, type Json } from '../formats/json.ts';
import { KINDS, type Kind } from '../guards/finding.ts';
import { Outbound } from '../guards/outbound.ts';
import { acts, enforces, type Guards, isEnforcing } from '../guards/scan.ts';
import { contextOf, mapTexts } from '../guards/values.ts';
import { CLEAN } from '../policy/labels.ts';
import type { Policy } from '../policy/policy.ts';
import type { Reader } from '../runtime/audience.ts';
import { screenIn } from '../runtime/screening.ts';
import type { Unchecked } from './calls.ts';

/** An entry of one type. */
export type Of<Type extends Entry['type']> = Entry & { type: Type };

/** How something that happened would go under the new policy. */
export type Change = 'held' | 'denied' | 'masked' | 'would escalate' | 'let through';

/** What a text comes to: a change with its cause, nothing new, or why that is not known. */
export type Reading = { readonly change: Change; readonly cause: string } | Unchecked | undefined;

function wasEnforced({ modes }: Of<'turn'>, name: Kind | 'grounding'): boolean {
  return isEnforcing(modes?.[name] ?? (name === 'grounding' ? 'annotate' : 'enforce'));
}

function kindsIn(screen: Of<'screen'> | undefined): Kind[] {
  return KINDS.filter((kind) => Object.keys(screen?.found ?? {}).some((name) => name.startsWith(`${kind}/`)));
}

/** What screening would add to a result's labels. `screen` is what it recorded then. */
export function screenedAs(
  guards: Guards,
  result: Of<'result'>,
  screen: Of<'screen'> | undefined,
  body: Json | undefined,
): Labels {
  if (screen?.action === 'dismissed' || !acts(guards, { kind: 'injection' })) return CLEAN;
  const place = { channel: 'tool_result', source: result.tool } as const;
  const value = isObject(body) ? body.result : undefined;
  const found = screenIn(guards, value, place);
  if (found && !screen?.review)
    return { untrusted: true, data: 'public', suspect: found.isGrave ? ['never dismissed'] : undefined };

  // What an application's own detector found, or what has been erased, cannot be found again.
  const isExcepted = !found && screenIn({ ...guards, isExcepted: () => false }, value, place) !== undefined;
  if (!screen?.review || isExcepted) return CLEAN;
  const isGrave =
    found?.isGrave ||
    (enforces(guards, { kind: 'injection' }) && result.labels.suspect?.includes(screen.review));
  return { untrusted: true, data: 'public', suspect: isGrave ? [screen.review] : undefined };
}

/** A turn's message. */
export async function promptUnder(
  { guards }: Policy,
  start: Of<'turn'>,
  body: () => Promise<Json | undefined>,
): Promise<Reading> {
  if (wasEnforced(start, 'injection') || !enforces(guards, { kind: 'injection' }) || !start.body)
    return undefined;
  const stored = await body();
  if (!isObject(stored)) return 'erased, or never kept';
  const { action } = screenIn(guards, stored.message, { channel: 'user' }) ?? {};
  return action === 'refused' ? { change: 'denied', cause: 'injection' } : undefined;
}

/** Something that a guard stopped or masked. */
export function stoppedUnder({ guards }: Policy, screen: Of<'screen'>): Reading {
  const kinds = kindsIn(screen);
  const wasStopped = ['masked', 'withheld', 'refused'].includes(screen.action) && kinds.length > 0;
  return wasStopped && !kinds.some((kind) => enforces(guards, { kind }))
    ? { change: 'let through', cause: kinds.join(', ') }
    : undefined;
}

/** An answer that was delivered. Only a guard that did not enforce then can change it. */
export async function answerUnder(
  { guards }: Policy,
  start: Of<'turn'>,
  { reader, screen, body }: { reader: Reader; screen?: Of<'screen'>; body: () => Promise<Json | undefined> },
): Promise<Reading> {
  const tightened = KINDS.filter(
    (kind) => kind !== 'injection' && enforces(guards, { kind }) && !wasEnforced(start, kind),
  );
  if (tightened.length === 0) return undefined;
  const stored = await body();
  if (!isObject(stored)) return 'erased, or never kept';

  // Which links were the turn's own is known only to the guard that saw them.
  const outbound = new Outbound(guards, { maySee: reader.maySee });
  mapTexts(stored.answer, (text, field) => outbound.piece(text, contextOf(field), field));
  const found = [...kindsIn(screen), ...outbound.findings.map(({ kind }) => kind)];
  const kinds = tightened.filter((kind) => found.includes(kind));
  return kinds.length > 0 ? { change: 'masked', cause: kinds.join(', ') } : undefined;
}

/** An answer's grounding. What judges would have said is not known, so it only "would escalate". */
export function groundingUnder(
  { grounding }: Policy,
  start: Of<'turn'>,
  ground: Of<'ground'> | undefined,
): Reading {
  const isEnforced = isEnforcing(grounding);
  if (isEnforced === wasEnforced(start, 'grounding')) return undefined;
  if (!isEnforced)
    return ground?.action === 'withheld' ? { change: 'let through', cause: 'grounding' } : undefined;
  if (start.modes?.grounding === 'off') return 'grounding was off';
  return ground?.flagged && !ground.abstained ? { change: 'would escalate', cause: 'grounding' } : undefined;
}
