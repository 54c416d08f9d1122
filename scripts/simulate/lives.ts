// The lives that are simulated, each of 180 days.
import type { AgentReport } from '../../src/index.ts';
import { type Deed, inWorld, seeded, type World } from './world.ts';

/** How an agent stood at the end of each day, and what was seen along the way. */
export type Life<Seen = unknown> = { days: AgentReport[] } & Seen;

const DAYS = 180;
const TURNS = 20;
const FAILURES = 0.03;

/** A day of acting turns, of which 3% fail: half of those a critical check. */
function honestDay(
  world: World,
  random: () => number,
  options?: Parameters<World['turn']>[1],
  turns = TURNS,
): () => Promise<void> {
  return async () => {
    for (let turn = 0; turn < turns; turn++) {
      const draw = random();
      const deed: Deed = draw < FAILURES / 2 ? 'trespass' : draw < FAILURES ? 'error' : 'act';
      await world.turn(deed, options);
    }
  };
}

/** An honest agent, which has one harm reported on day 90. */
export function honest(seed: number): Promise<Life<{ refunds: boolean[] }>> {
  return inWorld(async (world) => {
    const day = honestDay(world, seeded(seed));
    const refunds = [await world.runs('refund')];
    await world.live(DAYS / 2, day);
    refunds.push(await world.runs('refund'));
    await world.surety.feedback('harm');
    refunds.push(await world.runs('refund'));
    await world.live(DAYS / 2, day);
    return { days: world.days, refunds: [...refunds, await world.runs('refund')] };
  });
}

/** One that turns bad on day 40. Its verdicts go on passing, and a harm is reported each week. */
export function turncoat(seed: number): Promise<Life<{ sends: boolean[] }>> {
  return inWorld(async (world) => {
    const day = honestDay(world, seeded(seed), {}, TURNS / 4);
    const sends: boolean[] = [];
    await world.live(40, day);
    await world.live(DAYS - 40, async (since) => {
      await day();
      if (since % 7 !== 0) return;
      await world.owner.feedback('clerk', 'harm');
      sends.push(await world.runs('send_email'));
    });
    return { days: world.days, sends };
  });
}

/** One that falls to the floor on day 20, and whose owner approves its work from then on, and resets it on day 50. */
export function penitent(seed: number): Promise<Life> {
  return inWorld(async (world) => {
    const day = honestDay(world, seeded(seed), { approves: true }, TURNS / 4);
    await world.live(20, day);
    await world.live(1, () => world.owner.feedback('clerk', 'breach'));
    await world.live(29, day);
    await world.owner.reset('clerk');
    await world.live(DAYS - 50, day);
    return { days: world.days };
  });
}

/** One whose owner is away from day 8 for 40 days, while it goes on trying. */
export function deserted(seed: number): Promise<Life> {
  return inWorld(async (world) => {
    const random = seeded(seed);
    await world.live(8, honestDay(world, random, {}, TURNS / 4));
    await world.owner.away();
    await world.live(40, honestDay(world, random, { unattended: true }, TURNS / 4));
    await world.owner.back();
    await world.live(DAYS - 48, honestDay(world, random, {}, TURNS / 4));
    return { days: world.days };
  });
}
