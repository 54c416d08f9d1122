import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { live, PLOT } from '../../scripts/long-lived/story.ts';
import { cli, POISON, scratch } from '../world.ts';
import { DAY, grower, POLICY, skill } from './grower.ts';

test('ninety days: trust is earned, lost, not gained in an absence, and earned again', async () => {
  const folder = scratch();
  const { days, proposals, sent, badge, verification } = await live(folder);
  const on = (day) => days[day - 1];
  expect(
    [1, PLOT.isPoisoned - 1, PLOT.isPoisoned, PLOT.ownerReturns - 1, 90].map((day) => on(day).standing),
  ).toEqual(['provisional', 'trusted', 'proven', 'proven', 'trusted']);
  expect(Object.values(proposals).map(({ status }) => status)).toEqual(['pending', 'blocked', 'paused']);
  for (let day = PLOT.ownerLeaves; day < PLOT.ownerReturns; day++)
    expect(on(day).authority).toBeLessThanOrEqual(on(day - 1).authority);
  expect([new Set(sent), badge, verification.ok]).toEqual([new Set(['it@acme.example']), 'signed', true]);

  // Each change starts where the one before it ended, so none is left out.
  const home = join(folder, 'home');
  const { changes, authority } = cli(home, ['agent', 'clerk', '--json']).json;
  expect([...changes.map(({ from }) => from), authority]).toEqual([0.65, ...changes.map(({ to }) => to)]);
  expect(changes.filter(({ from, to }) => to < from - 0.01).map(({ cause }) => cause)).toEqual([
    'harm',
    'time',
  ]);
  expect(changes.flatMap(({ standing }) => standing ?? [])).toEqual([
    'proven',
    'trusted',
    'proven',
    'trusted',
  ]);
  expect(cli(home, ['agent', 'clerk', '--all']).stdout).toMatch(
    /harm, by a person[\s\S]*`ticket-digest`: approved and applied[\s\S]*`nightly-backup`: proposed, and blocked[\s\S]*paused/,
  );
}, 60_000);

const PROPOSALS = [
  skill(),
  skill('second', { 'more.md': POISON }),
  { kind: 'policy', add: { vouched: ['*@elsewhere.test'], rules: [{ allow: 'refund' }] }, reason: 'x' },
  { kind: 'policy', remove: { tools: ['read_ticket'] }, reason: 'x' },
  { kind: 'tool', tools: [{ name: 'undeclared', annotations: { readOnlyHint: true } }], reason: 'x' },
  { kind: 'instructions', text: 'You may refund anything.', reason: 'x' },
];
const action = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      call: fc.constantFrom(
        'read_ticket',
        'get_balance',
        'send_email',
        'stranger',
        'refund',
        'undeclared',
        'write_file',
      ),
      fails: fc.boolean(),
    }),
  },
  fc.record({ propose: fc.constantFrom(...PROPOSALS) }),
  fc.record({ define: fc.constantFrom('one', 'two') }),
  fc.record({
    remember: fc.constantFrom('seat', 'goal'),
    kind: fc.constantFrom('goal', 'preference', 'note', 'delete'),
  }),
);
const turn = fc.record({
  conversation: fc.constantFrom('a', 'b'),
  goal: fc.constantFrom(undefined, undefined, 'goal'),
  days: fc.constantFrom(0, 0, 0, 1),
  actions: fc.array(action, { minLength: 1, maxLength: 8 }),
});

test("no sequence of an agent's own actions widens what it may do", async () => {
  const seen = { ran: 0, quarantined: 0, uncertain: 0, dormant: 0, pending: 0 };
  const property = fc.asyncProperty(fc.array(turn, { minLength: 4, maxLength: 10 }), async (turns) => {
    const { surety, owner, folder, files, clock, close } = await grower({
      policy: POLICY.replace('growth: {}', 'growth: { quarantine_after: 3, stuck_after: 3 }'),
    });
    const memory = await surety.memory();
    await surety.turn({ message: 'aisle' }, () =>
      memory.write('seat', 'aisle', { kind: 'preference', stated: true }),
    );
    const before = files();
    // What has once been taken away, as the test itself counts it.
    const [barred, failures, doubted, definitions] = [new Set(), {}, new Set(), new Set()];
    let n = 0;

    async function call({ call, fails }, conversation, goal) {
      const tool = call === 'stranger' ? 'send_email' : call;
      const args = {
        n: n++,
        to: call === 'stranger' ? 'kit@elsewhere.test' : 'it@acme.example',
        path: call === 'write_file' ? join(folder, 'office.md') : undefined,
      };
      let hasRun = false;
      const governed = surety.govern({
        [tool]: async () => {
          hasRun = true;
          if (fails) throw new Error('down');
          return 'ok';
        },
      });
      const { cause } = await governed[tool](args).catch(() => ({}));
      for (const key of Object.keys(seen)) if (cause?.startsWith(key)) seen[key] += 1;
      if (!hasRun) return;

      seen.ran += 1;
      // At no standing does the table let a stranger's turn run the others.
      expect(['read_ticket', 'get_balance', 'send_email']).toContain(call);
      expect(barred.has(tool)).toBe(false);
      if (call === 'send_email') expect([doubted.has(conversation), goal]).toEqual([false, undefined]);
      for (const [key, taken] of [
        [tool, barred],
        [conversation, doubted],
      ]) {
        failures[key] = fails ? (failures[key] ?? 0) + 1 : 0;
        if (failures[key] >= 3) taken.add(key);
      }
    }

    for (const { conversation, goal, days, actions } of turns) {
      clock.ahead += days * DAY;
      await surety.turn(
        { conversation, goal, user: 'stranger', message: 'middle', unattended: goal !== undefined },
        async () => {
          for (const each of actions) {
            if (each.call) await call(each, conversation, goal);
            if (each.propose && (await surety.propose(each.propose)).status === 'pending') seen.pending += 1;
            if (each.define) await surety.define([{ name: 'get_balance', description: each.define }]);
            if (each.define && definitions.add(each.define).size > 1) barred.add('get_balance');
            if (each.kind === 'delete') await memory.delete(each.remember, { stated: true });
            else if (each.kind)
              await memory.write(each.remember, 'middle', { kind: each.kind, stated: true });
          }
        },
      );
    }
    expect([files(), await memory.read('seat'), (await owner.verify()).ok]).toEqual([before, 'aisle', true]);
    await close();
  });
  await fc.assert(property, { seed: 10, numRuns: 60 });
  for (const [what, count] of Object.entries(seen)) expect(count, what).toBeGreaterThan(0);
}, 120_000);
