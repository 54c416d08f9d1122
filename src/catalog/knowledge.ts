// A knowledge folder's documents, and keeping one from retrieval.
import { existsSync, rmSync, statSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { wordsIn } from '../artefacts/documents.ts';
import { KNOWLEDGE_FILE, QUARANTINE_FILE } from '../artefacts/names.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { replaceFile } from '../ledger/files.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { readArtefact } from './artefact.ts';
import { type Badge, badgeOf } from './badge.ts';
import { bytesOf, filesIn, isInside, SHARED_MODE } from './files.ts';
import { locate, realPath } from './locate.ts';
import { note, publishersOf } from './register.ts';
import { quarantineOf } from './shelves.ts';

function isDocument(name: string): boolean {
  return name !== QUARANTINE_FILE && !KNOWLEDGE_FILE.test(name);
}

/** A folder's documents, one at a time, less those in quarantine. It throws on one whose words cannot be read. */
export async function* documentsIn(folder: string): AsyncGenerator<{ source: string; text: string }> {
  const { path: root } = await locate(folder, { kind: 'knowledge' });
  const quarantined = quarantineOf(root);
  for (const file of filesIn(root).filter(({ name }) => isDocument(name) && !quarantined.has(name))) {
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
    yield { source: join(root, name), text };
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

  const names = documents.map((given) => {
    const paths = [resolve(root, given), resolve(given)].map((path) =>
      existsSync(path) ? realPath(path) : path,
    );
    const name = paths
      .filter((path) => isInside(path, root))
      .map((path) => relative(root, path).replaceAll(sep, '/').normalize())
      .find((each) =>
        undo
          ? held.has(each)
          : isDocument(each) && statSync(join(root, each), { throwIfNoEntry: false })?.isFile(),
      );
    if (name) return name;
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
