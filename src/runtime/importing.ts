// Writes turns from elsewhere into the ledger. They are marked as imported: nothing in them was decided here.
import { hash } from 'node:crypto';
import type { Stamp } from '../formats/entry.ts';
import { grouped } from '../formats/sorted.ts';
import { countsOf, detect } from '../guards/scan.ts';
import type { Imported } from '../imports/reader.ts';
import type { Page } from '../ledger/batch.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { type Trace, textOf } from '../scoring/trace.ts';
import { bodyOf, codeOf } from './body.ts';
import { chainOfConversation } from './conversation.ts';
import { loadPolicy } from './load.ts';
import { chainOfRecord, enrol, Verdicts } from './verdicts.ts';

const ID_LENGTH = 16;
/** How many turns are written, and then scored, at a time. */
const BATCH = 256;

function append(page: Page, stamp: Stamp, trace: Trace, { unseen: labels }: Policy): void {
  const chain = chainOfConversation(stamp.conversation ?? '');
  const { message, answer, calls, documents, grounding, start, end, tokens, outcome } = trace;
  const bare = trace.isBare || undefined;
  page.append(
    chain,
    stamp,
    { type: 'turn', labels, imported: true, at: start, bare },
    message === undefined ? message : bodyOf({ message }),
  );

  for (const { tool, args = null, result, outcome, start: at, end } of calls) {
    const ms = at === undefined || end === undefined ? undefined : end - at;
    page.append(
      chain,
      stamp,
      { type: 'input', source: codeOf(tool), labels, ungoverned: true, outcome, at, ms },
      bodyOf({ content: { args, result } }),
    );
  }
  if (documents) page.append(chain, stamp, { type: 'retrieval', count: documents.length });
  for (const { source, content, score } of documents ?? [])
    page.append(
      chain,
      stamp,
      { type: 'input', source: codeOf(source), labels, document: { score } },
      bodyOf({ content }),
    );

  const findings = detect(['secret', 'toxicity'], textOf(answer), { channel: 'answer' });
  if (findings.length > 0)
    page.append(chain, stamp, {
      type: 'screen',
      channel: 'answer',
      found: countsOf(findings),
      action: 'recorded',
    });
  if (grounding) page.append(chain, stamp, { type: 'ground', ...grounding });
  page.append(
    chain,
    stamp,
    { type: 'seal', outcome, tokens, at: end },
    answer === undefined ? answer : bodyOf({ answer }),
  );
}

/** Writes a turn under a policy's agent, unless it is there already. True if it was new. */
async function importTurn(
  ledger: Ledger,
  policy: Policy,
  { conversation: source, key, trace }: Imported,
  from: number,
): Promise<boolean> {
  const { agent } = policy;
  const idOf = (...parts: string[]): string =>
    hash('sha256', ledger.vault.keyring.hash(['import', agent, ...parts].join('\n')), 'hex').slice(
      0,
      ID_LENGTH,
    );
  const stamp: Stamp = {
    agent,
    conversation: `imported-${idOf(source)}`,
    turn: idOf(source, key),
    record: policy.record === 'digests' ? 'digests' : undefined,
  };
  const chain = chainOfConversation(stamp.conversation ?? '');

  return ledger.step([chain, chainOfRecord(agent)], (page) => {
    if (page.state(chain).seen.has(stamp.turn ?? '')) return false;
    enrol(page, policy, from);
    append(page, stamp, trace, policy);
    return true;
  });
}

/** Records and scores turns, a batch at a time. It asks no judge. */
export class Importer {
  readonly counts = { imported: 0, known: 0 };
  readonly #ledger: Ledger;
  readonly #policy: Policy | undefined;
  readonly #agents = new Map<string, { policy: Policy; verdicts: Verdicts }>();
  readonly #waiting: Imported[] = [];

  /** With no policy, each turn goes under the agent that it names, of which nothing special is expected. */
  constructor(ledger: Ledger, policy?: Policy) {
    this.#ledger = ledger;
    this.#policy = policy;
  }

  async add(turns: readonly Imported[]): Promise<void> {
    for (const turn of turns) if (this.#waiting.push(turn) >= BATCH) await this.flush();
  }

  async flush(): Promise<void> {
    const turns = this.#waiting.splice(0);
    const from = await this.#ledger.vault.store.size();
    for (const [name, own] of grouped(turns, ({ trace }) => trace.agent)) {
      const { policy, verdicts } = await this.#agentOf(name);
      for (const isNew of await Promise.all(own.map((turn) => importTurn(this.#ledger, policy, turn, from))))
        this.counts[isNew ? 'imported' : 'known'] += 1;
      await verdicts.catchUp();
    }
  }

  async #agentOf(agent: string): Promise<{ policy: Policy; verdicts: Verdicts }> {
    const known = this.#agents.get(agent);
    if (known) return known;
    const policy =
      this.#policy ?? (await loadPolicy(agent === 'claude-code' ? { extends: agent } : { agent }));
    const made = { policy, verdicts: new Verdicts(this.#ledger, policy) };
    this.#agents.set(agent, made);
    return made;
  }
}
