// Going on, in any process, with a run that the ledger has on record.
import type { Entry } from '../formats/entry.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { isObject, type JsonObject, parsedJson } from '../formats/json.ts';
import type { Vault } from '../ledger/vault.ts';
import { compileRights } from '../policy/limits.ts';
import type { Rights } from '../policy/policy.ts';
import type { Gate } from './gate.ts';
import { HISTORY } from './opening.ts';
import { readTrace, startOf } from './traces.ts';
import type { Setting, Turn } from './turn.ts';

/** The entry that starts a turn. */
export type Start = Entry & { type: 'turn' };
/** The gate of an agent, by its name. It throws where there is none. */
export type Gates = (agent: string) => Promise<Gate>;

const MAX_DEPTH = 64;

/** The entry that starts a governed turn, by its whole id. */
export async function governedStart(vault: Vault, turn: string): Promise<Start> {
  const { entry } = (/^[0-9a-f]{16}$/.test(turn) && (await startOf(vault, turn))) || {};
  if (entry?.type !== 'turn' || entry.imported)
    throw new SuretyError('not-found', `there is no turn \`${turn}\``);
  return entry;
}

async function settingOf(vault: Vault, start: Start, gates: Gates, depth: number): Promise<Setting> {
  demand(depth < MAX_DEPTH, `sub-agents can be nested ${MAX_DEPTH} deep`);
  const { conversation, turn, run = turn, unattended, requester, goal, blind } = start;
  const rights = start.rights && compileRights('run', start.rights as Rights['written']);
  const parent = start.parent
    ? await turnAt(vault, await governedStart(vault, start.parent), gates, depth + 1)
    : undefined;
  return { conversation, run, unattended, requester, goal, rights, blind, parent };
}

/** A turn that other processes may be working on too. Once that is sealed, it stands for the turn that follows on. */
export async function turnAt(vault: Vault, start: Start, gates: Gates, depth = 0): Promise<Turn> {
  const turn = (await gates(start.agent ?? '')).turn({
    ...(await settingOf(vault, start, gates, depth)),
    isShared: true,
  });
  turn.audience.isStranger = start.stranger === true;
  turn.enter(start.turn ?? '');
  return turn;
}

/** The setting of a new turn in the run of an earlier one, with that run's rights and budgets, and those above it. */
export async function resumedFrom(vault: Vault, turn: string, gates: Gates): Promise<Setting> {
  const { parent, ...setting } = await settingOf(vault, await governedStart(vault, turn), gates, 0);
  return { ...setting, above: parent?.run };
}

/** Gives a shared turn the sources that the ledger has for it, so that its answer can be screened and grounded. */
export async function recall(vault: Vault, turn: Turn): Promise<{ hasAnswerFindings: boolean }> {
  const { sources, audience, gate } = turn;
  const { chain, id, n } = await turn.step((page, { conversation, stamp: { turn: id = '' } }) => {
    return { chain: conversation.name, id, n: page.state(conversation).turns.get(id)?.n ?? 0 };
  }, []);
  sources.mayHaveEarlier = n > 0;
  const calls = new Map<number, JsonObject>();
  let hasAnswerFindings = false;

  for await (const placed of vault.chain(chain, n, true)) {
    const { entry } = placed;
    hasAnswerFindings ||= entry.turn === id && entry.type === 'screen' && entry.channel === 'answer';
    if (entry.turn !== id || sources.isFull) continue;
    const stored = (await vault.bodyOf(placed))?.body;
    // With no body, nothing can be called unsupported.
    sources.isFull ||= entry.body !== undefined && stored === undefined;
    const body = parsedJson(stored ?? '') as JsonObject | undefined;

    if (entry.type === 'retrieval') sources.add('results', '[]', true);
    if (entry.type === 'delegate') sources.add('given', JSON.stringify(await answerOf(vault, entry.to)));
    if (!body || !stored) continue;
    if (entry.type === 'turn') {
      sources.question = String(body.message);
      if (!entry.parent) audience.links.add(stored);
    } else if (entry.type === 'call') {
      const runs = entry.decision === 'allow' || entry.mode === 'observe';
      calls.set(entry.n, isObject(body.args) ? body.args : {});
      sources.called(
        gate.policy.tool(entry.tool).effect,
        JSON.stringify(body.args),
        runs ? undefined : body.reasons,
      );
    } else if (entry.type === 'result') {
      sources.add('results', JSON.stringify(body.result), entry.retrieval);
      if (entry.outcome === 'ok') audience.links.add(stored, calls.get(entry.call));
    } else if (entry.type === 'input') {
      sources.add(entry.source === HISTORY ? 'given' : 'results', stored);
      if (entry.source !== HISTORY) audience.links.add(`[${JSON.stringify(entry.source)},${stored}]`);
    }
  }
  return { hasAnswerFindings };
}

async function answerOf(vault: Vault, turn: string): Promise<unknown> {
  const start = await startOf(vault, turn);
  return (start && (await readTrace(vault, start)).answer) ?? null;
}
