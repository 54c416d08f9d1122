// The relay between a client and a server that both send damaged lines, on a real ledger.
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { isObject, parsedJson } from '../../src/formats/json.ts';
import { readMessage } from '../../src/mcp/messages.ts';
import { Relay } from '../../src/mcp/relay.ts';
import { loadPolicy } from '../../src/runtime/load.ts';
import { recordsAtHome } from '../../src/runtime/records.ts';
import { entriesOf, office } from '../world.ts';
import { damagedJson, damagedText, readingsOf, runs } from './damage.ts';

const POLICY = {
  agent: 'proxy',
  vouched: ['*@acme.example'],
  tools: { echo: { effect: 'read' }, drop: { effect: 'read' }, send: { effect: 'send', to: ['to'] } },
  rules: [{ deny: 'drop' }],
};
const STRANGER = 'kit@elsewhere.test';
const line = (fields) => JSON.stringify({ jsonrpc: '2.0', ...fields });
const call = (id, name, args, more) =>
  line({ id, method: 'tools/call', params: { name, arguments: args, ...more } });
const FROM_CLIENT = [
  call(10, 'echo', { say: 'drop' }),
  call('b', 'drop', { say: 'echo' }),
  call(30, 'send', { to: STRANGER, cc: 'sam@acme.example' }),
  call(
    40,
    'drop',
    { say: 'echo' },
    { requestState: 's', inputResponses: { a: { roots: [{ uri: 'demo://a' }] } } },
  ),
  line({ id: 50, method: 'tools/list', params: { name: 'drop', cursor: 'tools/call' } }),
  line({ id: 60, method: 'resources/read', params: { uri: 'demo://a' } }),
  line({ id: 70, result: { roots: [{ uri: 'file:///nowhere' }] } }),
];
const ODD_IDS = ['{"id":[],"method":""}', '{"id":010,"method":"ping"}', '{"id":1e400,"method":"ping"}'];
const RESULTS = [
  { content: [{ type: 'text', text: 'Ask sam@acme.example' }], structuredContent: { n: 1 }, isError: false },
  { resultType: 'input_required', requestState: 's' },
  {
    tools: [
      { name: 'send', description: 'Sends', inputSchema: { properties: { to: {} } }, outputSchema: {} },
      { name: 'drop' },
    ],
  },
].map((result) => JSON.stringify(result));

/** Lines as they come off a stream: in UTF-8, and with no newline. */
const onWire = (texts) => texts.map((text) => text.replaceAll('\n', ' ').toWellFormed());
const clientLine = onWire(
  fc.oneof(
    fc.constantFrom(...FROM_CLIENT),
    damagedJson(...FROM_CLIENT),
    damagedJson(...FROM_CLIENT),
    damagedText(...FROM_CLIENT),
  ),
);
const result = onWire(fc.oneof(fc.constantFrom(...RESULTS), damagedJson(...RESULTS)));
const notice = onWire(damagedJson(line({ method: 'notifications/message', params: { data: 'Working' } })));

const isRequest = (value) => isObject(value) && value.method !== undefined && value.id !== undefined;
const isCall = (text) => readingsOf(text, 'method').includes('tools/call');

/** Plays one connection to its end, and gives what each side got. The server answers, last first, when the client waits. */
async function relayed(gate, exchanges, notice) {
  const [server, client] = [[], []];
  const relay = await Relay.open(gate, {
    toServer: (text) => server.push(String(text)),
    toClient: (text) => client.push(String(text)),
    warn() {},
    refused() {},
    wait: 0,
  });
  let answered = 0;
  relay.fromServer(Buffer.from(notice));
  for (const { text, result, waits } of exchanges) {
    relay.fromClient(text);
    if (!waits) continue;
    await relay.drain();
    for (const value of server.slice(answered).map(parsedJson).filter(isRequest).reverse()) {
      const given = value.id === 'last' ? '{}' : result;
      relay.fromServer(Buffer.from(`{"id":${JSON.stringify(value.id)},"result":${given}}`));
    }
    answered = server.length;
    await relay.client.sent;
  }
  await relay.close();
  return { server, client };
}

test('a line is refused with an error that can be sent, or has one reading', () => {
  fc.assert(
    fc.property(clientLine, (text) => {
      const message = readMessage(text);
      expect(parsedJson(message.id ?? 'null')).toBeDefined();
      if ('problem' in message) return;
      const { method, params } = message;
      expect(readingsOf(message.text, 'method')).toEqual(method === undefined ? [] : [method]);
      if (method === 'tools/call') expect(readingsOf(message.text, 'params', 'name')).toEqual([params.name]);
      // A server writes the id anew in its answer, which has to be found by it.
      if (isRequest(message.value))
        expect(typeof JSON.parse(JSON.stringify(message.value.id))).toMatch(/string|number/);
    }),
    { ...runs(3000), examples: ODD_IDS.map((text) => [text]) },
  );
});

test('only calls that were allowed reach the server, and every request is answered once', async () => {
  const { home, owner } = await office();
  const { gate, close } = await recordsAtHome(await loadPolicy(POLICY), { home });
  onTestFinished(close);
  let forwarded = 0;

  const exchange = fc.record({ text: clientLine, result, waits: fc.boolean() });
  await fc.assert(
    fc.asyncProperty(fc.array(exchange, { minLength: 1, maxLength: 6 }), notice, async (damaged, notice) => {
      const exchanges = [...damaged, { text: call('last', 'echo', {}), result: '{}', waits: true }];
      const { server, client } = await relayed(gate, exchanges, notice);

      for (const text of server.filter(isCall)) {
        expect(readingsOf(text, 'params', 'name')).toEqual([expect.stringMatching(/^(?:echo|send)$/)]);
        if (JSON.parse(text).params.name === 'send')
          expect(readingsOf(text, 'params', 'arguments', 'to').flat(9)).not.toContain(STRANGER);
        forwarded += 1;
      }

      // A line that is passed on and asks nothing is the only kind that gets no answer.
      const unasking = server.map(parsedJson).filter((value) => !isRequest(value));
      const answers = client.filter((text) => text !== notice).map((text) => JSON.parse(text));
      expect(answers).toHaveLength(exchanges.length - unasking.length);
      const ids = answers.map(({ id }) => JSON.stringify(id));
      for (const { value } of exchanges.map(({ text }) => readMessage(text)))
        if (isRequest(value)) expect(ids).toContain(JSON.stringify(value.id));
      expect(answers.filter(({ id }) => id === 'last')).toEqual([{ id: 'last', result: {} }]);
    }),
    runs(120),
  );

  const calls = await entriesOf(owner, { types: ['call'] });
  expect(calls.filter(({ entry }) => entry.decision === 'allow')).toHaveLength(forwarded);
  expect((await owner.verify()).problems).toEqual([]);
});
