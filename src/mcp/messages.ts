// JSON-RPC messages: reading the client's so that no server can read them differently, and writing Surety's own.
import { messageOf } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import type { LongLine } from '../formats/lines.ts';
import { replaced } from '../guards/finding.ts';
import { mayBePersonal, type Rewrite } from '../guards/values.ts';
import { folded } from '../policy/arguments.ts';
import type { Refusal } from '../runtime/refusal.ts';
import { scan, type Visit } from './scan.ts';

/** The longest message from a client, in bytes. */
export const MAX_CLIENT_BYTES = 16 * 2 ** 20;
/** The longest message from a server, in bytes. */
export const MAX_SERVER_BYTES = 64 * 2 ** 20;

/** JSON-RPC's own error codes. */
const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

/** A client's message. */
export interface Message {
  /** What is sent on. */
  readonly text: string;
  readonly value: JsonObject;
  readonly method?: string;
  readonly params: JsonObject;
  /** What its id is looked up by. */
  readonly key: string;
  /** Its id as it was written, which is how it is echoed. */
  readonly id?: string;
  /** Its `arguments` as they were written, if parsing may have rounded a number in them. */
  readonly exact?: string;
}

/** A client's message that is not sent on. */
export interface Malformed {
  readonly id?: string;
  readonly code: number;
  readonly problem: string;
}

const ENVELOPE = new Set(['id', 'method', 'params']);
const GOVERNED_PARAMS = new Set(['name', 'arguments', 'uri']);
/** A double holds any 15 digits. */
export const LONG_NUMBER = /^-?[\d.]{16}/;
const ID = String.raw`"id": ?(-?(?:0|[1-9]\d{0,19})|"[\w:.-]{1,100}")`;
const LEADING_ID = new RegExp(String.raw`^\{(?:"\w+": ?"[^"\\]*", ?){0,2}${ID},`);
const TRAILING_ID = new RegExp(String.raw`, ?${ID}(?:, ?"jsonrpc": ?"2\.0")?\}\s*$`);
const EDGE = 256;
/** Where a message of a revision with no sessions names that. */
export const PROTOCOL_VERSION = 'io.modelcontextprotocol/protocolVersion';

/** Reads a line from the client. */
export function readMessage(line: string): Message | Malformed {
  let id: string | undefined;
  let exact: string | undefined;
  let isRounded = false;
  let value: Json;
  try {
    scan(line, (path, start, end) => {
      if (path.length === 1 && path[0] === 'id') id = line.slice(start, end);
      if (path[0] !== 'params' || path[1] !== 'arguments') return;
      if (path.length > 2) isRounded ||= LONG_NUMBER.test(line.slice(start, end));
      else if (isRounded) exact = line.slice(start, end);
    });
    value = JSON.parse(line);
  } catch (error) {
    const isSyntax = error instanceof SyntaxError;
    const problem = isSyntax ? 'the message is not JSON' : messageOf(error);
    return {
      id: guessId({ head: line.slice(0, EDGE), tail: line.slice(-EDGE) }),
      code: isSyntax ? PARSE_ERROR : INVALID_REQUEST,
      problem,
    };
  }

  if (!isObject(value))
    return { code: INVALID_REQUEST, problem: 'a message must be one object, and not a batch' };
  const params = isObject(value.params) ? value.params : {};
  const twin = twinIn(value, ENVELOPE) ?? twinIn(params, GOVERNED_PARAMS);
  if (twin) return { id, code: INVALID_REQUEST, problem: `the key \`${twin}\` must be in lower case` };

  const { method } = value;
  const isCall = method === 'tools/call';
  if (method !== undefined && typeof method !== 'string') {
    return { id, code: INVALID_REQUEST, problem: '`method` must be text' };
  }
  if (
    method !== undefined &&
    (isCall || id !== undefined) &&
    typeof value.id !== 'string' &&
    !Number.isFinite(value.id)
  ) {
    return { code: INVALID_REQUEST, problem: 'a request needs an id, as text or a number' };
  }
  if (isCall && typeof params.name !== 'string') {
    return { id, code: INVALID_PARAMS, problem: "`params.name` must be a tool's name" };
  }
  // In valid JSON a carriage return is only white space, but some servers end a line at it.
  return { text: line.replaceAll('\r', ' '), value, method, params, id, key: keyOf(value.id), exact };
}

