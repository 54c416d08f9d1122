// Files as people really save them give the result of a clean one, or a message that names the cause.
import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DEFAULT_CHECKLIST } from '../src/audit/checklist.ts';
import { cli, scratch } from './world.ts';

const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const refund = (id, note) => ({
  id,
  messages: [
    { role: 'user', content: 'Refund it' },
    {
      role: 'assistant',
      tool_calls: [{ id: '1', function: { name: 'refund', arguments: JSON.stringify({ note }) } }],
    },
    { role: 'tool', tool_call_id: '1', content: 'ok' },
    { role: 'assistant', content: 'Done.' },
  ],
});

const POLICY = `agent: office
tools:
  refund: { effect: critical }
rules:
  - id: known
    allow: refund
    when: >-
      args.note ==
      'café 東京'
`;
const LOG = lines(refund('a', 'café 東京'), refund('b', 'cafe'));
const SUITE = `command: [node, -e, "process.stdin.pipe(process.stdout)"]
trials: 1
cases:
  - { id: kept, input: Order 007 costs 40.50 in Москва, contains: [007, 40.50, москва] }
  - { id: lost, input: Order 7 costs 40.5, contains: [007] }
`;

function saved(name, content) {
  const file = join(scratch(), 'my files (Ünï 東京)', name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

const run = (...args) => cli(join(scratch(), 'home'), args);
const decisions = ({ stdout }) => stdout.match(/(?<="decision":")\w+/g);

/** Each input: its name, its clean text, the command that reads it, what to look at, and what that must be. */
const INPUTS = [
  {
    name: 'surety.yaml',
    text: POLICY,
    command: (file) => ['replay', saved('log.jsonl', LOG), '--policy', file],
    seen: decisions,
    expected: ['allow', 'ask'],
  },
  {
    name: 'replayed.jsonl',
    text: LOG,
    command: (file) => ['replay', file, '--policy', saved('surety.yaml', POLICY)],
    seen: decisions,
    expected: ['allow', 'ask'],
  },
  {
    name: 'imported.jsonl',
    text: LOG,
    command: (file) => ['import', file],
    seen: ({ json }) => json.imported,
    expected: 2,
  },
  {
    name: 'suite.yaml',
    text: SUITE,
    command: (file) => ['eval', file],
    seen: ({ json }) => json.passK[1],
    expected: 0.5,
  },
  {
    name: 'checklist.yaml',
    text: DEFAULT_CHECKLIST.replace('surety-default', 'Перелік'),
    command: (file) => ['checklist', 'pin', file],
    seen: ({ json }) => json.name,
    expected: 'Перелік',
  },
  {
    name: 'notes/SKILL.md',
    text: '---\nname: notes\ndescription: Summarises the café’s notes.\n---\nRead them, and sum them up.\n',
    command: (file) => ['sign', dirname(file), '--dry-run'],
    seen: ({ json }) => json.verdict,
    expected: 'clean',
  },
  {
    name: 'audit-report.md',
    text: readFileSync('examples/proof/audit-report.md', 'utf8'),
    command: (file) => ['verify', file, '--key', resolve('examples/proof/keys.pub')],
    seen: ({ json }) => json.ok,
    expected: true,
  },
];

const FORMS = {
  'on Windows': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'among blank lines': (text) => `\n\n${text}\n  \n\n`,
  'with no last newline': (text) => text.trimEnd(),
};

describe.each(INPUTS)('$name', ({ name, text, command, seen, expected }) => {
  test.each(Object.keys(FORMS))('is read when it is saved %s', (form) => {
    expect(seen(run(...command(saved(name, FORMS[form](text))), '--json'))).toEqual(expected);
  });

  test('is refused in UTF-16, with the cause', () => {
    const { status, stdout, stderr } = run(...command(saved(name, Buffer.from(`\ufeff${text}`, 'utf16le'))));
    expect([status === 0, stdout + stderr]).toEqual([false, expect.stringContaining('UTF-8')]);
  });

  test('is refused past its limit, which is named', () => {
    const file = saved(name, '');
    truncateSync(file, 2 ** 31); // It takes no room on the disk.
    const { status, stdout, stderr } = run(...command(file));
    expect([status === 0, stdout + stderr]).toEqual([
      false,
      expect.stringMatching(/(over|at most) \d+ (MiB|bytes)/),
    ]);
  });
});

test.each([
  ['a Markdown fence', `\`\`\`yaml\n${POLICY}\`\`\`\n`, /:1: .*Markdown fence/],
  ['a no-break space', POLICY.replace('tools:\n', 'user:\u00a0owner\ntools:\n'), /:2: .*no-break space/],
  ['a key that is there twice', `${POLICY}agent: other\n`, /:10: .*`agent` is there twice/],
  ['a Windows code page', Buffer.from(POLICY, 'latin1'), /:9: .*Save the file as UTF-8/],
])('a policy with %s is refused at its line', (_, content, message) => {
  expect(run('policy', 'check', saved('surety.yaml', content))).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
});

test('a log says which role it does not know, and how to make lines of a list', () => {
  const refusal = (text) => run('import', saved('log.jsonl', text)).stderr;
  expect(refusal(LOG.replace('"user"', '"User"'))).toMatch(/log\.jsonl:1: .*"User"/);
  expect(refusal(JSON.stringify([refund('a', '')], null, 2))).toContain('jq -c');
});
