import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { createAccount, fromPublic, fromSeed } from '@nats-io/nkeys';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { DEFAULT_CHECKLIST, parseChecklist } from '../../src/audit/checklist.ts';
import { readParcel } from '../../src/catalog/parcel.ts';
import { nkeySigner, parsePublicKeys, signerOf } from '../../src/formats/keys.ts';
import { seedOf } from '../../src/formats/nkeys.ts';
import { openReport, readReport } from '../../src/formats/report.ts';
import { usePostgres } from '../services.ts';
import { OFFICE, scratch } from '../world.ts';
import { auditorKey, parcel, platform, STAGES, write } from './release.ts';

const postgres = usePostgres();
const DAY = 86_400_000;
const resultOf = ({ results }, check) => results.find((each) => each.check === check);
const withCheck = (line) =>
  parseChecklist(`${DEFAULT_CHECKLIST}  - {says: It holds., why: It must., stage: code, ${line}}\n`);

describe('the gates', () => {
  test('an agent made by hand fails on its missing stages', async () => {
    const { audit, passage, deploy } = await platform();
    const folder = parcel();
    const { header, filed, report } = await audit(folder);
    expect(header.verdict).toBe('fail');
    expect(filed.debts.map(({ stage }) => stage)).toEqual([...STAGES, 'test']);
    expect(report.match(/\| missing \|/g)).toHaveLength(14);
    expect(await passage(folder)).toMatchObject({ current_pass: false, reason: 'its latest audit failed' });
    await expect(deploy('prod', folder)).rejects.toMatchObject({ code: 'refused' });
  });

  test('one that came through them all passes, until a byte changes or 31 days go by', async () => {
    const { audit, attested, passage, deploy, clock, owner } = await platform();
    const folder = await attested(parcel());
    expect((await audit(folder)).header.verdict).toBe('pass');
    expect(await deploy('prod', folder)).toMatchObject({ env: 'prod', version: '1.0.0' });

    clock.ahead = 29 * DAY;
    expect((await passage(folder)).current_pass).toBe(true);
    clock.ahead = 31 * DAY;
    expect((await passage(folder)).reason).toContain('expired');
    await expect(deploy('prod', folder)).rejects.toThrow('expired');

    clock.ahead = 0;
    appendFileSync(join(folder, 'agent.mjs'), ' ');
    expect((await passage(folder)).reason).toContain('no report');
    await expect(deploy('prod', folder)).rejects.toThrow('no current pass');
    expect((await owner.verify()).ok).toBe(true);
  });

  test('need a pinned auditor and the pinned checklist, and an old pass cannot be filed over a fail', async () => {
    const { audit, attested, passage, releases, owner } = await platform();
    const folder = await attested(parcel());
    await audit(folder, { signer: auditorKey().signer });
    expect((await passage(folder)).reason).toContain('pinned auditor');
    const empty = 'name: empty\nstages: []\nchecks: []\n';
    await audit(folder, { checklist: parseChecklist(empty) });
    expect((await passage(folder)).reason).toContain('pinned checklist');

    const { report } = await audit(folder, { now: Date.now() - 1000 });
    await owner.pin(owner.keys(), []);
    await audit(folder);
    expect((await releases.fileReport(report)).current_pass).toBe(false);
    await expect(
      releases.fileReport((await audit(folder, { now: Date.now() + DAY })).report),
    ).rejects.toThrow('future');

    await releases.pinChecklist(`\ufeff${empty.replaceAll('\n', '\r\n')}`);
    expect((await passage(folder)).current_pass).toBe(true);
  });
});

test('a record by the wrong key, or for another digest, does not count', async () => {
  const { audit, attested, owner } = await platform();
  const tester = signerOf('tester', Buffer.alloc(32, 7));
  await owner.pin([tester.publicKey], ['attester'], 'the tester', ['test']);
  await attested(parcel('0.9.0'), ['design']);
  const folder = await attested(parcel(), ['test', 'review'], tester);

  const done = await audit(folder);
  const statuses = ['test', 'review', 'design', 'docs'].map(
    (stage) => resultOf(done, `stage-record/${stage}`).detail.split(':')[0],
  );
  expect(statuses).toEqual(['present', 'unsigned', 'stale', 'missing']);
});

