// A turn's answer, on its way to the user.

import type { Grounding } from '../grounding/ground.ts';
import type { Finding } from '../guards/finding.ts';
import { Outbound, WITHHELD } from '../guards/outbound.ts';
import { type Piece, Pieces } from '../guards/pieces.ts';
import { acts, countsOf, enforces, isEnforcing, parks } from '../guards/scan.ts';
import { contextOf, mapTexts } from '../guards/values.ts';
import { dismissals, record } from './incidents.ts';
import { restored } from './pseudonyms.ts';
import { originalOf } from './screening.ts';
import type { Turn } from './turn.ts';

/** An answer as it may be delivered. */
export interface Answer<T> {
  readonly answer: T;
  /** What the guards found. Offsets are into the original text, or for an object into one of its texts. */
  readonly findings: readonly Finding[];
  /** How a text stands to the turn's sources, if it had any. Offsets are into the text as the guards left it. */
  readonly grounding?: Grounding;
  /** The review in which the original is parked, if it is. */
  readonly review?: string;
}

function report(
  turn: Turn,
  findings: readonly Finding[],
  isWithheld: boolean,
  original: () => string,
): Promise<string | undefined> | undefined {
  if (findings.length === 0) return undefined;
  const { guards, agent } = turn.gate;
  const parked = findings.some((finding) => parks(guards, finding)) ? original() : undefined;
  const done = findings.some((finding) => enforces(guards, finding))
    ? 'masked'
    : findings.some((finding) => acts(guards, finding))
      ? 'flagged'
      : 'recorded';

  return turn.step(
    (page, scope) =>
      record(page, scope, {
        channel: 'answer',
        found: countsOf(findings),
        action: isWithheld ? 'withheld' : done,
        parked,
        // A release is for this reader alone.
        content: parked && `${scope.stamp.turn}\n${parked}`,
      }),
    [agent, dismissals],
  );
}

function guarded<T>(
  turn: Turn,
  original: T,
): { answer: T; findings: Finding[]; isWithheld: boolean; note: string } {
  const findings: Finding[] = [];
  let isWithheld = false;
  let note = '';

  const answer = mapTexts(original, (text, field) => {
    const outbound = new Outbound(turn.gate.guards, turn.audience);
    const context = contextOf(field);
    const screened = outbound.piece(text, context, field);
    for (const finding of outbound.findings) {
      findings.push({ ...finding, start: finding.start - context.length, end: finding.end - context.length });
    }
    isWithheld ||= outbound.isWithheld;
    note = outbound.note;
    return outbound.isWithheld ? WITHHELD : screened;
  });
  return { answer, findings, isWithheld, note };
}

async function noteDelivered(turn: Turn, findings: readonly Finding[]): Promise<void> {
  const found = countsOf(findings);
  if (findings.length > 0)
    await turn.step(
      (page, scope) => record(page, scope, { channel: 'answer', found, action: 'recorded' }),
      [],
    );
}

/** Records what the guards find in an answer that somebody else says was screened. */
export function screenAgain(turn: Turn, delivered: unknown): Promise<void> {
  return noteDelivered(turn, guarded(turn, delivered).findings);
}

/** Screens every text in an answer, and records what was found. One that `isDelivered` already is not changed. */
export async function screenAnswer<T>(
  turn: Turn,
  given: T,
  { isDelivered = false } = {},
): Promise<Answer<T>> {
  const original = await restored(turn, given);
  const { answer, findings, isWithheld, note } = guarded(turn, original);
  const grounded =
    typeof answer === 'string' && !isWithheld
      ? await turn.gate.verdicts?.ground(turn, isDelivered ? String(original) : answer, isDelivered)
      : undefined;
  if (isDelivered) {
    await noteDelivered(turn, findings);
    return { answer: given, findings };
  }
  const review = await report(turn, findings, isWithheld, () => originalOf(original));
  // A note inside a field would change its meaning.
  const noted =
    typeof answer === 'string' && !isWithheld ? (((grounded?.text ?? answer) + note) as T) : answer;
  return { answer: noted, findings, grounding: grounded?.grounding, review: grounded?.review ?? review };
}

/** Whether grounding may withhold or replace an answer, so that none of it can go out before it is whole. */
function mayWithhold({ gate: { policy }, sources }: Turn): boolean {
  return (
    isEnforcing(policy.grounding) &&
    (sources.isSought || sources.mayHaveEarlier || policy.scope !== undefined)
  );
}

/** An answer that streams, here or through a server. */
export type Saying = Pick<AnswerStream, keyof AnswerStream>;

/** An answer that is screened as it streams. What has gone out cannot be withheld, so it ends where that would start. */
export class AnswerStream {
  original = '';
  delivered = '';
  /** What has been screened, and waits for the whole answer to be grounded. */
  #held = '';
  readonly #turn: Turn;
  readonly #outbound: Outbound;
  readonly #pieces = new Pieces();
  readonly #onEnd: ((delivered: string) => void) | undefined;

  constructor(turn: Turn, onEnd?: (delivered: string) => void) {
    this.#turn = turn;
    this.#outbound = new Outbound(turn.gate.guards, turn.audience);
    this.#onEnd = onEnd;
  }

  /** Whether nothing more will be given, and nothing more is wanted for the owner. */
  get isOver(): boolean {
    const { isWithheld, findings } = this.#outbound;
    return isWithheld && !findings.some((finding) => parks(this.#turn.gate.guards, finding));
  }

  /** The text that a chunk frees. */
  async push(chunk: string): Promise<string> {
    const piece = this.#pieces.push(chunk);
    return piece ? this.#screened(piece) : '';
  }

  /** The rest. It records what was found. */
  async end(): Promise<string> {
    const outbound = this.#outbound;
    const rest = await this.#screened(this.#pieces.end());
    const isWhole = this.delivered === '';
    const grounded = outbound.isWithheld
      ? undefined
      : await this.#turn.gate.verdicts?.ground(this.#turn, this.delivered + this.#held, false, !isWhole);
    const checked = isWhole ? (grounded?.text ?? this.#held) : this.#held + (grounded?.note ?? '');
    const ending = outbound.isWithheld ? WITHHELD : checked + outbound.note;
    this.delivered += ending;
    await report(this.#turn, outbound.findings, outbound.isWithheld, () => this.original);
    this.#onEnd?.(this.delivered);
    return rest + ending;
  }

  async #screened(piece: Piece): Promise<string> {
    const [text, before] = await restored(this.#turn, [piece.text, piece.before] as const);
    const screened = this.#outbound.piece(text, before);
    this.original += text;
    if (this.#held !== '' || (this.delivered === '' && mayWithhold(this.#turn))) {
      this.#held += screened;
      return '';
    }
    this.delivered += screened;
    return screened;
  }
}

/** Screens a stream of text. */
export async function* screenStream(
  turn: Turn,
  chunks: AsyncIterable<string> | Iterable<string>,
): AsyncGenerator<string> {
  const answer = turn.stream();
  let rest: string;
  try {
    for await (const chunk of chunks) {
      const screened = await answer.push(chunk);
      if (screened !== '') yield screened;
      if (answer.isOver) break;
    }
  } finally {
    rest = await answer.end();
  }
  if (rest !== '') yield rest;
}
