import { roleFor } from '../formats/evidence.ts';
import type { PublicKey } from '../formats/keys.ts';
import type { Pin } from '../ledger/keys.ts';

/** The keys that a home believes about a file of evidence: its own, and those pinned in a role that signs such files. */
export async function keysBelieved(
  home: { keys(): PublicKey[] | Promise<PublicKey[]>; pins(): Promise<Pin[]> },
  text: string,
): Promise<PublicKey[]> {
  const wanted = roleFor(text);
  const pinned = (await home.pins()).filter(({ roles }) => roles.includes(wanted));
  return [...(await home.keys()).slice(0, 1), ...pinned.map(({ key }) => key)];
}
