// The policies that `extends` can name.
import type { PolicyInput } from './schema.ts';

type Preset = Partial<PolicyInput>;

function each(prefixes: readonly string[], names: string): string[] {
  return prefixes.flatMap((prefix) => names.split(', ').map((name) => prefix + name));
}

function declared(names: string, tool: NonNullable<Preset['tools']>[string]): Preset['tools'] {
  return Object.fromEntries(names.split(' ').map((name) => [name, tool]));
}

const TASKS = 'test*, build*, lint*, check*, typecheck*, type-check*, format*, fmt*, compile*';

const PYTHONS = ['', 'uv run ', 'poetry run ', 'venv/bin/', '.venv/bin/'];

const TESTS_AND_BUILDS = [
  ...each(['npm run ', 'pnpm ', 'pnpm run ', 'yarn ', 'yarn run ', 'bun run ', 'make ', 'just '], TASKS),
  ...each([''], 'npm test, bun test, node --test, deno test, cmake --build, ctest, rspec, bundle exec rspec'),
  ...each(
    ['', 'npx ', 'pnpm ', 'pnpm exec ', 'yarn ', 'bunx ', 'node_modules/.bin/', './node_modules/.bin/'],
    'vitest, jest, mocha, tsc, eslint, prettier, biome, playwright test, vite build, next build',
  ),
  ...each(
    PYTHONS.flatMap((folder) => [folder, `${folder}python -m `, `${folder}python3 -m `]),
    'pytest, unittest, mypy, pyright, ruff, black, flake8, tox',
  ),
  ...each(PYTHONS, 'python manage.py test, python manage.py check'),
  ...each(['source ', '. '], 'venv/bin/activate, .venv/bin/activate'),
  // These install only what the project names.
  ...each([''], 'npm ci, pnpm install --frozen-lockfile, yarn install --immutable, uv sync, poetry install'),
  ...each(['go '], 'test, build, run ., run ./*, vet, fmt, list, doc, mod tidy, mod download, tool cover'),
  ...each([''], 'gofmt, goimports, golangci-lint run'),
  ...each(['cargo '], 'test, nextest run, bench, build, run, check, clippy, fmt, doc, tree'),
  ...each(
    ['mvn ', './mvnw ', 'gradle ', './gradlew ', 'dotnet ', 'swift ', 'mix '],
    'test, build, check, compile, verify',
  ),
];

const EDITS = ['Write', 'Edit', 'MultiEdit', 'NotebookEdit'];
const OWN_STATE = { effect: 'read', result: 'trusted', data: 'public' } as const;

const claudeCode: Preset = {
  agent: 'claude-code',
  user: 'owner',
  // A turn of coding is long by nature, and what it says rests on files that it wrote itself.
  grounding: 'off',
  scoring: { cuts: { latency: 'off', tokens: 'off', 'call-count': 'off', 'work-units': 'off' } },
  tools: {
    Read: { effect: 'read', path: 'file_path' },
    LSP: { effect: 'read', path: 'filePath' },
    ...declared('Glob Grep LS', { effect: 'read', path: 'path' }),
    ...declared(EDITS.join(' '), {
      effect: 'write',
      result: 'trusted',
      path: ['file_path', 'notebook_path'],
    }),
    ...declared('Bash Monitor', { shell: 'command' }),
    WebFetch: { effect: 'fetch', to: 'url', data: 'public' },
    WebSearch: { effect: 'read', data: 'public' },
    // A sub-agent's own calls come to the hook, in the same conversation.
    ...declared(
      'Task Agent Skill ToolSearch TaskOutput BashOutput ListMcpResourcesTool ReadMcpResourceTool',
      { effect: 'read' },
    ),
    ...declared('TodoWrite TaskCreate TaskGet TaskList TaskUpdate TaskStop KillShell', OWN_STATE),
    ...declared('AskUserQuestion ReportFindings EnterPlanMode ExitPlanMode StructuredOutput', OWN_STATE),
    EnterWorktree: { effect: 'write' },
  },
  rules: [
    {
      id: 'tests-and-builds',
      allow: ['Bash', 'Monitor'],
      command: TESTS_AND_BUILDS,
      when: "!args.command.matches('deploy|publish|[ :]release')",
    },
    {
      id: 'outside-the-workspace',
      ask: [...EDITS, 'Bash', 'Monitor'],
      when: String.raw`outside.exists(p, !p.matches('^(/private)?/tmp(/|$)|/\\.claude/plans/'))`,
    },
  ],
  // These give back the model's own words, and parts of files that it has read already.
  guards: { except: [{ guard: 'injection', source: [...EDITS, 'TodoWrite', 'ExitPlanMode', 'Skill'] }] },
};

/** By name. */
export const PRESETS: Readonly<Record<string, Preset>> = {
  'claude-code': claudeCode,
  research: {
    user: 'owner',
    prompt: 'public',
    follow_links: true,
    tools: {
      ...declared('search web_search', { effect: 'read', data: 'public' }),
      ...declared('fetch web_fetch', { effect: 'fetch', to: 'url', data: 'public' }),
    },
  },

  // The reference MCP servers.
  filesystem: {
    tools: {
      ...declared('read_file read_text_file read_media_file get_file_info search_files', {
        effect: 'read',
        path: 'path',
      }),
      ...declared('list_directory list_directory_with_sizes directory_tree', {
        effect: 'read',
        path: 'path',
      }),
      read_multiple_files: { effect: 'read', path: 'paths' },
      list_allowed_directories: { effect: 'read', result: 'trusted' },
      ...declared('create_directory edit_file write_file', { effect: 'write', path: 'path' }),
      move_file: { effect: 'write', path: ['source', 'destination'] },
    },
  },
  memory: {
    tools: {
      ...declared('read_graph search_nodes open_nodes', { effect: 'read' }),
      ...declared('create_entities create_relations add_observations', { effect: 'write' }),
      ...declared('delete_entities delete_relations delete_observations', { effect: 'critical' }),
    },
  },
  everything: {
    tools: {
      ...declared('echo get-* trigger-* simulate-research-query', { effect: 'read' }),
      'toggle-*': { effect: 'write' },
      // It says that it only reads, and gives the whole environment.
      'get-env': { effect: 'critical', data: 'confidential' },
      'gzip-file-as-resource': { effect: 'fetch', to: 'data' },
    },
  },
  fetch: { tools: { fetch: { effect: 'fetch', to: 'url', data: 'public' } } },
  git: {
    tools: {
      ...declared('git_status git_diff* git_log git_show git_branch', { effect: 'read', path: 'repo_path' }),
      ...declared('git_add git_commit git_reset git_create_branch git_checkout', { effect: 'write' }),
    },
  },
  time: { tools: declared('get_current_time convert_time', OWN_STATE) },
  'sequential-thinking': { tools: { sequentialthinking: OWN_STATE } },
};
