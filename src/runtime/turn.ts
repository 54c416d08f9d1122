// The turn: begin, then for each call decide > record > run > record, then seal.
import type { Labels } from '../formats/entry.ts';
import { messageOf, SuretyError } from '../formats/errors.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import { eachString } from '../policy/arguments.ts';
import { denial } from '../policy/decide.ts';
import { linksIn } from '../policy/destinations.ts';
import { CLEAN, joined } from '../policy/labels.ts';
import { keysInMessage, keysOf, MAX_VOUCHED_WORDS } from '../policy/vouched.ts';
import { bodyOf, codeOf } from './body.ts';
import { type Conversation, chainOfConversation } from './conversation.ts';
import type { Gate } from './gate.ts';
import { type Request, type Ruling, rule, standsAlone } from './ruling.ts';
import { inherit, type Scope, share, vouch } from './scope.ts';

/** What starts a turn. */
export interface Prompt {
  /** The user's own words. An owner's vouch for the destinations that they name. */
  readonly message?: string;
  /** Who wrote the message. The default is the policy's `user`. */
  readonly user?: 'owner' | 'stranger';
  /** Destinations that the application's code vouches for, for the rest of the conversation. */
  readonly vouch?: readonly string[];
}

/** Where a turn stands. */
export interface Setting {
  /** The conversation to go on with. The default is a new one. */
  readonly conversation?: string;
  /** The turn that this one works for. Labels pass between them in both directions. */
  readonly parent?: Turn;
  /** Whether the model also reads things that Surety cannot see, as behind a proxy. */
  readonly blind?: boolean;
}

/** How a call ended. */
export type Outcome = 'ok' | 'error' | 'unknown';

const ID_BYTES = 8;
const CONVERSATION_ID = /^[^\p{C}]{1,200}$/u;

/** A turn of a conversation. What comes after its seal starts the next turn, so nothing goes unrecorded. */
export class Turn {
  readonly gate: Gate;
  readonly conversation: string;
  readonly #setting: Setting;
  readonly #chain: Chain<Conversation>;
  /** The chain through which labels are shared with the agent's other proxies, if they are. */
  readonly #shared: readonly Chain[];
  #open: Promise<Scope> | undefined;

  constructor(gate: Gate, setting: Setting = {}) {
    const { conversation = gate.books.random(ID_BYTES) } = setting;
    if (typeof conversation !== 'string' || !CONVERSATION_ID.test(conversation)) {
      throw new SuretyError('bad-input', "a conversation's id must be 1 to 200 characters of printable text");
    }
    this.gate = gate;
    this.conversation = conversation;
    this.#setting = setting;
    this.#chain = chainOfConversation(conversation);
    this.#shared = setting.blind ? [gate.agent] : [];
  }

  /** Records the prompt, and gives the turn's id. */
  async begin(prompt: Prompt): Promise<string> {
    const { stamp } = await this.#begin(prompt);
    return stamp.turn ?? '';
  }

  /** Decides a call and records the decision. It never throws: a call that cannot be recorded is denied. */
  async call(request: Request): Promise<Ruling> {
    const { files, call, review } = request;
    const tool = this.gate.policy.tool(call.tool);
    const isAlone = !this.#setting.blind && !review && standsAlone(this.gate.policy, tool);
    try {
      return await this.step(
        (page, scope) => rule(page, scope, request, isAlone),
        isAlone ? files.chains : [this.gate.agent, ...files.chains],
        true,
      );
    } catch (error) {
      const decision = denial(tool.effect, 'ledger-error', `it could not be recorded: ${messageOf(error)}`);
      return { decision, runs: false, n: -1, request };
    }
  }

  /** Decides a held call again, once its review has been answered. Its paths are resolved afresh. */
  retry({ request: { call, exact, definition }, review }: Ruling): Promise<Ruling> {
    return this.call(this.gate.prepare(call.tool, call.args, { exact, definition, review }));
  }

