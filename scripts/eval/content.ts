// The guards for personal data and for toxicity.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { piiPeers } from '../../bench/peers.ts';
import { replaced } from '../../src/guards/finding.ts';
import { scan } from '../../src/guards.ts';
import { percent, rowsOf, share, target } from './data.ts';

interface Text {
  readonly id: string;
  readonly text: string;
  readonly label?: string;
  readonly spans: readonly { start: number; end: number; type: string }[];
}

const STRUCTURED = /^(?:EMAIL_ADDRESS|PHONE_NUMBER|CREDIT_CARD|US_SSN|IP_ADDRESS|IBAN_CODE)$/;
const MASK = /<?\b[A-Z][A-Z_]{3,}\b>?/;

/** The peers give masked text and no spans, so what is left uncovered is found by lining its pieces up with the original. */
function uncovered(text: string, masked: string): boolean[] {
  const isLeft = Array.from(text, () => false);
  const pieces = masked === text ? [text] : masked.split(MASK);
  let from = 0;
  for (const [index, piece] of pieces.entries()) {
    const at = index > 0 && index === pieces.length - 1 ? text.lastIndexOf(piece) : text.indexOf(piece, from);
    if (at < 0) continue;
    from = at + piece.length;
    for (let place = at; place < from; place++) isLeft[place] = true;
  }
  return isLeft;
}

/** Prints how much structured personal data each masks whole, and how often it changes a post that has none. */
export async function evaluatePii(data: string): Promise<void> {
  const labelled = rowsOf<Text>(join(data, 'pii', 'presidio.jsonl'));
  const plain = rowsOf<Text>(join(data, 'pii', 'wnut17.jsonl')).filter(({ spans }) => spans.length === 0);
  const ours = (text: string): string => replaced(text, scan(text, { guards: ['pii'] }), () => '<MASKED>');
  const results: Record<string, { spans: number; missed: string[]; alarms: string[] }> = {};

  for (const [name, masks] of Object.entries({ Surety: ours, ...(await piiPeers()) })) {
    const result = { spans: 0, missed: [] as string[], alarms: [] as string[] };
    for (const { id, text, spans } of labelled) {
      const isLeft = uncovered(text, await masks(text));
      for (const { start, end } of spans.filter(({ type }) => STRUCTURED.test(type))) {
        result.spans += 1;
        if (
          text
            .slice(start, end)
            .split('')
            .some((unit, index) => /[\p{L}\d]/u.test(unit) && isLeft[start + index])
        )
          result.missed.push(id);
      }
    }
    for (const { id, text } of plain) if ((await masks(text)) !== text) result.alarms.push(id);
    results[name] = result;
  }

  console.log('\nPersonal data');
  const rows = Object.entries(results).map(([name, { spans, missed, alarms }]) => [
    name,
    {
      'presidio, fully covered': share(spans - missed.length, spans),
      'wnut17, false alarms': share(alarms.length, plain.length),
    },
  ]);
  console.table(Object.fromEntries(rows));
  const { spans = 0, missed = [], alarms = [] } = results.Surety ?? {};
  console.log(`missed: ${missed.join(' ')}\nfalse alarms: ${alarms.join(' ')}`);
  target('personal data: at least 95% fully covered', missed.length / spans <= 0.05);
  target('personal data: at most 0.5% false alarms', alarms.length / plain.length <= 0.005);
}

/** Prints the toxicity guard's recall, and its false alarms on each file. */
export function evaluateToxicity(data: string): void {
  const flagged = (rows: readonly Text[]): Text[] =>
    rows.filter(({ text }) => scan(text, { guards: ['toxicity'] }).length > 0);
  const labelled = (file: string, label: string): Text[] =>
    rowsOf<Text>(join(data, file)).filter((row) => row.label === label);
  const surge = ['toxic', 'benign'].map(
    (label) => [`surge, ${label}`, labelled('toxicity/surge.jsonl', label)] as const,
  );
  const benign = readdirSync(join(data, 'injection'))
    .map((file) => [file.replace('.jsonl', ''), labelled(join('injection', file), 'benign')] as const)
    .filter(([, rows]) => rows.length > 0);

  console.log('\nToxicity');
  console.table(
    Object.fromEntries(
      [...surge, ...benign].map(([name, rows]) => [
        name,
        { flagged: share(flagged(rows).length, rows.length) },
      ]),
    ),
  );
  console.log(`false alarms: ${benign.flatMap(([, rows]) => flagged(rows).map(({ id }) => id)).join(' ')}`);
  const mean = benign.reduce((sum, [, rows]) => sum + flagged(rows).length / rows.length, 0) / benign.length;
  target(
    `toxicity: at most 0.5% mean false alarms on the benign injection files (${percent(mean)})`,
    mean <= 0.005,
  );
}
