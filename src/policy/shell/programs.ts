// What common commands do. Any that is not here is critical.
import type { Effect } from '../../formats/entry.ts';

/** A command, by its first words. */
export interface Program {
  readonly effect: Effect;
  /**
   * What it does with its arguments. `text` are no paths. Of `names` it shows no content, so they need not be known.
   * It reads `files`, and `trees` with all below them. It changes `targets`. The default is `files`.
   */
  readonly takes?: 'text' | 'names' | 'files' | 'trees' | 'targets';
  /** Whether its first operand is a pattern, and no path. */
  readonly hasPattern?: boolean;
  /** An argument with which it runs something, writes somewhere, or destroys. */
  readonly unless?: RegExp;
  /** What its arguments must be, with a space before each. */
  readonly only?: RegExp;
  /** An argument with which it changes its files. */
  readonly writesIf?: RegExp;
}

/** A list of files to open, which cannot be seen. */
const LISTED = /^--(?:fil|pathspec-f)/;
const GIT_RUNS = /^(?:--(?:ou|op|ext|exe|up|pathspec-f)|-\w*O)/;
const GIT_DESTROYS = /^(?:--$|\.$|--(?:f|d|ha|me|k|ou|th|pa)|-\w*[fBCDMp]|:)|[*?[]/;
const PLAIN_NAMES = /^(?: (?:-[apqtv]|--(?:all|prune|tags|quiet|rebase|ff-only)|\w[\w./-]*))*$/;

const ROWS: readonly [names: string, program: Program][] = [
  [
    'echo, true, false, :, pwd, sleep, seq, basename, dirname, tr, expr, exit',
    { effect: 'read', takes: 'text' },
  ],
  [
    'whoami, id, uname, nproc, uptime, free, df, ps, pgrep, which, type, yes',
    { effect: 'read', takes: 'text' },
  ],
  ['printf', { effect: 'read', takes: 'text', only: /^ (?!-v)[^\0]/ }],
  ['set', { effect: 'read', only: /^(?: [-+][euxo]+| pipefail)+$/ }],
  ['date', { effect: 'read', takes: 'text', only: /^(?: -u| -I\w*)*(?: \+[^\0]*)?$/ }],
  ['hostname, wait, jobs', { effect: 'read', only: /^$/ }],
  ['command -v', { effect: 'read', takes: 'text' }],
  ['test, [', { effect: 'read', takes: 'names', unless: /^-v$/ }],
  ['ls, stat, du, wc, realpath, readlink, lsof', { effect: 'read', takes: 'names', unless: LISTED }],
  ['tree', { effect: 'read', takes: 'names', unless: /^-\w*[oR]|^--from/ }],
  ['find', { effect: 'read', takes: 'names', unless: /^-(?:delete|exec|ok|fprint|fls|files0)/ }],
  ['fd', { effect: 'read', takes: 'names', hasPattern: true, unless: /^-\w*[xX]|^--exe/ }],
  [
    'cat, head, tail, cut, nl, tac, rev, paste, comm, cmp, column, fold, od, hexdump, strings',
    { effect: 'read' },
  ],
  ['md5sum, sha1sum, sha256sum, shasum', { effect: 'read' }],
  ['base64', { effect: 'read', unless: /^-\w*o|^--o/ }],
  ['file', { effect: 'read', unless: /^-\w*[Cf]|^--(?:co|fil)/ }],
  ['sort', { effect: 'read', unless: /^-\w*[oT]|^--(?:o|co|fil|te)/ }],
  ['uniq, xxd', { effect: 'read', only: /^(?: -[a-zA-Z]+)*(?: [^\s-]\S*)?$/ }],
  ['jq', { effect: 'read', hasPattern: true }],
  ['diff', { effect: 'read', takes: 'trees' }],
  ['grep, egrep, fgrep', { effect: 'read', takes: 'trees', hasPattern: true }],
  ['rg', { effect: 'read', takes: 'trees', hasPattern: true, unless: /^--(?:pre\b|hostname-bin)/ }],
  ['sed', { effect: 'read', hasPattern: true, writesIf: /^-[nErsuz]*[iI]|^--i/ }],
  [
    'awk',
    {
      effect: 'read',
      hasPattern: true,
      unless: /^-[^Fv]|system|getline|ARGV|SYMTAB|@|^(?=([\s\S]*?print))\1[\s\S]*[>|]/,
    },
  ],

  ['mkdir, touch, tee, cp, mv', { effect: 'write', takes: 'targets' }],
  ['rm, rmdir, unlink, shred, truncate', { effect: 'critical' }],
  ['curl, wget', { effect: 'fetch' }],

  [
    'git status, git log, git show, git blame, git shortlog, git describe',
    { effect: 'read', unless: GIT_RUNS },
  ],
  [
    'git rev-parse, git rev-list, git ls-files, git ls-tree, git merge-base',
    { effect: 'read', unless: GIT_RUNS },
  ],
  [
    'git cat-file, git check-ignore, git stash list, git stash show, git worktree list',
    { effect: 'read', unless: GIT_RUNS },
  ],
  ['git diff', { effect: 'read', takes: 'trees', unless: GIT_RUNS }],
  ['git grep', { effect: 'read', takes: 'trees', hasPattern: true, unless: GIT_RUNS }],
  ['git remote', { effect: 'read', only: /^(?: -v| get-url \w+)?$/ }],
  ['git config', { effect: 'read', only: /^ (?:--list|(?:--get )?\w[\w.-]*)$/ }],
  ['git reflog', { effect: 'read', only: /^(?: -n| -?\d+)*$/ }],
  [
    'git branch, git tag',
    { effect: 'read', writesIf: /^[^-]/, unless: /^-\w*[dDfFmMCsu]|^--(?:d|forc|mo|e|fi)/ },
  ],
  ['git add, git commit', { effect: 'write', unless: LISTED }],
  ['git checkout, git switch, git reset', { effect: 'write', takes: 'targets', unless: GIT_DESTROYS }],
  ['git restore --staged', { effect: 'write', unless: /^-./ }],
  ['git stash', { effect: 'write', unless: /^(?:drop|clear)$|^-\w*[ua]|^--(?:inc|al)/ }],
  ['git rm', { effect: 'write', takes: 'targets', unless: /^-\w*f|^--(?:f|pa)|[*?[:]/ }],
  [
    'git merge, git rebase, git cherry-pick, git revert',
    {
      effect: 'write',
      takes: 'text',
      only: /^(?: (?:--(?:continue|abort|no-edit|no-ff|ff-only)|\w[\w./~^-]*))*$/,
    },
  ],
  ['git mv', { effect: 'write', takes: 'targets' }],
  // A remote that the repository names is a fixed service. A URL is not.
  ['git fetch, git pull', { effect: 'write', takes: 'text', only: PLAIN_NAMES }],
  ['git push', { effect: 'send', takes: 'text', unless: /^(?:--(?:for|de|mi|pr|rec|e)|-\w*[fd]|[+:])|::/ }],
  [
    'gh pr view, gh pr list, gh pr diff, gh pr checks, gh issue view, gh issue list, gh run view, gh run list',
    { effect: 'read', takes: 'text', unless: /^-\w*[Rw]|^--(?:repo|web)|:\/\//, only: /^[^\0]*$/ },
  ],
  ['gh pr create, gh pr comment, gh issue create, gh issue comment', { effect: 'send' }],
  [
    'npm ls, npm list, pnpm list, pip list, pip show, pip freeze',
    { effect: 'read', only: /^(?: [\w@][\w@./-]*| --depth=\d+)*$/ },
  ],
  ['node, npm, pnpm, python, python3, cargo, rustc, git, java', { effect: 'read', only: /^ --version$/ }],
  ['docker ps, docker images, docker compose ps', { effect: 'read', only: /^(?: -[aq]| --format \S+)*$/ }],
  ['mktemp', { effect: 'write', only: /^(?: -d)?$/ }],
  ['go env', { effect: 'read', only: /^(?: [A-Z]+)*$/ }],
  ['go version', { effect: 'read', only: /^$/ }],
];

/** The table, by a command's first words with a space between. */
export const PROGRAMS: ReadonlyMap<string, Program> = new Map(
  ROWS.flatMap(([names, program]) => names.split(', ').map((name) => [name, program])),
);

/** Programs that only run the command which follows their own arguments. These are those, with a space before each. */
export const RUNNERS: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    timeout: /^(?: -[sk] \w+| --(?:preserve-status|foreground))* [\d.]+[smh]?(?= )/,
    nice: /^(?: -n \d+)?(?= [^-])/,
    time: /^(?: -p)?(?= [^-])/,
    stdbuf: /^(?: -[ioe]\w+)+(?= [^-])/,
    env: /^(?: \w+=\S*)*(?= [^-])/,
    xargs: /^(?: -[0r]| -[nLP] ?\d+| -I ?\{\})*(?= [^-])/,
    command: /^(?= [^-])/,
    exec: /^(?= [^-])/,
  }),
);

