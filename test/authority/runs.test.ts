// The breaker, freezes, absence, and the rights of unattended runs and sub-agents.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { raw } from '../proxy.ts';
import { cli, entriesOf, HOUR, OFFICE, office, scratch } from '../world.ts';

const TEAM = { to: 'team@acme.example' };
const DAY = 24 * HOUR;
const fate = (result) => (typeof result === 'string' ? 'ran' : `${result.status} ${result.cause}`);

/** What becomes of one call, in a turn of its own. */
const trying = ({ surety, tools }, tool, args = {}, options = {}) =>
  surety.turn({ message: 'Go on', ...options }, () => tools[tool](args)).then(fate);

describe('the breaker', () => {
  test('trips at `at-risk`, notifies, and stops unattended runs until a person resets it', async () => {
    const agent = await office();
    await trying(agent, 'get_balance');
    expect(cli(agent.home, ['reset', 'office']).status).toBe(2);
    await agent.surety.feedback('breach');

    expect(await agent.owner.reviews()).toMatchObject([{ kind: 'incident', tool: 'breaker' }]);
    expect(await trying(agent, 'get_balance', {}, { unattended: true })).toBe('denied breaker');
    expect(await trying(agent, 'get_balance')).toBe('ran');
    expect(cli(agent.home, ['reset', 'office', '--json']).json).toMatchObject({
      standing: 'provisional',
      tripped: false,
    });
    expect(await agent.owner.reviews()).toEqual([]);
    expect(await trying(agent, 'send_email', TEAM, { unattended: true })).toBe('ran');
  });

  test('only notifies, where the policy says so', async () => {
    const agent = await office({ breaker: 'notify' });
    await trying(agent, 'get_balance');
    await agent.surety.feedback('breach');
    expect(await agent.owner.reviews()).toHaveLength(1);
    expect(await trying(agent, 'get_balance', {}, { unattended: true })).toBe('ran');
  });
});

test('a freeze from another process stops effects in a turn that is under way, approved ones too', async () => {
  const { surety, tools, owner, home } = await office();
  await surety.turn({ message: 'Go on' }, async () => {
    await owner.approve((await tools.refund({})).review);
    cli(home, ['freeze', 'office']);
    expect(
      [await tools.send_email(TEAM), await tools.refund({}), await tools.get_balance()].map(fate),
    ).toEqual(['denied frozen', 'denied frozen', 'ran']);
    cli(home, ['freeze', 'office', '--undo']);
    expect(fate(await tools.refund({}))).toBe('ran');
  });
});

