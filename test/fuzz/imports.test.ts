// A damaged log is refused in Surety's own words, or gives turns that can be recorded and scored.
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parsedJson } from '../../src/formats/json.ts';
import { LogReader } from '../../src/imports/reader.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { Importer } from '../../src/runtime/importing.ts';
import { scratch } from '../world.ts';
import { damagedJson, runs, unlessRefused } from './damage.ts';

const [QUESTION, ANSWER] = ['What is my balance?', 'It is 42 euros.'];
const usage = { input_tokens: 9, output_tokens: 4 };
const ANTHROPIC = [
  { role: 'user', content: QUESTION },
  { role: 'assistant', id: 'm', content: [{ type: 'tool_use', id: 'c', name: 'balance', input: { of: 1 } }] },
  { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c', content: '42' }] },
  { role: 'assistant', content: [{ type: 'text', text: ANSWER }], usage },
];
const OPENAI = [
  { role: 'user', content: QUESTION },
  { role: 'assistant', tool_calls: [{ id: 'c', function: { name: 'balance', arguments: '{"of":1}' } }] },
  { role: 'tool', tool_call_id: 'c', content: '42' },
];
const span = (spanId, attributes) => ({
  traceId: 't',
  spanId,
  parentSpanId: 'a',
  startTimeUnixNano: '1700000000000000000',
  endTimeUnixNano: '1700000001000000000',
  attributes: Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } })),
});
const said = (role, content) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);
const spans = [
  span('b', {
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': said('user', QUESTION),
    'gen_ai.output.messages': said('assistant', ANSWER),
    'gen_ai.usage.input_tokens': '9',
  }),
  span('c', {
    'openinference.span.kind': 'TOOL',
    'tool.name': 'balance',
    'input.value': '{}',
    'output.value': '42',
  }),
  span('d', {
    'gen_ai.operation.name': 'retrieval',
    'gen_ai.retrieval.documents': '[{"id":"a","content":"42"}]',
  }),
];

/** The records of a file in each format. */
const FILES = Object.entries({
  Anthropic: [{ id: 1, system: 'Be brief.', messages: ANTHROPIC }],
  OpenAI: [
    { messages: OPENAI, response: { choices: [{ message: { role: 'assistant', content: ANSWER } }], usage } },
  ],
  'Claude Code': ANTHROPIC.map((message, uuid) => ({
    type: message.role,
    message,
    uuid,
    sessionId: 's',
    timestamp: '2026-01-01T00:00:00Z',
  })),
  OTLP: [{ resourceSpans: [{ scopeSpans: [{ spans }] }] }],
}).map(([format, records]) => [format, JSON.stringify(records)]);

function turnsIn(text) {
  const reader = new LogReader('imported');
  return [...[parsedJson(text) ?? []].flat().flatMap((record) => reader.take(record)), ...reader.end()];
}

test.each(FILES)('a damaged %s log gives well-formed turns, the same each time, or is refused', (_, file) => {
  expect(turnsIn(file)).toMatchObject([
    { trace: { message: QUESTION, answer: ANSWER, calls: [{ tool: 'balance' }] } },
  ]);
  fc.assert(
    fc.property(damagedJson(file), (text) => {
      const turns = unlessRefused(() => turnsIn(text));
      if (!turns) return;
      expect(JSON.stringify(turnsIn(text))).toBe(JSON.stringify(turns));
      for (const { conversation, key, trace } of turns) {
        const { message = '', answer = '', start = 0, end = 0, tokens = {}, calls } = trace;
        for (const each of [conversation, key, message, answer, ...calls.map(({ tool }) => tool)])
          expect(each).toBeTypeOf('string');
        for (const each of [start, end, ...Object.values(tokens)])
          expect(each).toSatisfy((number) => Number.isFinite(number) && number >= 0);
      }
    }),
    runs(500),
  );
});

test('every turn that is read can be recorded and scored', async () => {
  const ledger = await Ledger.open({ home: join(scratch(), 'home') });
  onTestFinished(() => ledger.close());
  await fc.assert(
    fc.asyncProperty(damagedJson(...FILES.map(([, file]) => file)), async (text) => {
      const turns = unlessRefused(() => turnsIn(text)) ?? [];
      const importer = new Importer(ledger);
      await importer.add(turns);
      await importer.flush();
      expect(importer.counts.imported + importer.counts.known).toBe(turns.length);
    }),
    runs(200),
  );
});
