// Checks a whole ledger in one pass and in flat memory, and names each entry that is wrong.
import { type Checkpoint, openCheckpoint } from '../formats/checkpoint.ts';
import { type Entry, type Erasure, erases } from '../formats/entry.ts';
import { messageOf } from '../formats/errors.ts';
import type { PublicKey } from '../formats/keys.ts';
import { Frontier, leafHash, type Range } from '../formats/merkle.ts';
import { cutShort } from './chains.ts';
import { homeChain } from './keys.ts';
import type { Body, PlacedRow } from './store.ts';
import { entriesAre, nodeId, STORED_WIDTH } from './tree.ts';
import { bodyIn, opens, type Vault } from './vault.ts';

/** The result of checking a ledger or a receipt. */
export interface Verification {
  readonly ok: boolean;
  readonly entries: number;
  readonly problems: string[];
}

/** What a verifier brings from outside the home. */
export interface Trust {
  /** A signed note that was kept elsewhere. */
  readonly checkpoint?: string;
  /** The keys that must have signed. The default is the home's own. */
  readonly keys?: readonly PublicKey[];
}

const MAX_PROBLEMS = 100;
const MAX_LINKS = 50_000;

/** Verifies a ledger. Damage stops all effects, and a pass lets them go on. */
export async function verifyLedger(vault: Vault, trust: Trust = {}): Promise<Verification> {
  const { witness } = vault;
  const kept = witness.checkpoint;
  const disputed = witness.halt?.checkpoint;
  vault.reloadKeys();
  const own = vault.keyring.publicKeys;

  // A wrong key or a stranger's checkpoint fails the check, but is no sign that this ledger is damaged.
  const mistakes: string[] = [];
  if (trust.keys && !trust.keys.some(({ text }) => text === own[0]?.text)) {
    mistakes.push("the key that was given is not this ledger's current key");
  }
  const given = opened(trust.checkpoint, own, (problem) => mistakes.push(`of the one given, ${problem}`));

  const pass = new Pass(vault);
  const checkpoints = [
    opened(kept, own, (problem) => pass.report(`beside the key, ${problem}`)),
    opened(disputed, own, (problem) => pass.report(problem)),
    given,
  ];
  await pass.run(checkpoints.filter((checkpoint) => checkpoint !== undefined));

  const [first] = pass.problems;
  if (first === undefined) witness.resume();
  else witness.stop(first, given && pass.contradicted.has(given) ? given.note : disputed);

  const problems = [...mistakes, ...pass.problems];
  return { ok: problems.length === 0, entries: pass.entries, problems };
}

function opened(
  note: string | undefined,
  keys: readonly PublicKey[],
  report: (problem: string) => void,
): Checkpoint | undefined {
  try {
    return note === undefined ? undefined : openCheckpoint(note, keys);
  } catch (error) {
    report(messageOf(error));
    return undefined;
  }
}

