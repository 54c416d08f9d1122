import { SuretyError } from '../formats/errors.ts';
import { type Placed, refOf, type Vault } from '../ledger/vault.ts';

const ID = /^[0-9a-f]{4,32}$/;

/** The entries of the one turn or review whose id is, or starts with, `id`. */
export async function findById(
  vault: Vault,
  id: string,
  kinds: readonly ('turn' | 'review')[],
): Promise<[Placed, ...Placed[]]> {
  const what = kinds.join(' or ');
  const prefix = String(id).trim().toLowerCase();
  if (!ID.test(prefix)) {
    throw new SuretyError('bad-input', `\`${id}\` is not the id of a ${what}`, {
      help: 'Give the id, or at least its first four characters.',
    });
  }

  const found = await vault.find(prefix);
  const [first, ...rest] = found.filter(({ entry }) =>
    'review' in entry ? kinds.includes('review') : entry.type === 'turn' && kinds.includes('turn'),
  );
  if (!first) {
    throw new SuretyError('not-found', `there is no ${what} \`${id}\` in \`${vault.folder}\``, {
      help: 'Check that SURETY_HOME is the same here as where the agent runs.',
    });
  }
  if (rest.some(({ entry }) => refOf(entry) !== refOf(first.entry))) {
    throw new SuretyError('bad-input', `more than one ${what} starts with \`${id}\``, {
      help: 'Give more of the id.',
    });
  }
  return [first, ...rest];
}

/** What a conversation is called on a server, where no agent can name another's. */
export function conversationOf(agent: string, id: string): string {
  const prefix = `${agent.replace(/[%:]/g, encodeURIComponent)}:`;
  return id.startsWith(prefix) ? id : prefix + id;
}
