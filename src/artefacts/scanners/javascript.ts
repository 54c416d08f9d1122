// JavaScript and TypeScript, by Babel's parser.
import { type ParserPlugin, parse } from '@babel/parser';
import type { Node } from '@babel/types';
import { surveyCalls } from './calls.ts';
import { type Expression, memberOf, moduleNamed } from './expression.ts';
import { type Survey, unparsed } from './use.ts';

const PLUGINS: Readonly<Record<string, ParserPlugin[]>> = {
  javascript: ['jsx'],
  typescript: ['typescript'],
  tsx: ['typescript', 'jsx'],
};
/** What holds no code that runs. */
const INERT =
  /^(?:loc|extra|id|label|(?:super)?[tT]ype(?:Annotation|Parameters|Arguments)|returnType|implements)$/;
const TYPES = /^TS(?:InterfaceDeclaration|TypeAliasDeclaration|DeclareFunction|DeclareMethod)$/;

function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'type' in value;
}

function keyOf(key: Node, isComputed: boolean | undefined): Expression {
  return !isComputed && key.type === 'Identifier'
    ? { is: 'text', at: key.start ?? 0, text: key.name }
    : read(key);
}

function bound(target: Node, value: Expression): Expression {
  const at = target.start ?? 0;
  if (target.type === 'Identifier') return { is: 'bind', at, name: target.name, value };
  if (target.type === 'AssignmentPattern')
    return { is: 'other', at, parts: [bound(target.left, value), read(target.right)] };
  if (target.type !== 'ObjectPattern') return { is: 'other', at, parts: [read(target), value] };

  // The value is read once, under a name that no program can have.
  const whole = { is: 'name', at, name: ` ${at}` } as const;
  const parts = target.properties.map((each) =>
    each.type === 'RestElement'
      ? bound(each.argument, whole)
      : bound(each.value, { is: 'member', at, object: whole, key: keyOf(each.key, each.computed) }),
  );
  return { is: 'other', at, parts: [{ is: 'bind', at, name: whole.name, value }, ...parts] };
}

function imported(node: Node & { type: 'ImportDeclaration' }, at: number): Expression[] {
  const module = { is: 'name', at, name: moduleNamed(node.source.value) } as const;
  if (node.specifiers.length === 0) return [module];
  return node.specifiers.flatMap((each) => {
    if (each.type !== 'ImportSpecifier') return bound(each.local, module);
    const name = each.imported.type === 'Identifier' ? each.imported.name : each.imported.value;
    return each.importKind === 'type' ? [] : bound(each.local, memberOf(module, name));
  });
}

function read(node: Node): Expression {
  const at = node.start ?? 0;
  const other = (parts: Expression[]): Expression => ({ is: 'other', at, parts });
  if (TYPES.test(node.type) || ('importKind' in node && node.importKind === 'type')) return other([]);

  switch (node.type) {
    case 'Identifier':
      return { is: 'name', at, name: node.name };
    case 'Import':
      return { is: 'name', at, name: 'import' };
    case 'BooleanLiteral':
      return { is: 'name', at, name: String(node.value) };
    case 'StringLiteral':
    case 'NumericLiteral':
      return { is: 'text', at, text: String(node.value) };
    case 'TemplateLiteral': {
      const parts = node.quasis.flatMap(({ value }, index): Expression[] => [
        { is: 'text', at, text: value.cooked ?? value.raw },
        ...node.expressions.slice(index, index + 1).map(read),
      ]);
      return { is: 'join', at, parts };
    }
    case 'BinaryExpression':
      return { is: node.operator === '+' ? 'join' : 'other', at, parts: [read(node.left), read(node.right)] };
    case 'ConditionalExpression':
      return { is: 'either', at, parts: [node.consequent, node.alternate, node.test].map(read) };
    case 'ArrayExpression':
      return { is: 'list', at, parts: node.elements.filter(isNode).map((each) => read(each as Node)) };
    case 'MemberExpression':
    case 'OptionalMemberExpression':
      return { is: 'member', at, object: read(node.object), key: keyOf(node.property, node.computed) };
    case 'CallExpression':
    case 'OptionalCallExpression':
    case 'NewExpression':
      return { is: 'call', at, callee: read(node.callee), parts: node.arguments.map(read) };
    case 'TaggedTemplateExpression':
      return { is: 'call', at, callee: read(node.tag), parts: [read(node.quasi)] };
    case 'TSExternalModuleReference':
      return { is: 'name', at, name: moduleNamed(node.expression.value) };
    case 'AwaitExpression':
      return read(node.argument);
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSNonNullExpression':
    case 'TSTypeAssertion':
      return read(node.expression);
    case 'ObjectProperty': {
      const key = keyOf(node.key, node.computed);
      const value = read(node.value);
      return key.is === 'text' ? { is: 'field', at, name: key.text, value } : other([key, value]);
    }
    case 'VariableDeclarator':
      return node.init ? bound(node.id, read(node.init)) : other([]);
    case 'AssignmentExpression':
      return bound(node.left, read(node.right));
    case 'TSImportEqualsDeclaration':
      return bound(node.id, read(node.moduleReference));
    case 'ImportDeclaration':
      return other(imported(node, at));
    case 'ExportAllDeclaration':
    case 'ExportNamedDeclaration':
      if (node.source)
        return other(
          node.exportKind === 'type' ? [] : [{ is: 'name', at, name: moduleNamed(node.source.value) }],
        );
  }

  const hasName = 'computed' in node && !node.computed;
  const inner = Object.entries(node).flatMap(([key, value]) =>
    INERT.test(key) || (key === 'key' && hasName) ? [] : value,
  );
  return other(inner.filter(isNode).map(read));
}

/** What a program does. */
export function surveyJavaScript(source: string, dialect: 'javascript' | 'typescript' | 'tsx'): Survey {
  let program: Node;
  try {
    ({ program } = parse(source, {
      sourceType: 'unambiguous',
      allowReturnOutsideFunction: true,
      allowUndeclaredExports: true,
      attachComment: false,
      errorRecovery: true,
      plugins: [...(PLUGINS[dialect] ?? []), 'decorators', 'decoratorAutoAccessors'],
    }));
  } catch (error) {
    const at = error instanceof SyntaxError && 'pos' in error ? Number(error.pos) : 0;
    return { uses: [unparsed(at, dialect === 'javascript' ? 'JavaScript' : 'TypeScript')], embedded: [] };
  }
  return surveyCalls(read(program), '<global>');
}
