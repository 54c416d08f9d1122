import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { hasCode, messageOf, SuretyError } from '../formats/errors.ts';
import { decodeText } from '../formats/json.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicyInput } from '../policy/schema.ts';
import { expand } from './resolve.ts';

/** Loads a policy from the path of its file, from its bytes, or from an object. */
export async function loadPolicy(policy: string | Uint8Array | PolicyInput): Promise<Policy> {
  // The parsers are the heaviest part of Surety, and most commands never need them.
  const [{ compilePolicy }, { MAX_POLICY_BYTES, objectSource, yamlSource }] = await Promise.all([
    import('../policy/compile.ts'),
    import('../policy/source.ts'),
  ]);
  if (typeof policy !== 'string' && !(policy instanceof Uint8Array))
    return compilePolicy(objectSource(policy));

  const name = typeof policy === 'string' ? policy : 'policy';
  const file = typeof policy === 'string' ? resolve(expand(policy)) : undefined;
  const bytes = policy instanceof Uint8Array ? policy : await read(file ?? '', MAX_POLICY_BYTES);
  if (bytes.length > MAX_POLICY_BYTES) {
    throw new SuretyError('bad-policy', `${name}:1: a policy can be at most ${MAX_POLICY_BYTES} bytes`);
  }
  return compilePolicy(yamlSource(decodeText(bytes), name), file);
}

async function read(file: string, end: number): Promise<Buffer> {
  try {
    return await buffer(createReadStream(file, { end }));
  } catch (cause) {
    const problem = hasCode(cause, 'ENOENT') ? 'does not exist' : `cannot be read: ${messageOf(cause)}`;
    throw new SuretyError('bad-policy', `the policy \`${file}\` ${problem}`, { cause });
  }
}
