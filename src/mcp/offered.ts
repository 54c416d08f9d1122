// The tools that Surety itself offers an agent behind the proxy, with which it asks for changes to itself.
import * as z from 'zod';
import { messageOf } from '../formats/errors.ts';
import { isObject, type Json } from '../formats/json.ts';
import { PROPOSALS, type Proposal, type Proposed } from '../growth/proposal.ts';
import { PROPOSE } from '../growth/propose.ts';
import { SELF } from '../growth/self.ts';
import type { Turn } from '../runtime/turn.ts';

const PROPOSING = 'surety_propose_';
const OUTCOMES: Readonly<Record<Proposed['status'], string>> = {
  pending: 'The owner has been asked, and nothing changes until they approve it. Tell the user.',
  blocked: 'Surety blocked this proposal, and the owner was not asked:',
  paused: 'Proposals are paused, and this one was not kept:',
};

/** As `tools/list` gives them. */
export const OFFERED = [
  {
    name: 'surety_self',
    description:
      "Show your own instructions, your skills with their files, your tools' stages and what became of your proposals.",
    inputSchema: { type: 'object', properties: {} },
    annotations: { readOnlyHint: true },
  },
  ...Object.entries(PROPOSALS).map(([kind, schema]) => {
    const { description, $schema: _, ...inputSchema } = z.toJSONSchema(schema, { io: 'input' });
    return { name: PROPOSING + kind, description: `${description} The owner decides.`, inputSchema };
  }),
];

/** Runs one of them. The model is never given a review's id. */
export async function runOffered(
  turn: Turn,
  name: string,
  args: Json | undefined,
): Promise<{ text: string; isError: boolean }> {
  try {
    if (!name.startsWith(PROPOSING))
      return { text: JSON.stringify(await turn.gate.ask(SELF)), isError: false };
    const proposal = { ...(isObject(args) && args), kind: name.slice(PROPOSING.length) } as Proposal;
    const { status, problems, notes } = await turn.act(PROPOSE, proposal);
    return { text: [OUTCOMES[status], ...problems, ...notes].join('\n'), isError: status !== 'pending' };
  } catch (error) {
    return { text: `Surety: ${messageOf(error)}`, isError: true };
  }
}
