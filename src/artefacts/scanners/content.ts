// The content scanner: the guards, on what a model will read.
import { matchesOf } from '../../guards/finding.ts';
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
  /\.\.\.|…|^\[|^(?:process\.env|os\.environ|env)\b|^(?=[a-z_-]+$).*(?:pass|secret|key|token|test|example|replace|change|dummy)/i;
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
export function scanSecrets(value: string, field = ''): Flaw[] {
  const text = contextOf(field) + value;
  const lineAt = linesOf(text);
  const secrets = findSecrets(text, field).filter(
    ({ type, start, end }) => !(type.endsWith('password') && EXAMPLE.test(text.slice(start, end))),
  );
  return secrets.map(({ type, start }) => ({
    line: lineAt(start),
    at: start,
    type: 'secret',
    message: `holds a secret (${type})`,
    level: 'blocks',
  }));
}

/** The injections and secrets in a text, and in a document its card, bank and government numbers. */
export function scanContent(text: string, reading: Reading, field = ''): Flaw[] {
  const lineAt = linesOf(text);
  const injections = findInjections(text, reading === 'document' ? 'document' : 'description').map(
    ({ type, start, confidence = 1 }): Flaw => {
      const isSure = type !== 'wording' || confidence >= SURE_WORDING;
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
    },
  );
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
  return [...together(injections, betrayals), ...scanSecrets(text, field), ...personal];
}
