// The OpenAPI document, from the same schemas that requests are parsed with.
import { z } from 'zod';
import { VERSION } from '../runtime/version.ts';
import type { Route } from './route.ts';
import { failure } from './shapes.ts';

/** A schema that refers to itself does so from the document's root, so each of those is any JSON here. */
function schemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, $defs: __, ...rest } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return JSON.parse(JSON.stringify(rest, (key, value) => (key === '$ref' ? undefined : value)));
}

function contentOf(shape: z.ZodType | string): object {
  return typeof shape === 'string' ? { [shape]: {} } : { 'application/json': { schema: schemaOf(shape) } };
}

function operationOf({ at, roles, summary, body, takes, query, reply }: Route): object {
  const inPath = [...at.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const inQuery = Object.entries((query && schemaOf(query).properties) ?? {}).map(([name, schema]) => ({
    name,
    in: 'query',
    schema,
  }));
  const key =
    at.startsWith('GET') || roles.length === 0 ? [] : [{ $ref: '#/components/parameters/IdempotencyKey' }];
  const content = body ? contentOf(body) : takes && Object.assign({}, ...takes.map(contentOf));
  return {
    operationId: at
      .toLowerCase()
      .replace(/\/v1|[{}]/g, '')
      .replace(/\W+(\w)/g, (_, letter: string) => letter.toUpperCase()),
    summary,
    description: roles.length > 0 ? `Roles: ${roles.join(', ')}.` : 'It needs no token.',
    security: roles.length > 0 ? [{ token: [] }] : [],
    'x-roles': roles,
    parameters: [...inPath, ...inQuery, ...key],
    requestBody: content && { required: !body?.safeParse({}).success, content },
    responses: {
      200: { description: 'It succeeded.', content: contentOf(reply) },
      default: { $ref: '#/components/responses/Failure' },
    },
  };
}

/** The document for some routes. */
export function documentOf(routes: readonly Route[]): object {
  const paths: Record<string, object> = {};
  for (const each of routes) {
    const [method = '', path = ''] = each.at.split(' ');
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(each) };
  }
  const description = 'A repeat with the same key, within an hour, gets the first reply and does nothing.';
  return {
    openapi: '3.1.0',
    info: { title: 'Surety', version: VERSION },
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      parameters: {
        IdempotencyKey: { name: 'Idempotency-Key', in: 'header', description, schema: { type: 'string' } },
      },
      responses: {
        Failure: { description: 'An agent must take any failure for a denial.', content: contentOf(failure) },
      },
    },
  };
}
