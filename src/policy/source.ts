// A policy's text, and problems that point into it.
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  Lexer,
  LineCounter,
  Parser,
  parseDocument,
  visit,
} from 'yaml';
import type * as z from 'zod';
import { messageOf } from '../formats/errors.ts';
import { isObject, MAX_DEPTH } from '../formats/json.ts';
import type { Span } from '../guards/finding.ts';
import { badPolicy, MAX_PROBLEMS } from './compile.ts';
import { PRESETS } from './presets.ts';
import { type PolicyFile, policyJsonSchema, policySchema } from './schema.ts';
import { suggest } from './suggest.ts';

type Path = readonly PropertyKey[];

/** A policy before it has been checked. */
export interface Source {
  readonly value: unknown;
  /** Names the place of a path in the policy, as `file:line` where it has a file. */
  where(path: Path): string;
}

/** A policy that the application wrote as an object. */
export function objectSource(value: unknown): Source {
  return { value, where: (path) => ['policy', ...path].join('.') };
}

/** Building a document recurses, and V8 can end the process when it compiles a pattern on a full stack. */
function checkDepth(text: string, name: string): void {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (parser.stack.length <= MAX_DEPTH) continue;
    throw badPolicy([
      `${name}:${text.slice(0, parser.offset).split('\n').length}: this is nested too deeply: the limit is ${MAX_DEPTH} levels`,
    ]);
  }
}

/** The library looks for each alias among all the anchors and aliases that come before it. */
const MAX_ALIASES = 10_000;
/** How often aliases may repeat one value, counting those inside others. */
const MAX_REPEATS = 100;

/** The first key that is repeated, or alias that is one too many. The library's own check of keys takes quadratic time. */
function excessIn(document: Document): { offset: number; problem: string } | undefined {
  let found: { offset: number; problem: string } | undefined;
  let aliases = 0;
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value))
          found ??= {
            offset: key.range?.[0] ?? 0,
            problem: `Map keys must be unique, and \`${key.source}\` is there twice`,
          };
        seen.add(key.value);
      }
    },
  });
  visit(document, {
    Node(_, node) {
      if ((isAlias(node) || node.anchor) && ++aliases > MAX_ALIASES)
        found ??= {
          offset: node.range?.[0] ?? 0,
          problem: `there are over ${MAX_ALIASES} anchors and aliases. Write their values out.`,
        };
    },
  });
  return found;
}

/** What copying from a page or a chat leaves in a line, which the parser's message does not name. */
function hintFor(line: string): string {
  if (line.startsWith('```')) return '. Remove the Markdown fence around the text.';
  return line.includes('\u00a0') ? '. This line has a no-break space: type a plain one.' : '';
}

/** A file in YAML or JSON. */
export interface YamlSource extends Source {
  line(path: Path): number;
  /** Where the scalar at a path is written, once lines end in LF. Not for one that an alias may stand for. */
  span(path: Path): Span | undefined;
}

/** Reads YAML, or JSON. */
export function yamlSource(text: string, name: string): YamlSource {
  if (text.includes('\0')) throw badPolicy([`${name}:1: this is not UTF-8 text. Save the file as UTF-8.`]);
  const notUtf8 = text.indexOf('\ufffd');
  if (notUtf8 >= 0) {
    throw badPolicy([
      `${name}:${text.slice(0, notUtf8).split('\n').length}: this is not UTF-8 text. Save the file as UTF-8.`,
    ]);
  }

  const plain = text.replace(/\r\n?/g, '\n');
  checkDepth(plain, name);
  const lines = new LineCounter();
  const document = parseDocument(plain, {
    lineCounter: lines,
    prettyErrors: false,
    merge: true,
    uniqueKeys: false,
  });
  const lineAt = (offset: number): number => Math.max(1, lines.linePos(offset).line);

  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const at = lineAt(error.pos[0]);
    const hint =
      error.code === 'BAD_ALIAS'
        ? QUOTE_IT
        : hintFor(plain.slice(lines.lineStarts[at - 1], lines.lineStarts[at]));
    throw badPolicy([`${name}:${at}: ${error.message}${hint}`]);
  }
  const excess = excessIn(document);
  if (excess) throw badPolicy([`${name}:${lineAt(excess.offset)}: ${excess.problem}`]);

  function line(path: Path): number {
    const parent = document.getIn(path.slice(0, -1), true);
    const pair =
      isMap(parent) && parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1));
    const node = pair ? pair.key : document.getIn(path, true);
    if (isNode(node) && node.range) return lineAt(node.range[0]);
    return path.length > 0 ? line(path.slice(0, -1)) : 1;
  }

  function span(path: Path): Span | undefined {
    const nodes = path.map((_, index) => document.getIn(path.slice(0, index + 1), true));
    const node = nodes.at(-1);
    if (!isScalar(node) || !node.range || nodes.some((each) => !isNode(each) || each.anchor))
      return undefined;
    const isInline = node.type !== 'BLOCK_FOLDED' && node.type !== 'BLOCK_LITERAL';
    return isInline ? { start: node.range[0], end: node.range[1] } : undefined;
  }

  try {
    return {
      value: document.toJS({ maxAliasCount: MAX_REPEATS }),
      where: (path) => `${name}:${line(path)}`,
      line,
      span,
    };
  } catch (cause) {
    if (messageOf(cause).startsWith('Excessive alias'))
      throw badPolicy([
        `${name}:1: its aliases repeat a value over ${MAX_REPEATS} times. Write their values out.`,
      ]);
    const alias = /Unresolved alias.*: (.*)/.exec(messageOf(cause))?.[1];
    const at = alias ? text.slice(0, text.indexOf(`*${alias}`)).split('\n').length : 1;
    throw badPolicy([`${name}:${at}: ${messageOf(cause)}${alias ? QUOTE_IT : ''}`]);
  }
}

