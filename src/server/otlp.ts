// Spans arrive in batches, children before their root, and at any server. They wait on the board until their trace is whole.
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText, isObject, type Json } from '../formats/json.ts';
import { grouped } from '../formats/sorted.ts';
import { importedOf } from '../imports/reader.ts';
import { type Span, spansIn } from '../imports/spans.ts';
import type { Vault } from '../ledger/vault.ts';
import { Importer } from '../runtime/importing.ts';
import { LARGE, type Site } from './route.ts';

/** OTLP's binary encoding. */
export const PROTOBUF = 'application/x-protobuf';

/** The fields that are read, by their numbers in opentelemetry-proto. */
const SCHEMA = `syntax = "proto3";
  message Export { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
  message Resource { repeated Pair attributes = 1; }
  message ScopeSpans { Scope scope = 1; repeated Span spans = 2; }
  message Scope { string name = 1; }
  message Span {
    bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4; string name = 5;
    fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8; repeated Pair attributes = 9; Status status = 15;
  }
  message Status { int32 code = 3; }
  message Pair { string key = 1; Value value = 2; }
  message Value {
    oneof value {
      string string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4; List array_value = 5; Pairs kvlist_value = 6;
    }
  }
  message List { repeated Value values = 1; }
  message Pairs { repeated Pair values = 1; }`;

const PREFIX = 'spans/';
/** A trace is taken this long after its root, or else after its latest span. */
const [AFTER_ROOT_MS, AFTER_QUIET_MS] = [1000, 10 * 60_000];
const KEPT_MS = 24 * 3_600_000;
const AT_ONCE = 5000;

interface Posted {
  readonly agent: string;
  readonly time: number;
  readonly spans: readonly (Omit<Span, 'attributes'> & { attributes: [string, Json][] })[];
}

let parsed: Promise<import('protobufjs').Type> | undefined;

/** The spans in one request. */
export async function readExport(given: Buffer, isProtobuf: boolean, isGzip: boolean): Promise<Span[]> {
  try {
    const bytes = isGzip ? await promisify(gunzip)(given, { maxOutputLength: LARGE }) : given;
    parsed ??= import('protobufjs').then(({ default: protobuf }) =>
      protobuf.parse(SCHEMA).root.lookupType('Export'),
    );
    const type = await parsed;
    const record: Json = isProtobuf
      ? type.toObject(type.decode(bytes), { longs: String, bytes: String })
      : JSON.parse(decodeText(bytes));
    demand(isObject(record), 'it is no object');
    return spansIn(record);
  } catch (error) {
    throw new SuretyError('bad-input', `this is not an OTLP export of traces: ${messageOf(error)}`);
  }
}

/** Keeps an agent's spans, encrypted. */
export async function postSpans(
  { store, keyring, sources }: Vault,
  agent: string,
  all: readonly Span[],
): Promise<void> {
  const time = sources.now();
  for (const [trace, spans] of grouped(all, ({ trace }) => trace)) {
    const id = `${PREFIX}${keyring.hash(`${agent}\n${trace}`)} ${sources.random(8)}`;
    const posted: Posted = {
      agent,
      time,
      spans: spans.map((span) => ({ ...span, attributes: [...span.attributes] })),
    };
    await store.board.post(
      id,
      keyring.encrypt(id, Buffer.from(JSON.stringify(posted)), sources),
      time + KEPT_MS,
    );
  }
}

/** Imports the traces that are whole. If it dies half-way, the next worker adds no turn twice. */
export async function importSpans({ ledger, served, log }: Site): Promise<void> {
  const { store, keyring, sources } = ledger.vault;
  const now = sources.now();
  const waiting = await store.board.read(PREFIX, now, AT_ONCE);
  const traces = [...grouped(waiting, ({ id }) => id.split(' ', 1)[0] ?? '').values()];

  for (const batches of waiting.length === AT_ONCE && traces.length > 1 ? traces.slice(0, -1) : traces) {
    const posted = batches.flatMap(({ id, value }): Posted[] =>
      [JSON.parse(String(keyring.decrypt(id, value, 0) ?? 'null')) ?? []].flat(),
    );
    const spans = posted
      .flatMap((each) => each.spans)
      .map((span) => ({ ...span, attributes: new Map(span.attributes) }));
    const patience = spans.some(({ parent }) => parent === '') ? AFTER_ROOT_MS : AFTER_QUIET_MS;
    if (posted.some(({ time }) => now - time < patience)) continue;

    const { agent = '' } = posted[0] ?? {};
    const policy = await served.policy(agent);
    const importer = new Importer(ledger, policy);
    try {
      await importer.add(
        importedOf([...new Map(spans.map((span) => [span.id, span])).values()], agent, policy?.scope),
      );
    } catch (error) {
      log('trace dropped', { agent, problem: messageOf(error) });
    }
    await importer.flush();
    for (const { id } of batches) await store.board.post(id, Buffer.alloc(0), 0);
  }
}
