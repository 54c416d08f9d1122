// Editing another program's JSON settings. All that is not edited stays as it was written, comments too.
import { chmodSync, existsSync, mkdirSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { applyEdits, type JSONPath, modify, parse, printParseErrorCode, visit } from 'jsonc-parser';
import { bytesNamed } from '../catalog/files.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { isObject, type Json, type JsonObject, MAX_DEPTH } from '../formats/json.ts';

const AS_WRITTEN = { allowTrailingComma: true };

/** Stops at the first fault. The parser would go on to the end, and it recurses. */
function checkJson(text: string, file: string): void {
  let depth = 0;
  function refuse(problem: string, offset: number): never {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    throw new SuretyError('bad-input', `${file}:${line}: ${problem}, so it was not changed`, {
      help: 'Mend that line, and run this again.',
    });
  }
  function enter(offset: number): void {
    if (++depth > MAX_DEPTH) refuse(`this is nested over ${MAX_DEPTH} deep`, offset);
  }
  const leave = (): number => --depth;

  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onError: (error, offset) => refuse(`this is not JSON (${printParseErrorCode(error)})`, offset),
    },
    AS_WRITTEN,
  );
}

/** A settings file. */
export class Settings {
  readonly #file: string;
  readonly #original: string | undefined;
  readonly #mark: string;
  #text: string;

  constructor(file: string) {
    this.#file = file;
    this.#original = existsSync(file) ? bytesNamed(file).toString() : undefined;
    const [, mark = '', text = ''] = /^(\ufeff?)(.*)$/s.exec(this.#original ?? '') ?? [];
    demand(!/[\0\ufffd]/.test(text), `\`${file}\` is not UTF-8 text. Save it as UTF-8.`);
    this.#mark = mark;
    this.#text = text.trim() === '' ? '{}\n' : text;
    checkJson(this.#text, file);
  }

  get value(): JsonObject {
    const value: unknown = parse(this.#text, [], AS_WRITTEN);
    demand(isObject(value), `\`${this.#file}\` does not hold an object, so it was not changed`);
    return value as JsonObject;
  }

  /** Sets what is at a path, or with `undefined` removes it. `-1` appends to a list. */
  set(path: JSONPath, value: unknown): void {
    const indent = /^[ \t]+(?=")/m.exec(this.#text)?.[0] ?? '  ';
    const formattingOptions = {
      insertSpaces: !indent.includes('\t'),
      tabSize: indent.length,
      keepLines: false,
    };
    this.#text = applyEdits(this.#text, modify(this.#text, path, value, { formattingOptions }));
  }

  /** Sets only what differs between two values, so that the comments among the rest stay. */
  change(path: JSONPath, from: Json | undefined, to: Json | undefined): void {
    if (isObject(from) && isObject(to)) {
      for (const key of new Set([...Object.keys(to), ...Object.keys(from)]))
        this.change([...path, key], from[key], to[key]);
    } else if (JSON.stringify(from) !== JSON.stringify(to)) {
      this.set(path, to);
    }
  }

  /** Replaces the file in one step, through any link, and with the permissions that it had. */
  save(): void {
    const text = this.#mark + this.#text;
    if (text === (this.#original ?? '{}\n')) return;
    mkdirSync(dirname(this.#file), { recursive: true });
    const file = this.#original === undefined ? this.#file : realpathSync(this.#file);
    const draft = `${file}.${process.pid}.tmp`;
    const mode = statSync(file, { throwIfNoEntry: false })?.mode;
    writeFileSync(draft, text, { mode, flush: true });
    if (mode !== undefined) chmodSync(draft, mode);
    renameSync(draft, file);
  }
}
