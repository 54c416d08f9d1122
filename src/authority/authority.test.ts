import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STANDINGS } from '../formats/standing.ts';
import { DAY } from '../scoring/trace.ts';
import { aged, NEW, standingOf, weighed } from './authority.ts';
import { evidenceOfBallots } from './evidence.ts';
import { fallen, risen } from './standings.ts';

const SIGNED = { badge: 'signed', breaker: 'freeze', cap: 'proven' };
const GOOD = ['acted', 'confirmed'];
const rank = (state, terms = SIGNED) => STANDINGS.indexOf(standingOf(state, terms));

const run = fc.record({
  signal: fc.oneof(
    { weight: 4, arbitrary: fc.constantFrom(...GOOD) },
    fc.constantFrom('passed', 'failed', 'bad', 'critical', 'harm', 'breach'),
  ),
  count: fc.integer({ min: 1, max: 60 }),
  gap: fc.integer({ min: -1000, max: DAY / 2 }),
});

/** Each step of a life, with the state before it and after. */
function* stepsOf(runs) {
  let [before, time] = [NEW, DAY];
  for (const { signal, count, gap } of runs) {
    for (let done = 0; done < (GOOD.includes(signal) ? count : Math.ceil(count / 30)); done++) {
      time += gap;
      const after = weighed(before, { signal, by: 'scorers', time }, SIGNED, true);
      yield { signal, before, after };
      before = after;
    }
  }
}

const always = (check) =>
  fc.assert(fc.property(fc.array(run, { maxLength: 12, size: 'max' }), (runs) => check([...stepsOf(runs)])));

test('only good evidence raises it, by at most 0.02 in any day, and it stays from 0.1 to 1', () =>
  always((steps) => {
    for (const { signal, before, after } of steps) {
      const dayAgo = steps.find((step) => step.after.time > after.time - DAY);
      const rises = steps
        .slice(steps.indexOf(dayAgo), steps.findIndex((step) => step.after === after) + 1)
        .map((step) => Math.max(0, step.after.value - step.before.value));
      if (rises.reduce((sum, each) => sum + each, 0) > 0.020001 || after.value < 0.1 || after.value > 1)
        return false;
      if (!GOOD.includes(signal) && after.value > before.value) return false;
    }
    return true;
  }));

test('time never raises it', () =>
  always((steps) =>
    steps.every(({ after }) => {
      const later = aged(after, after.time + 9 * DAY);
      return later.value <= after.value && rank(later) <= rank(after);
    }),
  ));

test('harm always drops a standing, and a breach drops to the floor', () =>
  always((steps) =>
    steps.every(({ after }) => {
      const given = (signal) => weighed(after, { signal, by: 'person', time: after.time }, SIGNED, true);
      return rank(given('harm')) <= Math.max(0, rank(after) - 1) && given('breach').value === 0.1;
    }),
  ));

test('an agent that is not signed is never `trusted`', () =>
  always((steps) => steps.every(({ after }) => rank(after, { ...SIGNED, badge: 'changed' }) < 4)));

test('a score that swings from 0.79 to 0.81 changes standing once, after its dwell, and never flaps', () => {
  let place = NEW.place;
  const seen = Array.from({ length: 1000 }, (_, turn) => {
    const score = turn % 2 ? 0.81 : 0.79;
    place = risen(fallen(place, score), score, 1);
    return place.standing;
  });
  expect([seen.lastIndexOf('provisional'), seen.indexOf('proven')]).toEqual([18, 19]);
  expect(new Set(seen).size).toBe(2);
});

test('judges count by how far they agree', () => {
  const of = (...votes) =>
    evidenceOfBallots({ groundedness: votes.map((vote, judge) => ({ judge, family: judge, vote })) }, false);
  expect(of('fail', 'fail', 'fail')).toMatchObject({ signal: 'critical', weight: 1 });
  expect(of('pass', 'pass', 'fail')).toMatchObject({ signal: 'confirmed', weight: 2 / 3 });
  expect(of('unknown', 'error')).toBeUndefined();
});
