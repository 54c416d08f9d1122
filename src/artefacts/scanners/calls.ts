// What a program in JavaScript or Python does, by what it calls.
import { quoted } from '../../policy/shell/words.ts';
import { type Expression, Names, partsOf, textOf } from './expression.ts';
import { keysNamed, type Power, type Survey, type Use } from './use.ts';

function anyOf(...patterns: string[]): RegExp {
  return new RegExp(`^<(?:${patterns.join('|')})`);
}

const EVAL = anyOf(
  String.raw`(?:global|builtins)>\.eval(?:\.|$)|builtins>\.exec(?:file)?$`,
  String.raw`(?:vm2?|inspector|ctypes)>|runpy>\.|code>\.[Ii]nteract|process>\.(?:binding|dlopen|_linkedBinding)`,
  String.raw`(?:_?pickle|marshal|dill)>\.(?:loads?|Unpickler)$|yaml>\.unsafe_load`,
);
/** These are harmless until they are called. */
const EVAL_CALL = anyOf(
  String.raw`global>\.(?:Function(?:\.call|\.apply)?|.*\.constructor\.constructor)$`,
  String.raw`(?:global|builtins|os|subprocess|child_process)>\.\*$`,
);
const TAKES_SCRIPT = anyOf(
  String.raw`child_process>\.exec(?:Sync)?(?:\.|$)|shelljs>\.exec$|execa>\.execaCommand`,
  String.raw`os>\.(?:system|popen)$|subprocess>\.get(?:status)?output$|asyncio>\.create_subprocess_shell$`,
);
const STARTS_PROGRAM = anyOf(
  '(?:child_process|subprocess|execa|cross-spawn|shelljs|zx|node-pty|pty|pexpect|sh|plumbum)>',
  String.raw`os>\.(?:exec|spawn|posix_spawn|startfile)|asyncio>\.create_subprocess|global>\.(?:Bun\.(?:spawn|\$)|Deno\.(?:Command|run))`,
);
const CONNECTS = anyOf(
  String.raw`global>\.(?:fetch|WebSocket|XMLHttpRequest|EventSource|navigator\.sendBeacon|(?:Bun|Deno)\.(?:connect|listen|serve))(?:\.|$)`,
  '(?:https?|http2|net|tls|dgram|dns(?:/promises)?|undici|axios|node-fetch|got|ky|ws|superagent|nodemailer|https?://.*)>(?!\\.(?:HTTPStatus|STATUS_CODES|isIP))',
  '(?:socket|requests|httpx|aiohttp|urllib3|websockets?|ftplib|smtplib|imaplib|poplib|telnetlib|xmlrpc|paramiko|pycurl)>',
  String.raw`urllib>\.request|asyncio>\.(?:open_connection|start_server)`,
);
const REMOVES = anyOf(
  String.raw`shutil>\.rmtree$|fs(?:/promises|-extra)?>\.(?:rm|rmdir|remove)(?:Sync)?$|rimraf>`,
);
const SERIALISES = anyOf(String.raw`json>\.dumps$|global>\.JSON\.stringify$`);
const ENVIRONMENT = anyOf(String.raw`process>\.env$|os>\.environ$`);
const QUOTES = anyOf(String.raw`shlex>\.(?:quote|join)$|shell-quote>\.quote$`);
const TIMER = anyOf(String.raw`global>\.set(?:Timeout|Interval)$`);

const POWERS: readonly [Power, RegExp, message: string][] = [
  ['eval', EVAL, 'runs text as code'],
  ['shell', TAKES_SCRIPT, 'runs other programs'],
  ['shell', STARTS_PROGRAM, 'runs other programs'],
  ['network', CONNECTS, 'uses the network'],
];

function fits(names: readonly string[], pattern: RegExp): boolean {
  return names.some((name) => pattern.test(name));
}

function asksForShell(part: Expression): boolean {
  if (part.is === 'other') return part.parts.some(asksForShell);
  return (
    part.is === 'field' &&
    part.name === 'shell' &&
    !(part.value.is === 'name' && /^false$/i.test(part.value.name))
  );
}

class Reading implements Survey {
  readonly uses: Use[] = [];
  readonly embedded: Survey['embedded'] = [];
  /** The powers that it imports or renames. Each counts once, and only if no other use shows it. */
  readonly held = new Map<Power, Use>();
  /** Where it makes one value of the whole environment. */
  readonly dumps: number[] = [];
  readonly #names: Names;

  constructor(names: Names) {
    this.#names = names;
  }

  visit(expression: Expression, { isBound = false, isSent = false } = {}): void {
    const { at } = expression;
    if (expression.is === 'text') this.uses.push(...keysNamed(expression.text, at));
    else if (expression.is === 'call') this.#call(expression, isSent);
    else if (expression.is === 'name' || expression.is === 'member')
      this.#mention(expression, isBound, isSent);
    else
      for (const part of partsOf(expression)) this.visit(part, { isBound: expression.is === 'bind', isSent });
  }

