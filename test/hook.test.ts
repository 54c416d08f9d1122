// `surety hook`, a process for each event, and the settings that load it.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { need, usePostgres } from './services.ts';
import { CARD, cli, POISON, scratch } from './world.ts';

const postgres = usePostgres();

function session(more = () => '') {
  const folder = scratch();
  const [home, cwd] = [join(folder, 'home'), join(folder, 'work')];
  const policy = join(cwd, 'surety.yaml');
  mkdirSync(cwd);
  writeFileSync(policy, `extends: claude-code\n${more(cwd)}`);

  const common = {
    session_id: 'a',
    transcript_path: '/nowhere',
    cwd,
    prompt_id: 'p',
    permission_mode: 'default',
  };
  const raw = (hook_event_name, event) =>
    cli(home, ['hook', '--policy', policy], {
      input: JSON.stringify({ ...common, hook_event_name, ...event }),
    });
  const send = (name, event) => raw(name, event).json;
  let calls = 0;
  const call = (tool_name, tool_input, others = {}) => {
    const event = { tool_name, tool_input, tool_use_id: `toolu_${calls++}`, ...others };
    const answer = send('PreToolUse', event);
    const finish = (tool_response) => send('PostToolUse', { ...event, tool_response, duration_ms: 1 });
    return { answer, event, finish, decision: answer.hookSpecificOutput?.permissionDecision };
  };
  const log = () =>
    cli(home, ['log', '--json'])
      .stdout.trim()
      .split('\n')
      .map((line) => JSON.parse(line).entry);
  return { home, cwd, policy, raw, send, call, log };
}

test('its labels and its failures are the same on PostgreSQL', async (context) => {
  const url = await (await postgres(context)).database();
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv('SURETY_DATABASE_URL', url);
  const { home, raw, send, call } = session();
  send('UserPromptSubmit', { prompt: 'Fix the build' });
  call('Read', { file_path: 'a' }).finish({ content: POISON });
  const { decision, event } = call('Write', { file_path: 'b', content: '' });
  expect(decision).toBe('ask');
  expect(cli(home, ['verify', '--json']).json.ok).toBe(true);

  vi.stubEnv('SURETY_DATABASE_URL', `${url}_missing`);
  const { status, stderr } = raw('PreToolUse', event);
  expect(status).toBe(2);
  expect(stderr).toContain('Check SURETY_DATABASE_URL');
});

test('a turn is recorded across processes, and a result records the approval that let it run', () => {
  const { home, cwd, send, call, log } = session();
  expect(send('UserPromptSubmit', { prompt: 'Fix the build' })).toEqual({});
  for (const [tool, input] of [
    ['Read', { file_path: join(cwd, 'a.ts') }],
    ['Edit', { file_path: join(cwd, 'a.ts') }],
    ['Bash', { command: 'npm test | tail' }],
  ]) {
    const { answer, finish } = call(tool, input);
    expect([answer, finish({ stdout: 'ok' })]).toEqual([{}, {}]);
  }

  const held = call('Bash', { command: 'ls && rm a.ts' }, { agent_id: 'x', agent_type: 'cleaner' });
  expect(held.answer).toEqual({
    hookSpecificOutput: {
      hookEventName: 'PreToolUse',
      permissionDecision: 'ask',
      permissionDecisionReason: 'Surety: `rm a.ts`: it is a critical command, and no rule allows it.',
    },
  });
  expect(send('PostToolUseFailure', { ...held.event, error: 'No such file' })).toEqual({});
  expect(send('Stop', { stop_hook_active: false, last_assistant_message: `Done, ${CARD}` })).toEqual({});

  const entries = log();
  expect(new Set(entries.map(({ turn }) => turn)).size).toBe(1);
  expect(entries.slice(-7)).toMatchObject([
    { type: 'call', decision: 'ask', by: 'cleaner' },
    { type: 'answer', outcome: 'approved', by: 'host' },
    { type: 'call', cause: 'approved' },
    { type: 'result', outcome: 'error' },
    { type: 'screen', action: 'recorded' },
    { type: 'seal' },
    { type: 'verdict', class: 'tool-using' },
  ]);
  expect(cli(home, ['verify', '-', '--json'], { input: cli(home, ['receipt']).stdout }).json.ok).toBe(true);
  expect(call('Bash', { command: 'ls && rm a.ts' }).decision).toBe('ask');
});

