// Releases, through a server.
import type { Line, Patience } from '../client/line.ts';
import { everything } from '../library/owner.ts';
import type { Platform } from './platform.ts';

const BUSY = [429, 502, 503];
const [MAX_WAITS, MAX_WAIT_SECONDS, UPLOAD_SECONDS] = [8, 60, 300];
const part = encodeURIComponent;

/** As long as the server asks, or else 2, 4, 8 seconds and on: at most a minute at a time, and eight times in all. */
export const patiently: Patience = (status, retryAfter = '', attempt) => {
  if (!BUSY.includes(status) || attempt > MAX_WAITS) return undefined;
  const asked = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
  return 1000 * Math.min(Number.isNaN(asked) ? 2 ** attempt : Math.max(asked, 0), MAX_WAIT_SECONDS);
};

/** A server's releases. Debts are written over a line of their own. */
export function platformAt(line: Line, ledger = line): Platform {
  return {
    terms: () => line.ask('GET /v1/operator/terms'),
    publishers: (digest) => line.ask(`GET /v1/operator/publishers/${part(digest)}`),
    records: (agent) => everything(line, `/v1/operator/records/${part(agent)}`),
    deployments: async () => (await everything<never>(line, '/v1/operator/deployments')).reverse(),
    archive: (digest) => line.bytes(`GET /v1/operator/packages/${part(digest)}`),
    passage: (digest) => line.ask(`GET /v1/audits/${part(digest)}`),
    debts: async () => (await everything<never>(ledger, '/v1/operator/debt/items')).reverse(),
    pinChecklist: (checklist) => line.ask('POST /v1/operator/checklist', { checklist }),
    fileRecord: (record) => line.ask('POST /v1/operator/records', { record }),
    fileReport: (report) => line.ask('POST /v1/operator/audits', { report }),
    fileDebt: (item) => ledger.ask('POST /v1/operator/debt/items', item),
    transition: (n, transition) => ledger.ask(`POST /v1/operator/debt/${n}/transition`, transition),
    deploy: (env, archive) =>
      line.ask(`POST /v1/operator/deployments?env=${env}`, archive, {
        type: 'application/gzip',
        seconds: UPLOAD_SECONDS,
      }),
  };
}
