// Takes a Bash script apart: every command in its chains, pipes and substitutions, and every redirection.
import {
  type AndOr,
  type Command,
  type For,
  forEachChild,
  parse,
  type Redirect,
  type SyntaxNode,
  type Word as Written,
} from 'unbash';
import { MAX_DEPTH } from '../../formats/json.ts';
import type { Part, Word } from '../parts.ts';
import type { Mention } from '../paths.ts';
import { commandOf, from, opaque, programOf, type Setting, spaced, using } from './command.ts';
import { HARMLESS_VARIABLE, RUNNERS, STEERING_VARIABLE } from './programs.ts';
import { expanded, type Knowledge } from './words.ts';

/** What a script is read against. */
export interface Surroundings extends Omit<Setting, 'exists'>, Pick<Knowledge, 'home'> {
  /** See {@link Knowledge.glob}. A relative pattern starts from `folder`, and so do its paths. */
  glob(folder: string, pattern: string): readonly string[] | undefined;
}

/** The longest script, in characters. */
const MAX_SCRIPT_LENGTH = 2 ** 20;
const MAX_PARTS = 1000;
const MAX_FOLDERS = 16;
const SHELL = /^(?:ba|da)?sh$/;

/** Bash evaluates a variable's value in these, which can run a command that is hidden in it. Or it is not Bash. */
function isUnreadable(node: SyntaxNode): boolean {
  switch (node.type) {
    case 'Script':
      return (node.errors?.length ?? 0) > 0;
    case 'ArithmeticExpansion':
      return !/^\$\(\([\d\s+*/%()-]*\)\)$/.test(node.text);
    case 'ParameterExpansion':
      return !/^\$\{#?(?:\w+|PIPESTATUS\[\d\])(?:(?::?[-+?]|##?|%%?)[^}]*)?\}$/.test(node.text);
    case 'AnsiCQuoted':
      return node.text.includes("\\'");
    case 'TestUnary':
    case 'TestBinary':
      return /^-(?:v|R|eq|ne|lt|le|gt|ge)$/.test(node.operator);
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      return node.script === undefined;
    default:
      return /^(?:Function|Coproc|Select|Arithmetic(?:For|Command)|ExtendedGlob|FileDescriptorVariable)$/.test(
        node.type,
      );
  }
}

/** What a program is given to read may be in any language, so a word such as `mv` in it removes nothing. */
function running(part: Part<Mention>): Part<Mention> {
  return { ...part, touched: part.touched.map((path) => ({ ...path, removes: false })) };
}

/** The parts of a script. It throws on one that is past a limit. */
export function partsOfScript(source: string, surroundings: Surroundings): Part<Mention>[] {
  if (source.length > MAX_SCRIPT_LENGTH)
    throw new RangeError(`the script is over ${MAX_SCRIPT_LENGTH} characters`);
  const reading = new Reading(surroundings);
  reading.script(source);
  return reading.parts;
}

class Reading implements Knowledge, Setting {
  readonly parts: Part<Mention>[] = [];
  readonly home: string;
  readonly programs: Setting['programs'];
  folders: readonly string[];
  readonly #surroundings: Surroundings;
  /** The variables whose value is sure. */
  #variables = new Map<string, string>();
  /** The commands that are sure to run, in this shell, before all that follows them. */
  readonly #sure = new Set<SyntaxNode>();
  /** Where the latest command leads, if it is a `cd` that succeeds. */
  #arrived: readonly string[] | undefined;
  #source = '';
  #depth = 0;
  #visits = 0;
  #loops = 0;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    ({ home: this.home, programs: this.programs, folders: this.folders } = surroundings);
  }

  variable(name: string): string | undefined {
    if (name === 'PWD') return this.folders.length === 1 && !this.folders[0] ? '.' : undefined;
    return name === 'HOME' ? this.home : this.#variables.get(name);
  }

  glob(pattern: string): readonly string[] | undefined {
    // An earlier command may make a file whose name is an option. From several folders, the matches would be mixed.
    if (pattern.startsWith('*') && this.parts.some(({ effect }) => effect !== 'read')) return undefined;
    const found = this.folders
      .map((folder) => this.#surroundings.glob(folder, pattern))
      .filter((paths) => paths?.length !== 0);
    return found.length > 1 ? undefined : found.length === 0 ? [] : found[0];
  }

  readonly exists = (path: string): boolean =>
    this.folders.some((folder) => this.#surroundings.glob(folder, path)?.length !== 0);

  script(source: string): void {
    const outer = [this.#source, this.#variables] as const;
    [this.#source, this.#variables] = [source, new Map()];
    if (source.includes('\0')) this.#add(opaque(source, [source], this));
    const script = parse(source);
    for (const { command, background } of script.commands) if (!background) this.#sure.add(command);
    this.#visit(script);
    [this.#source, this.#variables] = outer;
  }

  #add(part: Part<Mention>): void {
    if (this.parts.push(part) > MAX_PARTS) throw new RangeError(`the script has over ${MAX_PARTS} commands`);
  }

  #textOf({ pos, end }: SyntaxNode): string {
    return this.#source.slice(pos, end);
  }

  readonly #visit = (node: SyntaxNode): void => {
    if (++this.#depth > 4 * MAX_DEPTH) throw new RangeError('the script is nested too deeply');
    if (++this.#visits > MAX_SCRIPT_LENGTH) throw new RangeError('its loops are too long');
    const { folders } = this;
    const source = this.#source;
    if (node.type === 'Script') this.#source = node.source ?? source;
    if (isUnreadable(node)) this.#add(opaque(this.#textOf(node), [this.#textOf(node)], this));

    if (node.type === 'Command') this.#command(node);
    else if (node.type === 'AndOr') this.#chain(node);
    else if (node.type === 'For') this.#for(node);
    else if (node.type === 'While' || node.type === 'Function')
      this.#repeated(() => forEachChild(node, this.#visit));
    else if (node.type === 'Redirected')
      for (const each of [...node.redirects, node.command]) this.#visit(each);
    else forEachChild(node, this.#visit);

    if (node.type === 'Redirect') this.#redirect(node);
    if (node.type === 'Subshell' || node.type === 'CommandExpansion') this.folders = folders;
    this.#source = source;
    this.#depth -= 1;
  };

  #repeated(work: () => void): void {
    this.#loops += 1;
    work();
    this.#loops -= 1;
  }

  /** What follows `cd x &&` runs in `x` alone. After any other separator, the `cd` may have failed. */
  #chain({ commands, operators }: AndOr): void {
    let ever = this.folders;
    for (const [index, command] of commands.entries()) {
      this.#visit(command);
      ever = [...new Set([...ever, ...this.folders])];
      if (operators[index] !== '&&' || operators[index - 1] === '||') this.folders = ever;
      else if (command.type === 'Command' && this.#arrived) this.folders = this.#arrived;
    }
  }

  /** The body is read once for each value. */
  #for(node: For): void {
    const name = node.name.value;
    for (const word of node.wordlist ?? []) this.#visit(word);
    const values = node.wordlist?.flatMap((word) => expanded(word, this)) ?? [undefined];
    this.#assign(name, undefined, node.name);

    for (const value of values) {
      const isLast = value === undefined || this.parts.length > MAX_PARTS / 2;
      if (!isLast) this.#variables.set(name, value);
      this.#repeated(() => this.#visit(node.body));
      this.#variables.delete(name);
      if (isLast) return;
    }
  }

  #assign(name: string, value: Word, node: SyntaxNode): void {
    // In a loop, commands that were read already would see the new value.
    const isLate = this.#loops > 0 && this.#variables.has(name);
    if (isLate || (STEERING_VARIABLE.test(name) && !HARMLESS_VARIABLE.test(name)))
      this.#add(opaque(this.#textOf(node), [], this));
    if (value === undefined) this.#variables.delete(name);
    else this.#variables.set(name, value);
  }

  #redirect(node: Redirect): void {
    const targets = node.target ? expanded(node.target, this) : [undefined];
    const paths = targets.filter((target) => target !== undefined);
    const text = this.#textOf(node);
    if (paths.length < targets.length) this.#add(opaque(text, [], this));
    if (node.operator === '>&' && paths.every((path) => /^(?:[12]|-)$/.test(path))) return;

    // A file that is open for reading under another number can be opened again through `/dev`, and written.
    const isRead = node.operator === '<' && !node.descriptor;
    if (!isRead && (node.operator.startsWith('<') || (node.operator === '>&' && /^\d/.test(paths[0] ?? ''))))
      this.#add(opaque(text, paths, this));
    this.#add(
      using(text, isRead ? { effect: 'read', reads: paths } : { effect: 'write', writes: paths }, this),
    );
  }

  #command(node: Command): void {
    forEachChild(node, this.#visit);
    this.#arrived = undefined;
    const assignments = node.prefix.filter((each) => each.type === 'Assignment');
    const words = [...(node.name ? [node.name] : []), ...node.args];
    const isExport = node.name?.text === 'export';

    if (!node.name) {
      for (const each of assignments) {
        const isPlain =
          this.#sure.has(node) &&
          each.value.type === 'Word' &&
          !each.append &&
          !each.index &&
          !each.value.parts?.some(({ type }) => /Glob|Brace/.test(type));
        if (each.index || each.value.type !== 'Word') this.#add(opaque(each.text, [], this));
        this.#assign(each.name, isPlain ? expanded(each.value as Written, this)[0] : undefined, each);
      }
    } else if (
      isExport &&
      node.args.every((each) => each.type === 'Assignment' && HARMLESS_VARIABLE.test(each.name))
    ) {
      for (const each of node.args) if (each.type === 'Assignment') this.#assign(each.name, undefined, each);
    } else {
      const text = this.#source.slice((assignments[0] ?? node.name).pos, words.at(-1)?.end);
      const argv = words.flatMap((word) => (word.type === 'Word' ? expanded(word, this) : [word.text]));
      const input = node.redirects.flatMap((each) =>
        each.type === 'HereDoc'
          ? each.body.text
          : each.type === 'HereString'
            ? (each.target?.value ?? [])
            : [],
      );
      const first = this.parts.length;

      this.#run(
        text,
        argv,
        assignments.map(({ name }) => name),
      );
      // A program that is not known may run what it reads.
      if (input.length > 0 && this.parts.slice(first).some(({ mayRun }) => mayRun))
        this.#add(running(opaque(text, [...argv, ...input], this)));
    }
  }

  #run(text: string, words: readonly Word[], variables: readonly string[] = [], isDeep = false): void {
    const [first, ...args] = words;
    const program = this.programs.has(programOf(first)) ? '' : programOf(first);
    const taken = RUNNERS.get(program)?.exec(spaced(args))?.[0];
    const [option, script] = args;
    const itself: Part<Mention> = { text, effect: 'read', words, touched: [] };

    if (!variables.every((name) => HARMLESS_VARIABLE.test(name))) {
      this.#add({ ...opaque(text, words, this), why: 'sets a variable that could change what it does' });
    } else if (taken !== undefined && !taken.includes('\0')) {
      const inner = args.slice(taken.split(' ').length - 1);
      const set = [...taken.matchAll(/ (\w+)=/g)].map(([, name = '']) => name);
      this.#add(itself);
      this.#run(
        text,
        program === 'xargs'
          ? [...inner.map((word) => (word?.includes('{}') ? undefined : word)), undefined]
          : inner,
        set,
        isDeep,
      );
    } else if (SHELL.test(program) && /^-[el]*c$/.test(option ?? '') && script !== undefined && !isDeep) {
      const { folders } = this;
      this.#add(itself);
      this.script(script);
      [this.folders, this.#arrived] = [folders, undefined];
    } else if (program === 'cd') {
      this.#move(text, words);
    } else if (program === 'find' && args.includes('-exec')) {
      this.#findAndRun(text, words);
    } else {
      this.#add(commandOf(text, words, this, isDeep));
    }
  }

  #move(text: string, words: readonly Word[]): void {
    const folder = words.length === 1 ? this.home : words[1];
    if (
      folder === undefined ||
      folder.startsWith('-') ||
      words.length > 2 ||
      this.#loops > 0 ||
      this.folders.length > MAX_FOLDERS
    ) {
      this.#add(opaque(text, words, this));
      return;
    }
    this.#add({ ...using(text, { effect: 'read', reads: [folder] }, this), words });
    this.#arrived = from(this.folders, folder);
    this.folders = [...new Set([...this.folders, ...this.#arrived])];
  }

  /** What `find` passes on is below where it starts. That is enough to know of a command that only reads. */
  #findAndRun(text: string, words: readonly Word[]): void {
    const start = words.indexOf('-exec');
    const end = words.findIndex(
      (word, index) => index > start && (word === ';' || (word === '+' && words[index - 1] === '{}')),
    );
    const roots = words.slice(
      1,
      words.findIndex((word) => /^[-(!]/.test(word ?? '')),
    );
    const inner = words.slice(start + 1, end);
    const first = this.parts.length;

    if (end > 0 && roots.length > 0 && !inner.some((word) => word !== '{}' && word?.includes('{}'))) {
      this.#add(commandOf(text, [...words.slice(0, start), ...words.slice(end + 1)], this));
      this.#run(
        text,
        inner.flatMap((word) => (word === '{}' ? roots : [word])),
        [],
        true,
      );
      if (this.parts.slice(first).every(({ effect }) => effect === 'read')) return;
      this.parts.length = first;
    }
    this.#add(opaque(text, words, this));
  }
}
