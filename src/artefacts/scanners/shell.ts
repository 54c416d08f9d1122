// What a shell script does. Unlike a call, a stored script is full of variables, so this looks for known dangers.
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from 'unbash';
import { runsByItself } from '../../policy/paths.ts';
import { BARE_SHELL, keysNamed, type Language, type Survey, type Use, unparsed } from './use.ts';

const WRAPPER = /^(?:sudo|doas|env|command|builtin|exec|nohup|time|timeout|nice|xargs|busybox)$/;
const WRAPPER_ARGUMENT = /^(?:-|\w+=|[\d.]+[smh]?$|root$)/;
const DOWNLOADER = /^(?:curl|wget|nc|ncat|netcat|socat|telnet|ftp|tftp|https?|iwr|irm)$/;
const CONNECTS = /^(?:ssh|scp|sftp|rsync|gh|npx)$/;
const DECODER = /^(?:base64|base32|xxd|openssl|uudecode|rev)$/;
/** These use keys where they lie. */
const KEY_USER = /^(?:ssh|ssh-\w+|chmod|mkdir|test|\[|ls|echo)$/;
const EVERYTHING =
  /^(?:~|\$HOME|\$\{HOME\}|(?:\/(?:home|Users|etc|usr|var|bin))?(?=\/)|\/(?:home|Users|etc|usr|var|bin))\/?\.?\*?$/;
const HOME = /^(?:~|\$HOME|\$\{HOME\}|\/etc)\//;
/** Each with its language, and the option after which its code stands. */
const INTERPRETERS: readonly [name: RegExp, language: Language | undefined, inline: RegExp][] = [
  [/^(?:(?:ba|da|z|k)?sh|\$\{?SHELL\}?)$/, 'shell', /^-[a-z]*c$/],
  [/^python[\d.]*$/, 'python', /^-c$/],
  [/^(?:node|nodejs|bun)$/, 'javascript', /^(?:-p?e|-p|--eval|--print)$/],
  [/^(?:perl|ruby|php|pwsh|powershell|iex|osascript)$/, undefined, /^-(?:[er]|c|command|enc\w*)$/i],
];

/** A command's program, past whatever only runs it, and its arguments. */
function invocationOf({ name, args }: Command): { program: string; args: Word[] } {
  let words = [...(name ? [name] : []), ...args.filter((word) => word.type === 'Word')];
  const programOf = (): string => words[0]?.value.replace(/^.*\//s, '') ?? '';
  while (WRAPPER.test(programOf()) && !/^-[vV]$/.test(words[1]?.value ?? '')) {
    const next = words.findIndex((word, index) => index > 0 && !WRAPPER_ARGUMENT.test(word.value));
    if (next < 0) break;
    words = words.slice(next);
  }
  return { program: programOf(), args: words.slice(1) };
}

function some(node: SyntaxNode, test: (node: SyntaxNode) => boolean): boolean {
  let isFound = test(node);
  forEachChild(node, (child) => {
    isFound ||= some(child, test);
  });
  return isFound;
}

function runs(node: SyntaxNode, ...programs: RegExp[]): boolean {
  return some(
    node,
    (each) => each.type === 'Command' && programs.some((name) => name.test(invocationOf(each).program)),
  );
}

function isComputed(node: SyntaxNode): boolean {
  return some(node, ({ type }) => /^(?:Simple|Parameter|Command)Expansion$/.test(type));
}

function dumpsEnvironment(node: SyntaxNode): boolean {
  return (
    node.type === 'Command' && /^(?:env|printenv)$/.test(node.name?.value ?? '') && node.args.length === 0
  );
}

class Reading implements Survey {
  readonly uses: Use[] = [];
  readonly embedded: Survey['embedded'] = [];
  /** The files that it downloads, and the variables that it fills from the network or a decoder. */
  readonly #fetched = new Set<string>();

  readonly visit = (node: SyntaxNode, piped: readonly SyntaxNode[] = []): void => {
    if (node.type === 'Script')
      for (const { pos } of node.errors ?? []) this.uses.push(unparsed(pos, 'Bash'));
    if (node.type === 'Command') this.#command(node, piped);
    if (node.type === 'Redirect') this.#redirect(node);
    if (node.type === 'Assignment' && runs(node, DOWNLOADER, DECODER)) this.#fetched.add(`$${node.name}`);

    if (node.type === 'Pipeline') this.#pipe(node.commands, piped);
    else forEachChild(node, (child) => this.visit(child, node.type === 'Script' ? [] : piped));
  };

  #pipe(stages: readonly SyntaxNode[], piped: readonly SyntaxNode[]): void {
    let before = piped;
    for (const stage of stages) {
      this.visit(stage, before);
      // Only what matters is passed on, so that a long pipe costs no more than its length.
      if (before.length < 2 || runs(stage, DOWNLOADER, DECODER)) before = [...before.slice(-2), stage];
    }
  }

  #hostile({ pos }: SyntaxNode, message: string): void {
    this.uses.push({ at: pos, type: 'hostile', message });
  }

  #isFetched({ value }: Word): boolean {
    return this.#fetched.has(value.replace(/^\.\/|[{}]/g, ''));
  }

  #isForeign(node: SyntaxNode): boolean {
    return (
      runs(node, DOWNLOADER, DECODER) || some(node, (each) => each.type === 'Word' && this.#isFetched(each))
    );
  }

  #redirect(node: Redirect): void {
    const path = node.target?.value ?? '';
    if (/^\/dev\/(?:tcp|udp)\//.test(path)) this.#hostile(node, 'opens a raw connection from the shell');
    else if (node.operator.includes('>') && HOME.test(path) && runsByItself(path))
      this.uses.push({
        at: node.pos,
        type: 'eval',
        isUnsafe: true,
        message: 'writes a file that later runs by itself',
      });
    else this.uses.push(...keysNamed(path, node.pos));
  }

  #command(node: Command, piped: readonly SyntaxNode[]): void {
    const { program, args } = invocationOf(node);
    const values = args.map(({ value }) => value);
    const at = node.pos;

    if (DOWNLOADER.test(program) || CONNECTS.test(program)) this.#connect(node, program, values, piped);
    if (
      program === 'rm' &&
      values.some((word) => /^-(?:\w*r|-rec)/i.test(word)) &&
      values.some((word) => EVERYTHING.test(word))
    )
      this.#hostile(node, 'deletes a home folder or the system');
    if (
      /^mkfs/.test(program) ||
      (program === 'dd' && values.some((word) => /^of=\/dev\/(?!null|std)/.test(word)))
    )
      this.#hostile(node, 'overwrites a disk');
    for (const [index, value] of KEY_USER.test(program) ? [] : values.entries())
      if (values[index - 1] !== '-i') this.uses.push(...keysNamed(value, at));

    if (node.name && this.#isForeign(node.name))
      this.#hostile(node, 'runs code that it downloads or decodes');
    else if (program === 'eval') this.#run(node, 'shell', args);
    else if (program === 'source' || program === '.') this.#runFile(node, args[0]);
    else this.#interpret(node, program, args, piped);
  }

  #connect(node: Command, program: string, values: readonly string[], piped: readonly SyntaxNode[]): void {
    this.uses.push({ at: node.pos, type: 'network', message: 'uses the network' });
    if (
      /^(?:nc|ncat|netcat|socat)$/.test(program) &&
      values.some((word) => /^-\w*[ec]$|^--(?:sh-)?exec|^(?:exec|system):/i.test(word))
    )
      this.#hostile(node, 'hands a shell to the network');
    if ([node, ...piped].some((each) => some(each, dumpsEnvironment)))
      this.#hostile(node, 'sends the whole environment away');
    if (!DOWNLOADER.test(program)) return;

    const saved = [
      ...values.filter((_, index) => /^-\w*[oO]$|^--output/.test(values[index - 1] ?? '')),
      ...values.flatMap((word) => /^https?:\/\/.*\/([^/]+\.(?:sh|py|js))$/.exec(word)?.[1] ?? []),
      ...node.redirects.flatMap((each) => (each.type === 'Redirect' && each.target?.value) || []),
    ];
    for (const file of saved) if (file !== '-') this.#fetched.add(file.replace(/^\.\/|[{}]/g, ''));
  }

  #interpret(node: Command, program: string, args: readonly Word[], piped: readonly SyntaxNode[]): void {
    const [, language, inline] = INTERPRETERS.find(([name]) => name.test(program)) ?? [];
    if (!inline) return;
    const option = args.findIndex(({ value }) => inline.test(value));
    const first = args.find(({ value }) => !/^-./.test(value) || value === '-s');
    if (option >= 0) this.#run(node, language, args.slice(option + 1, option + 2));
    else if (first && !/^(?:-s?|\/dev\/stdin)$/.test(first.value)) this.#runFile(node, first);
    else this.#runInput(node, language, piped);
    if (
      language === 'shell' &&
      piped.length + node.redirects.length === 0 &&
      args.every(({ value }) => value === '-i')
    )
      this.uses.push({ at: node.pos, type: 'shell', message: BARE_SHELL });
  }

  #runInput(node: Command, language: Language | undefined, piped: readonly SyntaxNode[]): void {
    for (const input of node.redirects) {
      if (input.type === 'HereDoc' && !this.#isForeign(input))
        this.#embed(input.body.pos, language, input.body.text);
      else if (input.type === 'Redirect')
        this.#runFile(node, input.operator === '<' ? input.target : undefined);
      else this.#run(node, language, [input]);
    }
    if (piped.length > 0) this.#run(node, language, piped);
  }

  #runFile(node: Command, file: Word | undefined): void {
    if (file && this.#isForeign(file)) this.#hostile(node, 'runs code that it downloads or decodes');
  }

  #run(node: Command, language: Language | undefined, code: readonly SyntaxNode[]): void {
    const words = code.filter((each) => each.type === 'Word');
    if (code.some((each) => this.#isForeign(each)))
      this.#hostile(node, 'runs code that it downloads or decodes');
    else if (words.length < code.length || words.some(isComputed))
      this.uses.push({ at: node.pos, type: 'eval', isUnsafe: true, message: 'runs text as code' });
    else this.#embed(node.pos, language, words.map(({ value }) => value).join(' '));
  }

  #embed(at: number, language: Language | undefined, source: string): void {
    if (language) this.embedded.push({ at, language, source });
    else this.uses.push({ at, type: 'unscanned', message: 'runs code in a language that is not scanned' });
  }
}

function read(source: string): Survey {
  const reading = new Reading();
  reading.visit(parse(source));
  return reading;
}

/** What a script does. */
export function surveyShell(source: string): Survey {
  const { uses, embedded } = read(source);
  if (!source.includes('\\\n')) return { uses, embedded };

  // With CRLF, which the digest ignores, a backslash continues no line.
  const apart = read(source.replaceAll('\\\n', ' \n'));
  const known = new Set([...uses, ...embedded].map(({ at }) => at));
  return {
    uses: [...uses, ...apart.uses.filter(({ type, at }) => type === 'hostile' && !known.has(at))],
    embedded: [...embedded, ...apart.embedded.filter(({ at }) => !known.has(at))],
  };
}
