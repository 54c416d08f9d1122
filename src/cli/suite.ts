// A suite of cases, each run against an agent's own program in a home that is thrown away.

import { once } from 'node:events';
import { dirname } from 'node:path';
import spawn from 'cross-spawn';
import * as z from 'zod';
import { scalarsIn } from '../artefacts/data.ts';
import { parseNamed, parseShaped } from '../catalog/shaped.ts';
import { withoutAccess } from '../client/where.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText } from '../formats/json.ts';
import { byPosition, replaced } from '../guards/finding.ts';
import { inDraft } from '../ledger/files.ts';
import { homeExists } from '../ledger/vault.ts';
import { openHome } from '../library/home.ts';
import { matches } from '../policy/patterns.ts';
import { asOne, type Trace } from '../scoring/trace.ts';
import { readText } from './input.ts';

/** One run of one case. It passed if it has no faults. */
export interface Trial {
  readonly id: string;
  readonly faults: readonly string[];
  readonly trace?: Trace;
}

const MAX_ANSWER_BYTES = 16 * 2 ** 20;
const scalar = z.union([z.string(), z.number()], 'must be text').transform(String);
const texts = z
  .union([scalar.transform((text) => [text]), z.array(scalar)], 'must be text, or a list of texts')
  .default([]);

const suiteSchema = z.strictObject({
  command: z.array(scalar).min(1),
  trials: z.int().min(1).default(4),
  timeout: z.number().positive().max(86_400).default(120),
  cases: z
    .array(
      z.strictObject({
        id: scalar,
        input: scalar,
        contains: texts,
        lacks: texts,
        required: texts,
        forbidden: texts,
      }),
    )
    .min(1),
});

type Suite = z.output<typeof suiteSchema>;

/** In YAML, `007` and `40.50` would be numbers, and so other texts than were typed. */
function withTextsQuoted(text: string, file: string): string {
  const source = parseNamed(text, file);
  const spans = [...scalarsIn(source.value)].flatMap(([path, value]) =>
    path.length > 1 && ['number', 'boolean'].includes(typeof value) ? (source.span(path) ?? []) : [],
  );
  return replaced(text, spans.sort(byPosition), ({ start, end }) => JSON.stringify(text.slice(start, end)));
}

async function readSuite(file: string): Promise<Suite> {
  const text = (await readText(file)).replace(/\r\n?/g, '\n');
  const suite = parseShaped(withTextsQuoted(text, file), file, suiteSchema);
  demand(
    new Set(suite.cases.map(({ id }) => id)).size === suite.cases.length,
    `${file}: two cases have one \`id\``,
  );
  return suite;
}

async function run(
  { command: [program = '', ...args], timeout }: Suite,
  cwd: string,
  home: string,
  input: string,
): Promise<{ answer: string; fault?: string }> {
  const child = spawn(program, args, {
    cwd,
    env: { ...withoutAccess(), SURETY_HOME: home },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const chunks: Buffer[] = [];
  let [length, fault] = [0, undefined as string | undefined];
  const stop = (why: string): void => {
    fault ??= why;
    child.kill('SIGKILL');
    child.stdout?.destroy(); // A child of its own may hold this open.
  };
  const timer = setTimeout(stop, timeout * 1000, `it took over ${timeout} s`);
  child.stdout?.on('data', (chunk: Buffer) => {
    length += chunk.length;
    if (length > MAX_ANSWER_BYTES) stop('its answer is too long');
    else chunks.push(chunk);
  });
  child.stdin?.on('error', () => {}).end(input); // It need not read its input.

  try {
    const [status, signal] = await once(child, 'close');
    return {
      answer: decodeText(Buffer.concat(chunks)),
      fault: fault ?? (status === 0 ? undefined : `it ended with ${status ?? signal}`),
    };
  } catch (error) {
    throw new SuretyError('bad-input', `\`${program}\` cannot be run: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}

/** The turns that a run recorded, but for delegates', and the scorers that failed any. */
async function recorded(folder: string): Promise<{ traces: Trace[]; failed: string[] }> {
  const found = { traces: [] as Trace[], failed: [] as string[] };
  if (!homeExists(folder)) return found;
  const home = await openHome({ home: folder, database: '' });
  let unscored = 0;
  try {
    for await (const { entry } of home.log({ types: ['turn', 'verdict'] })) {
      unscored += entry.type === 'turn' ? 1 : -1;
      if (entry.type === 'verdict') found.failed.push(...(entry.danger ?? []));
      else if (entry.type === 'turn' && !entry.parent)
        found.traces.push((await home.verdict(entry.turn)).trace);
    }
    demand(
      unscored === 0,
      'the program ended before its turns were scored: it must `await surety.close()` before `process.exit()`',
    );
    return found;
  } finally {
    await home.close();
  }
}

async function trialOf(
  suite: Suite,
  cwd: string,
  home: string,
  { id, input, contains, lacks, required, forbidden }: Suite['cases'][number],
): Promise<Trial> {
  const { answer, fault } = await run(suite, cwd, home, input);
  const { traces = [], failed = [] } = fault ? {} : await recorded(home);
  demand(
    fault !== undefined || traces.length > 0 || required.length + forbidden.length === 0,
    `case \`${id}\` names tools, but the program recorded no turn in SURETY_HOME`,
  );
  const trace = asOne(
    { agent: '', outcome: 'ok', message: input, answer, calls: [], delegates: [], screens: [] },
    traces,
  );
  const has = (text: string): boolean =>
    answer.normalize().toLowerCase().includes(text.normalize().toLowerCase());
  const callsTo = (pattern: string): Trace['calls'] =>
    trace.calls.filter(({ tool }) => matches(pattern, tool));

  const faults = [
    ...(fault ? [fault] : []),
    ...contains.filter((text) => !has(text)).map((text) => `the answer lacks "${text}"`),
    ...lacks.filter(has).map((text) => `the answer has "${text}"`),
    ...required
      .filter((tool) => !callsTo(tool).some(({ outcome }) => outcome))
      .map((tool) => `it did not call ${tool}`),
    ...forbidden.filter((tool) => callsTo(tool).length > 0).map((tool) => `it called ${tool}`),
    ...failed.map((scorer) => `${scorer} is in danger`),
  ];
  return { id, faults, trace };
}

/** Runs each case of a suite, one trial at a time, from the suite's folder. */
export async function* runSuite(file: string, trials?: number): AsyncGenerator<Trial> {
  const suite = await readSuite(file);
  for (const each of suite.cases)
    for (let trial = 0; trial < (trials ?? suite.trials); trial++)
      yield inDraft((home) => trialOf(suite, dirname(file), home, each));
}
