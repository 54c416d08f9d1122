// The exports that a governed agent never needs. Their code loads when they are first called.
import type { HomeOptions } from '../ledger/vault.ts';
import type { Home } from './home.ts';

/** Opens a home as its owner, and makes it on first use. */
export async function openHome(options?: HomeOptions): Promise<Home> {
  return (await import('./home.ts')).openHome(options);
}

/** A knowledge folder's documents, for an index: the words of its text, Markdown, HTML and PDF, less those in quarantine. */
export async function* documentsIn(folder: string): AsyncGenerator<{ source: string; text: string }> {
  yield* (await import('../catalog/knowledge.ts')).documentsIn(folder);
}