/** The URIs of the roots that a client gives its server, in either revision's way. */
export function rootsIn({ value, params }: Message): string[] {
  if (params.inputResponses === undefined && value.result === undefined) return [];
  const answers = isObject(params.inputResponses) ? Object.values(params.inputResponses) : [value.result];
  const roots = answers.flatMap((answer) =>
    isObject(answer) && Array.isArray(answer.roots) ? answer.roots : [],
  );
  return roots.flatMap((root) => (isObject(root) && typeof root.uri === 'string' ? root.uri : []));
}

/** The id of a message that cannot be parsed, so that its sender hears of that at once. SDKs write it first or last. */
export function guessId({ head, tail }: LongLine): string | undefined {
  return (LEADING_ID.exec(head) ?? TRAILING_ID.exec(tail))?.[1];
}

/** Servers that ignore case would take `Method` for `method`. */
function twinIn(object: JsonObject, names: ReadonlySet<string>): string | undefined {
  return Object.keys(object).find((key) => !names.has(key) && names.has(folded(key)));
}

/** What an id is looked up by. `1` and `"1"` are different ids. */
export function keyOf(id: Json | undefined): string {
  return typeof id === 'object' ? 'null' : `${typeof id} ${id}`;
}

/** An error response. */
export function errorLine(id: string | undefined, code: number, problem: string): string {
  return `{"jsonrpc":"2.0","id":${id ?? null},"error":${JSON.stringify({ code, message: `Surety: ${problem}` })}}`;
}

/** A tool's error result. It has no `structuredContent`, which clients would check against the tool's schema. */
export function refusalLine(message: Message, { message: text, status, cause, call }: Refusal): string {
  return resultLine(message, { text, isError: true }, { 'surety/decision': { status, cause, call } });
}

/** A tool's result that Surety gives itself. */
export function resultLine(
  { id, params }: Message,
  { text, isError }: { text: string; isError: boolean },
  _meta?: object,
): string {
  const isModern = isObject(params._meta) && PROTOCOL_VERSION in params._meta;
  const result = {
    content: [{ type: 'text', text }],
    isError,
    resultType: isModern ? 'complete' : undefined,
    _meta,
  };
  return `{"jsonrpc":"2.0","id":${id},"result":${JSON.stringify(result)}}`;
}

/** A `tools/list` response without some of its tools, and with some more. Every other byte stays as the server wrote it. */
export function withTools(line: string, hidden: ReadonlySet<number>, more: readonly object[]): string {
  const kept: string[] = [];
  const edits: [start: number, end: number, text: string][] = [];

  scan(line, (path, start, end) => {
    if (path[0] !== 'result') return;
    if (path.length === 3 && path[1] === 'tools' && !hidden.has(Number(path[2])))
      kept.push(line.slice(start, end));
    if (path.length === 2 && path[1] === 'tools')
      edits.push([start, end, `[${[...kept, ...more.map((tool) => JSON.stringify(tool))].join(',')}]`]);
    // The list is now this agent's own, so no shared cache may serve it to another.
    if (path.length === 2 && path[1] === 'cacheScope') edits.push([start, end, '"private"']);
  });
  return edits.reduceRight((text, [start, end, edit]) => text.slice(0, start) + edit + text.slice(end), line);
}

/** Edits the texts of a message at the paths that `covers` accepts. Every other byte stays as it was written. */
export function rewriteOfLine(
  line: string,
  covers: (path: Parameters<Visit>[0]) => false | { keepsForm: boolean },
): Rewrite<string> {
  return (edit) => {
    const edits: { start: number; end: number; json: string }[] = [];
    const visit =
      (isKey: boolean): Visit =>
      (path, start, end) => {
        const isText = line[start] === '"';
        const field = isKey ? '' : String(path.findLast((part) => typeof part === 'string'));
        const isNumber =
          /\d/.test(line.charAt(start)) && mayBePersonal(Number(line.slice(start, end)), field);
        const covered = (isText || isNumber) && covers(path);
        if (!covered) return;

        const text: string = isText ? JSON.parse(line.slice(start, end)) : line.slice(start, end);
        const edited = edit(text, field, isNumber || covered.keepsForm);
        if (edited !== text)
          edits.push({
            start,
            end,
            json: isNumber && /^[1-9]\d*$/.test(edited) ? edited : JSON.stringify(edited),
          });
      };
    scan(line, visit(false), visit(true));
    return replaced(line, edits, ({ json }) => json);
  };
}