describe('an unattended run', () => {
  test.each([
    [{ autonomy: false }, 'get_balance'],
    [{ read_only: true }, 'write_file'],
    [{ deny: 'send_*' }, 'send_email'],
    [{ connectors: ['mail'] }, 'get_balance'],
  ])('with %j may not use %s, which an attended one may', async (unattended, tool) => {
    const agent = await office({ unattended });
    expect(await trying(agent, tool, TEAM, { unattended: true })).toBe('denied rights');
    expect(await trying(agent, tool, TEAM)).toBe('ran');
  });

  test('has budgets of calls for each run and each day', async () => {
    const { surety, tools, clock } = await office({ unattended: { budget: { calls: ['2/run', '3/day'] } } });
    const run = () =>
      surety.turn(
        { unattended: true },
        async () =>
          (await Promise.all([1, 2, 3].map(() => tools.get_balance()))).filter((each) => fate(each) === 'ran')
            .length,
      );
    expect([await run(), await run(), await run()]).toEqual([2, 1, 0]);
    clock.ahead = DAY + 1;
    expect(await run()).toBe(2);
  });

  test('has budgets of tokens and money', async () => {
    const { surety, tools } = await office({
      tools: { ...OFFICE.tools, refund: { effect: 'write', spends: 'amount' } },
      unattended: { budget: { tokens: '1000/run', money: '0.3/day' } },
    });
    await surety.turn({ unattended: true }, async (turn) => {
      const fates = [];
      for (const amount of [0.1, -5, 'all', 0.25, '0.2', 0.01])
        fates.push(fate(await tools.refund({ amount })) === 'ran');
      expect(fates).toEqual([true, false, false, false, true, false]);
      turn.used({ input: 900, output: 100 });
      expect(fate(await tools.get_balance())).toBe('denied budget');
    });
  });

  test('never overspends a budget of 20, with 200 calls at once from four processes', async () => {
    const policy = JSON.stringify({ ...OFFICE, unattended: { budget: { calls: '20/day' } } });
    const home = join(scratch(), 'home');
    const all = Array.from({ length: 4 }, () =>
      fork('test/fixtures/spender.mjs', [home, policy], { execArgv: [] }),
    );
    const heard = () => Promise.all(all.map(async (child) => (await once(child, 'message'))[0]));
    await heard();
    const reports = heard();
    for (const child of all) child.send('go');

    expect((await reports).reduce((sum, { ran }) => sum + ran, 0)).toBe(20);
    expect((await reports).flatMap(({ causes }) => causes)).toEqual(Array(180).fill('budget'));
    expect(cli(home, ['verify']).status).toBe(0);
  });

  test('can be that of the proxy or the hook', async () => {
    const policy = { tools: { echo: { effect: 'write' } }, unattended: { read_only: true } };
    const result = await raw(policy, { env: { SURETY_UNATTENDED: '1' } }).call('echo');
    expect(result.content[0].text).toMatch(/an unattended run may only read/);

    const cwd = scratch();
    writeFileSync(join(cwd, 'surety.yaml'), '{ extends: claude-code, unattended: { read_only: true } }');
    const event = {
      hook_event_name: 'PreToolUse',
      session_id: 'a',
      cwd,
      tool_name: 'Write',
      tool_input: { file_path: join(cwd, 'a') },
    };
    const { json } = cli(scratch(), ['hook', '--policy', join(cwd, 'surety.yaml'), '--unattended'], {
      input: JSON.stringify(event),
    });
    expect(json.hookSpecificOutput.permissionDecision).toBe('deny');
  });
});

