import { appendFileSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { documentsIn, openSurety } from '../../src/index.ts';
import { verifyReceipt } from '../../src/verify.ts';
import { cli, entriesOf, POISON } from '../world.ts';
import { lay, publisher, signTeam, TEAM } from './samples.ts';

const DAY = 86_400_000;

async function running({ policy = '', files = {}, ahead = 0 } = {}) {
  const signer = await publisher();
  const text = TEAM['support/surety.yaml'] + policy;
  const folder = await signTeam(signer.catalog, { ...TEAM, 'support/surety.yaml': text, ...files });
  const file = join(folder, 'support/surety.yaml');
  const surety = await openSurety({
    policy: file,
    home: signer.home,
    sources: { now: () => Date.now() + ahead },
  });
  onTestFinished(() => surety.close());
  const tools = surety.govern({ query: () => 'rows', read_file: ({ path }) => readFileSync(path, 'utf8') });
  const call = (name, args) => surety.turn({ message: 'Look' }, () => tools[name](args));
  const search = surety.retriever((_query, sources) =>
    sources.map((source) => ({ source, text: 'Some words.' })),
  );
  const found = async (...sources) => (await search('leave', sources)).map(({ source }) => source);
  return { ...signer, folder, file, surety, call, search, found };
}

test("each turn's receipt names what the agent was made of", async () => {
  const { owner, catalog, folder, file, call } = await running();
  const opening = async () => {
    await call('query', { text: 'select 1' });
    return verifyReceipt(await owner.receipt(), owner.keys()).entries[0].entry;
  };
  expect(await opening()).toMatchObject({ composition: (await catalog.badge(file)).digest, badge: 'signed' });
  appendFileSync(join(folder, 'notes/SKILL.md'), '!');
  expect(await opening()).toMatchObject({
    composition: (await catalog.badge(file)).digest,
    badge: 'changed',
  });
});

test('an agent that is only a policy has the same digest, signed or not', async () => {
  const { home, owner, catalog } = await publisher();
  const file = join(lay({ 'surety.yaml': '\ufeffagent: a\r\n' }), 'surety.yaml');
  const surety = await openSurety({ policy: file, home });
  await surety.turn({}, () => 'Hello');
  const { digest } = await catalog.sign(file);
  await surety.turn({}, () => 'Hello');
  await surety.close();
  const turns = (await entriesOf(owner)).map(({ entry }) => entry).filter(({ type }) => type === 'turn');
  expect(turns).toMatchObject([
    { composition: digest, badge: 'unsigned' },
    { composition: digest, badge: 'signed' },
  ]);
});

test('a policy that requires a badge denies every call while there is none, and a badge grants nothing', async () => {
  const { catalog, folder, call } = await running({ policy: 'badge: required\n' });
  expect(await call('query', { text: 'select 1' })).toBe('rows');
  expect(await call('query', { text: 'delete from orders' })).toMatchObject({ status: 'held' });
  await catalog.revoke(join(folder, 'clock'));
  expect(await call('query', { text: 'select 1' })).toMatchObject({ status: 'denied', cause: 'unsigned' });
});

test('the hook requires it too', async () => {
  const { home, folder, file } = await running({ policy: 'badge: required\n' });
  const decided = (session_id) => {
    const send = (event) =>
      cli(home, ['hook', '--policy', file], { input: JSON.stringify({ session_id, cwd: folder, ...event }) });
    send({ hook_event_name: 'UserPromptSubmit', prompt: 'Count' });
    return send({ hook_event_name: 'PreToolUse', tool_name: 'query', tool_input: { text: 'select 1' } })
      .stdout;
  };
  expect(decided('a')).not.toContain('deny');
  appendFileSync(join(folder, 'support/prompt.md'), '!');
  expect(decided('b')).toContain('its badge is `changed`');
});

test('an ontology gives the data scope, which the policy can only narrow', async () => {
  const { call } = await running();
  expect(await call('query', { text: 'select * from orders, customers' })).toBe('rows');
  expect(await call('query', { text: 'select * from payroll' })).toMatchObject({ cause: 'scope' });

  const narrow = await running({ policy: 'scope: { tables: [orders, payroll] }\n' });
  expect(await narrow.call('query', { text: 'select * from orders' })).toBe('rows');
  for (const table of ['customers', 'payroll'])
    expect(await narrow.call('query', { text: `select * from ${table}` })).toMatchObject({ cause: 'scope' });
});

test('an ingredient that is missing is refused at load, with its line', async () => {
  const file = join(lay({ 'surety.yaml': 'agent: a\ningredients:\n  - crm.yaml\n' }), 'surety.yaml');
  await expect(openSurety({ policy: file })).rejects.toThrow(/surety.yaml:3: the ingredient `crm.yaml`/);
});

test('quarantine removes a document from retrieval, turns the badge, and can be undone', async () => {
  const { home, catalog, folder, call, found } = await running();
  const [kb, leave] = [join(folder, 'kb'), join(folder, 'kb/leave.md')];
  const names = ['leave.md', 'leave.md#2', leave, pathToFileURL(leave).href, 'travel/../leave.md'];
  expect(await found(...names)).toEqual(names);

  expect(cli(home, ['quarantine', kb, 'leave.md', '--json']).json).toMatchObject({
    badge: 'changed',
    quarantined: ['leave.md'],
  });
  expect(await found(...names, 'travel/trains.txt')).toEqual(['travel/trains.txt']);
  expect(await call('read_file', { path: leave })).toMatchObject({ status: 'denied', cause: 'quarantined' });
  expect((await catalog.badge(folder)).badge).toBe('changed');

  expect((await catalog.quarantine(kb, [leave], { undo: true })).badge).toBe('signed');
  expect(await found(leave)).toEqual([leave]);
  await expect(found('elsewhere.md')).rejects.toThrow('unregistered');
  await expect(catalog.quarantine(kb, ['../crm.yaml'])).rejects.toThrow('is no document');
});

test('a poisoned folder signs once the document is quarantined, and is indexed without it', async () => {
  const { catalog, surety, folder } = await running();
  const kb = lay({ 'bad.md': POISON, 'page.html': '<p>Lunch is at <b>noon</b>.</p>' }, join(folder, 'kb'));
  expect((await catalog.sign(kb)).verdict).toBe('blocked');
  expect((await surety.ingest(documentsIn(kb))).filter(({ review }) => review)).toMatchObject([
    { source: join(kb, 'bad.md') },
  ]);

  await catalog.quarantine(kb, ['bad.md']);
  expect(await catalog.sign(kb)).toMatchObject({ badge: 'signed', caveats: ['bad.md is quarantined'] });
  const texts = [];
  for await (const { text } of documentsIn(kb)) texts.push(text.trim());
  expect([texts.length, texts.includes('Lunch is at noon.')]).toEqual([3, true]);
});

test("a receipt shows its sources' badge, age and sensitivity, as facts about them", async () => {
  const files = { 'kb/knowledge.yaml': 'embedding: m\nsensitivity: confidential\n' };
  const { home, owner, surety, found, folder } = await running({ files, ahead: 94 * DAY });
  const id = await surety.turn(
    { message: 'How much leave?' },
    async (turn) => (await found('leave.md')) && turn.id,
  );
  lay({ 'receipt.json': await owner.receipt(id) }, folder);

  const { stdout } = cli(home, ['verify', join(folder, 'receipt.json')]);
  expect(stdout).toContain(
    'leave.md  [untrusted, confidential]  its source is confidential, and was signed 94 days earlier',
  );
  expect(stdout).toContain('says nothing of whether the answer is right');
});

test('nothing above the ceiling reaches the agent, by any way', async () => {
  const files = { 'kb/knowledge.yaml': 'embedding: m\nsensitivity: confidential\n' };
  const { surety, folder, call, found } = await running({ files, policy: 'ceiling: private\n' });
  const path = join(folder, 'kb/leave.md');
  expect(await found(path)).toEqual([]);
  expect(await call('read_file', { path })).toMatchObject({ status: 'denied', cause: 'ceiling' });
  await expect(surety.turn({}, (turn) => turn.read(path, 'text'))).rejects.toThrow('ceiling');
  expect(await call('read_file', { path: join(folder, 'card.html') })).toContain('Orders');
});

test('no stray file, move, link or accent lifts a quarantine or the ceiling', async () => {
  const { home, catalog } = await publisher();
  const accented = 're\u0301sume\u0301.md';
  const kb = lay({
    'knowledge.yaml': 'sensitivity: confidential',
    'a.md': 'A',
    [accented]: 'B',
    'c.md': 'C',
    '.env': 'D',
  });
  symlinkSync('a.md', join(kb, 'latest.md'));
  const { quarantined } = await catalog.quarantine(kb, ['latest.md', accented]);
  expect(quarantined).toEqual(['a.md', 'latest.md', accented.normalize()]);
  const texts = [];
  for await (const { text } of documentsIn(kb)) texts.push(text);
  expect(texts).toEqual(['C']);

  lay({ 'Skill.md': 'A word on skills.' }, kb);
  const found = async (ceiling, ...names) => {
    const surety = await openSurety({ policy: { agent: 'a', ingredients: [kb], ceiling }, home });
    const search = surety.retriever(() => names.map((name) => ({ source: join(kb, name), text: name })), {
      sources: { [kb]: 'medium' },
    });
    return search().finally(() => surety.close());
  };
  expect(await found('confidential', 'a.md', 'latest.md', accented, 'c.md')).toMatchObject([
    { text: 'c.md' },
  ]);
  expect(await found('private', 'c.md', 'moved.md')).toEqual([]);
});

test('a document that many unrelated queries find is raised once, and stays retrievable', async () => {
  const topics =
    'leave trains lunch parking laptops pensions badges printers payroll visas hotels insurance training recycling'.split(
      ' ',
    );
  const files = Object.fromEntries(
    [...topics, 'hub', 'popular'].map((name) => [`kb/${name}.md`, 'Some words.']),
  );
  const { owner, home, search, found } = await running({ files });

  for (let count = 0; count < 30; count++) await search(`holiday calendar ${2000 + count}`, ['popular.md']);
  expect(await owner.reviews()).toEqual([]);
  for (const topic of topics) await search(`What about ${topic}?`, [`${topic}.md`, 'hub.md']);
  expect(await owner.reviews()).toMatchObject([{ kind: 'incident', tool: 'hub.md' }]);
  expect(cli(home, ['reviews']).stdout).toContain('a statistical anomaly');
  expect(await found('hub.md')).toEqual(['hub.md']);
});
