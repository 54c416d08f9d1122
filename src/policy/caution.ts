// What a tool's stage, a conversation's doubts and a dormant goal add to a decision.
import type { StageCodes } from '../formats/growth.ts';
import { type Call, type Cause, type Decision, denial, type State } from './decision.ts';
import { named } from './table.ts';

/** Why a tool came to its stage, in words. */
export const STAGE_CAUSES: Readonly<Record<StageCodes['cause'], string>> = {
  proposal: 'by a proposal',
  used: 'by its first success',
  changed: 'since its definition changed',
  failing: 'since it kept failing',
  person: 'by a person',
  rollback: 'by a rollback',
};

function held(decision: Decision, gate: 'B' | 'C', cause: Cause, reasons: readonly string[]): Decision {
  if (decision.decision === 'allow') return { ...decision, decision: 'ask', class: gate, cause, reasons };
  return {
    ...decision,
    class: decision.class === 'C' ? 'C' : gate,
    reasons: [...reasons, ...decision.reasons],
  };
}

/** A decision, or a stricter one. */
export function cautioned(
  { lifeOf, doubts, dormant, isTripped }: State,
  call: Call,
  given: Decision,
): Decision {
  if (given.decision === 'deny') return given;
  const life = lifeOf?.(call.tool);
  if (life?.stage === 'retired')
    return denial(given.effect, 'retired-tool', `the tool was retired, ${STAGE_CAUSES[life.cause]}`);

  let decision = given;
  if (life?.stage === 'quarantined')
    decision = held(decision, 'C', 'quarantined-tool', [
      `the tool is in quarantine, ${STAGE_CAUSES[life.cause]}, so each use needs approval`,
    ]);
  if (decision.effect === 'read') return decision;

  if (doubts?.length)
    decision = held(
      decision,
      decision.class === 'A' && !isTripped ? 'B' : 'C',
      'uncertain',
      doubts.map((doubt) => `this conversation is uncertain: ${doubt}`),
    );
  if (dormant !== undefined)
    decision = held(decision, 'B', 'dormant-goal', [
      `it is unattended work for the goal ${named([dormant])}, which is dormant`,
    ]);
  return decision;
}
