// What commands read: files, standard input, and the home.
import { createReadStream } from 'node:fs';
import type { Line } from '../client/line.ts';
import { serverOf } from '../client/where.ts';
import { isText } from '../formats/badge.ts';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText, isObject, type Json } from '../formats/json.ts';
import { Lines } from '../formats/lines.ts';
import { whyUnread } from '../ledger/files.ts';
import { Ledger } from '../ledger/ledger.ts';
import { homeExists, homeFolder } from '../ledger/vault.ts';
import { Home } from '../library/home.ts';
import type { Owner } from '../library/owner.ts';
import type { Policy } from '../policy/policy.ts';
import { loadPolicy } from '../runtime/load.ts';
import { warn } from './output.ts';

const MIB = 2 ** 20;
/** The limit for a file that has none of its own, in bytes. */
export const SMALL_FILE = 16 * MIB;
/** The longest line of JSON Lines, in bytes. */
const MAX_LINE_BYTES = 64 * MIB;

const MAX_DOCUMENT_BYTES = 256 * MIB;

const ONE_TO_A_LINE = "Each line must be one whole record. `jq -c '.[]'` makes such lines of a list.";

async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* file === '-' ? process.stdin : createReadStream(file);
  } catch (cause) {
    const { problem, help } = whyUnread(cause);
    throw new SuretyError('bad-input', `\`${file}\` ${problem}`, { help, cause });
  }
}

function tooLarge(
  what: string,
  limit: number,
  help = 'Check that it is the right file, or make it smaller.',
): SuretyError {
  return new SuretyError('bad-input', `${what} is over ${limit / MIB} MiB`, { help });
}

