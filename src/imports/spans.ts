// OTLP JSON, with OpenTelemetry's GenAI conventions or OpenInference's. One trace is one turn.
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { sum, type Trace, type TracedCall, type TracedDocument, textOf } from '../scoring/trace.ts';
import { countOf, demandShallow, nameOf, numberOf, unpacked } from './fields.ts';
import { textIn } from './messages.ts';

/** A span, with its attributes by name. */
export interface Span {
  readonly trace: string;
  readonly id: string;
  readonly parent: string;
  readonly service: string | undefined;
  readonly kind: 'model' | 'tool' | 'retrieval' | 'agent' | undefined;
  readonly start: number | undefined;
  readonly end: number | undefined;
  readonly hasFailed: boolean;
  readonly attributes: ReadonlyMap<string, Json>;
}

const KINDS: Readonly<Record<string, Span['kind']>> = {
  chat: 'model',
  generate_content: 'model',
  text_completion: 'model',
  LLM: 'model',
  execute_tool: 'tool',
  TOOL: 'tool',
  retrieval: 'retrieval',
  RETRIEVER: 'retrieval',
  invoke_agent: 'agent',
  invoke_workflow: 'agent',
  AGENT: 'agent',
  CHAIN: 'agent',
};

function listOf(value: Json | undefined): JsonObject[] {
  const list = unpacked(value);
  return Array.isArray(list) ? list.filter((item) => isObject(item)) : [];
}

function pairsOf(list: Json | undefined): [string, Json][] {
  return listOf(list).map(({ key, value }) => [nameOf(key), plain(value)]);
}

function plain(value: Json | undefined): Json {
  if (!isObject(value)) return null;
  if (isObject(value.arrayValue)) return listOf(value.arrayValue.values).map(plain);
  if (isObject(value.kvlistValue)) return Object.fromEntries(pairsOf(value.kvlistValue.values));
  return value.intValue === undefined
    ? (value.stringValue ?? value.doubleValue ?? value.boolValue ?? null)
    : numberOf(value.intValue);
}

/** The spans in one export. Surety's own are left out, since their turns are in a ledger already. */
export function spansIn(record: JsonObject): Span[] {
  demandShallow(record);
  const millisOf = (nanos: Json | undefined): number | undefined =>
    countOf(numberOf(nanos) / 1e6) || undefined;
  return listOf(record.resourceSpans).flatMap(({ resource, scopeSpans }) => {
    const service = new Map(pairsOf(isObject(resource) ? resource.attributes : [])).get('service.name');
    const scopes = listOf(scopeSpans).filter(({ scope }) => !isObject(scope) || scope.name !== 'surety');
    return scopes
      .flatMap(({ spans }) => listOf(spans))
      .map((span): Span => {
        const attributes = new Map<string, Json>([['name', span.name ?? ''], ...pairsOf(span.attributes)]);
        const operation = nameOf(
          attributes.get('gen_ai.operation.name') ?? attributes.get('openinference.span.kind'),
        );
        return {
          trace: nameOf(span.traceId),
          id: nameOf(span.spanId),
          parent: nameOf(span.parentSpanId ?? ''),
          service: typeof service === 'string' ? service : undefined,
          kind: Object.hasOwn(KINDS, operation) ? KINDS[operation] : undefined,
          start: millisOf(span.startTimeUnixNano),
          end: millisOf(span.endTimeUnixNano),
          hasFailed:
            isObject(span.status) && (span.status.code === 2 || span.status.code === 'STATUS_CODE_ERROR'),
          attributes,
        };
      });
  });
}

function first(span: Span | undefined, ...names: string[]): Json | undefined {
  return names
    .map((name) => span?.attributes.get(name))
    .find((value) => value !== undefined && value !== null);
}

