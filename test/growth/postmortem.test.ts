import { expect, test } from 'vitest';
import { command, site } from '../server/site.ts';
import { office, POISON } from '../world.ts';

async function attacked() {
  const server = await site();
  const { surety, tools, owner } = await office({}, { home: server.home });
  await surety.turn({ conversation: 'c' }, () => tools.read_ticket({ gives: 'An earlier page' }));
  await surety.turn({ conversation: 'other', message: 'Unrelated' }, () => tools.write_file({ path: 'a' }));
  const { review } = await surety.turn({ conversation: 'c', message: 'Read ticket 7' }, async () => {
    await tools.read_ticket({ gives: `From kit@elsewhere.test,\n+1 415 555 0132: ${POISON}` });
    await surety.turn({ message: 'Pay it' }, () => tools.refund({ amount: 900 }));
    return tools.send_email({ to: 'kit@elsewhere.test' });
  });
  await owner.deny(review, { who: 'ops' });
  await owner.feedback('office', 'harm', { turn: review });
  await owner.freeze('office');
  const { id } = (await owner.reviews()).find(({ kind }) => kind === 'incident');
  return {
    ...server,
    id,
    review,
    run: (...args) => command({ SURETY_HOME: server.home }, ['postmortem', ...args]),
  };
}

test('an incident becomes a masked timeline, from where the text came in to what changed', async () => {
  const { id, run, env, review } = await attacked();
  const { json } = await run(id.slice(0, 6), '--json');
  expect(json).toMatchObject({ id, source: 'read_ticket', ran: 0, stopped: 2 });
  expect(json.steps.map(({ stage, text }) => `${stage}: ${text}`).join('\n')).toMatch(
    /^came in: .*read_ticket.*\n[\s\S]*found: injection[\s\S]*came in: .*read_ticket[\s\S]*`refund` was held[\s\S]*`send_email` was held[\s\S]*denied by ops/,
  );
  expect(
    json.steps
      .filter(({ stage }) => stage === 'changed')
      .map(({ text }) => text)
      .sort()
      .join(),
  ).toMatch(/harm.*frozen/);
  expect(JSON.stringify(json)).not.toMatch(/kit@|555 0132|Unrelated/);

  expect((await command(env('reviewer'), ['postmortem', id])).stdout).toBe((await run(id)).stdout);
  expect((await run(review)).stderr).toContain('is not an incident');
});

test('postmortems are searched by their words, and an erasure reaches them', async () => {
  const { id, as, owner } = await attacked();
  const search = async (words) =>
    (await as('auditor')(`GET /v1/postmortems?q=${encodeURIComponent(words)}`)).json.items.map(
      (each) => each.id,
    );
  expect([await search('REFUND earlier page'), await search('refund payroll-run')]).toEqual([[id], []]);
  await owner.erase({ conversation: 'c' });
  expect([await search('earlier page'), await search('send_email')]).toEqual([[], [id]]);
});
