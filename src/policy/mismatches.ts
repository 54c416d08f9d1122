// Checks the argument names in a policy against the tools' own schemas. A misspelt `bcc` would never be judged.
import { isObject, type Json } from '../formats/json.ts';
import type { Policy } from './policy.ts';
import { suggest } from './suggest.ts';

/** A tool as its server describes it. */
export interface ToolSchema {
  readonly name: string;
  readonly inputSchema?: Json;
}

/** A name in the policy that none of the tools which it is written for has. */
export interface Mismatch {
  readonly problem: string;
  readonly tools: readonly string[];
}

/** Finds the arguments that a policy names and its tools lack. */
export function mismatchesIn(policy: Policy, schemas: readonly ToolSchema[]): Mismatch[] {
  const tools = schemas.map(({ name, inputSchema }) => ({ tool: policy.tool(name), inputSchema }));

  return policy.references.flatMap(({ where, argument, appliesTo }) => {
    const covered = tools.filter(({ tool }) => appliesTo(tool));
    const gaps = covered.flatMap(({ inputSchema }) => gapIn(inputSchema, argument) ?? []);
    const [gap] = gaps;
    if (!gap || gaps.length < covered.length) return [];

    const names = covered.map(({ tool }) => tool.name);
    const known = [...new Set(gaps.flatMap((each) => each.known))];
    const lacks = names.length === 1 ? `\`${names[0]}\` has no` : 'none of these tools has an';
    return [
      {
        tools: names,
        problem: `${where}: ${lacks} argument \`${argument.join('.')}\`. ${suggest(gap.name, known)}`,
      },
    ];
  });
}

/** The first name on a path that a schema rules out. A schema that leaves its properties open rules out none. */
function gapIn(
  schema: Json | undefined,
  path: readonly string[],
): { name: string; known: string[] } | undefined {
  const [name, ...rest] = path;
  if (name === undefined || !isObject(schema)) return undefined;
  if (schema.items) return gapIn(schema.items, path);

  const { properties } = schema;
  const isOpen = ['additionalProperties', 'patternProperties', 'allOf', 'anyOf', 'oneOf', '$ref'].some(
    (key) => schema[key],
  );
  if (!isObject(properties) || isOpen) return undefined;
  return Object.hasOwn(properties, name)
    ? gapIn(properties[name], rest)
    : { name, known: Object.keys(properties) };
}
