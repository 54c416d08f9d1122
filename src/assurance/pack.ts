// The audit pack: one signed statement about a ledger as it stands, and a page that shows it.
import { hash } from 'node:crypto';
import { PACK_TYPE } from '../formats/evidence.ts';
import { signStatement } from '../formats/statement.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { type Control, controlsOf } from './controls.ts';
import { gather } from './gather.ts';
import { pageOf } from './page.ts';

/** The texts of a pack's two files, and its control map. */
export interface AuditPack {
  readonly bundle: string;
  readonly page: string;
  readonly controls: readonly Control[];
}

/** Makes a pack. Its subject is the ledger's root, and it holds the digest of its page. */
export async function auditPack(ledger: Ledger, policies: readonly Policy[]): Promise<AuditPack> {
  const { origin, size, root, note } = await ledger.checkpoint();
  const gathered = await gather(ledger, policies, size);
  const controls = controlsOf(gathered);
  const contents = {
    made: new Date(ledger.vault.sources.now()).toISOString(),
    checkpoint: note,
    controls,
    ...gathered,
  };
  const page = pageOf(contents);
  const predicate = { ...contents, page: hash('sha256', page, 'hex') };
  const statement = { name: origin, digest: root.toString('hex'), type: PACK_TYPE, predicate };
  return { bundle: signStatement(statement, ledger.vault.keyring.signer), page, controls };
}
