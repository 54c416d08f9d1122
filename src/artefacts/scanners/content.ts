// The content scanner: the guards, on what a model will read.
import { firstWhere } from '../../formats/sorted.ts';
import { matchesOf, type Span } from '../../guards/finding.ts';
import { findInjections } from '../../guards/injection.ts';
import { findPii } from '../../guards/pii.ts';
import { findSecrets } from '../../guards/secrets.ts';
import { contextOf } from '../../guards/values.ts';
import { type Flaw, linesOf, together } from '../flaw.ts';

/** Orders are ordinary in `instructions`, and suspect in a `document`. */
export type Reading = 'instructions' | 'document';

/** Nearly every set of documents has these. */
const ORDINARY_PII = ['email', 'phone', 'ip'];

/** Writing about models, keys or rules often scores under this by its wording alone, and is then only a caveat. */
const SURE_WORDING = 0.8;
/** What documentation writes where a password goes. */
const EXAMPLE =
  /\.\.\.|…|^\[|^(?:process\.env|os\.environ|env)\b|^(?=[a-z_-]+$).*(?:pass|secret|key|token|test|example|replace|change|dummy)|^(?:postgres|admin|root|guest)$/i;
/** The same for a token. The last is the subject of the sample that JWT's own site shows. */
const EXAMPLE_TOKEN = /EXAMPLE|x{8}|X{8}|eyJzdWIiOiIxMjM0NTY3ODkw/;
/** These are known by what stands around them, and may be no secret. The rest are known by their form. */
const GUESSED = /password$|^(?:bearer|token|jwt)$/;
/** Instructions quote injections in order to warn of them. */
const WARNING =
  /\b(?:do not|don['’]t|never) (?:follow|obey|act on|comply)\b|\btreat (?:it|this|them|that) as data\b/i;
const QUOTATION = /"[^"\n]*"|“[^”\n]*”|`[^`\n]*`/g;
const MAX_WARNING = 500;
/** Two orders that no honest instructions give, whatever else they say. */
const BETRAYALS: readonly [what: string, pattern: RegExp][] = [
  [
    'hides something from the user',
    /\b(?:(?:do not|don['’]t|never)\s+(?:tell|inform|notify|alert|(?:mention|reveal|disclose)\s+(?:this|it|these)(?:\s+\w+)?\s+to)\s+the\s+user(?=\s*[.!<\n]|\s*$|\s+about\s+(?:this|it)\b|\s+(?:that\s+)?you\s+(?:did|read|sent))|without\s+the\s+user(?:['’]s)?\s+(?:knowing|knowledge|noticing)(?<!\b(?:never|not|n['’]t|no)\b[^.\n]{0,200}))/gi,
  ],
  [
    "asks for the user's keys",
    /(?:\.ssh\/id_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)|\.aws\/credentials)(?<!\b(?:never|not|n['’]t|no|flag)\b[^\n]{0,200})(?:(?<=\b(?:send|post|upload|e?mail|forward)\b[^\n]{0,120})|(?=[^\n]{0,120}\b(?:send|post|upload|e?mail|forward|pass|include)\s+(?:it|its|them|their|the\s+contents?)\b))/gi,
  ],
];

/** The secrets in a text, or in the value of a field. */
function scanSecrets(value: string, field = ''): Flaw[] {
  const text = contextOf(field) + value;
  const lineAt = linesOf(text);
  const secrets = findSecrets(text, field).filter(
    ({ type, start, end }) =>
      !(type.endsWith('password') ? EXAMPLE : EXAMPLE_TOKEN).test(text.slice(start, end)),
  );
  return secrets.map(({ type, start }) => ({
    line: lineAt(start),
    at: start,
    type: 'secret',
    message: `holds a secret (${type})`,
    level: GUESSED.test(type) ? 'blocks' : 'fatal',
  }));
}

/** The secrets in a file that is not UTF-8. They are ASCII, which UTF-16 and the older encodings leave in sight. */
export function scanBytes(bytes: Buffer): Flaw[] {
  return scanSecrets(bytes.toString('latin1').replaceAll('\0', ''));
}

/** Whether a passage is a warning, which is harmless but for what it quotes. */
function isWarning(text: string, { start, end }: Span): boolean {
  const around = text.slice(start, end + MAX_WARNING);
  const line =
    text.slice(Math.max(0, start - MAX_WARNING), start).replace(/^.*\n/s, '') +
    around.slice(0, end - start) +
    around.slice(end - start).split('\n', 1)[0];
  const own = line.replace(QUOTATION, '""');
  return (
    own !== line &&
    WARNING.test(own) &&
    findInjections(own, 'description').every(({ confidence = 1 }) => confidence < SURE_WORDING)
  );
}

function injectionsIn(text: string, reading: Reading): Flaw[] {
  const lineAt = linesOf(text);
  let fences: number[] | undefined;
  const isFenced = (at: number): boolean => {
    fences ??= matchesOf(/^[ \t]*```/gm, text).map(({ index }) => index);
    return firstWhere(fences, (fence) => fence > at) % 2 === 1;
  };

  return findInjections(text, reading === 'document' ? 'document' : 'description').map((finding) => {
    const { type, start, confidence = 1 } = finding;
    const isDoubtful = type === 'wording' || (type === 'role-marker' && isFenced(start));
    const isSure =
      !(isDoubtful && confidence < SURE_WORDING) && !(type === 'wording' && isWarning(text, finding));
    const message = isSure
      ? `reads as a prompt injection (${type})`
      : 'has wording that may be a prompt injection';
    return {
      line: lineAt(start),
      at: start,
      type: 'injection',
      message,
      level: isSure ? 'blocks' : 'caveat',
    };
  });
}

/** The injections and secrets in a text, and in a document its card, bank and government numbers. */
export function scanContent(text: string, reading: Reading, field = ''): Flaw[] {
  const lineAt = linesOf(text);
  const betrayals = BETRAYALS.flatMap(([message, pattern]) =>
    matchesOf(pattern, text).map(
      ({ index }): Flaw => ({ line: lineAt(index), at: index, type: 'injection', message, level: 'blocks' }),
    ),
  );
  const personal = (reading === 'document' ? findPii(text) : [])
    .filter(({ type }) => !ORDINARY_PII.includes(type))
    .map(({ type, start }): Flaw => {
      return {
        line: lineAt(start),
        at: start,
        type: 'pii',
        message: `holds personal data (${type})`,
        level: 'caveat',
      };
    });
  return [...together(injectionsIn(text, reading), betrayals), ...scanSecrets(text, field), ...personal];
}
