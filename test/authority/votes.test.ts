// Quorums and vetoes.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openHome } from '../../src/index.ts';
import { cli, office, scratch } from '../world.ts';

const HIERARCHY = {
  vetoes: ['legal'],
  quorums: [{ tools: ['refund'], approvers: ['finance', 'risk', 'sales'], threshold: 2 }],
};

async function board() {
  const agent = await office({ hierarchy: HIERARCHY, rules: [{ allow: 'refund' }] });
  const homes = {};
  for (const name of ['finance', 'risk', 'sales', 'legal', 'stranger']) {
    homes[name] = await openHome({ home: join(scratch(), name) });
    onTestFinished(() => homes[name].close());
    if (name !== 'stranger') await agent.owner.pin(homes[name].keys(), ['approver'], name);
  }
  const refund = (amount = 900) =>
    agent.surety.turn({ conversation: 'a', requester: 'sales' }, () => agent.tools.refund({ amount }));
  const { review } = await refund();
  const ballot = await agent.owner.ballot(review);
  const vote = (name, options, on = ballot) => agent.owner.tally(homes[name].vote(on, options));
  return { ...agent, homes, refund, review, ballot, vote };
}

test('a quorum lets the exact call run once, and neither a rule nor the owner stands in for it', async () => {
  const { owner, refund, review, vote, ran } = await board();
  await expect(owner.approve(review)).rejects.toThrow(/vote/);
  expect(await vote('finance')).toMatchObject({ status: 'pending', needs: [{ agreed: ['finance'] }] });
  expect(await refund()).toMatchObject({ status: 'held' });
  expect(await vote('risk')).toMatchObject({ status: 'approved' });
  expect([await refund(901), await refund(), await refund()]).toMatchObject([
    { status: 'held' },
    'refund ran',
    { status: 'held' },
  ]);
  expect(ran).toHaveLength(1);
  expect((await owner.verify()).ok).toBe(true);
});

test('strangers, repeats, the requester and votes on another call do not count', async () => {
  const { owner, homes, vote, ballot, refund } = await board();
  await vote('finance');
  await expect(vote('stranger')).rejects.toThrow();
  await expect(vote('finance')).rejects.toThrow(/voted already/);
  await expect(vote('sales')).rejects.toThrow(/asked for this call/);
  await expect(vote('legal')).rejects.toThrow(/no say/);
  await expect(vote('risk', {}, { ...ballot, arguments: '{"amount":9}' })).rejects.toThrow(/another call/);

  await owner.pin(homes.finance.keys(), ['approver'], 'risk');
  await expect(vote('finance')).rejects.toThrow(/voted already/);
  await owner.pin(owner.keys(), ['approver'], 'risk');
  await expect(owner.tally(owner.vote(ballot))).rejects.toThrow(/own key/);
  await owner.pin(homes.stranger.keys(), ['publisher'], 'risk');
  await expect(vote('stranger')).rejects.toThrow();
  expect(await refund()).toMatchObject({ status: 'held' });
});

test('a veto stops a call that has its quorum and has not run', async () => {
  const { vote, refund } = await board();
  await Promise.all([vote('finance'), vote('risk')]);
  expect(await vote('legal', { against: true })).toMatchObject({ status: 'denied' });
  expect(await refund()).toMatchObject({ status: 'denied' });
});

test('approvers vote with the commands, each in a home of their own', async () => {
  const { home, review, refund } = await board();
  const input = cli(home, ['ballot', review]).stdout;
  const files = ['finance', 'risk'].map((name) => {
    const [theirs, file] = [scratch(), join(scratch(), 'vote.json')];
    cli(home, ['key', 'pin', '-', '--role', 'approver', '--name', name], {
      input: cli(theirs, ['key']).stdout,
    });
    const { stdout, stderr } = cli(theirs, ['vote', '-'], { input });
    expect(stderr).toContain('{"amount":900}');
    writeFileSync(file, stdout);
    return file;
  });
  expect(cli(home, ['tally', ...files, '--json']).json.map(({ status }) => status)).toEqual([
    'pending',
    'approved',
  ]);
  expect(await refund()).toBe('refund ran');
});
