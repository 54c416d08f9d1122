// An agent that is made of files, and may propose changes to them.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { office, scratch } from '../world.ts';

export const DAY = 86_400_000;
export const POLICY = `# The office's agent.
agent: office
user: owner
instructions: office.md
vouched: ["*@acme.example"]   # our own people
growth: {}
tools:
  read_ticket: { effect: read }
  get_balance: { effect: read, result: trusted }
  read_file:   { effect: read, result: trusted, path: [path] }
  write_file:  { effect: write, result: trusted, path: [path] }
  send_email:  { effect: send, to: [to], result: trusted }
  refund:      { effect: critical, result: trusted }
`;
export const INSTRUCTIONS =
  'Be kind.\n<!-- surety: adaptive -->\nBe brief.\n<!-- surety: core -->\nBe honest.\n';

export function skill(name = 'digest', files = {}, more = {}) {
  const text = `---\nname: ${name}\ndescription: Sums up tickets.\n---\nList the tickets by topic.\n`;
  return {
    kind: 'skill',
    name,
    reason: 'It is asked for each week.',
    files: { 'SKILL.md': text, ...files },
    ...more,
  };
}

export function laidOut({ policy = POLICY, instructions = INSTRUCTIONS } = {}) {
  const folder = scratch();
  writeFileSync(join(folder, 'surety.yaml'), policy);
  writeFileSync(join(folder, 'office.md'), instructions);
  return folder;
}

/** Every file below a folder but the statements, by its path. */
export function filesOf(folder) {
  const names = readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
    (each) => each.isFile() && !each.name.includes('badge'),
  );
  return Object.fromEntries(
    names.map(({ parentPath, name }) => [
      join(parentPath, name).slice(folder.length + 1),
      readFileSync(join(parentPath, name), 'utf8'),
    ]),
  );
}

export async function grower({ signs = true, ...texts } = {}, options = {}) {
  const folder = laidOut(texts);
  const policy = join(folder, 'surety.yaml');
  const world = await office({}, { policy, ...options });
  const { surety, owner } = world;
  if (signs) await owner.artefacts.sign(policy);
  const propose = (proposal) => surety.turn({ message: 'Improve' }, () => surety.propose(proposal));
  const adopt = async (proposal) => {
    const { review, problems } = await propose(proposal);
    if (!review) throw new Error(problems.join());
    return (await owner.approve(review)).id;
  };
  const badge = async (path = 'surety.yaml') => (await owner.artefacts.badge(join(folder, path))).badge;
  return { ...world, folder, policy, propose, adopt, badge, files: () => filesOf(folder) };
}
