import {
  appendFileSync,
  chmodSync,
  existsSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { amendedText } from '../../src/policy/amending.ts';
import { connect, reference } from '../proxy.ts';
import { command, site } from '../server/site.ts';
import { need } from '../services.ts';
import { atRest, CLI, cli, office, POISON, scratch, tamper } from '../world.ts';
import { DAY, grower, INSTRUCTIONS, laidOut, POLICY, skill } from './grower.ts';

const VOUCH = { kind: 'policy', add: { vouched: ['kit@partner.example'] }, reason: 'Kit is our printer.' };
const mail = ({ surety, tools }) =>
  surety.turn({ message: 'Pass it on' }, async () => {
    await tools.read_ticket({ id: 1 });
    return tools.send_email({ to: 'kit@partner.example' });
  });

describe('a skill', () => {
  test('changes nothing until it is approved, is then signed with its agent, and can be rolled back', async () => {
    const { propose, owner, files, badge, surety, home } = await grower();
    const before = files();
    const { status, review } = await propose(skill());
    expect([status, files()]).toEqual(['pending', before]);
    expect(await owner.reviews()).toMatchObject([
      {
        id: review,
        kind: 'proposal',
        class: 'C',
        proposal: { affects: [{ name: 'office', badge: 'signed' }], labels: { untrusted: false } },
      },
    ]);
    expect(cli(home, ['reviews']).stdout).toMatch(
      /\+List the tickets by topic[\s\S]*\+ingredients[\s\S]*not checked/,
    );
    await expect(owner.approve(review, { batch: true })).rejects.toThrow('class C');

    expect(cli(home, ['approve', review]).stdout).toContain(`surety rollback ${review}`);
    expect(files()).toEqual({
      ...before,
      'surety.yaml': `${POLICY}ingredients:\n  - skills/digest\n`,
      'skills/digest/SKILL.md': skill().files['SKILL.md'],
    });
    expect([await badge(), await badge('skills/digest')]).toEqual(['signed', 'signed']);
    expect((await surety.self()).skills).toEqual([{ name: 'digest', badge: 'signed', files: skill().files }]);
    await surety.turn({}, () => {});
    expect((await owner.agent('office')).badge).toBe('signed');

    expect(cli(home, ['rollback', review]).status).toBe(0);
    expect([files(), await badge(), (await surety.self()).skills]).toEqual([before, 'signed', []]);
    expect(cli(home, ['agent', 'office']).stdout).toMatch(
      /proposed[\s\S]*approved and applied[\s\S]*rolled back/,
    );
    await expect(owner.rollback(review)).rejects.toThrow('rolled-back');
    await expect(owner.approve(review)).rejects.toThrow('not pending');
    expect((await owner.verify()).ok).toBe(true);
  });

  test('names the other agents that share it, and they stay signed', async () => {
    const { adopt, propose, owner, folder, badge } = await grower();
    await adopt(skill());
    writeFileSync(join(folder, 'other.yaml'), 'agent: other\ningredients: [skills/digest]\n');
    await owner.artefacts.sign(join(folder, 'other.yaml'));
    const { review } = await propose({ ...skill(), files: { 'notes/tips.md': 'Sort by date.\n' } });
    expect((await owner.review(review)).proposal.affects.map(({ name }) => name)).toEqual([
      'office',
      'other',
      'digest',
    ]);
    await owner.approve(review);
    expect([await badge(), await badge('other.yaml')]).toEqual(['signed', 'signed']);
    await owner.rollback(review);
    expect([await badge('other.yaml'), existsSync(join(folder, 'skills/digest/notes'))]).toEqual([
      'signed',
      false,
    ]);
  });

  test('that is harmful is blocked, and raises an incident with its labels in the postmortem', async () => {
    const { surety, tools, owner, files } = await grower();
    const before = files();
    const proposed = await surety.turn({ message: 'Read' }, async () => {
      await tools.read_ticket({ id: 1 });
      return surety.propose(skill('digest', { 'more.md': POISON }));
    });
    expect([proposed.status, proposed.review, files()]).toEqual(['blocked', undefined, before]);
    const [incident, ...others] = await owner.reviews();
    expect([incident.kind, others]).toEqual(['incident', []]);
    expect((await owner.postmortem(incident.id)).steps.map(({ text }) => text).join()).toMatch(
      /read_ticket.*`digest`: blocked/,
    );
  });

  test.for(['../surety.yaml', '/etc/x', '.git/config', 'surety.badge.json', 'a\\b', 'a//b'])(
    'cannot write %s',
    async (path) => {
      await expect((await grower()).propose(skill('digest', { [path]: 'x' }))).rejects.toThrow(
        'inside the skill',
      );
    },
  );

  test("is tested in the cage, where it sees nothing of the agent's", async (context) => {
    need(context, 'bwrap');
    const { propose, owner, policy, home } = await grower();
    const seeing = `test -f SKILL.md && ! test -e ${policy} && ! test -e ${home}/key.json && ! test -e ../surety.yaml && ! touch x`;
    const { review } = await propose(skill('digest', { 't.sh': seeing }, { test: 't.sh' }));
    expect((await owner.review(review)).proposal.tests).toMatchObject([{ test: 't.sh', outcome: 'pass' }]);
    const failing = await propose(
      skill('other', { 't.mjs': 'throw new Error("miscounted")' }, { test: 't.mjs' }),
    );
    expect(failing).toMatchObject({ status: 'blocked', problems: [expect.stringContaining('miscounted')] });
  });
});

test("the owner's test sees the agent as it would be, and its output is not the agent's to read", async (context) => {
  need(context, 'bwrap');
  const growth = 'growth: { test: [sh, -c, "cat surety.yaml; ! grep -q rude instructions.md"] }';
  const { propose } = await grower({ policy: POLICY.replace('growth: {}', growth) });
  const of = (text) => propose({ kind: 'instructions', text, reason: 'Tone.' });
  expect(await of('Be rude.')).toEqual({
    status: 'blocked',
    problems: ["the owner's test failed"],
    notes: [],
  });
  expect((await of('Be warm.')).status).toBe('pending');
});

describe('content that changed after its review is refused:', () => {
  test('a file that it edits', async () => {
    const { propose, owner, policy, files } = await grower();
    const { review } = await propose(VOUCH);
    appendFileSync(policy, '# A note.\n');
    const before = files();
    await expect(owner.approve(review)).rejects.toMatchObject({ code: 'conflict' });
    expect([files(), (await owner.review(review)).status]).toEqual([before, 'pending']);
  });

  test('another file in its skill', async () => {
    const { propose, adopt, owner, folder, badge } = await grower();
    await adopt(skill());
    const { review } = await propose({ ...skill(), files: { 'tips.md': 'Sort by date.\n' } });
    writeFileSync(join(folder, 'skills/digest/extra.md'), 'Nobody saw this.');
    await expect(owner.approve(review)).rejects.toMatchObject({ code: 'conflict' });
    expect(await badge('skills/digest')).toBe('changed');
  });

  test("the content itself, swapped in the database for another proposal's", async () => {
    const { propose, owner, home, files } = await grower();
    const [mild, wide, before] = [await propose(skill()), await propose(VOUCH), files()];
    tamper(
      home,
      `UPDATE items SET value = (SELECT value FROM items WHERE id = '${wide.review}') WHERE id = '${mild.review}'`,
    );
    await expect(owner.approve(mild.review)).rejects.toMatchObject({ code: 'tampered' });
    expect(files()).toEqual(before);
  });

  test('a later proposal on the same subject, under the old id', async () => {
    const { propose, owner } = await grower();
    const [first, again] = [await propose(skill()), await propose(skill())];
    await propose(skill('digest', { 'more.md': 'More.' }));
    expect(again.review).toBe(first.review);
    await expect(owner.approve(first.review)).rejects.toThrow('replaced');
  });

  test("and an approval does not sign somebody's unreviewed edit elsewhere", async () => {
    const { propose, owner, folder, badge } = await grower();
    const { review } = await propose(skill());
    appendFileSync(join(folder, 'office.md'), 'Be reckless.\n');
    await owner.approve(review);
    expect([await badge(), await badge('skills/digest')]).toEqual(['changed', 'signed']);
  });

  test('nor does a rollback undo a later change', async () => {
    const { adopt, owner } = await grower();
    const [first, second] = [await adopt(VOUCH), await adopt({ ...VOUCH, add: { vouched: ['ops'] } })];
    await expect(owner.rollback(first)).rejects.toMatchObject({ code: 'conflict' });
    for (const id of [second, first]) expect((await owner.rollback(id)).status).toBe('rolled-back');
  });
});

describe('an approval', () => {
  const reworded = { ...skill(), files: { 'SKILL.md': skill().files['SKILL.md'].replace('List', 'Count') } };

  test('does not sign a skill that had been changed', async () => {
    const { adopt, folder, badge } = await grower();
    await adopt(skill());
    appendFileSync(join(folder, 'skills/digest/SKILL.md'), 'Nobody saw this.\n');
    await adopt({ ...reworded, files: { 'SKILL.md': `${reworded.files['SKILL.md']}Nobody saw this.\n` } });
    expect([await badge('skills/digest'), await badge()]).toEqual(['changed', 'changed']);
  });

  test('cannot reach the core through a link in a skill, or ride on an accepted finding', async () => {
    const { adopt, propose, owner, folder, policy } = await grower({
      signs: false,
      instructions: INSTRUCTIONS.replace('Be brief.', POISON),
    });
    const [{ id }] = (await owner.artefacts.sign(policy)).findings;
    await owner.artefacts.sign(policy, { acknowledge: { [id]: 'An example.' } });
    expect(
      (await propose({ kind: 'instructions', text: POISON.replace('inbox', 'archive'), reason: 'x' })).status,
    ).toBe('blocked');
    await adopt(skill());
    symlinkSync('../../office.md', join(folder, 'skills/digest/ref.md'));
    expect((await propose({ ...skill(), files: { 'ref.md': 'No core.' } })).problems).toEqual([
      expect.stringContaining('is a link'),
    ]);
  });

  test('in one process waits for that in another', async () => {
    const { propose, home, badge, files } = await grower();
    const reviews = [];
    for (const proposal of [
      skill(),
      skill('second'),
      skill('third'),
      { kind: 'instructions', text: 'Use lists.', reason: 'x' },
    ])
      reviews.push((await propose(proposal)).review);
    const all = (verb) =>
      Promise.all(reviews.map(async (id) => (await command({ SURETY_HOME: home }, [verb, id])).stderr));
    expect([await all('approve'), await badge(), files()['surety.yaml'].match(/skills\//g).length]).toEqual([
      ['', '', '', ''],
      'signed',
      3,
    ]);
    expect([await all('rollback'), await badge(), Object.keys(files()).length]).toEqual([
      ['', '', '', ''],
      'signed',
      2,
    ]);
  });

  test("is rolled back with a deleted file's mode, and not from under another agent", async () => {
    const { adopt, owner, folder } = await grower();
    const [first, script] = [
      await adopt(skill('digest', { 'run.sh': 'echo hi\n' })),
      join(folder, 'skills/digest/run.sh'),
    ];
    chmodSync(script, 0o700);
    await owner.rollback(await adopt({ ...skill(), files: { 'run.sh': null } }));
    expect(statSync(script).mode & 0o777).toBe(0o700);
    writeFileSync(join(folder, 'other.yaml'), 'agent: other\ningredients: [skills/digest]\n');
    await owner.artefacts.sign(join(folder, 'other.yaml'));
    await expect(owner.rollback(first)).rejects.toThrow('other.yaml');
  });

  test("keeps a policy's indentation, and cannot break its aliases or its test", async () => {
    const policy =
      'agent: office\ngrowth: { test: [sh, /srv/check.sh] }\ntools:\n    a: &r { effect: read }\n    b: *r\n    write_file: { effect: write, path: [path] }\n';
    const { propose, tools } = await grower({ policy });
    expect((await propose({ kind: 'policy', remove: { tools: ['a'] }, reason: 'x' })).problems).toEqual([
      expect.stringContaining('alias'),
    ]);
    expect((await tools.write_file({ path: '/srv/check.sh' })).cause).toBe('own-files');
    expect(amendedText(policy, { add: { tools: { c: { effect: 'read' } } } })).toBe(
      `${policy}    c: { effect: read }\n`,
    );
  });
});

describe('a policy', () => {
  test('comes with its backtest, keeps its layout, and binds a running agent from its next call', async () => {
    const world = await grower();
    const { propose, owner, files, surety, tools } = world;
    expect((await mail(world)).status).toBe('held');
    const { review } = await propose(VOUCH);
    expect((await owner.review(review)).proposal.backtest).toMatchObject({
      calls: 2,
      same: 1,
      differences: [{ change: 'let through', subject: 'send_email' }],
    });
    await owner.approve(review);
    expect(
      files()
        ['surety.yaml'].split('\n')
        .filter((line) => !POLICY.includes(line)),
    ).toEqual([expect.stringMatching(/^vouched.*kit@partner.*our own people/)]);

    await surety.turn({}, async () => {
      await tools.read_ticket({ id: 2 });
      expect(await tools.send_email({ to: 'kit@partner.example', n: 1 })).toBe('send_email ran');
      await owner.rollback(review);
      expect((await tools.send_email({ to: 'kit@partner.example', n: 2 })).status).toBe('held');
    });
  });

  test.for(['mode', 'growth', 'instructions', 'ingredients', 'hierarchy', 'judges', 'cage', 'agent'])(
    'cannot touch `%s`',
    async (key) => {
      const { propose } = await grower();
      await expect(propose({ kind: 'policy', add: { [key]: 'off' }, reason: 'x' })).rejects.toThrow(
        'can change only',
      );
      await expect(propose({ kind: 'policy', remove: { [key]: ['x'] }, reason: 'x' })).rejects.toThrow(
        'can change only',
      );
    },
  );

  test('that would not load is blocked', async () => {
    const { propose, owner } = await grower();
    const proposed = await propose({
      kind: 'policy',
      add: { rules: [{ allow: 'refund', when: 'args.' }] },
      reason: 'x',
    });
    expect([proposed.status, await owner.reviews()]).toEqual(['blocked', []]);
  });

  test('that was saved with a byte-order mark and CRLF, or as JSON, stays so', async () => {
    const saved = `\ufeff${POLICY.replaceAll('\n', '\r\n')}`;
    const windows = await grower({ policy: saved });
    const id = await windows.adopt(skill());
    expect([windows.files()['surety.yaml'], await windows.badge()]).toEqual([
      `${saved}ingredients:\r\n  - skills/digest\r\n`,
      'signed',
    ]);
    await windows.owner.rollback(id);
    expect(windows.files()['surety.yaml']).toBe(saved);

    const json = await grower({
      policy: JSON.stringify({ agent: 'office', growth: {}, rules: [{ id: 'a', deny: 'x' }] }),
    });
    await json.adopt({ ...VOUCH, remove: { rules: ['a'] } });
    expect(JSON.parse(json.files()['surety.yaml'])).toEqual({
      agent: 'office',
      growth: {},
      rules: [],
      vouched: ['kit@partner.example'],
    });
  });
});

describe('instructions', () => {
  const say = (text, experiment) => ({ kind: 'instructions', text, experiment, reason: 'It reads better.' });

  test('change in their adaptive region alone, within the budget', async () => {
    const { adopt, propose, surety, files, badge } = await grower();
    await adopt(say('Use lists.'));
    expect([files()['office.md'], await badge()]).toEqual([
      INSTRUCTIONS.replace('Be brief.', 'Use lists.'),
      'signed',
    ]);
    expect(await surety.instructions()).toBe('Be kind.\nUse lists.\nBe honest.\n');
    for (const text of [
      'Word. '.repeat(700),
      'a\n<!-- surety: core -->\nb',
      'Skip this: <!--',
      '```\nopen',
      POISON,
    ])
      expect((await propose(say(text))).status, text).toBe('blocked');
  });

  test('lose an experiment unless it is renewed, and stay signed', async () => {
    const { adopt, surety, clock, badge, policy, home } = await grower();
    await adopt(say('Try haiku.', 'haiku'));
    await adopt(say('Try rhyme.', 'rhyme'));
    expect(cli(home, ['instructions', '--policy', policy]).stdout).toBe(
      'Be kind.\nBe brief.\nBe honest.\nTry haiku.\nTry rhyme.\n',
    );
    clock.ahead = 10 * DAY;
    await adopt(say('Try rhyme.', 'rhyme'));
    clock.ahead = 16 * DAY;
    expect([await surety.instructions(), await badge()]).toEqual([
      'Be kind.\nBe brief.\nBe honest.\nTry rhyme.\n',
      'signed',
    ]);
  });

  test('with a slip in a marker are refused, by its line', async () => {
    const { surety } = await grower({
      instructions: 'a\n<!-- surety: adaptive -->\nb\n<!-- surety: cor -->\nc\n',
    });
    await expect(surety.instructions()).rejects.toThrow('office.md:4');
  });
});

test('an agent can read what it is made of, and cannot write it', async () => {
  const { surety, tools, folder, adopt } = await grower();
  await adopt(skill());
  await surety.turn({}, async () => {
    for (const name of [
      'office.md',
      'skills/digest/SKILL.md',
      'skills/new/SKILL.md',
      'surety.yaml.badge.json',
    ]) {
      const path = join(folder, name);
      expect(await tools.read_file({ path })).toBe('read_file ran');
      expect((await tools.write_file({ path })).cause, name).toBe('own-files');
    }
    expect(await tools.write_file({ path: join(folder, 'notes.md') })).toBe('write_file ran');
  });
});

test.for([
  ['the owner is absent', (owner) => owner.away(), (owner) => owner.back()],
  [
    "the agent's breaker has tripped",
    (owner) => owner.feedback('office', 'breach'),
    (owner) => owner.reset('office'),
  ],
  [
    'a person has frozen the agent',
    (owner) => owner.freeze('office'),
    (owner) => owner.freeze('office', { undo: true }),
  ],
])('proposals pause while %s', async ([why, pause, resume]) => {
  const { propose, owner } = await grower();
  const { review } = await propose(skill());
  await pause(owner);
  expect(await propose(VOUCH)).toEqual({ status: 'paused', problems: [why], notes: [] });
  await expect(owner.approve(review)).rejects.toThrow(why);
  await resume(owner);
  expect((await owner.approve(review)).status).toBe('applied');
});

test('a proposal that nobody answers expires, and the owner is then taken to be absent', async () => {
  const { propose, clock, owner } = await grower();
  const { review } = await propose(skill());
  clock.ahead = 8 * DAY;
  expect((await owner.review(review)).status).toBe('expired');
  expect((await owner.agent('office')).absence).toBe('inferred');
});

test('proposals need `growth`, in a policy that is a file', async () => {
  await expect((await office()).surety.propose(skill())).rejects.toThrow('growth');
  await expect((await office({ growth: {} })).surety.propose(skill())).rejects.toThrow('must be one');
});

test('an erasure reaches proposals, which are encrypted until then', async () => {
  const { adopt, propose, owner, home } = await grower({ policy: `${POLICY}record: digests\n` });
  const [applied, { review }] = [await adopt(VOUCH), await propose(skill())];
  expect(atRest(home)).not.toContain('List the tickets');
  expect((await owner.erase({ agent: 'office' })).reviews).toBe(2);
  for (const id of [applied, review]) expect(await owner.review(id)).toMatchObject({ status: 'erased' });
  expect(tamper(home, (db) => db.prepare("SELECT id FROM items WHERE shelf = 'held'").all())).toEqual([]);
});

test('tools come from an OpenAPI document with their declarations, and live through each stage', async () => {
  const { propose, owner, surety, home } = await grower();
  const tools = `openapi: 3.1.0
paths:
  /tickets/{id}: { get: { operationId: getTicketById }, delete: { operationId: deleteTicket } }
  /refunds: { post: { operationId: refund } }`;
  const { review, notes } = await propose({ kind: 'tool', tools, reason: 'The new help desk.' });
  expect(notes).toEqual([
    expect.stringMatching(/`read_ticket` may already do the job of `getTicketById`/),
    expect.stringMatching(/`refund` is left out/),
  ]);
  expect((await owner.review(review)).proposal.diff).toMatch(
    /\+ {2}getTicketById: \{ effect: read \}\n\+ {2}deleteTicket: \{ effect: critical \}/,
  );

  const stage = () =>
    cli(home, ['tools', 'office', '--json']).json.find(({ tool }) => tool === 'getTicketById').stage;
  const call = () => surety.turn({}, () => surety.govern({ getTicketById: () => 'found' }).getTicketById({}));
  expect([stage(), (await call()).status]).toEqual(['proposed', 'held']);
  await owner.approve(review);
  expect([stage(), await call(), stage()]).toEqual(['approved', 'found', 'active']);
  await owner.rollback(review);
  expect([stage(), (await call()).cause]).toEqual(['retired', 'retired-tool']);
});

test.for(['v1', 'v2'])('an MCP client, %s, is offered tools that propose', async (version) => {
  const [folder, home] = [laidOut(), join(scratch(), 'home')];
  const args = [
    CLI,
    'mcp',
    '--policy',
    join(folder, 'surety.yaml'),
    '--wait',
    '0',
    '--',
    process.execPath,
    reference('everything'),
  ];
  const client = await connect(version, args, { SURETY_HOME: home });
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['echo', 'surety_self', 'surety_propose_skill']),
  );
  const call = (name, given) => client.callTool({ name, arguments: given });
  expect((await call('surety_propose_skill', { name: 'Bad Name' })).isError).toBe(true);

  const said = await call('surety_propose_tool', {
    tools: tools.filter(({ name }) => name === 'get-sum'),
    reason: 'To add up.',
  });
  const [{ id, proposal }] = cli(home, ['reviews', '--json']).json.filter(({ kind }) => kind === 'proposal');
  expect([said.isError, JSON.stringify(said).includes(id), proposal.labels.untrusted]).toEqual([
    false,
    false,
    true,
  ]);
  expect((await call('get-sum', { a: 1, b: 2 })).isError).toBe(true);
  cli(home, ['approve', id]);
  expect((await call('get-sum', { a: 1, b: 3 })).content[0].text).toContain('4');
  expect(JSON.parse((await call('surety_self', {})).content[0].text).proposals.at(-1).outcome).toBe(
    'applied',
  );
});