async function readBytes(file: string, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunksOf(file)) {
    length += chunk.length;
    if (length > limit) throw tooLarge(`\`${file}\``, limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Decoding alone would garble UTF-16, which PowerShell's `>` writes, and the accents of a Windows code page. */
function textOf(bytes: Buffer, where: string): string {
  if (!isText(bytes))
    throw new SuretyError('bad-input', `${where} is not UTF-8 text`, { help: 'Save it as UTF-8.' });
  return decodeText(bytes);
}

/** The text of a file, or with `-` of standard input. */
export async function readText(file: string, limit = SMALL_FILE): Promise<string> {
  return textOf(await readBytes(file, limit), `\`${file}\``);
}

/** A checkpoint as it was signed, whatever an editor or a shell has done to the ends of its lines. */
export async function readNote(file: string): Promise<string> {
  const lines = (await readText(file)).trim().split(/\r\n?|\n/);
  return `${lines.map((line) => line.trim()).join('\n')}\n`;
}

/** A policy from a file, or with `-` from standard input. */
export async function readPolicy(file: string): Promise<Policy> {
  return loadPolicy(file === '-' ? await readBytes(file, SMALL_FILE) : file);
}

/** Parses JSON, naming the place when it fails. */
export function parseJson(text: string, where: string, help = 'Mend it, or export it again.'): Json {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SuretyError('bad-input', `${where}: this is not JSON: ${messageOf(error)}`, { help });
  }
}

/** The values in a file of JSON Lines, each with its place. Blank lines are skipped. */
export async function* readJsonLines(
  file: string,
  onBytes?: (count: number) => void,
): AsyncGenerator<{ value: Json; where: string }> {
  const lines = new Lines(MAX_LINE_BYTES);
  async function* all(): AsyncGenerator<ReturnType<Lines['end']>[number]> {
    for await (const chunk of chunksOf(file)) {
      yield* lines.push(chunk);
      onBytes?.(chunk.length);
      if (lines.isOver) break; // Its end may never come.
    }
    yield* lines.end();
  }

  let number = 0;
  let isEmpty = true;
  for await (const line of all()) {
    number += 1;
    const where = `${file}:${number}`;
    if (!Buffer.isBuffer(line)) throw tooLarge(`${where}: the line`, MAX_LINE_BYTES, ONE_TO_A_LINE);
    // A carriage return can only be white space in JSON, so one between values is the end of a line.
    for (const text of textOf(line, `${where}: this`).split(/\r(?=\{)/)) {
      if (text.trim() === '') continue;
      isEmpty = false;
      yield { value: parseJson(text, where, ONE_TO_A_LINE), where };
    }
  }
  // A failed export leaves such a file, and a check of it would pass in silence.
  if (isEmpty && file !== '-') warn(`surety: \`${file}\` is empty`);
}

/** The records in a file of JSON Lines, or in one JSON document, which may be a list of them. */
export async function* readRecords(
  file: string,
  onBytes?: (count: number) => void,
): AsyncGenerator<{ value: Json; where: string }> {
  const isList = (value: Json): value is Json[] =>
    Array.isArray(value) && !value.some((item) => isObject(item) && 'role' in item);
  const documents = /\.json$/i.test(file) ? jsonOrLines(file, onBytes) : readJsonLines(file, onBytes);
  for await (const { value, where } of documents) {
    if (isList(value))
      for (const [index, item] of value.entries())
        yield { value: item, where: `${where}, item ${index + 1}` };
    else yield { value, where };
  }
}

/** OpenTelemetry's file exporter writes JSON Lines under the name `.json`. */
async function* jsonOrLines(
  file: string,
  onBytes?: (count: number) => void,
): AsyncGenerator<{ value: Json; where: string }> {
  const lines = readJsonLines(file, onBytes);
  const first = await lines.next().catch(() => undefined);
  if (!first) return yield { value: parseJson(await readText(file, MAX_DOCUMENT_BYTES), file), where: file };
  if (!first.done) yield first.value;
  yield* lines;
}

/** Runs `work` on the home's ledger. Only a command that `makes` a home may find none: for others that is a wrong setting. */
export async function withLedger<T>(
  work: (ledger: Ledger) => Promise<T>,
  { makes = false } = {},
): Promise<T> {
  const folder = homeFolder();
  if (serverOf()) warn(`surety: this command works on \`${folder}\`, and not on the server in SURETY_URL`);
  const isNew = !homeExists(folder);
  if (isNew && !makes) {
    throw new SuretyError('not-found', `there is no ledger in \`${folder}\``, {
      help: 'Run an agent first, or set SURETY_HOME to the folder that it uses.',
    });
  }

  const ledger = await Ledger.open();
  if (isNew) warn(`surety: made a new home, with a new key, in \`${folder}\``);
  try {
    return await work(ledger);
  } finally {
    await ledger.close();
  }
}

/** The same, on the home. */
export function withHome<T>(work: (home: Home) => Promise<T>, options?: { makes?: boolean }): Promise<T> {
  return withLedger((ledger) => work(new Home(ledger)), options);
}

/** Runs `work` with the server in `SURETY_URL`. */
export async function withServer<T>(work: (line: Line) => Promise<T>): Promise<T> {
  const server = serverOf();
  if (!server)
    throw new SuretyError('bad-input', 'this command needs a server', {
      help: 'Set SURETY_URL and SURETY_TOKEN.',
    });
  const line = new (await import('../client/line.ts')).Line(server);
  return work(line).finally(() => line.close());
}

/** Runs `work` on the server, if there is one, and otherwise on the home. */
export async function withOwner<T>(
  work: (owner: Owner) => Promise<T>,
  options?: { makes?: boolean },
): Promise<T> {
  if (!serverOf()) return withHome(work, options);
  const { ownerAt } = await import('../library/owner.ts');
  return withServer((line) => work(ownerAt(line)));
}

/** Whether there is a home, or a server. Where there is none it says so, since the agent may be using another. */
export function hasHome(): boolean {
  if (serverOf()) return true;
  const folder = homeFolder();
  if (!homeExists(folder))
    warn(`surety: nothing has been recorded in \`${folder}\`. SURETY_HOME names another folder.`);
  return homeExists(folder);
}
