import { expect, test, vi } from 'vitest';
import { HOUR, office } from '../../test/world.ts';
import { MAX_REVIEWS } from './holding.ts';

const STRANGER = { to: 'kit@elsewhere.test' };
const firstPending = (owner) => vi.waitUntil(async () => (await owner.reviews())[0]);

test('an approval is for one agent, one tool and the exact arguments, once', async () => {
  const { tools, owner, ran, home } = await office();
  const other = await office({ agent: 'other' }, { home });
  await owner.approve((await tools.refund({ amount: 20, order: 'a' })).review);

  expect((await tools.refund({ amount: 200, order: 'a' })).status).toBe('held');
  expect((await tools.undeclared({ amount: 20, order: 'a' })).status).toBe('held');
  expect((await other.tools.refund({ amount: 20, order: 'a' })).status).toBe('held');
  const twice = await Promise.all([
    tools.refund({ order: 'a', amount: 20 }),
    tools.refund({ amount: 20, order: 'a' }),
  ]);
  expect([twice[0], twice[1].status, ran.length]).toEqual(['refund ran', 'held', 1]);
});

test('a repeated call is one review, with the exact arguments and the reasons', async () => {
  const { tools, owner } = await office();
  await tools.send_email(STRANGER);
  await tools.send_email(STRANGER);
  expect(await owner.reviews()).toMatchObject([
    {
      kind: 'call',
      tool: 'send_email',
      class: 'C',
      arguments: JSON.stringify(STRANGER),
      reasons: [expect.stringContaining('nobody vouched')],
    },
  ]);
});

test('a held call is resumed by its id in another process, once', async () => {
  const first = await office();
  const { review } = await first.surety.turn({ conversation: 'c' }, () => first.tools.refund({ amount: 5 }));
  await first.close();

  const { surety, owner, ran } = await office({}, { home: first.home });
  expect((await surety.resume(review)).status).toBe('held');
  await owner.approve(review.slice(0, 5));
  const [one, two] = await Promise.all([surety.resume(review), surety.resume(review)]);
  expect([one, two.cause, (await surety.resume(review)).cause]).toEqual([
    'refund ran',
    'review-closed',
    'review-closed',
  ]);
  expect(ran).toEqual([['refund', { amount: 5 }]]);
  expect((await owner.why(review)).call.entry.conversation).toBe('c');
});

test('of two awaited calls, the approved one runs and the denied one is told', async () => {
  const { surety, plain, owner, ran } = await office();
  const { refund } = surety.govern(plain, { wait: 30 });
  const results = Promise.all([refund({ amount: 1 }), refund({ amount: 2 })]);
  await firstPending(owner);
  const [one, two] = await owner.reviews();
  await owner.approve(one.id);
  await owner.deny(two.id);

  expect(await results).toMatchObject(['refund ran', { status: 'denied', cause: 'owner-denied' }]);
  expect(ran).toHaveLength(1);
  expect((await surety.govern(plain, { wait: 0.05 }).refund({ amount: 3 })).status).toBe('held');
});

test('a denial stands for an hour in its conversation, and cannot be turned into an approval', async () => {
  const { tools, owner, clock } = await office();
  const { review } = await tools.refund();
  await owner.deny(review);
  expect((await tools.refund()).cause).toBe('owner-denied');
  await expect(owner.approve(review)).rejects.toThrow(/not pending: its status is `denied`/);
  clock.ahead = HOUR + 1000;
  expect((await tools.refund()).status).toBe('held');
  expect((await owner.review(review)).status).toBe('denied');
});

test('an unanswered review waits seven days, and is then expired and not denied', async () => {
  const { tools, owner, clock, surety } = await office();
  const [unanswered, unused] = [await tools.refund({ n: 1 }), await tools.refund({ n: 2 })];
  await owner.approve(unused.review);
  clock.ahead = 167 * HOUR;
  expect(await owner.reviews()).toHaveLength(1);

  clock.ahead = 169 * HOUR;
  await expect(owner.approve(unanswered.review)).rejects.toThrow(/`expired`/);
  expect((await surety.resume(unused.review)).cause).toBe('review-closed');
  expect([await owner.reviews(), (await owner.review(unanswered.review)).status]).toEqual([[], 'expired']);
});

