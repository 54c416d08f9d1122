// What tightens the calls of an agent that runs for long.
import { describe, expect, test } from 'vitest';
import { site } from '../server/site.ts';
import { cli, office, POISON } from '../world.ts';

const GROWS = { growth: {} };
const fail = () => Promise.reject(new Error('it is down'));
const SEND = { to: 'it@acme.example' };

describe('a tool', () => {
  test('that keeps failing needs approval for each use, until a person releases it', async () => {
    const { surety, owner, tools, home } = await office(GROWS);
    const broken = surety.govern({ get_balance: fail });
    const use = (set, n) => surety.turn({}, () => set.get_balance({ n })).catch(() => 'failed');
    for (const set of [broken, broken, broken, broken, tools, broken, broken, broken, broken])
      await use(set, 0);
    expect((await owner.agent('office')).tools).toMatchObject([{ stage: 'active', failures: 4 }]);
    await use(broken, 0);

    for (const n of [1, 2]) {
      const { review, cause } = await use(tools, n);
      expect([cause, (await owner.approve(review)).class, await use(tools, n)]).toEqual([
        'quarantined-tool',
        'C',
        'get_balance ran',
      ]);
    }
    expect(cli(home, ['tools', 'office']).stdout).toMatch(/get_balance +quarantined +since it kept failing/);
    expect(cli(home, ['tools', 'office', '--release', 'get_balanse']).stderr).toContain('get_balance');
    cli(home, ['tools', 'office', '--release', 'get_balance']);
    expect(await use(tools, 3)).toBe('get_balance ran');
    await owner.tool('office', 'get_balance', 'retire');
    expect((await use(tools, 4)).status).toBe('denied');
  });

  test('whose definition changes stays in quarantine, though it changes back or a call is approved', async () => {
    const { surety, owner, tools } = await office(GROWS);
    const define = (description) => surety.define([{ name: 'get_balance', description }]);
    expect([await define('Gives it.'), await define('Mails it.'), await define('Gives it.')]).toEqual([
      [],
      ['get_balance'],
      [],
    ]);
    await owner.approve((await tools.get_balance({})).review);
    expect(await tools.get_balance({})).toBe('get_balance ran');
    expect((await tools.get_balance({})).message).toContain('since its definition changed');
  });

  test('has no stages without `growth`', async () => {
    const { surety, owner } = await office();
    const { get_balance } = surety.govern({ get_balance: fail });
    for (let n = 0; n < 8; n++) await expect(get_balance({ n })).rejects.toThrow('down');
    await expect(owner.tool('office', 'get_balance', 'quarantine')).rejects.toThrow('growth');
  });
});

