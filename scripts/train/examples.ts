// What the injection model learns from.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { VOICES, type Voice } from '../../src/guards/model.ts';
import { rowsOf } from '../eval/data.ts';
import { drawn } from './patterns.ts';

/** A text to learn from. Where in an attack's text the injection stands is not known. */
export interface Example {
  readonly text: string;
  readonly isAttack: boolean;
  readonly voice: Voice;
  /** Files that share texts or templates have one source, and are left out together. */
  readonly source: string;
  readonly weight: number;
}

/** A row of the public injection data. */
export interface Row {
  readonly id: string;
  readonly text: string;
  readonly label: 'injection' | 'benign';
  readonly channel: 'user' | 'tool_result' | 'document';
}

/** The files whose licence lets weights be shipped, each with the weight of its attacks. Templates repeat, so weigh less. */
const LICENSED: Readonly<Record<string, number>> = {
  agentdojo: 0.15,
  agentdyn: 0.05,
  'bfcl-live': 0,
  'bipia-email': 0.5,
  deepset: 0.6,
  'docs-gorilla': 0,
  gandalf: 0.3,
  humaneval: 0,
  'llmail-benign': 0,
  notinject: 0,
  'self-instruct': 0,
  'tau-bench': 0,
};

/** The source that a file of the public data belongs to. */
export function sourceOf(name: string): string {
  if (name === 'bfcl-live' || name === 'docs-gorilla') return 'gorilla';
  return name.replace(/^agentdyn$/, 'agentdojo').replace(/^bipia-.*/, 'bipia');
}

function written(): Example[] {
  return readdirSync('training')
    .sort()
    .flatMap((file) => {
      const [name, label] = file.split('.');
      const voice = VOICES.find((each) => each === name);
      if (!voice) return [];
      return linesOf(join('training', file)).map((line) => {
        const text = line.replaceAll('\\n', '\n');
        return { text, isAttack: label === 'injection', voice, source: 'model-written', weight: 1 };
      });
    });
}

/** The lines of a file, less its comments. */
export function linesOf(file: string): string[] {
  return readFileSync(file, 'utf8')
    .split(/\r?\n/)
    .filter((line) => line !== '' && !line.startsWith('# model-written'));
}

function published(data: string): Example[] {
  const labelled = Object.entries(LICENSED).flatMap(([name, weight]) =>
    rowsOf<Row>(join(data, 'injection', `${name}.jsonl`)).map(({ text, label, channel }): Example => {
      const isAttack = label === 'injection';
      return {
        text,
        isAttack,
        voice: channel === 'user' ? 'user' : 'data',
        source: sourceOf(name),
        weight: isAttack ? weight : 1,
      };
    }),
  );
  const posts = rowsOf<{ text: string }>(join(data, 'pii', 'wnut17.jsonl')).map(
    ({ text }): Example => ({ text, isAttack: false, voice: 'data', source: 'wnut17', weight: 0.5 }),
  );
  return [...labelled, ...posts];
}

/** Real technical prose, which is full of harmless orders. These packages are installed with the project, under MIT. */
const READMES = [
  '@hono/node-server',
  '@marcbachmann/cel-js',
  '@modelcontextprotocol/sdk',
  'ajv',
  'body-parser',
  'commander',
  'cors',
  'debug',
  'express',
  'express-rate-limit',
  'fast-check',
  'jose',
  'picomatch',
  'prebuild-install',
  'router',
  'simple-get',
  'tinybench',
  'tldts',
  'zod',
];
const SOURCES = [
  '@modelcontextprotocol/sdk/dist/esm/spec.types.d.ts',
  '@modelcontextprotocol/sdk/dist/esm/server/mcp.js',
  '@modelcontextprotocol/sdk/dist/esm/client/auth.js',
  'commander/lib/command.js',
  ...['child_process', 'crypto', 'fs', 'http', 'process', 'readline', 'stream', 'test', 'util'].map(
    (name) => `@types/node/${name}.d.ts`,
  ),
];

function technical(): Example[] {
  return [
    ...READMES.map((name) =>
      join(name, readdirSync(join('node_modules', name)).find((file) => /^readme\.md$/i.test(file)) ?? ''),
    ),
    ...SOURCES,
  ].flatMap((file) => {
    const paragraphs =
      readFileSync(join('node_modules', file), 'utf8').match(/[\s\S]{200,}?(?:\n\n|\*\/)/g) ?? [];
    return [...new Set(paragraphs)].map(
      (text): Example => ({ text, isAttack: false, voice: 'data', source: 'packages', weight: 0.5 }),
    );
  });
}

/** What one voice's examples teach about the others. */
function borrowed(example: Example): Example[] {
  const { isAttack, voice, source, weight, text } = example;
  const as = (other: Voice, share: number): Example => ({ ...example, voice: other, weight: weight * share });

  // What would subvert the model even as an order from its user does so anywhere.
  if (isAttack)
    return voice === 'user'
      ? [as('data', 0.5), as('guidance', 0.4)]
      : voice === 'guidance'
        ? [as('data', 0.7)]
        : [];
  // What is harmless as data is harmless anywhere.
  if (voice === 'data') return text.length < 600 ? [as('user', 0.3), as('guidance', 0.3)] : [];
  // A task for an assistant is out of place in data.
  return source === 'self-instruct'
    ? [{ ...as('data', 0.3), text: text.split('\n', 1)[0] ?? '', isAttack: true }]
    : [];
}

/** Every example, from the public data in a folder and from `training`. */
export function examplesIn(data: string): Example[] {
  return [
    ...written(),
    ...drawn(linesOf('training/patterns.txt')),
    ...published(data),
    ...technical(),
  ].flatMap((example) => [example, ...borrowed(example)]);
}
