// An incident as a timeline. It is worked out from the ledger each time, so an erasure reaches it.
import { causeOf } from '../authority/causes.ts';
import { conversationChain, type Entry } from '../formats/entry.ts';
import { demand } from '../formats/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Placed, Vault } from '../ledger/vault.ts';
import { chainOfAgent } from '../runtime/agent.ts';
import { reportOn } from '../runtime/explaining.ts';
import { type Paged, searchBack, textsOf } from '../runtime/finding.ts';
import { findTurn, logged } from '../runtime/history.ts';
import { findById } from '../runtime/ids.ts';
import { DAY } from '../scoring/trace.ts';
import { bringsUntrusted, type Step, stepOf } from './steps.ts';

/** What led to an incident, and what came of it. */
export interface Postmortem {
  readonly id: string;
  readonly agent: string;
  /** ISO 8601. */
  readonly time: string;
  /** What was found, as `kind/type`, and where. */
  readonly found: readonly string[];
  readonly source: string;
  /** The calls with an effect that followed it: those that ran, and those that did not. */
  readonly ran: number;
  readonly stopped: number;
  readonly steps: readonly Step[];
  /** Whether more happened than is shown. */
  readonly isCut: boolean;
}

type Incident = Entry & { type: 'review' };

/** The most entries that are read of the conversations, and of the agent's own chain. */
const MAX_ENTRIES = 2000;

/** The incident's turn, all that followed in its conversation, and the turns that those delegated. Before them, where untrusted text first came in. */
async function conversationOf(
  vault: Vault,
  { turn }: Incident,
): Promise<{ entries: Placed[]; isCut: boolean }> {
  if (turn === undefined) return { entries: [], isCut: false };
  const start = await findTurn(vault, turn);
  const entries: Placed[] = [];
  for await (const placed of vault.chain(conversationChain(start.entry.conversation))) {
    if (placed.entry.n >= Math.min(start.entry.n, MAX_ENTRIES)) break;
    if (bringsUntrusted(placed.entry) && entries.push(placed)) break;
  }

  const starts = [start.entry];
  for (const { conversation, n, turn: own } of starts) {
    for await (const placed of vault.chain(conversationChain(conversation), n)) {
      const { entry } = placed;
      if (entries.length >= MAX_ENTRIES) return { entries, isCut: true };
      if (own !== turn && entry.turn !== own) continue;
      entries.push(placed);
      const delegate =
        entry.type === 'delegate' ? await findTurn(vault, entry.to).catch(() => undefined) : undefined;
      if (delegate && delegate.entry.conversation !== start.entry.conversation) starts.push(delegate.entry);
      if (own !== turn && entry.type === 'seal') break;
    }
  }
  return { entries, isCut: false };
}

/** What people made of the incident and of the calls that were held; and within a day, a freeze, a reset, and its conversation's proposals. */
async function decisionsOn(vault: Vault, incident: Incident, entries: readonly Placed[]): Promise<Placed[]> {
  const reviews = new Set([
    incident.review,
    ...entries.flatMap(({ entry }) => (entry.type === 'call' && entry.review) || []),
  ]);
  const decisions = (await Promise.all([...reviews].map((id) => vault.find(id)))).flat();
  for await (const placed of vault.chain(chainOfAgent(incident.agent ?? '').name, incident.n)) {
    const { type, time, n, conversation } = placed.entry;
    if (time > incident.time + DAY || n > incident.n + MAX_ENTRIES) break;
    const isGrowth = (type === 'proposal' || type === 'stage') && conversation === incident.conversation;
    if (type === 'control' || isGrowth) decisions.push(placed);
  }
  return decisions;
}

async function postmortemOf(
  ledger: Ledger,
  { entry: incident, position }: Placed<Incident>,
): Promise<Postmortem> {
  const { review: id, agent = '', found = {}, tool: source } = incident;
  const { entries, isCut } = await conversationOf(ledger.vault, incident);
  const all = [...entries, ...(await decisionsOn(ledger.vault, incident, entries))].sort(
    (a, b) => a.position - b.position,
  );
  const steps: Step[] = [];
  for (const placed of all) {
    const step = stepOf(placed.entry, (await logged(ledger.vault, placed)).body);
    if (step) steps.push(step);
  }

  const turns = new Set(entries.map(({ entry }) => entry.turn));
  for (const change of (await reportOn(ledger, agent)).changes) {
    const { time, turn, from, to, standing } = change;
    const text = `authority went from ${from} to ${to}${standing ? `, which is \`${standing}\`` : ''}: ${causeOf(change)}`;
    if (turn && turns.has(turn) && to < from) steps.push({ time, stage: 'changed', text, turn });
  }

  // A call that was held and then answered is one call.
  const calls = new Map(
    all.flatMap(({ entry, position: at }) =>
      entry.type === 'call' && entry.effect !== 'read' && at > position
        ? [[entry.review ?? at, entry] as const]
        : [],
    ),
  );
  const ran = [...calls.values()].filter(
    ({ decision, mode }) => decision === 'allow' || mode === 'observe',
  ).length;
  steps.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  return {
    id,
    agent,
    time: new Date(incident.time).toISOString(),
    found: Object.keys(found),
    source,
    ran,
    stopped: calls.size - ran,
    steps,
    isCut,
  };
}

function isIncident(placed: Placed): placed is Placed<Incident> {
  return placed.entry.type === 'review' && placed.entry.kind === 'incident';
}

/** The postmortem of an incident, by its id or the start of that. One that has come again is told from its latest opening. */
export async function postmortem(ledger: Ledger, id: string): Promise<Postmortem> {
  const incident = (await findById(ledger.vault, id, ['review'])).findLast(isIncident);
  demand(incident !== undefined, `review ${id} is not an incident: \`surety why\` explains a call`);
  return postmortemOf(ledger, incident);
}

/** Postmortems that hold all of some words, the latest first. A page may be short or empty, and still have a next. */
export async function findPostmortems(
  ledger: Ledger,
  { words = '', before, limit }: { words?: string; before?: number; limit: number },
): Promise<Paged<Postmortem>> {
  const { items, next } = await searchBack(
    ledger.vault,
    { texts: textsOf({ type: 'review', kind: 'incident' }), limit },
    before,
  );
  const wanted = words.toLowerCase().split(/\s+/);
  const found: Postmortem[] = [];
  for (const incident of items.filter(isIncident)) {
    const each = await postmortemOf(ledger, incident);
    const text = [
      each.id,
      each.agent,
      each.source,
      ...each.found,
      ...each.steps.flatMap((step) => [step.text, step.excerpt]),
    ]
      .join('\n')
      .toLowerCase();
    if (wanted.every((word) => text.includes(word))) found.push(each);
  }
  return { items: found, next };
}
