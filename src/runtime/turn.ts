// The turn: screen and begin, then for each call decide > record > run > screen > record, then seal.

import type { Codes } from '../formats/codes.ts';
import type { Labels, Tokens } from '../formats/entry.ts';
import { SuretyError } from '../formats/errors.ts';
import type { Channel } from '../guards/finding.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import { CLEAN, joined } from '../policy/labels.ts';
import { type Answer, AnswerStream, type Saying, screenAnswer } from './answer.ts';
import { Reader } from './audience.ts';
import { type Conversation, chainOfConversation } from './conversation.ts';
import { Deciding } from './deciding.ts';
import type { Gate } from './gate.ts';
import { dismissals } from './incidents.ts';
import { type Input, Intake } from './intake.ts';
import { type Prompt, recordOpening, recordTerms, refusalOf } from './opening.ts';
import { Refusal } from './refusal.ts';
import type { Request, Ruling } from './ruling.ts';
import { Run, type RunSetting } from './run.ts';
import { inherit, type Scope } from './scope.ts';
import { type Screened, type Screening, screenIn } from './screening.ts';
import { TurnSources } from './sources.ts';

/** Where a turn stands. */
export interface Setting extends RunSetting {
  /** The conversation to go on with. The default is a new one. */
  readonly conversation?: string;
  /** The turn that this one works for. Labels pass between them in both directions. */
  readonly parent?: Turn;
  /** Whether the model also reads things that Surety cannot see, as behind a proxy. */
  readonly blind?: boolean;
  /** The run that it works under, where that run's own turn is over. */
  readonly above?: Run;
  /** Whether other processes work on it too, as servers do. It then keeps nothing that is not in the ledger. */
  readonly isShared?: boolean;
}

/** Something that is done in a turn, with JSON in and out, so that a server can do it for an agent elsewhere. */
export interface Act<In, Out> {
  readonly name: string;
  readonly run: (turn: Turn, input: In) => Promise<Out>;
  /** Whether it has a route of its own below the turn, and how many seconds that may take. */
  readonly seconds?: number;
}

/** A turn that has been recorded, with what became of its message. */
type Begun = Scope & { readonly screened: Screened };

/** How a call ended. */
export type Outcome = 'ok' | 'error' | 'unknown';

const ID_BYTES = 8;
const CONVERSATION_ID = /^[^\p{C}]{1,200}$/u;

/** A turn of a conversation. What comes after its seal starts the next turn, so nothing goes unrecorded. */
export class Turn {
  readonly gate: Gate;
  readonly conversation: string;
  readonly audience: Reader;
  readonly run: Run;
  sources = new TurnSources();
  readonly setting: Setting;
  readonly deciding = new Deciding(this);
  readonly #intake = new Intake(this);
  readonly #chain: Chain<Conversation>;
  #open: Promise<Begun> | undefined;
  #instructions = '';

  constructor(gate: Gate, setting: Setting = {}) {
    const { conversation = gate.books.random(ID_BYTES) } = setting;
    if (typeof conversation !== 'string' || !CONVERSATION_ID.test(conversation)) {
      throw new SuretyError('bad-input', "a conversation's id must be 1 to 200 characters of printable text");
    }
    this.gate = gate;
    this.conversation = conversation;
    this.audience = new Reader(setting.parent?.audience);
    this.run = new Run(gate, conversation, setting, setting.parent?.run ?? setting.above);
    this.setting = setting;
    this.#chain = chainOfConversation(conversation);
  }

  /** Whether what it reads is kept in memory, for its answer. */
  get keepsSources(): boolean {
    return !this.setting.blind && !this.setting.isShared;
  }

  /** Screens and records the prompt. If it is refused, the turn is sealed, and the model must not be given it. */
  async begin(prompt: Prompt): Promise<{ id: string; refusal?: Refusal }> {
    const { message } = prompt;
    const screening = message ? screenIn(this.gate.guards, message, { channel: 'user' }) : undefined;
    const { stamp, screened } = await this.#keep(this.#record(prompt, screening));
    const refusal = (await this.halt()) ?? refusalOf(screening, screened);
    if (refusal) await this.seal('refused');
    return { id: stamp.turn ?? '', refusal };
  }

