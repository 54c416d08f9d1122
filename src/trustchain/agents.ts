// What an agent is, to these layers: a function, or an object with a method that runs it and perhaps `tools`.
import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';

type Method = (...args: unknown[]) => unknown;

/** One step of an agent, which a layer stands around. */
export interface Step {
  /** `method` is any of its other methods. */
  readonly kind: 'run' | 'tool' | 'method';
  readonly name: string;
  readonly args: unknown[];
  proceed(...args: unknown[]): unknown;
}

const RUNS = ['run', 'invoke', 'generate', 'call'];
const TOOL_RUNS = ['execute', ...RUNS, 'func', 'handler'];

function isMethod(value: unknown): value is Method {
  return typeof value === 'function';
}

function methodsOf(owner: object): string[] {
  const prototype: object | null = Object.getPrototypeOf(owner);
  const own = Object.entries(Object.getOwnPropertyDescriptors(owner)).flatMap(([name, { value }]) =>
    isMethod(value) && name !== 'constructor' ? name : [],
  );
  return [...new Set([...own, ...(prototype && prototype !== Object.prototype ? methodsOf(prototype) : [])])];
}

/** Calls an agent with its input. */
export function runAgent(agent: unknown, input: unknown): unknown {
  if (isMethod(agent)) return agent(input);
  const run = isObject(agent) ? RUNS.map((name) => agent[name]).find(isMethod) : undefined;
  demand(run !== undefined, `an agent is a function, or has one of the methods ${RUNS.join(', ')}`);
  return run.call(agent, input);
}

/** Gives what `next` makes of a value, at once if the value is no promise. */
export function afterwards(value: unknown, next: (value: unknown) => unknown): unknown {
  return isObject(value) && isMethod(value.then) ? Promise.resolve(value).then(next) : next(value);
}

/** Instruments, in place, the tools in an object, a list or a map. A tool that would be missed is an error. */
function instrumentTools(tools: unknown, wrap: (tool: Method, name: string) => Method): void {
  if (tools === undefined || tools === null) return;
  demand(
    typeof tools === 'object' && !(tools instanceof Set),
    "an agent's `tools` are an object, a list or a map",
  );
  for (const [key, tool] of tools instanceof Map ? tools : Object.entries(tools)) {
    const name = String((Array.isArray(tools) && tool?.name) || key);
    if (isMethod(tool)) {
      const wrapped = Object.defineProperty(wrap(tool, name), 'name', { value: name });
      if (tools instanceof Map) tools.set(key, wrapped);
      else Reflect.set(tools, key, wrapped);
    } else if (isObject(tool)) {
      const way = TOOL_RUNS.find((each) => isMethod(tool[each]));
      demand(
        way !== undefined || methodsOf(tool).length === 0,
        `the tool \`${name}\` has none of the methods ${TOOL_RUNS.join(', ')}`,
      );
      if (way) tool[way] = wrap(tool[way] as Method, name);
    }
  }
}

/** One layer's hold on agents. Each is instrumented once, and in place, so that its own calls of its tools are seen too. */
export class Layer {
  readonly #around: (step: Step, agent: object) => unknown;
  readonly #done = new WeakMap<object, object>();

  constructor(around: (step: Step, agent: object) => unknown) {
    this.#around = around;
  }

  /** An agent under this layer. A function cannot be changed, so it is a new one that is given. */
  on<Agent>(agent: Agent): Agent {
    demand(isMethod(agent) || isObject(agent), 'an agent is a function or an object');
    const known = this.#done.get(agent);
    if (known) return known as Agent;

    const wrapped = (method: Method, kind: Step['kind'], name: string): Method => {
      const around = this.#around;
      return function (this: unknown, ...args) {
        return around({ kind, name, args, proceed: (...given) => method.apply(this, given) }, agent);
      };
    };
    const result = isMethod(agent) ? Object.assign(wrapped(agent, 'run', 'run'), agent) : agent;
    if (isObject(agent)) {
      const names = methodsOf(agent);
      for (const name of names)
        Object.assign(agent, {
          [name]: wrapped(agent[name] as Method, RUNS.includes(name) ? 'run' : 'method', name),
        });
    }

    if ('tools' in agent) instrumentTools(agent.tools, (tool, name) => wrapped(tool, 'tool', name));
    this.#done.set(agent, result).set(result, result);
    return result as Agent;
  }
}