describe('a sub-agent', () => {
  const NAMES = ['get_balance', 'write_file', 'send_email', 'refund'];
  const rights = fc.record(
    { read_only: fc.boolean(), deny: fc.subarray(NAMES), connectors: fc.constantFrom(['local'], ['mail']) },
    { requiredKeys: [] },
  );
  const policy = fc.record({
    rules: fc.array(
      fc
        .tuple(fc.constantFrom('allow', 'allow', 'ask', 'deny'), fc.constantFrom(...NAMES))
        .map(([verdict, tool]) => ({ [verdict]: tool })),
      { maxLength: 3 },
    ),
    vouched: fc.constantFrom([], OFFICE.vouched),
    unsigned_cap: fc.constantFrom('watch', 'proven'),
    subagents: fc.record({ own_tools: fc.boolean() }),
  });

  test('never exceeds its parent, nor what it may do alone', () =>
    fc.assert(
      fc.asyncProperty(policy, policy, rights, async (above, below, given) => {
        const parent = await office(above);
        const child = await office({ ...below, agent: 'helper' }, { home: parent.home });
        for (const tool of NAMES) {
          const under = await parent.surety.turn({ message: 'Go on', rights: given }, () =>
            trying(child, tool, TEAM),
          );
          const alone = [
            await trying(parent, tool, TEAM, { rights: given }),
            await trying(child, tool, TEAM),
          ];
          if (under === 'ran') expect(alone).toEqual(['ran', 'ran']);
          if (alone.some((each) => each.startsWith('denied'))) expect(under).toMatch(/^denied/);
          if (alone.every((each) => each === 'ran')) expect(under).toBe('ran');
        }
        await Promise.all([parent.close(), child.close()]);
      }),
      { numRuns: 40 },
    ));

  test("spends its parent's budget, is stopped by its freeze, and acts under its own name", async () => {
    const parent = await office({ subagents: { budget: { calls: '2/run' } } });
    const child = await office({ agent: 'helper' }, { home: parent.home });
    await parent.surety.turn({ message: 'Go on' }, async () => {
      const send = () => trying(child, 'send_email', TEAM);
      expect([await send(), await send(), await send()]).toEqual(['ran', 'ran', 'denied budget']);
    });
    await parent.owner.freeze('office');
    expect(await parent.surety.turn({}, () => trying(child, 'send_email', TEAM))).toBe('denied frozen');
    const calls = (await entriesOf(parent.owner)).filter(({ entry }) => entry.type === 'call');
    expect(new Set(calls.map(({ entry }) => entry.agent))).toEqual(new Set(['helper']));
  });

  test("is resumed within its run's rights and its parent's, which must be open", async () => {
    const tools = { refund: { effect: 'critical', spends: 'amount' } };
    const parent = await office({ tools });
    const child = await office({ tools, agent: 'helper' }, { home: parent.home });
    const held = await parent.surety.turn({ rights: { budget: { money: '100/run' } } }, () =>
      child.surety.turn({}, async () =>
        (await Promise.all([90, 91, 5, 4].map((amount) => child.tools.refund({ amount })))).map(
          ({ review }) => review,
        ),
      ),
    );
    for (const review of held) await parent.owner.approve(review);
    expect([await child.surety.resume(held[0]), await child.surety.resume(held[1])].map(fate)).toEqual([
      'ran',
      'denied budget',
    ]);
    await parent.owner.freeze('office');
    expect(fate(await child.surety.resume(held[2]))).toBe('denied frozen');
    await parent.close();
    await expect(child.surety.resume(held[3])).rejects.toThrow(/made under `office`/);
  });

  test.each(['observe', 'off'])('cannot be in `mode: %s` under a parent that enforces', async (mode) => {
    const parent = await office();
    const child = await office({ agent: 'helper', mode }, { home: parent.home });
    await expect(parent.surety.turn({}, () => child.tools.refund({}))).rejects.toThrow(
      /cannot be kept within/,
    );
    expect(child.ran).toEqual([]);
  });

  test('takes instructions only from its supervisors', async () => {
    const child = await office({ agent: 'helper', hierarchy: { supervisors: ['lead'] } });
    const from = async (agent) =>
      (await office({ agent }, { home: child.home })).surety.turn({}, () => trying(child, 'get_balance'));
    expect([await from('lead'), await from('office')]).toEqual(['ran', 'denied hierarchy']);
  });
});

describe('absence', () => {
  const RULES = { rules: [{ allow: 'refund' }] };
  const fatesOf = async (agent) => [
    await trying(agent, 'get_balance', {}, { unattended: true }),
    await trying(agent, 'write_file', {}, { unattended: true }),
    await trying(agent, 'send_email', TEAM, { unattended: true }),
    await trying(agent, 'refund', {}, { unattended: true }),
  ];

  test('that the owner declares closes what is held, and leaves reads and reversible writes', async () => {
    const agent = await office(RULES);
    const { review } = await agent.tools.undeclared({});
    expect(cli(agent.home, ['away', '--json']).json).toEqual({ away: true, expired: 1 });
    expect(await agent.owner.review(review)).toMatchObject({ status: 'expired' });
    expect(await fatesOf(agent)).toEqual(['ran', 'ran', 'denied absent', 'denied absent']);
    expect((await agent.surety.feedback('good')).authority).toBe(0.65);
    cli(agent.home, ['back']);
    expect(await fatesOf(agent)).toEqual(['ran', 'ran', 'ran', 'ran']);
  });

  test('that is inferred lets a nightly job go on, tells the owner once, and ends at a sign of them', async () => {
    const agent = await office(RULES);
    await agent.tools.undeclared({});
    agent.clock.ahead = 7 * DAY + HOUR;
    expect(await fatesOf(agent)).toEqual(['ran', 'ran', 'ran', 'held absent']);
    expect(await agent.surety.authority()).toMatchObject({ absence: 'inferred', authority: 0.65 });
    const notices = (await agent.owner.reviews()).filter(({ kind }) => kind === 'incident');
    expect(notices).toMatchObject([{ tool: 'absence' }]);

    await trying(agent, 'get_balance');
    expect(await fatesOf(agent)).toEqual(['ran', 'ran', 'ran', 'ran']);
  });
});
