// The turn: screen and begin, then for each call decide > record > run > screen > record, then seal.
import type { Codes } from '../formats/codes.ts';
import type { Labels, Tokens } from '../formats/entry.ts';
import { messageOf, SuretyError } from '../formats/errors.ts';
import type { Channel } from '../guards/finding.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import { denial } from '../policy/decision.ts';
import { CLEAN, joined, raises } from '../policy/labels.ts';
import { MAX_VOUCHED_WORDS } from '../policy/vouched.ts';
import { Reader } from './audience.ts';
import { bodyOf, codeOf } from './body.ts';
import { type Conversation, chainOfConversation } from './conversation.ts';
import type { Gate } from './gate.ts';
import { dismissals } from './incidents.ts';
import { type Prompt, recordOpening, recordTerms, refusalOf } from './opening.ts';
import { Refusal } from './refusal.ts';
import { type Request, type Ruling, rule, standsAlone } from './ruling.ts';
import { chainsAt, Run, type RunSetting } from './run.ts';
import { chainsOf, hashOf, inherit, type Scope, share, vouch } from './scope.ts';
import { recordIn, type Screened, type Screening, screenIn } from './screening.ts';
import { linksGiven, TurnSources } from './sources.ts';

/** Where a turn stands. */
export interface Setting extends RunSetting {
  /** The conversation to go on with. The default is a new one. */
  readonly conversation?: string;
  /** The turn that this one works for. Labels pass between them in both directions. */
  readonly parent?: Turn;
  /** Whether the model also reads things that Surety cannot see, as behind a proxy. */
  readonly blind?: boolean;
}

/** A turn that has been recorded, with what became of its message. */
type Begun = Scope & { readonly screened: Screened };

/** How a call ended. */
export type Outcome = 'ok' | 'error' | 'unknown';

const ID_BYTES = 8;
const MAX_ACCEPTED = 10_000;
const CONVERSATION_ID = /^[^\p{C}]{1,200}$/u;

/** A turn of a conversation. What comes after its seal starts the next turn, so nothing goes unrecorded. */
export class Turn {
  readonly gate: Gate;
  readonly conversation: string;
  readonly audience: Reader;
  readonly run: Run;
  sources = new TurnSources();
  readonly #setting: Setting;
  readonly #chain: Chain<Conversation>;
  /** Behind a proxy: the labels that the agent's other proxies have been told of, and each tool's accepted definition. */
  #shared = CLEAN;
  readonly #accepted = new Map<string, string>();
  #open: Promise<Begun> | undefined;

  constructor(gate: Gate, setting: Setting = {}) {
    const { conversation = gate.books.random(ID_BYTES) } = setting;
    if (typeof conversation !== 'string' || !CONVERSATION_ID.test(conversation)) {
      throw new SuretyError('bad-input', "a conversation's id must be 1 to 200 characters of printable text");
    }
    this.gate = gate;
    this.conversation = conversation;
    this.audience = new Reader(setting.parent?.audience);
    this.run = new Run(gate, conversation, setting, setting.parent?.run);
    this.#setting = setting;
    this.#chain = chainOfConversation(conversation);
  }

  /** Screens and records the prompt. If it is refused, the turn is sealed, and the model must not be given it. */
  async begin(prompt: Prompt): Promise<{ id: string; refusal?: Refusal }> {
    const { message } = prompt;
    const screening = message ? screenIn(this.gate.guards, message, { channel: 'user' }) : undefined;
    const { stamp, screened } = await this.#begin(prompt, screening);
    const halt = await this.run.halt();
    const refusal = halt ? new Refusal(undefined, halt) : refusalOf(screening, screened);
    if (refusal) await this.seal('refused');
    return { id: stamp.turn ?? '', refusal };
  }

