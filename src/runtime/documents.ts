// Documents on their way to the model: one that is read, a retriever's, and those that are being indexed.
import { DATA_LABELS, type DataLabel, type Ranking } from '../formats/entry.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { KINDS } from '../guards/finding.ts';
import { acts, countsOf } from '../guards/scan.ts';
import { mapTexts } from '../guards/values.ts';
import { wrapUntrusted } from '../guards/wrapper.ts';
import { judgeOf, type Locations, type Trust } from '../policy/registry.ts';
import { dismissals, type Report, record } from './incidents.ts';
import { ADMIT, type Admission } from './knowledge.ts';
import { concealer, rewriteOf } from './pseudonyms.ts';
import { findingsIn } from './screening.ts';
import { SEARCH } from './searches.ts';
import type { Act, Turn } from './turn.ts';

/** A text, and where it is from. */
export interface Document {
  /** A URL or a path. */
  readonly source: string;
  readonly text: string;
  /** For the scorers: how relevant the retriever found it, from 0 to 1, and when it was written. */
  readonly score?: number;
  readonly date?: Date | string | number;
}

/** How to label something that is read. */
export interface ReadOptions {
  /** Whether no stranger can have written into it. */
  readonly trusted?: boolean;
  /** The default is `private`. */
  readonly data?: DataLabel;
}

/** Which documents a retriever may give. */
export interface Registry<Found> extends Locations {
  /** What happens to a document that is not registered, or has changed. The default is `raise`. */
  readonly untrusted?: 'raise' | 'quarantine' | 'log';
  readonly data?: DataLabel;
  /** Reads a document of the retriever's own shape. The default takes its `source` and `text`. */
  readonly describe?: (found: Found) => Document;
}

/** What was found in a document that is being indexed. */
export interface Ingested {
  readonly source: string;
  /** How many of each `kind/type`. */
  readonly found: Readonly<Record<string, number>>;
  /** Its incident, if it is poisoned. */
  readonly review?: string;
}

function checked(document: Document): Document {
  demand(
    typeof document?.source === 'string' && typeof document.text === 'string',
    'a document needs a `source` and a `text`',
  );
  return document;
}

/** Records what was found, and gives its review. */
export const REPORT: Act<Report, string | undefined> = {
  name: 'report',
  run: (turn, found) => turn.step((page, scope) => record(page, scope, found), [turn.gate.agent, dismissals]),
};

/** Labels a document, and gives it back as the model may read it. It throws on one that the agent may not read. */
export async function readDocument<T>(
  turn: Turn,
  source: string,
  content: T,
  { trusted, data }: ReadOptions = {},
): Promise<T> {
  demand(typeof source === 'string', "a document's source must be text");
  checkLabel(data);
  const admission = await turn.act(ADMIT, { source, data });
  if (admission.barred)
    throw new SuretyError('withheld', `\`${source}\` is ${admission.barred.replace('-', " the agent's ")}`);
  return pass(turn, source, content, { ...admission, trusted });
}

function checkLabel(data: DataLabel | undefined): void {
  demand(
    data === undefined || DATA_LABELS.includes(data),
    `\`data\` must be one of ${DATA_LABELS.join(', ')}`,
  );
}

/** `doubted` is a text in the document to wrap in any case. */
async function pass<T>(
  turn: Turn,
  source: string,
  content: T,
  {
    trusted,
    data,
    provenance,
    doubted,
    document,
  }: Admission & { trusted?: boolean; doubted?: string; document?: Ranking },
): Promise<T> {
  const { flagged } = await turn.input(source, { untrusted: trusted !== true, data }, content, 'document', {
    document,
    provenance,
  });

  // A wrapper's tag is made from the text, so one that is concealed afterwards is still closed only by its own.
  const wrapped =
    flagged || doubted
      ? mapTexts(content, (text) => (flagged?.has(text) || text === doubted ? wrapUntrusted(text) : text))
      : content;
  return (await concealer(turn, { source })?.(rewriteOf(wrapped))) ?? wrapped;
}

/** Checks a registry, and gives what takes a retriever's documents through it. */
export function registryOf<Found>(
  registry: Registry<Found>,
): (turn: Turn, found: readonly Found[], query: unknown) => Promise<Found[]> {
  const { untrusted = 'raise', data, describe = (found) => found as Document } = registry;
  demand(['raise', 'quarantine', 'log'].includes(untrusted), '`untrusted` must be raise, quarantine or log');

  checkLabel(data);

  const judge = judgeOf(registry);

  return async (turn, found, query) => {
    demand(Array.isArray(found), 'a retriever must give a list of documents');
    const handling = turn.gate.policy.mode === 'observe' ? 'log' : untrusted;
    const passed: { each: Found; document: Document; trust: Trust; admission: Admission }[] = [];

    for (const each of found) {
      const document = checked(describe(each));
      const { source, text } = document;
      const admission = await turn.act(ADMIT, { source, data });
      if (admission.barred) continue;
      const verdict = judge(source, text, admission.provenance !== undefined);
      if (verdict !== 'unregistered' && verdict !== 'changed') {
        passed.push({ each, document, trust: verdict, admission });
        continue;
      }

      const action = ({ raise: 'refused', quarantine: 'quarantined', log: 'flagged' } as const)[handling];
      const parked = handling === 'quarantine' ? text : undefined;
      const content = JSON.stringify([verdict, source, text]);
      const review = await turn.act(REPORT, {
        channel: 'document',
        source,
        found: { [`source/${verdict}`]: 1 },
        action,
        content,
        parked,
      });
      if (!review || handling === 'log') passed.push({ each, document, trust: 'medium', admission });
      else if (handling === 'raise')
        throw new SuretyError('tampered', `a retrieved document is ${verdict}`, {
          help: `\`surety reviews ${review}\` says which.`,
        });
    }

    const isWrapping = turn.gate.policy.mode !== 'observe';
    turn.sources.add('results', '[]', true);
    await turn.note({ type: 'retrieval', count: passed.length });
    const asked = isObject(query) ? (query.query ?? query.question ?? query.text) : query;
    if (typeof asked === 'string' && passed.length > 0)
      await turn.act(SEARCH, { query: asked, sources: passed.map(({ document }) => document.source) });
    return Promise.all(
      passed.map(({ each, document: { source, text, score, date }, trust, admission }) =>
        pass(turn, source, each, {
          ...admission,
          trusted: trust === 'high',
          doubted: trust === 'low' && isWrapping ? text : undefined,
          document: {
            score: typeof score === 'number' && score >= 0 && score <= 1 ? score : undefined,
            date: new Date(date ?? Number.NaN).getTime() || undefined,
          },
        }),
      ),
    );
  };
}

/** Screens a document with every guard, and records the counts. It stops nothing. */
export async function ingest(turn: Turn, document: Document): Promise<Ingested> {
  const { source, text } = checked(document);
  const { guards } = turn.gate;
  const place = { channel: 'document', source } as const;
  const findings = KINDS.flatMap((kind) => [...findingsIn(guards, kind, text, place).values()].flat());
  const isPoisoned = findings.some((finding) => finding.kind === 'injection' && acts(guards, finding));

  // Its content is named as it is when the document is read, so that one dismissal covers both.
  const content = isPoisoned ? JSON.stringify([text]) : undefined;
  const found = countsOf(findings);
  return {
    source,
    found,
    review: await turn.act(REPORT, { ...place, found, action: isPoisoned ? 'flagged' : 'recorded', content }),
  };
}
