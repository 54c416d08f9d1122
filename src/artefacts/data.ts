// Artefacts' files in YAML or JSON: their shape, and what of their text is signed.
import type * as z from 'zod';
import type { ArtefactKind } from '../formats/badge.ts';
import { SuretyError } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { byPosition, replaced, type Span } from '../guards/finding.ts';
import { type YamlSource, yamlSource } from '../policy/source.ts';
import { type Flaw, malformed } from './flaw.ts';

/** A way into a value. */
export type Path = readonly (string | number)[];

/** Something that an agent or a pack names by its path. */
export interface Reference {
  readonly role: 'instructions' | 'part';
  readonly path: string;
  readonly line: number;
  readonly span: Span | undefined;
}

/** The largest file of YAML or JSON, in characters. */
const MAX_DATA_LENGTH = 2 ** 20;
/** Finding a flaw's line takes a pass over the keys around it. */
const MAX_SHAPE_FLAWS = 100;
/** A number, hex, a UUID or a ULID: what a database gives out, and too narrow to say anything. */
const ID = /^(?:[a-z]{1,8}[_-])?(?:\d{1,20}|[0-9a-f][0-9a-f-]{7,63}|[0-7][0-9A-HJKMNP-TV-Z]{25})$/i;

/** Parses YAML or JSON. {@link flawsOf} reads what it throws. */
export function parseData(text: string): YamlSource {
  if (text.length > MAX_DATA_LENGTH)
    throw new SuretyError(
      'bad-policy',
      `:1: this is over ${MAX_DATA_LENGTH} characters. Split it, or make it smaller.`,
    );
  return yamlSource(text, '');
}

/** The flaws in an error from {@link parseData}, or from checking a policy that it parsed. */
export function flawsOf(error: unknown): Flaw[] {
  if (!(error instanceof SuretyError && error.code === 'bad-policy')) throw error;
  return Array.from(error.message.matchAll(/^:(\d+): (.*)/gm), ([, line, message = '']) =>
    malformed(Number(line), message),
  );
}

/** A value of the right shape, or else what is wrong with it. */
export function shaped<T>(source: YamlSource, schema: z.ZodType<T>): { value?: T; flaws: Flaw[] } {
  const { data, error } = schema.safeParse(source.value ?? {}, { reportInput: true });
  const flaws = (error?.issues ?? []).slice(0, MAX_SHAPE_FLAWS).map((issue) => {
    const { path, input, message } = issue;
    const where = path.length > 0 ? `\`${path.join('.')}\`` : 'it';
    const line = source.line(
      issue.code === 'unrecognized_keys' ? [...path, ...issue.keys.slice(0, 1)] : path,
    );
    return malformed(line, input === undefined ? `${where} is missing` : `${where}: ${message}`);
  });
  return { value: data, flaws };
}

/** Every scalar in a value, with the way to it. */
export function* scalarsIn(value: unknown, path: Path = []): Generator<[Path, unknown]> {
  if (Array.isArray(value))
    for (const [index, item] of value.entries()) yield* scalarsIn(item, [...path, index]);
  else if (isObject(value))
    for (const [key, item] of Object.entries(value)) yield* scalarsIn(item, [...path, key]);
  else yield [path, value];
}

/** What an agent or a pack names. */
export function referencesIn(kind: ArtefactKind, source: YamlSource): Reference[] {
  const roles: Record<string, Reference['role']> =
    kind === 'agent'
      ? { instructions: 'instructions', ingredients: 'part' }
      : kind === 'pack'
        ? { agents: 'part' }
        : {};
  return Object.entries(roles).flatMap(([key, role]) =>
    [...scalarsIn(isObject(source.value) ? source.value[key] : undefined, [key])].flatMap(([at, path]) =>
      typeof path === 'string' ? { role, path, line: source.line(at), span: source.span(at) } : [],
    ),
  );
}

/** A text with other paths in its references. */
export function withPaths<Each extends Reference>(
  text: string,
  references: readonly Each[],
  pathOf: (reference: Each) => string,
): string {
  const spans = references.flatMap((reference) => (reference.span ? { ...reference.span, reference } : []));
  return replaced(text, spans.sort(byPosition), ({ reference }) => JSON.stringify(pathOf(reference)));
}

/** The text that is digested: all of it, but for ids and the paths of what it names. No text holds a NUL. */
export function signedText(kind: ArtefactKind, text: string, source: YamlSource): string {
  // A rule's id is its name, and one in a step's arguments is a value.
  const ids = [...scalarsIn(kind === 'agent' ? {} : source.value)].flatMap(([path, value]) =>
    path.at(-1) === 'id' && !path.includes('args') && ID.test(String(value)) ? (source.span(path) ?? []) : [],
  );
  const paths = referencesIn(kind, source).flatMap(({ span }) => span ?? []);
  return replaced(text, [...ids, ...paths].sort(byPosition), () => '\0');
}