  /** Records how a call ended. What it gave must not reach the model until this resolves. */
  result({ request, n }: Ruling, outcome: Outcome, value?: unknown): Promise<void> {
    const { policy, books } = this.gate;
    const { labels: declared, name } = policy.tool(request.call.tool);
    const stored = books.body(value);
    const links = policy.followLinks && outcome === 'ok' ? linksGiven(value, request) : [];

    return this.step(
      (page, scope) => {
        const labels = request.files.over(page, declared);
        const codes = { type: 'result', call: n, tool: codeOf(name), outcome, labels } as const;
        page.append(scope.conversation, scope.stamp, codes, `{"result":${stored}}`);
        if (links.length > 0) vouch(page, scope, 'links', links);
        if (this.#setting.blind) share(page, scope);
      },
      [...this.#shared, ...request.files.chains],
      true,
    );
  }

  /** Records something else that reaches the model. Without content, it is recorded only if it raises a label. */
  input(source: string, labels: Labels, content?: unknown): Promise<void> {
    const body = content === undefined ? undefined : this.gate.books.body({ content });
    const code = codeOf(source);
    return this.step((page, scope) => {
      if (body === undefined) inherit(page, scope, code, labels);
      else page.append(scope.conversation, scope.stamp, { type: 'input', source: code, labels }, body);
      if (this.#setting.blind) share(page, scope);
    }, this.#shared);
  }

  /** Ends the turn, if one is open. */
  async seal(outcome: 'ok' | 'error' = 'ok', answer?: unknown): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    const scope = await open?.catch(() => undefined);
    if (!scope) return;

    const body = answer === undefined ? undefined : this.gate.books.body({ answer });
    await this.gate.books.step([this.#chain], (page) => {
      if (isOpen(page, scope)) page.append(scope.conversation, scope.stamp, { type: 'seal', outcome }, body);
    });
  }

  /**
   * Runs a serial step on the conversation and some other chains, inside the open turn, and begins one first if
   * need be. `appends` promises that the plan always appends to the conversation.
   */
  async step<T>(
    plan: (page: Page, scope: Scope) => T,
    others: readonly Chain[],
    appends = false,
  ): Promise<T> {
    const { parent } = this.#setting;
    const chains = [this.#chain, ...others];

    for (;;) {
      // A turn that follows on has no message of its own, so it adds no stranger's words.
      const open = this.#open ?? this.#begin({ user: 'owner' });
      const scope = await open;
      const inherited = parent && (await parent.#labels());
      const done = await this.gate.books.step(
        chains,
        (page) => {
          if (!isOpen(page, scope)) return undefined;
          if (inherited) inherit(page, scope, 'the parent agent', inherited);
          return { value: plan(page, scope) };
        },
        appends ? this.#chain : undefined,
      );

      if (done && parent) await this.#report(parent);
      if (done) return done.value;
      if (this.#open === open) this.#open = undefined; // It was sealed from elsewhere, for a receipt.
    }
  }

  async #labels(): Promise<Labels> {
    const { parent } = this.#setting;
    const own = await this.gate.books.step([this.#chain], (page) => page.state(this.#chain).labels);
    return parent ? joined(own, await parent.#labels()) : own;
  }

  async #report(parent: Turn): Promise<void> {
    const [theirs, ours] = await Promise.all([parent.#labels(), this.#labels()]);
    if (joined(theirs, ours) !== theirs) await parent.input(this.gate.policy.agent, ours);
  }

  #begin(prompt: Prompt): Promise<Scope> {
    const open = this.#record(prompt);
    this.#open = open;
    open.catch(() => {
      if (this.#open === open) this.#open = undefined;
    });
    return open;
  }

  async #record({ message, user = this.gate.policy.user, vouch: vouched = [] }: Prompt): Promise<Scope> {
    const { policy, books, agent } = this.gate;
    const { parent, blind = false } = this.#setting;
    const stamp = {
      agent: policy.agent,
      conversation: this.conversation,
      turn: books.random(ID_BYTES),
      mode: policy.mode === 'observe' ? 'observe' : 'enforce',
      record: policy.record === 'digests' ? 'digests' : undefined,
    } as const;
    const scope = { policy, books, agent, stamp, blind, conversation: this.#chain };

    // A sub-agent's message was written by a model, whoever the policy's user is.
    const keys = vouched
      .flatMap(keysOf)
      .concat(message && user === 'owner' && !parent ? keysInMessage(message) : []);
    const own = { untrusted: blind || user !== 'owner', data: policy.prompt };
    const labels = joined(own, parent ? await parent.#labels() : CLEAN);
    const from = parent && (await parent.#open?.catch(() => undefined))?.stamp.turn;
    const body = message === undefined ? undefined : books.body({ message });

    await books.step([this.#chain], (page) => {
      page.append(scope.conversation, stamp, { type: 'turn', labels, parent: from }, body);
      vouch(page, scope, 'vouched', keys);
    });
    if (parent) await this.#report(parent);
    return scope;
  }
}

function isOpen(page: Page, { conversation, stamp }: Scope): boolean {
  return page.state(conversation).turns.has(stamp.turn ?? '');
}

/** The URLs in a result, less those that the model itself put in the call, which a tool may merely echo. */
function linksGiven(result: unknown, { call }: Request): string[] {
  const links = new Set<string>();
  eachString(JSON.parse(bodyOf(result)), (text) => {
    for (const { kind, key } of linksIn(text)) if (kind === 'url') links.add(key);
  });
  eachString(call.args, (text) => {
    for (const { key } of linksIn(text)) links.delete(key);
  });
  return [...links].slice(0, MAX_VOUCHED_WORDS);
}
