// Files that are kept beside the entries, which name each by its SHA-256.
import { hash } from 'node:crypto';
import { SuretyError } from '../formats/errors.ts';
import type { Store } from './store.ts';

/** Keeps a file, durably, and gives its digest in hex. */
export async function keepArchive(store: Store, value: Buffer): Promise<string> {
  const id = hash('sha256', value, 'hex');
  await store.write({ rows: [], items: [{ shelf: 'archive', id, value }], durable: true });
  return id;
}

/** The file that has a digest. It throws, naming it as `what`, unless that is what the store holds. */
export async function readArchive(store: Store, id: string, what: string, help?: string): Promise<Buffer> {
  const bytes = await store.readItem('archive', id);
  if (bytes && hash('sha256', bytes, 'hex') === id) return bytes;
  throw new SuretyError('tampered', `${what} is missing, or was changed`, { help });
}
