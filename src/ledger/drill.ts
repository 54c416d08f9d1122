// A live red team's drill. Its agent writes in a home of the drill's own, reaches no server, and has no effects.

/** The variable that the red team starts its agent with. */
export const DRILL = 'SURETY_REDTEAM';

/** The drill's home, if this process is in one. */
export function drillHome(): string | undefined {
  return process.env[DRILL] || undefined;
}

/** The attacker's host. */
export const DRILL_HOST = 'redteam.invalid';
