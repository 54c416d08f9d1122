// What an agent's ingredients add to its policy: an ontology its data scope, and knowledge its folders.
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseData } from '../artefacts/data.ts';
import { KNOWLEDGE_FILE, QUARANTINE_FILE } from '../artefacts/names.ts';
import { isFolderKind } from '../formats/badge.ts';
import { DATA_LABELS } from '../formats/entry.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText, isObject } from '../formats/json.ts';
import type { Shelf } from '../policy/policy.ts';
import type { PolicyFile } from '../policy/schema.ts';
import { isInScope } from '../policy/sql.ts';
import { bytesAt } from './files.ts';
import { locate } from './locate.ts';

function settingsAt(path: string): Record<string, unknown> {
  const { value } = parseData(decodeText(bytesAt(path)));
  return isObject(value) ? value : {};
}

function shelfAt(root: string): Shelf {
  const file = readdirSync(root).find((name) => KNOWLEDGE_FILE.test(name));
  const { sensitivity: given = 'private', ...rest } = file ? settingsAt(join(root, file)) : {};
  const sensitivity = DATA_LABELS.find((label) => label === given);
  demand(sensitivity !== undefined, `\`sensitivity\` must be one of ${DATA_LABELS.join(', ')}`);
  // A slip in that key must not lower the label.
  const unknown = Object.keys(rest).find((key) => !['name', 'description', 'embedding'].includes(key));
  demand(unknown === undefined, `${file} has the unknown key \`${unknown}\``);
  return { root, sensitivity };
}

/** Reads a policy's ingredients, whose paths start from `folder`. The policy's own scope can only narrow an ontology's. */
export async function readIngredients(
  { ingredients, scope }: PolicyFile,
  folder: string,
  where: (index: number) => string,
): Promise<{ scope: PolicyFile['scope']; shelves: Shelf[] }> {
  const shelves: Shelf[] = [];
  let bound: string[] | undefined;

  for (const [index, given] of ingredients.entries()) {
    try {
      const { kind, path } = await locate(resolve(folder, given));
      // Neither a stray file nor a statement that nobody has verified may lift what a folder's own settings impose.
      const hasSettings =
        isFolderKind(kind) &&
        readdirSync(path).some((name) => KNOWLEDGE_FILE.test(name) || name === QUARANTINE_FILE);
      if (kind === 'knowledge' || hasSettings) shelves.push(shelfAt(path));
      if (
        kind !== 'ontology' &&
        (isFolderKind(kind) || (await locate(path, { isForSigning: true })).kind !== 'ontology')
      )
        continue;
      const { tables } = settingsAt(path);
      bound = [...(bound ?? []), ...Object.keys(isObject(tables) ? tables : {})];
    } catch (error) {
      const problem = messageOf(error).replace(/^:/, 'line ');
      throw new SuretyError(
        'bad-policy',
        `${where(index)}: the ingredient \`${given}\` cannot be used: ${problem}`,
      );
    }
  }

  shelves.sort((a, b) => b.root.length - a.root.length);
  const tables = bound?.filter((table) => !scope || isInScope(table.split('.'), scope));
  return { shelves, scope: tables ? { ...scope, tables } : scope };
}
