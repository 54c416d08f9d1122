import { type Erasure, erases } from '../formats/entry.ts';
import { homeChain } from './keys.ts';
import type { Ledger } from './ledger.ts';

/** Deletes the bodies that an erasure covers, and says how many. Entries stay, so every proof still verifies. */
export async function eraseBodies(ledger: Ledger, erased: Erasure): Promise<number> {
  const { vault } = ledger;

  // Recorded first, so that verification can tell an erased body from one that somebody removed.
  const n = await ledger.step([homeChain], (page) => {
    page.sync();
    return page.append(homeChain, {}, { type: 'erase', erased });
  });
  const [{ position: end } = { position: 0 }] = await vault.store.readChain(homeChain.name, n, 1);

  let count = 0;
  for await (const rows of vault.pages(0)) {
    const covered = rows
      .map((row) => vault.read(row))
      .filter(({ position, entry }) => position < end && erases(erased, entry));
    if (covered.length > 0) count += await vault.store.deleteBodies(covered.map(({ position }) => position));
    await ledger.step([], (page) => {
      for (const { entry } of covered) if (entry.type === 'pseudonym') page.release(entry.kept);
    });
    if (rows.some((row) => row.position >= end)) break;
  }

  await vault.store.scrub();
  return count;
}