  /** Goes on with the conversation's latest open turn, which an earlier process began. False if it has never had one. */
  async join(): Promise<boolean> {
    const { hasBegun, id } = await this.gate.books.step([this.#chain], (page) => {
      const { hasBegun, turns } = page.state(this.#chain);
      return { hasBegun, id: [...turns.keys()].at(-1) };
    });
    if (id) this.enter(id);
    this.sources.mayHaveEarlier = hasBegun;
    return hasBegun;
  }

  /** Goes on with a turn that another process began. */
  enter(id: string): void {
    this.#open = Promise.resolve({ ...this.run.enter(id), screened: { labels: CLEAN } });
  }

  /** Decides a call and records the decision. It never throws: a call that cannot be recorded is denied. */
  call(request: Request): Promise<Ruling> {
    return this.deciding.rule(request);
  }

  /** Records a call if it would be held, and otherwise nothing. It says whether it was. */
  hold(request: Request): Promise<boolean> {
    return this.deciding.hold(request);
  }

  /** Decides a held call again, once its review has been answered. Its paths are resolved afresh. */
  retry({ request: { call, exact, definition, id, view }, review }: Ruling): Promise<Ruling> {
    return this.call(this.gate.prepare(call.tool, call.args, { exact, definition, review, id, view }));
  }

  /** Screens and records how a call ended. What it gave must not reach the model until this resolves. */
  result(ruling: Pick<Ruling, 'request' | 'n' | 'id'>, outcome: Outcome, value?: unknown): Promise<void> {
    return this.#intake.result(ruling, outcome, value);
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
    marks?: Input['marks'],
  ): Promise<Screened> {
    return this.#intake.input({ source, labels, content, channel, marks });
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
  screen(source: string, content: unknown, channel: Channel): Promise<void> {
    return this.#intake.screen(source, content, channel);
  }

  /** Screens an answer, and records what was found. */
  answer<T>(given: T): Promise<Answer<T>> {
    return screenAnswer(this, given);
  }

  /** The same for one that streams. */
  stream(onEnd?: (delivered: string) => void): Saying {
    return new AnswerStream(this, onEnd);
  }

  /** Takes the model's instructions, which support an answer as any source does. */
  instructed(instructions: unknown): void {
    const stored = this.gate.books.body(instructions);
    if (stored !== this.#instructions) this.sources.add('given', stored);
    this.#instructions = stored;
  }

  /** Notes what a model used. */
  used(tokens: Tokens): void {
    this.run.used(tokens);
  }

  /** The refusal of all that it may do next, if it has been stopped. */
  async halt(): Promise<Refusal | undefined> {
    const halt = await this.run.halt();
    return halt && new Refusal(undefined, halt);
  }

  /** Does one of the small things in {@link Act}. */
  act<In, Out>({ run }: Act<In, Out>, input: In): Promise<Out> {
    return run(this, input);
  }

  /** Whether its run has an open turn, in any process. */
  async isOpen(): Promise<boolean> {
    return (await this.#rejoin()) !== undefined;
  }

  /** Ends the turn, if one is open. */
  async seal(
    outcome: 'ok' | 'error' | 'refused' | 'cut' = 'ok',
    answer?: unknown,
    tokens?: Tokens,
  ): Promise<void> {
    const open = this.setting.isShared ? this.#rejoin() : this.#open;
    this.#open = undefined;
    const scope = await open?.catch(() => undefined);
    if (!scope) return;

    await this.run.pay();
    const body = answer === undefined ? undefined : this.gate.books.body({ answer });
    if (body && this.keepsSources) this.setting.parent?.sources.add('given', body);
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
    const { parent } = this.setting;
    const chains = [this.#chain, ...others];

    for (;;) {
      const open = this.opened();
      const scope = this.run.current(await open);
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

  async #labels(): Promise<Labels> {
    const { parent } = this.setting;
    const own = await this.gate.books.step([this.#chain], (page) => {
      if (this.run.scope) this.audience.follow(this.run.scope, page.state(this.#chain));
      return page.state(this.#chain).labels;
    });
    return parent ? joined(own, await parent.#labels()) : own;
  }

  async #report(parent: Turn): Promise<void> {
    const [theirs, ours] = await Promise.all([parent.#labels(), this.#labels()]);
    if (joined(theirs, ours) !== theirs) await parent.input(this.gate.policy.agent, ours);
  }

  /** The open turn. One that follows on has no message of its own, so it adds no stranger's words. */
  opened(): Promise<Begun> {
    if (this.#open) return this.#open;
    const follow = (): Promise<Begun> => this.#record({ user: 'owner' });
    return this.#keep(this.setting.isShared ? this.#rejoin().then((open) => open ?? follow()) : follow());
  }

  /** The latest open turn of its run, whichever process began that. */
  async #rejoin(): Promise<Begun | undefined> {
    const open = await this.gate.books.step([this.#chain], (page) =>
      [...page.state(this.#chain).turns].findLast(([, { run }]) => run === this.run.scope?.run.id),
    );
    return open && { ...this.run.enter(open[0]), screened: { labels: CLEAN } };
  }

  #keep(open: Promise<Begun>): Promise<Begun> {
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
    const { parent } = this.setting;
    if (this.gate.policy.growth) await this.gate.follow();
    const scope = this.run.enter(books.random(ID_BYTES));
    verdicts?.telemetry.begin(scope.stamp.turn ?? '');
    await verdicts?.enrol();
    if (parent && !parent.run.scope) await parent.opened();
    const above = parent && {
      labels: await parent.#labels(),
      turn: parent.run.scope?.stamp.turn,
    };
    const { integrity } = await this.gate.composition.current();
    const hasOwnerSpoken = Boolean(message) && user === 'owner' && !parent && !this.run.isUnattended;
    await recordTerms(this.gate, scope, integrity.badge, hasOwnerSpoken);
    const body = message === undefined ? undefined : books.body({ message });
    this.audience.isStranger ||= user !== 'owner';
    if (this.keepsSources) {
      if (body && !parent) this.audience.links.add(body);
      this.sources.question = message ?? '';
      if (instructions) this.sources.add('given', books.body(instructions));
    }

    const screened = await books.step(
      screening || scope.policy.growth || scope.run.goal !== undefined
        ? [this.#chain, agent, dismissals]
        : [this.#chain],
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
          under: this.setting.above?.scope?.stamp.turn,
        });
        this.audience.follow(scope, page.state(this.#chain));
        return recorded;
      },
    );
    if (parent) {
      if (parent.#open) await parent.note({ type: 'delegate', to: scope.stamp.turn ?? '' });
      await this.#report(parent);
    }
    return { ...scope, screened };
  }
}

function isOpen(page: Page, { conversation, stamp }: Scope): boolean {
  return page.state(conversation).turns.has(stamp.turn ?? '');
}