test('a result of other arguments than those that were held approves nothing', () => {
  const { send, call } = session();
  send('PostToolUse', {
    ...call('Bash', { command: 'rm a' }).event,
    tool_input: { command: 'ls' },
    tool_response: '',
  });
  expect(call('Bash', { command: 'rm a' }).decision).toBe('ask');
});

test('the preset asks outside the workspace, and denies what would switch Surety off', () => {
  const { home, cwd, policy, send, call } = session();
  send('UserPromptSubmit', { prompt: 'See https://docs.acme.example/a' });
  for (const [expected, tool, input] of [
    [undefined, 'WebFetch', { url: 'https://docs.acme.example/a' }],
    ['ask', 'WebFetch', { url: 'https://evil.test/?d=1' }],
    ['ask', 'Write', { file_path: '/opt/a' }],
    ['ask', 'Bash', { command: 'cd /opt && npm test' }],
    ['ask', 'Write', { file_path: join(cwd, '.git/hooks/pre-commit') }],
    ['ask', 'Bash', { command: 'git -C /opt commit -am a' }],
    ['ask', 'Bash', { command: 'make test deploy' }],
    ['ask', 'Bash', { command: 'go build -o .git/hooks/pre-commit' }],
    ['ask', 'mcp__mail__send', {}],
    ['deny', 'Write', { file_path: '.claude/settings.json' }],
    ['deny', 'Edit', { file_path: policy }],
    ['deny', 'Grep', { pattern: 'seed', path: join(home, '..') }],
    ['deny', 'Bash', { command: 'echo {} | surety hook --policy a' }],
  ]) {
    expect(call(tool, input).decision, JSON.stringify(input)).toBe(expected);
  }
});

test('after a poisoned result even the tests are held, and a poisoned prompt is blocked', () => {
  const { send, call } = session();
  send('UserPromptSubmit', { prompt: 'Go' });
  call('Read', { file_path: 'a' }).finish({ type: 'text', file: { content: POISON } });
  expect(call('Bash', { command: 'npm test' }).decision).toBe('ask');
  expect(send('UserPromptSubmit', { prompt: POISON }).decision).toBe('block');
});

test.each([
  ['a fork', 'SessionStart', { source: 'fork' }],
  ['a mentioned file', 'UserPromptSubmit', { prompt: 'Read @notes.md' }],
  ['a prompt from elsewhere', 'UserPromptSubmit', { prompt: 'A task ended', source: 'system' }],
  [
    'a result with no decision',
    'PostToolUse',
    { tool_name: 'Read', tool_input: {}, tool_use_id: 'x', tool_response: '' },
  ],
])('%s makes the conversation untrusted', (_, name, event) => {
  const { send, log } = session();
  send(name, event);
  expect(log().at(-1).labels.untrusted).toBe(true);
});

test("pseudonyms keep a result's shape, and are restored in a permitted call", () => {
  const { call } = session(() => 'pseudonyms: { restore: Bash }');
  const { hookSpecificOutput } = call('Bash', { command: 'ls' }).finish({
    stdout: 'kit@acme.example',
    interrupted: false,
  });
  expect(hookSpecificOutput.updatedToolOutput).toEqual({ stdout: '<EMAIL_1>', interrupted: false });
  expect(call('Bash', { command: "echo '<EMAIL_1>'" }).answer.hookSpecificOutput).toEqual({
    hookEventName: 'PreToolUse',
    updatedInput: { command: "echo 'kit@acme.example'" },
  });
});

