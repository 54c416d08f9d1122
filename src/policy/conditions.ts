// Rules' conditions, in CEL.
import { type ASTNode, Environment } from '@marcbachmann/cel-js';
import type { Labels } from '../formats/entry.ts';
import type { JsonObject } from '../formats/json.ts';

/** What a condition can read. */
export interface Facts {
  readonly args: JsonObject;
  readonly tool: string;
  /** The declared `path` arguments, absolute and with links resolved. */
  readonly paths: readonly string[];
  /** Those of them that the call may change, or run a program in, and that are below none of the roots. */
  readonly outside: readonly string[];
  /** The tables that its SQL touches. */
  readonly tables: readonly string[];
  readonly labels: Omit<Labels, 'suspect'> & { readonly suspect: boolean };
}

/** A compiled condition. */
export interface Condition {
  /** Throws when it cannot tell, as on a missing argument. */
  readonly evaluate: (facts: Facts) => unknown;
  /** The arguments that it reads, each as a path of names. */
  readonly reads: readonly string[][];
  /** Whether it also reads `args` as a whole. */
  readonly readsAll: boolean;
  readonly source: string;
}

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};

const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
  .registerVariable('args', 'map')
  .registerVariable('tool', 'string')
  .registerVariable('paths', 'list<string>')
  .registerVariable('outside', 'list<string>')
  .registerVariable('tables', 'list<string>')
  .registerVariable({ name: 'labels', schema: { untrusted: 'bool', data: 'string', suspect: 'bool' } });

// JSON's numbers are doubles and CEL's `2` is an int. Without these, `args.price * 2` would fail on every call.
for (const [operator, apply] of Object.entries(ARITHMETIC)) {
  for (const operands of [`double ${operator} int`, `int ${operator} double`]) {
    environment.registerOperator(`${operands}: double`, (a: number | bigint, b: number | bigint) =>
      apply(Number(a), Number(b)),
    );
  }
}

/** Compiles a condition, or says what is wrong with it. */
export function compileCondition(source: string): Condition | string {
  const { valid, type, error } = environment.check(source);
  if (!valid) return error?.summary ?? 'it is not valid CEL';
  if (type !== 'bool' && type !== 'dyn') return `it gives ${type}, and not true or false`;

  const evaluate = environment.parse(source);
  const paths = argumentsRead(evaluate.ast);
  const reads = paths.filter((path) => path.length > 0);
  return { evaluate, reads, readsAll: reads.length < paths.length, source };
}

function isNode(value: unknown): value is ASTNode {
  return typeof value === 'object' && value !== null && 'op' in value;
}

function argumentsRead(value: unknown): string[][] {
  if (Array.isArray(value)) return value.flatMap(argumentsRead);
  if (!isNode(value)) return [];
  const path = argumentPath(value);
  if (path) return [path];
  return argumentsRead(value.args);
}

/** `args.a["b"]` is `['a', 'b']`. */
function argumentPath(node: ASTNode): string[] | undefined {
  if (node.op === 'id') return node.args === 'args' ? [] : undefined;
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined;

  const [object, field] = node.args;
  const name = typeof field === 'string' ? field : field.op === 'value' && field.args;
  const path = argumentPath(object);
  return path && typeof name === 'string' ? [...path, name] : undefined;
}
