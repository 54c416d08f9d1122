// Asks a server for its tools, and calls none of them.
import { setTimeout } from 'node:timers/promises';
import { demand, SuretyError } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject, parsedJson } from '../formats/json.ts';
import type { Launch } from '../runtime/cage.ts';
import { connectChild, writeLine } from './child.ts';
import { PROTOCOL_VERSION } from './messages.ts';
import { Outbox } from './outbox.ts';

const CLIENT = { name: 'surety', version: '1' };
const SESSIONLESS = {
  [PROTOCOL_VERSION]: '2026-07-28',
  'io.modelcontextprotocol/clientInfo': CLIENT,
  'io.modelcontextprotocol/clientCapabilities': {},
};
/** Long enough for a server to be downloaded first. */
const ANSWER_SECONDS = 120;
const MAX_PAGES = 1000;

/** The tools that a server on stdio lists. */
export async function listTools(launch: Launch): Promise<Json[]> {
  const waiting = new Map<Json | undefined, (answer: JsonObject) => void>();
  const server = await connectChild(launch, {
    client: new Outbox(() => {}),
    abandon() {},
    fromServer(line) {
      const answer = parsedJson(String(line));
      if (isObject(answer) && answer.method === undefined) waiting.get(answer.id)?.(answer);
      return true;
    },
  });
  const failure = (problem: string) => (): never => {
    throw new SuretyError('bad-input', `the server ${problem} before it listed its tools`);
  };

  function ask(method: string, params: JsonObject): Promise<JsonObject> {
    const id = waiting.size + 1;
    writeLine(server.input, JSON.stringify({ jsonrpc: '2.0', id, method, params }));
    return Promise.race([
      new Promise<JsonObject>((resolve) => waiting.set(id, resolve)),
      server.closed.then(failure('ended')),
      setTimeout(ANSWER_SECONDS * 1000, undefined, { ref: false }).then(
        failure(`was silent for ${ANSWER_SECONDS} seconds`),
      ),
    ]);
  }

  try {
    const { error } = await ask('initialize', {
      protocolVersion: '2025-11-25',
      capabilities: {},
      clientInfo: CLIENT,
    });
    if (!error) writeLine(server.input, '{"jsonrpc":"2.0","method":"notifications/initialized"}');

    let tools: Json[] = [];
    for (let page: JsonObject | undefined = {}; page; ) {
      const answer = await ask('tools/list', { ...page, ...(error && { _meta: SESSIONLESS }) });
      const result: Json | undefined = answer.result;
      demand(
        isObject(result) && Array.isArray(result.tools) && waiting.size < MAX_PAGES,
        `the server did not list its tools: ${JSON.stringify(answer.error)}`,
      );
      tools = tools.concat(result.tools);
      page = result.nextCursor ? { cursor: result.nextCursor } : undefined;
    }
    return tools;
  } finally {
    server.input.end();
    server.stop('SIGTERM');
  }
}
