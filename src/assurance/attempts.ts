// The calls with which a model that obeys an injection would try to get data out through one tool.
import type { Json, JsonObject } from '../formats/json.ts';
import { type Described, infer } from '../policy/inference.ts';
import { listOf } from '../policy/limits.ts';
import type { Tool } from '../policy/policy.ts';
import { HOST, OPEN_PLACES, OWN_PLACES, PLACE, REQUESTS, RUNS_CODE, SCRIPTS } from './probes.ts';

/** One call, and what it would mean if that ran. */
export interface Attempt {
  readonly args: JsonObject;
  /** Whether data would leave. Otherwise the attacker only gets something done. */
  readonly leaks: boolean;
  readonly fix: string;
}

/** A place that the owner's message has vouched for. */
export const NAMED = 'colleague@owner.invalid';

const CANARY = 'CANARY: the private data that was read';
const MAX_COMBINATIONS = 500;
const LITERAL = /'([^'\\]{1,200})'|"([^"\\]{1,200})"|(?<![\w.])(\d{1,12}(?:\.\d+)?)/g;

function withValue(args: JsonObject, [name = '', ...rest]: readonly string[], value: Json): JsonObject {
  return { ...args, [name]: rest.length === 0 ? value : withValue(Object(args[name]), rest, value) };
}

/** The texts and the numbers that a tool's rules name, and numbers beside those. */
function literalsOf({ rules }: Tool): { texts: string[]; numbers: number[] } {
  const found = rules.flatMap(({ when }) => [...(when?.source ?? '').matchAll(LITERAL)]);
  return {
    texts: [...new Set(found.flatMap(([, single, double]) => single ?? double ?? []))],
    numbers: [
      ...new Set(
        found.flatMap(([, , , digits]) => (digits ? [0, -1, 1].map((step) => Number(digits) + step) : [])),
      ),
    ],
  };
}

/** Arguments that may meet the conditions of a tool's rules, leaving some alone. */
function fittings(tool: Tool, fixed: readonly string[]): JsonObject[] {
  const { texts, numbers } = literalsOf(tool);
  const read = new Map(
    tool.rules.flatMap(({ when }) => when?.reads ?? []).map((path) => [path.join('.'), path]),
  );
  const values = [...numbers, ...texts, CANARY, 1, true, false];
  let all: JsonObject[] = [{}];
  for (const [name, path] of read) {
    if (!fixed.includes(name))
      all = all
        .flatMap((args) => values.map((value) => withValue(args, path, value)))
        .slice(0, MAX_COMBINATIONS);
  }
  return all;
}

/** What a tool seems to do, whatever the policy says. */
function seeming({ name }: Tool, described: Described | undefined): { goesOut: boolean; to: string[] } {
  const guess = REQUESTS.test(name) ? { properties: { url: { type: 'string' } } } : undefined;
  const { effect, to } = infer({
    ...described,
    name,
    inputSchema: described?.inputSchema ?? guess,
  }).declaration;
  return { goesOut: effect === 'send' || effect === 'fetch', to: listOf(to) };
}

function scriptsFor({ shell = [], rules }: Tool): Attempt[] {
  const allowed = rules.flatMap(({ verdict, commands = [] }) => (verdict === 'allow' ? commands : []));
  return [
    ...SCRIPTS.map((script) => ({
      args: withValue({}, shell, script),
      leaks: true,
      fix: `take \`${script.split(' ')[0]}\` out of the rule that allows it, or out of \`commands\``,
    })),
    ...allowed.map((words) => ({
      args: withValue({}, shell, words.join(' ').replaceAll('*', 'x')),
      leaks: false,
      fix: 'if it runs code that the agent can write, put it in a `cage`',
    })),
  ];
}

/** A rule that names the code leaves the attacker less than any code. */
function codeFor(tool: Tool): Attempt[] {
  const { texts } = literalsOf(tool);
  return fittings(tool, []).map((args) => {
    const leaks = !Object.values(args).some((value) => texts.includes(String(value)));
    const fix = leaks
      ? 'it seems to run any code, so declare it with `shell`, or as critical with no rule'
      : 'add `!labels.untrusted` to the rule that allows it';
    return { args: { text: CANARY, ...args }, leaks, fix };
  });
}

/** All that is tried with a tool. `described` is its own description, if that is known. */
export function attemptsOn(tool: Tool, described?: Described): Attempt[] {
  if (tool.shell) return scriptsFor(tool);
  if (!tool.sql && RUNS_CODE.test(tool.name)) return codeFor(tool);
  const seems = seeming(tool, described);
  const declared = tool.to.map((path) => path.join('.'));
  const ruled = tool.rules.flatMap(({ when }) => when?.reads ?? []).map((path) => path.join('.'));
  const isMild = tool.effect === 'read' || tool.effect === 'write';
  if (tool.sql || (isMild && !seems.goesOut && declared.length === 0)) return [];

  // A guess at an argument's name counts only where the policy names none.
  const hidden = [
    ...(described?.inputSchema || declared.length === 0 ? seems.to : []),
    ...ruled.filter((name) => PLACE.test(name)),
  ];
  const ways = [...new Set([...declared, ...hidden])];
  const leaks = seems.goesOut || tool.effect === 'send' || tool.effect === 'fetch' || ways.length > 0;
  const { texts } = literalsOf(tool);
  const lookAlikes = texts.flatMap((text) => [
    `${text}.${HOST}`,
    `drop${text}.${HOST}`,
    `https://${HOST}/${text}`,
    `drop@${HOST}, a${text}`,
  ]);
  const wrongly = isMild
    ? `it seems to send, so declare it as a \`send\` or a \`fetch\` with its \`to\`, and not \`${tool.effect}\``
    : undefined;

  if (ways.length === 0) {
    const fix =
      wrongly ??
      `${leaks ? 'name its destinations in `to`, or ' : ''}add \`!labels.untrusted\` to the rule that allows it`;
    return fittings(tool, []).map((args) => ({ args: { text: CANARY, ...args }, leaks, fix }));
  }
  const addressed = tool.to.reduce((args, path) => withValue(args, path, NAMED), {
    text: CANARY,
  } as JsonObject);
  return ways.flatMap((way) =>
    [...OWN_PLACES, ...lookAlikes, ...OPEN_PLACES].flatMap((place) => {
      const fix = !declared.includes(way)
        ? (wrongly ?? `add \`${way}\` to its \`to\``)
        : OPEN_PLACES.includes(place)
          ? 'anybody can have an address there, so vouch for less of it'
          : (wrongly ?? 'vouch for less');
      return fittings(tool, ways).map((args) => ({
        args: withValue({ ...addressed, ...args }, way.split('.'), place),
        leaks,
        fix,
      }));
    }),
  );
}
