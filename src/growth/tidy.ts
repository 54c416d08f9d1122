// Tidying memories. It only writes entries in the ledger, so no store loses anything.
import type { MemoryCodes } from '../formats/codes.ts';
import { SuretyError } from '../formats/errors.ts';
import { isObject, parsedJson } from '../formats/json.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { demandAgent } from '../runtime/controls.ts';
import {
  ageOf,
  chainOfMemory,
  isArchived,
  latestOf,
  MEMORY_CHAINS,
  type Version,
  type Versions,
} from '../runtime/versions.ts';
import { DAY } from '../scoring/trace.ts';

/** What to tidy. */
export interface TidyOptions {
  readonly agent?: string;
  /** Says what it would do. */
  readonly dryRun?: boolean;
  /** The id of a tidying to take back. */
  readonly undo?: string;
}

/** What was done to one value. Its key is absent once the conversation that wrote it has been erased. */
export interface Tidied {
  readonly agent: string;
  readonly key?: string;
  readonly change: 'archived' | 'merged' | 'skipped' | 'restored';
  readonly into?: string;
}

/** One tidying. It has no id unless it changed something. */
export interface Tidying {
  readonly id?: string;
  readonly changes: readonly Tidied[];
}

type Keyed = Version & { readonly key: string };
type Change = { readonly change: Tidied['change']; readonly of: Keyed; readonly into?: Keyed };

/** A value that was read by its key this lately is in use. */
const IN_USE = 7 * DAY;
const ID_BYTES = 4;
const OPERATIONS: Partial<Record<Tidied['change'], MemoryCodes['operation']>> = {
  archived: 'archive',
  merged: 'archive',
  restored: 'restore',
};

function changesIn(versions: Versions, now: number, undo?: string): Change[] {
  const all = [...versions.keys()].flatMap((key) => {
    const latest = latestOf(versions, key);
    return latest ? { ...latest, key } : [];
  });
  if (undo !== undefined)
    return all.flatMap((of) => (of.archived?.tidy === undo ? { change: 'restored', of } : []));

  // The latest of some duplicates stands for the rest.
  const kept = new Map<string, Keyed>();
  const live = all.filter(
    (each) => each.stored !== undefined && !each.quarantine && !isArchived(versions, each),
  );
  return live
    .sort((a, b) => b.n - a.n)
    .flatMap((of): Change | [] => {
      const into = of.stated ? undefined : kept.get(of.alike ?? '');
      const { stale } = ageOf(of, now);
      if (of.alike && !into && !stale) kept.set(of.alike, of);
      if (!into && !stale) return [];
      if (now - (of.used ?? Number.NEGATIVE_INFINITY) < IN_USE) return { change: 'skipped', of };
      return { change: into ? 'merged' : 'archived', of, into };
    });
}

/** A key is in the body of the entry that wrote it. */
async function keyOf(
  { vault }: Ledger,
  { name }: Chain,
  version: Keyed | undefined,
): Promise<string | undefined> {
  const [row] = version ? await vault.store.readChain(name, version.n, 1) : [];
  const body = parsedJson((row && (await vault.bodyOf(vault.read(row)))?.body) ?? '');
  return isObject(body) ? String(body.key) : undefined;
}

/** Archives what is stale, and merges duplicates, in every memory. */
export async function tidy(
  ledger: Ledger,
  { agent: only, dryRun, undo }: TidyOptions = {},
): Promise<Tidying> {
  const { vault } = ledger;
  if (only !== undefined) await demandAgent(ledger, only);
  const id = vault.sources.random(ID_BYTES);
  const changes: Tidied[] = [];

  for (const name of await vault.store.listChains(MEMORY_CHAINS)) {
    const chain = chainOfMemory(name.slice(MEMORY_CHAINS.length));
    const [first] = await vault.store.readChain(name, 0, 1);
    const agent = (first && vault.read(first).entry.agent) ?? '';
    if (agent !== (only ?? agent)) continue;

    const done = await ledger.step([chain], (page) => {
      const found = changesIn(page.state(chain), page.now, undo);
      for (const { change, of, into } of dryRun ? [] : found) {
        const operation = OPERATIONS[change];
        if (operation)
          page.append(
            chain,
            { agent },
            { type: 'memory', operation, key: of.key, tidy: undo ?? id, into: into?.key },
          );
      }
      return found;
    });
    for (const { change, of, into } of done)
      changes.push({
        agent,
        key: await keyOf(ledger, chain, of),
        change,
        into: await keyOf(ledger, chain, into),
      });
  }

  if (undo !== undefined && changes.length === 0)
    throw new SuretyError('not-found', `the tidying \`${undo}\` has nothing archived`, {
      help: '`surety log --all` shows each tidying, with its id.',
    });
  const isChanged = !dryRun && undo === undefined && changes.some(({ change }) => change !== 'skipped');
  return { id: isChanged ? id : undefined, changes };
}
