// Generators that damage valid samples. `FUZZ_RUNS` multiplies every test's cases, and `FUZZ_SEED` picks others.
import fc from 'fast-check';
import { parseTree } from 'jsonc-parser';
import { vi } from 'vitest';
import { SuretyError } from '../../src/formats/errors.ts';

const SCALE = Number(process.env.FUZZ_RUNS ?? 1);
const SEED = process.env.FUZZ_SEED;

vi.setConfig({ testTimeout: 60_000 * Math.max(1, SCALE) });

/** fast-check's options for a test that has `usual` cases by default. */
export function runs(usual) {
  return { numRuns: Math.ceil(usual * SCALE), ...(SEED && { seed: Number(SEED) }) };
}

/** What a parser gives, or undefined if it refuses. Any other exception fails the test. */
export function unlessRefused(parse) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof SuretyError) return undefined;
    throw error;
  }
}

const SCRAPS = [
  ...'\n\r\t\0 "\\,:{}[]+-=_/#0Aé—\u2028\ufeff\ufffd😀',
  ...['', '\n\n', '\r\n', '\ud800', '\\ud800', '\n---\n', 'signature: x\n'],
];

const VALUES = [
  ...['null', 'true', 'false', '0', '-0', '-1', '1.5', '1e400', '9007199254740993', '[]', '{}', '[null]'],
  ...['""', '"x"', '"1e400"', '"\\ud800"', '"\\u0000"', '"__proto__"', '"constructor"'],
  '{"__proto__":{"polluted":true}}',
  '{"toString":0,"valueOf":0}',
  '[{"toString":0}]',
  `"${'x'.repeat(70_000)}"`,
  ...[65, 250, 10_000].flatMap((depth) => [
    `${'['.repeat(depth)}${']'.repeat(depth)}`,
    `${'{"a":'.repeat(depth)}0${'}'.repeat(depth)}`,
  ]),
];

const KEYS = ['"__proto__"', '"toString"', '"constructor"', '"\\ud800"', '""', '"0"'];

const pick = (list, number) => list[number % list.length];
const spliced = (text, at, length, put = '') => text.slice(0, at) + put + text.slice(at + length);
const inLines = (change) => (text, at, other) => {
  const lines = text.split('\n');
  return change(lines, at % lines.length, other % lines.length).join('\n');
};

const TEXT_EDITS = [
  (text, at, other) => spliced(text, at, 1, String.fromCharCode(text.charCodeAt(at) ^ (1 << (other % 8)))),
  (text, at, other) => spliced(text, at, 0, pick(SCRAPS, other)),
  (text, at, other) => spliced(text, at, 1, pick(SCRAPS, other)),
  (text, at, other) => spliced(text, at, other % 40),
  (text, at) => text.slice(0, at),
  inLines((lines, at) => lines.toSpliced(at, 1)),
  inLines((lines, at, other) => lines.toSpliced(at, 0, lines[other])),
  inLines((lines, at, other) => lines.with(at, lines[other]).with(other, lines[at])),
  inLines((lines, at, other) => lines.with(at, lines[at] + pick(SCRAPS, at + other))),
];

// These work on text, since a parsed value cannot hold a key twice. Each gives what replaces a member or an item.
const JSON_EDITS = [
  ({ key, odd }) => key + odd,
  ({ key, odd }) => key + odd,
  ({ key, another }) => key + another,
  ({ key, value }) => `${key}[${value}]`,
  ({ key, value }) => key + JSON.stringify(value),
  ({ key, value, odd }) => `${key}${odd},${key}${value}`,
  ({ key, value, another }) => `${key}${value},${key}${another}`,
  ({ key, value, another }) => `${key}${value},${key.toUpperCase()}${another}`,
  ({ key, value, odd, other }) => `${key}${value},${key && `${pick(KEYS, other)}:`}${odd}`,
  ({ key, value }) => (key ? `"absent":${value}` : 'null'),
  ({ key, value }) => key.replace(/[a-z]/, (letter) => `\\u00${letter.charCodeAt(0).toString(16)}`) + value,
  ({ key, value, other, number }) =>
    key +
    (value.startsWith('"')
      ? JSON.stringify(editText(JSON.parse(value), [other, number, other >> 4]))
      : value),
];

function editText(text, [kind, at, other]) {
  return pick(TEXT_EDITS, kind)(text, at % (text.length + 1), other);
}

function valuesIn(node) {
  const below = (node.children ?? []).flatMap(valuesIn);
  return node.type === 'property' ? below.slice(1) : [node, ...below];
}

/** Where each value of some JSON stands, with its key. Empty once an earlier edit has broken it, or made it vast. */
function placesIn(text) {
  if (/\[{300}|(?:\{"a":){300}/.test(text)) return [];
  const errors = [];
  const tree = parseTree(text, errors, { disallowComments: true });
  return tree && errors.length === 0 ? valuesIn(tree) : [];
}

function editJson(text, [kind, at, other]) {
  const places = placesIn(text);
  if (places.length === 0) return text;
  const textOf = ({ offset, length }) => text.slice(offset, offset + length);
  const node = pick(places, at);
  const { offset, length } = node.parent?.type === 'property' ? node.parent : node;
  const parts = {
    key: text.slice(offset, node.offset),
    value: textOf(node),
    another: textOf(pick(places, other)),
    odd: pick(VALUES, other),
    other,
    number: at >> 4,
  };
  return spliced(text, offset, length, pick(JSON_EDITS, kind)(parts));
}

// Without bias, edits would crowd at the start of a sample.
const number = fc.noBias(fc.nat());
const edit = fc.tuple(number, number, number);

/** One of some texts, after a few edits to its characters and lines. */
export function damagedText(...samples) {
  return fc
    .tuple(fc.constantFrom(...samples), fc.array(edit, { minLength: 1, maxLength: 2 }))
    .map(([sample, edits]) => edits.reduce(editText, sample));
}

/** One of some JSON texts, after a few edits to its structure, and sometimes one to its characters. */
export function damagedJson(...samples) {
  return fc
    .tuple(fc.constantFrom(...samples), fc.array(edit, { minLength: 1, maxLength: 3 }), edit)
    .map(([sample, edits, last]) => {
      const text = edits.reduce(editJson, sample);
      return last[1] % 8 === 7 ? editText(text, last) : text;
    });
}

/** Every way to read a key of some JSON: all that stands at a path, with keys repeated or in any case. */
export function readingsOf(text, ...path) {
  const below = (nodes, name) =>
    nodes
      .flatMap((node) => (node.type === 'object' ? node.children : []))
      .filter(({ children: [key] }) => key.value.toUpperCase() === name.toUpperCase())
      .map(({ children: [, value] }) => value);
  return path
    .reduce(below, [parseTree(text)])
    .map(({ offset, length }) => JSON.parse(text.slice(offset, offset + length)));
}

/** Every key and plain value in some JSON, including those that a repeated key hides from `JSON.parse`. */
export function wordsIn(text) {
  const words = (node) => node.children?.flatMap(words) ?? [node.value];
  return words(parseTree(text));
}
