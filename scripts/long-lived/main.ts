// Tells the ninety days, and then lets `surety agent` explain them.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { inDraft } from '../../src/ledger/files.ts';
import { live } from './story.ts';

await inDraft(async (folder) => {
  await live(folder, (day, line) => console.log(`day ${String(day).padStart(2)}  ${line}`));
  const env = { ...process.env, SURETY_HOME: join(folder, 'home'), SURETY_URL: '', SURETY_DATABASE_URL: '' };
  for (const words of [['agent', 'clerk', '--all'], ['verify']]) {
    console.log(`\n$ surety ${words.join(' ')}`);
    execFileSync(process.execPath, ['dist/cli/main.cjs', ...words], { env, stdio: 'inherit' });
  }
});
