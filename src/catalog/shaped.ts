// Small files of settings, in YAML or JSON.
import type { z } from 'zod';
import { flawsOf, parseData, shaped } from '../artefacts/data.ts';
import type { Flaw } from '../artefacts/flaw.ts';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText } from '../formats/json.ts';
import { bytesAt } from './files.ts';

/** A text's value. It throws with the line of the first thing that is wrong. */
export function parseShaped<T>(text: string, name: string, schema: z.ZodType<T>): T {
  let read: { value?: T; flaws: Flaw[] };
  try {
    read = shaped(parseData(text), schema);
  } catch (error) {
    read = { flaws: flawsOf(error) };
  }
  if (read.value !== undefined) return read.value;
  throw new SuretyError(
    'bad-input',
    `${name}:${read.flaws[0]?.line ?? 1}: ${read.flaws[0]?.message ?? 'it cannot be read'}`,
  );
}

/** The same for a file. */
export function readShaped<T>(file: string, schema: z.ZodType<T>, name = file): T {
  let bytes: Buffer;
  try {
    bytes = bytesAt(file);
  } catch (cause) {
    throw new SuretyError('bad-input', `\`${name}\` cannot be read: ${messageOf(cause).replace(/,.*/, '')}`, {
      cause,
    });
  }
  return parseShaped(decodeText(bytes), name, schema);
}