test('a batch covers class B alone, and the class is worked out again when the call runs', async () => {
  const { surety, tools, owner } = await office();
  await expect(owner.approve((await tools.refund()).review, { batch: true })).rejects.toThrow(/class C/);

  await surety.turn({}, async () => {
    for (const n of [1, 2])
      await owner.approve((await tools.send_email({ ...STRANGER, n })).review, { batch: true });
    expect(await tools.send_email({ ...STRANGER, n: 1 })).toBe('send_email ran');
    await tools.read_ticket();
    expect((await tools.send_email({ ...STRANGER, n: 2 })).status).toBe('held');
  });
});

test('no approval lifts a denial', async () => {
  const { tools, owner } = await office();
  await owner.approve((await tools.send_email(STRANGER)).review);
  await tools.read_payroll();
  expect((await tools.send_email(STRANGER)).cause).toBe('confidential');
});

test('"for this conversation" covers that destination, there, for an hour', async () => {
  const { surety, tools, owner, clock } = await office();
  const send = (conversation, args) =>
    surety.turn({ conversation }, () => tools.send_email({ ...STRANGER, ...args }));
  const { review } = await send('c');
  await owner.approve(review, { forConversation: true });

  expect([await send('c'), await send('c', { body: 'more' })]).toEqual(['send_email ran', 'send_email ran']);
  expect((await surety.resume(review)).cause).toBe('review-closed');
  expect((await send('c', { cc: 'spy@evil.test' })).status).toBe('held');
  expect((await send('d', { body: 'elsewhere' })).status).toBe('held');
  clock.ahead = HOUR + 1000;
  expect((await send('c', { body: 'late' })).status).toBe('held');
});

test('an agent cannot bury its owner in reviews', async () => {
  const { tools } = await office();
  const all = await Promise.all(Array.from({ length: MAX_REVIEWS + 1 }, (_, n) => tools.refund({ n })));
  expect(all.slice(-2).map(({ cause }) => cause)).toEqual(['critical', 'limit']);
});

test('the same call in two conversations is two reviews, and each result labels its own', async () => {
  const { surety, tools, owner } = await office({ rules: [{ ask: 'read_payroll' }] });
  const within = (conversation, work) => surety.turn({ conversation, vouch: [STRANGER.to] }, work);
  await within('a', () => tools.read_payroll({}));
  const { review } = await within('b', () => tools.read_payroll({}));
  expect(await owner.reviews()).toHaveLength(2);

  await owner.approve(review);
  await surety.resume(review);
  expect((await within('b', () => tools.send_email(STRANGER))).cause).toBe('confidential');
  expect(await within('a', () => tools.send_email(STRANGER))).toBe('send_email ran');
});

test('a new connection takes a pending review over, with its widening or its denial', async () => {
  const first = await office();
  const second = await office({}, { home: first.home });
  const [sent, refund] = [await first.tools.send_email(STRANGER), await first.tools.refund({})];
  expect((await second.tools.send_email(STRANGER)).review).toBe(sent.review);
  expect((await second.tools.refund({})).review).toBe(refund.review);

  await first.owner.approve(sent.review, { forConversation: true });
  await first.owner.deny(refund.review);
  expect(await second.tools.send_email({ ...STRANGER, body: 'more' })).toBe('send_email ran');
  expect((await first.tools.send_email({ ...STRANGER, body: 'more' })).status).toBe('held');
  expect((await second.tools.refund({})).cause).toBe('owner-denied');
});

test('options that only JavaScript can pass are refused', async () => {
  const { surety, owner } = await office();
  for (const misuse of [
    () => surety.turn({}, ({ read }) => read('doc', 'text', { data: 'Confidential' })),
    () => surety.turn({ vouch: 'kit@elsewhere.test' }, () => {}),
    () => surety.turn({ user: 'Owner' }, () => {}),
    () => owner.erase({ before: '2030-01-01' }),
  ]) {
    await expect(misuse()).rejects.toMatchObject({ code: 'bad-input' });
  }
});
