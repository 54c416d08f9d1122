// Tells each record's format, and gives the turns in it as soon as they are whole.
import { demand } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { digestOf } from '../guards/pins.ts';
import type { DataScope } from '../policy/sql.ts';
import type { Trace } from '../scoring/trace.ts';
import { countOf, demandShallow, nameOf } from './fields.ts';
import { grounded, Transcript, tracesOf } from './messages.ts';
import { type Span, spansIn, turnOf } from './spans.ts';

/** A turn from elsewhere. The same one has the same keys each time that it is read. */
export interface Imported {
  readonly conversation: string;
  readonly key: string;
  readonly trace: Trace;
}

/** How many traces or sessions can wait for the rest of their records. Past that, the oldest is taken as it is. */
const MAX_OPEN = 2000;

interface Session {
  readonly transcript: Transcript;
  /** The row that began the turn which is under way. */
  key: string;
  /** The latest message of the model's, which is one row for each of its blocks. */
  reply?: Json;
}

/** Reads the records of one file. */
export class LogReader {
  readonly #agent: string | undefined;
  readonly #scope: DataScope | undefined;
  readonly #sessions = new Map<string, Session>();
  readonly #traces = new Map<string, Map<string, Span>>();

  constructor(agent?: string, scope?: DataScope) {
    this.#agent = agent;
    this.#scope = scope;
  }

  /** The turns that a record completes. */
  take(record: Json): Imported[] {
    if (isObject(record) && record.resourceSpans) return spansIn(record).flatMap((span) => this.#span(span));
    if (isObject(record) && !record.messages && typeof record.type === 'string') return this.#row(record);
    demand(
      Array.isArray(record) || (isObject(record) && Array.isArray(record.messages)),
      'this is neither a list of `messages`, a row of a Claude Code transcript, nor OTLP JSON',
    );

    const id = isObject(record) ? record.id : undefined;
    const traces = tracesOf(record, this.#agent, this.#scope);
    // A log of each request has this turn again, whole, in a later record.
    if (traces.at(-1)?.calls.at(-1)?.outcome === 'unknown' && traces.at(-1)?.answer === undefined)
      traces.pop();
    // Ids repeat from file to file. A log that grows keeps its first turn, and so its conversation.
    const conversation = digestOf([id, traces[0]?.message, traces[0]?.answer]);
    let key = '';
    return traces.map((trace) => {
      key = digestOf([key, trace.message, trace.calls, trace.answer]);
      return { conversation, key, trace };
    });
  }

  /** The rest, once the file has ended. */
  end(): Imported[] {
    return [
      ...[...this.#sessions.keys()].flatMap((id) => this.#endSession(id)),
      ...[...this.#traces.keys()].flatMap((id) => this.#endTrace(id)),
    ];
  }

  #row(row: JsonObject): Imported[] {
    const { type, message, sessionId, agentId, isSidechain, isMeta, uuid, timestamp } = row;
    if ((type !== 'user' && type !== 'assistant') || !isObject(message) || isMeta) return [];
    demandShallow(row);
    const conversation = `${nameOf(sessionId)}${isSidechain ? `/${nameOf(agentId)}` : ''}`;
    const session = this.#sessions.get(conversation) ?? {
      transcript: new Transcript(this.#agent ?? 'claude-code', this.#scope),
      key: nameOf(uuid),
    };
    this.#sessions.set(conversation, session);

    const isRepeat = message.id !== undefined && message.id === session.reply;
    if (type === 'assistant') session.reply = message.id;
    const trace = session.transcript.take(
      { role: type, ...message, ...(isRepeat && { usage: null }) },
      countOf(Date.parse(nameOf(timestamp))) || undefined,
    );
    const ended = trace ? [{ conversation, key: session.key, trace }] : [];
    if (trace) session.key = nameOf(uuid);
    return this.#sessions.size > MAX_OPEN
      ? [...ended, ...this.#endSession(this.#sessions.keys().next().value ?? '')]
      : ended;
  }

  #endSession(conversation: string): Imported[] {
    const { transcript, key = '' } = this.#sessions.get(conversation) ?? {};
    this.#sessions.delete(conversation);
    const trace = transcript?.end();
    // With no answer yet, it is left for a later import.
    return trace?.answer !== undefined ? [{ conversation, key, trace }] : [];
  }

  #span(span: Span): Imported[] {
    this.#traces.set(span.trace, (this.#traces.get(span.trace) ?? new Map()).set(span.id, span));
    return this.#traces.size > MAX_OPEN ? this.#endTrace(this.#traces.keys().next().value ?? '') : [];
  }

  #endTrace(key: string): Imported[] {
    const spans = [...(this.#traces.get(key)?.values() ?? [])];
    this.#traces.delete(key);
    return importedOf(spans, this.#agent, this.#scope);
  }
}

/** The turn that the spans of one trace make, if they make one. */
export function importedOf(spans: readonly Span[], agent?: string, scope?: DataScope): Imported[] {
  const turn = turnOf(spans, agent);
  if (!turn) return [];
  const key = spans[0]?.trace ?? '';
  const { trace, conversation = key, context } = turn;
  return [{ conversation, key, trace: trace.isBare ? trace : grounded(trace, context, scope) }];
}