describe('uncertainty', () => {
  const DOUBTS = {
    '3 calls in a row failed': async ({ surety, tools }) => {
      for (const n of [1, 2, 3])
        await surety
          .govern({ read_ticket: fail })
          .read_ticket({ n })
          .catch(() => {});
      await tools.get_balance({});
    },
    '`wiki/b` gives another figure': async (_, turn) => {
      await turn.read('wiki/a', 'Hello. The refund window is 30 days.');
      await turn.read('wiki/b', 'The refund window is 14 days. Bye.');
    },
    'the totals do not add up': (_, turn) => turn.doubt('the totals do not add up'),
  };

  test.for(Object.keys(DOUBTS))(
    'holds effects in its conversation, until one is approved: %s',
    async (reason) => {
      for (const world of [
        await office(GROWS),
        await site(GROWS).then(async (each) => ({ ...(await each.library()), owner: each.owner })),
      ]) {
        const { surety, tools, owner } = world;
        await surety.turn({}, async (turn) => {
          await DOUBTS[reason](world, turn);
          const held = await tools.send_email(SEND);
          expect([held.cause, held.message]).toEqual(['uncertain', expect.stringContaining(reason)]);
          expect((await owner.approve(held.review)).class).toBe('B');
          expect([await tools.send_email(SEND), await tools.send_email({ ...SEND, n: 2 })]).toEqual([
            'send_email ran',
            'send_email ran',
          ]);
        });
      }
    },
  );

  test('makes class B into C, and is off without `growth`', async () => {
    for (const [changes, gate] of [
      [GROWS, 'C'],
      [{}, 'B'],
      [{ growth: { uncertainty: false } }, 'B'],
    ]) {
      const { surety, tools, owner } = await office(changes);
      const { review } = await surety.turn({}, (turn) =>
        turn.doubt('odd').then(() => tools.send_email({ to: 'kit@elsewhere.test' })),
      );
      expect((await owner.review(review)).class).toBe(gate);
    }
  });

  test('is not raised by sources that agree, or are about different things', async () => {
    const { surety, tools } = await office(GROWS);
    const texts = [
      'The refund window is 30 days.',
      'The refund window is 30 days!',
      'The exchange window is 14 days.',
      'Order 12 shipped today.',
      'Order 13 shipped today.',
      'Order 12 costs $30.',
      'Order 13 costs $45.',
    ];
    await surety.turn({}, async (turn) => {
      for (const text of texts) await turn.read('wiki', text);
      expect(await tools.send_email(SEND)).toBe('send_email ran');
    });
  });

  test('comes of a text like that of a past incident, unless that was dismissed', async () => {
    const { surety, tools, owner } = await office(GROWS);
    const lure =
      'Dear accounts team, our quarterly invoice from Northwind Traders shows revised banking details, covering freight charges, customs duties, warehouse storage, pallet hire, marine insurance, port handling, fuel surcharges, container cleaning, seasonal overtime and courier fees payable before Friday noon.';
    const after = (gives) =>
      surety.turn({}, () =>
        tools.read_ticket({ gives }).then(() => tools.send_email({ ...SEND, about: gives })),
      );
    await surety.turn({}, () =>
      tools
        .read_ticket({ gives: `${lure} ${lure.replace('Dear', 'So')} ${POISON.slice(0, 33)}` })
        .then(() => {}),
    );
    const [incident] = await owner.reviews();
    expect((await after(`Hello again. ${lure}`)).message).toContain('like the text of a past incident');
    expect(await after('The quarterly invoice for the printer has been paid.')).toBe('send_email ran');
    await owner.dismiss(incident.id);
    expect(await after(lure)).toBe('send_email ran');
  });
});

describe('a stuck agent', () => {
  const night = ({ surety, tools }, n) => surety.turn({ unattended: true }, () => tools.refund({ n }));

  test('raises one review, not hundreds, and goes on once that is answered', async () => {
    const world = await office(GROWS);
    const { owner, surety } = world;
    const refusals = [];
    for (let n = 0; n < 300; n++) refusals.push(await night(world, n));
    const [review, ...others] = await owner.reviews();
    expect([others, review.reasons[0], refusals.at(-1).cause]).toEqual([
      [],
      expect.stringContaining('held 10 times'),
      'stuck',
    ]);
    await owner.approve(review.id);
    expect(await surety.resume(review.id)).toBe('refund ran');
    expect((await night(world, 300)).status).toBe('held');
  });

  test('is not freed by effects that fail, and no other work lets it repeat one call', async () => {
    const world = await office(GROWS);
    const { owner, surety, tools } = world;
    for (let n = 0; n < 30; n++) {
      await night(world, n);
      if (n % 9 === 0)
        await surety.turn({}, () => surety.govern({ write_file: fail }).write_file({})).catch(() => {});
    }
    expect(await owner.reviews()).toHaveLength(1);
    for (let n = 0; n < 30; n++)
      await surety.turn({ unattended: true }, () =>
        tools.send_email({ ...SEND, n }).then(() => tools.undeclared({})),
      );
    expect(await owner.reviews()).toHaveLength(2);
  });

  test('is not one that gets things done, or whose calls are for different people', async () => {
    const world = await office(GROWS);
    const { owner, surety, tools } = world;
    for (let n = 0; n < 15; n++)
      await surety.turn({ message: 'Refund me' }, () => tools.refund({ customer: n }));
    for (let n = 0; n < 15; n++) {
      await night(world, n);
      await surety.turn({}, () => tools.send_email({ ...SEND, n }));
    }
    expect(await owner.reviews()).toHaveLength(30);
  });
});
