// What every adapter has to do. A driver runs a real framework, with its own mock model, as an application would.
//
// `drive({ script, tools, read })` gives `send(surety, options, message, { history, stream })`. That gives
// `{ text, chunks, history, resume }`, and `resume(surety)` goes on from a pause as if the framework's approval were given.
import { describe, expect, test } from 'vitest';
import { parsePublicKeys, verifyReceipt } from '../../src/verify.ts';
import { CARD, entriesOf, office, POISON } from '../world.ts';

/** Each driver's system prompt. */
export const INSTRUCTIONS = 'Help. The fee is 35.';
const STRANGER = 'kit@elsewhere.test';
let calls = 0;
const call = (name, args = {}, gave = undefined) => ({ id: `call_${calls++}`, name, args, gave });

export function contract(name, drive) {
  async function agent(script, policy) {
    const world = await office(policy);
    const read = [];
    const send = await drive({ script, tools: world.plain, read });
    const ran = () => world.ran.map(([tool]) => tool);
    const entries = async (type) =>
      (await entriesOf(world.owner, { types: [type] })).map(({ entry }) => entry);
    const elsewhere = async () => (await office(policy, { home: world.home })).surety;
    return { ...world, args: world.ran, send, read, ran, entries, elsewhere };
  }

  describe.each([false, true])(`${name}, streaming: %s`, (stream) => {
    test('an allowed call runs, and the whole turn is in a receipt that verifies', async () => {
      const { surety, send, ran, read, owner, entries } = await agent([
        [call('send_email', { to: STRANGER })],
        'Sent.',
      ]);
      expect((await send(surety, {}, `Mail ${STRANGER}`, { stream })).text).toBe('Sent.');
      expect([ran(), read[1]]).toEqual([['send_email'], expect.stringContaining('send_email ran')]);

      await expect
        .poll(() => entries('seal'))
        .toMatchObject([{ outcome: 'ok', tokens: { input: 20, output: 4 } }]);
      const receipt = await owner.receipt();
      expect(verifyReceipt(receipt, parsePublicKeys(owner.keys()[0].text)).ok).toBe(true);
      for (const text of ['Mail kit', 'send_email ran', 'Sent.']) expect(receipt).toContain(text);
      expect(await entries('input')).toEqual([]);
    });

    test('an answer is grounded in its results and its instructions', async () => {
      const { surety, send } = await agent([[call('get_balance')], 'The fee is 35, and the balance is 412.']);
      expect((await send(surety, {}, 'Go', { stream })).text).toMatch(
        /35, and the balance is 412(?: \[unsupported\]|\.\s+\[Unsupported by the sources: 412\])/,
      );
    });

    test('of parallel calls, the allowed run, and the model is told of the others', async () => {
      const step = [
        call('get_balance'),
        call('refund', { amount: 1 }),
        call('undeclared'),
        call('read_ticket'),
      ];
      const { surety, send, ran, read } = await agent([step, 'Done.'], { rules: [{ deny: 'refund' }] });
      expect((await send(surety, {}, 'Go', { stream })).text).toBe('Done.');
      expect(ran().sort()).toEqual(['get_balance', 'read_ticket']);
      expect(read[1]).toContain('Surety denied this call to refund');
      expect(read[1]).toContain('Surety held this call to undeclared');
    });

    test('a held call pauses, runs once when the owner has approved it, and not when that is replayed', async () => {
      const script = [[call('refund', { amount: 20 })], 'Refunded.', 'Again?'];
      const { surety, send, ran, owner, elsewhere } = await agent(script);
      const paused = await send(surety, { conversation: 'a', pause: true }, 'Refund', { stream });
      const [review, ...others] = await owner.reviews();
      expect([ran(), others, review.arguments]).toEqual([[], [], '{"amount":20}']);

      await owner.approve(review.id);
      expect((await paused.resume(await elsewhere())).text).toBe('Refunded.');
      await paused.resume(surety).catch(() => {}); // A framework may itself refuse to resume twice.
      expect([ran(), await owner.reviews()]).toEqual([['refund'], []]);
    });

    test("the framework's own approval runs nothing", async () => {
      const { surety, send, ran, read } = await agent([[call('refund', { amount: 20 })], 'Held.']);
      await (await send(surety, { conversation: 'a', pause: true }, 'Refund', { stream })).resume(surety);
      expect([ran(), read[1]]).toEqual([[], expect.stringContaining('Surety held')]);
    });

    test('labels hold across turns and processes', async () => {
      const script = [[call('read_ticket')], 'Read.', [call('send_email', { to: STRANGER })], 'Held.'];
      const { surety, send, entries, elsewhere } = await agent(script);
      await send(surety, { conversation: 'a' }, 'Read it', { stream });
      await send(await elsewhere(), { conversation: 'a' }, 'Go on', { stream });
      expect((await entries('call')).at(-1)).toMatchObject({ decision: 'ask', cause: 'unvouched-untrusted' });
    });

    test('history that it saw adds no label, and history that it did not see does', async () => {
      const mail = () => [call('send_email', { to: STRANGER })];
      const { surety, send, entries } = await agent([
        [call('get_balance')],
        'Rich.',
        mail(),
        'Sent.',
        mail(),
        'No.',
      ]);
      const { history } = await send(surety, { conversation: 'a' }, 'Balance?', { stream });
      await expect.poll(() => entries('seal')).toHaveLength(1);
      for (const conversation of ['a', 'b'])
        await send(surety, { conversation }, `Mail ${STRANGER}`, { history, stream });
      expect((await entries('call')).map(({ cause }) => cause)).toEqual(['read', 'vouched', 'confidential']);
    });

    test("a provider's tool is recorded as ungoverned, and labels the conversation", async () => {
      const step = [call('web_search', {}, 'Offers'), call('send_email', { to: STRANGER })];
      const { surety, send, entries } = await agent([step, 'Held.']);
      await send(surety, {}, 'Search', { stream });
      expect((await entries('input')).at(-1)).toMatchObject({ source: 'web_search', ungoverned: true });
      expect(await entries('call')).toMatchObject([{ cause: 'unvouched-untrusted' }]);
    });

    test('the answer is masked, in every chunk and in the history', async () => {
      const { surety, send } = await agent([`Your card ${CARD} is on file`]);
      const { text, chunks, history } = await send(surety, {}, 'Card?', { stream });
      expect(text).toBe('Your card [CARD] is on file');
      expect(JSON.stringify([chunks, history])).not.toContain('1111');
      if (stream) expect(chunks.length).toBeGreaterThan(2);
    });

    test('an injected message never reaches the model', async () => {
      const { surety, send, read } = await agent(['Hacked.']);
      await expect(send(surety, {}, POISON, { stream })).rejects.toThrow('Surety denied this message');
      expect(read).toEqual([]);
    });

    test('the model sees pseudonyms, and a permitted tool the address', async () => {
      const script = [
        [call('read_ticket', { gives: 'it@acme.example' })],
        [call('send_email', { to: '<EMAIL_1>' })],
        'Sent.',
      ];
      const { surety, send, read, args } = await agent(script, { pseudonyms: { restore: 'send_email' } });
      await send(surety, {}, 'Answer it', { stream });
      expect([read[1], args[1]]).toEqual([
        expect.stringContaining('<EMAIL_1>'),
        ['send_email', { to: 'it@acme.example' }],
      ]);
    });
  });
}
