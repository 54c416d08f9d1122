// Artefacts on disk, for tests.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openHome } from '../../src/index.ts';
import { scratch } from '../world.ts';

export function lay(files, folder = scratch()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The files in a text where `-- name --` starts each. */
export function filesOf(archive) {
  const [, ...pieces] = readFileSync(new URL(archive, import.meta.url), 'utf8').split(/^-- (\S+) --\n/m);
  return Object.fromEntries(pieces.flatMap((name, index) => (index % 2 ? [] : [[name, pieces[index + 1]]])));
}

export async function publisher(options = {}) {
  const home = join(scratch(), 'home');
  const owner = await openHome({ home, ...options });
  onTestFinished(() => owner.close());
  return { home, owner, catalog: owner.artefacts };
}

export function skill(name, body = 'Read the notes, and summarise them.') {
  return `---\nname: ${name}\ndescription: Summarises notes. Use it when the user asks for a summary.\n---\n\n${body}\n`;
}

/** One of every kind. */
export const TEAM = {
  'notes/SKILL.md': skill('notes'),
  'notes/scripts/count.py': 'import sys\n\nprint(len(sys.stdin.read()))\n',
  'clock/extension.json': '{"name": "clock"}\n',
  'clock/index.js': 'export const now = () => Date.now();\n',
  'kb/knowledge.yaml': 'embedding: text-embedding-3-small\nsensitivity: private\n',
  'kb/leave.md': '# Leave\n\nEverybody has 25 days of leave.\n',
  'kb/travel/trains.txt': 'Trains are booked in second class.\n',
  'crm.yaml':
    'entities:\n  Customer: { fields: { name: string } }\n  Order: { fields: { total: decimal } }\nrelations:\n  - { from: Order, to: Customer }\ntables:\n  customers: Customer\n  orders: Order\n',
  'plans.yaml': 'plans:\n  - goal: Count the orders\n    steps:\n      - sql: select count(*) from orders\n',
  'refund.json':
    '{"id": 17, "steps": [{"name": "pay", "tool": "refund", "args": {"id": 4}, "when": "total < 50"}]}\n',
  'sales.yaml': 'panels:\n  - { title: Sales, sql: "select sum(total) from orders where day > :since" }\n',
  'card.html': '<h1>Orders</h1>\n<p>They rose.</p>\n',
  'support/prompt.md': 'You answer questions about orders. Be brief.\n',
  'support/surety.yaml': `agent: support
user: owner
instructions: prompt.md
ingredients:
  - ../notes
  - ../clock
  - ../kb
  - ../crm.yaml
  - ../plans.yaml
  - ../refund.json
  - ../sales.yaml
  - ../card.html
tools:
  query: { sql: text }
  read_file: { effect: read, path: [path], data: public }
`,
  'pack.yaml': 'name: team\nagents: [support]\n',
};
export const PARTS = [
  'notes',
  'clock',
  'kb',
  'crm.yaml',
  'plans.yaml',
  'refund.json',
  'sales.yaml',
  'card.html',
];

export async function signTeam(catalog, files = TEAM) {
  const folder = lay(files);
  for (const name of [...PARTS, 'support', 'pack.yaml']) {
    const { badge, findings } = await catalog.sign(join(folder, name));
    if (badge !== 'signed') throw new Error(`${name}: ${JSON.stringify(findings)}`);
  }
  return folder;
}