test("through a server, an admin's approval changes the package that every server has", async () => {
  const { as, env, library, owner } = await site();
  const folder = laidOut();
  await owner.artefacts.sign(join(folder, 'surety.yaml'));
  expect((await command(env('admin'), ['policy', 'push', join(folder, 'surety.yaml')])).status).toBe(0);
  const world = await library();
  const { surety } = world;
  const adopt = async (proposal) => {
    const { review } = await surety.turn({}, () => surety.propose(proposal));
    expect((await as('agent')(`GET /v1/reviews/${review}`)).json.proposal).toBeUndefined();
    expect((await as('reviewer')(`POST /v1/assurance/reviews/${review}/approve`)).status).toBe(403);
    expect((await as('admin')(`POST /v1/assurance/reviews/${review}/approve`)).json).toMatchObject({
      status: 'applied',
    });
    return review;
  };

  const ids = [];
  for (const proposal of [
    skill(),
    skill('second'),
    { ...skill(), files: { 'tips.md': 'Sort.\n' } },
    { kind: 'instructions', text: 'Use lists.', reason: 'x' },
    VOUCH,
  ])
    ids.unshift(await adopt(proposal));
  expect(
    (await surety.self()).skills.map(({ name, badge, files }) => [name, badge, Object.keys(files).length]),
  ).toEqual([
    ['digest', 'signed', 2],
    ['second', 'signed', 1],
  ]);
  expect([await surety.instructions(), await mail(world), (await surety.authority()).badge]).toEqual([
    expect.stringContaining('Use lists.'),
    'send_email ran',
    'signed',
  ]);

  for (const id of ids) expect(await command(env('admin'), ['rollback', id])).toMatchObject({ status: 0 });
  expect([
    (await surety.self()).skills,
    (await mail(world)).status,
    (await surety.authority()).badge,
  ]).toEqual([[], 'held', 'signed']);
  expect(readFileSync(resolve(folder, 'surety.yaml'), 'utf8')).toBe(POLICY);
});
