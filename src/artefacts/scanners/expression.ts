// The little that JavaScript and Python have in common, and that is enough to tell what a program calls.

/** A piece of a program. A module is the name `<os>`. */
export type Expression = { readonly at: number } & (
  | { readonly is: 'name'; readonly name: string }
  | { readonly is: 'text'; readonly text: string }
  | { readonly is: 'member'; readonly object: Expression; readonly key: Expression }
  | { readonly is: 'call'; readonly callee: Expression; readonly parts: readonly Expression[] }
  /** A variable that is given a value, where `*` is every name in a module. Or a property, or a named argument. */
  | { readonly is: 'bind' | 'field'; readonly name: string; readonly value: Expression }
  /** Texts that are joined, a list, a choice between the first two by the third, or anything else. */
  | { readonly is: 'join' | 'list' | 'either' | 'other'; readonly parts: readonly Expression[] }
);

/** A property of something, by its name. */
export function memberOf(object: Expression, text: string): Expression {
  return { is: 'member', at: object.at, object, key: { is: 'text', at: object.at, text } };
}

/** What is directly inside an expression. */
export function partsOf(expression: Expression): readonly Expression[] {
  if (expression.is === 'member') return [expression.object, expression.key];
  if (expression.is === 'call') return [expression.callee, ...expression.parts];
  return 'parts' in expression ? expression.parts : 'value' in expression ? [expression.value] : [];
}

/** The text that an expression is sure to be. */
export function textOf(expression: Expression | undefined): string | undefined {
  if (expression?.is === 'text') return expression.text;
  const texts = expression?.is === 'join' ? expression.parts.map(textOf) : [undefined];
  return texts.includes(undefined) ? undefined : texts.join('');
}

/** A module, as a name. */
export function moduleNamed(name: string): string {
  return `<${name.replace(/^(?:node|npm):/, '')}>`;
}

/** Other ways to write the same thing. */
const SAME: readonly [RegExp, string][] = [
  [/^<global>\.(?:globalThis|global|window|self)$/, '<global>'],
  [/^<global>\.process$/, '<process>'],
  [/^<builtins>\.__builtins__$|^<(?:__builtin__|builtins)>$/, '<builtins>'],
  [/^<(?:posix|nt)>$|^<(?:shutil|subprocess|os)>\.(?:path\.)?os$/, '<os>'],
  [/^<(?:process>\.env|os>\.environ)\.HOME$/, '<home>'],
  [/^(<.*)\.(?:default|__dict__|bind|promises)$/, '$1'],
];
const LOADER =
  /^<(?:global>\.(?:(?:module\.)?require|import)|process>\.(?:getBuiltinModule|mainModule\.require)|builtins>\.__import__|importlib>\.(?:import_module|__import__))$/;
const MEMBER_GETTER = /^<(?:builtins>\.getattr|global>\.Reflect\.get)$/;
/** What these give is as good as their argument. */
const PASSING = /^<(?:util>\.promisify|builtins>\.(?:vars|str|dict)|pathlib>\.Path)$/;
const MAX_ALIASES = 12;
const MAX_NAME_LENGTH = 100;

/** What a program's variables may stand for. Scopes are ignored, so a name means all that it means anywhere. */
export class Names {
  readonly #aliases = new Map<string, Set<string>>();

  /** `globals` is the module that a bare name comes from. */
  constructor(program: Expression, globals: string) {
    this.#aliases.set('*', new Set([globals]));
    // Twice, since a function can use what is bound below it.
    this.#learn(program);
    this.#learn(program);
  }

  /** The dotted names that an expression may have. `*` is a part that only running it would tell. */
  of(expression: Expression | undefined): string[] {
    if (expression?.is === 'member') return this.#member(expression.object, expression.key);
    if (expression?.is === 'call')
      return this.of(expression.callee).flatMap((name) => this.#given(name, expression.parts));
    if (expression?.is === 'text') return /^(?:~\/?|\/)$/.test(expression.text) ? ['<home>'] : [];
    if (expression?.is === 'either') return expression.parts.slice(0, 2).flatMap((part) => this.of(part));
    if (expression?.is !== 'name') return [];

    const { name } = expression;
    if (name.startsWith('<')) return [plain(name)];
    const imported = [...(this.#aliases.get('*') ?? [])].map((module) => plain(`${module}.${name}`));
    return [...(this.#aliases.get(name) ?? []), ...imported];
  }

  #member(object: Expression | undefined, key: Expression | undefined): string[] {
    const name = textOf(key) ?? '*';
    return this.of(object).map((owner) => plain(`${owner}.${name}`));
  }

  /** The names of what a call gives. */
  #given(callee: string, [first, second]: readonly Expression[]): string[] {
    if (LOADER.test(callee) && this.#isOwnFile(first)) return [];
    if (callee === '<os>.environ.copy') return ['<os>.environ'];
    if (LOADER.test(callee)) return [plain(moduleNamed(textOf(first) ?? '*'))];
    if (MEMBER_GETTER.test(callee)) return this.#member(first, second);
    if (PASSING.test(callee) || callee === '<os>.path.expanduser') return this.of(first);
    if (callee === '<module>.createRequire') return ['<global>.require'];
    if (callee === '<builtins>.globals') return ['<builtins>'];
    return /^<(?:os>\.homedir|pathlib>\.Path\.home)$/.test(callee) ? ['<home>'] : [];
  }

  /** Whether a path is made of the program's own folder and texts. */
  #isOwnFile(path: Expression | undefined): boolean {
    const isJoined =
      path?.is === 'join' ||
      (path?.is === 'call' && this.of(path.callee).some((name) => /^<path>\.(?:join|resolve)$/.test(name)));
    const [first, ...rest] = isJoined ? path.parts.filter((part) => textOf(part) !== '') : [];
    return (
      first?.is === 'name' && first.name === '__dirname' && rest.every((part) => textOf(part) !== undefined)
    );
  }

  #learn(expression: Expression): void {
    for (const part of partsOf(expression)) this.#learn(part);
    if (expression.is !== 'bind') return;
    const known = this.#aliases.get(expression.name) ?? new Set();
    // Bundled code gives one short name hundreds of values. Those nearest to a module's own are kept.
    const all = [...known, ...this.of(expression.value).filter(({ length }) => length <= MAX_NAME_LENGTH)];
    const byWeight = all.toSorted((a, b) => a.split('.').length - b.split('.').length);
    this.#aliases.set(expression.name, new Set([...new Set(byWeight)].slice(0, MAX_ALIASES)));
  }
}

function plain(name: string): string {
  return SAME.reduce((text, [pattern, same]) => text.replace(pattern, same), name);
}
