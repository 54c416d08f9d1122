// The bands of authority. Each is entered at one threshold and left at a lower one, so that noise cannot flap it.
import { STANDINGS, type Standing } from '../formats/standing.ts';

/** For each standing, its thresholds, and how many turns must be spent at the first before it is entered. */
export const BANDS: Readonly<Record<Standing, { enter: number; leave: number; turns: number }>> = {
  'at-risk': { enter: 0, leave: 0, turns: 0 },
  watch: { enter: 0.4, leave: 0.3, turns: 0 },
  provisional: { enter: 0.6, leave: 0.5, turns: 0 },
  proven: { enter: 0.8, leave: 0.7, turns: 10 },
  trusted: { enter: 0.9, leave: 0.85, turns: 25 },
};

/** A standing, and the turns that count towards the next. */
export interface Place {
  readonly standing: Standing;
  readonly dwelt: number;
}

/** The standing some steps above another, or with a negative count below it. */
export function stepped(standing: Standing, steps: number): Standing | undefined {
  return STANDINGS[STANDINGS.indexOf(standing) + steps];
}

/** The lower of two standings. */
export function lower(a: Standing, b: Standing): Standing {
  return STANDINGS.indexOf(b) < STANDINGS.indexOf(a) ? b : a;
}

/** Where an authority leaves an agent, if that is lower. */
export function fallen(place: Place, authority: number): Place {
  const { standing } = place;
  const [below, above] = [stepped(standing, -1), stepped(standing, 1)];
  if (below && authority < BANDS[standing].leave) return fallen({ standing: below, dwelt: 0 }, authority);
  return above && authority < BANDS[above].leave && place.dwelt > 0 ? { standing, dwelt: 0 } : place;
}

/** Where good evidence leaves an agent, given how many new turns it is about. */
export function risen(place: Place, authority: number, turns: number): Place {
  const above = stepped(place.standing, 1);
  if (!above || authority < BANDS[above].enter) return place;
  const dwelt = place.dwelt + turns;
  return dwelt >= BANDS[above].turns ? { standing: above, dwelt: 0 } : { ...place, dwelt };
}