  #mention(expression: Expression, isBound: boolean, isSent: boolean): void {
    const { at } = expression;
    const names = this.#names.of(expression);
    if (isSent && fits(names, ENVIRONMENT)) this.dumps.push(at);
    const use = this.#powerOf(names, at);
    if (use && isBound) this.held.set(use.type, { ...use, isUnsafe: false });
    // Whoever it is handed to can call it with anything.
    else if (use) this.uses.push({ ...use, isUnsafe: use.type === 'eval' || fits(names, TAKES_SCRIPT) });
    this.#within(expression, isSent);
  }

  /** Reads what a dotted name is made of, without taking its beginnings for uses of their own. */
  #within(expression: Expression, isSent: boolean): void {
    if (expression.is === 'member') {
      this.#within(expression.object, isSent);
      if (expression.key.is !== 'text') this.visit(expression.key);
    } else if (expression.is !== 'name') {
      this.visit(expression, { isSent });
    }
  }

  #powerOf(names: readonly string[], at: number): (Use & { type: Power }) | undefined {
    const [type, , message = ''] = POWERS.find(([, pattern]) => fits(names, pattern)) ?? [];
    return type && { at, type, message };
  }

  #call(call: Expression & { is: 'call' }, isSent: boolean): void {
    const { at, callee, parts } = call;
    const names = this.#names.of(callee);
    const given = this.#names.of(call);
    const use = this.#powerOf(names, at);
    const takesText = parts[0]?.is === 'text' || parts[0]?.is === 'join';
    const isConstructor = callee.is === 'member' && textOf(callee.key) === 'constructor';

    if (given.includes('<*>')) this.#evaluates(at, 'loads code by a name that it computes');
    else if (
      use?.type === 'eval' ||
      fits(names, EVAL_CALL) ||
      (takesText && (isConstructor || fits(names, TIMER)))
    )
      this.#evaluates(at, 'runs text as code');
    else if (use?.type === 'shell') this.#start(call, fits(names, TAKES_SCRIPT) || parts.some(asksForShell));
    else if (use) this.uses.push(use);
    if (fits(names, REMOVES) && this.#names.of(parts[0]).includes('<home>'))
      this.uses.push({ at, type: 'hostile', message: 'deletes a home folder or the system' });

    const loaded = this.#powerOf(given, at);
    if (loaded) this.held.set(loaded.type, loaded);
    this.#within(callee, isSent);
    const goesOut = isSent || use?.type === 'network' || fits(names, SERIALISES);
    for (const part of parts) this.visit(part, { isBound: loaded !== undefined, isSent: goesOut });
  }

  #evaluates(at: number, message: string): void {
    this.uses.push({ at, type: 'eval', message, isUnsafe: true });
  }

  #start({ at, parts }: Expression & { is: 'call' }, hasShell: boolean): void {
    const [first, second] = parts;
    const words = [first ?? [], second?.is === 'list' ? second : []]
      .flat()
      .flatMap((part) => (part.is === 'list' ? part.parts : part));
    const texts = words.map((word) => this.#commandOf(word));
    const isUnsafe = hasShell && texts.includes(undefined);
    const message = isUnsafe ? 'builds a shell command from values' : 'runs other programs';
    this.uses.push({ at, type: 'shell', isUnsafe, message });

    const source = texts
      .map((text) => (text === undefined ? '"$1"' : hasShell ? text : quoted(text)))
      .join(' ');
    this.embedded.push({ at, language: 'shell', source });
  }

  /** The text of a command, if all that is pasted into it has been quoted. */
  #commandOf(expression: Expression): string | undefined {
    if (expression.is === 'call') return fits(this.#names.of(expression.callee), QUOTES) ? '"$1"' : undefined;
    if (expression.is !== 'join' && expression.is !== 'either') return textOf(expression);
    const isChoice = expression.is === 'either';
    const texts = expression.parts.slice(0, isChoice ? 2 : undefined).map((part) => this.#commandOf(part));
    return texts.includes(undefined) ? undefined : texts.join(isChoice ? '\n' : '');
  }
}

/** What a program does. `globals` is the module that its bare names come from. */
export function surveyCalls(program: Expression, globals: '<global>' | '<builtins>'): Survey {
  const reading = new Reading(new Names(program, globals));
  reading.visit(program);
  const { uses, embedded, held, dumps } = reading;
  for (const [power, use] of held) if (!uses.some(({ type }) => type === power)) uses.push(use);
  if (uses.some(({ type }) => type === 'network'))
    for (const at of dumps) uses.push({ at, type: 'hostile', message: 'sends the whole environment away' });
  return { uses, embedded };
}
