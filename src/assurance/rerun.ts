// An agent's record, played in order under another policy. The model's calls, people's answers and the agent's standing stay as they were.
import type { Entry } from '../formats/entry.ts';
import { type Json, parsedJson } from '../formats/json.ts';
import { enforces } from '../guards/scan.ts';
import type { Placed, Vault } from '../ledger/vault.ts';
import { decide } from '../policy/decide.ts';
import type { Call, Decision } from '../policy/decision.ts';
import { joined } from '../policy/labels.ts';
import { compileRights } from '../policy/limits.ts';
import type { Policy, Rights } from '../policy/policy.ts';
import { amountFor, costOf } from '../policy/rights.ts';
import { chainOfAgent } from '../runtime/agent.ts';
import { Reader } from '../runtime/audience.ts';
import { scratchBooks } from '../runtime/books.ts';
import { dismissals } from '../runtime/incidents.ts';
import { presence } from '../runtime/presence.ts';
import { governedStart } from '../runtime/resuming.ts';
import { forSubagents, spend, termsOf } from '../runtime/run.ts';
import { type Scope, scopeOf, stateOf } from '../runtime/scope.ts';
import { recordedCall, type Unchecked } from './calls.ts';
import { Past } from './past.ts';
import {
  answerUnder,
  groundingUnder,
  type Of,
  promptUnder,
  type Reading,
  screenedAs,
  stoppedUnder,
} from './texts.ts';

/** Who is told what the record comes to. */
export interface Listener {
  /** A call that was decided again. One that a person had answered comes a second time, with that answer as its `cause`. */
  call?(entry: Of<'call'>, call: Call, decision: Decision, wasUntrusted: boolean): void;
  unchecked?(entry: Entry, why: Unchecked): void;
  text?(entry: Entry, subject: string, reading: Exclude<Reading, Unchecked | undefined>): void;
  /** Every other entry of the agent's. */
  entry?(entry: Entry): void;
  progress?(share: number): void;
}

interface Open {
  readonly start: Of<'turn'>;
  readonly scope: Scope;
  /** The latest on each channel that nothing has used yet. */
  readonly screens: Map<string, Of<'screen'>>;
  ground?: Of<'ground'>;
}

/** The denials that no policy changes, or that rest on something which is not on record. */
const NOT_THE_POLICY = [
  'own-files',
  'bad-call',
  'quarantined',
  'injection',
  'changed-context',
  'ledger-error',
  'stuck',
];
/** A turn that a crash left open must not stay in memory for ever. */
const MAX_OPEN = 2000;

class Rerun {
  readonly #vault: Vault;
  readonly #policy: Policy;
  readonly #listener: Listener;
  readonly #past: Past;
  readonly #desk: Pick<Scope, 'policy' | 'books' | 'agent'>;
  readonly #open = new Map<string, Open>();
  /** A call's uses of limits are recorded just before it. */
  #spends: Of<'spend'>[] = [];