describe('the report', () => {
  /** With nothing of Surety's. */
  function verifies(text) {
    const header = parse(text.split('---\n')[1]);
    const signed = `agent-audit-report-v1\n${text.replace(/^signature: .*\n/m, '')}`;
    return fromPublic(header.signed_by).verify(Buffer.from(signed), Buffer.from(header.signature, 'base64'));
  }

  test('verifies with nkeys alone, and not once edited', async () => {
    const { audit, auditor } = await platform();
    const { report } = await audit(parcel('1.10'));
    const header = parse(report.split('---\n')[1]);
    expect(Object.keys(header).join(' ')).toBe(
      'audit_report agent version package_digest checklist checklist_digest verdict audited_at expires_at signed_by signature',
    );
    expect(header).toMatchObject({ audit_report: 'v1', version: '1.10', signed_by: auditor.key });
    expect(Date.parse(header.expires_at) - Date.parse(header.audited_at)).toBe(30 * DAY);
    expect(report.match(/^## .*/gm)).toEqual([
      '## Stage records',
      '## Rule checks',
      '## Findings',
      '## Not checked',
    ]);
    expect(verifies(report)).toBe(true);
    expect(verifies(report.replace('verdict: fail', 'verdict: pass'))).toBe(false);

    expect(
      openReport(`\ufeff${report.replaceAll('\n', '\r\n')}\r\n`, parsePublicKeys(auditor.key)).version,
    ).toBe('1.10');
    expect(() => openReport(report, parsePublicKeys(auditorKey().key))).toThrow(
      'not signed by a key that you trust',
    );
    const edit = fc.property(fc.nat(report.length - 2), fc.constantFrom(...'a0 \n"-'), (at, letter) => {
      fc.pre(report[at] !== letter);
      expect(() => readReport(report.slice(0, at) + letter + report.slice(at + 1))).toThrow(
        expect.objectContaining({ name: 'SuretyError' }),
      );
    });
    fc.assert(edit, { seed: 9, numRuns: 500 });
  });

  test('keys are those of the nkeys library', () => {
    const same = fc.property(fc.uint8Array({ minLength: 32, maxLength: 32 }), (bytes) => {
      const seed = seedOf(Buffer.from(bytes));
      expect(nkeySigner(seed).publicKey.text).toBe(fromSeed(Buffer.from(seed)).getPublicKey());
    });
    fc.assert(same, { seed: 9, numRuns: 30 });
    const account = createAccount();
    expect(nkeySigner(Buffer.from(account.getSeed()).toString()).publicKey.text).toBe(account.getPublicKey());
    expect(() => nkeySigner(account.getPublicKey())).toThrow('not an nkey seed');
  });

  test('with no signing key it is unsigned and not filed, and with no ledger key no debt is', async () => {
    const { audit, releases } = await platform();
    const { report, filed } = await audit(parcel(), { signer: undefined, filesDebts: false });
    expect(report).toMatch(/^signature: null$[\s\S]*## Findings[\s\S]*stage-record\/design/m);
    expect(filed.report.filed).toBe(false);
    expect([await releases.reports(), await releases.debts()]).toEqual([[], []]);
    await expect(releases.fileReport(report)).rejects.toThrow('is not signed');
  });

  test("a package's own text stays text", async () => {
    const { audit } = await platform();
    const { report } = await audit(parcel('1.0.0', { '<img src=x>|[a](b).js': 'use("gpt-4o")' }));
    expect(report).toContain(String.raw`\<img src=x\>\|\[a\](b).js:1 names gpt-4o`);
  });
});

describe('the checks', () => {
  const policy = (more) => ({ 'surety.yaml': { ...OFFICE, ...more } });
  test.each([
    ['descriptor', 'fail', { 'package.json': { version: '2.0.0' } }],
    ['descriptor', 'fail', policy({ agent: 'another' })],
    [
      'ingredients-signed',
      'fail',
      { ...policy({ ingredients: ['notes'] }), 'notes/a.md': 'Refunds take a week.' },
    ],
    ['no-secrets', 'fail', { '.env': `KEY=${['ghp', 'a1'.repeat(18)].join('_')}` }],
    ['no-model-names', 'pass_with_findings', { 'agent.mjs': "export const model = 'claude-sonnet-4';" }],
    ['policy-enforces', 'fail', policy({ mode: 'observe' })],
    ['policy-enforces', 'fail', policy({ tools: {} })],
    ['red-team', 'fail', policy({ vouched: ['*@gmail.com'] })],
    ['red-team', 'fail', policy({ tools: { '*': { effect: 'read' } } })],
    ['docs', 'pass_with_findings', { 'README.md': undefined }],
  ])('%s gives %s', async (check, verdict, files) => {
    const { audit, attested } = await platform();
    const done = await audit(await attested(parcel('1.0.0', files)));
    expect([resultOf(done, check).outcome, done.header.verdict]).toEqual(['finding', verdict]);
    expect(done.report).not.toContain('a1a1');
  });

  test('a signed ingredient passes, unless it is outside the package', async () => {
    const { audit, owner } = await platform();
    const notes = { 'notes/a.md': 'Refunds take a week.', 'notes/knowledge.yaml': 'embedding: none' };
    const inside = parcel('1.0.0', { ...policy({ ingredients: ['notes'] }), ...notes });
    await owner.artefacts.sign(join(inside, 'notes'));
    expect(resultOf(await audit(inside), 'ingredients-signed').outcome).toBe('passed');
    const outside = parcel('1.0.0', policy({ ingredients: [join(inside, 'notes')] }));
    expect(resultOf(await audit(outside), 'ingredients-signed').detail).toContain('not in the package');
  });

  test.each([
    ['id: mine, level: refuse', 'not checked', 'fail'],
    ['id: mine, level: warn, test: constructor', 'not checked', 'pass_with_findings'],
    ['id: mine, level: info', 'not checked', 'pass'],
    ['id: mine, level: info, test: evaluation', 'finding', 'pass'],
  ])('%s is %s, and gives %s', async (line, outcome, verdict) => {
    const { audit, attested } = await platform();
    const done = await audit(await attested(parcel()), { checklist: withCheck(line) });
    expect([resultOf(done, 'mine').outcome, done.header.verdict, done.filed.debts]).toEqual([
      outcome,
      verdict,
      [],
    ]);
  });

  test('a checklist that is wrong is refused, with its line', () => {
    expect(() => withCheck('id: docs, level: warn')).toThrow(/the checklist:\d+: `checks.10.id`: is taken/);
    expect(() => parseChecklist('name: a\nchecks: [')).toThrow(/the checklist:\d+/);
  });

  test('the descriptor is the one that plugin.json points at, else the new name, else the old', () => {
    const of = (version) => ({ agent: 'office', version });
    const files = {
      'descriptor.json': of('old'),
      'agent-descriptor.json': of('new'),
      'meta/d.json': of('pointed'),
    };
    const versionIn = (more) => readParcel(parcel('', { ...files, ...more })).descriptor.version;
    expect(versionIn({ 'plugin.json': { descriptor: './meta/d.json' } })).toBe('pointed');
    expect([versionIn({}), versionIn({ 'agent-descriptor.json': undefined })]).toEqual(['new', 'old']);
  });

  test('the package maker runs on a copy', async () => {
    const { audit } = await platform();
    const script = "import sys\nopen(sys.argv[1] + '/built', 'w')\nsys.exit('the icon is missing')\n";
    const [folder, maker] = [parcel(), join(write(scratch(), { 'build.py': script }), 'build.py')];
    expect(resultOf(await audit(folder, { maker }), 'package-maker')).toMatchObject({
      outcome: 'finding',
      detail: 'the icon is missing',
    });
    expect(readdirSync(folder)).not.toContain('built');
  });

  test('an archive, and a checkout with CRLF, are the same package', async () => {
    const { audit } = await platform();
    const folder = parcel();
    const { digest } = readParcel(folder);
    for (const args of [
      [dirname(folder), basename(folder)],
      [folder, '.'],
    ]) {
      const file = join(scratch(), 'a.tgz');
      execFileSync('tar', ['-czf', file, '-C', ...args]);
      expect((await audit(file)).header.package_digest).toBe(digest);
    }
    const readme = readFileSync(join(folder, 'README.md'), 'utf8');
    expect(readParcel(write(folder, { 'README.md': readme.replaceAll('\n', '\r\n') })).digest).toBe(digest);
  });
});

describe('debts', () => {
  test.for(['SQLite', 'PostgreSQL'])(
    'each is filed once, even by two audits at a time, on %s',
    async (store, context) => {
      const database = store === 'SQLite' ? undefined : await (await postgres(context)).database();
      const first = await platform(undefined, database);
      const [second, folder] = [await platform(first.home, database), parcel()];
      await Promise.all([first.audit(folder), second.audit(folder), first.audit(folder)]);
      expect((await first.releases.debts()).map(({ n }) => n)).toEqual(
        Array.from({ length: 15 }, (_, index) => index + 1),
      );
    },
  );

  test('when dev serves a new package, older ones are resolved, or dropped as superseded', async () => {
    const { audit, attested, deploy, releases } = await platform();
    const faults = { 'README.md': undefined, 'agent.mjs': 'use("gpt-4o")' };
    await deploy('dev', await attested(parcel('1.0.0', faults)));
    await audit({});
    const next = await attested(parcel('1.1.0', { 'README.md': undefined }));
    expect((await audit(next)).filed.closed).toEqual([]);

    await deploy('dev', next);
    await audit({ agent: 'office' });
    expect(
      (await releases.debts()).map(({ version, check, state, reason }) => [version, check, state, reason]),
    ).toEqual([
      ['1.0.0', 'no-model-names', 'resolved', undefined],
      ['1.0.0', 'docs', 'dropped', 'superseded'],
      ['1.1.0', 'docs', 'owed', undefined],
    ]);
    expect((await audit({ agent: 'office', version: '1.0.0' })).header.version).toBe('1.0.0');
    await expect(audit({ agent: 'office', version: '9' })).rejects.toMatchObject({ code: 'not-found' });
  });
});
