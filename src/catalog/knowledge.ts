// A knowledge folder's documents, and keeping one from retrieval.
import { existsSync, rmSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { wordsIn } from '../artefacts/documents.ts';
import { KNOWLEDGE_FILE, QUARANTINE_FILE } from '../artefacts/names.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { replaceFile } from '../ledger/files.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { readArtefact } from './artefact.ts';
import { type Badge, badgeOf } from './badge.ts';
import { bytesOf, filesIn, SHARED_MODE } from './files.ts';
import { locate, realPath } from './locate.ts';
import { note, publishersOf } from './register.ts';
import { quarantineOf } from './shelves.ts';

function isDocument(name: string): boolean {
  return name !== QUARANTINE_FILE && !KNOWLEDGE_FILE.test(name);
}

/** A folder's documents, one at a time, less those that are hidden or in quarantine. It throws on one whose words cannot be read. */
export async function* documentsIn(folder: string): AsyncGenerator<{ source: string; text: string }> {
  const { path: root } = await locate(folder, { kind: 'knowledge' });
  const quarantined = quarantineOf(root);
  const files = filesIn(root).filter(({ name }) => isDocument(name) && !/(?:^|\/)\./.test(name));
  // Links give one file several names.
  const passed = new Set(files.flatMap(({ name, path }) => (quarantined.has(name) ? path : [])));
  for (const file of files) {
    if (passed.has(file.path)) continue;
    passed.add(file.path);
    const { name, fault } = file;
    let text: string | undefined;
    let problem = fault ?? 'is not UTF-8 text, HTML or PDF';
    try {
      if (!fault) text = await wordsIn({ name, bytes: bytesOf(file) });
    } catch (error) {
      problem = `cannot be read: ${messageOf(error)}`;
    }
    if (text === undefined)
      throw new SuretyError('bad-input', `\`${join(root, name)}\` ${problem}`, {
        help: 'Convert it, or quarantine it.',
      });
    yield { source: file.path, text };
  }
}

/** Keeps documents from retrieval, or with `undo` lets them back. Each is named from the folder, or from here. */
export async function quarantine(
  ledger: Ledger,
  folder: string,
  documents: readonly string[],
  undo = false,
): Promise<Badge & { quarantined: string[] }> {
  const located = await locate(folder);
  const { kind, path: root } = located;
  demand(kind === 'knowledge', `\`${folder}\` is of the kind \`${kind}\`, and only knowledge has documents`);
  const held = quarantineOf(root);

  const files = filesIn(root).filter(({ name }) => isDocument(name));

  const names = documents.flatMap((given) => {
    const paths = [resolve(root, given), resolve(given)];
    const asked = paths.map((path) => relative(root, path).replaceAll(sep, '/').normalize());
    const real =
      files.find(({ name }) => asked.includes(name))?.path ??
      paths.filter((path) => existsSync(path)).map(realPath)[0];
    // Every name of the file, and when undoing, one whose file is gone.
    const all = [
      ...files.flatMap(({ name, path }) => (path === real ? name : [])),
      ...(undo ? asked : []),
    ].filter((name) => !undo || held.has(name));
    if (all.length > 0) return all;
    throw new SuretyError(
      'not-found',
      `\`${given}\` is no ${undo ? 'quarantined ' : ''}document of \`${folder}\``,
    );
  });
  for (const name of names) held[undo ? 'delete' : 'add'](name);

  // Sorted, and gone when it is empty, so that undoing gives back the very digest that was signed.
  const quarantined = [...held].sort();
  const list = join(root, QUARANTINE_FILE);
  if (held.size > 0) replaceFile(list, `${quarantined.join('\n')}\n`, SHARED_MODE);
  else rmSync(list, { force: true });

  const artefact = await readArtefact(located);
  await note(ledger, undo ? 'release' : 'quarantine', [artefact], JSON.stringify({ documents: names }));
  return { ...badgeOf(artefact, await publishersOf(ledger)), quarantined };
}