  constructor(vault: Vault, policy: Policy, listener: Listener) {
    [this.#vault, this.#policy, this.#listener] = [vault, policy, listener];
    const agent = chainOfAgent(policy.agent);
    this.#desk = { policy, agent, books: { ...scratchBooks(), hash: vault.keyring.hash } };
    this.#past = new Past(vault, [agent, dismissals, presence]);
  }

  async take(placed: Placed): Promise<void> {
    const { entry } = placed;
    const past = this.#past;
    const isOwn = entry.agent === this.#policy.agent;
    if (isOwn && entry.chain === undefined) await past.recall(entry);
    if (!past.follows(entry)) return;
    if (entry.type === 'spend') return void this.#spends.push(entry);

    past.now = entry.time;
    const spends = this.#spends.splice(0);
    const open = isOwn && entry.chain === undefined ? await this.#openOf(entry) : undefined;
    if (open && entry.type === 'call') return this.#call(open, { ...placed, entry }, spends);

    for (const each of spends) past.take(each);
    if (isOwn) this.#listener.entry?.(entry);
    past.take(open ? await this.#relabelled(open, placed) : entry);
  }

  async #openOf(entry: Entry): Promise<Open | undefined> {
    const { turn = '' } = entry;
    const known = this.#open.get(turn);
    if (known) return known;
    const start =
      entry.type === 'turn' ? entry : await governedStart(this.#vault, turn).catch(() => undefined);
    if (!start || start.imported) return undefined;

    const rights = start.rights && compileRights('run', start.rights as Rights['written']);
    const run = { ...termsOf(this.#policy, { ...start, rights }), id: start.run ?? turn };
    const open = {
      start,
      scope: scopeOf(this.#desk, start.conversation ?? '', turn, start.blind, run),
      screens: new Map(),
    };
    if (this.#open.size >= MAX_OPEN) this.#open.clear();
    this.#open.set(turn, open);
    return open;
  }

  async #body(placed: Placed): Promise<Json | undefined> {
    return parsedJson((await this.#vault.bodyOf(placed))?.body ?? '');
  }

  #tell(entry: Entry, subject: string, reading: Reading): void {
    if (typeof reading === 'string') this.#listener.unchecked?.(entry, reading);
    else if (reading) this.#listener.text?.(entry, subject, reading);
  }

  /** An entry other than a call, with the labels that the new policy would have given it. */
  async #relabelled(open: Open, placed: Placed): Promise<Entry> {
    const { entry } = placed;
    const policy = this.#policy;
    const body = (): Promise<Json | undefined> => this.#body(placed);
    switch (entry.type) {
      case 'turn':
        this.#tell(entry, 'the message', await promptUnder(policy, entry, body));
        return entry.parent ? entry : { ...entry, labels: { ...entry.labels, data: policy.prompt } };
      case 'screen':
        open.screens.set(entry.channel, entry);
        this.#tell(
          entry,
          entry.channel === 'answer' ? 'the answer' : 'the message',
          stoppedUnder(policy, entry),
        );
        return entry;
      case 'result': {
        const tool = policy.tool(entry.tool);
        const screen = this.#used(open, 'tool_result', entry);
        const needsBody = screen !== undefined || open.start.modes?.injection === 'off';
        const added = screenedAs(policy.guards, entry, screen, needsBody ? await body() : undefined);
        // Files carry labels of their own, which the record does not tell apart from the tool's.
        const hasFiles = tool.path.length > 0 || tool.shell !== undefined || policy.shelves.length > 0;
        const labels = joined(tool.labels, added);
        return { ...entry, labels: hasFiles ? joined(labels, entry.labels) : labels };
      }
      case 'ground':
        open.ground = entry;
        return entry;
      case 'seal':
        this.#open.delete(entry.turn ?? '');
        if (entry.body !== undefined) await this.#answer(open, entry, body);
    }
    return entry;
  }

  async #answer(
    { start, scope, screens, ground }: Open,
    seal: Entry,
    body: () => Promise<Json | undefined>,
  ): Promise<void> {
    const reader = Object.assign(new Reader(undefined), { isStranger: start.stranger === true });
    reader.follow(scope, this.#past.state(scope.conversation));
    this.#tell(
      seal,
      'the answer',
      await answerUnder(this.#policy, start, { reader, screen: screens.get('answer'), body }),
    );
    this.#tell(seal, 'the answer', groundingUnder(this.#policy, start, ground));
  }

  /** The screening that was recorded in the same step as an entry. */
  #used({ screens }: Open, channel: string, { time, tool }: Of<'call' | 'result'>): Of<'screen'> | undefined {
    const screen = screens.get(channel);
    screens.delete(channel);
    return screen?.time === time && screen.source === tool ? screen : undefined;
  }

  async #callOf(open: Open, placed: Placed<Of<'call'>>): Promise<Call | Unchecked> {
    const { entry } = placed;
    if (open.start.parent) return "a sub-agent's call";
    if (NOT_THE_POLICY.includes(entry.cause)) return 'it was not the policy that decided';
    let call: Call | Unchecked;
    const body = await this.#body(placed);
    try {
      call = recordedCall(this.#policy, entry.tool, body);
    } catch {
      return 'it was not the policy that decided'; // Its arguments are not what the new declaration reads.
    }
    if (typeof call === 'string') return call;
    const wasFound =
      open.start.modes?.secret === 'off'
        ? JSON.stringify(call.args).includes('[SECRET]')
        : this.#used(open, 'arguments', entry);
    return { ...call, hasSecret: Boolean(wasFound) && enforces(this.#policy.guards, { kind: 'secret' }) };
  }

  async #call(open: Open, placed: Placed<Of<'call'>>, spends: readonly Of<'spend'>[]): Promise<void> {
    const [past, policy, { entry }] = [this.#past, this.#policy, placed];
    const call = await this.#callOf(open, placed);
    if (typeof call === 'string') {
      for (const each of [...spends, entry]) past.take(each);
      return this.#listener.unchecked?.(entry, call);
    }

    // What the model used stays as it was. What the call itself took is counted again, if it would still run.
    const cost = costOf(policy.tool(call.tool), call);
    const isItsOwn = ({ turn, time, limit, amount = 1 }: Of<'spend'>): boolean =>
      entry.decision === 'allow' &&
      turn === entry.turn &&
      time === entry.time &&
      !/^\w+\/tokens\//.test(limit) &&
      (!/^\w+\/money\//.test(limit) || amount === cost);
    for (const each of spends) if (!isItsOwn(each)) past.take(each);

    const scope = entry.by ? forSubagents(open.scope) : open.scope;
    const state = stateOf(past, scope);
    const decision = decide(policy, state, call, entry.time);
    const wasRefused = entry.cause === 'owner-denied' || entry.cause === 'review-closed';
    const runs =
      decision.decision === 'allow' ? !wasRefused : decision.decision === 'ask' && entry.cause === 'approved';
    if (runs) spend(past, [[scope, decision.limits, (limit) => amountFor(limit, decision.cost)]]);
    past.take({ ...entry, counted: undefined });
    this.#listener.call?.(entry, call, decision, state.labels.untrusted);
  }
}

/** Plays the record of a policy's agent, as far as the ledger goes now. */
export async function rerun(vault: Vault, policy: Policy, listener: Listener): Promise<void> {
  const [size, playing] = [await vault.store.size(), new Rerun(vault, policy, listener)];
  for await (const rows of vault.pages(0, true)) {
    for (const row of rows) {
      if (row.position >= size) return;
      await playing.take(vault.read(row));
    }
    listener.progress?.(((rows.at(-1)?.position ?? 0) + 1) / size);
  }
}
