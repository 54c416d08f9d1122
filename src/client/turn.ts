// A turn that a server keeps. It is asked about everything, and this side only runs the tools.
import { isDeepStrictEqual } from 'node:util';
import type { Codes } from '../formats/codes.ts';
import type { Labels, Tokens } from '../formats/entry.ts';
import { demand } from '../formats/errors.ts';
import type { Channel } from '../guards/finding.ts';
import type { Cause, Decision } from '../policy/decision.ts';
import type { Answer, Saying } from '../runtime/answer.ts';
import type { Gate } from '../runtime/gate.ts';
import type { Input } from '../runtime/intake.ts';
import type { Prompt } from '../runtime/opening.ts';
import { Refusal } from '../runtime/refusal.ts';
import { type Request, type Ruling, unrecorded } from '../runtime/ruling.ts';
import type { Screened } from '../runtime/screening.ts';
import type { Survey } from '../runtime/survey.ts';
import { type Act, type Outcome, type Setting, Turn } from '../runtime/turn.ts';
import type { Line } from './line.ts';
import { portable } from './portable.ts';
import { RemoteStream } from './stream.ts';

type Refused = { status: 'held' | 'denied'; cause: Cause; reasons: string[]; review?: string };
type Opened = { turn: string; delegation: string; refusal?: Refused };
type Decided = Pick<Decision, 'decision' | 'effect' | 'class' | 'cause' | 'reasons'> & {
  runs: boolean;
  call?: string;
  review?: string;
};

/** Judges may be asked about an answer. */
const ANSWER_SECONDS = 180;

function refusalOf(refused: Refused | undefined): Refusal | undefined {
  return (
    refused &&
    new Refusal(undefined, { ...refused, decision: refused.status === 'held' ? 'ask' : 'deny' }, refused)
  );
}

function surveyOf({ view }: Request): Survey | undefined {
  return view && 'survey' in view ? (view.survey as Survey) : undefined;
}

/** One turn, with those that follow on from it. */
export class RemoteTurn extends Turn {
  readonly #line: Line;
  readonly #resumes: string | undefined;
  #opened: Promise<Opened> | undefined;
  #unpaid: Tokens = { input: 0, output: 0 };
  #instructions: unknown;

  constructor(line: Line, gate: Gate, setting: Setting, resumes?: string) {
    super(gate, setting);
    this.#line = line;
    this.#resumes = resumes;
  }

  override async begin({ message, user, vouch, instructions }: Prompt): ReturnType<Turn['begin']> {
    this.#instructions = instructions ?? this.#instructions;
    const { turn, refusal } = await this.#open({ message, user, vouch });
    return { id: turn, refusal: refusalOf(refusal) };
  }

  override async call(request: Request): Promise<Ruling> {
    try {
      const { runs, call: id, review, ...decided } = await this.#decide(request, false);
      return {
        decision: { ...decided, limits: [], unvouched: [] },
        runs: runs === true,
        id,
        n: -1,
        review,
        request,
      };
    } catch (error) {
      return unrecorded(this.gate.policy.tool(request.call.tool).effect, request, error);
    }
  }