  /** Goes on with the conversation's latest open turn, which an earlier process began. False if it has never had one. */
  async join(): Promise<boolean> {
    const { hasBegun, id } = await this.gate.books.step([this.#chain], (page) => {
      const { hasBegun, turns } = page.state(this.#chain);
      return { hasBegun, id: [...turns.keys()].at(-1) };
    });
    if (id) this.#open = Promise.resolve({ ...this.run.enter(id), screened: { labels: CLEAN } });
    this.sources.mayHaveEarlier = hasBegun;
    return hasBegun;
  }

  /** Decides a call and records the decision. It never throws: a call that cannot be recorded is denied. */
  async call(request: Request): Promise<Ruling> {
    const { files, call, review, report } = request;
    const tool = this.gate.policy.tool(call.tool);
    const definition = request.definition?.digest ?? '';
    const mayBeChanged = this.#setting.blind && this.#accepted.get(call.tool) !== definition;
    const isAlone =
      !mayBeChanged &&
      !review &&
      !report &&
      !request.by &&
      !this.run.isBound &&
      standsAlone(this.gate.policy, tool);
    try {
      const ruling = await (isAlone
        ? this.step((page, scope) => rule(page, scope, request, true), files.chains, true)
        : this.deciding(request, (page, scope, whole) => rule(page, scope, whole, false), true));
      // A definition stays accepted, so a read that has passed with it need not look again.
      if (mayBeChanged && ruling.decision.cause === 'read' && this.#accepted.size < MAX_ACCEPTED)
        this.#accepted.set(call.tool, definition);
      if (!this.#setting.blind) this.sources.called(tool.effect, ruling);
      return ruling;
    } catch (error) {
      const decision = denial(tool.effect, 'ledger-error', `it could not be recorded: ${messageOf(error)}`);
      return { decision, runs: false, n: -1, request };
    }
  }

  /** A step in which a call can be decided. `plan` is given the request as every agent above this one sees it too. */
  async deciding<T>(
    request: Request,
    plan: (page: Page, scope: Scope, request: Request) => T,
    appends = false,
  ): Promise<T> {
    const chains = [...chainsOf(this.gate), ...request.files.chains];
    if (!this.run.isBound) return this.step((page, scope) => plan(page, scope, request), chains, appends);

    await this.#opened();
    await this.run.pay();
    const levels = this.run.above;
    const whole = {
      ...request,
      above: request.fault ? [] : levels.map((level) => this.gate.callUnder(level, request)),
    };
    return this.step((page, scope) => plan(page, scope, whole), [...chains, ...chainsAt(levels)], appends);
  }

  /** Decides a held call again, once its review has been answered. Its paths are resolved afresh. */
  retry({ request: { call, exact, definition, id }, review }: Ruling): Promise<Ruling> {
    return this.call(this.gate.prepare(call.tool, call.args, { exact, definition, review, id }));
  }

  /** Screens and records how a call ended. What it gave must not reach the model until this resolves. */
  async result(
    { request, n }: Pick<Ruling, 'request' | 'n'>,
    outcome: Outcome,
    value?: unknown,
  ): Promise<void> {
    const { policy, books, guards } = this.gate;
    const { labels: own, name, isRetrieval } = policy.tool(request.call.tool);
    const declared = joined(own, { untrusted: false, data: request.call.sensitivity ?? 'public' });
    const stored = books.body(value);
    const screening = screenIn(guards, value, { channel: 'tool_result', source: name });
    const links =
      policy.followLinks && outcome === 'ok'
        ? [...linksGiven(bodyOf(value), request.call.args)].slice(0, MAX_VOUCHED_WORDS)
        : [];
    if (outcome === 'ok' && !this.#setting.blind) this.audience.links.add(stored, request.call.args);
    if (!this.#setting.blind) this.sources.add('results', stored, isRetrieval);

    await this.#admit(screening, declared, request.files.chains, true, (page, scope, added) => {
      const labels = request.files.over(page, joined(declared, added));
      const id = request.id && hashOf(scope, request.id);
      const codes = {
        type: 'result',
        call: n,
        tool: codeOf(name),
        outcome,
        labels,
        id,
        retrieval: (isRetrieval && outcome === 'ok') || undefined,
      } as const;
      page.append(scope.conversation, scope.stamp, codes, `{"result":${stored}}`);
      if (links.length > 0) vouch(page, scope, 'links', links);
    });
  }

  /**
   * Records something else that reaches the model, and screens it unless it has no `channel`. Without content, it is
   * recorded only if it raises a label.
   */
  input(
    source: string,
    labels: Labels,
    content?: unknown,
    channel: Channel | null = 'tool_result',
    marks?: Pick<Codes & { type: 'input' }, 'ungoverned' | 'document' | 'provenance'>,
  ): Promise<Screened> {
    const body = content === undefined ? undefined : this.gate.books.body({ content });
    if (body && !this.#setting.blind)
      this.sources.add(channel && channel !== 'description' ? 'results' : 'given', body);
    const screening = channel ? screenIn(this.gate.guards, content, { channel, source }) : undefined;
    if (body && channel && !this.#setting.blind)
      this.audience.links.add(`[${JSON.stringify(source)},${body}]`);

    return this.#admit(screening, labels, [], false, (page, scope, added) => {
      const codes = {
        type: 'input',
        source: codeOf(source),
        labels: joined(labels, added),
        ...marks,
      } as const;
      if (body === undefined) inherit(page, scope, codes.source, codes.labels);
      else page.append(scope.conversation, scope.stamp, codes, body);
    });
  }

  /** Records a tool that ran with no decision, as a provider's do. */
  async ungoverned(tool: string, content: unknown): Promise<void> {
    await this.input(tool, this.gate.policy.tool(tool).labels, content ?? null, 'tool_result', {
      ungoverned: true,
    });
  }

  /** Records something that no decision depends on. */
  async note(codes: Codes & { type: 'plan' | 'retrieval' | 'delegate' | 'screen' }): Promise<void> {
    await this.step((page, scope) => page.append(scope.conversation, scope.stamp, codes), [], true);
  }

  /** Screens something that the model reads as it is. It leaves an entry only if something is found. */
  async screen(source: string, content: unknown, channel: Channel): Promise<void> {
    const screening = screenIn(this.gate.guards, content, { channel, source }, true);
    if (screening)
      await this.#admit(screening, CLEAN, [], false, (page, scope, added) =>
        inherit(page, scope, codeOf(source), added),
      );
  }

  /** Ends the turn, if one is open. */
  async seal(
    outcome: 'ok' | 'error' | 'refused' | 'cut' = 'ok',
    answer?: unknown,
    tokens?: Tokens,
  ): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    const scope = await open?.catch(() => undefined);
    if (!scope) return;

    await this.run.pay();
    const body = answer === undefined ? undefined : this.gate.books.body({ answer });
    if (body) this.#setting.parent?.sources.add('given', body);
    this.sources = new TurnSources();
    this.sources.mayHaveEarlier = true;
    await this.gate.books.step([this.#chain], (page) => {
      if (isOpen(page, scope))
        page.append(scope.conversation, scope.stamp, { type: 'seal', outcome, tokens }, body);
    });
    this.gate.verdicts?.schedule();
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
      const open = this.#opened();
      const scope = await open;
      const inherited = parent && (await parent.#labels());
      const done = await this.gate.books.step(
        chains,
        (page) => {
          if (!isOpen(page, scope)) return undefined;
          if (inherited) inherit(page, scope, 'the parent agent', inherited);
          this.audience.follow(scope, page.state(this.#chain));
          return { value: plan(page, scope) };
        },
        appends ? this.#chain : undefined,
      );

      if (done && parent) await this.#report(parent);
      if (done) return done.value;
      if (this.#open === open) this.#open = undefined; // It was sealed from elsewhere, for a receipt.
    }
  }

  /** The step in which something gets to the model. `plan` is given the labels that its screening adds. */
  async #admit(
    screening: Screening | undefined,
    labels: Labels,
    others: readonly Chain[],
    appends: boolean,
    plan: (page: Page, scope: Scope, added: Labels) => void,
  ): Promise<Screened> {
    const shares = this.#setting.blind && (screening || others.length > 0 || raises(this.#shared, labels));
    const chains = screening ? [this.gate.agent, dismissals] : shares ? [this.gate.agent] : [];
    const screened = await this.step(
      (page, scope) => {
        const recorded = recordIn(page, scope, screening);
        plan(page, scope, recorded.labels);
        if (shares) share(page, scope);
        return recorded;
      },
      [...chains, ...others],
      appends,
    );
    if (shares) this.#shared = joined(this.#shared, labels);
    if (screened.action !== 'withheld') return screened;
    throw new SuretyError('withheld', 'it could not be checked for injections, and is parked for the owner', {
      help: '`surety reviews` lists it.',
    });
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

  /** A turn that follows on has no message of its own, so it adds no stranger's words. */
  #opened(): Promise<Begun> {
    return this.#open ?? this.#begin({ user: 'owner' });
  }

  #begin(prompt: Prompt, screening?: Screening): Promise<Begun> {
    const open = this.#record(prompt, screening);
    this.#open = open;
    open.catch(() => {
      if (this.#open === open) this.#open = undefined;
    });
    return open;
  }

  async #record(
    { message, user = this.gate.policy.user, vouch, instructions }: Prompt,
    screening?: Screening,
  ): Promise<Begun> {
    const { books, agent, verdicts } = this.gate;
    const { parent } = this.#setting;
    const scope = this.run.enter(books.random(ID_BYTES));
    verdicts?.telemetry.begin(scope.stamp.turn ?? '');
    await verdicts?.enrol();
    if (parent && !parent.run.hasBegun) await parent.#opened();
    const above = parent && {
      labels: await parent.#labels(),
      turn: (await parent.#open?.catch(() => undefined))?.stamp.turn,
    };
    const { integrity } = await this.gate.composition.current();
    const hasOwnerSpoken = Boolean(message) && user === 'owner' && !parent && !this.run.isUnattended;
    await recordTerms(this.gate, scope, integrity.badge, hasOwnerSpoken);
    const body = message === undefined ? undefined : books.body({ message });
    this.audience.isStranger ||= user !== 'owner';
    if (body && !parent) this.audience.links.add(body);
    this.sources.question = message ?? '';
    if (instructions) this.sources.add('given', books.body(instructions));

    const screened = await books.step(
      screening ? [this.#chain, agent, dismissals] : [this.#chain],
      (page) => {
        this.sources.mayHaveEarlier = page.state(this.#chain).hasBegun;
        const recorded = recordOpening(page, scope, {
          message,
          user,
          vouch,
          body,
          screening,
          integrity,
          parent: above,
        });
        this.audience.follow(scope, page.state(this.#chain));
        return recorded;
      },
    );
    if (above?.turn) await parent?.note({ type: 'delegate', to: scope.stamp.turn ?? '' });
    if (parent) await this.#report(parent);
    return { ...scope, screened };
  }
}

function isOpen(page: Page, { conversation, stamp }: Scope): boolean {
  return page.state(conversation).turns.has(stamp.turn ?? '');
}
