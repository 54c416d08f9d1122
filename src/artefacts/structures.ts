// The validators of artefacts that are one file of YAML or JSON.
import * as z from 'zod';
import { compilePolicy } from '../policy/compile.ts';
import { checkShape, type YamlSource } from '../policy/source.ts';
import { suggest } from '../policy/suggest.ts';
import { type Path, shaped } from './data.ts';
import { caveat, type Flaw, malformed } from './flaw.ts';
import { scanMarkup } from './scanners/markup.ts';
import { scanCondition, scanSql } from './scanners/sql.ts';

const TYPES = [
  'string',
  'text',
  'integer',
  'number',
  'decimal',
  'boolean',
  'date',
  'time',
  'datetime',
  'uuid',
  'json',
];

const text = z.string().trim().min(1);
const about = {
  id: z.union([text, z.number()]).optional(),
  name: text.optional(),
  description: text.optional(),
};
const head = { ...about, $schema: text.optional(), version: z.union([text, z.number()]).optional() };

function oneOf(...keys: string[]): [(entry: Record<string, unknown>) => boolean, string] {
  const names = keys.map((key) => `\`${key}\``).join(', ');
  return [
    (entry) => keys.filter((key) => entry[key] !== undefined).length === 1,
    `needs exactly one of ${names}`,
  ];
}

const step = z
  .strictObject({
    ...about,
    tool: text.optional(),
    agent: text.optional(),
    prompt: text.optional(),
    sql: text.optional(),
    args: z.record(z.string(), z.unknown()).optional(),
    when: text.optional(),
    next: z.union([text, z.array(text)]).optional(),
  })
  .refine(...oneOf('tool', 'agent', 'prompt', 'sql'));
const steps = z.array(step).min(1);
const panel = z
  .strictObject({
    ...about,
    title: text,
    chart: text.optional(),
    sql: text.optional(),
    text: text.optional(),
    markup: text.optional(),
    when: text.optional(),
  })
  .refine(...oneOf('sql', 'text', 'markup'));
const entity = z.strictObject({ ...about, fields: z.record(text, text).optional() });

const SCHEMAS = {
  ontology: z.strictObject({
    ...head,
    entities: z.record(text, entity.nullable()),
    relations: z.array(z.strictObject({ ...about, from: text, to: text })).nullish(),
    tables: z.record(text, text.nullable()).nullish(),
  }),
  planner: z.strictObject({
    ...head,
    plans: z.array(z.strictObject({ ...about, goal: text, steps })).min(1),
  }),
  flow: z.strictObject({ ...head, steps }),
  dashboard: z.strictObject({ ...head, panels: z.array(panel).min(1) }),
  pack: z.strictObject({ ...head, agents: z.array(text).min(1) }),
};

type Entry = Pick<z.infer<typeof step>, 'sql' | 'when' | 'args'> & { markup?: string };

async function scanEntries(source: YamlSource, path: Path, entries: readonly Entry[]): Promise<Flaw[]> {
  const flaws: Flaw[] = [];
  for (const [index, { sql, when, markup, args }] of entries.entries()) {
    const lineOf = (key: string): number => source.line([...path, index, key]);
    const query = sql ?? args?.sql;
    const found = [
      ...(typeof query === 'string' ? await scanSql(query, lineOf(sql ? 'sql' : 'args')) : []),
      ...(when ? scanCondition(when, lineOf('when')) : []),
      ...(markup
        ? (await scanMarkup(markup)).flaws.map((flaw) => ({ ...flaw, line: lineOf('markup') }))
        : []),
    ];
    flaws.push(...found);
  }
  return flaws;
}

async function checkSteps(source: YamlSource, path: Path, all: z.infer<typeof steps>): Promise<Flaw[]> {
  const firsts = new Map(all.map(({ name }, index) => [name, index] as const).reverse());
  const broken = all.flatMap(({ name, next = [] }, index) => [
    ...(name && firsts.get(name) !== index
      ? [malformed(source.line([...path, index]), `two steps are named \`${name}\``)]
      : []),
    ...[next]
      .flat()
      .flatMap((each) =>
        firsts.has(each)
          ? []
          : malformed(source.line([...path, index, 'next']), `no step is named \`${each}\``),
      ),
  ]);
  return [...broken, ...(await scanEntries(source, path, all))];
}

function checkOntology(
  source: YamlSource,
  { entities, relations, tables }: z.infer<typeof SCHEMAS.ontology>,
): Flaw[] {
  const flaws: Flaw[] = [];
  const refuse = (path: Path, type: string, message: string): void => {
    flaws.push({ line: source.line(path), type, message, level: 'fatal' });
  };
  const isEntity = (name: string | null): boolean => name !== null && Object.hasOwn(entities, name);
  const related = new Set(relations?.flatMap(({ from, to }) => [from, to]));
  const names = Object.keys(entities);

  for (const name of names) {
    for (const [field, type] of Object.entries(entities[name]?.fields ?? {})) {
      const item = type.replace(/\[\]$/, '');
      if (isEntity(item)) related.add(item).add(name);
      else if (!TYPES.includes(item))
        refuse(
          ['entities', name, 'fields', field],
          'unknown-type',
          `\`${type}\` is no type. ${suggest(item, TYPES)}`,
        );
    }
  }
  for (const [index, relation] of (relations ?? []).entries()) {
    for (const end of (['from', 'to'] as const).filter((each) => !isEntity(relation[each])))
      refuse(['relations', index, end], 'dangling-edge', `\`${relation[end]}\` is no entity`);
  }
  for (const [table, name] of Object.entries(tables ?? {})) {
    if (!isEntity(name))
      refuse(['tables', table], 'unbound-table', `the table \`${table}\` is bound to no entity`);
  }
  const orphans = names.length > 1 ? names.filter((name) => !related.has(name)) : [];
  return [
    ...flaws,
    ...orphans.map((name) =>
      caveat(source.line(['entities', name]), 'orphan', `the entity \`${name}\` has no relation`),
    ),
  ];
}

function checking<T>(
  schema: z.ZodType<T>,
  check: (source: YamlSource, value: T) => Flaw[] | Promise<Flaw[]>,
) {
  return async (source: YamlSource): Promise<Flaw[]> => {
    const { value, flaws } = shaped(source, schema);
    return value ? check(source, value) : flaws;
  };
}

/** By kind, what is wrong with a file's structure. */
export const STRUCTURES = {
  ontology: checking(SCHEMAS.ontology, checkOntology),
  planner: checking(SCHEMAS.planner, async (source, { plans }) =>
    (
      await Promise.all(plans.map((plan, index) => checkSteps(source, ['plans', index, 'steps'], plan.steps)))
    ).flat(),
  ),
  flow: checking(SCHEMAS.flow, (source, flow) => checkSteps(source, ['steps'], flow.steps)),
  dashboard: checking(SCHEMAS.dashboard, (source, { panels }) => scanEntries(source, ['panels'], panels)),
  pack: checking(SCHEMAS.pack, () => []),
  async agent(source: YamlSource): Promise<Flaw[]> {
    const { mode } = compilePolicy(checkShape(source), source.where);
    return mode === 'enforce'
      ? []
      : [caveat(source.line(['mode']), 'mode', 'has a policy that enforces nothing')];
  },
};
