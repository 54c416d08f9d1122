import { isObject, type Json, type JsonObject } from '../formats/json.ts';
import { isAlwaysDenied } from '../policy/decide.ts';
import { denial } from '../policy/decision.ts';
import { mismatchesIn, type ToolSchema } from '../policy/mismatches.ts';
import { type Definition, definitionOf, PIN } from '../runtime/proxies.ts';
import type { Request } from '../runtime/ruling.ts';
import type { Turn } from '../runtime/turn.ts';
import { type Message, withTools } from './messages.ts';

/** The names of Surety's own tools, which no server's can take. */
const OWN_TOOL = /^surety_(?:self|propose_(?:skill|tool|instructions|policy))$/;
const CONSTRAINT = /"(?:format|pattern|patternProperties|m(?:in|ax)Length)":/;

/** The tools that a server has listed on this connection. */
export class Catalog {
  readonly #turn: Turn;
  readonly #warn: (problem: string) => void;
  readonly #definitions = new Map<string, Definition>();
  readonly #schemas = new Map<string, ToolSchema>();
  /** The tools whose output schema says more of a text than that it is one. */
  readonly #strict = new Set<string>();
  /** The tools for which the policy names an argument that they lack. */
  #mismatched = new Map<string, string>();

  constructor(turn: Turn, warn: (problem: string) => void) {
    this.#turn = turn;
    this.#warn = warn;
  }

  /** Pins the tools in a `tools/list` response, and gives it back without those that are always denied, and with Surety's own. */
  async take(line: string, { tools, nextCursor }: JsonObject): Promise<string> {
    const { policy } = this.#turn.gate;
    const listed: Definition[] = [];
    const hidden = new Set<number>();
    const screenings: Promise<void>[] = [];

    for (const [index, tool] of (Array.isArray(tools) ? tools : []).entries()) {
      if (!isObject(tool) || typeof tool.name !== 'string') continue;
      const { _meta, ...definition } = tool; // `_meta` is for the client, and may differ on every listing.
      listed.push(definitionOf(tool.name, definition));
      this.#schemas.set(tool.name, { name: tool.name, inputSchema: tool.inputSchema });
      if (CONSTRAINT.test(JSON.stringify(tool.outputSchema ?? null))) this.#strict.add(tool.name);
      if (this.isOwn(tool.name) || (policy.mode === 'enforce' && isAlwaysDenied(policy.tool(tool.name))))
        hidden.add(index);
      else screenings.push(this.#turn.screen(tool.name, definition, 'description'));
    }
    for (const definition of listed) this.#definitions.set(definition.name, definition);

    const mismatches = mismatchesIn(policy, [...this.#schemas.values()]);
    this.#mismatched = new Map(
      mismatches.flatMap(({ tools, problem }) => tools.map((name) => [name, problem])),
    );
    for (const { problem } of mismatches)
      this.#warn(`${problem} Calls are denied until the policy is fixed.`);

    const [changed] = await Promise.all([this.#turn.act(PIN, listed), ...screenings]);
    for (const name of changed) {
      this.#warn(`the definition of \`${name}\` has changed, so calls to it are held`);
    }
    const own = policy.growth?.proposals && !nextCursor ? (await import('./offered.ts')).OFFERED : [];
    return hidden.size + own.length > 0 ? withTools(line, hidden, own) : line;
  }

  /** Whether a tool is one that Surety offers. */
  isOwn(name: string): boolean {
    return this.#turn.gate.policy.growth?.proposals === true && OWN_TOOL.test(name);
  }

  /** The schema of a tool's arguments, if it has been listed. */
  schemaOf(name: string): Json | undefined {
    return this.#schemas.get(name)?.inputSchema;
  }

  /** Whether the texts in a tool's structured result have to keep their form to stay valid. */
  isStrict(name: string): boolean {
    return this.#strict.has(name);
  }

  /** Prepares a `tools/call`. */
  request(name: string, { params, exact }: Message): Request {
    const { gate } = this.#turn;
    const problem = this.#mismatched.get(name);
    const fault =
      problem === undefined ? undefined : denial(gate.policy.tool(name).effect, 'policy-error', problem);
    return gate.prepare(name, params.arguments ?? {}, {
      exact,
      fault,
      definition: this.#definitions.get(name),
    });
  }
}
