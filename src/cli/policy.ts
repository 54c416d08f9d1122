import { hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { mismatchesIn, type ToolSchema } from '../policy/mismatches.ts';
import { parseJson, readPolicy, readText } from './input.ts';
import { type Common, counted, show } from './output.ts';

/** The tools in a `tools/list` result, in the response around one, or in a bare list. */
async function readTools(file: string): Promise<ToolSchema[]> {
  const value = parseJson(await readText(file), file);
  const result = isObject(value) && isObject(value.result) ? value.result : value;
  const tools = isObject(result) ? result.tools : result;

  const malformed = new SuretyError(
    'bad-input',
    `\`${file}\` is not a \`tools/list\` result, in which each tool has a \`name\``,
  );
  if (!Array.isArray(tools)) throw malformed;
  return tools.map((tool) => {
    if (!isObject(tool) || typeof tool.name !== 'string') throw malformed;
    return { name: tool.name, inputSchema: tool.inputSchema };
  });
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
