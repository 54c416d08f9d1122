// What an agent may know of itself: its instructions as they stand today, its skills, and what became of its proposals.
import { basename } from 'node:path';
import { badgeOf } from '../catalog/badge.ts';
import { bytesOf } from '../catalog/files.ts';
import { publishersOf } from '../catalog/register.ts';
import { type BadgeState, isText } from '../formats/badge.ts';
import { demand } from '../formats/errors.ts';
import { liveOn, promptOf, type Region, regionsOf, sizeOf } from '../policy/instructions.ts';
import type { Policy } from '../policy/policy.ts';
import { type AgentReport, dateOf, reportIn } from '../runtime/explaining.ts';
import type { Query } from '../runtime/gate.ts';
import type { GrowthEvent } from '../runtime/growth.ts';
import { presence } from '../runtime/presence.ts';
import { DAY } from '../scoring/trace.ts';
import { pathOf, plain, readAgent, skillsOf, textAt } from './makeup.ts';

/** An agent's instructions. */
export interface Instructions {
  /** What its model is to be given: no markers, and no experiment that has expired. */
  readonly text: string;
  readonly regions: readonly Omit<Region, 'marker'>[];
  /** How many characters of its budget are left. */
  readonly room?: number;
}

/** An agent, as it can see itself. */
export interface Self {
  readonly instructions?: Instructions;
  /** Each with the texts among its files, by path. */
  readonly skills: readonly {
    readonly name: string;
    readonly badge: BadgeState;
    readonly files: Readonly<Record<string, string>>;
  }[];
  readonly tools: AgentReport['tools'];
  readonly proposals: readonly Pick<GrowthEvent, 'time' | 'of' | 'outcome'>[];
}

const LATEST = 20;

/** A policy's instructions, as they stand at some time. */
export async function instructionsOf(
  { source, written, growth }: Policy,
  now: number,
): Promise<Instructions> {
  demand(written.instructions !== undefined, 'the policy names no `instructions`');
  const agent = await readAgent(source.path, source.text);
  const text = textAt(pathOf({ agent, folder: '' }, { part: 'instructions' }));
  demand(text !== null, `the instructions \`${written.instructions}\` do not exist`);
  const live = liveOn(dateOf(Math.floor(now / DAY)), regionsOf(plain(text), written.instructions));
  return {
    text: promptOf(live),
    regions: live.flatMap(({ marker, ...region }) => (marker || region.text ? region : [])),
    room: growth && Math.max(0, growth.budget - sizeOf(live)),
  };
}

/** Gives an agent's instructions. */
export const INSTRUCTIONS: Query<Instructions> = {
  name: 'instructions',
  run: ({ policy, books }) => instructionsOf(policy, books.now()),
};

/** Gives all that it can see of itself. */
export const SELF: Query<Self> = {
  name: 'self',
  async run(gate) {
    await gate.follow();
    const { policy, agent, books } = gate;
    const { vault, step } = books;
    demand(vault !== undefined, 'this needs a ledger');
    const publishers = await publishersOf({ vault, step });
    const { tools, growth } = await step([agent, presence], (page) => reportIn(page, policy.agent));
    const skills = skillsOf(await readAgent(policy.source.path, policy.source.text)).map((skill) => {
      const files = skill.files.flatMap((file) => (file.fault ? [] : [[file.name, bytesOf(file)] as const]));
      const texts = files.flatMap(([name, bytes]) => (isText(bytes) ? [[name, bytes.toString()]] : []));
      return {
        name: basename(skill.path),
        badge: badgeOf(skill, publishers).badge,
        files: Object.fromEntries(texts),
      };
    });
    return {
      instructions: policy.written.instructions === undefined ? undefined : await gate.ask(INSTRUCTIONS),
      skills,
      tools,
      // A name is the model's own text, and would carry it out of the conversation that wrote it with no label.
      proposals: growth
        .filter(({ cause }) => !cause)
        .slice(-LATEST)
        .map(({ time, of, outcome }) => ({ time, of, outcome })),
    };
  },
};
