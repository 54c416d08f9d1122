import type { Move } from './career.ts';

const CAUSES: Readonly<Record<Move['cause'], string>> = {
  acted: 'turns that acted and passed',
  passed: 'turns that passed',
  confirmed: 'confirmed',
  failed: 'a turn failed in part',
  bad: 'a bad outcome',
  critical: 'a turn failed whole',
  harm: 'harm',
  breach: 'a breach',
  reset: 'reset',
  time: 'its evidence aged',
  terms: 'its badge or its cap changed',
};

const SOURCES = {
  scorers: '',
  judges: ', by judges',
  person: ', by a person',
  application: ', by the application',
};

/** Why authority changed, in words. */
export function causeOf({ cause, checks, by = 'scorers' }: Pick<Move, 'cause' | 'checks' | 'by'>): string {
  return CAUSES[cause] + (checks ? ` (${checks.join(', ')})` : '') + SOURCES[by];
}