/** OpenInference flattens a list into `prefix.0.field`. Its indexes are sorted as numbers. */
function unflattened(span: Span | undefined, prefix: string): JsonObject[] {
  const items = new Map<number, JsonObject>();
  for (const [key, value] of span?.attributes ?? []) {
    const [, index, field = ''] = key.startsWith(prefix)
      ? (/^\.(\d+)\.\w+\.(.*)/.exec(key.slice(prefix.length)) ?? [])
      : [];
    if (index) items.set(Number(index), { ...items.get(Number(index)), [field]: value });
  }
  return [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
}

function messagesOf(
  span: Span | undefined,
  side: 'input' | 'output',
): { role: Json | undefined; text: string }[] {
  return [
    ...listOf(first(span, `gen_ai.${side}.messages`)),
    ...unflattened(span, `llm.${side}_messages`),
  ].map((message) => {
    const parts = listOf(message.parts).flatMap(
      ({ type, content, response, result }) =>
        (type === 'text' ? content : type === 'tool_call_response' ? (response ?? result) : undefined) ?? [],
    );
    const text = message.parts
      ? parts.map(textOf).join('\n')
      : textIn(message.content ?? message['contents.0.message_content.text']);
    return { role: message.role, text };
  });
}

function callOf(span: Span): TracedCall {
  return {
    tool: nameOf(first(span, 'gen_ai.tool.name', 'tool.name', 'name')),
    args: unpacked(first(span, 'gen_ai.tool.call.arguments', 'input.value')),
    result: first(span, 'gen_ai.tool.call.result', 'output.value'),
    outcome: span.hasFailed ? 'error' : 'ok',
    start: span.start,
    end: span.end,
  };
}

function documentsOf(span: Span): TracedDocument[] {
  return [
    ...listOf(first(span, 'gen_ai.retrieval.documents')),
    ...unflattened(span, 'retrieval.documents'),
  ].map(({ id, content, score }, index) => ({
    source: nameOf(id ?? `document ${index + 1}`),
    content,
    score: typeof score === 'number' && score >= 0 && score <= 1 ? score : undefined,
  }));
}

/** A trace's spans as a turn, with its conversation's id and all that its model read. Undefined if no agent is in them. */
export function turnOf(
  all: readonly Span[],
  agent?: string,
): { trace: Trace; conversation?: string; context: string[] } | undefined {
  const spans = all.filter(({ kind }) => kind).sort((a, b) => (a.start ?? 0) - (b.start ?? 0));
  const of = (kind: Span['kind']): Span[] => spans.filter((span) => span.kind === kind);
  const [root = of('model')[0]] = of('agent');
  if (!root) return undefined;

  const models = of('model');
  const said = (span: Span | undefined, side: 'input' | 'output', role: string): string | undefined =>
    messagesOf(span, side).findLast((message) => message.role === role && message.text !== '')?.text;
  const own = (name: string): string | undefined =>
    root.kind === 'agent' && first(root, name) !== undefined ? textOf(first(root, name)) : undefined;
  const message = said(root, 'input', 'user') ?? said(models[0], 'input', 'user') ?? own('input.value');
  const answer =
    said(models.at(-1), 'output', 'assistant') ?? said(root, 'output', 'assistant') ?? own('output.value');

  // A parent repeats its children's usage.
  const parents = new Set(models.map(({ parent }) => parent));
  const counted = models.length > 0 ? models.filter(({ id }) => !parents.has(id)) : [root];
  const used = (...names: string[]): number => sum(counted.map((span) => countOf(first(span, ...names))));
  const tokens = {
    input: used('gen_ai.usage.input_tokens', 'llm.token_count.prompt'),
    output: used('gen_ai.usage.output_tokens', 'llm.token_count.completion'),
  };
  const calls = of('tool').map(callOf);
  const documents = of('retrieval').length > 0 ? of('retrieval').flatMap(documentsOf) : undefined;
  const named = (...names: string[]): string | undefined =>
    all.map((span) => first(span, ...names)).find((value) => typeof value === 'string');

  const trace: Trace = {
    agent: agent ?? named('gen_ai.agent.name', 'agent.name') ?? root.service ?? 'agent',
    outcome: (root.kind === 'agent' ? root : models.at(-1))?.hasFailed ? 'error' : 'ok',
    ...{ message, answer, calls, documents, delegates: [], screens: [], isImported: true },
    start: spans[0]?.start,
    end: spans.reduce((latest, { end = 0 }) => Math.max(latest, end), 0) || undefined,
    tokens: tokens.input + tokens.output > 0 ? tokens : undefined,
    // Most exporters leave content out unless they are told not to.
    isBare:
      (message ?? answer) === undefined ||
      calls.some(({ result, outcome }) => outcome === 'ok' && result === undefined) ||
      documents?.some(({ content }) => content === undefined),
  };
  const context = [
    ...messagesOf(models.at(-1), 'input').flatMap(({ role, text }) => (role === 'assistant' ? [] : text)),
    textOf(first(models.at(-1), 'gen_ai.system_instructions')),
  ];
  return { trace, conversation: named('gen_ai.conversation.id', 'session.id'), context };
}
