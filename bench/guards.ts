// The guards through `surety/guards`: beside their peers on 4 KB, and on inputs that make other scanners go quadratic.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { KINDS, mask, scan, screenStream } from '../dist/guards.js';
import { injectionPeers, piiPeers } from './peers.ts';
import { awaited, race, ratio, repeated, table, type Work } from './timing.ts';

const SMALL = 4096;
const [LARGE, HUGE] = [100_000, 10_000_000];
/** How many different texts each round goes through, so that no cache or branch predictor learns one. */
const TEXTS = 8;

function filled(length: number, part: (index: number) => string): string {
  const parts: string[] = [];
  for (let size = 0; size < length; size += parts.at(-1)?.length ?? 0) parts.push(part(parts.length));
  return Buffer.from(parts.join('').slice(0, length)).toString(); // One flat string, as a file or a socket gives.
}

const digest = (index: number, encoding: 'hex' | 'base64'): string => hash('sha384', String(index), encoding);
const record = (index: number): string =>
  `${JSON.stringify({ id: 1000 + index, status: 'shipped', placed: `2027-01-${10 + (index % 19)}`, total: index * 3.25, note: 'Left at the front desk' })},`;

function samples(text: string): string[] {
  return Array.from({ length: TEXTS }, (_, index) =>
    filled(SMALL, () => text.slice(index * SMALL, (index + 1) * SMALL)),
  );
}

/** Texts of 4 KB, by their kind. */
export const INPUTS: Record<string, string[]> = {
  prose: samples(readFileSync('training/data.benign.web.txt', 'utf8').replaceAll('\\n', '\n')),
  Markdown: samples(readFileSync('node_modules/ip-address/README.md', 'utf8')),
  JSON: samples(filled(SMALL * TEXTS, record)),
};

const SHAPES: Record<string, (index: number) => string> = {
  spaces: () => ' '.repeat(100),
  digits: (index) => String(index * 7919),
  'spaced digits': (index) => `${index % 977} `,
  dashes: () => '-'.repeat(100),
  hex: (index) => digest(index, 'hex'),
  base64: (index) => digest(index, 'base64'),
  'minified JSON': record,
  contacts: (index) => `person${index}@example.com, +1 202 555 ${1000 + (index % 9000)}\n`,
  links: (index) => `https://example.com/${index}?a=`,
  'one word': () => 'a'.repeat(100),
};

function over(texts: readonly string[], once: (text: string) => unknown): Work {
  const each = (index: number): unknown => once(texts[index % texts.length] ?? '');
  return each(0) instanceof Promise ? awaited(async (index) => each(index)) : repeated(each);
}

/** Times Surety beside some peers, and gives how many times faster it is than each. */
async function beside(
  title: string,
  texts: readonly string[],
  ours: (text: string) => unknown,
  peers: Record<string, (text: string) => unknown>,
): Promise<Record<string, number>> {
  const works = Object.entries({ Surety: ours, ...peers }).map(
    ([name, once]) => [name, over(texts, once)] as const,
  );
  const times = await race(Object.fromEntries(works), 100);
  table(title, times);
  return Object.fromEntries(
    Object.keys(peers).map((name) => [name, (times[name] ?? 0) / (times.Surety ?? 1)]),
  );
}

/** Times the injection and personal data guards on 4 KB. */
export async function benchGuards(): Promise<void> {
  const [injection, pii] = [await injectionPeers(), await piiPeers()];
  for (const [name, texts] of Object.entries(INPUTS)) {
    const gains = await beside(
      `Injection, 4 KB of ${name}`,
      texts,
      (text) => scan(text, { guards: ['injection'] }),
      injection,
    );
    ratio('faster than the fastest peer', Math.min(...Object.values(gains)), { min: 3 });

    const over = await beside(
      `Personal data, 4 KB of ${name}`,
      texts,
      (text) => scan(text, { guards: ['pii'] }),
      pii,
    );
    ratio('faster than the fastest peer', Math.min(...Object.values(over)), { min: 2 });
  }

  const texts = INPUTS.Markdown ?? [];
  const alone = KINDS.map((kind) => [
    kind,
    over(texts, (text) => scan(text, { guards: [kind], channel: 'answer' })),
  ]);
  table(
    'Each guard, on an answer of 4 KB of Markdown',
    await race({ ...Object.fromEntries(alone), mask: over(texts, mask) }, 50),
  );
}

async function nanosPerCharacter(
  text: string,
  once: (text: string) => unknown,
  rounds: number,
): Promise<number> {
  let least = Number.POSITIVE_INFINITY;
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await once(text);
    least = Math.min(least, performance.now() - start);
  }
  return (least * 1e6) / text.length;
}

async function streamed(text: string): Promise<void> {
  for await (const _ of screenStream(text.match(/[\s\S]{1,1000}/g) ?? []));
}

/** Checks that a character costs the same in 10 MB as in 100 KB, for all the guards together. */
export async function benchLengths(): Promise<void> {
  const ways = { scan: (text: string) => scan(text), stream: streamed };
  const rows: Record<string, Record<string, string>> = {};
  let worst = 0;

  for (const [shape, part] of Object.entries(SHAPES)) {
    rows[shape] = {};
    for (const [way, once] of Object.entries(ways)) {
      const [large, huge] = [
        await nanosPerCharacter(filled(LARGE, part), once, 5),
        await nanosPerCharacter(filled(HUGE, part), once, 1),
      ];
      rows[shape][way] = `${large.toFixed(0)} → ${huge.toFixed(0)}`;
      worst = Math.max(worst, huge / large);
    }
  }
  console.log('\nNanoseconds for each character, in 100 KB → in 10 MB');
  console.table(rows);
  ratio('the most that a character grows dearer', worst, { max: 3 });
}
