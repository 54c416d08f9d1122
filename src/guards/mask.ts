import { merged } from './finding.ts';
import { findNumbers } from './numbers.ts';
import { findSecrets } from './secrets.ts';

/** Replaces secrets, and card, bank and government numbers, with the name of their category. */
export function maskText(text: string): string {
  const findings = findSecrets(text).concat(findNumbers(text));
  if (findings.length === 0) return text;

  let masked = '';
  let next = 0;
  for (const { kind, type, start, end } of merged(findings)) {
    masked += `${text.slice(next, start)}[${(kind === 'secret' ? kind : type).toUpperCase()}]`;
    next = end;
  }
  return masked + text.slice(next);
}
