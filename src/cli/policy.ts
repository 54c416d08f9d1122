import { demand, hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import type { Json } from '../formats/json.ts';
import { toolsIn } from '../policy/catalogs.ts';
import type { Described } from '../policy/inference.ts';
import { mismatchesIn } from '../policy/mismatches.ts';
import { PRESETS } from '../policy/presets.ts';
import { suggest } from '../policy/suggest.ts';
import { parseJson, readPolicy, readText } from './input.ts';
import { type Common, counted, show } from './output.ts';

/** OpenAPI documents can be this large. */
const MAX_TOOLS_BYTES = 64 * 2 ** 20;

/** The tools in a file of JSON, or in an OpenAPI document in YAML. */
export async function readTools(file: string): Promise<Described[]> {
  const text = await readText(file, MAX_TOOLS_BYTES);
  if (/^\s*[[{]/.test(text)) return toolsIn(parseJson(text, file), file);
  const { yamlSource } = await import('../policy/source.ts');
  return toolsIn(yamlSource(text, file).value as Json, file);
}

/** `surety policy check` */
export async function check(given: string | undefined, options: Common & { tools?: string }): Promise<void> {
  const file = given ?? 'surety.yaml';
  const tools = options.tools === undefined ? [] : await readTools(options.tools);
  try {
    const policy = await readPolicy(file);
    const mismatches = mismatchesIn(policy, tools);
    if (mismatches.length > 0)
      throw new SuretyError('bad-policy', mismatches.map(({ problem }) => problem).join('\n'));

    const { agent, mode, digest, declarations, rules } = policy;
    const undeclared = tools
      .map(({ name }) => name)
      .filter((name) => policy.tool(name).declaredAs === undefined);
    await show(options, { ok: true, problems: [], agent, mode, digest, undeclared }, () => [
      `ok: ${agent}, ${counted(declarations.size, 'tool')}, ${counted(rules.length, 'rule')}, mode ${mode}`,
      ...(undeclared.length > 0 ? [`undeclared, and so critical: ${undeclared.join(', ')}`] : []),
    ]);
  } catch (error) {
    if (options.json && hasCode(error, 'bad-policy'))
      await show(options, { ok: false, problems: messageOf(error).split('\n') }, () => []);
    throw error;
  }
}

/** `surety policy preset` */
export async function preset(name: string | undefined, options: Common): Promise<void> {
  const names = Object.keys(PRESETS);
  if (name === undefined) return show(options, names, () => names);
  demand(names.includes(name), `there is no preset \`${name}\`. ${suggest(name, names)}`);
  const { stringify } = await import('yaml');
  await show(options, PRESETS[name], () =>
    stringify(PRESETS[name], { aliasDuplicateObjects: false }).trimEnd().split('\n'),
  );
}
