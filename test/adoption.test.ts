// `surety init`, the presets, and `surety install mcp`.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { listTools } from '../src/mcp/listing.ts';
import { toolsIn } from '../src/policy/catalogs.ts';
import { infer } from '../src/policy/inference.ts';
import { PRESETS } from '../src/policy/presets.ts';
import { loadPolicy } from '../src/runtime/load.ts';
import { connect, reference } from './proxy.ts';
import { cli, office, scratch } from './world.ts';

const draft = (input) => cli(scratch(), ['init', '--tools', '-', '--out', '-'], { input });
const schemaOf = (...names) => ({
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, {}])),
});

describe('surety init', () => {
  test.each([
    ['searchFlights', ['origin', 'destination'], { effect: 'read' }],
    ['read_page', ['url'], { effect: 'fetch', to: ['url'], when_empty: 'read' }],
    ['calendar-create-event', ['attendees'], { effect: 'send', to: ['attendees'], when_empty: 'write' }],
    ['find_and_delete', [], { effect: 'critical' }],
    ['update_api_key', [], { effect: 'critical' }],
    ['open_door', [], { effect: 'critical' }],
    ['check_in', [], { effect: 'critical' }],
    ['get_page', ['address'], { effect: 'fetch', to: ['address'], when_empty: 'read' }],
    ['email_report', ['sql', 'recipients'], { effect: 'critical', to: ['recipients'] }],
    ['frobnicate', [], { effect: 'critical' }],
    ['run_command', ['command'], { shell: 'command' }],
    ['query', ['sql'], { sql: 'sql' }],
  ])('%s(%s) is %j', (name, names, declaration) => {
    expect(infer({ name, inputSchema: schemaOf(...names) }).declaration).toEqual(declaration);
  });

  test('no model-written tool that sends or is critical is taken for one that just runs', () => {
    const document = JSON.parse(readFileSync('test/fixtures/model-written/tools.json', 'utf8'));
    const effects = toolsIn(document).map((tool) => infer(tool).declaration.effect);
    expect(
      document.tools.filter(
        ({ effect }, index) => !/read|write/.test(effect) && /read|write/.test(effects[index]),
      ),
    ).toEqual([]);
  });

  test("drafts from a live server, takes no hint for permission, and keeps the owner's file", () => {
    const cwd = scratch();
    const init = () =>
      cli(cwd, ['init', '--user', 'owner', '--', process.execPath, reference('filesystem'), cwd], { cwd });
    expect(init().stdout).toContain('wrote surety.yaml: 14 tools');
    const { user, tools } = parse(readFileSync(join(cwd, 'surety.yaml'), 'utf8'));
    expect([user, tools.move_file]).toEqual(['owner', { effect: 'write', path: ['source', 'destination'] }]);
    expect(init().status).toBe(2);
    expect(infer({ name: 'delete_all', annotations: { readOnlyHint: true } }).declaration.effect).toBe(
      'critical',
    );
  });

  test("reads OpenAI's lists, and a name stays text", () => {
    const names = ['send_note', 'a: b # c', '*', 'x\n"*": { effect: read }', 'true'];
    const list = names.map((name) => ({ type: 'function', function: { name, parameters: schemaOf('to') } }));
    const { tools } = parse(draft(JSON.stringify([...list, { type: 'web_search' }])).stdout);
    expect(Object.keys(tools).sort()).toEqual(['a: b # c', 'send_note', 'true']);
  });

  test('reads OpenAPI, through references that loop', () => {
    const { stdout } = draft(`openapi: 3.1.0
paths:
  /pets/{id}:
    get: { operationId: showPet }
    delete: {}
    post:
      operationId: sharePet
      requestBody: { content: { application/json: { schema: { $ref: '#/components/schemas/Share' } } } }
    put: { operationId: checkPet }
components:
  schemas:
    Share: { properties: { with: { type: string, format: email }, again: { $ref: '#/components/schemas/Loop' } } }
    Loop: { $ref: '#/components/schemas/Loop' }`);
    expect(parse(stdout).tools).toEqual({
      showPet: { effect: 'read' },
      sharePet: { effect: 'send', to: ['with'] },
      delete_pets_id: { effect: 'critical' },
      checkPet: { effect: 'critical' },
    });
    expect(stdout).toMatch(/checkPet.*# CHECK/);
  });
});

describe('presets', () => {
  test.each(Object.keys(PRESETS))('%s loads, and as it is printed', async (name) => {
    const printed = await loadPolicy({ ...parse(cli('', ['policy', 'preset', name]).stdout), agent: 'a' });
    expect((await loadPolicy({ agent: 'a', extends: name })).declarations).toEqual(printed.declarations);
  });

  test.each(['filesystem', 'memory', 'everything'])(
    "%s declares all of that server's tools, by their real arguments",
    async (name) => {
      const folder = scratch();
      const tools = await listTools({
        command: [process.execPath, reference(name), ...(name === 'filesystem' ? [folder] : [])],
      });
      writeFileSync(join(folder, 'tools.json'), JSON.stringify(tools));
      const input = `{ agent: a, extends: ${name} }`;
      expect(
        cli(folder, ['policy', 'check', '-', '--tools', 'tools.json', '--json'], { cwd: folder, input }).json,
      ).toMatchObject({ ok: true, undeclared: [] });
    },
  );

  test("a policy's own tools and rules replace the preset's", async () => {
    const rules = [{ id: 'tests-and-builds', ask: 'Read' }];
    const policy = await loadPolicy({
      extends: ['claude-code', 'time'],
      user: 'stranger',
      tools: { Edit: { effect: 'critical' } },
      rules,
    });
    expect([policy.user, policy.tool('Edit').path, policy.tool('convert_time').effect]).toEqual([
      'stranger',
      [],
      'read',
    ]);
    expect(policy.rules.map(({ id, verdict }) => `${verdict} ${id}`)).toEqual([
      'ask tests-and-builds',
      'ask outside-the-workspace',
    ]);
  });

  test('a research agent works unprompted, and once it has read something private follows only the links it was given', async () => {
    const { surety } = await office({ extends: 'research', vouched: [] });
    const tools = surety.govern({
      web_search: () => 'See https://a.example.org/1',
      fetch: () => 'And https://b.example.org/2',
      read_ticket: () => 'Private',
    });
    await surety.turn({ message: 'What is new in batteries?' }, async () => {
      await tools.web_search({ query: 'batteries' });
      expect(await tools.fetch({ url: 'https://c.example.org/?q=cells' })).toContain('And');
      await tools.read_ticket();
      expect(await tools.fetch({ url: 'https://b.example.org/2' })).toContain('And');
      expect((await tools.fetch({ url: 'https://b.example.org/2?d=Private' })).status).toBe('held');
    });
  });
});

test('`install mcp` wraps the servers in a configuration, and can be undone', async () => {
  const cwd = scratch();
  const [home, file] = [join(cwd, 'home'), join(cwd, 'mcp.json')];
  const mcpServers = {
    everything: {
      command: process.execPath,
      args: [reference('everything')],
      env: { A: '1' },
      disabled: false,
    },
    bare: { command: 'server' },
    crm: { type: 'http', url: 'https://crm.example/mcp', headers: { Authorization: 'Bearer open' } },
    mail: { url: 'https://mail.example/mcp' },
  };
  const original = `// Mine\n${JSON.stringify({ theme: 'dark', mcpServers }, null, 2)}\n`.replace(
    '"A"',
    '/* Mine too */ "A"',
  );
  writeFileSync(file, original);
  writeFileSync(join(cwd, 'surety.yaml'), 'agent: desk');
  for (const _ of [1, 2]) {
    const { json } = cli(home, ['install', 'mcp', 'mcp.json', '--json'], { cwd });
    expect(json).toMatchObject({ changed: ['everything', 'bare', 'crm'], skipped: [{ server: 'mail' }] });
  }

  const { everything, crm } = parseJsonc(readFileSync(file, 'utf8')).mcpServers;
  expect([crm.type, crm.args.join(' '), crm.env.SURETY_HEADER_0]).toEqual([
    'stdio',
    expect.not.stringContaining('Bearer'),
    'Bearer open',
  ]);
  const client = await connect('v1', everything.args.toSpliced(2, 0, '--wait', '0'), everything.env);
  expect((await client.callTool({ name: 'echo', arguments: { message: 'a' } })).content[0].text).toContain(
    'Surety held',
  );

  cli(home, ['install', 'mcp', 'mcp.json', '--undo'], { cwd });
  expect(parseJsonc(readFileSync(file, 'utf8'))).toEqual(parseJsonc(original));
  expect(readFileSync(file, 'utf8').match(/Mine/g)).toHaveLength(2);
});
