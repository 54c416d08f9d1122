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

/** A file manager's notes. They are no part of a folder, unless a text has taken their name. */
export const NOTES_FILE = /(?:^|\/)(?:\.DS_Store|Thumbs\.db)$/;
/** At a folder's top, its repository, which is no part of it. */
export const REPOSITORY = '.git';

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
