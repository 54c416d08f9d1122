import { conversationChain, entryHash } from '../formats/entry.ts';
import { SuretyError } from '../formats/errors.ts';
import { type Evidence, formatReceipt, MAX_RECEIPT_LENGTH } from '../formats/receipt.ts';
import type { Ledger } from './ledger.ts';
import type { Placed, Vault } from './vault.ts';
import { damaged } from './witness.ts';

/** The receipt of a sealed turn, given the entry that starts it. */
export async function issueReceipt(ledger: Ledger, start: Placed, { bodies = true } = {}): Promise<string> {
  const { vault } = ledger;
  const entries = await entriesOfTurn(vault, start);
  const proofs = await ledger.tree.prove(entries, await ledger.checkpoint());

  const evidence: Evidence[] = [];
  let length = 0;
  for (const [index, placed] of entries.entries()) {
    // A turn that overlapped this one is in the receipt to keep the chain whole. Its text is not this turn's to show.
    const isShown = bodies && (placed.entry.turn === start.entry.turn || placed.entry.type === 'answer');
    const item = {
      entry: placed.text,
      proof: proofs[index] ?? '',
      ...(isShown ? await vault.bodyOf(placed) : {}),
    };
    evidence.push(item);

    length += formatReceipt([item]).length;
    if (length > MAX_RECEIPT_LENGTH) {
      throw new SuretyError('bad-input', `the receipt would be over ${MAX_RECEIPT_LENGTH} characters`, {
        help: 'Leave the bodies out, with `--no-bodies`.',
      });
    }
  }
  return formatReceipt(evidence);
}

async function entriesOfTurn(vault: Vault, { entry: start }: Placed): Promise<Placed[]> {
  const entries = new Map<number, Placed>();

  for await (const placed of vault.chain(conversationChain(start.conversation), start.n)) {
    const { entry } = placed;
    entries.set(placed.position, placed);

    if (entry.type === 'call' && entry.review && entry.answer) {
      const answer = (await vault.find(entry.review)).find(({ text }) => entryHash(text) === entry.answer);
      if (!answer) throw vault.witness.stop(`the answer that entry ${placed.position} cites is missing`);
      entries.set(answer.position, answer);
    }
    if (entry.type === 'seal' && entry.turn === start.turn) {
      const verdict = (await vault.find(start.turn ?? '')).filter((each) => each.entry.type === 'verdict');
      return [...entries.values(), ...verdict].sort((a, b) => a.position - b.position);
    }
  }
  throw damaged(`turn ${start.turn} has no seal`);
}