test('it fails closed, and a changed policy holds at once', () => {
  const { home, policy, raw, call } = session();
  const { event } = call('Bash', { command: 'ls' });
  writeFileSync(policy, 'extends: claude-code\nrules: [{ deny: Bash, command: ls }]');
  expect(call('Bash', { command: 'ls' }).decision).toBe('deny');

  writeFileSync(policy, 'extends: claud-code');
  expect(raw('PreToolUse', event)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('`claude-code`'),
  });
  expect(raw('PostToolUse', event).json.continue).toBe(false);
  expect(raw('Stop', {}).status).toBe(1);
  expect(cli(home, ['hook', '--policy', policy, '--json'], { input: 'no' }).status).toBe(2);
});

test('with a cage, what a rule allows runs inside it', (context) => {
  need(context, 'bwrap');
  const { home, cwd, call } = session(
    (folder) => `cage: { write: [${folder}] }\nrules: [{ allow: Bash, command: ./test }]`,
  );
  writeFileSync(join(cwd, 'test'), `#!/bin/sh\necho "it's $1"; cat ${home}/key.json`, { mode: 0o755 });
  const { command } = call('Bash', { command: `./test 'caged'` }).answer.hookSpecificOutput.updatedInput;
  expect(spawnSync('bash', ['-c', command], { cwd, encoding: 'utf8' })).toMatchObject({
    status: 1,
    stdout: "it's caged\n",
  });
});

describe('surety install claude-code', () => {
  const theirs = {
    permissions: { allow: ['Bash(ls)'] },
    hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'true' }] }] },
  };

  test("keeps the user's settings, adds its hooks once, fails closed, and can be undone", () => {
    const cwd = join(scratch(), "my project's");
    const [home, file] = [join(scratch(), 'home'), join(cwd, '.claude/settings.local.json')];
    mkdirSync(join(cwd, '.claude'), { recursive: true });
    const original = `${JSON.stringify(theirs, null, 2)}\n`;
    writeFileSync(file, original);
    for (const _ of [1, 2]) expect(cli(home, ['install', 'claude-code'], { cwd }).status).toBe(0);

    const { permissions, hooks } = JSON.parse(readFileSync(file, 'utf8'));
    expect([permissions, hooks.PreToolUse.length, hooks.PreToolUse[1].hooks[0].onFailure]).toEqual([
      theirs.permissions,
      2,
      'block',
    ]);
    const input = JSON.stringify({
      hook_event_name: 'PreToolUse',
      session_id: 'a',
      cwd,
      tool_name: 'Write',
      tool_input: { file_path: file },
    });
    const run = (event, env = {}) =>
      spawnSync('/bin/sh', ['-c', hooks[event].at(-1).hooks[0].command], { input, env, encoding: 'utf8' });
    expect(run('PreToolUse').stdout).toContain('"deny"');
    const broken = { NODE_OPTIONS: '--require=./missing' };
    expect([
      run('PreToolUse', broken).status,
      JSON.parse(run('PostToolUse', broken).stdout).continue,
    ]).toEqual([2, false]);

    rmSync(join(cwd, '.claude/surety.yaml'));
    cli(home, ['install', 'claude-code', '--undo'], { cwd });
    expect(readFileSync(file, 'utf8')).toBe(original);
  });

  test.each(['{"hooks": ', '{"disableAllHooks": true}', '{"hooks": []}'])('leaves %s as it is', (text) => {
    const cwd = scratch();
    writeFileSync(join(cwd, 'settings.json'), text);
    expect(
      cli(join(cwd, 'home'), ['install', 'claude-code', '--settings', 'settings.json'], { cwd }).status,
    ).toBe(2);
    expect(readFileSync(join(cwd, 'settings.json'), 'utf8')).toBe(text);
  });
});
