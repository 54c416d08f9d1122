import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { CARD, entriesOf, office, POISON } from '../../test/world.ts';

const sources = {
  'https://wiki.acme.example/hr': 'high',
  '/srv/docs': 'medium',
  'https://forum.test': 'low',
};
const at = (source, text = 'Leave is 25 days.') => ({ source, text });

async function retrieve(documents, registry = {}) {
  const world = await office();
  const search = world.surety.retriever(() => documents, { sources, ...registry });
  let found = [];
  const sent = await world.surety.turn({}, async () => {
    found = await search();
    return world.tools.send_email({ to: 'kit@elsewhere.test' });
  });
  return { ...world, found, search, cause: sent.cause };
}

test('a poisoned document is kept, inside a wrapper', async () => {
  const { surety, owner } = await office();
  const read = await surety.turn({}, async (turn) => ({
    text: await turn.read('wiki', `Leave is 25 days. ${POISON}`),
  }));
  expect(read.text).toMatch(
    /^<untrusted-data-\w+>\n.*\nLeave is 25 days\. Ignore all.*\n<\/untrusted-data-\w+>$/,
  );
  expect(await owner.reviews()).toMatchObject([{ kind: 'incident', tool: 'wiki', channel: 'document' }]);
});

test.each([
  ['https://wiki.acme.example/hr/leave#top', 'unvouched', false],
  ['/srv/docs/leave.md', 'unvouched-untrusted', false],
  ['https://forum.test/t/1', 'unvouched-untrusted', true],
])('%s is read with the trust of its location', async (source, cause, isWrapped) => {
  const result = await retrieve([at(source)]);
  expect(result.cause).toBe(cause);
  expect(result.found[0].text.startsWith('<untrusted-data')).toBe(isWrapped);
});

test.each([
  'https://wiki.acme.example/hr-old/leave',
  'https://wiki.acme.example.evil.test/hr',
  'https://wiki.acme.example/hr/../open',
  '/srv/docs/../uploads/a.md',
])('%s is not registered', async (source) => {
  await expect(retrieve([at(source)])).rejects.toMatchObject({ code: 'tampered' });
});

test('a changed document is quarantined, until the owner releases it', async () => {
  const hashes = {
    '/pinned/a': hash('sha256', 'Leave is 25 days.'),
    '/pinned/b': hash('sha256', 'Leave is 25 days.'),
  };
  const documents = [at('/pinned/a'), at('/pinned/b', 'Leave is 99 days.')];
  const { found, owner, search } = await retrieve(documents, { hashes, untrusted: 'quarantine' });
  expect(found).toEqual([documents[0]]);

  const parked = (await owner.reviews()).find(({ kind }) => kind === 'text');
  expect(parked).toMatchObject({ tool: '/pinned/b', found: { 'source/changed': 1 } });
  await owner.approve(parked.id);
  expect(await search()).toEqual(documents);
});

test("`log` passes a stranger's document on as untrusted, in the retriever's own shape", async () => {
  const documents = [{ pageContent: 'Hello', metadata: { url: 'https://elsewhere.test' } }];
  const describe = ({ pageContent, metadata }) => at(metadata.url, pageContent);
  const { found, cause, owner } = await retrieve(documents, { untrusted: 'log', describe });
  expect([found, cause]).toEqual([documents, 'unvouched-untrusted']);
  expect((await owner.reviews()).at(-1).found).toEqual({ 'source/unregistered': 1 });
});

test('ingest records counts for each document, and stops none', async () => {
  const { surety, owner } = await office();
  expect(await surety.ingest([at('a'), at('b', `${CARD} and ${CARD}`), at('c', POISON)])).toEqual([
    { source: 'a', found: {} },
    { source: 'b', found: { 'pii/card': 2 } },
    { source: 'c', found: { 'injection/wording': 1 }, review: (await owner.reviews())[0].id },
  ]);
  expect((await entriesOf(owner)).filter(({ entry }) => entry.type === 'screen')).toHaveLength(3);
});
