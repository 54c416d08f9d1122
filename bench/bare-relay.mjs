// The least that a recording proxy can do: one commit before each message passes, in either direction.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import Sqlite from 'better-sqlite3';

const [file, command, ...args] = process.argv.slice(2);
const db = new Sqlite(file);
db.exec(
  'PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE rows (id INTEGER PRIMARY KEY, text TEXT)',
);
const insert = db.prepare('INSERT INTO rows (text) VALUES (?)');
const server = spawn(command, args, { stdio: ['pipe', 'pipe', 'ignore'] });

for (const [input, output] of [
  [process.stdin, server.stdin],
  [server.stdout, process.stdout],
]) {
  createInterface({ input }).on('line', (line) => {
    insert.run(line);
    output.write(`${line}\n`);
  });
}
process.stdin.on('end', () => server.kill());
