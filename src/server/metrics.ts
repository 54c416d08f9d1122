// Metrics for Prometheus. Counters are this server's own, and gauges are of the whole ledger.
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { pendingReviews } from '../runtime/reviews.ts';
import type { Site } from './route.ts';

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10];

/** One server's metrics. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #requests = new Histogram({
    ...this.#named('request_seconds', 'How long requests took', 'route', 'status'),
    buckets: SECONDS,
  });
  readonly #decisions = new Counter(
    this.#named('decisions_total', 'Calls decided through the API', 'agent', 'decision'),
  );
  readonly #authority = new Gauge(this.#named('authority', "Each agent's authority", 'agent'));
  readonly #health = new Gauge(
    this.#named('health', "The share of each agent's latest turns that passed", 'agent'),
  );
  readonly #reviews = new Gauge(this.#named('reviews_pending', 'Reviews that wait for a person', 'kind'));
  readonly #entries = new Gauge(this.#named('entries', 'The size of the ledger'));

  constructor() {
    collectDefaultMetrics({ register: this.#registry });
  }

  answered(route: string, status: number, ms: number): void {
    this.#requests.observe({ route, status }, ms / 1000);
  }

  decided(agent: string, decision: string): void {
    this.#decisions.inc({ agent, decision });
  }

  async report({ home, ledger }: Site): Promise<Response> {
    for (const { agent, authority, health } of await home.agents()) {
      this.#authority.set({ agent }, authority);
      if (health !== undefined) this.#health.set({ agent }, health);
    }
    await pendingReviews(ledger, (all) => {
      this.#reviews.reset();
      for (const { kind } of all) this.#reviews.inc({ kind });
      return [];
    });
    this.#entries.set(await ledger.vault.store.size());
    return new Response(await this.#registry.metrics(), {
      headers: { 'content-type': this.#registry.contentType },
    });
  }

  #named(name: string, help: string, ...labelNames: string[]) {
    return { name: `surety_${name}`, help, labelNames, registers: [this.#registry] };
  }
}
