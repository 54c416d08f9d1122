// Announces each review that waits, as Standard Webhooks specifies, in a body that Slack reads too. It holds no arguments.

import { createHmac, hash } from 'node:crypto';
import { demand, messageOf } from '../formats/errors.ts';
import type { Keyring } from '../ledger/keyring.ts';
import { BREAKER, type OpenReview } from '../runtime/agent.ts';
import { deadline } from '../runtime/deadline.ts';
import { pendingReviews } from '../runtime/reviews.ts';
import { NOTICES } from '../runtime/weighing.ts';
import type { Site } from './route.ts';

type Opened = OpenReview['opened'];

const TIMEOUT_MS = 10_000;
/** Each retry waits twice as long as the last, up to this. */
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [1000, 3_600_000];
const PREFIX = 'whsec_';
const DONE = 'done';

/** The secret that receivers check signatures with. */
export function webhookSecret({ hash: keyed }: Pick<Keyring, 'hash'>): string {
  const secret =
    process.env.SURETY_WEBHOOK_SECRET ||
    PREFIX + hash('sha256', keyed('webhook 1') + keyed('webhook 2'), 'base64');
  demand(
    /^whsec_[A-Za-z\d+/]{32,}={0,2}$/.test(secret),
    'SURETY_WEBHOOK_SECRET must be `whsec_` and at least 24 bytes in base64',
  );
  return secret;
}

/** A model chooses tools' names. Slack would make a link or a mention of more than these characters. */
function plain(name = ''): string {
  return name.replace(/[^\p{L}\p{N}_ -]/gu, '_');
}

function announcementOf(
  { review: id, kind, tool, agent, found, time, class: gate }: Opened,
  site: string,
): object {
  const notice = Object.keys(NOTICES).find((each) => found?.[each]);
  const url = `${site}/#/inbox/${id}`;
  const what = notice
    ? NOTICES[notice]
    : kind === 'call'
      ? `has a held call to ${plain(tool)}`
      : `has ${kind === 'incident' ? 'an incident' : `a ${kind}`} to review, ${kind === 'proposal' ? 'of' : 'from'} ${plain(tool)}`;
  return {
    type: notice === BREAKER ? 'breaker.tripped' : `review.${kind}`,
    timestamp: new Date(time).toISOString(),
    text: `Surety: ${plain(agent)} ${what}. ${url}`,
    unfurl_links: false,
    data: { review: id, kind, agent, tool, class: gate, found, url },
  };
}

/** Delivers to one receiver, at least once, for as long as a review waits. */
export class Webhook {
  /** Its address is a secret, so logs and the board know it by this. */
  readonly name: string;
  readonly #url: string;
  readonly #site: Site;
  readonly #key: Buffer;
  /** By delivery, when it is next due. The board has the same, for whoever takes over. */
  #due = new Map<string, number>();

  constructor(url: string, site: Site) {
    demand(
      /^https?:$/.test(URL.parse(url)?.protocol ?? ''),
      "a webhook's URL must start with https:// or http://",
    );
    this.name = `webhook/${hash('sha256', site.ledger.vault.keyring.hash(url), 'hex').slice(0, 12)}`;
    [this.#url, this.#site] = [url, site];
    this.#key = Buffer.from(webhookSecret(site.ledger.vault.keyring).slice(PREFIX.length), 'base64');
  }

  /** Sends what is due. `site` is where people reach the console. */
  async announce(site: string): Promise<void> {
    const { ledger, closing } = this.#site;
    let waiting: Opened[] = [];
    await pendingReviews(ledger, (all) => {
      waiting = all;
      return [];
    });

    const due = new Map<string, number>();
    for (const opened of waiting) {
      const id = `${opened.review}-${opened.until}`;
      const known = this.#due.get(id) ?? 0;
      due.set(
        id,
        known > ledger.vault.sources.now() || closing.aborted ? known : await this.#attempt(id, opened, site),
      );
    }
    this.#due = due;
  }

  /** Gives the time at which the delivery is next due. */
  async #attempt(id: string, opened: Opened, site: string): Promise<number> {
    const { store, sources } = this.#site.ledger.vault;
    const key = `${this.name}/${id}`;
    const [posted] = await store.board.read(key, sources.now(), 1);
    if (String(posted?.value) === DONE) return opened.until;
    const [failures = 0, due = 0] = String(posted?.value ?? '0 0')
      .split(' ')
      .map(Number);
    if (due > sources.now()) return due;
    // A slow round can outlast the claim on the whole work, so each attempt has its own.
    if (
      !(await store.board.claim(
        `attempt/${key}/${failures}`,
        Buffer.from(sources.random(8)),
        sources.now(),
        sources.now() + 2 * TIMEOUT_MS,
      ))
    )
      return 0;

    const problem = await this.#send(id, JSON.stringify(announcementOf(opened, site)));
    const next = problem
      ? sources.now() + Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures)
      : opened.until;
    await store.board.post(key, Buffer.from(problem ? `${failures + 1} ${next}` : DONE), opened.until);
    if (problem) this.#site.log('webhook failed', { webhook: this.name, review: opened.review, problem });
    return next;
  }

  async #send(id: string, body: string): Promise<string | undefined> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac('sha256', this.#key).update(`${id}.${timestamp}.${body}`).digest('base64');
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${signature}`,
    };
    try {
      const signal = deadline(TIMEOUT_MS, this.#site.closing);
      const response = await fetch(this.#url, { method: 'POST', headers, body, redirect: 'manual', signal });
      await response.body?.cancel();
      return response.ok ? undefined : `status ${response.status}`;
    } catch (error) {
      return messageOf(error).replaceAll(this.#url, this.name);
    }
  }
}
