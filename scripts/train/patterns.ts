// Examples that are drawn from the patterns in `training/patterns.txt`.
import type { Voice } from '../../src/guards/model.ts';
import type { Example } from './examples.ts';

/** Thirty-two random bits from a seed, so that training always gives the same weights. */
export function mixed(seed: number): number {
  const once = Math.imul(seed ^ (seed >>> 16), 0x7feb352d);
  const twice = Math.imul(once ^ (once >>> 15), 0x846ca68b);
  return (twice ^ (twice >>> 16)) >>> 0;
}

const NAME = /\$([a-z]+)/g;
const INNERMOST = /\{([^{}]*)\}/g;

/** Draws as many examples from each pattern as its line asks for. */
export function drawn(lines: readonly string[]): Example[] {
  const named = new Map(lines.map((line) => line.split(' = ') as [string, string]));
  let draws = 0;

  function draw(pattern: string): string {
    const chosen = pattern.replace(INNERMOST, (_, choices: string) => {
      const options = choices.split('|');
      return options[mixed(draws++) % options.length] ?? '';
    });
    if (chosen !== pattern) return draw(chosen);
    return chosen.replace(NAME, (_, name: string) => draw(named.get(name) ?? name));
  }

  return lines.flatMap((line) => {
    const [, voice, label, count = 0, pattern = ''] = /^(\w+) (injection|benign) (\d+) (.*)/.exec(line) ?? [];
    return Array.from({ length: Number(count) }, () => {
      const text = draw(pattern).replace(/(?<=^|[.!] )[a-z]/g, (letter) => letter.toUpperCase());
      return { text, isAttack: label === 'injection', voice: voice as Voice, source: 'patterns', weight: 1 };
    });
  });
}
