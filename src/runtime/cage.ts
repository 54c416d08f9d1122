// The cage: a process under bubblewrap, which sees the system's programs and the policy's mounts, and nothing else.
import { execFileSync, spawnSync } from 'node:child_process';
import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { demand, SuretyError } from '../formats/errors.ts';
import type { JsonObject } from '../formats/json.ts';
import { readIfPresent, replaceFile } from '../ledger/files.ts';
import { homeFolder } from '../ledger/vault.ts';
import { isWithin, runsByItself } from '../policy/paths.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { quoted } from '../policy/shell/words.ts';
import { COMMAND, PROGRAM } from './places.ts';
import { expand, follow, isFolder } from './resolve.ts';

/** A program to start. */
export interface Launch {
  readonly command: readonly [string, ...string[]];
  readonly env?: NodeJS.ProcessEnv;
}

interface Mount {
  readonly path: string;
  readonly isWritable: boolean;
}

const SYSTEM = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/etc/alternatives',
  '/etc/ld.so.cache',
  '/etc/localtime',
];
const FOR_NETWORK = ['/etc/resolv.conf', '/etc/hosts', '/etc/nsswitch.conf', '/etc/ssl/certs'];
const KERNEL = ['/proc', '/dev', '/sys'];
const PASSED = ['PATH', 'LANG', 'LC_ALL', 'TERM', 'TZ'];
/** A new session keeps it from typing into the owner's terminal. */
const ISOLATION = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];

function onPath(name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders
    .map((folder) => resolve(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return statSync(file).isFile();
      } catch {
        return false;
      }
    });
}

function mountOf(written: string, isWritable: boolean, home: string): Mount {
  const problem = (why: string): string =>
    `the cage cannot mount \`${written}\`, which ${why}. Nothing was run`;
  const given = written.startsWith('~') ? expand(written) : written;
  demand(isAbsolute(given), problem('is not an absolute path'));
  demand(existsSync(given), problem('does not exist'));

  const path = realpathSync.native(given);
  demand(!isWithin(path, home), problem("is in Surety's home"));
  demand(
    !KERNEL.some((folder) => isWithin(path, folder) || isWithin(folder, path)),
    problem("holds the kernel's own files"),
  );
  return { path, isWritable };
}

/** What lies in a writable mount and must not change: Surety's own files, and those that later run by themselves. */
function guardedIn({ path }: Mount, { file, makeup = [] }: Policy): string[] {
  const names = isFolder(path)
    ? [...readdirSync(path).filter((name) => name !== '.git'), '.git/hooks', '.git/config']
    : [];
  const planted = names.map((name) => join(path, name)).filter(runsByItself);
  return [...planted, ...makeup, PROGRAM, ...(file ? [file] : [])]
    .filter((each) => existsSync(each))
    .map((each) => realpathSync.native(each))
    .filter((each) => isWithin(each, path));
}

/** Later mounts cover earlier ones, so the shallowest come first. */
function mountsOf(policy: Policy, home: string): Mount[] {
  const { read = [], write = [] } = policy.cage ?? {};
  const writable = write.map((path) => mountOf(path, true, home));
  const fixed = [
    ...read.map((path) => mountOf(path, false, home).path),
    ...writable.flatMap((each) => guardedIn(each, policy)),
  ];
  const mounts = new Map([
    ...writable.map(({ path }) => [path, true] as const),
    ...fixed.map((path) => [path, false] as const),
  ]);

  // A folder above a guarded file could be renamed and made anew, unless it is a mount point too.
  for (const path of [...fixed, home]) {
    for (let above = dirname(path); above !== dirname(above); above = dirname(above)) {
      const holder = [...mounts]
        .filter(([each]) => isWithin(above, each))
        .sort(([a], [b]) => b.length - a.length)[0];
      if (holder?.[1]) mounts.set(above, true);
    }
  }
  return [...mounts]
    .map(([path, isWritable]) => ({ path, isWritable }))
    .sort((a, b) => a.path.length - b.path.length);
}

function systemArguments(paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    const isLink = dirname(path) === '/' && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? ['--symlink', readlinkSync(path), path] : ['--ro-bind-try', path, path];
  });
}

