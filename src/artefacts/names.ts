// The names of files that mean something to an artefact.

/** In a folder, its statement. */
export const STATEMENT_FILE = 'surety.badge.json';
/** After the name of an artefact that is one file, its statement. */
export const STATEMENT_SUFFIX = '.badge.json';
/** In a knowledge folder, the documents that are kept from retrieval, one a line. */
export const QUARANTINE_FILE = 'surety.quarantine';

/** A skill's instructions. */
export const SKILL_FILE = /^skill\.md$/i;
/** A knowledge folder's settings. */
export const KNOWLEDGE_FILE = /^knowledge\.(?:ya?ml|json)$/;
/** An extension's manifest: its own, or else an MCP bundle's or an npm package's. */
export const MANIFEST_FILES = [/^extension\.(?:ya?ml|json)$/, /^manifest\.json$/, /^package\.json$/] as const;

/** Whether a path in a folder is no part of it: its statement, its repository, or a file manager's notes. */
export function isLeftOut(name: string): boolean {
  return name === STATEMENT_FILE || name === '.git' || /(?:^|\/)(?:\.DS_Store|Thumbs\.db)$/.test(name);
}

/** The names in the text of {@link QUARANTINE_FILE}. */
export function quarantinedIn(text = ''): Set<string> {
  return new Set(
    text
      .replace(/^\ufeff/, '')
      .normalize()
      .split(/\r?\n/)
      .filter(Boolean),
  );
}
