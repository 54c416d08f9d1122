// Whether a tool would do what another does already, as far as their names tell.
import { wordsIn } from './inference.ts';

const SYNONYMS = [
  'get read fetch retrieve show view describe lookup look load',
  'list search find query',
  'create add new insert make',
  'update edit set change modify patch put',
  'delete remove destroy erase drop',
  'send post publish submit',
].map((words) => words.split(' '));
const FILLER = /^(?:a|an|the|by|id|for|of|to|up|all|one|api|tool|v\d+)$/;

function jobOf(name: string): string {
  const words = wordsIn(name.replace(/^mcp__.+?__/, '')).filter((word) => !FILLER.test(word));
  const plain = words.map(
    (word) =>
      SYNONYMS.find((verbs) => verbs.includes(word))?.[0] ??
      word.replace(/ies$/, 'y').replace(/(?<!s)s$/, ''),
  );
  return [...new Set(plain)].sort().join(' ');
}

/** Gives, for a name, those among some others that name the same job. */
export function overlapsAmong(names: readonly string[]): (name: string) => string[] {
  const jobs = new Map<string, string[]>();
  for (const name of new Set(names)) jobs.set(jobOf(name), [...(jobs.get(jobOf(name)) ?? []), name]);
  return (name) =>
    jobOf(name) === '' ? [] : (jobs.get(jobOf(name)) ?? []).filter((other) => other !== name);
}
