// Background work. Each piece is claimed through the database for a few seconds at a time, so that one server does it,
// and another takes over if that one dies. Doing a piece twice does no harm.
import { setTimeout } from 'node:timers/promises';
import { packages } from '../catalog/packages.ts';
import { messageOf } from '../formats/errors.ts';
import { importSpans } from './otlp.ts';
import type { Site } from './route.ts';
import type { Webhook } from './webhooks.ts';

const TICK_MS = 250;
const CLAIM_MS = 5000;
/** With nothing new in the ledger, work is looked for this often. */
const IDLE_MS = 1000;

interface Piece {
  running?: Promise<void>;
  /** Whether this server has the claim, and until when it need not ask again. */
  isOurs: boolean;
  until: number;
}

/** One server's share of the work. */
export class Worker {
  readonly #site: Site;
  readonly #self: Buffer;
  readonly #pieces = new Map<string, Piece>();

  constructor(site: Site) {
    this.#site = site;
    this.#self = Buffer.from(site.ledger.vault.sources.random(8));
  }

  /** Works until the server stops. */
  async run(webhooks: readonly Webhook[], url: string): Promise<void> {
    const { ledger, served, closing, log } = this.#site;
    const { store, sources } = ledger.vault;
    let [size, looked] = [-1, 0];

    while (await setTimeout(TICK_MS, true, { signal: closing }).catch(() => false)) {
      try {
        const latest = await store.size();
        if (latest === size && performance.now() - looked < IDLE_MS) continue;
        [size, looked] = [latest, performance.now()];

        await ledger.step([packages], (page) => served.follow(page));
        for (const agent of served.names)
          await this.#do(`score/${agent}`, async () => (await served.gate(agent)).verdicts?.catchUp());
        for (const webhook of webhooks) await this.#do(webhook.name, () => webhook.announce(url));
        await this.#do('spans', () => importSpans(this.#site).then(() => store.board.sweep(sources.now())));
        // A server that died may have left entries unsigned.
        await this.#do('tree', async () => {
          if ((ledger.tree.kept()?.size ?? 0) < size) await ledger.checkpoint();
          await setTimeout(CLAIM_MS, undefined, { signal: closing }).catch(() => {});
        });
      } catch (error) {
        log('work failed', { problem: messageOf(error) });
        await setTimeout(IDLE_MS);
      }
    }

    for (const [name, { running, isOurs }] of this.#pieces) {
      await running;
      if (isOurs) await store.board.claim(`work/${name}`, this.#self, 0, 0).catch(() => {});
    }
  }

  /** Starts a piece, unless it is under way or is another server's. */
  async #do(name: string, work: () => Promise<unknown>): Promise<void> {
    const { store, sources } = this.#site.ledger.vault;
    const piece = this.#pieces.get(name) ?? { isOurs: false, until: 0 };
    this.#pieces.set(name, piece);
    if (performance.now() >= piece.until) {
      piece.isOurs = await store.board.claim(
        `work/${name}`,
        this.#self,
        sources.now(),
        sources.now() + CLAIM_MS,
      );
      piece.until = performance.now() + (piece.isOurs ? CLAIM_MS / 2 : IDLE_MS);
    }
    if (!piece.isOurs || piece.running) return;

    const failed = async (error: unknown): Promise<void> => {
      this.#site.log('work failed', { work: name, problem: messageOf(error) });
      await setTimeout(IDLE_MS);
    };
    piece.running = work()
      .then(() => {}, failed)
      .finally(() => {
        piece.running = undefined;
      });
  }
}
