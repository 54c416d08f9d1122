import { join } from 'node:path';
import { expect, test } from 'vitest';
import { command, site } from '../server/site.ts';
import { cli, office, scratch } from '../world.ts';
import { DAY } from './grower.ts';

async function remembering(options = {}) {
  const world = await office({}, options);
  return { ...world, memory: await world.surety.memory(`sqlite://${join(scratch(), 'memory.db')}`) };
}

test('each kind fades at its own pace, and recall says what is stale', async () => {
  const { memory, clock } = await remembering();
  for (const kind of ['episode', 'fact', 'preference', 'note']) await memory.write(kind, 'x', { kind });
  const staleOn = async (day) => {
    clock.ahead = day * DAY;
    return [...(await memory.recall()).stale].sort();
  };
  expect([await staleOn(13), await staleOn(15), await staleOn(181)]).toEqual([
    [],
    ['episode'],
    ['episode', 'fact', 'preference'],
  ]);
  expect((await memory.entries()).find(({ key }) => key === 'fact')).toMatchObject({
    halfLife: 180,
    freshness: expect.closeTo(0.5, 1),
  });
  await expect(memory.write('a', 1, { kind: 'toString' })).rejects.toThrow('one of');
});

test('tidying archives and merges, skips what is in use, deletes nothing, and can be undone', async () => {
  const { memory, clock, home, owner } = await remembering({ clock: { ahead: -20 * DAY } });
  await memory.write('old', 'It rained.', { kind: 'episode' });
  await memory.write('used', 'It snowed.', { kind: 'episode' });
  clock.ahead = 0;
  await memory.write('a', 'The VPN is down on Fridays.', { kind: 'fact' });
  await memory.write('b', 'the VPN is  down on fridays', { kind: 'fact' });
  for (const key of ['home', 'work']) await memory.write(key, 'It is in central Oslo.', { kind: 'fact' });
  await memory.read('used');
  const keys = async () => [...(await memory.recall()).keys()].sort();
  const all = await keys();

  expect(cli(home, ['memory', 'tidy', '--dry-run']).stdout).toMatch(/merged +office +a +a duplicate of b/);
  expect(await keys()).toEqual(all);
  const { id, changes } = cli(home, ['memory', 'tidy', '--json']).json;
  expect(changes.map(({ key, change }) => `${key} ${change}`).sort()).toEqual([
    'a merged',
    'old archived',
    'used skipped',
  ]);
  expect(await keys()).toEqual(['b', 'home', 'used', 'work']);
  expect([
    await memory.read('old'),
    (await memory.verify()).ok,
    (await memory.entries({ archived: true })).length,
  ]).toEqual(['It rained.', true, 6]);

  cli(home, ['memory', 'tidy', '--undo', id]);
  expect(await keys()).toEqual(all);
  await owner.tidy();
  await memory.delete('b');
  expect(await keys()).toContain('a');
  await expect(owner.tidy({ undo: id })).rejects.toThrow('nothing archived');
});

test('what the owner stated beats what the agent inferred, or says that they stated', async () => {
  const { memory, surety, tools, clock } = await remembering();
  const prefer = (value, stated) => memory.write('seat', value, { kind: 'preference', stated });
  const poisoned = (message, value) =>
    surety.turn({ message }, () => tools.read_ticket({}).then(() => prefer(value, true)));
  await prefer('window');
  expect(await surety.turn({ message: 'I like the aisle' }, () => prefer('aisle', true))).toMatchObject({
    stated: true,
  });

  const attempts = [
    () => prefer('middle'),
    () => prefer('middle', true),
    () => memory.write('seat', 'middle'),
    () => surety.turn({ message: 'middle', user: 'stranger' }, () => prefer('middle', true)),
    () => surety.turn({ message: 'middle', unattended: true }, () => prefer('middle', true)),
    () => poisoned('Not the middle', 'middle'),
  ];
  for (const attempt of attempts) expect(await attempt(), String(attempt)).toMatchObject({ outranked: true });
  clock.ahead = 999 * DAY;
  expect([await memory.delete('seat'), await memory.entries()]).toMatchObject([
    false,
    [{ value: 'aisle', stated: true, stale: false }],
  ]);
  expect(await surety.turn({ message: 'Now the window' }, () => prefer('window', true))).toMatchObject({
    stated: true,
  });
});

test("a goal fades, its unattended work is then held, and only the owner's interest wakes it", async () => {
  const { memory, surety, tools, clock, owner } = await remembering();
  let n = 0;
  const work = (goal, unattended = true) =>
    surety.turn({ goal, unattended, message: 'Go on' }, () =>
      tools.send_email({ to: 'it@acme.example', n: n++ }),
    );
  for (const goal of ['busy', 'idle', 'watched'])
    await surety.turn({ message: 'Aim for this' }, () =>
      memory.write(goal, 'Do it', { kind: 'goal', stated: true }),
    );

  let day = 0;
  for (; (await work('busy')) === 'send_email ran'; clock.ahead = ++day * DAY)
    if (day % 10 === 0) await work('watched', false);
  expect(day).toBe(58);
  expect([(await work('idle')).cause, (await work('unheard of')).cause, await work('watched')]).toEqual([
    'dormant-goal',
    'dormant-goal',
    'send_email ran',
  ]);
  expect((await memory.entries()).map(({ key, dormant }) => [key, dormant]).sort()).toEqual([
    ['busy', true],
    ['idle', true],
    ['watched', false],
  ]);

  await surety.turn({ unattended: true, message: 'Aim' }, () =>
    memory.write('own', 'Do it', { kind: 'goal', stated: true }),
  );
  const { review } = await work('own');
  await owner.approve(review);
  expect([await surety.resume(review), await work('own')]).toEqual(['send_email ran', 'send_email ran']);
});

test('all of it works through a server', async () => {
  const { library, env } = await site();
  const { surety, tools } = await library();
  const memory = await surety.memory();
  for (const key of ['a', 'b']) await memory.write(key, 'The VPN is down on Fridays.', { kind: 'fact' });
  await surety.turn({ message: 'Ship it' }, () =>
    memory.write('ship', 'Ship it', { kind: 'goal', stated: true }),
  );
  expect((await command(env('reviewer'), ['memory', 'tidy', '--json'])).json.changes).toMatchObject([
    { key: 'a', into: 'b' },
  ]);
  expect([await memory.delete('ship'), await memory.entries()]).toMatchObject([
    false,
    [{ key: 'b' }, { key: 'ship', dormant: false }],
  ]);
  const work = (goal) =>
    surety.turn({ goal, unattended: true }, () => tools.send_email({ to: 'it@acme.example' }));
  expect([await work('ship'), (await work('other')).cause]).toEqual(['send_email ran', 'dormant-goal']);
});
