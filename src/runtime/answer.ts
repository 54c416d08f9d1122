// A turn's answer, on its way to the user.
import type { Finding } from '../guards/finding.ts';
import { Outbound, WITHHELD } from '../guards/outbound.ts';
import { piecesOf } from '../guards/pieces.ts';
import { acts, countsOf, enforces, parks } from '../guards/scan.ts';
import { contextOf, mapTexts } from '../guards/values.ts';
import { dismissals, record } from './incidents.ts';
import { restore, rewriteOf } from './pseudonyms.ts';
import { originalOf } from './screening.ts';
import type { Turn } from './turn.ts';

/** An answer as it may be delivered. */
export interface Answer<T> {
  readonly answer: T;
  /** What the guards found. Offsets are into the original text, or for an object into one of its texts. */
  readonly findings: readonly Finding[];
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

async function restored<T>(turn: Turn, value: T): Promise<T> {
  return turn.gate.policy.pseudonyms ? (await restore(turn, rewriteOf(value))).value : value;
}

/** Screens every text in an answer, and records what was found. */
export async function screenAnswer<T>(turn: Turn, given: T): Promise<Answer<T>> {
  const original = await restored(turn, given);
  const findings: Finding[] = [];
  let isWithheld = false;

  const answer = mapTexts(original, (text, field) => {
    const outbound = new Outbound(turn.gate.guards, turn.audience);
    const context = contextOf(field);
    const screened = outbound.piece(text, context);
    for (const finding of outbound.findings) {
      findings.push({ ...finding, start: finding.start - context.length, end: finding.end - context.length });
    }
    isWithheld ||= outbound.isWithheld;
    // A note inside a field would change its meaning.
    return outbound.isWithheld
      ? WITHHELD
      : typeof original === 'string'
        ? screened + outbound.note
        : screened;
  });
  return { answer, findings, review: await report(turn, findings, isWithheld, () => originalOf(original)) };
}

/** Screens an answer as it streams. What has gone out cannot be withheld, so the stream ends where that would start. */
export async function* screenStream(
  turn: Turn,
  chunks: AsyncIterable<string> | Iterable<string>,
): AsyncGenerator<string> {
  const { guards } = turn.gate;
  const outbound = new Outbound(guards, turn.audience);
  let original = '';

  try {
    for await (const piece of piecesOf(chunks)) {
      const [text, before] = await restored(turn, [piece.text, piece.before] as const);
      original += text;
      const screened = outbound.piece(text, before);
      if (screened !== '') yield screened;
      if (outbound.isWithheld && !outbound.findings.some((finding) => parks(guards, finding))) break;
    }
    const ending = outbound.isWithheld ? WITHHELD : outbound.note;
    if (ending !== '') yield ending;
  } finally {
    await report(turn, outbound.findings, outbound.isWithheld, () => original);
  }
}