class Pass {
  entries = 0;
  readonly problems = new Set<string>();
  readonly contradicted = new Set<Checkpoint>();
  readonly #vault: Vault;
  readonly #tree = new Frontier();
  /** The hash of the last entry on recently seen chains. Others are looked up. */
  readonly #links = new Map<string, string>();
  #next = 0;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  report(problem: string): void {
    this.problems.add(this.problems.size < MAX_PROBLEMS ? problem : 'and more');
  }

  async run(checkpoints: readonly Checkpoint[]): Promise<void> {
    const { store, witness } = this.#vault;
    const anchors = witness.anchored.map((chain) => ({ chain, anchor: witness.anchorOf(chain) }));
    const size = await store.size();
    let erasures = await this.#erasures();

    for await (const rows of this.#vault.pages(Number.MIN_SAFE_INTEGER, true)) {
      for (const row of rows) {
        const hash = this.#place(row, checkpoints);
        const entry = this.#vault.authenticate(row);
        if (!entry) {
          this.report(`entry ${row.position} was edited or forged`);
          continue;
        }
        if (entry.n > 0 && entry.prev !== this.#links.get(row.chain)) await this.#checkLink(row, entry);
        if (this.#links.size >= MAX_LINKS) this.#links.clear();
        this.#links.set(row.chain, hash);

        if (entry.body === undefined) continue;
        if (this.#hasBody(row, entry, bodyIn(row) ?? (await store.readBody(row.position)))) continue;
        const isErased = (): boolean =>
          erasures.some(([end, erased]) => row.position < end && erases(erased, entry));
        if (!isErased() && this.problems.size < MAX_PROBLEMS) erasures = await this.#erasures(); // One may be running.
        if (!isErased()) this.report(`the body of entry ${row.position} was removed`);
      }
      if (this.#next >= size) break;
    }

    for (const checkpoint of checkpoints) {
      if (checkpoint.size <= this.#next) continue;
      this.contradicted.add(checkpoint);
      this.report(
        `${entriesAre([this.#next, checkpoint.size])} missing: a checkpoint covers ${checkpoint.size}`,
      );
    }
    if (this.problems.size === 0) await this.#explain();
    for (const { chain, anchor } of anchors) await this.#checkAnchor(chain, anchor);
  }

  /** Adds a row to the tree, and gives its hash. */
  #place({ position, text }: PlacedRow, checkpoints: readonly Checkpoint[]): string {
    if (position > this.#next) this.report(`${entriesAre([this.#next, position])} missing`);
    this.#next = Math.max(this.#next, position + 1);
    this.entries += 1;

    const leaf = leafHash(text);
    this.#tree.push(leaf);
    for (const checkpoint of checkpoints) {
      if (checkpoint.size === position + 1 && !checkpoint.root.equals(this.#tree.root)) {
        this.contradicted.add(checkpoint);
      }
    }
    return leaf.toString('base64');
  }

  async #checkLink({ chain, position }: PlacedRow, { n, prev }: Entry): Promise<void> {
    const [before] = await this.#vault.store.readChain(chain, n - 1, 1);
    if (before && !this.#vault.authenticate(before)) return; // That row has its own problem.

    if (!before || leafHash(before.text).toString('base64') !== prev) {
      this.report(`entry ${position} does not follow the one before it in \`${chain}\``);
    } else if (before.position > position) {
      this.report(`entries ${position} and ${before.position} were reordered`);
    }
  }

  #hasBody({ position }: PlacedRow, entry: Entry, stored: Body | undefined): boolean {
    if (!stored) return false;
    const isSound = entry.record === 'digests' ? stored.body === null : opens(entry, stored);
    if (!isSound) this.report(`the body of entry ${position} was edited`);
    return true;
  }

  async #erasures(): Promise<[end: number, erased: Erasure][]> {
    const rows = await this.#vault.store.readChain(homeChain.name, 0, Number.MAX_SAFE_INTEGER);
    return rows.flatMap((row): [number, Erasure][] => {
      const entry = this.#vault.authenticate(row);
      return entry?.type === 'erase' ? [[row.position, entry.erased]] : [];
    });
  }

  async #checkAnchor(chain: string, anchor: number): Promise<void> {
    const { store } = this.#vault;
    if (anchor === 0 || (await store.readChain(chain, anchor - 1, 1)).length > 0) return;
    this.report(cutShort(chain, (await store.readChain(chain, 0, anchor)).length, anchor));
  }

  /** Every row is sound and in its chain's order, yet a root differs. The stored nodes narrow down where. */
  async #explain(): Promise<void> {
    const { store } = this.#vault;
    for (const { size } of this.contradicted) {
      const stored = size - (size % STORED_WIDTH);
      const moved: Range[] = [];
      for (let start = 0; start < stored; start += STORED_WIDTH) {
        const subtree = new Frontier();
        for (const { text } of await store.readRows(start, STORED_WIDTH)) subtree.push(leafHash(text));
        const range: Range = [start, start + STORED_WIDTH];
        if ((await store.readItem('node', nodeId(range)))?.equals(subtree.root) === false) moved.push(range);
      }
      for (const range of moved.length > 0 ? moved : [[0, size] as const]) {
        this.report(
          `${entriesAre(range)} not as the checkpoint at ${size} signed: some were reordered or replaced`,
        );
      }
    }
  }
}