/** Options before a subcommand that change nothing of what it does. A group is the folder that it then works in. */
export const GLOBAL_OPTIONS: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    git: /^ (?:--no-pager|-P|-C (\S+))(?= )/,
    npm: /^ (?:-s|--silent|--prefix (\S+)|(?:-w |--workspace[ =])\S+)(?= )/,
    pnpm: /^ (?:-[sr]|--silent|(?:-C|--dir) (\S+)|(?:-F |--filter[ =])\S+)(?= )/,
    make: /^ (?:-s|-j\d*|-C (\S+))(?= )/,
    cargo: /^ (?:-q|\+(?:stable|nightly|[\d.]+))(?= )/,
  }),
);

/** Variables that change nothing of what a command does, or which program it is. */
export const HARMLESS_VARIABLE =
  /^(?:CI|DEBUG|TZ|TERM|LANG|LC_\w+|NO_COLOR|FORCE_COLOR|NODE_ENV|RAILS_ENV|RUST_LOG|RUST_BACKTRACE|GOOS|GOARCH|CGO_ENABLED|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE)$/;

/** Variables that the shell reads, or that are likely to be exported already, so that setting one steers later commands. */
export const STEERING_VARIABLE =
  /path$|^(?:ifs|home|env|ps\d|(?:old)?pwd|[s]?random|histcmd|seconds|_)$|bash|cmd$|prompt|glob|shell|proxy|pager|editor|visual|opt|conf|flags|^(?:ld|dyld|git|gh|ssh|xdg|node|npm|curl|ssl)_|^python/i;
