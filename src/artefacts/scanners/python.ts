// Python, by its tree-sitter grammar.
import { createRequire } from 'node:module';
import { Language, type Node, Parser } from 'web-tree-sitter';
import { surveyCalls } from './calls.ts';
import { type Expression, memberOf, moduleNamed } from './expression.ts';
import { type Survey, unparsed } from './use.ts';

const ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|([0-7]{1,3})|(n))/gi;
/** Under another encoding, Python reads other code than this parser does. */
const CODING = /^(?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*(?!utf-?8\b|ascii\b|latin-?1\b|iso-8859)[-\w.]+/i;

await Parser.init();
const parser = new Parser().setLanguage(
  await Language.load(createRequire(import.meta.url).resolve('tree-sitter-python/tree-sitter-python.wasm')),
);

/** Python folds the styled letters of a name, so `ｅｖａｌ` is `eval`. */
function nameOf(node: Node | null | undefined): string {
  return node?.text.normalize('NFKC') ?? '';
}

function dotted(path: string, at: number): Expression {
  const [module = '', ...names] = path.split('.');
  return names.reduce(memberOf, { is: 'name', at, name: moduleNamed(module) });
}

function imported(node: Node, at: number): Expression[] {
  const from = node.childForFieldName('module_name');
  if (node.namedChildren.some(({ type }) => type === 'wildcard_import'))
    return [{ is: 'bind', at, name: '*', value: dotted(nameOf(from), at) }];

  return node.childrenForFieldName('name').map((each) => {
    const path = nameOf(each.childForFieldName('name') ?? each);
    const alias = nameOf(each.childForFieldName('alias'));
    const [first = ''] = path.split('.');
    const value = dotted(from ? `${nameOf(from)}.${path}` : alias ? path : first, at);
    return { is: 'bind', at, name: alias || first, value };
  });
}

function unescaped(text: string): string {
  return text.replace(ESCAPE, (_, byte, unit, octal, newline) =>
    newline
      ? '\n'
      : String.fromCharCode(octal ? Number.parseInt(octal, 8) : Number.parseInt(byte ?? unit, 16)),
  );
}

function read(node: Node | null): Expression {
  const at = node?.startIndex ?? 0;
  if (!node) return { is: 'other', at, parts: [] };
  const field = (name: string): Expression => read(node.childForFieldName(name));
  const inside = (owner: Node | null = node): Expression[] =>
    (owner?.namedChildren ?? [])
      .filter(({ type }) => !/^(?:comment|string_start|string_end)$/.test(type))
      .map(read);

  switch (node.type) {
    case 'identifier':
    case 'false':
      return { is: 'name', at, name: nameOf(node) };
    case 'string_content':
      return { is: 'text', at, text: unescaped(node.text) };
    case 'string':
    case 'concatenated_string':
    case 'interpolation':
    case 'parenthesized_expression': {
      const parts = inside();
      return parts.length === 1 && parts[0] ? parts[0] : { is: 'join', at, parts };
    }
    case 'binary_operator':
      return { is: node.childForFieldName('operator')?.type === '+' ? 'join' : 'other', at, parts: inside() };
    case 'conditional_expression': {
      const [chosen, test, other] = inside();
      return { is: 'either', at, parts: [chosen, other, test].filter((part) => part !== undefined) };
    }
    case 'list':
    case 'tuple':
      return { is: 'list', at, parts: inside() };
    case 'attribute':
      return memberOf(field('object'), nameOf(node.childForFieldName('attribute')));
    case 'subscript':
      return {
        is: 'member',
        at,
        object: field('value'),
        key: { is: 'join', at, parts: node.childrenForFieldName('subscript').map(read) },
      };
    case 'call':
      return {
        is: 'call',
        at,
        callee: field('function'),
        parts: inside(node.childForFieldName('arguments')),
      };
    case 'exec_statement':
      return { is: 'call', at, callee: { is: 'name', at, name: 'exec' }, parts: inside() };
    case 'keyword_argument':
      return { is: 'field', at, name: nameOf(node.childForFieldName('name')), value: field('value') };
    case 'function_definition':
      return { is: 'other', at, parts: [field('parameters'), field('return_type'), field('body')] };
    case 'import_statement':
    case 'import_from_statement':
      return { is: 'other', at, parts: imported(node, at) };
    case 'assignment': {
      const left = node.childForFieldName('left');
      if (left?.type !== 'identifier') break;
      return {
        is: 'other',
        at,
        parts: [field('type'), { is: 'bind', at, name: nameOf(left), value: field('right') }],
      };
    }
  }
  return { is: 'other', at, parts: inside() };
}

/** What a program does. */
export function surveyPython(source: string): Survey {
  // To Python a lone CR ends a line, and so a comment.
  const tree = parser.parse(source.replaceAll('\r', '\n'));
  try {
    let fault = tree?.rootNode.hasError ? tree.rootNode : undefined;
    for (let inner = fault; inner; inner = inner.children.find(({ hasError }) => hasError)) fault = inner;
    if (!tree || fault || CODING.test(source))
      return { uses: [unparsed(fault?.startIndex ?? 0, 'Python')], embedded: [] };
    return surveyCalls(read(tree.rootNode), '<builtins>');
  } finally {
    tree?.delete();
  }
}
