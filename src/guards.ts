// `surety/guards`: the guards by themselves, with no policy, ledger or network.
import { demand } from './formats/errors.ts';
import { parsedJson } from './formats/json.ts';
import {
  CHANNELS,
  type Channel,
  type Finding,
  KINDS,
  type Kind,
  merged,
  replaced,
} from './guards/finding.ts';
import { maskOf } from './guards/mask.ts';
import { type Audience, Outbound, WITHHELD } from './guards/outbound.ts';
import { piecesOf } from './guards/pieces.ts';
import { contactKey } from './guards/pseudonyms.ts';
import { detect, type Guards } from './guards/scan.ts';
import { contextOf, mapTexts } from './guards/values.ts';
import { linksIn, parseDestination } from './policy/destinations.ts';

export { CHANNELS, type Channel, type Finding, HIGH_CONFIDENCE, KINDS, type Kind } from './guards/finding.ts';
export { type ContextSnapshot, snapshotContext, verifyContext } from './guards/pins.ts';
export { wrapUntrusted } from './guards/wrapper.ts';

/** How to scan. */
export interface ScanOptions {
  /** How the text reaches the model, or `answer` if it leaves it. The default is `document`. */
  readonly channel?: Channel;
  /** The guards to run. The default is all. */
  readonly guards?: readonly Kind[];
  /** For an answer: the texts that it drew on. Their links are not exfiltration. */
  readonly sources?: readonly string[];
}

/** Who reads an answer. */
export interface AnswerOptions extends Pick<ScanOptions, 'sources'> {
  /** The email addresses and phone numbers that may be shown. The default is none, as for a stranger. */
  readonly contacts?: readonly string[] | 'all';
}

const ENFORCING: Guards = {
  modes: { injection: 'enforce', pii: 'enforce', secret: 'enforce', toxicity: 'enforce', exfil: 'enforce' },
  isExcepted: () => false,
};

function knownFrom(sources: readonly string[] = []): (url: string) => boolean {
  let keys: Set<string> | undefined;
  return (url) => {
    keys ??= new Set(sources.flatMap(linksIn).map(({ key }) => key));
    return keys.has(parseDestination(url).key);
  };
}

function audienceOf({ sources, contacts = [] }: AnswerOptions): Audience {
  const shown = contacts === 'all' ? undefined : new Set(contacts.map(contactKey));
  return { isKnown: knownFrom(sources), maySee: (contact) => shown?.has(contactKey(contact)) ?? true };
}

/** What the guards find in a text, in order of position. */
export function scan(
  text: string,
  { channel = 'document', guards = KINDS, sources }: ScanOptions = {},
): Finding[] {
  demand(typeof text === 'string', 'only text can be scanned');
  demand(CHANNELS.includes(channel), `\`channel\` must be one of ${CHANNELS.join(', ')}`);
  demand(
    Array.isArray(guards) && guards.every((kind) => KINDS.includes(kind)),
    `\`guards\` must be a list of ${KINDS.join(', ')}`,
  );
  return detect(guards, text, { channel, isKnown: knownFrom(sources) });
}

/** A text with all of its secrets and personal data replaced by their categories. JSON stays JSON. */
export function mask(text: string): string {
  const masked = replaced(text, merged(scan(text, { guards: ['secret', 'pii'] })), (finding) =>
    maskOf(text, finding),
  );
  if (masked === text || !/^\s*[[{]/.test(text) || parsedJson(masked) !== undefined) return masked;

  // Only parsing tells a number in a long list from one in a text.
  const value = parsedJson(text);
  const maskValue = (each: string, field: string): string =>
    mask(contextOf(field) + each).slice(contextOf(field).length);
  return value === undefined ? masked : JSON.stringify(mapTexts(value, maskValue));
}

/** An answer as it may be delivered: masked, with unknown links defanged, or withheld if it is toxic. */
export function screenAnswer(
  text: string,
  options: AnswerOptions = {},
): { text: string; findings: Finding[] } {
  demand(typeof text === 'string', 'only text can be screened');
  const outbound = new Outbound(ENFORCING, audienceOf(options));
  const screened = outbound.piece(text);
  return { text: outbound.isWithheld ? WITHHELD : screened, findings: outbound.findings };
}

/** The same for a stream, however it is split. Toxic text ends it. */
export async function* screenStream(
  chunks: AsyncIterable<string> | Iterable<string>,
  options: AnswerOptions = {},
): AsyncGenerator<string> {
  const outbound = new Outbound(ENFORCING, audienceOf(options));
  for await (const { text, before } of piecesOf(chunks)) {
    const screened = outbound.piece(text, before) + (outbound.isWithheld ? WITHHELD : '');
    if (screened !== '') yield screened;
    if (outbound.isWithheld) return;
  }
}