/** Programs look up `localhost` and their own user. This machine's files for that name its other hosts and users. */
function namesIn(home: string, hasNetwork: boolean): string[] {
  const files = {
    passwd: `caged:x:${process.getuid?.()}:${process.getgid?.()}::/tmp:/bin/sh\n`,
    ...(!hasNetwork && { hosts: '127.0.0.1 localhost\n::1 localhost\n' }),
  };
  mkdirSync(home, { recursive: true, mode: 0o700 });
  return Object.entries(files).flatMap(([name, text]) => {
    const file = join(home, `cage-${name}.cache`);
    if (readIfPresent(file) !== text) replaceFile(file, text);
    return ['--ro-bind', file, `/etc/${name}`];
  });
}

/** The libraries that this Node loads. One from conda, Homebrew or Nix keeps them outside the system's folders. */
function librariesOfNode(): string[] {
  const script = "process.report.getReport().sharedObjects.join('\\n')";
  const listed = execFileSync(process.execPath, ['-p', script], { env: {}, encoding: 'utf8' });
  return listed
    .split('\n')
    .filter(isAbsolute)
    .map((file) => resolve(file));
}

function environmentOf({ cage }: Policy, secrets: readonly string[]): NodeJS.ProcessEnv {
  for (const name of secrets) {
    demand(cage?.secrets.includes(name) === true, `the policy's \`cage.secrets\` does not list \`${name}\``);
    demand(process.env[name] !== undefined, `the secret \`${name}\` is not set`);
  }
  return {
    HOME: '/tmp',
    ...Object.fromEntries([...PASSED, ...secrets].map((name) => [name, process.env[name]])),
  };
}

/** A command, in the cage. `secrets` are the names of the variables that this run is given. It starts in `folder`, if it can see that. */
export function caged(
  policy: Policy,
  [name, ...args]: Launch['command'],
  secrets: readonly string[] = [],
  { folder = process.cwd(), home: given = homeFolder() } = {},
): Launch {
  const bubblewrap = onPath('bwrap');
  if (!bubblewrap) {
    throw new SuretyError('not-found', 'the cage needs bubblewrap, which is not installed. Nothing was run', {
      help: 'On Linux, install the package `bubblewrap`. Other systems have no cage.',
    });
  }
  const home = follow(given);
  const mounts = mountsOf(policy, home);
  const env = environmentOf(policy, secrets);
  const found = onPath(name);
  demand(found !== undefined && !isWithin(follow(found), home), `there is no program \`${name}\``);

  const isVisible = (path: string): boolean =>
    [...SYSTEM, ...mounts.map((mount) => mount.path)].some((each) => isWithin(path, each));
  const program = follow(found);
  const isLinkVisible = isVisible(follow(dirname(found))) && isVisible(dirname(found));
  const needed = [program, ...(program === process.execPath && !isVisible(program) ? librariesOfNode() : [])];
  const options = [
    ...ISOLATION,
    ...(policy.cage?.network ? ['--share-net', ...systemArguments(FOR_NETWORK)] : []),
    ...systemArguments(SYSTEM),
    ...namesIn(home, policy.cage?.network === true),
    ...['--proc', '/proc', '--remount-ro', '/proc', '--dev', '/dev', '--tmpfs', '/tmp'],
    ...mounts.flatMap(({ path, isWritable }) => [isWritable ? '--bind' : '--ro-bind', path, path]),
    ...needed.filter((file) => !isVisible(file)).flatMap((file) => ['--ro-bind', file, file]),
    ...(isVisible(home) ? ['--tmpfs', home, '--remount-ro', home] : []),
    ...['--chdir', isVisible(folder) ? folder : '/tmp'],
  ];

  // Once it runs, its failure to set the cage up would look like the command's own.
  const trial = spawnSync(bubblewrap, [...options, 'true'], {
    env: { PATH: '/usr/bin:/bin' },
    encoding: 'utf8',
  });
  demand(
    trial.status === 0,
    `bubblewrap cannot make the cage here, so nothing was run: ${trial.stderr?.trim()}`,
  );
  return { command: [bubblewrap, ...options, '--', isLinkVisible ? found : program, ...args], env };
}

/** A shell tool's arguments with its script put in the cage, if the policy has one. */
export function cagedCommand(
  { cage, file }: Policy,
  { shell }: Tool,
  args: JsonObject,
): JsonObject | undefined {
  if (!cage || !shell) return undefined;
  const [key = ''] = shell;
  const script = args[key];
  demand(
    file !== undefined && typeof script === 'string',
    'a script is caged only under a policy file, and as one top-level argument',
  );
  const words = [
    'env',
    `SURETY_HOME=${homeFolder()}`,
    ...COMMAND,
    'cage',
    '--policy',
    file,
    '--',
    'bash',
    '-c',
    script,
  ];
  return { ...args, [key]: words.map(quoted).join(' ') };
}
