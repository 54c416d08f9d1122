const ROUNDS = 9;

/** Does its work `times` times over. */
export type Work = (times: number) => unknown;

async function time(work: Work, times: number): Promise<number> {
  const start = performance.now();
  await work(times);
  return ((performance.now() - start) * 1000) / times;
}

/** The median microseconds that each piece of work takes. Their rounds are interleaved, so noise falls on all alike. */
export async function race<Name extends string>(
  works: Record<Name, Work>,
  roundMs = 200,
): Promise<Record<Name, number>> {
  const runners = [];
  for (const [name, work] of Object.entries<Work>(works)) {
    let times = 1;
    while ((await time(work, times)) * times < roundMs * 500) times *= 2;
    runners.push({ name, work, times, samples: [] as number[] });
  }

  for (let round = 0; round < ROUNDS; round++) {
    for (const { work, times, samples } of runners) samples.push(await time(work, times));
  }
  const medians = runners.map(({ name, samples }) => [name, samples.sort((a, b) => a - b)[ROUNDS >> 1]]);
  return Object.fromEntries(medians);
}

/** Work that calls a function over and over. */
export function repeated(once: (index: number) => unknown): Work {
  return (times) => {
    for (let index = 0; index < times; index++) once(index);
  };
}

/** Work that awaits a function over and over. */
export function awaited(once: (index: number) => Promise<unknown>): Work {
  return async (times) => {
    for (let index = 0; index < times; index++) await once(index);
  };
}

/** Prints times in microseconds. */
export function table(title: string, times: Record<string, number>): void {
  console.log(`\n${title}`);
  for (const [name, micros] of Object.entries(times)) {
    console.log(`  ${name.padEnd(44)}${micros.toFixed(micros < 100 ? 1 : 0).padStart(9)} µs`);
  }
}

/** Prints a ratio against its target. A miss fails the run. */
export function ratio(name: string, value: number, { min = 0, max = Number.POSITIVE_INFINITY }): void {
  const isMet = value >= min && value <= max;
  const goal = min > 0 ? `at least ${min}×` : `at most ${max}×`;
  console.log(`${isMet ? 'met   ' : 'MISSED'}  ${name}: ${value.toFixed(2)}× (${goal})`);
  if (!isMet) process.exitCode = 1;
}
