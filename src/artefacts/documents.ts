// The words of a file that a model may read: text, Markdown, HTML or PDF.
import { isText } from '../formats/badge.ts';
import { decodeText } from '../formats/json.ts';
import { type Flaw, together } from './flaw.ts';
import { extensionOf } from './scanners/code.ts';
import { type Reading, scanContent } from './scanners/content.ts';

/** One file of an artefact. */
export interface Content {
  readonly name: string;
  readonly bytes: Buffer;
}

const MAX_PDF_PAGES = 10_000;
const MAX_PDF_TEXT = 64 * 2 ** 20;

/** A file's text with LF for CRLF, as it is digested, unless it is no text. */
export function textIn({ bytes }: Content): string | undefined {
  return isText(bytes) ? decodeText(bytes).replaceAll('\r\n', '\n') : undefined;
}

/** Whether a file is HTML or SVG. */
export function isMarkup(name: string): boolean {
  return /^(?:x?html?|svg)$/.test(extensionOf(name));
}

/** A text that only begins as a PDF does must be screened as text too, so the name counts as well. */
function isPdf({ name, bytes }: Content): boolean {
  return extensionOf(name) === 'pdf' || (bytes.toString('latin1', 0, 5) === '%PDF-' && !isText(bytes));
}

async function pagesOf(bytes: Buffer): Promise<string[]> {
  const { getDocumentProxy } = await import('unpdf');
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  try {
    if (pdf.numPages > MAX_PDF_PAGES) throw new RangeError(`it has over ${MAX_PDF_PAGES} pages`);
    const pages: string[] = [];
    for (let length = 0; pages.length < pdf.numPages; length += pages.at(-1)?.length ?? 0) {
      if (length > MAX_PDF_TEXT) throw new RangeError(`it has over ${MAX_PDF_TEXT} characters`);
      const page = await pdf.getPage(pages.length + 1);
      const { items } = await page.getTextContent();
      const notes = (await page.getAnnotations()).flatMap(({ contentsObj, fieldValue }) =>
        [contentsObj?.str || [], fieldValue || []].flat(),
      );
      const words = items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''));
      pages.push([words.join(''), ...notes].join('\n'));
      page.cleanup();
    }
    return pages;
  } finally {
    await pdf.loadingTask.destroy();
  }
}

async function markupIn(text: string): Promise<string> {
  return (await (await import('./scanners/markup.ts')).scanMarkup(text)).text;
}

/** A document's words, for an index. Nothing if it is in no format that can be screened. */
export async function wordsIn(content: Content): Promise<string | undefined> {
  if (isPdf(content)) return (await pagesOf(content.bytes)).join('\n\n');
  const text = textIn(content);
  return text !== undefined && isMarkup(content.name) ? markupIn(text) : text;
}

/** Screens a document. Nothing if it is in no format that can be screened, or a PDF with no text. */
export async function screen(content: Content, reading: Reading): Promise<Flaw[] | undefined> {
  if (isPdf(content)) {
    const pages = await pagesOf(content.bytes);
    if (pages.every((page) => page.trim() === '')) return undefined;
    // A PDF breaks its lines anywhere.
    return pages.flatMap((page, index) =>
      scanContent(page.replace(/(?<![.!?:])\n/g, ' '), reading).map((flaw) => ({ ...flaw, line: index + 1 })),
    );
  }

  const text = textIn(content);
  if (text === undefined) return undefined;
  const flaws = scanContent(text, reading);
  return isMarkup(content.name) ? together(flaws, scanContent(await markupIn(text), reading)) : flaws;
}
