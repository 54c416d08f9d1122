// Writes what this version stores into `test/fixtures/released`, where every later version has to open it.

import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { isRefusal, openHome, openSurety } from '../src/index.ts';
import { VERSION } from '../src/runtime/version.ts';

const POLICY = `agent: support
user: owner
vouched: ["*@acme.example"]
tools:
  read_ticket: { effect: read }
  send_email: { effect: send, to: [to] }
`;

// The ledger notes where a signed folder lay, so the work is done outside the checkout.
const folder = mkdtempSync(join(tmpdir(), 'surety-'));
const home = join(folder, 'home');

function surety(...args: string[]): string {
  const env = { PATH: process.env.PATH, SURETY_HOME: home };
  return execFileSync(process.execPath, [resolve('dist/cli/main.cjs'), ...args], {
    cwd: folder,
    env,
    encoding: 'utf8',
  });
}

function write(name: string, text: string): void {
  writeFileSync(join(folder, name), text);
}

write('surety.yaml', POLICY);
const agent = await openSurety({ policy: join(folder, 'surety.yaml'), home });
const owner = await openHome({ home });
const tools = agent.govern({
  read_ticket: ({ id }: { id: number }) => `Ticket ${id}: the printer is broken.`,
  send_email: ({ to }: { to: string; body: string }) => `sent to ${to}`,
});

await agent.turn({ conversation: 'erased', message: 'Read ticket 6' }, () => tools.read_ticket({ id: 6 }));
await owner.erase({ conversation: 'erased' });
surety('key', 'rotate');
await agent.turn({ conversation: 'kept', message: 'Pass ticket 7 on' }, async () => {
  const body = String(await tools.read_ticket({ id: 7 }));
  await tools.send_email({ to: 'it@acme.example', body });
  const held = await tools.send_email({ to: 'kit@elsewhere.test', body });
  if (!isRefusal(held)) throw new Error('the call was not held');
  return 'One message waits for you.';
});
await agent.close();
await owner.feedback('support', 'harm');
await owner.close();

mkdirSync(join(folder, 'notes'));
write('notes/SKILL.md', '---\nname: notes\ndescription: Takes notes.\n---\nWrite short notes.\n');
surety('sign', 'notes');
surety('receipt', '--out', 'receipt.json');
write('surety.pub', surety('key'));
write('checkpoint.txt', surety('checkpoint'));
write('log.jsonl', surety('log', '--json'));

const kept = join('test/fixtures/released', VERSION);
mkdirSync(kept); // What a release wrote is never written over.
cpSync(folder, kept, { recursive: true });
rmSync(folder, { recursive: true });