const QUOTE_IT = '. Put quotes around a value that starts with `*`.';

/** Checks a policy's shape, and fills in its defaults. */
export function checkShape({ value, where }: Source): PolicyFile {
  if (!isObject(value))
    throw badPolicy([`${where([])}: a policy is a map of settings, such as \`agent: my-agent\``]);
  // A list or a map whose items have all been commented out reads as null.
  const filled = Object.entries(value).filter(
    ([key, item]) =>
      item !== null ||
      ![
        'tools',
        'rules',
        'vouched',
        'guards',
        'commands',
        'ingredients',
        'unattended',
        'subagents',
        'hierarchy',
      ].includes(key),
  );

  const result = policySchema.safeParse(extended(Object.fromEntries(filled), where), { reportInput: true });
  if (result.success) return result.data;
  throw badPolicy(result.error.issues.slice(0, MAX_PROBLEMS).flatMap((issue) => describe(issue, where)));
}

function extended(own: Record<string, unknown>, where: Source['where']): unknown {
  return [own.extends ?? []].flat().reduceRight((policy: unknown, name: unknown) => {
    if (typeof name === 'string' && Object.hasOwn(PRESETS, name)) return overlaid(policy, PRESETS[name]);
    throw badPolicy([
      `${where(['extends'])}: there is no preset \`${name}\`. ${suggest(String(name), Object.keys(PRESETS))}`,
    ]);
  }, own);
}

/** A tool replaces the preset's of its name, and a rule the one with its id. The policy's own items keep their places. */
function overlaid(own: unknown, preset: unknown, depth = 0): unknown {
  if (Array.isArray(own) && Array.isArray(preset)) {
    const ids = new Set(own.map((item) => isObject(item) && item.id).filter(Boolean));
    return [...own, ...preset.filter((item) => !ids.has(isObject(item) && item.id))];
  }
  if (!isObject(own) || !isObject(preset) || depth > 1) return own === undefined ? preset : own;
  const inherited = Object.entries(preset).map(([key, item]) => [key, overlaid(own[key], item, depth + 1)]);
  return { ...own, ...Object.fromEntries(inherited) };
}

function describe(issue: z.core.$ZodIssue, where: Source['where']): string[] {
  const { path, input } = issue;
  const field = `\`${String(path.findLast((part) => typeof part === 'string'))}\``;

  if (issue.code === 'unrecognized_keys') {
    return issue.keys
      .slice(0, MAX_PROBLEMS)
      .map((key) => `${where([...path, key])}: unknown key \`${key}\`. ${suggest(key, keysAt(path))}`);
  }
  if (input === undefined) return [`${where(path)}: ${field} is missing`];
  if (issue.code === 'invalid_value') {
    const written = typeof input === 'string' ? input : JSON.stringify(input);
    return [
      `${where(path)}: ${field} cannot be \`${written}\`. ${suggest(written, issue.values.map(String))}`,
    ];
  }
  if (issue.code === 'invalid_type') {
    const kinds: Record<string, string> = {
      object: 'a map',
      record: 'a map',
      array: 'a list',
      boolean: 'true or false',
      number: 'a number',
      int: 'a whole number',
    };
    return [
      `${where(path)}: ${field} must be ${kinds[issue.expected] ?? 'text, in quotes if it looks like anything else'}`,
    ];
  }
  if (issue.code === 'invalid_union' && !issue.message.startsWith('must'))
    return [`${where(path)}: ${field} must be text, or a list of texts`];
  return [`${where(path)}: ${field} ${issue.message}`];
}

/** The keys that the schema allows at a path. */
function keysAt(path: Path): string[] {
  let schema: unknown = policyJsonSchema();
  for (const part of path) {
    if (!isObject(schema)) return [];
    schema = isObject(schema.properties)
      ? schema.properties[String(part)]
      : (schema.items ?? schema.additionalProperties);
  }
  return isObject(schema) && isObject(schema.properties) ? Object.keys(schema.properties) : [];
}
