import { SuretyError } from './errors.ts';

/** Decodes standard base64. Node skips junk and spare bits, so only text that encodes back is accepted. */
export function decodeBase64(text: string, what: string, length?: number): Buffer {
  const bytes = Buffer.from(text, 'base64');
  if (bytes.toString('base64') !== text || (length !== undefined && bytes.length !== length)) {
    throw new SuretyError('bad-evidence', `${what} is malformed`);
  }
  return bytes;
}
