import { closeSync, openSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { STATEMENT_SUFFIX } from '../artefacts/names.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import { canonicalJson, decodeText } from '../formats/json.ts';
import { drillHome } from '../ledger/drill.ts';
import { readUpTo, whyUnread } from '../ledger/files.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicyFile, PolicyInput } from '../policy/schema.ts';
import type { Source } from '../policy/source.ts';
import { loadSqlParser } from '../policy/sql.ts';
import { loadShellParser } from './calls.ts';
import { expand, follow } from './resolve.ts';

/** The largest policy file, in bytes. */
const MAX_POLICY_BYTES = 2 ** 20;
/** No file has this name, so no statement lies beside a policy that is an object. */
const NO_FILE = '\0';

/** Keeps a policy file's checked content for a process that is too short to load the parsers. */
export interface PolicyCache {
  get(text: string): PolicyFile | undefined;
  set(text: string, written: PolicyFile): void;
}

/** Loads a policy from the path of its file, from its bytes, or from an object. */
export async function loadPolicy(
  given: string | Uint8Array | PolicyInput,
  cache?: PolicyCache,
): Promise<Policy> {
  return withParsers(await compiled(given, cache));
}

/** Loads a policy that was sent as text. It names no file, since those would be this machine's. */
export async function loadSentPolicy(text: string): Promise<Policy> {
  const { written } = await checked(Buffer.from(text), undefined);
  if (written.instructions !== undefined || written.ingredients.length > 0)
    throw new SuretyError(
      'bad-policy',
      'a policy that names instructions or ingredients must be sent with them',
      {
        help: 'Use `surety policy push`.',
      },
    );
  return loadPolicy(Buffer.from(text));
}

/** Loads a policy that a server has checked. `file` is a copy of it on this machine, which no tool may then touch. */
export async function loadServedPolicy(written: PolicyFile, file?: string): Promise<Policy> {
  const { compilePolicy } = await import('../policy/compile.ts');
  const origin = {
    file: file && resolve(expand(file)),
    shelves: [],
    makeup: file && written.growth ? (await loadPolicy(file)).makeup : undefined,
    source: { path: resolve(NO_FILE), text: '' },
  };
  return withParsers(compilePolicy(written, () => "the server's policy", origin));
}

/** A policy as its file now has it. */
export async function reloadPolicy(policy: Policy): Promise<Policy> {
  const { file, source } = policy;
  return file === undefined || decodeText(read(file)) === source.text ? policy : loadPolicy(file);
}

async function withParsers(policy: Policy): Promise<Policy> {
  demand(
    policy.mode !== 'off' || !drillHome(),
    'with `mode: off`, a drill could not keep tools from running',
  );
  const declared = [...policy.declarations.values()];
  if (policy.scope || declared.some(({ sql }) => sql)) await loadSqlParser();
  if (declared.some(({ shell }) => shell)) await loadShellParser();
  return policy;
}

async function compiled(given: string | Uint8Array | PolicyInput, cache?: PolicyCache): Promise<Policy> {
  // The parsers are the heaviest part of Surety, and most commands never need them.
  const { compilePolicy } = await import('../policy/compile.ts');
  const file = typeof given === 'string' ? resolve(expand(given)) : undefined;
  const { written, where, text, isNew } = await checked(given, file, cache);

  const path = file ? follow(file) : resolve(NO_FILE);
  const { scope, shelves } =
    written.ingredients.length === 0
      ? { scope: written.scope, shelves: [] }
      : await (await import('../catalog/ingredients.ts')).readIngredients(written, dirname(path), (index) =>
          where(['ingredients', index]),
        );
  const makeup = file ? makeupOf(written, path) : undefined;
  const policy = compilePolicy({ ...written, scope }, where, {
    file,
    shelves,
    makeup,
    source: { path, text },
  });
  if (isNew) cache?.set(text, written);
  return policy;
}

function makeupOf({ growth, instructions, ingredients }: PolicyFile, path: string): string[] | undefined {
  const tests = growth?.test?.flatMap((word) => [word, ...word.split(/[\s;&|]+/)]).filter(isAbsolute) ?? [];
  const named =
    growth && [growth.skills, instructions ?? [], ingredients, tests, path + STATEMENT_SUFFIX].flat();
  return named?.map((each) => resolve(dirname(path), each));
}

async function checked(
  given: string | Uint8Array | PolicyInput,
  file: string | undefined,
  cache?: PolicyCache,
): Promise<{ written: PolicyFile; where: Source['where']; text: string; isNew?: true }> {
  const parsers = () => import('../policy/source.ts');
  if (typeof given !== 'string' && !(given instanceof Uint8Array)) {
    const { checkShape, objectSource } = await parsers();
    const source = objectSource(given);
    const written = checkShape(source);
    return { written, where: source.where, text: canonicalJson(written) };
  }

  const name = typeof given === 'string' ? given : 'policy';
  const bytes = given instanceof Uint8Array ? given : read(file ?? '');
  if (bytes.length > MAX_POLICY_BYTES) {
    throw new SuretyError('bad-policy', `${name}:1: a policy can be at most ${MAX_POLICY_BYTES} bytes`, {
      help: 'Check that it is the right file. A pattern such as `read_*` declares many tools at once.',
    });
  }
  const text = decodeText(bytes);
  const known = cache?.get(text);
  if (known) return { written: known, where: () => name, text };

  const { checkShape, yamlSource } = await parsers();
  const source = yamlSource(text, name);
  return { written: checkShape(source), where: source.where, text, isNew: true };
}

function read(file: string): Buffer {
  try {
    const descriptor = openSync(file, 'r');
    try {
      return readUpTo(descriptor, MAX_POLICY_BYTES);
    } finally {
      closeSync(descriptor);
    }
  } catch (cause) {
    const { problem, help } = whyUnread(cause);
    throw new SuretyError('bad-policy', `the policy \`${file}\` ${problem}`, { help, cause });
  }
}