  override async hold(request: Request): Promise<boolean> {
    return (await this.#decide(request, true)).decision === 'ask';
  }

  override async result(
    { id, request }: Pick<Ruling, 'request' | 'id'>,
    outcome: Outcome,
    value?: unknown,
  ): Promise<void> {
    await this.#line.ask(`POST /v1/calls/${id}/result`, {
      outcome,
      result: portable(value),
      args: request.call.args,
      survey: surveyOf(request),
    });
  }

  override async input(
    source: string,
    labels: Labels,
    content?: unknown,
    channel: Channel | null = 'tool_result',
    { provenance, ...marks }: Input['marks'] = {},
  ): Promise<Screened> {
    const input = {
      source,
      labels,
      content: portable(content),
      channel,
      ...marks,
      isKnowledge: provenance !== undefined,
    };
    const { flagged, ...screened } = await this.act<
      object,
      Omit<Screened, 'flagged'> & { flagged?: string[] }
    >({ name: 'input' }, input);
    return { ...screened, flagged: flagged && new Set(flagged) };
  }

  override note(codes: Codes): Promise<void> {
    return this.act({ name: 'note' }, codes);
  }

  override screen(source: string, content: unknown, channel: Channel): Promise<void> {
    return this.act({ name: 'screen' }, { source, content: portable(content), channel });
  }

  override async answer<T>(given: T): Promise<Answer<T>> {
    const answer = portable(given);
    const screened = await this.#answer<Answer<T>>({ answer });
    // What the guards left alone keeps its own classes.
    return isDeepStrictEqual(screened.answer, answer) ? { ...screened, answer: given } : screened;
  }

  override stream(onEnd?: (delivered: string) => void): Saying {
    return new RemoteStream((answer, stream) => this.#answer({ answer, stream }), onEnd);
  }

  override instructed(instructions: unknown): void {
    this.#instructions = portable(instructions);
  }

  override used({ input, output }: Tokens): void {
    this.#unpaid = { input: this.#unpaid.input + input, output: this.#unpaid.output + output };
  }

  override async halt(): Promise<Refusal | undefined> {
    return refusalOf(
      await this.#paying((used) => this.act<Tokens, Refused | undefined>({ name: 'halt' }, used)),
    );
  }

  override async act<In, Out>({ name, seconds }: Omit<Act<In, Out>, 'run'>, input: In): Promise<Out> {
    if (seconds) return this.#ask(name, input, seconds);
    return (await this.#ask<{ output: Out }>(`acts/${name}`, { input })).output;
  }

  override async seal(
    outcome: Parameters<Turn['seal']>[0] = 'ok',
    answer?: unknown,
    tokens?: Tokens,
  ): Promise<void> {
    if (!(await this.#opened?.catch(() => undefined))) return;
    await this.#paying((used) =>
      this.#ask('seal', { outcome, answer: portable(answer), screened: true, used, tokens }),
    );
  }

  #answer<Reply>(body: object): Promise<Reply> {
    return this.#ask('answer', { ...body, instructions: this.#instructions }, ANSWER_SECONDS);
  }

  #decide(request: Request, onlyIfHeld: boolean): Promise<Decided> {
    const { call, exact, review, id, hostId, definition, fault, report } = request;
    return this.#paying((used) => {
      const refused = fault && {
        cause: fault.cause,
        reason: fault.reasons.join('; '),
        report: fault.cause === 'changed-context' ? report : undefined,
      };
      const rest = {
        tool: call.tool,
        review,
        id,
        hostId,
        definition: definition && { digest: definition.digest, value: definition.value },
        used,
        onlyIfHeld,
        survey: surveyOf(request),
        fault: refused,
      };
      return this.#ask(
        'calls',
        `{"args":${exact ?? JSON.stringify(call.args)},${JSON.stringify(rest).slice(1)}`,
      );
    });
  }

  /** Tokens that may not have been counted are reported again. */
  async #paying<T>(work: (used: Tokens) => Promise<T>): Promise<T> {
    const used = this.#unpaid;
    this.#unpaid = { input: 0, output: 0 };
    try {
      return await work(used);
    } catch (error) {
      this.used(used);
      throw error;
    }
  }

  async #ask<Reply>(what: string, body: unknown, seconds?: number): Promise<Reply> {
    return this.#line.ask(`POST /v1/turns/${(await this.#begun()).turn}/${what}`, body, { seconds });
  }

  #begun(): Promise<Opened> {
    return this.#opened ?? this.#open({ user: 'owner' });
  }

  #open(prompt: Prompt): Promise<Opened> {
    const { parent, requester, goal, rights, blind } = this.setting;
    const opened = (async (): Promise<Opened> => {
      demand(!parent || #opened in parent, "a sub-agent must use its parent's server");
      const run = {
        conversation: this.conversation,
        unattended: this.run.isUnattended,
        rights: rights?.written,
        requester,
        goal,
        blind,
      };
      return this.#line.ask('POST /v1/turns', {
        ...prompt,
        ...run,
        parent: parent && (await parent.#begun()).delegation,
        resumes: this.#resumes,
      });
    })();
    this.#opened = opened;
    opened.catch(() => {
      if (this.#opened === opened) this.#opened = undefined;
    });
    return opened;
  }
}
