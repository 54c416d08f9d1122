// Whether a value in memory is the owner's own word, and the words that its duplicates share.
import { isObject, type Json, parsedJson } from '../formats/json.ts';
import { isContent, stemsOf } from '../grounding/words.ts';
import type { Vault } from '../ledger/vault.ts';
import { eachString } from '../policy/arguments.ts';
import { startOf } from './traces.ts';
import type { Turn } from './turn.ts';

/** Shorter values, such as a city or a flag, are the same under keys that mean different things. */
const MIN_WORDS = 4;

/** What the duplicates of a text share: all of it but its case, its spacing and its last stop. */
export function wordingOf(value: Json): string | undefined {
  const words =
    typeof value === 'string' ? value.normalize().toLowerCase().trim().replace(/[.!]$/, '').split(/\s+/) : [];
  return words.length >= MIN_WORDS ? words.join(' ') : undefined;
}

/** It needs the owner's turn. Where an attacker may be writing, its words must also be in the owner's message. */
export async function isStated(turn: Turn, vault: Vault, value: Json = null): Promise<boolean> {
  const { id, isOwners, isUntrusted } = await turn.step(
    (page, { conversation, stamp: { turn: id = '' } }) => {
      const { turns, labels } = page.state(conversation);
      return { id, isOwners: turns.get(id)?.isOwners === true, isUntrusted: labels.untrusted };
    },
    [],
  );
  if (!isOwners || !isUntrusted) return isOwners;

  const start = await startOf(vault, id);
  const body = parsedJson((start && (await vault.bodyOf(start)))?.body ?? '');
  const said = new Set(stemsOf(isObject(body) ? String(body.message) : ''));
  const texts = [typeof value === 'number' ? String(value) : ''];
  eachString(value, (text) => texts.push(text));
  const words = stemsOf(texts.join(' '));
  return words.some(isContent) && words.every((word) => said.has(word));
}
