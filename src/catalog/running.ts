// The badges of an agent that is running.
import type { Integrity, Provenance } from '../formats/codes.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { everythingIn, readArtefact } from './artefact.ts';
import { badgeOf } from './badge.ts';
import { withStatement } from './locate.ts';
import { publishersOf } from './register.ts';

/** What an agent is made of now. */
export interface Composed {
  readonly integrity: Integrity;
  /** By the path of each knowledge folder. */
  readonly knowledge: ReadonlyMap<string, Omit<Provenance, 'sensitivity'>>;
  /** How much had to be read. */
  readonly files: number;
  readonly bytes: number;
}

/** Reads an agent: its policy as that was loaded, and its other files as they are. */
export async function compose({ source }: Policy, ledger: Pick<Ledger, 'step' | 'vault'>): Promise<Composed> {
  const agent = await readArtefact({ kind: 'agent', ...withStatement(source.path) }, source.text);
  const { digest, badge, parts = [] } = badgeOf(agent, await publishersOf(ledger));

  const knowledge = new Map<string, Omit<Provenance, 'sensitivity'>>();
  for (const part of parts) {
    if (part.kind === 'knowledge')
      knowledge.set(part.path, {
        digest: part.digest,
        badge: part.badge,
        signed: Date.parse(part.time ?? '') || undefined,
      });
  }
  const files = everythingIn(agent).flatMap((each) => each.files);
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  return { integrity: { composition: digest, badge }, knowledge, files: files.length, bytes };
}
