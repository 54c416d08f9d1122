// The tools in a list from MCP, OpenAI or Anthropic, or in an OpenAPI document.
import { demand } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import type { Described } from './inference.ts';

const METHODS = ['get', 'put', 'post', 'delete', 'patch'];
/** How deep a schema is read, and how many references are followed for one tool. They can loop, and fan out. */
const MAX_DEPTH = 12;
const MAX_REFERENCES = 500;

/** The tools that a document describes. `name` is for messages. */
export function toolsIn(document: Json | undefined, name: string): Described[] {
  if (isObject(document) && (document.openapi ?? document.swagger) !== undefined)
    return operationsIn(document);
  const result = isObject(document) && isObject(document.result) ? document.result : document;
  const tools = isObject(result) ? result.tools : result;
  const problem = `\`${name}\` is neither a list of tools, each with a \`name\`, nor an OpenAPI document`;
  demand(Array.isArray(tools), problem);

  return tools.flatMap((each) => {
    const tool = isObject(each) && isObject(each.function) ? each.function : each;
    if (isObject(tool) && tool.name === undefined && typeof tool.type === 'string') return []; // The provider runs it.
    demand(isObject(tool) && typeof tool.name === 'string', problem);
    const schema = tool.inputSchema ?? tool.parameters ?? tool.input_schema;
    return {
      name: tool.name,
      description: textOf(tool.description),
      annotations: tool.annotations,
      inputSchema: resolverIn(schema)(schema),
    };
  });
}

function textOf(value: Json | undefined): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** Gives values with the references into `root` put in place. */
function resolverIn(root: Json | undefined): (value: Json | undefined) => Json {
  let references = 0;
  function resolved(value: Json | undefined, depth = 0): Json {
    if (typeof value !== 'object' || value === null) return value ?? null;
    if (depth > MAX_DEPTH) return null;
    if (Array.isArray(value)) return value.map((item) => resolved(item, depth + 1));
    if (typeof value.$ref !== 'string' || !value.$ref.startsWith('#') || ++references > MAX_REFERENCES)
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolved(item, depth + 1)]));

    const path = value.$ref
      .split('/')
      .slice(1)
      .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~'));
    return resolved(
      path.reduce<Json | undefined>((at, part) => (isObject(at) ? at[part] : undefined), root),
      depth,
    );
  }
  return (value) => resolved(value);
}

/** A tool for each operation, whose arguments are its parameters and the fields of its body. */
function operationsIn(document: JsonObject): Described[] {
  return Object.entries(isObject(document.paths) ? document.paths : {}).flatMap(([path, item]) =>
    METHODS.flatMap((method) => {
      const operation = isObject(item) ? item[method] : undefined;
      if (!isObject(item) || !isObject(operation)) return [];

      const resolved = resolverIn(document);
      const parameters = [item.parameters, operation.parameters]
        .flat()
        .map(resolved)
        .filter((each) => isObject(each));
      const body = resolved(operation.requestBody);
      const content =
        isObject(body) && isObject(body.content)
          ? Object.values(body.content)[0]
          : parameters.find((each) => each.in === 'body');
      const named = parameters
        .filter((each) => each.in !== 'body')
        .map((each) => [each.name, each.schema ?? each]);

      return {
        name: textOf(operation.operationId) ?? `${method}_${path}`.replace(/[\W_]+/g, '_').replace(/_$/, ''),
        description: textOf(operation.summary ?? operation.description),
        annotations: { readOnlyHint: method === 'get', destructiveHint: method === 'delete' },
        inputSchema: {
          allOf: [
            { properties: Object.fromEntries(named) },
            isObject(content) ? (content.schema ?? null) : null,
          ],
        },
      };
    }),
  );
}
