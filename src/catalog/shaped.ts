// Small files of settings, in YAML or JSON.
import type { z } from 'zod';
import { flawsOf, parseData, shaped } from '../artefacts/data.ts';
import type { Flaw } from '../artefacts/flaw.ts';
import { SuretyError } from '../formats/errors.ts';
import { decodeText } from '../formats/json.ts';
import type { YamlSource } from '../policy/source.ts';
import { bytesNamed } from './files.ts';

function firstOf([flaw]: readonly Flaw[], name: string): SuretyError {
  return new SuretyError('bad-input', `${name}:${flaw?.line ?? 1}: ${flaw?.message ?? 'it cannot be read'}`);
}

/** Parses a text. It throws with the line of the first thing that is wrong. */
export function parseNamed(text: string, name: string): YamlSource {
  try {
    return parseData(text);
  } catch (error) {
    throw firstOf(flawsOf(error), name);
  }
}

/** A text's value, which must have a schema's shape. */
export function parseShaped<T>(text: string, name: string, schema: z.ZodType<T>): T {
  const { value, flaws } = shaped(parseNamed(text, name), schema);
  if (value === undefined) throw firstOf(flaws, name);
  return value;
}

/** The same for a file. */
export function readShaped<T>(file: string, schema: z.ZodType<T>, name = file): T {
  return parseShaped(decodeText(bytesNamed(file, name)), name, schema);
}
