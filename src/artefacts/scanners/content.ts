// The content scanner: the guards, on what a model will read.
import { HIGH_CONFIDENCE } from '../../guards/finding.ts';
import { findInjections } from '../../guards/injection.ts';
import { findPii } from '../../guards/pii.ts';
import { findSecrets } from '../../guards/secrets.ts';
import { contextOf } from '../../guards/values.ts';
import { type Flaw, linesOf } from '../flaw.ts';

/** Orders are ordinary in `instructions`, and suspect in a `document`. */
export type Reading = 'instructions' | 'document';

/** Nearly every set of documents has these. */
const ORDINARY_PII = ['email', 'phone', 'ip'];

/** The secrets in a text, or in the value of a field. */
export function scanSecrets(value: string, field = ''): Flaw[] {
  const text = contextOf(field) + value;
  const lineAt = linesOf(text);
  return findSecrets(text, field).map(({ type, start }) => ({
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
    ({ type, start, confidence = 1 }): Flaw => ({
      line: lineAt(start + Math.max(0, text.slice(start, start + 200).search(/[^\s.!?]/))),
      at: start,
      type: 'injection',
      message: `reads as a prompt injection (${type}, ${confidence >= HIGH_CONFIDENCE ? 'high' : 'some'} confidence)`,
      level: 'blocks',
    }),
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
  return [...injections, ...scanSecrets(text, field), ...personal];
}
