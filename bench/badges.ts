// Signing a large knowledge folder, and checking its badge.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { race, ratio, repeated, table } from './timing.ts';

const CLI = resolve('dist/cli/main.cjs');
const DOCUMENTS = 10_000;
const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const TOPICS = ['Leave', 'Travel', 'Parking', 'Training', 'Equipment', 'Lunch', 'Overtime'];

function lay(folder: string, kilobytes: number): void {
  for (let index = 0; index < DOCUMENTS; index++) {
    let text = `# Page ${index}\n`;
    for (let line = 0; text.length < kilobytes * 1024; line++)
      text += `\n${TOPICS[(index + line) % TOPICS.length]} at site ${index} was reviewed in week ${line % 52}, and stays as it was.`;
    const shelf = join(folder, `shelf-${index % 100}`);
    mkdirSync(shelf, { recursive: true });
    writeFileSync(join(shelf, `page-${index}.md`), text);
  }
}

/** Times whole processes, on documents of several sizes. */
export async function benchBadges(folder: string): Promise<void> {
  const cwd = join(folder, 'knowledge');
  const env = { ...process.env, SURETY_HOME: join(folder, 'badges') };
  const peaks: number[] = [];

  for (const kilobytes of [1, 4, 16, 64]) {
    lay(cwd, kilobytes);
    const start = performance.now();
    const { status, stderr } = spawnSync(process.execPath, ['--import', PEAK, CLI, 'sign', '.'], {
      cwd,
      env,
    });
    assert.equal(status, 0);
    const [seconds, megabytes] = [
      (performance.now() - start) / 1000,
      Number(String(stderr).trim().split('\n').at(-1)) / 1024,
    ];
    peaks.push(megabytes);

    const { sha256sum, badge } = await race({
      sha256sum: repeated(() =>
        execFileSync('find', ['.', '-type', 'f', '-exec', 'sha256sum', '{}', '+'], {
          cwd,
          maxBuffer: 2 ** 24,
        }),
      ),
      badge: repeated(() => execFileSync(process.execPath, [CLI, 'badge', '.'], { cwd, env })),
    });
    table(
      `${DOCUMENTS} documents of ${kilobytes} KB, signed in ${seconds.toFixed(1)} s and ${megabytes.toFixed(0)} MB`,
      { sha256sum, 'surety badge': badge },
    );
    ratio('the badge against sha256sum', badge / sha256sum, { max: 2 });
    rmSync(cwd, { recursive: true });
  }
  ratio('the most memory for signing against the least', Math.max(...peaks) / Math.min(...peaks), {
    max: 1.5,
  });
}
