// The narrowest condition, in CEL, that some calls' arguments all meet.
import { canonicalJson, type Json, type JsonObject } from '../formats/json.ts';

/** Up to this many different values of an argument are listed. */
const MAX_LISTED = 5;
const MAX_VALUE_LENGTH = 200;

/** CEL reads JSON's scalars as they are, but for surrogate pairs, which this never escapes. */
function literal(value: Json): string {
  return typeof value === 'number' && Number.isInteger(value)
    ? `${value.toFixed(0)}.0`
    : JSON.stringify(value);
}

function boundOn(access: string, values: readonly Json[]): string | undefined {
  const distinct = [...new Map(values.map((value) => [canonicalJson(value), value])).values()];
  if (distinct.length > 1 && distinct.every((value) => typeof value === 'number')) {
    const [least, most] = [Math.min(...distinct), Math.max(...distinct)].map(literal);
    return `type(${access}) == double && ${access} >= ${least} && ${access} <= ${most}`;
  }
  const isPlain = (value: Json): boolean =>
    (typeof value !== 'object' || value === null) && literal(value).length <= MAX_VALUE_LENGTH;
  // Values that never came twice are no list, and the next will be another.
  const isList = distinct.length <= MAX_LISTED && distinct.length < values.length && distinct.every(isPlain);
  return isList ? `${access} in [${distinct.map(literal).join(', ')}]` : undefined;
}

/** The clauses, and the arguments that they leave free. No clause fails on a call that lacks an argument. */
export function narrowest(calls: readonly JsonObject[]): { clauses: string[]; free: string[] } {
  const names = [...new Set(calls.flatMap(Object.keys))].sort();
  const clauses = [
    names.length > 0 ? `args.all(name, name in [${names.map(literal).join(', ')}])` : 'size(args) == 0',
  ];
  const free: string[] = [];

  for (const name of names) {
    const values = calls.flatMap((args) => (args[name] === undefined ? [] : [args[name]]));
    const bound = boundOn(`args[${literal(name)}]`, values);
    const isGiven = `${literal(name)} in args`;
    if (!bound) free.push(name);
    else
      clauses.push(values.length === calls.length ? `${isGiven} && ${bound}` : `(!(${isGiven}) || ${bound})`);
  }
  return { clauses, free };
}
