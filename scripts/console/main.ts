// `npm run console`: the console, on a scratch home that the example agents have filled.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fill } from './fill.ts';

const folder = mkdtempSync(join(tmpdir(), 'surety-console-'));
try {
  console.log('Running the example agents. Their models are scripted, and all else is real.');
  const { home, policies } = await fill(folder);
  const args = [
    'dist/cli/main.cjs',
    'serve',
    '--port',
    '0',
    ...policies.flatMap((file) => ['--policy', file]),
    ...process.argv.slice(2),
  ];
  const server = spawn(process.execPath, args, { env: { SURETY_HOME: home }, stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => server.kill(signal));
  await once(server, 'exit');
} finally {
  rmSync(folder, { recursive: true, force: true });
}
