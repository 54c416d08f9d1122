import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { CHANNELS, type Channel, type Finding, type Kind, scan as scanText } from '../guards.ts';
import { readJsonLines, readText } from './input.ts';
import { type Common, counted, FAILED, print, show } from './output.ts';

type Options = Common & { jsonl?: boolean; channel: Channel; guard?: Kind[] };

/** The largest file that is scanned whole, in bytes. */
const MAX_FILE_BYTES = 256 * 2 ** 20;

/** A line for each finding, with its line and column. It never shows the value. */
function linesOf(name: string, text: string, findings: readonly Finding[]): string[] {
  const newlines = /\r\n?|\n/g;
  let [line, lineStart] = [1, 0];
  let next = newlines.exec(text);

  return findings.map(({ kind, type, start, confidence }) => {
    for (; next && next.index < start; next = newlines.exec(text))
      [line, lineStart] = [line + 1, next.index + next[0].length];
    return `${name}:${line}:${start - lineStart + 1}  ${kind}  ${type}${confidence ? `  ${confidence.toFixed(2)}` : ''}`;
  });
}

async function* textsOf(
  file: string,
  { jsonl, channel }: Options,
): AsyncGenerator<{ id: string | number; text: string; channel: Channel; sources?: string[] }> {
  if (!jsonl) return yield { id: file, text: await readText(file, MAX_FILE_BYTES), channel };

  for await (const { value, where } of readJsonLines(file)) {
    demand(
      isObject(value) && typeof value.text === 'string',
      `${where}: each line must be an object with a \`text\``,
    );
    const id = value.id ?? where;
    const own = CHANNELS.find((each) => each === (value.channel ?? channel));
    demand(typeof id === 'string' || typeof id === 'number', `${where}: \`id\` must be text or a number`);
    demand(own !== undefined, `${where}: \`channel\` must be one of ${CHANNELS.join(', ')}`);
    const sources = [value.sources].flat().filter((source) => typeof source === 'string');
    yield { id, text: value.text, channel: own, sources };
  }
}

/** `surety scan` */
export async function scan(files: string[], options: Options & { check?: boolean }): Promise<void> {
  let [texts, found] = [0, 0];
  for (const file of files.length > 0 ? files : ['-']) {
    for await (const { id, text, channel, sources } of textsOf(file, options)) {
      const findings = scanText(text, { channel, sources, guards: options.guard });
      texts += 1;
      found += findings.length;
      await show({ json: options.json || options.jsonl }, { id, findings }, () =>
        linesOf(String(id), text, findings),
      );
    }
  }

  if (found > 0 && options.check) process.exitCode = FAILED;
  if (!options.json && !options.jsonl)
    await print([`${counted(found, 'finding')} in ${counted(texts, 'text')}`]);
}
