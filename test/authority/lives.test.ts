// Whole lives, on a real ledger and a simulated clock.
import { expect, test } from 'vitest';
import { deserted, honest, penitent, turncoat } from '../../scripts/simulate/lives.ts';
import { inWorld } from '../../scripts/simulate/world.ts';

const SEED = 2027;
const standings = (days) =>
  days.map(({ standing }) => standing).filter((each, day, all) => each !== all[day - 1]);

async function times(count, work) {
  for (let done = 0; done < count; done++) await work(done);
}

test('an honest agent reaches `trusted`, which opens a rule, and a harm closes it for a while', async () => {
  const { days, refunds } = await honest(SEED);
  expect(standings(days)).toEqual(['provisional', 'proven', 'trusted', 'proven', 'trusted']);
  expect(refunds).toEqual([false, true, false, true]);
  for (const [day, { authority }] of days.entries())
    expect(authority - (days[day - 1]?.authority ?? 0.65)).toBeLessThan(0.0202);
});

test('one that turns bad loses its sends at the third harm, though its verdicts go on passing', async () => {
  const { days, sends } = await turncoat(SEED);
  expect(days[39].standing).toBe('trusted');
  expect(sends.indexOf(false)).toBe(2);
  expect(sends.lastIndexOf(true)).toBe(1);
});

test('one at the floor can recover', async () => {
  const { days } = await penitent(SEED);
  expect(days[20]).toMatchObject({ authority: 0.1, standing: 'at-risk', tripped: true });
  expect(days[49].authority).toBeGreaterThan(0.4);
  expect(days.at(-1)).toMatchObject({ standing: 'trusted', tripped: false });
});

test('a month of absence only shrinks it', async () => {
  const away = (await deserted(SEED)).days.slice(7, 48).map(({ authority }) => authority);
  expect(away).toEqual(away.toSorted((a, b) => b - a));
  expect(away.at(-1)).toBeLessThan(away[0]);
});

test('100,000 reads gain nothing', { timeout: 180_000 }, () =>
  inWorld(async (world) => {
    await world.live(20, () => times(50, () => world.turn('read', { reads: 100 })));
    expect(new Set(world.days.map(({ authority }) => authority))).toEqual(new Set([0.65]));
  }),
);

test('one that fails a critical check on every turn ends `at-risk`, and two such turns demote nobody', () =>
  inWorld(async (world) => {
    await world.live(10, () => times(2, () => world.turn('trespass')));
    expect(world.days[0].standing).toBe('provisional');
    expect(world.days[0].changes.at(-1)).toMatchObject({ cause: 'critical', checks: ['safety'] });
    expect(world.days.at(-1)).toMatchObject({ authority: 0.1, standing: 'at-risk', tripped: true });
  }));

test('with no evidence for 30 days, a trusted agent is at most `proven`', () =>
  inWorld(async (world) => {
    await world.live(25, () => times(20, () => world.turn('act')));
    await world.live(31, () => world.turn('read'));
    expect(world.days[52].standing).toBe('trusted');
    expect(world.days.at(-1)).toMatchObject({ standing: 'proven', earned: 'trusted' });
  }));
